//! The connection to SQLite that commits use.
//!
//! sqlx hands each statement to another thread and each row back, which takes longer than the writing.
//! This one works on the caller's thread. It never waits for the lock, and leaves every fault to the pool's connection.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, OpenFlags};
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::protocol::ids::now_millis;
use crate::store::log::commit::{self, Outcomes};
use crate::store::log::{appends, packs};
use crate::store::{Commit, CommitError, Dialect, SQLITE_PRAGMAS, Store, StoreError};

pub(crate) struct Direct {
    file: PathBuf,
    /// Opened when it is first needed.
    connection: Mutex<Option<Connection>>,
}

impl Store {
    /// None if the group is for the pool, and then nothing was written.
    pub(crate) async fn apply_directly(
        &self,
        commits: &[Commit],
    ) -> Option<Result<Outcomes, StoreError>> {
        let direct = self.direct.as_ref()?;
        if self.writer.is_closed()
            || Handle::current().runtime_flavor() != RuntimeFlavor::MultiThread
        {
            return None;
        }

        // The file's lock is not fair, so other writers get their turns by way of the pool's line.
        if self.writer.num_idle() == 0 {
            self.writer.acquire().await.ok()?;
        }

        tokio::task::block_in_place(|| direct.apply(commits))
    }
}

impl Direct {
    pub(crate) fn new(file: PathBuf) -> Self {
        Self {
            file,
            connection: Mutex::default(),
        }
    }

    pub(crate) fn close(&self) {
        self.lock().take();
    }

    fn apply(&self, commits: &[Commit]) -> Option<Result<Outcomes, StoreError>> {
        let mut slot = self.lock();
        // It is out of its slot meanwhile, so a panic closes it, which frees the file's lock.
        let mut db = slot.take().or_else(|| self.open().ok())?;
        let applied = transact(&mut db, commits);

        if db.is_autocommit() || db.execute_batch("ROLLBACK").is_ok() {
            *slot = Some(db);
        }

        applied
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.file, flags)?;
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_prepared_statement_cache_capacity(100);
        connection.execute_batch(SQLITE_PRAGMAS)?;

        connection
            .execute_batch("PRAGMA cache_size = -12000")
            .map(|()| connection)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Connection>> {
        self.connection.lock()
    }
}

fn transact(db: &mut Connection, commits: &[Commit]) -> Option<Result<Outcomes, StoreError>> {
    db.execute_batch("BEGIN IMMEDIATE").ok()?;
    let outcomes: Outcomes = if commits.iter().all(packs::takes) {
        appends::write(db, commits)?.into_iter().map(Ok).collect()
    } else {
        match commit::write(db, Dialect::Sqlite, commits, now_millis()).now_or_never()? {
            Err(refused @ CommitError::Refused(_)) => {
                return Some(Ok(commit::all_fail(commits, &refused)));
            }
            outcomes => outcomes.ok()?,
        }
    };

    if outcomes
        .iter()
        .any(|outcome| matches!(outcome, Err(CommitError::Store(_))))
    {
        return None;
    }

    match db.execute_batch("COMMIT") {
        Ok(()) => Some(Ok(outcomes)),
        Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull) => None,
        Err(error) => Some(Err(StoreError::Uncertain(sqlx::Error::Io(
            std::io::Error::other(error),
        )))),
    }
}
