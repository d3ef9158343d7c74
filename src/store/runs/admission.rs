//! Admits a new run, or says which cap keeps it out.

use sqlx::AnyConnection;

use super::{jobs, quota, record_heartbeat, workers};
use crate::protocol::ids::{ChannelId, Digest, Micros, ProjectId, RunId, UserId};
use crate::protocol::log::{EventBody, Status, StatusChange, Summary};
use crate::protocol::runs::{RunInput, RunKind};
use crate::store::db::columns::Flag;
use crate::store::gc::usage;
use crate::store::log::context::CommitContext;
use crate::store::{Actor, CommitError, Idempotency, Lane, Refusal, Store};

/// A run that asks to be admitted.
#[derive(Clone, Debug)]
pub struct NewRun {
    pub name: String,
    pub by: Actor,
    pub project: Option<ProjectId>,
    pub input: RunInput,
    pub idempotency: Option<Idempotency>,
    /// What the run may spend, if it calls a model.
    pub budget: Option<Micros>,
    pub caps: Caps,
    pub precondition: Precondition,
}

/// A request's condition on the project's files.
///
/// Admission checks it after the idempotency key, because a repeated request would find its own
/// change in the way.
#[derive(Clone, Debug)]
pub enum Precondition {
    None,
    /// The condition was true of this tree, which must still be the head.
    HeldAt(Digest),
    /// The condition was already false when the request was read.
    Failed,
}

/// The limits that a new run must fit under. `None` sets no limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caps {
    /// The most queued or running `agent` and `builder` runs on the server.
    pub all: Option<u32>,
    /// The most queued or running `agent` and `builder` runs of one user.
    pub per_user: Option<u32>,
    /// The user's daily quota, if the run counts towards one.
    pub per_day: Option<u32>,
    /// The most active mirrors of one user. Mirrors count towards no other cap on active runs.
    pub mirrors: Option<u32>,
    /// The most bytes stored for the project's owner or, with no project, for the run's starter.
    pub storage: Option<i64>,
    /// Whether the admitting node has less free disk than its floor.
    pub disk_low: bool,
}

impl Store {
    /// Returns the refusal that admission would give now. It takes no lock, so it promises nothing.
    pub async fn would_admit(&self, run: &NewRun) -> Result<(), CommitError> {
        let mut db = self.readers.acquire().await?;
        let now = self.now(&mut *db).await?;
        check_admission(&mut db, run, now).await
    }
}

impl CommitContext<'_> {
    /// Creates the run with its job and its first events, if every check passes.
    pub async fn admit(&mut self, run: &NewRun) -> Result<(), CommitError> {
        check_admission(self.db, run, self.now).await?;
        insert_run(self.db, self.id, run, self.now).await?;
        if run.caps.per_day.is_some() {
            quota::consume(self.db, self.id, &run.by.user, self.now).await?;
        }

        // A mirror is already running elsewhere, so it needs no job.
        if run.input.mirror_settings().is_some() {
            record_heartbeat(self.db, self.id, self.now).await?;
            self.append(EventBody::Status(StatusChange::new(Status::Running)));
            return Ok(());
        }

        let lane = if run.input.kind() == RunKind::Edit {
            Lane::Edit
        } else {
            Lane::Model
        };
        jobs::enqueue(self.db, self.id, &run.by.user, lane).await?;

        self.append(EventBody::Status(StatusChange::new(Status::Queued)));
        self.append(EventBody::Message {
            content: run.input.content.clone(),
            replay: run.input.is_replay(),
            images: run.input.images.clone(),
            files: run.input.files.clone(),
            new_conversation: run.input.new_conversation,
        });
        Ok(())
    }
}

async fn insert_run(
    db: &mut AnyConnection,
    id: &ChannelId,
    run: &NewRun,
    now: i64,
) -> sqlx::Result<()> {
    let idempotency = run.idempotency.as_ref();
    sqlx::query(
        "INSERT INTO runs (id, kind, name, user_id, made_with, project_id, input, status, summary,
                           idempotency_key, request_hash, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, 'queued', $8, $9, $10, $11)",
    )
    .bind(id)
    .bind(run.input.kind())
    .bind(&run.name)
    .bind(&run.by.user)
    .bind(&run.by.token)
    .bind(&run.project)
    .bind(&run.input)
    .bind(Summary::default())
    .bind(idempotency.map(|given| &given.key))
    .bind(idempotency.map(|given| &given.request))
    .bind(now)
    .execute(&mut *db)
    .await?;

    if let Some(budget) = run.budget {
        sqlx::query("UPDATE channels SET budget = $2 WHERE id = $1")
            .bind(id)
            .bind(budget)
            .execute(db)
            .await?;
    }
    Ok(())
}

