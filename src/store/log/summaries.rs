//! Advances a run's stored summary. Steps past its cap are kept apart, so that a commit's cost does not grow with them
//! and their count stays exact when one of them changes again.

use crate::protocol::ids::Digest;
use crate::protocol::log::{Body, Step, StoredEvent, Summary, TimedStep};
use crate::protocol::runs::RunKind;
use crate::protocol::text::to_json;
use crate::store::{Db, StoreError, json};

/// Gives the summary with the events, or none on a channel that is no run.
pub(crate) async fn advance(
    db: &mut Db,
    run: &str,
    events: &[StoredEvent],
) -> Result<Option<Summary>, StoreError> {
    let query = sqlx::query("SELECT summary, kind FROM runs WHERE id = $1").bind(run);
    let Some(row) = query.fetch_optional(&mut *db).await? else {
        return Ok(None);
    };

    let mut summary: Summary = json(&row, "summary")?;
    let is_mirror = crate::store::from_word::<RunKind>(&row, "kind")? == RunKind::Mirror;

    for event in events
        .iter()
        .filter(|event| Summary::reads(&event.raw.kind))
    {
        let Some(body) = event.typed().map(|event| event.body) else {
            continue;
        };

        if let Body::Step(step) = &body
            && summary.may_have_omitted(&step.id)
        {
            let query = sqlx::query(
                "DELETE FROM omitted_steps WHERE run_id = $1 AND id = $2 RETURNING step",
            );
            for row in query.bind(run).bind(key(step)).fetch_all(&mut *db).await? {
                summary.take_back(json(&row, "step")?);
            }
        }

        if is_mirror {
            summary.apply_mirrored(body, event.time());
        } else {
            summary.apply(body, event.time());
        }
    }

    while let Some(timed) = summary.omit_one() {
        let query = sqlx::query(
            "INSERT INTO omitted_steps (run_id, id, open, step) VALUES ($1, $2, $3, $4)",
        );
        let query = query
            .bind(run)
            .bind(key(&timed.step))
            .bind(i64::from(timed.ended_at.is_none()))
            .bind(to_json(&timed));
        query.execute(&mut *db).await?;
    }

    let query = sqlx::query("UPDATE runs SET status = $2, summary = $3 WHERE id = $1");
    query
        .bind(run)
        .bind(summary.status.as_str())
        .bind(to_json(&summary))
        .execute(db)
        .await?;
    Ok(Some(summary))
}

/// For the end of a run, whose commit closes them in the log. They are counted for good, and need not come back.
pub(crate) async fn take_open_omitted(db: &mut Db, run: &str) -> Result<Vec<Step>, StoreError> {
    let query =
        sqlx::query("DELETE FROM omitted_steps WHERE run_id = $1 AND open = 1 RETURNING step")
            .bind(run);
    query
        .fetch_all(db)
        .await?
        .iter()
        .map(|row| Ok(json::<TimedStep>(row, "step")?.step))
        .collect()
}

fn key(step: &Step) -> String {
    Digest::of(&step.id).as_str().to_owned()
}
