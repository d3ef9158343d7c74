//! Lets a run in, or says which cap keeps it out.

use super::{jobs, quota, workers};
use crate::protocol::ids::{Digest, Micros, ProjectId};
use crate::protocol::log::Summary;
use crate::protocol::runs::{RunInput, RunKind};
use crate::protocol::text::to_json;
use crate::store::gc::usage;
use crate::store::log::publish;
use crate::store::{Actor, CommitError, Db, Idempotency, Lane, Refusal, Store, digest, id};

/// Counting and inserting must not interleave between nodes. SQLite has one writer anyway.
pub(crate) const POSTGRES_LOCK: &str = "DO $$ BEGIN PERFORM pg_advisory_xact_lock(7700, 1); END $$";

#[derive(Clone, Debug)]
pub struct NewRun {
    pub name: String,
    pub by: Actor,
    pub project: Option<ProjectId>,
    pub input: RunInput,
    pub idempotency: Option<Idempotency>,
    /// What it may spend, for a run that calls a model.
    pub budget: Option<Micros>,
    pub caps: Caps,
    pub precondition: Precondition,
}

/// A request's condition on the project's files. Admission judges it after the idempotency key, because a
/// repeated request finds its own change in the way.
#[derive(Clone, Debug)]
pub enum Precondition {
    None,
    /// It held of this tree, which must still be the head.
    HeldAt(Digest),
    Failed,
}

/// What a new run must fit under.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caps {
    /// This and the next are on runs of kind `agent` and `builder` that are queued or running.
    pub all: Option<u32>,
    pub per_user: Option<u32>,
    /// The user's quota, if the run counts towards one.
    pub per_day: Option<u32>,
    /// On the user's active mirrors, which count towards no other cap.
    pub mirrors: Option<u32>,
    /// On the bytes that are stored for the owner of the run's project or, if it has none, for its starter.
    pub storage: Option<i64>,
    /// The admitting node is under its floor of free disk.
    pub disk_low: bool,
}

impl Store {
    /// What admission would say now. It takes no lock and promises nothing.
    pub async fn would_admit(&self, run: &NewRun) -> Result<(), CommitError> {
        let mut db = self.readers.acquire().await?;
        let now = self.now(&mut *db).await?;
        judge(&mut *db, run, now).await
    }
}

async fn judge(db: &mut Db, run: &NewRun, now: i64) -> Result<(), CommitError> {
    let query = sqlx::query_scalar::<_, i64>("SELECT disabled FROM users WHERE id = $1");
    if query.bind(run.by.user.as_str()).fetch_one(&mut *db).await? != 0 {
        return Err(Refusal::Disabled.into());
    }

    if let Some(Idempotency { key, request }) = &run.idempotency {
        let query = sqlx::query(
            "SELECT id, request_hash FROM runs WHERE user_id = $1 AND idempotency_key = $2",
        );
        if let Some(row) = query
            .bind(run.by.user.as_str())
            .bind(key.as_str())
            .fetch_optional(&mut *db)
            .await?
        {
            let same = digest(&row, "request_hash")? == *request;
            return Err(if same {
                Refusal::Repeated(id(&row, "id")?)
            } else {
                Refusal::KeyReused
            }
            .into());
        }
    }

    if let Some(project) = &run.project {
        check_project(db, project, &run.precondition).await?;
    }

    if let Some(cap) = run.caps.storage {
        let owner = match &run.project {
            Some(project) => {
                let query = sqlx::query_scalar("SELECT owner_id FROM projects WHERE id = $1")
                    .bind(project.as_str());
                query.fetch_one(&mut *db).await?
            }
            None => run.by.user.to_string(),
        };
        if usage::stored_bytes(&mut *db, &owner).await? >= cap {
            return Err(Refusal::StorageFull(cap >> 20).into());
        }
    }

    if run.caps.disk_low
        || run.input.mirrored().is_none() && workers::have_room(&mut *db, now).await? == Some(false)
    {
        return Err(Refusal::DiskLow.into());
    }

    if let Some(cap) = run.caps.mirrors {
        let query = sqlx::query_scalar::<_, i64>(
            "SELECT COUNT(*) FROM runs WHERE ended_at IS NULL AND user_id = $1 AND kind = 'mirror'",
        );
        if query.bind(run.by.user.as_str()).fetch_one(&mut *db).await? >= cap.into() {
            return Err(Refusal::MirrorsFull(cap).into());
        }
    }

    let query = sqlx::query_as(
        "SELECT COUNT(*), COUNT(CASE WHEN user_id = $1 THEN 1 END) FROM runs
         WHERE ended_at IS NULL AND kind IN ('agent', 'builder') AND status <> 'waiting'",
    );
    let (all, own): (i64, i64) = query.bind(run.by.user.as_str()).fetch_one(&mut *db).await?;

    if let Some(cap) = run.caps.per_day
        && quota::read(db, &run.by.user, Some(cap), now)
            .await?
            .remaining
            == Some(0)
    {
        return Err(Refusal::QuotaSpent(cap).into());
    }

    if let Some(cap) = run.caps.per_user.filter(|&cap| own >= cap.into()) {
        return Err(Refusal::UserFull(cap).into());
    }
    if let Some(cap) = run.caps.all.filter(|&cap| all >= cap.into()) {
        return Err(Refusal::ServerFull(cap).into());
    }

    Ok(())
}

