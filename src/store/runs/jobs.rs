//! The queue of jobs, and the order in which workers take them.

use std::time::Duration;

use sqlx::{AnyConnection, FromRow};

use crate::limits;
use crate::protocol::ids::{ChannelId, Epoch, RunId, UserId, WorkerId};
use crate::store::db::columns::Flag;
use crate::store::db::millis;
use crate::store::{Store, StoreError};

/// A run that needs a worker.
#[derive(Debug, PartialEq, FromRow)]
pub struct Job {
    #[sqlx(rename = "run_id")]
    pub run: RunId,
    #[sqlx(rename = "user_id")]
    pub user: UserId,
    /// The epoch under which to claim it.
    pub epoch: Epoch,
    /// Whether it still belongs to a worker, whose lease has run out.
    #[sqlx(try_from = "Flag")]
    pub held: bool,
}

/// A part of the queue with its own order and its own slots, so that a save by hand never waits
/// behind model calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Model,
    Edit,
}

/// Who is looking for a job.
#[derive(Clone, Copy)]
pub enum Claimant<'a> {
    /// A worker. For a moment, it leaves a new job to another live worker that had the job's
    /// project within the last `warm`.
    Worker { id: &'a WorkerId, warm: Duration },
    /// A process that exists for one command, and takes only runs newer than this one.
    After(&'a RunId),
}

/// The rounds that decide where a user's new job joins the model lane.
#[derive(FromRow)]
struct Rounds {
    /// The latest round of a job that a worker has.
    running: Option<i64>,
    /// The earliest round of a job that waits for a worker.
    queued: Option<i64>,
    /// The latest round of the user's active jobs.
    users_active: Option<i64>,
    /// The latest round that the user was ever given.
    users_last: i64,
    /// The latest round that anyone was ever given.
    latest: i64,
}

impl Store {
    /// Lists the jobs that no worker has, or whose lease has run out, in the order to take them.
    pub async fn free_jobs(
        &self,
        lane: Lane,
        claimant: Claimant<'_>,
        limit: usize,
    ) -> Result<Vec<Job>, StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let (after_run, worker, warm_since) = match claimant {
            Claimant::Worker { id, warm } => ("", id.as_str(), now - millis(warm)),
            Claimant::After(run) => (run.as_str(), "", i64::MAX),
        };

        let query = sqlx::query_as(
            "SELECT run_id, user_id, epoch,
                    CASE WHEN jobs.worker_id IS NULL THEN 0 ELSE 1 END AS held
             FROM jobs JOIN channels ON channels.id = run_id JOIN runs ON runs.id = run_id
             WHERE lease_until < $1 AND run_id > $2 AND (kind = 'edit') = ($3 = 1)
               AND NOT (runs.created_at > $4 AND EXISTS (
                   SELECT 1 FROM projects JOIN workers ON workers.id = projects.worker_id
                   WHERE projects.id = project_id AND workers.id <> $5 AND claimed_at > $6
                     AND alive_until > $1 AND disk_low = 0))
             ORDER BY round, run_id LIMIT $7",
        )
        .bind(now)
        .bind(after_run)
        .bind(Flag(lane == Lane::Edit))
        .bind(now - millis(limits::WARM_WAIT))
        .bind(worker)
        .bind(warm_since)
        .bind(limit as i64);

        Ok(self.with_timeout(query.fetch_all(&self.readers)).await?)
    }

    /// Lists the free jobs that are older than `wait`, if no worker has been seen for that long.
    pub async fn stranded_jobs(&self, wait: Duration) -> Result<Vec<Job>, StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let query = sqlx::query_as(
            "SELECT run_id, user_id, epoch, CASE WHEN worker_id IS NULL THEN 0 ELSE 1 END AS held
             FROM jobs JOIN channels ON channels.id = run_id JOIN runs ON runs.id = run_id
             WHERE lease_until < $1 AND created_at < $2
               AND NOT EXISTS (SELECT 1 FROM workers WHERE seen_at >= $2)",
        )
        .bind(now)
        .bind(now - millis(wait));

        Ok(self.with_timeout(query.fetch_all(&self.readers)).await?)
    }

    /// Returns a run's position among the jobs of its lane that no worker has, counting from 1.
    pub async fn queue_position(&self, run: &RunId) -> Result<i64, StoreError> {
        let position = sqlx::query_scalar(
            "WITH line AS (
                 SELECT run_id, round, worker_id, kind = 'edit' AS lane
                 FROM jobs JOIN runs ON runs.id = run_id WHERE status <> 'waiting')
             SELECT COUNT(*) + 1 FROM line own JOIN line other ON other.lane = own.lane
             WHERE own.run_id = $1 AND other.worker_id IS NULL
               AND (other.round, other.run_id) < (own.round, own.run_id)",
        )
        .bind(run)
        .fetch_one(&self.readers)
        .await?;
        Ok(position)
    }
}

