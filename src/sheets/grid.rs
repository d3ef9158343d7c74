//! The cells of a file, before they have types. Empty cells are not kept.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::SheetError;
use crate::limits;
use crate::protocol::data::ExactJson;

/// One cell that is not empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Characters that may stand for any type, as in CSV.
    Raw(String),
    /// Characters that a workbook stores as text.
    Text(String),
    /// A value whose type the file states.
    Value(ExactJson),
    /// A workbook's cell that has no value, and the words that say why.
    Fault(String),
}

impl Cell {
    /// Returns the cell's characters, without white space around them.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Raw(text) | Self::Text(text) | Self::Fault(text) => text.trim().into(),
            Self::Value(value) if value.as_str().starts_with('"') => match value.value() {
                Value::String(text) => text.trim().to_owned().into(),
                _ => value.as_str().into(),
            },
            Self::Value(value) => value.as_str().into(),
        }
    }

    /// Returns the value, if the file states its type.
    pub fn value(&self) -> Option<&ExactJson> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.value().is_none() && self.text().is_empty()
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Raw(text) | Self::Text(text) | Self::Fault(text) => text.len(),
            Self::Value(value) => value.as_str().len(),
        }
    }
}

/// One row that is not empty.
#[derive(Debug)]
pub struct Row {
    /// The row's number in a spreadsheet.
    pub line: usize,
    /// The cells, each with the index of its column.
    pub cells: Vec<(usize, Cell)>,
    /// The number of cells that a CSV row has, with the empty ones.
    pub length: Option<usize>,
}

impl Row {
    /// Returns the cells that show something.
    pub fn filled(&self) -> impl Iterator<Item = &Cell> {
        let cells = self.cells.iter().map(|(_, cell)| cell);
        cells.filter(|cell| !cell.is_blank())
    }
}

/// A header and the cells under it, by their rows' numbers.
#[derive(Debug, Default)]
pub struct Column {
    pub header: String,
    pub cells: BTreeMap<usize, Cell>,
}

/// A table, column by column.
#[derive(Debug, Default)]
pub struct Grid {
    pub columns: Vec<Column>,
    /// The numbers of the rows, in rising order.
    pub lines: Vec<usize>,
    /// Whether the headers are fields' names and every cell is a [`Cell::Value`], so that nothing
    /// is inferred.
    pub is_exact: bool,
    pub notes: Vec<String>,
}

impl Grid {
    /// Removes the column that has this header, and returns it.
    pub fn take_column(&mut self, header: &str) -> Option<Column> {
        let index = self.position(header)?;
        Some(self.columns.remove(index))
    }

    pub fn position(&self, header: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.header == header)
    }
}

/// Counts what is read of one file, and refuses the file as soon as it passes a limit.
#[derive(Default)]
pub struct Budget {
    cells: usize,
    bytes: usize,
}

impl Budget {
    /// Counts a cell in the column that has this index.
    pub fn count(&mut self, column: usize, cell: &Cell) -> Result<(), SheetError> {
        self.cells += 1;
        self.bytes += cell.bytes();

        let passed = if column >= limits::SHEET_COLUMNS {
            format!("{} columns", limits::SHEET_COLUMNS)
        } else if self.cells > limits::SHEET_CELLS {
            format!("{} cells", limits::SHEET_CELLS)
        } else if self.bytes > limits::SHEET_UNPACKED_BYTES {
            format!("{} MiB of text", limits::SHEET_UNPACKED_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(SheetError::too_large(passed))
    }
}

/// Refuses a table that has too many rows.
pub fn check_rows(rows: usize) -> Result<(), SheetError> {
    if rows > limits::SHEET_ROWS {
        let limit = format!("{} rows", limits::SHEET_ROWS);
        return Err(SheetError::too_large(limit));
    }
    Ok(())
}