pub(crate) async fn admit(
    db: &mut Db,
    run_id: &str,
    run: &NewRun,
    now: i64,
) -> Result<(), CommitError> {
    judge(db, run, now).await?;

    sqlx::query(
        "INSERT INTO runs (id, kind, name, user_id, project_id, input, status, summary, idempotency_key, request_hash, created_at,
                           made_with)
         VALUES ($1, $10, $2, $3, $4, $5, 'queued', $6, $7, $8, $9, $11)",
    )
    .bind(run_id)
    .bind(run.name.as_str())
    .bind(run.by.user.as_str())
    .bind(run.project.as_ref().map(ToString::to_string))
    .bind(to_json(&run.input))
    .bind(to_json(&Summary::default()))
    .bind(run.idempotency.as_ref().map(|given| given.key.clone()))
    .bind(run.idempotency.as_ref().map(|given| given.request.as_str().to_owned()))
    .bind(now).bind(run.input.kind().as_str())
    .bind(run.by.made_with())
    .execute(&mut *db)
    .await?;
    if let Some(budget) = run.budget {
        sqlx::query("UPDATE channels SET budget = $2 WHERE id = $1")
            .bind(run_id)
            .bind(budget.0)
            .execute(&mut *db)
            .await?;
    }

    if run.caps.per_day.is_some() {
        quota::take(db, run_id, &run.by.user, now).await?;
    }
    if run.input.mirrored().is_some() {
        return Ok(publish::hear(db, run_id, now).await?);
    }

    Ok(jobs::add(
        db,
        run_id,
        &run.by.user,
        if run.input.kind() == RunKind::Edit {
            Lane::Edit
        } else {
            Lane::Model
        },
    )
    .await?)
}

async fn check_project(
    db: &mut Db,
    project: &ProjectId,
    precondition: &Precondition,
) -> Result<(), CommitError> {
    let query =
        sqlx::query_scalar("SELECT tree FROM projects WHERE id = $1").bind(project.as_str());
    let head: String = query
        .fetch_optional(&mut *db)
        .await?
        .ok_or(Refusal::ProjectGone)?;

    match precondition {
        Precondition::None => {}
        Precondition::HeldAt(tree) if tree.as_str() == head => {}
        Precondition::HeldAt(_) | Precondition::Failed => return Err(Refusal::Stale.into()),
    }

    let query = sqlx::query("SELECT id FROM runs WHERE project_id = $1 AND ended_at IS NULL");
    if query
        .bind(project.as_str())
        .fetch_optional(&mut *db)
        .await?
        .is_some()
    {
        return Err(Refusal::ProjectBusy.into());
    }

    Ok(())
}
