//! What an operator watches: the queue, recent failures, and webhooks.

pub mod audit;
pub mod mail;
#[cfg(test)]
mod tests;
pub mod webhooks;

use sqlx::FromRow;

use super::db::DAY_MILLIS;
use super::{Store, StoreError};
use crate::limits;
use crate::protocol::ids::{RunId, WorkerId};
use crate::protocol::log::{Status, Summary};
use crate::protocol::operations::{QueueDepth, RunTrace};
use crate::protocol::runs::RunKind;

#[derive(FromRow)]
struct QueueRow {
    queued: i64,
    running: i64,
    waiting: i64,
    oldest_queued_at: Option<i64>,
}

#[derive(FromRow)]
struct TraceRow {
    id: RunId,
    kind: RunKind,
    email: String,
    status: Status,
    summary: Summary,
    /// An ended run has no job, and so no worker.
    #[sqlx(default)]
    worker_id: Option<WorkerId>,
    created_at: i64,
    ended_at: Option<i64>,
}

#[derive(FromRow)]
struct FailureRow {
    #[sqlx(flatten)]
    trace: TraceRow,
    /// How many rows there are without the limit.
    total: i64,
}

impl From<TraceRow> for RunTrace {
    fn from(row: TraceRow) -> Self {
        Self {
            id: row.id,
            kind: row.kind,
            user: row.email,
            status: row.status,
            reason: row.summary.reason,
            worker_id: row.worker_id,
            created_at: row.created_at,
            ended_at: row.ended_at,
        }
    }
}

impl Store {
    /// Counts the jobs by status, and says how long the oldest queued one has waited.
    pub async fn queue_depth(&self) -> Result<QueueDepth, StoreError> {
        let row: QueueRow = sqlx::query_as(
            "SELECT COUNT(CASE WHEN status = 'queued' THEN 1 END) AS queued,
                    COUNT(CASE WHEN status = 'running' THEN 1 END) AS running,
                    COUNT(CASE WHEN status = 'waiting' THEN 1 END) AS waiting,
                    MIN(CASE WHEN status = 'queued' THEN created_at END) AS oldest_queued_at
             FROM jobs JOIN runs ON runs.id = run_id",
        )
        .fetch_one(&self.readers)
        .await?;
        let now = self.now(&self.readers).await?;

        Ok(QueueDepth {
            queued: row.queued,
            running: row.running,
            waiting: row.waiting,
            oldest_millis: (now - row.oldest_queued_at.unwrap_or(now)).max(0),
        })
    }

    /// Lists the first page of the runs that have a job, oldest first.
    pub async fn active_traces(&self) -> Result<Vec<RunTrace>, StoreError> {
        let rows: Vec<TraceRow> = sqlx::query_as(
            "SELECT runs.id, kind, email, status, summary, worker_id, runs.created_at, ended_at
             FROM jobs JOIN runs ON runs.id = run_id JOIN users ON users.id = user_id
             ORDER BY run_id LIMIT $1",
        )
        .bind(limits::LIST_PAGE as i64)
        .fetch_all(&self.readers)
        .await?;

        Ok(rows.into_iter().map(Into::into).collect())
    }

    /// Returns how many runs failed in the last day, and the latest of them. Mirrors are left out,
    /// because their failures are those of their own commands.
    pub async fn recent_failures(&self) -> Result<(i64, Vec<RunTrace>), StoreError> {
        let now = self.now(&self.readers).await?;
        let rows: Vec<FailureRow> = sqlx::query_as(
            "SELECT runs.id, kind, email, status, summary, runs.created_at, ended_at,
                    COUNT(*) OVER () AS total
             FROM runs JOIN users ON users.id = user_id
             WHERE status = 'failed' AND ended_at > $1 AND kind <> 'mirror'
             ORDER BY ended_at DESC LIMIT $2",
        )
        .bind(now - DAY_MILLIS)
        .bind(limits::LIST_PAGE as i64)
        .fetch_all(&self.readers)
        .await?;

        let total = rows.first().map_or(0, |row| row.total);
        let latest = rows.into_iter().map(|row| row.trace.into()).collect();
        Ok((total, latest))
    }
}
