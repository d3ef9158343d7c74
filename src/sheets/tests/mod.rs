//! Tests of reading and writing whole files.

mod csv;
mod exports;
mod json;
mod types;
mod xlsx;

use serde_json::{Value, json};

use super::{SheetError, Table, read};
use crate::protocol::data::{FieldSpec, FieldType, ImportOptions, Schema};
use crate::protocol::text::to_json;

fn options(options: Value) -> ImportOptions {
    serde_json::from_value(options).unwrap()
}

/// Declares required fields.
fn schema<const N: usize>(fields: [(&str, FieldType); N]) -> Schema {
    let fields = fields.map(|(name, kind)| {
        let spec = FieldSpec {
            kind,
            optional: false,
            default: None,
            was: Vec::new(),
        };
        (name.to_owned(), spec)
    });

    Schema {
        fields: Some(fields.into()),
        unique: Vec::new(),
    }
}

/// Reads a file into a collection that declares no fields.
fn read_with(file: impl AsRef<[u8]>, chosen: Value) -> Result<Table, SheetError> {
    read(file.as_ref(), &options(chosen), &Schema::default())
}

fn table(file: impl AsRef<[u8]>) -> Table {
    read_with(file, json!({})).unwrap()
}

fn refusal(file: impl AsRef<[u8]>) -> SheetError {
    read_with(file, json!({})).unwrap_err()
}

fn documents(table: &Table) -> Value {
    let fields: Vec<_> = table.rows.iter().map(|row| &row.fields).collect();
    serde_json::from_str(&to_json(&fields)).unwrap()
}

#[track_caller]
fn assert_says(error: &SheetError, words: &str) {
    assert!(error.message.contains(words), "{error}");
}
