//! How the store fails, and which failures pass by themselves.

use sqlx::migrate::MigrateError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database went away while it was committing: {0}")]
    Uncertain(sqlx::Error),
    #[error("the database was written by a newer appkiln; run that release or a later one")]
    Newer,
    #[error("the database already has users; give an empty one")]
    Occupied,
    #[error("the database does not read back whole: {0}")]
    Unsound(String),
    #[error("the database could not be brought up to date: {0}")]
    Migration(MigrateError),
    #[error("the database holds a value that cannot be read: {0}")]
    Corrupt(#[from] serde_json::Error),
}

impl StoreError {
    /// SQLite's SQLITE_FULL, or PostgreSQL's disk_full.
    pub fn is_disk_full(&self) -> bool {
        matches!(self.code().as_deref(), Some("13" | "53100"))
    }

    /// Nothing was written, and the same write may succeed later.
    pub fn may_pass(&self) -> bool {
        match self.code() {
            // PostgreSQL's classes: connection, an idle transaction, rollback, resources, shutdown.
            Some(code) if code.len() == 5 => ["08", "25P03", "40", "53", "57P"]
                .iter()
                .any(|class| code.starts_with(class)),
            // SQLite's BUSY, IOERR, FULL and CANTOPEN.
            Some(code) => code
                .parse::<u32>()
                .is_ok_and(|code| matches!(code & 0xff, 5 | 10 | 13 | 14)),
            None => matches!(
                self,
                Self::Database(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut)
            ),
        }
    }

    /// A task that was reading has been stopped.
    pub fn interrupted(cause: tokio::task::JoinError) -> Self {
        sqlx::Error::Io(cause.into()).into()
    }

    /// Only a full disk and a refusal of the whole transaction say for certain that a COMMIT did nothing.
    pub(crate) fn at_commit(error: sqlx::Error) -> Self {
        match Self::Database(error) {
            failed
                if failed.is_disk_full()
                    || failed.code().is_some_and(|code| code.starts_with("40")) =>
            {
                failed
            }
            Self::Database(error) => Self::Uncertain(error),
            other => other,
        }
    }

    fn code(&self) -> Option<String> {
        let Self::Database(error) = self else {
            return None;
        };
        Some(error.as_database_error()?.code()?.into_owned())
    }
}
