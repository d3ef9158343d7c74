//! Writes CSV that a spreadsheet shows as it is, and in which no text can be a formula.
//!
//! CSV has no way to say that a cell is text: a spreadsheet runs one that starts like a formula,
//! quoted or not. The usual apostrophe before such a text is shown. `="text"` is itself a formula,
//! and a leading tab may be trimmed. So the text gets a zero-width space, which is neither shown nor
//! trimmed, and which an import of an export removes.

use chrono::{DateTime, SecondsFormat};

/// Excel reads a file as UTF-8 only if it starts with this.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";
pub const CONTENT_TYPE: &str = "text/csv; charset=utf-8";

/// What stands before anything that could start a formula.
pub(super) const GUARD: char = '\u{200b}';
/// The characters that start a formula, with their full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Joins cells into a line. Any cell that holds a user's text must come from [`cell`].
pub fn row(cells: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(cells).join(",") + "\r\n"
}

/// Quotes text as a cell, and guards anything that could start a formula.
pub fn cell(text: &str) -> String {
    format!("\"{}\"", guard(text).replace('"', "\"\""))
}

/// Returns what a text's cell holds. Control characters other than line breaks become spaces.
///
/// Some spreadsheets split cells at semicolons, and then see no quotes around a line break, so a
/// cell may also start after each of those.
pub(super) fn guard(text: &str) -> String {
    let text = text
        .replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n', " ");

    let mut guarded = String::new();
    for (index, part) in text.split_inclusive([';', '\n']).enumerate() {
        let start = part.trim_start_matches(|c: char| c == '"' || c.is_whitespace());

        // Prose has a space after its semicolon. A spreadsheet that trims it runs only `=`.
        let is_prose = index > 0 && part.starts_with(' ') && !start.starts_with(['=', '＝']);
        if start.starts_with(FORMULA_STARTS) && !is_prose {
            guarded.push(GUARD);
        }
        guarded.push_str(part);
    }

    guarded
}

/// Writes a time in Unix milliseconds as a cell, in UTC.
pub fn time(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis)
        .unwrap_or_default()
        .to_rfc3339_opts(SecondsFormat::Secs, true)
}
