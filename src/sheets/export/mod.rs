//! Writes documents as a table that imports as the same documents.
//!
//! A cell cannot hold every value: null, the text "12" in CSV, or a number of 20 digits in xlsx.
//! Such a value is shown as well as it can be, and is also written into the last column, `_other`,
//! as JSON. An import takes it from there, unless someone has changed its cell since.

mod csv;
mod restore;
mod xlsx;

use chrono::{DateTime, SecondsFormat};
use indexmap::IndexSet;

pub use self::csv::CsvExport;
pub use self::restore::{Provenance, is_untouched_csv, restore};
pub use self::xlsx::XlsxExport;
use super::csv::GUARD;
use super::grid::Cell;
use super::values::parse_nested;
use crate::limits;
use crate::protocol::data::{Document, ExactJson, Fields};
use crate::protocol::text::to_json;

/// The columns that follow the fields.
const METADATA_COLUMNS: [&str; 5] = [
    "_version",
    "_createdAt",
    "_updatedAt",
    "_creatorEmail",
    "_other",
];

/// Returns the columns in which `_other` goes on, if it is longer than a workbook's cell may be.
/// They have room for the largest document, with every character escaped.
fn overflow_columns() -> impl Iterator<Item = String> {
    (2..=16).map(|number| format!("_other{number}"))
}

/// The fields that have columns of their own, in the order in which they were met.
#[derive(Clone, Default)]
pub struct ExportColumns(IndexSet<String>);

impl ExportColumns {
    /// Gives a field a column, if there is room and a header can hold its name exactly.
    pub fn add(&mut self, name: &str) {
        if self.0.len() == limits::CSV_COLUMNS || self.0.contains(name) {
            return;
        }

        let is_plain = name.split(' ').all(|word| {
            let is_odd = |c: char| c.is_control() || c.is_whitespace() || c == GUARD;
            !word.is_empty() && !word.contains(is_odd)
        });
        if is_plain && !name.starts_with('_') && xlsx::is_storable(name) {
            self.0.insert(name.to_owned());
        }
    }

    fn headers(&self) -> impl Iterator<Item = &str> {
        let fields = self.0.iter().map(String::as_str);
        ["id"].into_iter().chain(fields).chain(METADATA_COLUMNS)
    }

    /// Returns a document's cell in each field's column, and the text of its `_other`.
    fn cells(&self, document: &Document, medium: Medium) -> (Vec<Option<Cell>>, String) {
        let mut cells = vec![None; self.0.len()];
        let mut other = Fields::new();

        for (name, value) in document
            .fields
            .iter()
            .filter(|(name, _)| !name.starts_with('_'))
        {
            let index = self.0.get_index_of(name);
            let cell = index.and_then(|_| medium.write(value));

            if medium.read(cell.as_ref()).as_ref() != Some(value) {
                other.insert(name.clone(), value.clone());
            }
            if let Some(index) = index {
                cells[index] = cell;
            }
        }

        if other.is_empty() {
            return (cells, String::new());
        }
        (cells, escape_unwritable(&to_json(&other)))
    }
}

/// The format of an export, which decides what its cells can hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Csv,
    Xlsx,
}

impl Medium {
    /// Returns the cell that shows a value, as an import will find it.
    fn write(self, value: &ExactJson) -> Option<Cell> {
        match self {
            Self::Csv => csv::cell_of(value),
            Self::Xlsx => xlsx::cell_of(value),
        }
    }

    /// Returns the value that an export's cell stands for.
    fn read(self, cell: Option<&Cell>) -> Option<ExactJson> {
        // A workbook has guards too, if it is a CSV export that was saved as one.
        let text = match cell? {
            Cell::Value(value) => return Some(value.clone()),
            Cell::Fault(_) => return None,
            Cell::Raw(text) | Cell::Text(text) => text.replace(GUARD, ""),
        };

        let is_scalar = text.starts_with(|c: char| c.is_ascii_digit() || "-tf".contains(c));
        let scalar = (self == Self::Csv && is_scalar).then(|| serde_json::from_str(&text).ok());
        let json: Option<ExactJson> = scalar.flatten().or_else(|| parse_nested(&text));

        let json = json.filter(|json| json.as_str() == text);
        Some(json.unwrap_or_else(|| serde_json::Value::from(text).into()))
    }
}

/// Escapes the characters of JSON that either format would change. They occur only in its strings.
fn escape_unwritable(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());

    for (index, c) in json.char_indices() {
        let starts_escape = json[index..].starts_with("_x");
        if c.is_control() || starts_escape || [GUARD, '\u{fffe}', '\u{ffff}'].contains(&c) {
            escaped += &format!("\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
    }

    escaped
}

/// Writes a time in Unix milliseconds, in UTC.
fn time(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis)
        .unwrap_or_default()
        .to_rfc3339_opts(SecondsFormat::Millis, true)
}
