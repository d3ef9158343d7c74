//! The JSON documents that an app stores.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{ExactJson, FileInfo, Lookup};
use crate::limits;
use crate::protocol::ids::{DocumentId, UserId};
use crate::protocol::text::{single_line, to_json};

/// The fields that the server adds to every document, beside its id.
pub const SYSTEM_FIELDS: [&str; 6] = [
    "_version",
    "_createdAt",
    "_updatedAt",
    "_creator",
    "_creatorEmail",
    "_files",
];

/// How many characters at the start of a document's id are its prefix and its time.
pub const ID_TIME_CHARS: usize = 18;

/// A document's own fields, in the order in which they were written.
pub type Fields = IndexMap<String, ExactJson>;

/// A JSON document. `id` and the fields that start with `_` are set by the server.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Fields")]
pub struct Document {
    pub id: DocumentId,
    #[serde(flatten)]
    #[schema(value_type = std::collections::HashMap<String, Value>)]
    pub fields: Fields,
    /// The document's version. It starts at 1 and rises with each update.
    #[serde(rename = "_version")]
    pub version: i64,
    #[serde(rename = "_createdAt")]
    pub created_at: i64,
    #[serde(rename = "_updatedAt")]
    pub updated_at: i64,
    /// The member or guest who created the document, or null if they were not signed in.
    #[serde(rename = "_creator")]
    pub creator: Option<UserId>,
    /// The creator's email address. It is shown to members only.
    #[serde(
        rename = "_creatorEmail",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub creator_email: Option<String>,
    /// The file in each field that holds one.
    #[serde(rename = "_files", default, skip_serializing_if = "IndexMap::is_empty")]
    #[schema(value_type = std::collections::HashMap<String, FileInfo>, required = false)]
    pub files: IndexMap<String, FileInfo>,
}

/// Why an operation on a document is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DocumentError {
    #[error("there is no such document")]
    Missing,
    #[error("you may not {0} this document")]
    NotAllowed(&'static str),
    #[error("you may not set `{}`", single_line(.0, 80))]
    ProtectedField(String),
    #[error("the document has changed since it was read: it is now at version {0}")]
    Conflict(i64),
    #[error("{0}")]
    Invalid(String),
    /// A field of a document, or a parameter of a query, is wrong.
    #[error("{message}")]
    InvalidField { field: String, message: String },
    /// `row` is the other one's, if both are in one import.
    #[error("{} has the same {}", row.map_or("another document".into(), |row| format!("row {row}")), fields.join(" and "))]
    NotUnique {
        fields: Vec<String>,
        row: Option<usize>,
    },
    #[error("a document may hold {} KiB of JSON at most", limits::DOCUMENT_BYTES / 1024)]
    TooLarge,
    #[error("this app has reached {0}")]
    Full(String),
    #[error("this change can no longer be undone")]
    NoSuchChange,
    /// One write of a batch was refused, and with it all the others.
    #[error("write {index}: {error}")]
    InBatch { index: usize, error: Box<Self> },
    /// One row of an import was refused, and with it all the others.
    #[error("row {line}: {error}")]
    InRow { line: usize, error: Box<Self> },
}

impl DocumentError {
    /// Returns the error for a wrong field or parameter.
    pub fn field(field: &str, message: impl ToString) -> Self {
        Self::InvalidField {
            field: single_line(field, limits::NAME_CHARS),
            message: message.to_string(),
        }
    }

    /// Returns the error for a breach of the `unique` list that has these fields.
    pub fn not_unique(lookups: &[Lookup], row: Option<usize>) -> Self {
        let fields = lookups
            .iter()
            .map(|lookup| lookup.names[0].clone())
            .collect();
        Self::NotUnique { fields, row }
    }

    /// Returns the error of a batch that has only one write, or whose order means nothing.
    pub fn without_index(self) -> Self {
        match self {
            Self::InBatch { error, .. } => *error,
            error => error,
        }
    }

    /// Says that this is the error of the write at `index` of a batch.
    pub fn in_batch(self, index: usize) -> Self {
        let error = Box::new(self);
        Self::InBatch { index, error }
    }

    /// Says that this is the error of a row of an import.
    pub fn in_row(self, line: usize) -> Self {
        let error = Box::new(self);
        Self::InRow { line, error }
    }
}

impl Document {
    /// Returns a new document with a new id, which sorts after `previous`.
    pub fn new(
        fields: Fields,
        creator: Option<UserId>,
        now: i64,
        previous: Option<&DocumentId>,
    ) -> Self {
        // Ids that are made in one microsecond are in no order.
        let mut id = DocumentId::generate();
        while previous.is_some_and(|previous| {
            previous.as_str()[..ID_TIME_CHARS] == id.as_str()[..ID_TIME_CHARS]
        }) {
            id = DocumentId::generate();
        }

        Self {
            id,
            fields,
            version: 1,
            created_at: now,
            updated_at: now,
            creator,
            creator_email: None,
            files: IndexMap::new(),
        }
    }
}

/// A document is read by way of its fields, because reading with `#[serde(flatten)]` would round
/// their numbers.
impl TryFrom<Fields> for Document {
    type Error = serde_json::Error;

    fn try_from(mut fields: Fields) -> Result<Self, Self::Error> {
        fn take<T: DeserializeOwned>(fields: &mut Fields, name: &str) -> serde_json::Result<T> {
            let value = fields
                .shift_remove(name)
                .map_or(Value::Null, |field| field.value());
            serde_json::from_value(value)
        }

        Ok(Self {
            id: take(&mut fields, "id")?,
            version: take(&mut fields, "_version")?,
            created_at: take(&mut fields, "_createdAt")?,
            updated_at: take(&mut fields, "_updatedAt")?,
            creator: take(&mut fields, "_creator")?,
            creator_email: take(&mut fields, "_creatorEmail")?,
            files: take::<Option<_>>(&mut fields, "_files")?.unwrap_or_default(),
            fields,
        })
    }
}

/// Checks that a document may have these fields, and returns the JSON that is stored for them.
pub fn document_body(fields: &Fields) -> Result<String, DocumentError> {
    let refuse = |message: String| Err(DocumentError::Invalid(message));
    if fields.len() > limits::DOCUMENT_FIELDS {
        return refuse(format!(
            "a document may have {} fields at most",
            limits::DOCUMENT_FIELDS
        ));
    }

    for (name, value) in fields {
        check_field_name(name).map_err(|message| DocumentError::field(name, message))?;
        if value.depth() > limits::DOCUMENT_DEPTH {
            return refuse(format!(
                "`{name}` is nested more than {} deep",
                limits::DOCUMENT_DEPTH
            ));
        }
    }

    let body = to_json(fields);
    if body.len() > limits::DOCUMENT_BYTES {
        return Err(DocumentError::TooLarge);
    }
    Ok(body)
}

/// Checks that a document can have a field of this name.
pub(super) fn check_field_name(name: &str) -> Result<(), String> {
    if !(1..=limits::NAME_CHARS).contains(&name.chars().count()) {
        return Err(format!(
            "a field's name has 1 to {} characters",
            limits::NAME_CHARS
        ));
    }
    if name == "id" || name.starts_with('_') {
        return Err(format!(
            "`{name}` cannot be set: `id` and names that start with _ are the server's"
        ));
    }
    Ok(())
}
