//! The database itself: connections, migrations, transactions, its clock, and what queries share.

pub mod bulk;
pub mod columns;
pub mod connect;
mod copy;
pub mod error;
pub mod migrate;
pub mod notify;
#[cfg(test)]
mod tests;

use std::io;
use std::time::Duration;

use sqlx::{Any, AnyExecutor, Executor, Transaction};

use super::Store;
use crate::protocol::ids::now_millis;

/// The cursor for the first page of a list. It sorts after every id, in any collation.
pub const AFTER_EVERY_ID: &str = "z";
pub const DAY_MILLIS: i64 = 24 * 3600 * 1000;

/// How long to wait for PostgreSQL to answer. It is longer than a frozen node may keep its locks.
const QUERY_TIMEOUT: Duration = Duration::from_secs(20);

/// Takes the admission lock on PostgreSQL. SQLite needs none, because it has one writer at a time.
const ADMISSION_LOCK: &str = "DO $$ BEGIN PERFORM pg_advisory_xact_lock(7700, 1); END $$";

/// Which database the store is connected to.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Store {
    /// Begins a transaction that writes.
    pub(super) async fn begin(&self) -> sqlx::Result<Transaction<'static, Any>> {
        match self.dialect {
            Dialect::Sqlite => self.writer.begin_with("BEGIN IMMEDIATE").await,
            Dialect::Postgres => self.writer.begin().await,
        }
    }

    /// Begins a transaction under the admission lock. Until it ends, no run is admitted, no money
    /// moves, and no other exclusive transaction runs, on any node.
    pub(super) async fn begin_exclusive(&self) -> sqlx::Result<Transaction<'static, Any>> {
        let mut transaction = self.begin().await?;
        if self.dialect == Dialect::Postgres {
            transaction.execute(ADMISSION_LOCK).await?;
        }
        Ok(transaction)
    }

    /// Fails `work` if PostgreSQL takes too long to answer.
    ///
    /// Use it for every query that a background loop waits on, because a network connection can
    /// fall silent without closing.
    pub(super) async fn with_timeout<T, E: From<sqlx::Error>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        match self.dialect {
            Dialect::Sqlite => work.await,
            Dialect::Postgres => timeout(QUERY_TIMEOUT, work).await,
        }
    }

    /// Returns the database's time, in Unix milliseconds. Leases use it, since all nodes share it.
    pub(super) async fn now(&self, executor: impl AnyExecutor<'_>) -> sqlx::Result<i64> {
        match self.dialect {
            Dialect::Sqlite => Ok(now_millis()),
            Dialect::Postgres => {
                let sql = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
                sqlx::query_scalar(sql).fetch_one(executor).await
            }
        }
    }
}

/// Runs `work`, and reports it as an I/O error if it takes longer than `limit`.
pub async fn timeout<T, E: From<sqlx::Error>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    match tokio::time::timeout(limit, work).await {
        Ok(result) => result,
        Err(_) => Err(sqlx::Error::Io(io::ErrorKind::TimedOut.into()).into()),
    }
}

/// Converts a duration to milliseconds, the unit of every time column.
pub fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

/// Returns a `LIKE` pattern for any text that contains `part`. The query must say `ESCAPE '!'`.
pub fn contains_pattern(part: &str) -> String {
    let escaped = part
        .replace('!', "!!")
        .replace('%', "!%")
        .replace('_', "!_");
    format!("%{escaped}%")
}
