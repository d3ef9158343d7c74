//! The workers, as each reports itself.

use std::time::Duration;

use sqlx::any::AnyRow;
use sqlx::{Any, Executor, Row};

use crate::protocol::ids::WorkerId;
use crate::protocol::operations::WorkerState;
use crate::store::{DAY_MILLIS, Store, StoreError, flag, id};

pub struct Presence {
    pub id: WorkerId,
    pub host: String,
    pub concurrency: u32,
}

impl Store {
    /// It counts as alive for `life`. This also forgets workers that have been gone for a day.
    pub async fn note_worker(
        &self,
        worker: &Presence,
        life: Duration,
        disk_low: bool,
    ) -> Result<(), StoreError> {
        let note = async {
            let now = self.now(&self.readers).await?;
            let query = sqlx::query(
                "INSERT INTO workers (id, seen_at, started_at, alive_until, disk_low, host, release, concurrency)
                 VALUES ($1, $2, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET seen_at = $2, alive_until = $3, disk_low = $4",
            );
            let query = query
                .bind(worker.id.as_str())
                .bind(now)
                .bind(now + life.as_millis() as i64);
            let query = query
                .bind(i64::from(disk_low))
                .bind(worker.host.as_str())
                .bind(env!("CARGO_PKG_VERSION"));
            query
                .bind(i64::from(worker.concurrency))
                .execute(&self.writer)
                .await?;
            let query =
                sqlx::query("DELETE FROM workers WHERE seen_at < $1").bind(now - DAY_MILLIS);

            query.execute(&self.writer).await.map(drop)
        };
        Ok(self.in_time(note).await?)
    }

    /// Whether some live worker is above its floor of free disk.
    pub async fn has_worker_with_room(&self) -> Result<bool, StoreError> {
        let now = self.in_time(self.now(&self.readers)).await?;
        Ok(self.in_time(have_room(&self.readers, now)).await? == Some(true))
    }

    pub async fn workers(&self) -> Result<Vec<WorkerState>, StoreError> {
        let now = self.now(&self.readers).await?;
        let query = sqlx::query(
            "SELECT workers.*, (SELECT COUNT(*) FROM jobs WHERE worker_id = workers.id) AS runs FROM workers ORDER BY id DESC",
        );
        let state = |row: &AnyRow| {
            Ok(WorkerState {
                id: id(row, "id")?,
                host: row.try_get("host")?,
                release: row.try_get("release")?,
                alive: row.try_get::<i64, _>("alive_until")? > now,
                disk_low: flag(row, "disk_low")?,
                runs: row.try_get("runs")?,
                concurrency: row.try_get("concurrency")?,
                started_at: row.try_get("started_at")?,
                seen_at: row.try_get("seen_at")?,
            })
        };

        query
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(state)
            .collect()
    }
}

/// None if no worker is alive.
pub(crate) async fn have_room(
    db: impl Executor<'_, Database = Any>,
    now: i64,
) -> sqlx::Result<Option<bool>> {
    let query = sqlx::query_scalar::<_, Option<i64>>(
        "SELECT MIN(disk_low) FROM workers WHERE alive_until > $1",
    );
    Ok(query.bind(now).fetch_one(db).await?.map(|low| low == 0))
}
