//! Reads back what an export adds to a table: exact values, creators and times.

use std::collections::HashMap;

use super::{Medium, overflow_columns};
use crate::protocol::data::{Fields, parse_moment};
use crate::sheets::SheetError;
use crate::sheets::csv::GUARD;
use crate::sheets::grid::{Budget, Cell, Column, Grid};

/// The columns of an export that say nothing that an import keeps.
const IGNORED_COLUMNS: [&str; 3] = ["_version", "_updatedAt", "_files"];
/// The start of the year 10000, in Unix milliseconds.
const END_OF_TIMES: i64 = 253_402_300_800_000;

/// Returns whether CSV is an export as it was written. A spreadsheet that saves one again drops
/// the header's quotes, and writes numbers and dates in its own way.
pub fn is_untouched_csv(text: &str) -> bool {
    let header = text.lines().next().unwrap_or_default();
    header.starts_with("\"id\",") && header.ends_with(",\"_other\"")
}

/// If a table is an export, puts the values in `_other` back into their columns. With `is_exact`,
/// the other cells are read as the export wrote them, and not by their columns' types.
pub fn restore(mut grid: Grid, medium: Medium, is_exact: bool) -> Result<Grid, SheetError> {
    let Some(mut other) = grid.take_column("_other") else {
        return Ok(grid);
    };
    for header in overflow_columns() {
        for (line, cell) in grid.take_column(&header).unwrap_or_default().cells {
            if let (Some(Cell::Text(start)), Cell::Text(rest)) = (other.cells.get_mut(&line), cell)
            {
                *start += &rest;
            }
        }
    }

    grid.is_exact = is_exact;
    for column in &mut grid.columns {
        column.header = column.header.replace(GUARD, "");
        for cell in column.cells.values_mut() {
            if is_exact && let Some(value) = medium.read(Some(cell)) {
                *cell = Cell::Value(value);
            } else if let Cell::Raw(text) = cell {
                *text = text.replace(GUARD, "");
            }
        }
    }

    let written_columns = grid.columns.len();
    let headers = grid.columns.iter().map(|column| column.header.clone());
    let mut indexes: HashMap<_, _> = headers.zip(0..).collect();
    let mut budget = Budget::default();

    for (line, cell) in other.cells.iter().filter(|(_, cell)| !cell.is_blank()) {
        let fields: Fields =
            serde_json::from_str(&cell.text().replace(GUARD, "")).map_err(|_| {
                let cause = "the cell is not the JSON that the export wrote. Restore or clear it.";
                SheetError::at(*line, "_other", cause)
            })?;

        for (name, value) in fields {
            let index = *indexes.entry(name).or_insert_with_key(|name| {
                grid.columns.push(Column {
                    header: name.clone(),
                    ..Column::default()
                });
                grid.columns.len() - 1
            });

            let cells = &mut grid.columns[index].cells;
            let written = medium.read(medium.write(&value).as_ref());
            if index >= written_columns || medium.read(cells.get(line)) == written {
                let cell = Cell::Value(value);
                budget.count(index, &cell)?;
                cells.insert(*line, cell);
            }
        }
    }

    Ok(grid)
}

/// The columns of an export that say who created each document, and when.
pub struct Provenance {
    ids: Option<Column>,
    creators: Option<Column>,
    times: Option<Column>,
}

impl Provenance {
    /// Takes the server's own columns out of a table. An `id` column of other ids stays.
    pub fn take(grid: &mut Grid) -> Self {
        for header in IGNORED_COLUMNS {
            grid.take_column(header);
        }

        let has_own_ids = grid.position("id").is_some_and(|index| {
            let mut ids = grid.columns[index].cells.values();
            ids.all(|id| id.is_blank() || is_document_id(&id.text()))
        });

        // A JSON export has no `_creatorEmail` at all if strangers wrote every document.
        let strangers = grid.take_column("_creator").map(|_| Column::default());
        Self {
            ids: has_own_ids.then(|| grid.take_column("id")).flatten(),
            creators: grid.take_column("_creatorEmail").or(strangers),
            times: grid.take_column("_createdAt"),
        }
    }

    /// Returns the creator's address, which is empty for a stranger. A row that someone added to
    /// an export has no id and no creator.
    pub fn creator_email(&self, line: usize) -> Option<String> {
        let cell = self.creators.as_ref()?.cells.get(&line);
        let email = cell.map(Cell::text).filter(|email| email != "null");
        let is_exported = self
            .ids
            .as_ref()
            .is_none_or(|ids| ids.cells.contains_key(&line));

        email.map(String::from).or(is_exported.then(String::new))
    }

    pub fn created_at(&self, line: usize) -> Result<Option<i64>, SheetError> {
        let cell = self.times.as_ref().and_then(|times| times.cells.get(&line));
        let Some(text) = cell.filter(|cell| !cell.is_blank()).map(Cell::text) else {
            return Ok(None);
        };

        let millis = parse_moment(&text).or_else(|| text.parse().ok());
        let millis = millis.filter(|millis| (0..END_OF_TIMES).contains(millis));
        millis.map(Some).ok_or_else(|| {
            let cause = "the cell is not a time such as 2027-01-31T09:00:00Z. Correct or clear it.";
            SheetError::at(line, "_createdAt", cause)
        })
    }
}

fn is_document_id(text: &str) -> bool {
    text.strip_prefix("doc_")
        .is_some_and(|rest| rest.len() >= 24 && rest.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
