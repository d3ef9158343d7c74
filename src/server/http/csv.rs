//! Writes CSV in which no text can be a spreadsheet formula.

use chrono::{DateTime, SecondsFormat};

/// Excel reads a file as UTF-8 only if it starts with this.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";
pub const CONTENT_TYPE: &str = "text/csv; charset=utf-8";

/// The characters that start a formula, with their full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Joins cells into a line. Any cell that holds a user's text must come from [`cell`].
pub fn row(cells: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(cells).join(",") + "\r\n"
}

/// Quotes text as a cell, and puts an apostrophe before anything that could start a formula.
///
/// A spreadsheet runs a cell that starts like a formula, quoted or not. Some split cells at
/// semicolons, and then see no quotes around a line break, so each of those counts as a start too.
pub fn cell(text: &str) -> String {
    let text = text
        .replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n', " ");

    let mut escaped = String::new();
    for part in text.split_inclusive([';', '\n']) {
        let start = part.trim_start_matches(|c: char| c == '"' || c.is_whitespace());
        if start.starts_with(FORMULA_STARTS) {
            escaped.push('\'');
        }
        escaped.push_str(&part.replace('"', "\"\""));
    }

    format!("\"{escaped}\"")
}

/// Writes a time in Unix milliseconds as a cell, in UTC.
pub fn time(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis)
        .unwrap_or_default()
        .to_rfc3339_opts(SecondsFormat::Secs, true)
}