/// Adds a run's job to the queue. Jobs are taken by round, and within a round by age.
pub async fn enqueue(
    db: &mut AnyConnection,
    run: &ChannelId,
    user: &UserId,
    lane: Lane,
) -> sqlx::Result<()> {
    let round = match lane {
        Lane::Edit => edit_round(db, user).await?,
        Lane::Model => take_model_round(db, user).await?,
    };

    sqlx::query("INSERT INTO jobs (run_id, lease_until, lost_leases, round) VALUES ($1, 0, 0, $2)")
        .bind(run)
        .bind(round)
        .execute(db)
        .await?;
    Ok(())
}

/// Returns the round for a user's next edit. Edits are short, so it is enough that one user's
/// second edit comes after everybody's first.
async fn edit_round(db: &mut AnyConnection, user: &UserId) -> sqlx::Result<i64> {
    sqlx::query_scalar(
        "SELECT COUNT(*) FROM jobs JOIN runs ON runs.id = run_id
         WHERE user_id = $1 AND kind = 'edit'",
    )
    .bind(user)
    .fetch_one(db)
    .await
}

/// Chooses the round for a user's next job in the model lane, and records it as their last.
async fn take_model_round(db: &mut AnyConnection, user: &UserId) -> sqlx::Result<i64> {
    let rounds: Rounds = sqlx::query_as(
        "SELECT MAX(CASE WHEN worker_id IS NOT NULL THEN round END) AS running,
                MIN(CASE WHEN worker_id IS NULL THEN round END) AS queued,
                MAX(CASE WHEN user_id = $1 THEN round END) AS users_active,
                (SELECT last_round FROM users WHERE id = $1) AS users_last,
                (SELECT MAX(last_round) FROM users) AS latest
         FROM jobs JOIN runs ON runs.id = run_id
         WHERE kind <> 'edit' AND status <> 'waiting'",
    )
    .bind(user)
    .fetch_one(&mut *db)
    .await?;

    let round = rounds.next_for_user();
    sqlx::query("UPDATE users SET last_round = $2 WHERE id = $1")
        .bind(user)
        .bind(round)
        .execute(db)
        .await?;
    Ok(round)
}

impl Rounds {
    /// Applies start-time fair queueing: a job joins the round that is being served, or the one
    /// after its user's last. So a newcomer passes a long line of one user's jobs, and nobody waits
    /// for ever.
    fn next_for_user(&self) -> i64 {
        let being_served = match (self.running, self.queued) {
            (Some(running), Some(queued)) => running.max(queued - 1),
            (Some(round), None) | (None, Some(round)) => round,
            (None, None) => self.latest + 1,
        };

        let after_active_runs = self.users_active.unwrap_or(0) + 1;
        // Runs that have ended cost their user one round at most.
        let after_ended_runs = self.users_last.min(being_served) + 1;

        being_served.max(after_active_runs).max(after_ended_runs)
    }
}
