//! What the owner is told of a data set: its collections, its limits, and what can be undone.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Collection, ExactJson, FieldSpec, FieldType, Who};
use crate::protocol::ids::ChangeId;

/// The collections and limits of a preview's or a site's data.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DataOverview {
    /// The collections that have documents or a rule, sorted by name.
    pub collections: Vec<CollectionOverview>,
    /// The most documents that the app may store, or null for no limit.
    pub max_documents: Option<i64>,
    /// The most bytes of documents that the app may store, or null for no limit.
    pub max_bytes: Option<i64>,
    /// The size of all of its files.
    pub file_bytes: i64,
    /// The most that its files may take up together, or null for no limit.
    pub max_file_bytes: Option<i64>,
    /// Why the app cannot use its data, if so.
    pub fault: Option<String>,
    /// The changes that can be undone, newest first.
    pub undoable: Vec<UndoableChange>,
}

/// A collection's size, rules and fields.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CollectionOverview {
    pub name: Collection,
    pub documents: i64,
    pub bytes: i64,
    pub read: Who,
    /// Who may make at least one kind of write.
    pub write: Who,
    pub create: Who,
    pub update: Who,
    pub delete: Who,
    /// The rules in plain words.
    pub access: Vec<String>,
    /// The declared fields, or null if the collection takes any object.
    pub fields: Option<Vec<FieldOverview>>,
    /// The sets of fields in which no two documents may have the same values.
    pub unique: Vec<Vec<String>>,
}

/// A declared field.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FieldOverview {
    pub name: String,
    pub r#type: FieldKind,
    /// The allowed values of a `choice`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<Value>>,
    pub optional: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub default: Option<ExactJson>,
}

/// The name of a field's type. A `choice` is a list of allowed values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    Text,
    Number,
    Boolean,
    Date,
    File,
    Json,
    Choice,
}

/// An import or an "Empty" that can still be undone.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoableChange {
    pub id: ChangeId,
    pub collection: Collection,
    pub kind: ChangeKind,
    /// How many documents it added or removed.
    pub documents: i64,
    pub at: i64,
    pub expires_at: i64,
}

/// What an undoable change did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Import,
    Empty,
}

/// Stored documents that do not fit what a data.json says of one field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Misfit {
    pub collection: Collection,
    /// The field or, for `unique`, the fields with commas between them.
    pub field: String,
    /// How many documents do not fit.
    pub documents: i64,
    /// The same as a sentence. It quotes no stored value.
    pub message: String,
}

impl FieldOverview {
    pub fn new(name: &str, spec: &FieldSpec) -> Self {
        let mut values = None;
        let kind = match &spec.kind {
            FieldType::Text => FieldKind::Text,
            FieldType::Number => FieldKind::Number,
            FieldType::Boolean => FieldKind::Boolean,
            FieldType::Date => FieldKind::Date,
            FieldType::File => FieldKind::File,
            FieldType::Json => FieldKind::Json,
            FieldType::OneOf(allowed) => {
                values = Some(allowed.clone());
                FieldKind::Choice
            }
        };

        Self {
            name: name.to_owned(),
            r#type: kind,
            values,
            optional: spec.optional,
            default: spec.default.clone(),
        }
    }
}
