//! Describes an attached table: enough to declare its fields, and little of its contents.

use std::fmt::Write;

use bytes::Bytes;
use indexmap::IndexSet;

use super::{Reading, plain_text, screen};
use crate::limits;
use crate::protocol::data::{ColumnChoice, FieldKind, ImportColumn, ImportOptions, Schema};
use crate::protocol::text::{shorten, to_json, wire_name};
use crate::redact;
use crate::sheets::{self, Table};

/// The most sheets of a workbook that are described.
const SHEETS: usize = 5;
/// The most different values of a column that are listed.
const LISTED_VALUES: usize = 8;
/// The most of one value that is shown.
const VALUE_CHARS: usize = 100;

/// Describes a file's table, or those of a workbook's first sheets.
pub async fn describe(bytes: Bytes) -> Reading<String> {
    let described = sheets::in_background(move || Ok(describe_sheets(&bytes))).await;
    described.map_err(|error| error.message)?
}

fn describe_sheets(bytes: &[u8]) -> Reading<String> {
    let first = sheets::read(bytes, &ImportOptions::default(), &Schema::default());
    let (sheet, names) = match &first {
        Ok(table) => (table.sheet.clone(), table.sheets.clone()),
        Err(error) => (error.outline.sheet.clone(), error.outline.sheets.clone()),
    };

    // Such a file may be settings in JSON, or a report that is no table.
    if let Err(error) = &first
        && error.outline.columns.is_empty()
        && names.len() < 2
    {
        if bytes.starts_with(b"PK") {
            return Err(error.message.clone());
        }
        let text = plain_text(bytes);
        return Ok(format!("[This cannot be loaded as rows. {error}]\n{text}"));
    }

    let mut text = String::new();
    if names.len() > 1 {
        let _ = writeln!(text, "Sheets: {}", to_json(&names));
    }
    text += &describe_sheet(bytes, sheet.clone(), first)?;

    let others = names
        .into_iter()
        .filter(|name| Some(name) != sheet.as_ref());
    for name in others.take(SHEETS - 1) {
        let options = ImportOptions {
            sheet: Some(name.clone()),
            ..ImportOptions::default()
        };
        let table = sheets::read(bytes, &options, &Schema::default());
        text += &describe_sheet(bytes, Some(name), table)?;
    }

    Ok(text)
}

fn describe_sheet(
    bytes: &[u8],
    sheet: Option<String>,
    table: Result<Table, sheets::SheetError>,
) -> Reading<String> {
    let mut text = String::new();
    if let Some(name) = &sheet {
        let _ = writeln!(text, "Sheet {}:", to_json(name));
    }

    let error = match table {
        Ok(table) => return Ok(text + &describe_table(&table, &table.columns)?),
        Err(error) => error,
    };
    let _ = writeln!(text, "To settle before it can be loaded: {error}");

    // The model needs to see the values as they are written, to settle how they are read.
    let columns = error.outline.columns;
    let as_text = Some(ColumnChoice {
        field: None,
        kind: Some(FieldKind::Text),
    });
    let choices = columns
        .iter()
        .map(|column| (column.header.clone(), as_text.clone()));
    let options = ImportOptions {
        sheet,
        columns: choices.collect(),
        ..ImportOptions::default()
    };

    match sheets::read(bytes, &options, &Schema::default()) {
        Ok(table) => text += &describe_table(&table, &columns)?,
        Err(_) if columns.is_empty() => {}
        Err(_) => text += &format!("Columns: {}\n", to_json(&columns)),
    }
    Ok(text)
}

fn describe_table(table: &Table, columns: &[ImportColumn]) -> Reading<String> {
    screen(table)?;

    let mut text = format!(
        "{} rows. Columns, as header: field, type\n",
        table.rows.len()
    );
    for column in columns {
        let field = column.field.as_deref().unwrap_or_default();
        let _ = writeln!(
            text,
            "- {}: {field}, {}{}",
            shown(&to_json(&column.header)),
            wire_name(column.kind),
            describe_values(table, field)
        );
    }

    for note in &table.notes {
        let _ = writeln!(text, "{note}");
    }

    text.push_str("The first rows:\n");
    for row in table.rows.iter().take(limits::SAMPLE_ROWS) {
        let fields = row.fields.iter();
        let fields = fields.map(|(name, value)| format!("{name}: {}", shown(value.as_str())));
        let _ = writeln!(text, "{{{}}}", fields.collect::<Vec<_>>().join(", "));
    }

    Ok(text)
}

/// Says what decides whether a field can be required, a choice or unique.
fn describe_values(table: &Table, field: &str) -> String {
    let values = table.rows.iter().filter_map(|row| row.fields.get(field));
    let values = values
        .map(|value| value.as_str())
        .filter(|json| *json != "null");
    let filled = values.clone().count();
    let distinct: IndexSet<_> = values.collect();

    let mut text = String::new();
    if filled < table.rows.len() {
        let _ = write!(text, "; empty in {} rows", table.rows.len() - filled);
    }

    if filled > 1 && distinct.len() == filled {
        text.push_str("; all different");
    } else if filled > 1 && distinct.len() <= LISTED_VALUES {
        let listed: Vec<_> = distinct.into_iter().map(shown).collect();
        let _ = write!(text, "; only {}", listed.join(", "));
    }
    text
}

/// Shortens a value. Keys are masked first, since a part of one would no longer be found.
fn shown(json: &str) -> String {
    shorten(&redact::mask_keys(json), VALUE_CHARS)
}
