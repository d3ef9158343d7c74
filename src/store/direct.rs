//! A second connection to SQLite, for groups that only add events to foreign channels.
//!
//! sqlx hands each statement to another thread and each row back, which for such a group takes longer than the writing.
//! This one works on the caller's thread. It takes only what goes well, and leaves every refusal and fault to the usual path.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Transaction, TransactionBehavior, params};
use tokio::runtime::{Handle, RuntimeFlavor};

use super::{Commit, Committed, Foreign, SQLITE_PRAGMAS, Store, StoreError, bulk};
use crate::limits;
use crate::protocol::{Epoch, now_millis};

pub(super) struct Direct {
    file: PathBuf,
    /// Opened when it is first needed.
    connection: Mutex<Option<Connection>>,
}

impl Store {
    /// None if the group is for the usual path, and then nothing was written.
    pub(super) async fn append_directly(&self, commits: &[Commit]) -> Option<Result<Vec<Committed>, StoreError>> {
        let direct =
            self.direct.as_ref().filter(|_| commits.iter().all(|commit| bulk::plain_terms(commit).is_some()))?;
        if self.writer.is_closed() || Handle::current().runtime_flavor() != RuntimeFlavor::MultiThread {
            return None;
        }
        // The file's lock is not fair, so other writers get their turns by way of the pool's line.
        if self.writer.num_idle() == 0 {
            self.writer.acquire().await.ok()?;
        }
        tokio::task::block_in_place(|| direct.append(commits))
    }
}

impl Direct {
    pub(super) fn new(file: PathBuf) -> Self {
        Self { file, connection: Mutex::default() }
    }

    pub(super) fn close(&self) {
        self.lock().take();
    }

    fn append(&self, commits: &[Commit]) -> Option<Result<Vec<Committed>, StoreError>> {
        let mut slot = self.lock();
        let connection = match &mut *slot {
            Some(open) => open,
            None => slot.insert(self.open().ok()?),
        };
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate).ok()?;
        let done = write(&transaction, commits)?;
        match transaction.commit() {
            Ok(()) => Some(Ok(done)),
            Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull) => None,
            Err(error) => Some(Err(StoreError::Uncertain(sqlx::Error::Io(std::io::Error::other(error))))),
        }
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.file, flags)?;
        connection.busy_timeout(Duration::ZERO)?;
        connection.execute_batch(SQLITE_PRAGMAS)?;
        connection.execute_batch("PRAGMA cache_size = -8000").map(|()| connection)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Connection>> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// By the rules of [`super::publish::reserve`].
fn write(db: &Transaction, commits: &[Commit]) -> Option<Vec<Committed>> {
    let (now, statement) = (now_millis(), |sql| db.prepare_cached(sql).ok());
    let mut find =
        statement("SELECT rowid, head, epoch, published_bytes, finished, expires_at FROM channels WHERE id = ?")?;
    let mut advance = statement("UPDATE channels SET head = ?, published_bytes = ? WHERE rowid = ?")?;
    let mut insert = statement("INSERT INTO events (channel_id, seq, at, type, body) VALUES (?, ?, ?, ?, ?)")?;
    let one = |commit: &Commit| {
        let (channel, (max_bytes, Foreign { life, afterlife, .. })) =
            (commit.channel.as_str(), bulk::plain_terms(commit)?);
        // A run's channel has no expiry, and so is not read.
        let found = find.query_row([channel], |row| row.try_into()).optional().ok()?;
        let (row, head, epoch, bytes, finished, expiry): (i64, i64, i64, i64, bool, i64) = match found {
            Some(found) => found,
            None => {
                let mut open = statement("INSERT INTO channels (id, head, epoch, closed) VALUES (?, 0, ?, 0)")?;
                (open.insert(params![channel, now]).ok()?, 0, now, 0, false, 0)
            }
        };
        let bytes = Some(bytes + commit.bytes()).filter(|bytes| *bytes <= max_bytes)?;
        advance.execute([head + commit.events.len() as i64, bytes, row]).ok()?;
        let life = if finished { afterlife } else { life };
        let [earliest, latest] =
            [life, life + limits::EXPIRY_SLACK.min(life / 100)].map(|span| now + span.as_millis() as i64);
        if !(earliest..=latest).contains(&expiry) {
            statement("UPDATE channels SET expires_at = ? WHERE rowid = ?")?.execute([latest, row]).ok()?;
        }
        let done = bulk::numbered(commit, head, Epoch(epoch), now);
        for event in done.events.iter() {
            insert.execute(params![channel, event.seq.0, now, event.raw.kind, &event.raw.json[..]]).ok()?;
        }
        Some(done)
    };
    commits.iter().map(one).collect()
}
