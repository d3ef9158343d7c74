//! All SQL, for SQLite and PostgreSQL. Every event of a run is written by [`Store::apply`].

mod billing;
mod data;
mod db;
mod gc;
mod log;
mod models;
mod operations;
mod projects;
mod runs;
mod sites;
mod team;
#[cfg(test)]
pub mod tests;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sqlx::any::{AnyPoolOptions, AnyRow};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{Any, AnyConnection, AnyPool, Connection, Executor, Row, SqlSafeStr, Transaction};

use self::db::statements::Db;
use crate::protocol::ids::Digest;
use crate::protocol::text::word;

pub use self::billing::holds::{Hold, Payer, Purse, Shortfall};
pub use self::billing::unpriced::TokenCaps;
pub use self::data::documents::{DataWrite, Operation};
pub use self::db::error::StoreError;
pub use self::db::notify::Notices;
pub use self::gc::references::{CollectingTurn, References};
pub use self::log::channels::Channel;
pub use self::log::commit::{Commit, CommitError, Committed, Fence, Refusal};
pub use self::log::effects::Effect;
pub use self::log::publish::{BatchId, Foreign, Publication};
pub use self::models::ModelRow;
pub use self::models::keys::KeyRow;
pub use self::operations::webhooks::{Attempt, Receiver};
pub use self::projects::builds::{AppAddress, AppRow, NewBuild};
pub use self::projects::remotes::{GitCredentialRow, RemoteRow};
pub use self::projects::versions::VersionRow;
pub use self::projects::{NewProjectRow, Open, ProjectRow};
pub use self::runs::admission::{Caps, NewRun, Precondition};
pub use self::runs::jobs::{Claimant, Job, Lane};
pub use self::runs::workers::Presence;
pub use self::runs::{RunFilter, RunRow};
pub use self::sites::passes::{PassHolder, Ticket, Venue};
pub use self::sites::{DomainRow, SiteRollback};
pub use self::team::users::{Actor, User};

/// Released migrations are never edited: the store refuses one whose checksum changed.
const MIGRATIONS: [(&str, &str); 15] = [
    ("runs", include_str!("../../migrations/0001_runs.sql")),
    ("web", include_str!("../../migrations/0002_web.sql")),
    ("agent", include_str!("../../migrations/0003_agent.sql")),
    ("team", include_str!("../../migrations/0004_team.sql")),
    (
        "channels",
        include_str!("../../migrations/0005_channels.sql"),
    ),
    ("mirrors", include_str!("../../migrations/0006_mirrors.sql")),
    ("money", include_str!("../../migrations/0007_money.sql")),
    ("sites", include_str!("../../migrations/0008_sites.sql")),
    ("data", include_str!("../../migrations/0009_data.sql")),
    (
        "operations",
        include_str!("../../migrations/0010_operations.sql"),
    ),
    (
        "webhooks",
        include_str!("../../migrations/0011_webhooks.sql"),
    ),
    ("packs", include_str!("../../migrations/0012_packs.sql")),
    ("access", include_str!("../../migrations/0013_access.sql")),
    ("syncs", include_str!("../../migrations/0014_syncs.sql")),
    ("models", include_str!("../../migrations/0015_models.sql")),
];

const SQLITE_PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY";
/// Sorts after every id, in any collation.
const AFTER_EVERY_ID: &str = "z";
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// Longer than a frozen node may keep its locks.
const ANSWER_TIME: Duration = Duration::from_secs(20);
const DAY_MILLIS: i64 = 24 * 3600 * 1000;

#[derive(Clone)]
pub struct Store {
    dialect: Dialect,
    /// On SQLite, one connection: writers wait in line here instead of spinning on the file's lock.
    writer: AnyPool,
    readers: AnyPool,
    /// On SQLite.
    direct: Option<Arc<db::direct::Direct>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Sqlite,
    Postgres,
}

/// An `Idempotency-Key`, with a digest of the request that it came with.
#[derive(Clone, Debug)]
pub struct Idempotency {
    pub key: String,
    pub request: Digest,
}

impl Store {
    pub async fn sqlite(file: &Path) -> Result<Self, StoreError> {
        let url = sqlite_url(file, "rwc");
        let pool = |size| {
            AnyPoolOptions::new()
                .max_connections(size)
                .test_before_acquire(false)
                .after_connect(move |connection, _| {
                    Box::pin(async move {
                        connection.execute("PRAGMA busy_timeout = 30000").await?;
                        connection.execute(SQLITE_PRAGMAS).await.map(drop)
                    })
                })
        };

        // sqlx's migrator takes no lock on SQLite, and `user add` may start together with `serve`.
        let lock_file = file.with_extension("lock");
        let locking = tokio::task::spawn_blocking(|| {
            std::fs::File::create(lock_file).and_then(|file| file.lock().map(|()| file))
        });
        let _lock = locking
            .await
            .map_err(std::io::Error::from)
            .flatten()
            .map_err(sqlx::Error::Io)?;
        let store = Self {
            dialect: Dialect::Sqlite,
            writer: pool(1).connect(&url).await?,
            readers: pool(4).connect_lazy(&url)?,
            direct: Some(Arc::new(db::direct::Direct::new(file.to_owned()))),
        };

        store.migrate().await
    }

    pub async fn reach(url: &str) -> Result<(), StoreError> {
        sqlx::any::install_default_drivers();
        Ok(within(CONNECT_TIME, async {
            AnyConnection::connect(url).await?.close().await
        })
        .await?)
    }

