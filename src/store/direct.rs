//! A second connection to SQLite, for groups that only add events to foreign channels.
//!
//! sqlx hands each statement to another thread and each row back, which for such a group takes longer than the writing.
//! This one works on the caller's thread. It takes only what goes well, and leaves every refusal and fault to the usual path.

use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior, params};
use tokio::runtime::{Handle, RuntimeFlavor};

use super::{Commit, Committed, Foreign, SQLITE_PRAGMAS, Store, StoreError, bulk, publish};
use crate::protocol::{Epoch, now_millis};

static RESERVE: LazyLock<String> = LazyLock::new(|| publish::RESERVE_FOREIGN.replace('$', "?"));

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

fn write(db: &Transaction, commits: &[Commit]) -> Option<Vec<Committed>> {
    let now = now_millis();
    let mut reserve = db.prepare_cached(&RESERVE).ok()?;
    // RETURNING would make a temporary table each time.
    let mut state = db.prepare_cached("SELECT head, epoch FROM channels WHERE id = ?").ok()?;
    let mut insert =
        db.prepare_cached("INSERT INTO events (channel_id, seq, at, type, body) VALUES (?, ?, ?, ?, ?)").ok()?;
    let one = |commit: &Commit| {
        let (max_bytes, Foreign { life, afterlife, .. }) = bulk::plain_terms(commit)?;
        let (channel, count) = (commit.channel.as_str(), commit.events.len() as i64);
        let [expiry, early_expiry] = [life, afterlife].map(|span| now + span.as_millis() as i64);
        let terms = params![channel, count, commit.bytes(), max_bytes, now, 0, expiry, early_expiry];
        reserve.execute(terms).ok().filter(|taken| *taken == 1)?;
        let (head, epoch) = state.query_row([channel], |row| <(i64, i64)>::try_from(row)).ok()?;
        let done = bulk::numbered(commit, head - count, Epoch(epoch), now);
        for event in done.events.iter() {
            insert.execute(params![channel, event.seq.0, now, event.raw.kind, &event.raw.json[..]]).ok()?;
        }
        Some(done)
    };
    commits.iter().map(one).collect()
}
