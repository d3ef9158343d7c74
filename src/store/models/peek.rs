//! Reads what `doctor` needs to know about models, without creating or migrating the database.

use std::path::Path;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Connection, FromRow};

use crate::store::StoreError;
use crate::store::db::connect::{CONNECT_TIMEOUT, sqlite_url};
use crate::store::db::timeout;

/// PostgreSQL's code for a table that does not exist.
const UNDEFINED_TABLE: &str = "42P01";

/// A database that may be of an earlier schema, or may not exist yet.
pub struct Peek {
    /// `None` for a SQLite file that does not exist.
    url: Option<String>,
}

impl Peek {
    pub fn at(url: &str) -> Self {
        Self {
            url: Some(url.to_owned()),
        }
    }

    pub fn in_file(file: &Path) -> Self {
        Self {
            url: file.exists().then(|| sqlite_url(file, "rw")),
        }
    }

    /// Reads the ids of the stored models.
    pub async fn model_ids(&self) -> Result<Vec<String>, StoreError> {
        let rows: Vec<(String,)> = self.read("SELECT id FROM models").await?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }

    /// Reads when the price list was last brought up to date, if it has been updated.
    pub async fn prices_as_of(&self) -> Result<Option<i64>, StoreError> {
        let rows: Vec<(i64,)> = self.read("SELECT as_of FROM price_list").await?;
        Ok(rows.first().map(|(time,)| *time))
    }

    /// Runs a query. A table that does not exist has no rows.
    async fn read<T>(&self, sql: &'static str) -> Result<Vec<T>, StoreError>
    where
        T: for<'row> FromRow<'row, AnyRow> + Send + Unpin,
    {
        let Some(url) = &self.url else {
            return Ok(Vec::new());
        };

        sqlx::any::install_default_drivers();
        let read = async {
            let mut connection = AnyConnection::connect(url).await?;
            let rows = sqlx::query_as(sql).fetch_all(&mut connection).await;
            connection.close().await?;
            rows
        };

        match timeout(CONNECT_TIMEOUT, read).await {
            Err(sqlx::Error::Database(error))
                if error.code().as_deref() == Some(UNDEFINED_TABLE)
                    || error.message().starts_with("no such table") =>
            {
                Ok(Vec::new())
            }
            rows => Ok(rows?),
        }
    }
}
