//! Reads a file as the documents to import.

use super::export::Provenance;
use super::fields::{self, Target};
use super::values::{ColumnReader, Conventions};
use super::{Outline, SheetError, formats};
use crate::limits;
use crate::protocol::data::{
    FieldKind, Fields, ImportColumn, ImportOptions, ImportReport, ImportRow, Schema,
};

/// The documents in a file, and how they were read.
#[derive(Debug)]
pub struct Table {
    pub columns: Vec<ImportColumn>,
    pub rows: Vec<ImportRow>,
    /// The names of a workbook's sheets.
    pub sheets: Vec<String>,
    /// The sheet that was read.
    pub sheet: Option<String>,
    /// Sentences about what was left out or interpreted.
    pub notes: Vec<String>,
}

impl Table {
    /// Describes the table as an import that has stored nothing yet.
    pub fn report(&self) -> ImportReport {
        let sample = self.rows.iter().take(limits::SAMPLE_ROWS);

        ImportReport {
            columns: self.columns.clone(),
            rows: self.rows.len(),
            sample: sample.map(|row| row.fields.clone()).collect(),
            sheets: self.sheets.clone(),
            sheet: self.sheet.clone(),
            notes: self.notes.clone(),
            change: None,
        }
    }
}

/// Reads a CSV, xlsx or JSON file. The schema's fields decide the columns' names and types, and
/// where it has none they are inferred. This can take seconds, so it must not run in async code.
pub fn read(bytes: &[u8], options: &ImportOptions, schema: &Schema) -> Result<Table, SheetError> {
    let mut outline = Outline::default();
    let mut notes = Vec::new();

    match read_rows(bytes, options, schema, &mut outline, &mut notes) {
        Ok(rows) => Ok(Table {
            columns: outline.columns,
            rows,
            sheets: outline.sheets,
            sheet: outline.sheet,
            notes,
        }),
        Err(error) => Err(SheetError {
            outline: Box::new(outline),
            ..error
        }),
    }
}

fn read_rows(
    bytes: &[u8],
    options: &ImportOptions,
    schema: &Schema,
    outline: &mut Outline,
    notes: &mut Vec<String>,
) -> Result<Vec<ImportRow>, SheetError> {
    let mut grid = formats::read_grid(bytes, options, schema, outline)?;
    let provenance = Provenance::take(&mut grid);
    notes.append(&mut grid.notes);

    let targets = fields::assign(&grid, options, schema);
    let mut readers = Vec::new();
    for (column, target) in grid.columns.iter().zip(&targets) {
        let spec = target.field().and_then(|name| schema.field(name));
        let choice = options.columns.get(&column.header).and_then(Option::as_ref);
        let chosen = choice.and_then(|choice| choice.kind);
        let reader = ColumnReader::new(column, spec, chosen, grid.is_exact);

        outline.columns.push(ImportColumn {
            header: column.header.clone(),
            field: target.field().map(String::from),
            kind: reader.kind,
        });
        if let Target::Field(name) = target {
            readers.push((name, reader));
        }
    }
    fields::check(&grid, &targets, options, schema)?;

    let mut rows = Vec::new();
    for line in &grid.lines {
        rows.push(ImportRow {
            line: *line,
            fields: Fields::new(),
            creator_email: provenance.creator_email(*line),
            created_at: provenance.created_at(*line)?,
        });
    }

    let conventions = Conventions::of_file(options, readers.iter().map(|(_, reader)| reader));
    for (name, reader) in readers {
        for (line, value) in reader.read(&conventions, notes)? {
            if let Ok(index) = grid.lines.binary_search(&line) {
                rows[index].fields.insert(name.clone(), value);
            }
        }

        // A spreadsheet cannot tell an empty text from none, and the field must have one.
        let spec = schema.field(name);
        let is_required = spec.is_some_and(|spec| !spec.optional && spec.default.is_none());
        if is_required && reader.kind == FieldKind::Text && !grid.is_exact {
            for row in &mut rows {
                let field = row.fields.entry(name.clone());
                field.or_insert_with(|| serde_json::Value::from("").into());
            }
        }
    }

    Ok(rows)
}
