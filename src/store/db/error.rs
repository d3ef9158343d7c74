//! How the store fails, and which failures are worth a retry.

use sqlx::migrate::MigrateError;

/// SQLite's `SQLITE_FULL`, and PostgreSQL's `disk_full`.
const DISK_FULL_CODES: [&str; 2] = ["13", "53100"];

/// SQLite's primary result codes `BUSY`, `IOERR`, `FULL` and `CANTOPEN`.
const SQLITE_TRANSIENT_CODES: [u32; 4] = [5, 10, 13, 14];

/// PostgreSQL's class of errors that roll the transaction back.
const POSTGRES_ROLLBACK_CLASS: &str = "40";

/// The starts of PostgreSQL's codes for a lost connection, an idle transaction, a rollback, a lack
/// of resources and a shutdown.
const POSTGRES_TRANSIENT_CLASSES: [&str; 5] = ["08", "25P03", POSTGRES_ROLLBACK_CLASS, "53", "57P"];

/// A failure of the database, or of what it holds.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    /// The transaction may or may not have been committed.
    #[error("the database went away while it was committing: {0}")]
    Uncertain(sqlx::Error),
    #[error("the database was written by a newer appkiln; run that release or a later one")]
    Newer,
    #[error(
        "the connection pooler refuses a parameter that the database driver sends. In \
         pgbouncer.ini, set `ignore_startup_parameters = extra_float_digits` and \
         `pool_mode = session`"
    )]
    Pooler,
    #[error("the database already has users; give an empty one")]
    Occupied,
    #[error("the database does not read back whole: {0}")]
    Inconsistent(String),
    #[error("the database could not be brought up to date: {0}")]
    Migration(MigrateError),
    #[error("the database holds a value that cannot be read: {0}")]
    Corrupt(#[from] serde_json::Error),
}

impl StoreError {
    /// Returns whether the database's disk is full.
    pub fn is_disk_full(&self) -> bool {
        self.code()
            .is_some_and(|code| DISK_FULL_CODES.contains(&code.as_str()))
    }

    /// Returns whether nothing was written, and the same write may succeed later.
    pub fn is_transient(&self) -> bool {
        let Some(code) = self.code() else {
            return matches!(
                self,
                Self::Database(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut)
            );
        };

        // PostgreSQL's codes have five characters, and SQLite's are shorter numbers.
        if code.len() == 5 {
            POSTGRES_TRANSIENT_CLASSES
                .iter()
                .any(|class| code.starts_with(class))
        } else {
            code.parse::<u32>()
                .is_ok_and(|code| SQLITE_TRANSIENT_CODES.contains(&(code & 0xff)))
        }
    }

    /// Returns the error for a task that was stopped while it was reading.
    pub fn interrupted(cause: tokio::task::JoinError) -> Self {
        sqlx::Error::Io(cause.into()).into()
    }

    /// Classifies a failure to connect.
    pub(in crate::store) fn from_connect(error: sqlx::Error) -> Self {
        let is_from_pooler = error
            .as_database_error()
            .is_some_and(|error| error.message().contains("extra_float_digits"));

        if is_from_pooler {
            Self::Pooler
        } else {
            Self::Database(error)
        }
    }

    /// Classifies a failed `COMMIT`. Only a full disk and a rollback say for certain that it did
    /// nothing.
    pub(in crate::store) fn from_commit(error: sqlx::Error) -> Self {
        let did_nothing = error_code(&error).is_some_and(|code| {
            DISK_FULL_CODES.contains(&code.as_str()) || code.starts_with(POSTGRES_ROLLBACK_CLASS)
        });

        if did_nothing {
            Self::Database(error)
        } else {
            Self::Uncertain(error)
        }
    }

    fn code(&self) -> Option<String> {
        match self {
            Self::Database(error) => error_code(error),
            _ => None,
        }
    }
}

fn error_code(error: &sqlx::Error) -> Option<String> {
    Some(error.as_database_error()?.code()?.into_owned())
}
