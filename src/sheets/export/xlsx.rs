//! Writes an export as an xlsx workbook. Text goes into text cells, which no spreadsheet runs.

use chrono::{DateTime, Datelike, NaiveDateTime};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet, XlsxError};
use serde_json::Value;

use super::{ExportColumns, METADATA_COLUMNS, Medium, overflow_columns, time};
use crate::limits;
use crate::protocol::data::{Document, ExactJson, parse_moment};
use crate::sheets::SheetError;
use crate::sheets::formats::xlsx::{shown_date, shown_number};
use crate::sheets::grid::Cell;

/// The most UTF-16 units that a cell holds.
const CELL_UNITS: usize = 32_767;
/// The most characters of a sheet's name.
const SHEET_NAME_CHARS: usize = 31;

/// Gathers the documents of a workbook, which is written in memory.
#[derive(Default)]
pub struct XlsxExport {
    columns: ExportColumns,
    documents: Vec<Document>,
    cells: usize,
    bytes: usize,
}

impl XlsxExport {
    pub const CONTENT_TYPE: &str =
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

    /// Starts with the columns that come first.
    pub fn new(columns: ExportColumns) -> Self {
        Self {
            columns,
            ..Self::default()
        }
    }

    /// Adds a row, unless the workbook would then be too large to import.
    pub fn add(&mut self, document: Document) -> Result<(), SheetError> {
        for (name, value) in &document.fields {
            self.columns.add(name);
            self.bytes += value.as_str().len();
        }
        self.cells += document.fields.len() + METADATA_COLUMNS.len();
        self.documents.push(document);

        if self.documents.len() > limits::SHEET_ROWS
            || self.cells > limits::SHEET_CELLS
            || self.bytes > limits::SHEET_UNPACKED_BYTES / 2
        {
            let message = "These documents are too much for one workbook. Export fewer of them, \
                           or export them as CSV or JSON.";
            return Err(SheetError {
                is_too_large: true,
                ..SheetError::new(message)
            });
        }
        Ok(())
    }

    /// Returns the file. This can take seconds, so it must not run in async code.
    pub fn finish(self, name: &str) -> Result<Vec<u8>, SheetError> {
        self.write(name)
            .map_err(|error| SheetError::new(format!("The workbook cannot be written: {error}")))
    }

    fn write(self, name: &str) -> Result<Vec<u8>, XlsxError> {
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet();

        // Excel keeps this one name for itself.
        if !name.eq_ignore_ascii_case("history") {
            sheet.set_name(name.chars().take(SHEET_NAME_CHARS).collect::<String>())?;
        }

        let mut headers: Vec<_> = self.columns.headers().map(String::from).collect();
        let mut width = headers.len();
        headers.extend(overflow_columns());
        for (row, document) in (1..).zip(&self.documents) {
            width = width.max(write_row(sheet, row, document, &self.columns)?);
        }

        let bold = Format::new().set_bold();
        for (column, header) in (0..).zip(headers.into_iter().take(width)) {
            sheet.write_string_with_format(0, column, header, &bold)?;
            sheet.set_column_width(column, 20)?;
        }
        sheet.set_freeze_panes(1, 0)?;

        workbook.save_to_buffer()
    }
}

/// Writes a document, and returns how many columns it takes.
fn write_row(
    sheet: &mut Worksheet,
    row: u32,
    document: &Document,
    columns: &ExportColumns,
) -> Result<usize, XlsxError> {
    let (fields, other) = columns.cells(document, Medium::Xlsx);

    let mut cells = vec![Some(Cell::Text(document.id.to_string()))];
    cells.extend(fields);
    cells.extend([
        Some(Cell::Value(Value::from(document.version).into())),
        Some(Cell::Text(time(document.created_at))),
        Some(Cell::Text(time(document.updated_at))),
        document.creator_email.clone().map(Cell::Text),
    ]);

    let mut rest = other.as_str();
    while !rest.is_empty() {
        let part = fitting_start(rest);
        cells.push(Some(Cell::Text(part.to_owned())));
        rest = &rest[part.len()..];
    }

    for (column, cell) in (0..).zip(&cells) {
        match cell {
            Some(Cell::Text(text)) => sheet.write_string(row, column, text)?,
            Some(Cell::Value(value)) => match value.value() {
                Value::Bool(value) => sheet.write_boolean(row, column, value)?,
                number => sheet.write_number(row, column, number.as_f64().unwrap_or_default())?,
            },
            Some(Cell::Raw(date)) => {
                let format = Format::new().set_num_format(match date.contains('T') {
                    true => "yyyy-mm-dd hh:mm:ss",
                    false => "yyyy-mm-dd",
                });
                let date = ExcelDateTime::parse_from_str(date)?;
                sheet.write_datetime_with_format(row, column, date, &format)?
            }
            _ => continue,
        };
    }

    Ok(cells.len())
}

/// Returns a value's cell. A number or a date that a workbook would change is written as text.
pub fn cell_of(value: &ExactJson) -> Option<Cell> {
    let text = match value.value() {
        Value::Null => return None,
        Value::Bool(_) => return Some(Cell::Value(value.clone())),
        Value::Number(number) if !value.is_long_number() => {
            return number.as_f64().and_then(shown_number).map(Cell::Value);
        }
        Value::String(text) => match workbook_date(&text) {
            Some(date) => return Some(Cell::Raw(shown_date(date))),
            None => text,
        },
        _ => value.as_str().to_owned(),
    };

    let text = text.replace(|c| !is_storable_char(c), " ");
    let text = fitting_start(&text);
    (!text.is_empty()).then(|| Cell::Text(text.to_owned()))
}

/// Reads a date that a workbook can hold: one with no zone and no fraction of a second.
fn workbook_date(text: &str) -> Option<NaiveDateTime> {
    if text.len() > "2027-01-31T09:00:00".len() || text.ends_with('Z') {
        return None;
    }

    let date = DateTime::from_timestamp_millis(parse_moment(text)?)?.naive_utc();
    (date.year() > 1900).then_some(date)
}

/// Returns whether a cell can hold all of a text's characters.
pub fn is_storable(text: &str) -> bool {
    text.chars().all(is_storable_char)
}

fn is_storable_char(c: char) -> bool {
    (!c.is_control() || "\t\n".contains(c)) && !['\u{fffe}', '\u{ffff}'].contains(&c)
}

/// Returns as much of a text as fits a cell.
fn fitting_start(text: &str) -> &str {
    let mut units = 0;
    let end = text.find(|c: char| {
        units += c.len_utf16();
        units > CELL_UNITS
    });
    &text[..end.unwrap_or(text.len())]
}
