//! The queue: jobs in the order that they are taken, and the workers that are alive to take them.

use std::time::Duration;

use sqlx::AnyConnection;

use super::{Store, StoreError};
use crate::protocol::{Epoch, RunId, UserId, WorkerId};

/// A run that wants a worker, and the epoch to claim it under.
#[derive(Debug, PartialEq)]
pub struct Job {
    pub run: RunId,
    pub epoch: Epoch,
}

/// Each has its own line and its own slots, so that a save by hand never waits behind models.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Model,
    Edit,
}

impl Store {
    /// Jobs that no worker has, or whose lease has run out, in their order; with `after`, only newer ones.
    pub async fn free_jobs(&self, lane: Lane, after: Option<&RunId>, limit: usize) -> Result<Vec<Job>, StoreError> {
        let query = sqlx::query_as(
            "SELECT run_id, epoch FROM jobs JOIN channels ON channels.id = run_id JOIN runs ON runs.id = run_id
             WHERE lease_until < $1 AND run_id > $2 AND (kind = 'edit') = ($3 = 1) ORDER BY round, run_id LIMIT $4",
        );
        let query = query.bind(self.now(&self.readers).await?).bind(after.map_or("", RunId::as_str));
        Ok(jobs(query.bind(i64::from(lane == Lane::Edit)).bind(limit as i64).fetch_all(&self.readers).await?))
    }

    /// Free jobs that are older than `wait`, if no worker has been seen for that long.
    pub async fn stranded_jobs(&self, wait: Duration) -> Result<Vec<Job>, StoreError> {
        let query = sqlx::query_as(
            "SELECT run_id, epoch FROM jobs JOIN channels ON channels.id = run_id JOIN runs ON runs.id = run_id
             WHERE lease_until < $1 AND created_at < $2 AND NOT EXISTS (SELECT 1 FROM workers WHERE seen_at >= $2)",
        );
        let now = self.now(&self.readers).await?;
        Ok(jobs(query.bind(now).bind(now - wait.as_millis() as i64).fetch_all(&self.readers).await?))
    }

    /// From 1, among the jobs of its lane that no worker has.
    pub async fn queue_position(&self, run: &RunId) -> Result<i64, StoreError> {
        let query = sqlx::query_scalar(
            "WITH line AS (SELECT run_id, round, worker_id, kind = 'edit' AS lane FROM jobs JOIN runs ON runs.id = run_id)
             SELECT COUNT(*) + 1 FROM line own JOIN line other ON other.lane = own.lane
             WHERE own.run_id = $1 AND other.worker_id IS NULL AND (other.round, other.run_id) < (own.round, own.run_id)",
        );
        Ok(query.bind(run.as_str()).fetch_one(&self.readers).await?)
    }

    /// Also forgets workers that have been gone for a day.
    pub async fn note_worker(&self, worker: &WorkerId) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let now = self.now(&mut *transaction).await?;
        let query = sqlx::query(
            "INSERT INTO workers (id, seen_at) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at",
        );
        query.bind(worker.as_str()).bind(now).execute(&mut *transaction).await?;
        let query = sqlx::query("DELETE FROM workers WHERE seen_at < $1").bind(now - super::DAY_MILLIS);
        query.execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}

/// Start-time fair queueing: a job joins the round that is being served, or the one after its user's last.
/// So a newcomer passes a long line of one user's jobs, and nobody waits for ever.
pub(super) async fn add(db: &mut AnyConnection, run: &str, user: &UserId, lane: Lane) -> sqlx::Result<()> {
    let mut round = 0;
    if lane == Lane::Model {
        let query = sqlx::query_as(
            "WITH line AS (SELECT round, worker_id FROM jobs JOIN runs ON runs.id = run_id WHERE kind <> 'edit')
             SELECT last_round, COALESCE((SELECT MAX(round) FROM line WHERE worker_id IS NOT NULL),
                                         (SELECT MIN(round) FROM line), (SELECT MAX(last_round) + 1 FROM users))
             FROM users WHERE id = $1",
        );
        let (last, served): (i64, i64) = query.bind(user.as_str()).fetch_one(&mut *db).await?;
        round = served.max(last + 1);
        let query = sqlx::query("UPDATE users SET last_round = $2 WHERE id = $1");
        query.bind(user.as_str()).bind(round).execute(&mut *db).await?;
    }
    let query = sqlx::query("INSERT INTO jobs (run_id, lease_until, lost_leases, round) VALUES ($1, 0, 0, $2)");
    query.bind(run).bind(round).execute(db).await.map(drop)
}

fn jobs(rows: Vec<(String, i64)>) -> Vec<Job> {
    rows.into_iter().map(|(run, epoch)| Job { run: run.into(), epoch: Epoch(epoch) }).collect()
}
