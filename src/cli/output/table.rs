//! Prints tables with aligned columns.

use std::io;

use unicode_width::UnicodeWidthStr;

use super::{line, sanitize};

const COLUMN_GAP: usize = 2;

/// Prints a header and rows to stdout, in aligned columns.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    for text in align(header, rows) {
        line(&text)?;
    }
    Ok(())
}

/// Lays a table out as lines. Cells are measured in terminal columns, where a CJK character or an
/// emoji takes two and a combining accent takes none.
fn align<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let mut table = vec![header.map(str::to_owned)];
    for row in rows {
        table.push(row.map(|cell| sanitize(&cell)));
    }

    let mut widths = [0; N];
    for row in &table {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }

    let mut lines = Vec::new();
    for row in &table {
        let mut text = String::new();
        for (cell, width) in row.iter().zip(widths) {
            text.push_str(cell);
            text.push_str(&" ".repeat(width - cell.width() + COLUMN_GAP));
        }
        lines.push(text.trim_end().to_owned());
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn align_names(names: &[&str]) -> Vec<String> {
        let rows = names.iter().map(|&name| [name.to_owned(), "x".to_owned()]);
        align(["NAME", "N"], rows)
    }

    #[test]
    fn wide_and_combining_characters_keep_columns_aligned() {
        let lines = align_names(&["日本語", "🍅 go", "cafe\u{301}"]);
        let expected = ["NAME    N", "日本語  x", "🍅 go   x", "cafe\u{301}    x"];

        assert_eq!(lines, expected);
    }

    #[test]
    fn removed_control_characters_take_no_room() {
        assert_eq!(align_names(&["a\x07\x07\x07\x07b"]), ["NAME  N", "ab    x"]);
    }
}
