//! Opens and closes the store's connections.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, Connection, Executor};

use super::{Dialect, timeout};
use crate::store::{Store, StoreError};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

const SQLITE_PRAGMAS: &str = "
    PRAGMA busy_timeout = 30000;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA temp_store = MEMORY";

/// Appends to many channels touch the same index pages again and again. A larger cache keeps those
/// pages in memory, and rarer checkpoints copy each of them less often.
const SQLITE_WRITER_PRAGMAS: &str = "PRAGMA cache_size = -12000; PRAGMA wal_autocheckpoint = 8000";

/// Keeps a node that freezes in mid-transaction from holding its locks against the others.
const POSTGRES_WRITER_SETTINGS: &str = "SET idle_in_transaction_session_timeout = '10s'";

impl Store {
    /// Opens or creates a SQLite database, and migrates it.
    pub async fn open_sqlite(file: &Path) -> Result<Self, StoreError> {
        // sqlx's migrator takes no lock on SQLite, and `user add` may start together with `serve`.
        let _lock = lock_file(&file.with_extension("lock"))
            .await
            .map_err(sqlx::Error::Io)?;

        let url = sqlite_url(file, "rwc");
        let writer = sqlite_pool(1, &[SQLITE_PRAGMAS, SQLITE_WRITER_PRAGMAS]);
        let readers = sqlite_pool(4, &[SQLITE_PRAGMAS]);
        let store = Self {
            dialect: Dialect::Sqlite,
            writer: writer.connect(&url).await?,
            readers: readers.connect_lazy(&url)?,
        };

        store.migrate().await?;
        Ok(store)
    }

    /// Connects to a PostgreSQL database, and migrates it.
    pub async fn open_postgres(url: &str) -> Result<Self, StoreError> {
        // A pool would hide the reason why it cannot connect behind a timeout.
        Self::check_connection(url).await?;

        let writer = postgres_pool(2).after_connect(|connection, _| {
            Box::pin(async move {
                connection.execute(POSTGRES_WRITER_SETTINGS).await?;
                Ok(())
            })
        });
        let store = Self {
            dialect: Dialect::Postgres,
            writer: writer.connect_lazy(url)?,
            readers: postgres_pool(8).connect_lazy(url)?,
        };

        store.migrate().await?;
        Ok(store)
    }

    /// Checks that the database at `url` accepts a connection, without changing anything in it.
    pub async fn check_connection(url: &str) -> Result<(), StoreError> {
        sqlx::any::install_default_drivers();
        let connect = async { AnyConnection::connect(url).await?.close().await };
        timeout(CONNECT_TIMEOUT, connect)
            .await
            .map_err(StoreError::from_connect)
    }

    /// Closes every connection, after waiting for those in use.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

/// Returns the URL of a SQLite file. `mode` is `rw`, or `rwc` to create a missing file.
pub fn sqlite_url(file: &Path, mode: &str) -> String {
    sqlx::any::install_default_drivers();
    let path = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    format!("sqlite:{path}?mode={mode}")
}

/// Waits for an exclusive lock on `path`, which lasts until the returned file is dropped.
async fn lock_file(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    tokio::task::spawn_blocking(move || {
        file.lock()?;
        Ok(file)
    })
    .await?
}

fn sqlite_pool(size: u32, pragmas: &'static [&'static str]) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(size)
        .test_before_acquire(false)
        .after_connect(move |connection, _| {
            Box::pin(async move {
                for &sql in pragmas {
                    connection.execute(sql).await?;
                }
                Ok(())
            })
        })
}

fn postgres_pool(size: u32) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(CONNECT_TIMEOUT)
        // A connection that has fallen silent would otherwise keep its place in the pool for ever.
        .after_release(|connection, _| {
            Box::pin(async move {
                timeout(CONNECT_TIMEOUT, connection.ping()).await?;
                Ok(true)
            })
        })
}
