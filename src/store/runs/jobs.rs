//! The queue: jobs in the order that they are taken.

use std::time::Duration;

use crate::limits;
use crate::protocol::ids::{Epoch, RunId, UserId, WorkerId};
use crate::store::{Db, Store, StoreError};

/// A run that wants a worker, and the epoch to claim it under.
#[derive(Debug, PartialEq)]
pub struct Job {
    pub run: RunId,
    pub user: UserId,
    pub epoch: Epoch,
    /// A worker has it, whose lease has run out.
    pub held: bool,
}

/// Each has its own line and its own slots, so that a save by hand never waits behind models.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Model,
    Edit,
}

/// Who is looking for a job.
#[derive(Clone, Copy)]
pub enum Claimant<'a> {
    /// It leaves a new job, for a moment, to a live worker that had the project within `warm`.
    Worker { id: &'a WorkerId, warm: Duration },
    /// A process that is there for one command, and takes only newer runs than this.
    After(&'a RunId),
}

impl Store {
    /// Jobs that no worker has, or whose lease has run out, in their order.
    pub async fn free_jobs(
        &self,
        lane: Lane,
        claimant: Claimant<'_>,
        limit: usize,
    ) -> Result<Vec<Job>, StoreError> {
        let query = sqlx::query_as(
            "SELECT run_id, user_id, epoch, jobs.worker_id FROM jobs JOIN channels ON channels.id = run_id JOIN runs ON runs.id = run_id
             WHERE lease_until < $1 AND run_id > $2 AND (kind = 'edit') = ($3 = 1) AND NOT (runs.created_at > $5 AND EXISTS (
                 SELECT 1 FROM projects JOIN workers ON workers.id = projects.worker_id
                 WHERE projects.id = project_id AND workers.id <> $6 AND claimed_at > $7 AND alive_until > $1 AND disk_low = 0))
             ORDER BY round, run_id LIMIT $4",
        );

        let now = self.in_time(self.now(&self.readers)).await?;
        let (after, own, warm_since) = match claimant {
            Claimant::Worker { id, warm } => ("", id.as_str(), now - warm.as_millis() as i64),
            Claimant::After(run) => (run.as_str(), "", i64::MAX),
        };

        let query = query
            .bind(now)
            .bind(after)
            .bind(i64::from(lane == Lane::Edit))
            .bind(limit as i64);
        let query = query
            .bind(now - limits::WARM_WAIT.as_millis() as i64)
            .bind(own)
            .bind(warm_since);
        Ok(jobs(self.in_time(query.fetch_all(&self.readers)).await?))
    }

    /// Free jobs that are older than `wait`, if no worker has been seen for that long.
    pub async fn stranded_jobs(&self, wait: Duration) -> Result<Vec<Job>, StoreError> {
        let query = sqlx::query_as(
            "SELECT run_id, user_id, epoch, worker_id FROM jobs JOIN channels ON channels.id = run_id JOIN runs ON runs.id = run_id
             WHERE lease_until < $1 AND created_at < $2 AND NOT EXISTS (SELECT 1 FROM workers WHERE seen_at >= $2)",
        );
        let now = self.in_time(self.now(&self.readers)).await?;
        Ok(jobs(
            self.in_time(
                query
                    .bind(now)
                    .bind(now - wait.as_millis() as i64)
                    .fetch_all(&self.readers),
            )
            .await?,
        ))
    }

    /// From 1, among the jobs of its lane that no worker has.
    pub async fn queue_position(&self, run: &RunId) -> Result<i64, StoreError> {
        let query = sqlx::query_scalar(
            "WITH line AS (SELECT run_id, round, worker_id, kind = 'edit' AS lane FROM jobs JOIN runs ON runs.id = run_id WHERE status <> 'waiting')
             SELECT COUNT(*) + 1 FROM line own JOIN line other ON other.lane = own.lane
             WHERE own.run_id = $1 AND other.worker_id IS NULL AND (other.round, other.run_id) < (own.round, own.run_id)",
        );
        Ok(query.bind(run.as_str()).fetch_one(&self.readers).await?)
    }
}

/// Start-time fair queueing: a job joins the round that is being served, or the one after its user's last.
/// So a newcomer passes a long line of one user's jobs, and nobody waits for ever.
pub(crate) async fn add(db: &mut Db, run: &str, user: &UserId, lane: Lane) -> sqlx::Result<()> {
    let round;
    if lane == Lane::Edit {
        // These are short, so it is enough that a user's second comes after everybody's first.
        let query = sqlx::query_scalar(
            "SELECT COUNT(*) FROM jobs JOIN runs ON runs.id = run_id WHERE user_id = $1 AND kind = 'edit'",
        );
        round = query.bind(user.as_str()).fetch_one(&mut *db).await?;
    } else {
        let query = sqlx::query_as(
            "SELECT MAX(CASE WHEN worker_id IS NOT NULL THEN round END), MIN(CASE WHEN worker_id IS NULL THEN round END),
                    MAX(CASE WHEN user_id = $1 THEN round END),
                    (SELECT last_round FROM users WHERE id = $1), (SELECT MAX(last_round) FROM users)
             FROM jobs JOIN runs ON runs.id = run_id WHERE kind <> 'edit' AND status <> 'waiting'",
        );

        let (running, next, own, last, latest): (Option<i64>, Option<i64>, Option<i64>, i64, i64) =
            query.bind(user.as_str()).fetch_one(&mut *db).await?;
        let served = running
            .map(|running| running.max(next.unwrap_or(0) - 1))
            .or(next)
            .unwrap_or(latest + 1);

        // Runs that have ended cost their user one round at most.
        round = own.unwrap_or(0).max(last.min(served)).max(served - 1) + 1;
        let query = sqlx::query("UPDATE users SET last_round = $2 WHERE id = $1");
        query
            .bind(user.as_str())
            .bind(round)
            .execute(&mut *db)
            .await?;
    }

    let query = sqlx::query(
        "INSERT INTO jobs (run_id, lease_until, lost_leases, round) VALUES ($1, 0, 0, $2)",
    );
    query.bind(run).bind(round).execute(db).await.map(drop)
}

fn jobs(rows: Vec<(String, String, i64, Option<String>)>) -> Vec<Job> {
    rows.into_iter()
        .map(|(run, user, epoch, worker)| Job {
            run: run.into(),
            user: user.into(),
            epoch: Epoch(epoch),
            held: worker.is_some(),
        })
        .collect()
}
