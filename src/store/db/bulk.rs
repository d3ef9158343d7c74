//! Builds statements of many rows, which make a group of commits cheaper than its commits alone.

use sqlx::AssertSqlSafe;

use super::Dialect;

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
