//! Works on whole databases: takes a snapshot of a SQLite file, checks one, and copies one into
//! PostgreSQL.

use std::path::Path;

use futures_util::TryStreamExt;
use sha2::{Digest as _, Sha256};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor, FromRow, Row};

use super::connect::sqlite_url;
use super::{Dialect, bulk};
use crate::store::{Store, StoreError};

/// An `INSERT` is sent once it has this many rows, or this many bytes.
const BATCH_ROWS: usize = 200;
const BATCH_BYTES: usize = 4 << 20;

/// A table, as SQLite's schema describes it.
struct Table {
    name: String,
    columns: Vec<Column>,
}

#[derive(FromRow)]
struct Column {
    name: String,
    #[sqlx(rename = "type")]
    declared_type: String,
}

/// A value of any of the schema's column types.
enum Cell {
    Number(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

/// A checksum of a table's rows that does not depend on their order.
#[derive(Default, PartialEq)]
struct Checksum {
    rows: u64,
    sum: u128,
}

impl Store {
    /// Writes a consistent snapshot of the SQLite database `file` to the new file `to`.
    ///
    /// It migrates nothing, since an older release may be running on the database.
    pub async fn snapshot(file: &Path, to: &Path) -> Result<(), StoreError> {
        let mut db = AnyConnection::connect(&sqlite_url(file, "rw")).await?;
        sqlx::query("VACUUM INTO $1")
            .bind(to.to_string_lossy().as_ref())
            .execute(&mut db)
            .await?;
        Ok(db.close().await?)
    }

    /// Checks every page, index and foreign key of a SQLite database.
    pub async fn check_integrity(&self) -> Result<(), StoreError> {
        let fault = sqlx::query_scalar(
            r#"SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
               UNION ALL
               SELECT 'a row of ' || "table" || ' refers to nothing' FROM pragma_foreign_key_check
               LIMIT 1"#,
        )
        .fetch_optional(&self.readers)
        .await?;

        match fault {
            Some(fault) => Err(StoreError::Inconsistent(fault)),
            None => Ok(()),
        }
    }

    /// Fails if the database has any user.
    pub async fn check_empty(&self) -> Result<(), StoreError> {
        match self.first_user().await? {
            Some(_) => Err(StoreError::Occupied),
            None => Ok(()),
        }
    }

    /// Copies this SQLite database into an empty PostgreSQL one, and returns the number of rows.
    ///
    /// The copy is one transaction, which commits only if every table reads back the same.
    pub async fn copy_into(&self, target: &Self) -> Result<u64, StoreError> {
        let mut transaction = target.begin_exclusive().await?;
        transaction
            .execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            .await?;
        target.check_empty().await?;

        // A node that was started on the empty database has written these.
        transaction
            .execute("DELETE FROM milestones; DELETE FROM workers")
            .await?;

        let mut rows = 0;
        for table in self.tables().await? {
            rows += self.copy_table(&table, &mut transaction).await?;
        }

        transaction.commit().await?;
        target.writer.execute("ANALYZE").await?;
        Ok(rows)
    }

    /// Lists the tables in the order they were created, so each follows those that it refers to.
    async fn tables(&self) -> sqlx::Result<Vec<Table>> {
        let names: Vec<String> = sqlx::query_scalar(
            "SELECT name FROM sqlite_schema
             WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> '_sqlx_migrations'
             ORDER BY rowid",
        )
        .fetch_all(&self.readers)
        .await?;

        let mut tables = Vec::new();
        for name in names {
            let columns = sqlx::query_as("SELECT name, type FROM pragma_table_info($1)")
                .bind(&name)
                .fetch_all(&self.readers)
                .await?;
            tables.push(Table { name, columns });
        }
        Ok(tables)
    }

    /// Copies one table, checks the copy, and returns the number of rows.
    async fn copy_table(
        &self,
        table: &Table,
        target: &mut AnyConnection,
    ) -> Result<u64, StoreError> {
        let mut written = Checksum::default();
        let mut batch = Vec::new();
        let mut batch_bytes = 0;

        let mut rows = sqlx::query(table.select_all()).fetch(&self.readers);
        while let Some(row) = rows.try_next().await? {
            let cells = table.read_cells(&row)?;
            batch_bytes += written.add_row(&cells);
            batch.push(cells);

            if batch.len() == BATCH_ROWS || batch_bytes >= BATCH_BYTES {
                table.insert(target, std::mem::take(&mut batch)).await?;
                batch_bytes = 0;
            }
        }
        table.insert(target, batch).await?;

        let mut read_back = Checksum::default();
        let mut rows = sqlx::query(table.select_all()).fetch(target);
        while let Some(row) = rows.try_next().await? {
            read_back.add_row(&table.read_cells(&row)?);
        }

        if read_back != written {
            let fault = format!("the table {} differs", table.name);
            return Err(StoreError::Inconsistent(fault));
        }
        Ok(read_back.rows)
    }
}

impl Table {
    fn column_list(&self) -> String {
        let names: Vec<_> = self
            .columns
            .iter()
            .map(|column| format!("\"{}\"", column.name))
            .collect();
        names.join(", ")
    }

    fn select_all(&self) -> AssertSqlSafe<String> {
        AssertSqlSafe(format!("SELECT {} FROM {}", self.column_list(), self.name))
    }

    fn read_cells(&self, row: &AnyRow) -> sqlx::Result<Vec<Cell>> {
        let mut cells = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            cells.push(match column.declared_type.as_str() {
                "BIGINT" => Cell::Number(row.try_get(index)?),
                "BYTEA" => Cell::Bytes(row.try_get(index)?),
                _ => Cell::Text(row.try_get(index)?),
            });
        }
        Ok(cells)
    }

    /// Inserts `rows` into the PostgreSQL table of the same name, with one statement.
    async fn insert(&self, db: &mut AnyConnection, rows: Vec<Vec<Cell>>) -> sqlx::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }

        let row = format!("({})", bulk::repeat_row("?", self.columns.len()));
        let values = bulk::repeat_row(&row, rows.len());
        let sql = format!(
            "INSERT INTO {} ({}) VALUES {values}",
            self.name,
            self.column_list()
        );

        let mut query = sqlx::query(bulk::adapt_placeholders(Dialect::Postgres, sql));
        for cell in rows.into_iter().flatten() {
            query = match cell {
                Cell::Number(number) => query.bind(number),
                Cell::Text(text) => query.bind(text),
                Cell::Bytes(bytes) => query.bind(bytes),
            };
        }
        query.execute(db).await?;
        Ok(())
    }
}

impl Checksum {
    /// Adds a row to the checksum, and returns the row's size in bytes.
    fn add_row(&mut self, cells: &[Cell]) -> usize {
        let mut encoded = Vec::new();
        for cell in cells {
            let bytes = match cell {
                Cell::Number(Some(number)) => &number.to_be_bytes()[..],
                Cell::Text(Some(text)) => text.as_bytes(),
                Cell::Bytes(Some(bytes)) => bytes,
                Cell::Number(None) | Cell::Text(None) | Cell::Bytes(None) => {
                    encoded.extend(u64::MAX.to_be_bytes());
                    continue;
                }
            };
            encoded.extend((bytes.len() as u64).to_be_bytes());
            encoded.extend(bytes);
        }

        let mut hash = [0; 16];
        hash.copy_from_slice(&Sha256::digest(&encoded)[..16]);
        self.sum = self.sum.wrapping_add(u128::from_be_bytes(hash));
        self.rows += 1;

        encoded.len()
    }
}
