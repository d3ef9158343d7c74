//! Whole databases: a snapshot of a SQLite file that is in use, and the copying of one into PostgreSQL.

use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};
use sha2::{Digest as _, Sha256};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor, Row};

use crate::protocol::log::StoredEvent;
use crate::store::{Store, StoreError, sqlite_url};

/// Rows in one INSERT, unless they come to these bytes first.
const BATCH_ROWS: usize = 200;
const BATCH_BYTES: usize = 4 << 20;

/// A name and a declared type.
type Column = (String, String);

/// The schema has no other types.
#[derive(Debug)]
enum Cell {
    Number(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

/// Of a table's rows, in any order.
#[derive(Default, PartialEq)]
struct Tally {
    rows: u64,
    sum: u128,
}

impl Store {
    /// One moment of `file`, as the new file `to`. It migrates nothing, since an older release may be running on it.
    pub async fn snapshot(file: &Path, to: &Path) -> Result<(), StoreError> {
        let mut db = AnyConnection::connect(&sqlite_url(file, "rw")).await?;
        sqlx::query("VACUUM INTO $1")
            .bind(to.to_string_lossy().as_ref())
            .execute(&mut db)
            .await?;
        Ok(db.close().await?)
    }

    /// Reads every page, index and reference of a SQLite file.
    pub async fn check_whole(&self) -> Result<(), StoreError> {
        let query = sqlx::query_scalar(
            "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
             UNION ALL SELECT 'a row of ' || \"table\" || ' refers to nothing' FROM pragma_foreign_key_check LIMIT 1",
        );
        query
            .fetch_optional(&self.readers)
            .await?
            .map_or(Ok(()), |fault| Err(StoreError::Unsound(fault)))
    }

    pub async fn check_empty(&self) -> Result<(), StoreError> {
        self.founder()
            .await?
            .map_or(Ok(()), |_| Err(StoreError::Occupied))
    }

    /// From SQLite, in one transaction that commits only if every table reads back the same. Gives the number of rows.
    pub async fn copy_into(&self, other: &Self) -> Result<u64, StoreError> {
        let mut transaction = other.begin_alone().await?;
        transaction
            .execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            .await?;
        other.check_empty().await?;

        // A node that was started on the empty database has written these.
        transaction
            .execute("DELETE FROM milestones; DELETE FROM workers")
            .await?;

        // Each table was made after those that it refers to.
        let query = sqlx::query_scalar(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'
             AND name NOT IN ('_sqlx_migrations', 'packs', 'pack_marks') ORDER BY rowid",
        );
        let tables: Vec<String> = query.fetch_all(&self.readers).await?;
        let mut rows = 0;

        for table in tables {
            rows += self.copy_table(&table, &mut transaction).await?;
        }

        transaction.commit().await?;
        other.writer.execute("ANALYZE").await?;
        Ok(rows)
    }

    async fn copy_table(&self, table: &str, to: &mut AnyConnection) -> Result<u64, StoreError> {
        let query = sqlx::query_as("SELECT name, type FROM pragma_table_info($1)").bind(table);
        let columns: Vec<Column> = query.fetch_all(&self.readers).await?;
        let names =
            Vec::from_iter(columns.iter().map(|(name, _)| format!("\"{name}\""))).join(", ");
        let select = || sqlx::query(AssertSqlSafe(format!("SELECT {names} FROM {table}")));
        let mut written = Tally::default();
        let mut read = Tally::default();

        // PostgreSQL keeps every event as a row.
        let packed = stream::iter((table == "events").then(|| self.packed_events()))
            .flatten()
            .map_ok(event_cells);
        let rows = select()
            .fetch(&self.readers)
            .map(|row| cells(&row?, &columns))
            .chain(packed);
        let mut rows = std::pin::pin!(rows);
        let mut batch = Vec::new();
        let mut bytes = 0;

        while let Some(cells) = rows.try_next().await? {
            bytes += written.add(&cells);
            batch.push(cells);
            if batch.len() == BATCH_ROWS || bytes >= BATCH_BYTES {
                insert(to, table, &names, std::mem::take(&mut batch)).await?;
                bytes = 0;
            }
        }

        insert(to, table, &names, batch).await?;

        let mut rows = select().fetch(to);
        while let Some(row) = rows.try_next().await? {
            read.add(&cells(&row, &columns)?);
        }

        if read == written {
            Ok(read.rows)
        } else {
            Err(StoreError::Unsound(format!("the table {table} differs")))
        }
    }
}

impl Tally {
    /// Gives the row's size.
    fn add(&mut self, cells: &[Cell]) -> usize {
        let mut whole = Vec::new();
        for cell in cells {
            let bytes = match cell {
                Cell::Number(number) => number.map(|number| number.to_be_bytes().to_vec()),
                Cell::Text(text) => text.clone().map(String::into_bytes),
                Cell::Bytes(bytes) => bytes.clone(),
            };

            whole.extend(
                bytes
                    .as_ref()
                    .map_or(u64::MAX, |bytes| bytes.len() as u64)
                    .to_be_bytes(),
            );

            whole.extend(bytes.unwrap_or_default());
        }

        let hash = Sha256::digest(&whole)
            .iter()
            .take(16)
            .fold(0, |number: u128, &byte| number << 8 | u128::from(byte));
        (self.rows, self.sum) = (self.rows + 1, self.sum.wrapping_add(hash));
        whole.len()
    }
}

fn cells(row: &AnyRow, columns: &[Column]) -> sqlx::Result<Vec<Cell>> {
    let cell = |(at, (_, kind)): (usize, &Column)| match kind.as_str() {
        "BIGINT" => row.try_get(at).map(Cell::Number),
        "BYTEA" => row.try_get(at).map(Cell::Bytes),
        _ => row.try_get(at).map(Cell::Text),
    };
    columns.iter().enumerate().map(cell).collect()
}

fn event_cells((channel, StoredEvent { seq, at, raw }): (String, StoredEvent)) -> Vec<Cell> {
    let seq = Cell::Number(Some(seq.0));
    let at = Cell::Number(Some(at));
    vec![
        Cell::Text(Some(channel)),
        seq,
        at,
        Cell::Text(Some(raw.kind)),
        Cell::Bytes(Some(raw.json.into())),
    ]
}

async fn insert(
    db: &mut AnyConnection,
    table: &str,
    names: &str,
    rows: Vec<Vec<Cell>>,
) -> sqlx::Result<()> {
    let Some(width) = rows.first().map(Vec::len) else {
        return Ok(());
    };

    let marks: Vec<_> = (1..=rows.len() * width).map(|n| format!("${n}")).collect();
    let values: Vec<_> = marks
        .chunks(width)
        .map(|row| format!("({})", row.join(", ")))
        .collect();
    let query = sqlx::query(AssertSqlSafe(format!(
        "INSERT INTO {table} ({names}) VALUES {}",
        values.join(", ")
    )));
    let query = rows
        .into_iter()
        .flatten()
        .fold(query, |query, cell| match cell {
            Cell::Number(number) => query.bind(number),
            Cell::Text(text) => query.bind(text),
            Cell::Bytes(bytes) => query.bind(bytes),
        });

    query.execute(db).await.map(drop)
}
