//! Builds statements of many rows, which make a group of commits cheaper than its commits alone.

use sqlx::{Any, AnyConnection, AssertSqlSafe, Encode, Type};

use super::Dialect;

/// The most rows that [`chunks`] puts into one statement.
const CHUNK_ROWS: usize = 256;
/// Up to this many rows, [`chunks`] keeps them together whatever their number.
const SMALL_CHUNK_ROWS: usize = 16;

/// Returns how many rows a statement for `count` rows should have.
///
/// Each row count is a prepared statement of its own. To keep those few, callers pad their rows to
/// a power of two, with rows that the statement ignores.
pub fn padded_count(count: usize) -> usize {
    count.next_power_of_two()
}

/// Returns `count` copies of `row`, separated by commas.
pub fn repeat_row(row: &str, count: usize) -> String {
    vec![row; count].join(",")
}

/// Adapts SQL that is written with `?` placeholders to the dialect.
///
/// PostgreSQL needs them numbered. SQLite keeps them as they are, because it looks each numbered
/// placeholder up in a list, which is slow for a thousand of them.
pub fn adapt_placeholders(dialect: Dialect, sql: String) -> AssertSqlSafe<String> {
    if dialect == Dialect::Sqlite {
        return AssertSqlSafe(sql);
    }

    let mut numbered = String::new();
    for (number, part) in sql.split('?').enumerate() {
        if number > 0 {
            numbered.push_str(&format!("${number}"));
        }
        numbered.push_str(part);
    }
    AssertSqlSafe(numbered)
}

/// Splits rows that cannot be padded into chunks of only a few different sizes, so that their
/// statements stay prepared.
pub fn chunks<T>(mut rows: &[T]) -> Vec<&[T]> {
    let mut chunks = Vec::new();
    while !rows.is_empty() {
        let size = match rows.len() {
            small @ ..=SMALL_CHUNK_ROWS => small,
            large => CHUNK_ROWS.min(1 << large.ilog2()),
        };

        let (chunk, rest) = rows.split_at(size);
        chunks.push(chunk);
        rows = rest;
    }
    chunks
}

/// Runs a statement that ends in `IN` for a list of ids, in as many parts as that takes.
pub async fn execute_for_ids<Id: Type<Any> + for<'a> Encode<'a, Any> + Sync>(
    db: &mut AnyConnection,
    dialect: Dialect,
    sql: &'static str,
    ids: &[&Id],
) -> sqlx::Result<()> {
    for chunk in chunks(ids) {
        let sql = format!("{sql} ({})", repeat_row("?", chunk.len()));
        let mut query = sqlx::query(adapt_placeholders(dialect, sql));
        for &id in chunk {
            query = query.bind(id);
        }
        query.execute(&mut *db).await?;
    }
    Ok(())
}
