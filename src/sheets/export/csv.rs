//! Writes an export as CSV, a row at a time.

use serde_json::Value;

use super::{ExportColumns, Medium, time};
use crate::protocol::data::{Document, ExactJson};
use crate::sheets::csv;
use crate::sheets::grid::Cell;

/// Writes the lines of a CSV export.
pub struct CsvExport(pub ExportColumns);

impl CsvExport {
    pub fn header(&self) -> String {
        let headers = csv::row(self.0.headers().map(csv::cell));
        format!("{}{headers}", csv::BYTE_ORDER_MARK)
    }

    pub fn row(&self, document: &Document) -> String {
        let (fields, other) = self.0.cells(document, Medium::Csv);
        let text = |text: &str| match text {
            "" => String::new(),
            text => csv::cell(text),
        };

        let mut cells = vec![document.id.to_string()];
        cells.extend(fields.into_iter().map(|cell| match cell {
            Some(Cell::Value(value)) => value.as_str().to_owned(),
            Some(Cell::Raw(guarded)) => text(&guarded),
            _ => String::new(),
        }));
        cells.extend([
            document.version.to_string(),
            time(document.created_at),
            time(document.updated_at),
            text(document.creator_email.as_deref().unwrap_or_default()),
            text(&other),
        ]);

        csv::row(cells)
    }
}

/// Returns a value's cell. Numbers are written as they were stored, also in lists and objects.
pub fn cell_of(value: &ExactJson) -> Option<Cell> {
    match value.value() {
        Value::Null => None,
        Value::String(text) if text.is_empty() => None,
        Value::String(text) => Some(Cell::Raw(csv::guard(&text))),
        Value::Number(_) | Value::Bool(_) => Some(Cell::Value(value.clone())),
        Value::Array(_) | Value::Object(_) => Some(Cell::Raw(csv::guard(value.as_str()))),
    }
}
