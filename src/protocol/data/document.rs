//! The JSON documents that an app stores.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::ExactJson;
use crate::limits;
use crate::protocol::ids::{DocumentId, UserId};
use crate::protocol::text::to_json;

/// The fields that the server adds to every document, beside its id.
pub const SYSTEM_FIELDS: [&str; 5] = [
    "_version",
    "_createdAt",
    "_updatedAt",
    "_creator",
    "_creatorEmail",
];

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
}

/// Why an operation on a document is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DocumentError {
    #[error("there is no such document")]
    Missing,
    #[error("only the document's creator can change it")]
    NotCreator,
    #[error("the document has changed since it was read: it is now at version {0}")]
    Conflict(i64),
    #[error("{0}")]
    Invalid(String),
    #[error("a document may hold {} KiB of JSON at most", limits::DOCUMENT_BYTES / 1024)]
    TooLarge,
    #[error("this app has reached {0}")]
    Full(String),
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
        if !(1..=limits::NAME_CHARS).contains(&name.chars().count()) {
            return refuse(format!(
                "a field's name has 1 to {} characters",
                limits::NAME_CHARS
            ));
        } else if name == "id" || name.starts_with('_') {
            return refuse(format!(
                "`{name}` cannot be set: `id` and names that start with _ are the server's"
            ));
        } else if value.depth() > limits::DOCUMENT_DEPTH {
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