/// Runs every check. Their order decides which refusal a caller gets when several apply.
async fn check_admission(
    db: &mut AnyConnection,
    run: &NewRun,
    now: i64,
) -> Result<(), CommitError> {
    let user = &run.by.user;
    let Flag(disabled) = sqlx::query_scalar("SELECT disabled FROM users WHERE id = $1")
        .bind(user)
        .fetch_one(&mut *db)
        .await?;
    if disabled {
        return Err(Refusal::Disabled.into());
    }

    if let Some(idempotency) = &run.idempotency {
        check_idempotency_key(db, user, idempotency).await?;
    }
    if let Some(project) = &run.project {
        check_project(db, project, &run.precondition).await?;
    }
    check_storage(db, run, now).await?;

    if let Some(cap) = run.caps.mirrors {
        check_mirrors(db, user, cap).await?;
    }
    if let Some(cap) = run.caps.per_day
        && quota::read(db, user, Some(cap), now).await?.remaining == Some(0)
    {
        return Err(Refusal::QuotaSpent(cap).into());
    }
    check_active_runs(db, user, &run.caps).await
}

async fn check_idempotency_key(
    db: &mut AnyConnection,
    user: &UserId,
    idempotency: &Idempotency,
) -> Result<(), CommitError> {
    let earlier: Option<(RunId, Digest)> = sqlx::query_as(
        "SELECT id, request_hash FROM runs WHERE user_id = $1 AND idempotency_key = $2",
    )
    .bind(user)
    .bind(&idempotency.key)
    .fetch_optional(db)
    .await?;

    match earlier {
        None => Ok(()),
        Some((run, request)) if request == idempotency.request => {
            Err(Refusal::Repeated(run).into())
        }
        Some(_) => Err(Refusal::KeyReused.into()),
    }
}

/// Checks that the project exists, meets the precondition, and has no active run.
async fn check_project(
    db: &mut AnyConnection,
    project: &ProjectId,
    precondition: &Precondition,
) -> Result<(), CommitError> {
    let head: Digest = sqlx::query_scalar("SELECT tree FROM projects WHERE id = $1")
        .bind(project)
        .fetch_optional(&mut *db)
        .await?
        .ok_or(Refusal::ProjectGone)?;

    match precondition {
        Precondition::None => {}
        Precondition::HeldAt(tree) if *tree == head => {}
        Precondition::HeldAt(_) | Precondition::Failed => return Err(Refusal::Stale.into()),
    }

    let active_run = sqlx::query("SELECT id FROM runs WHERE project_id = $1 AND ended_at IS NULL")
        .bind(project)
        .fetch_optional(db)
        .await?;
    if active_run.is_some() {
        return Err(Refusal::ProjectBusy.into());
    }
    Ok(())
}

/// Checks the owner's storage quota, and the free disk of this node and of the workers.
async fn check_storage(db: &mut AnyConnection, run: &NewRun, now: i64) -> Result<(), CommitError> {
    if let Some(cap) = run.caps.storage {
        let owner = match &run.project {
            Some(project) => {
                sqlx::query_scalar("SELECT owner_id FROM projects WHERE id = $1")
                    .bind(project)
                    .fetch_one(&mut *db)
                    .await?
            }
            None => run.by.user.clone(),
        };
        if usage::stored_bytes(&mut *db, &owner).await? >= cap {
            return Err(Refusal::StorageFull(cap >> 20).into());
        }
    }

    if run.caps.disk_low {
        return Err(Refusal::DiskLow.into());
    }

    let needs_worker = run.input.mirror_settings().is_none();
    if needs_worker && workers::any_has_room(db, now).await? == Some(false) {
        return Err(Refusal::DiskLow.into());
    }
    Ok(())
}

async fn check_mirrors(db: &mut AnyConnection, user: &UserId, cap: u32) -> Result<(), CommitError> {
    let mirrors: i64 = sqlx::query_scalar(
        "SELECT COUNT(*) FROM runs WHERE ended_at IS NULL AND user_id = $1 AND kind = 'mirror'",
    )
    .bind(user)
    .fetch_one(db)
    .await?;

    if mirrors >= i64::from(cap) {
        return Err(Refusal::MirrorsFull(cap).into());
    }
    Ok(())
}

async fn check_active_runs(
    db: &mut AnyConnection,
    user: &UserId,
    caps: &Caps,
) -> Result<(), CommitError> {
    let (all_runs, own_runs): (i64, i64) = sqlx::query_as(
        "SELECT COUNT(*), COUNT(CASE WHEN user_id = $1 THEN 1 END) FROM runs
         WHERE ended_at IS NULL AND kind IN ('agent', 'builder') AND status <> 'waiting'",
    )
    .bind(user)
    .fetch_one(db)
    .await?;

    if let Some(cap) = caps.per_user
        && own_runs >= i64::from(cap)
    {
        return Err(Refusal::UserFull(cap).into());
    }
    if let Some(cap) = caps.all
        && all_runs >= i64::from(cap)
    {
        return Err(Refusal::ServerFull(cap).into());
    }
    Ok(())
}
