//! The import of many documents at once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FieldKind, Fields};

/// One document to import.
#[derive(Clone, Debug)]
pub struct ImportRow {
    /// The row's number as its file's program shows it, for messages.
    pub line: usize,
    pub fields: Fields,
    /// The address in an export's `_creatorEmail`, which is empty for a stranger's document. With
    /// `None`, the document is the project owner's.
    pub creator_email: Option<String>,
    /// The time in an export's `_createdAt`, in Unix milliseconds.
    pub created_at: Option<i64>,
}

/// What settles how a file is read, where the file itself does not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImportOptions {
    /// The name of the workbook's sheet. The default is the first that holds a table.
    pub sheet: Option<String>,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
    /// The choices for columns, by header. `None` leaves a column out.
    #[serde(default)]
    pub columns: BTreeMap<String, Option<ColumnChoice>>,
}

/// The mark before a number's fraction. It settles whether `1.234` is about one or about a
/// thousand.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    Point,
    Comma,
}

/// The order of day and month. It settles whether `01/02/2027` is in February or in January.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

/// The field and the type that were chosen for a column. A declared field keeps its own type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColumnChoice {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<FieldKind>,
}

/// A column of a file, and the field that it fills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ImportColumn {
    pub header: String,
    /// The field's name, or null if the column is left out.
    #[schema(required)]
    pub field: Option<String>,
    #[serde(rename = "type")]
    pub kind: FieldKind,
}

/// What an import stored, or what a preview of one found.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ImportReport {
    pub columns: Vec<ImportColumn>,
    /// The number of documents.
    pub rows: usize,
    /// The fields of the first documents.
    #[schema(value_type = Vec<std::collections::HashMap<String, serde_json::Value>>)]
    pub sample: Vec<Fields>,
    /// The names of a workbook's sheets.
    pub sheets: Vec<String>,
    /// The sheet that was read, or null if the file is not a workbook.
    #[schema(required)]
    pub sheet: Option<String>,
    /// Sentences about what was left out or interpreted, such as a title above the header.
    pub notes: Vec<String>,
    /// The id by which the import is undone, or null if nothing was stored.
    #[schema(required)]
    pub change: Option<String>,
}
