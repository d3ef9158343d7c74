//! Keeps each run's stored summary up to date with its events.
//!
//! Steps past the summary's cap wait in the table `omitted_steps`. So a commit's cost does not grow
//! with them, and their count stays exact when one of them changes again.

use sqlx::AnyConnection;

use crate::protocol::ids::{ChannelId, Digest};
use crate::protocol::log::{EventBody, Step, StoredEvent, Summary, TimedStep};
use crate::protocol::runs::RunKind;
use crate::store::db::columns::Flag;

/// Adds events to a run's stored summary, and returns it. Returns `None` if there is no such run.
pub async fn advance(
    db: &mut AnyConnection,
    run: &ChannelId,
    events: &[StoredEvent],
) -> sqlx::Result<Option<Summary>> {
    let row: Option<(Summary, RunKind)> =
        sqlx::query_as("SELECT summary, kind FROM runs WHERE id = $1")
            .bind(run)
            .fetch_optional(&mut *db)
            .await?;
    let Some((mut summary, kind)) = row else {
        return Ok(None);
    };

    for event in events {
        if !Summary::reads(&event.raw.kind) {
            continue;
        }
        let Some(typed) = event.parse() else { continue };

        if let EventBody::Step(step) = &typed.body
            && summary.may_have_omitted(&step.id)
            && let Some(omitted) = take_omitted_step(db, run, step).await?
        {
            summary.restore_omitted(omitted);
        }

        if kind == RunKind::Mirror {
            summary.apply_mirrored(typed.body, event.time());
        } else {
            summary.apply(typed.body, event.time());
        }
    }

    while let Some(omitted) = summary.omit_one() {
        save_omitted_step(db, run, &omitted).await?;
    }

    sqlx::query("UPDATE runs SET status = $2, summary = $3 WHERE id = $1")
        .bind(run)
        .bind(summary.status)
        .bind(&summary)
        .execute(db)
        .await?;
    Ok(Some(summary))
}

/// Removes and returns the omitted steps that are still open, so that the end of the run can close
/// them in the log. The summary has counted them for good, so they need not return to it.
pub async fn take_open_omitted_steps(
    db: &mut AnyConnection,
    run: &ChannelId,
) -> sqlx::Result<Vec<Step>> {
    let steps: Vec<TimedStep> = sqlx::query_scalar(
        "DELETE FROM omitted_steps WHERE run_id = $1 AND open = 1 RETURNING step",
    )
    .bind(run)
    .fetch_all(db)
    .await?;

    Ok(steps.into_iter().map(|timed| timed.step).collect())
}

async fn take_omitted_step(
    db: &mut AnyConnection,
    run: &ChannelId,
    step: &Step,
) -> sqlx::Result<Option<TimedStep>> {
    let mut steps = sqlx::query_scalar(
        "DELETE FROM omitted_steps WHERE run_id = $1 AND id = $2 RETURNING step",
    )
    .bind(run)
    .bind(Digest::of(&step.id))
    .fetch_all(db)
    .await?;

    Ok(steps.pop())
}

async fn save_omitted_step(
    db: &mut AnyConnection,
    run: &ChannelId,
    timed: &TimedStep,
) -> sqlx::Result<()> {
    sqlx::query("INSERT INTO omitted_steps (run_id, id, open, step) VALUES ($1, $2, $3, $4)")
        .bind(run)
        .bind(Digest::of(&timed.step.id))
        .bind(Flag(timed.ended_at.is_none()))
        .bind(timed)
        .execute(db)
        .await?;
    Ok(())
}