    pub async fn postgres(url: &str) -> Result<Self, StoreError> {
        // A connection that has fallen silent would otherwise keep its place in the pool for ever.
        let pool = |size| {
            AnyPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(CONNECT_TIME)
                .after_release(|connection, _| {
                    Box::pin(
                        async move { within(CONNECT_TIME, connection.ping()).await.map(|()| true) },
                    )
                })
        };

        // A pool would hide why it cannot connect behind a time-out.
        Self::reach(url).await?;
        // A node that freezes in mid-commit must not keep its locks from the others.
        let writer = pool(2).after_connect(|connection, _| {
            Box::pin(async move {
                connection
                    .execute("SET idle_in_transaction_session_timeout = '10s'")
                    .await
                    .map(drop)
            })
        });
        let writer = writer.connect_lazy(url)?;
        let readers = pool(8).connect_lazy(url)?;

        Self {
            dialect: Dialect::Postgres,
            writer,
            readers,
            direct: None,
        }
        .migrate()
        .await
    }

    /// Whether it answers, with a schema that no newer release has moved on.
    pub async fn check(&self) -> Result<(), StoreError> {
        let query = sqlx::query_scalar::<_, i64>("SELECT MAX(version) FROM _sqlx_migrations");
        if query.fetch_one(&self.readers).await? > MIGRATIONS.len() as i64 {
            Err(StoreError::Newer)
        } else {
            Ok(())
        }
    }

    pub async fn close(&self) {
        self.direct.iter().for_each(|direct| direct.close());
        self.readers.close().await;
        self.writer.close().await;
    }

    async fn migrate(self) -> Result<Self, StoreError> {
        match migrator(MIGRATIONS.len()).run(&self.writer).await {
            Ok(()) => self.adopt_old_calls().await.map(|()| self),
            Err(MigrateError::VersionMissing(_)) => Err(StoreError::Newer),
            Err(error) => Err(StoreError::Migration(error)),
        }
    }

    async fn begin(&self) -> sqlx::Result<Transaction<'static, Any>> {
        match self.dialect {
            Dialect::Sqlite => self.writer.begin_with("BEGIN IMMEDIATE").await,
            Dialect::Postgres => self.writer.begin().await,
        }
    }

    /// Under admission's lock, so that no run is let in, no money moves and no other such transaction runs meanwhile.
    async fn begin_alone(&self) -> sqlx::Result<Transaction<'static, Any>> {
        let mut transaction = self.begin().await?;
        if self.dialect == Dialect::Postgres {
            transaction.execute(runs::admission::POSTGRES_LOCK).await?;
        }
        Ok(transaction)
    }

    /// For whatever a loop of the node waits on: a connection over a network can fall silent without closing.
    async fn in_time<T, E: From<sqlx::Error>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        match self.dialect {
            Dialect::Sqlite => work.await,
            Dialect::Postgres => within(ANSWER_TIME, work).await,
        }
    }

    /// Leases are timed by the database's clock, which all nodes share.
    async fn now(&self, executor: impl Executor<'_, Database = Any>) -> sqlx::Result<i64> {
        match self.dialect {
            Dialect::Sqlite => Ok(crate::protocol::ids::now_millis()),
            Dialect::Postgres => {
                sqlx::query_scalar(
                    "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
                )
                .fetch_one(executor)
                .await
            }
        }
    }
}

fn sqlite_url(file: &Path, mode: &str) -> String {
    sqlx::any::install_default_drivers();
    let path = file.as_os_str().as_encoded_bytes();
    format!(
        "sqlite:{}?mode={mode}",
        percent_encoding::percent_encode(path, percent_encoding::NON_ALPHANUMERIC)
    )
}

async fn within<T, E: From<sqlx::Error>>(
    time: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let silent = |_| Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()).into());
    tokio::time::timeout(time, work)
        .await
        .unwrap_or_else(silent)
}

/// Up to the schema of that version.
fn migrator(version: usize) -> Migrator {
    let migrations = (1..)
        .zip(MIGRATIONS)
        .take(version)
        .map(|(version, (name, sql))| {
            Migration::new(
                version,
                name.into(),
                MigrationType::Simple,
                sql.into_sql_str(),
                false,
            )
        });
    Migrator::with_migrations(migrations.collect())
}

/// A LIKE pattern for text that holds `part`. Queries name `!` as the escape.
fn holding(part: &str) -> String {
    format!(
        "%{}%",
        part.replace('!', "!!")
            .replace('%', "!%")
            .replace('_', "!_")
    )
}

fn id<T: From<String>>(row: &AnyRow, column: &str) -> sqlx::Result<T> {
    row.try_get::<String, _>(column).map(T::from)
}

fn flag(row: &AnyRow, column: &str) -> sqlx::Result<bool> {
    Ok(row.try_get::<i64, _>(column)? != 0)
}

fn digest(row: &AnyRow, column: &str) -> sqlx::Result<Digest> {
    row.try_get(column).map(Digest::stored)
}

fn json<T: serde::de::DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T, StoreError> {
    Ok(serde_json::from_str(&row.try_get::<String, _>(column)?)?)
}

/// A plain enum is stored as its name on the wire.
fn from_word<T: serde::de::DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T, StoreError> {
    Ok(serde_json::from_value(
        row.try_get::<String, _>(column)?.into(),
    )?)
}
