//! Finds the table among a sheet's rows: its header, and the rows around it that are not data.

use std::collections::{BTreeMap, HashSet};

use super::SheetError;
use super::error::quoted;
use super::fields::declared_field;
use super::grid::{Cell, Column, Grid, Row, check_rows};
use super::values::is_number_or_date;
use crate::protocol::data::Schema;

/// How many rows may come before the data, with the header.
pub const SPARE_ROWS: usize = 30;

/// The words that start a last row of sums.
const TOTALS: [&str; 8] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "totaal",
    "totale",
];

/// Turns rows into columns under their headers. Each row that is left out gets a note.
pub fn find_table(mut rows: Vec<Row>, schema: &Schema) -> Result<Grid, SheetError> {
    if rows.is_empty() {
        return Err(SheetError::new("The file is empty."));
    }

    let mut grid = Grid::default();
    let start = header_index(&rows, schema);
    let header = rows.drain(..=start).next_back().expect("the row exists");
    if start > 0 {
        grid.notes.push(format!(
            "The header is row {}. What is above it is left out.",
            header.line
        ));
    }

    // An export's fields may have any names, and all of its rows are documents.
    let is_export = header.filled().any(|cell| cell.text() == "_other");
    if !is_export {
        if looks_like_data(&header) {
            return Err(SheetError::new(format!(
                "Row {} holds numbers or dates where the columns' names should be. Add a header \
                 row above it.",
                header.line
            )));
        }
        drop_repeated_headers(&mut rows, &header, &mut grid.notes);
        drop_footer(&mut rows, &header, &mut grid.notes);
    }
    check_rows(rows.len())?;

    let mut columns: BTreeMap<usize, Column> = BTreeMap::new();
    for (index, cell) in &header.cells {
        if cell.is_blank() || matches!(cell, Cell::Fault(_)) {
            continue;
        }
        let words: Vec<_> = cell.text().split_whitespace().map(String::from).collect();
        columns.entry(*index).or_default().header = words.join(" ");
    }

    for row in rows {
        grid.lines.push(row.line);
        for (index, cell) in row.cells {
            if cell.is_blank() && !columns.contains_key(&index) {
                continue;
            }
            if header.length.is_some_and(|length| index >= length) {
                return Err(too_many_cells(row.line, &cell));
            }
            let column = columns.entry(index).or_default();
            column.cells.insert(row.line, cell);
        }
    }

    grid.columns = with_distinct_headers(columns);
    Ok(grid)
}

/// Returns the index of the first row that is not a title.
fn header_index(rows: &[Row], schema: &Schema) -> usize {
    let top = &rows[..rows.len().min(SPARE_ROWS)];
    let width = top.iter().map(|row| row.filled().count()).max();
    let width = width.unwrap_or_default();

    let is_title = |index: usize| {
        let row = &top[index];
        let filled = row.filled().count();
        let mut texts = row.filled().map(Cell::text);
        if filled == width || texts.all(|text| declared_field(schema, &text).is_some()) {
            return false;
        }

        let is_set_apart = rows
            .get(index + 1)
            .is_some_and(|next| next.line > row.line + 1 && next.filled().count() > filled);
        let is_caption = filled == 2 && (has_values(row) || row.cells[0].1.text().ends_with(':'));
        let is_alone = filled == 1 && (width > 2 || row.cells[0].0 == 0 || row.length.is_none());
        is_alone || is_caption || is_set_apart || filled * 2 < width
    };

    // If the row under the titles is data, they were a header with few names.
    let found = (0..top.len()).find(|index| !is_title(*index));
    found
        .filter(|index| !looks_like_data(&top[*index]))
        .unwrap_or(0)
}

/// Returns whether a cell is a number or a date. A year may well name a column, so it is neither.
fn is_value(cell: &Cell) -> bool {
    let text = cell.text();
    let is_year = text
        .parse()
        .is_ok_and(|year: u32| (1900..=2100).contains(&year));
    !is_year && is_number_or_date(&text)
}

fn has_values(row: &Row) -> bool {
    row.filled().any(is_value)
}

fn looks_like_data(row: &Row) -> bool {
    row.filled().filter(|cell| is_value(cell)).count() * 3 >= row.filled().count()
}

/// Drops the headers of further files or pages that were joined to the first.
fn drop_repeated_headers(rows: &mut Vec<Row>, header: &Row, notes: &mut Vec<String>) {
    let is_repeat = |row: &Row| header.cells.len() > 1 && row.cells == header.cells;

    if let Some(first) = rows.iter().find(|row| is_repeat(row)) {
        notes.push(format!(
            "Rows that repeat the header, such as row {}, are left out.",
            first.line
        ));
        rows.retain(|row| !is_repeat(row));
    }
}

/// Drops a last row of sums, and a last remark that an empty row sets apart from the table.
fn drop_footer(rows: &mut Vec<Row>, header: &Row, notes: &mut Vec<String>) {
    let width = header.filled().count();

    if let [.., above, last] = &rows[..]
        && width > 2
        && last.line > above.line + 1
        && let [(0, remark)] = &last.cells[..]
        && remark.text().contains(' ')
        && above.filled().count() > 1
    {
        notes.push(left_out(last.line, remark, "a remark"));
        rows.pop();
    }

    if let [.., _, last] = &rows[..]
        && let [label, sums @ ..] = &last.filled().collect::<Vec<_>>()[..]
        && TOTALS.contains(&label.text().trim_end_matches(':').to_lowercase().as_str())
        && !sums.is_empty()
        && sums
            .iter()
            .all(|sum| matches!(sum, Cell::Fault(_)) || is_number_or_date(&sum.text()))
    {
        notes.push(left_out(last.line, label, "a row of sums"));
        rows.pop();
    }
}

fn left_out(line: usize, first: &Cell, what: &str) -> String {
    let first = quoted(&first.text());
    format!("Row {line}, which starts with {first}, is left out as {what}.")
}

fn too_many_cells(line: usize, cell: &Cell) -> SheetError {
    SheetError::new(format!(
        "Row {line} has more cells than the header: {} is under no column. Put quotes around a \
         text or a number that contains the separator.",
        quoted(&cell.text())
    ))
}

/// Names the columns that have no header, and numbers the headers that repeat.
fn with_distinct_headers(columns: BTreeMap<usize, Column>) -> Vec<Column> {
    let mut taken = HashSet::new();
    let mut named = Vec::new();

    for (index, mut column) in columns {
        if column.header.is_empty() {
            column.header = format!("Column {}", index + 1);
        }

        let base = column.header.clone();
        let mut number = 1;
        while !taken.insert(column.header.clone()) {
            number += 1;
            column.header = format!("{base} ({number})");
        }
        named.push(column);
    }

    named
}
