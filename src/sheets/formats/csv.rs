//! Reads CSV, whichever of the usual characters separates its cells.

use ::csv::{Reader, ReaderBuilder};

use crate::sheets::SheetError;
use crate::sheets::grid::{Budget, Cell, Row, check_rows};
use crate::sheets::header::SPARE_ROWS;

/// The delimiters that are tried. Of two that fit equally well the later wins, since it is the
/// less likely to be part of a text or a number.
const DELIMITERS: [u8; 4] = *b",|;\t";
/// How many records decide the delimiter.
const SAMPLE_RECORDS: usize = 50;

/// Reads the rows that are not empty. With no `delimiter`, it is found from the text.
pub fn read_rows(text: &str, delimiter: Option<u8>) -> Result<Vec<Row>, SheetError> {
    let (stated, text) = split_sep_line(text);
    let delimiter = stated.or(delimiter).unwrap_or_else(|| find_delimiter(text));
    let tidied = tidy(text.as_bytes(), delimiter)?;

    let mut rows = Vec::new();
    let mut budget = Budget::default();
    let mut records = reader(&tidied.bytes, delimiter).into_records();
    for line in tidied.lines {
        let Some(record) = records.next() else { break };
        let record = record.map_err(|error| SheetError::new(format!("Row {line}: {error}.")))?;

        let mut cells = Vec::new();
        for (column, text) in record.iter().enumerate() {
            if !text.is_empty() {
                let cell = cell(text);
                budget.count(column, &cell)?;
                cells.push((column, cell));
            }
        }

        let row = Row {
            line,
            cells,
            length: Some(record.len()),
        };
        if row.filled().next().is_some() {
            rows.push(row);
            check_rows(rows.len().saturating_sub(SPARE_ROWS))?;
        }
    }

    Ok(rows)
}

fn reader(bytes: &[u8], delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(bytes)
}

/// Reads one cell. `="007"` is how programs tell a spreadsheet to keep a text as it is.
fn cell(text: &str) -> Cell {
    let literal = text
        .strip_prefix("=\"")
        .and_then(|rest| rest.strip_suffix('"'));

    match literal {
        Some(literal) if !literal.contains('"') => Cell::Text(literal.to_owned()),
        _ => Cell::Raw(text.to_owned()),
    }
}

/// Splits off a first line such as `sep=;`, which spreadsheets do not count as a row.
fn split_sep_line(text: &str) -> (Option<u8>, &str) {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));

    match first.trim_end_matches('\r').trim_matches('"').as_bytes() {
        [b's', b'e', b'p', b'=', delimiter] => (Some(*delimiter), rest),
        _ => (None, text),
    }
}

/// Returns the delimiter that splits the most of the first records, and splits them most evenly.
fn find_delimiter(text: &str) -> u8 {
    let sample = &text.as_bytes()[..text.len().min(256 * 1024)];

    let fits = DELIMITERS.into_iter().filter_map(|delimiter| {
        let records = reader(sample, delimiter).into_byte_records().flatten();
        let widths: Vec<_> = records.take(SAMPLE_RECORDS).map(|r| r.len()).collect();
        let split: Vec<_> = widths.iter().filter(|width| **width > 1).collect();

        // In a file of one column, a few texts may contain the character.
        let is_plausible =
            widths.first() > Some(&1) || (split.len() > 1 && widths.last() > Some(&1));
        let count = |width: &&usize| split.iter().filter(|other| *other == width).count();
        let (even, width) = split.iter().map(|width| (count(width), **width)).max()?;
        is_plausible.then_some(((split.len() + even, width > 2), delimiter))
    });

    let best = fits.max_by_key(|(fit, _)| *fit);
    best.map_or(b',', |(_, delimiter)| delimiter)
}

/// CSV that the parser reads as its writer meant it.
struct Tidied {
    bytes: Vec<u8>,
    /// The row number of each record. Empty lines are rows, but not records.
    lines: Vec<usize>,
}

/// Drops the spaces around quoted cells, and refuses a quote that is not closed where its cell
/// ends. The parser accepts anything, so it would read the following rows as part of that cell.
fn tidy(mut rest: &[u8], delimiter: u8) -> Result<Tidied, SheetError> {
    let ends_cell = |byte: &u8| [delimiter, b'\r', b'\n'].contains(byte);
    let mut bytes = Vec::with_capacity(rest.len());
    let mut lines = Vec::new();
    let mut line = 1;

    while let Some(first) = rest.first() {
        if !b"\r\n".contains(first) && lines.last() != Some(&line) {
            lines.push(line);
        }

        if let Some(inside) = skip_spaces(rest).strip_prefix(b"\"") {
            let length = quoted_length(inside).ok_or_else(|| unclosed_quote(line))?;
            bytes.push(b'"');
            bytes.extend(&inside[..length]);

            rest = skip_spaces(&inside[length..]);
            if !rest.first().is_none_or(ends_cell) {
                return Err(unclosed_quote(line));
            }
        } else {
            let length = rest.iter().position(ends_cell).unwrap_or(rest.len());
            bytes.extend(&rest[..length]);
            rest = &rest[length..];
        }

        match rest {
            [b'\r', b'\n', after @ ..] | [b'\r' | b'\n', after @ ..] => {
                bytes.push(b'\n');
                line += 1;
                rest = after;
            }
            [delimiter, after @ ..] => {
                bytes.push(*delimiter);
                rest = after;
            }
            [] => {}
        }
    }

    Ok(Tidied { bytes, lines })
}

fn skip_spaces(bytes: &[u8]) -> &[u8] {
    let spaces = bytes.iter().take_while(|byte| **byte == b' ').count();
    &bytes[spaces..]
}

/// Returns the length of a quoted cell's content, with its closing quote.
fn quoted_length(inside: &[u8]) -> Option<usize> {
    let mut length = 0;
    loop {
        length += inside[length..].iter().position(|byte| *byte == b'"')? + 1;
        if inside.get(length) != Some(&b'"') {
            return Some(length);
        }
        length += 1;
    }
}

fn unclosed_quote(line: usize) -> SheetError {
    SheetError::new(format!(
        "Row {line}: a cell starts with a quote (\") that is not closed at the cell's end. Close \
         it, and write any quote inside the cell twice."
    ))
}
