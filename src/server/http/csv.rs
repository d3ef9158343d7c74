//! CSV in which no text can be a formula.

/// It is how Excel knows UTF-8.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";
pub const CONTENT_TYPE: &str = "text/csv; charset=utf-8";

pub fn row(cells: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(cells).join(",") + "\r\n"
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not. Some split cells at semicolons, and then see no quotes
/// around a line break, so each of those counts as a start too.
pub fn cell(text: &str) -> String {
    let defused = |part: &str| {
        let start = part.trim_start_matches(|c: char| c == '"' || c.is_whitespace());
        let mark = if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            "'"
        } else {
            ""
        };
        format!("{mark}{part}")
    };

    let text = text
        .replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n', " ");
    format!(
        "\"{}\"",
        text.split_inclusive([';', '\n'])
            .map(defused)
            .collect::<String>()
            .replace('"', "\"\"")
    )
}
