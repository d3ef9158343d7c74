//! An app's data: collections of JSON documents.

use std::fmt;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{ExactJson, Who};
use crate::limits;
use crate::protocol::ids::{ChannelId, DocumentId, ProjectId, UserId};
use crate::protocol::log::RawEvent;
use crate::protocol::sites::AppKind;
use crate::protocol::text::{title, to_json, word};

/// What the server adds to every document, beside its id.
pub const OWN_FIELDS: [&str; 5] = [
    "_version",
    "_createdAt",
    "_updatedAt",
    "_creator",
    "_creatorEmail",
];

/// All the collections of a project's preview, or of its site.
#[derive(Clone, Debug, PartialEq)]
pub struct DataSet {
    pub project: ProjectId,
    pub app: AppKind,
}

/// A collection's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Collection(String);

/// A document's own fields, in the order in which they were written.
pub type Fields = IndexMap<String, ExactJson>;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Fields")]
pub struct Document {
    pub id: DocumentId,
    #[serde(flatten)]
    #[schema(value_type = std::collections::HashMap<String, Value>)]
    pub fields: Fields,
    /// From 1, and one more with each update.
    #[serde(rename = "_version")]
    pub version: i64,
    #[serde(rename = "_createdAt")]
    pub created_at: i64,
    #[serde(rename = "_updatedAt")]
    pub updated_at: i64,
    /// Null if whoever made it was not signed in.
    #[serde(rename = "_creator")]
    pub creator: Option<UserId>,
    /// Shown to members only.
    #[serde(
        rename = "_creatorEmail",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub creator_email: Option<String>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DataRefusal {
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

/// An event of a data set's channel. It holds none of the document, so what is deleted is gone.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum DataEvent {
    Document {
        collection: Collection,
        id: DocumentId,
        change: DocumentChange,
        creator: Option<UserId>,
    },
    /// The collection was emptied.
    Reset { collection: Collection },
}

/// What a visitor's stream tells, with a `seq`.
#[derive(Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum DataNews {
    Document {
        collection: Collection,
        id: DocumentId,
        change: DocumentChange,
        /// As it is now, and null if it is gone.
        document: Option<Box<Document>>,
    },
    /// Read the collection again or, with none, all of them.
    Reset {
        #[serde(skip_serializing_if = "Option::is_none")]
        collection: Option<Collection>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DocumentChange {
    Created,
    Updated,
    Deleted,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DataOverview {
    /// Those that have documents or a rule, by name.
    pub collections: Vec<CollectionOverview>,
    /// Null for no limit.
    pub max_documents: Option<i64>,
    pub max_bytes: Option<i64>,
    /// Why the app cannot use its data, if so.
    pub fault: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CollectionOverview {
    pub name: Collection,
    pub documents: i64,
    pub bytes: i64,
    pub read: Who,
    pub write: Who,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DataFormat {
    #[default]
    Json,
    Csv,
}

impl DataSet {
    /// No id that a client can give has a slash.
    pub fn channel(&self) -> ChannelId {
        format!("data/{}/{}", self.project, word(self.app)).into()
    }

    /// In the order of their channels.
    pub fn both(project: &ProjectId) -> [Self; 2] {
        [AppKind::Preview, AppKind::Site].map(|app| Self {
            project: project.clone(),
            app,
        })
    }
}

impl Collection {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Collection {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let max = limits::COLLECTION_NAME_CHARS;
        if (1..=max).contains(&name.len())
            && name
                .bytes()
                .all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
        {
            return Ok(Self(name));
        }

        Err(format!(
            "`{}` is no collection's name, which has 1 to {max} of A-Z, a-z, 0-9, _ and -",
            title(&name, 80)
        ))
    }
}

/// A document is read by way of its fields, because reading with `#[serde(flatten)]` would round their numbers.
impl TryFrom<Fields> for Document {
    type Error = serde_json::Error;

    fn try_from(mut fields: Fields) -> Result<Self, Self::Error> {
        fn take<T: DeserializeOwned>(fields: &mut Fields, name: &str) -> serde_json::Result<T> {
            serde_json::from_value(
                fields
                    .shift_remove(name)
                    .map_or(Value::Null, |field| field.value()),
            )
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

impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<DataEvent> for RawEvent {
    fn from(event: DataEvent) -> Self {
        let kind = if matches!(event, DataEvent::Reset { .. }) {
            "reset"
        } else {
            "document"
        };
        Self {
            kind: kind.to_owned(),
            json: to_json(&event).into(),
        }
    }
}

/// The JSON that is stored for them, if a document may have these fields.
pub fn document_body(fields: &Fields) -> Result<String, DataRefusal> {
    let invalid = |fault: String| Err(DataRefusal::Invalid(fault));
    if fields.len() > limits::DOCUMENT_FIELDS {
        return invalid(format!(
            "a document may have {} fields at most",
            limits::DOCUMENT_FIELDS
        ));
    }

    for (name, value) in fields {
        if !(1..=limits::NAME_CHARS).contains(&name.chars().count()) {
            return invalid(format!(
                "a field's name has 1 to {} characters",
                limits::NAME_CHARS
            ));
        } else if name == "id" || name.starts_with('_') {
            return invalid(format!(
                "`{name}` cannot be set: `id` and names that start with _ are the server's"
            ));
        } else if value.depth() > limits::DOCUMENT_DEPTH {
            return invalid(format!(
                "`{name}` is nested more than {} deep",
                limits::DOCUMENT_DEPTH
            ));
        }
    }

    Some(to_json(fields))
        .filter(|body| body.len() <= limits::DOCUMENT_BYTES)
        .ok_or(DataRefusal::TooLarge)
}
