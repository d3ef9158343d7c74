//! The workers, as each one reports itself.

use std::time::Duration;

use sqlx::{AnyExecutor, FromRow};

use crate::protocol::ids::WorkerId;
use crate::protocol::operations::WorkerState;
use crate::store::db::columns::Flag;
use crate::store::db::{DAY_MILLIS, millis};
use crate::store::{Store, StoreError};

/// What a worker reports about itself.
pub struct WorkerInfo {
    pub id: WorkerId,
    pub host: String,
    pub concurrency: u32,
}

#[derive(FromRow)]
struct WorkerRow {
    id: WorkerId,
    host: String,
    release: String,
    alive_until: i64,
    disk_low: Flag,
    runs: i64,
    concurrency: i64,
    started_at: i64,
    seen_at: i64,
}

impl Store {
    /// Records that a worker is alive for the next `life`, and forgets workers that have been gone
    /// for a day.
    pub async fn record_worker(
        &self,
        worker: &WorkerInfo,
        life: Duration,
        disk_low: bool,
    ) -> Result<(), StoreError> {
        self.with_timeout(async {
            let now = self.now(&self.readers).await?;
            sqlx::query(
                "INSERT INTO workers (id, seen_at, started_at, alive_until, disk_low, host, release,
                                      concurrency)
                 VALUES ($1, $2, $2, $3, $4, $5, $6, $7)
                 ON CONFLICT (id) DO UPDATE SET seen_at = $2, alive_until = $3, disk_low = $4",
            )
            .bind(&worker.id)
            .bind(now)
            .bind(now + millis(life))
            .bind(Flag(disk_low))
            .bind(&worker.host)
            .bind(env!("CARGO_PKG_VERSION"))
            .bind(i64::from(worker.concurrency))
            .execute(&self.writer)
            .await?;

            sqlx::query("DELETE FROM workers WHERE seen_at < $1")
                .bind(now - DAY_MILLIS)
                .execute(&self.writer)
                .await?;
            Ok(())
        })
        .await
    }

    /// Returns whether some live worker has more free disk than its floor.
    pub async fn has_worker_with_room(&self) -> Result<bool, StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let has_room = self.with_timeout(any_has_room(&self.readers, now)).await?;
        Ok(has_room == Some(true))
    }

    /// Lists the workers of the last day, newest first.
    pub async fn workers(&self) -> Result<Vec<WorkerState>, StoreError> {
        let now = self.now(&self.readers).await?;
        let rows: Vec<WorkerRow> = sqlx::query_as(
            "SELECT workers.*, (SELECT COUNT(*) FROM jobs WHERE worker_id = workers.id) AS runs
             FROM workers ORDER BY id DESC",
        )
        .fetch_all(&self.readers)
        .await?;

        let workers = rows.into_iter().map(|row| WorkerState {
            id: row.id,
            host: row.host,
            release: row.release,
            alive: row.alive_until > now,
            disk_low: row.disk_low.0,
            runs: row.runs,
            concurrency: row.concurrency,
            started_at: row.started_at,
            seen_at: row.seen_at,
        });
        Ok(workers.collect())
    }
}

/// Returns whether any live worker has enough free disk, or `None` if no worker is alive.
pub async fn any_has_room(db: impl AnyExecutor<'_>, now: i64) -> sqlx::Result<Option<bool>> {
    let all_are_low: Option<Flag> =
        sqlx::query_scalar("SELECT MIN(disk_low) FROM workers WHERE alive_until > $1")
            .bind(now)
            .fetch_one(db)
            .await?;
    Ok(all_are_low.map(|Flag(low)| !low))
}
