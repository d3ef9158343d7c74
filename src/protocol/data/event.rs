//! The events that report changes to an app's data.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Collection, Document};
use crate::protocol::ids::{Digest, DocumentId, UserId};
use crate::protocol::log::RawEvent;
use crate::protocol::text::to_json;

/// An event of a data set's channel. It holds none of the document, so what is deleted is gone.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum DataEvent {
    Document {
        collection: Collection,
        id: DocumentId,
        change: DocumentChange,
        creator: Option<UserId>,
        /// The [`reader_mark`] of each person who could read the document because it named them,
        /// and whom it names no longer.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        dropped: Vec<String>,
    },
    /// Many documents changed at once, by an import, an "Empty" or an undo.
    Reset { collection: Collection },
}

/// A change as a visitor's stream reports it. On the wire it also has `seq`.
#[derive(Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[schema(as = DataNews)]
pub enum DataStreamEvent {
    Document {
        collection: Collection,
        id: DocumentId,
        change: DocumentChange,
        /// The document as it is now, or null if it is gone or may no longer be read.
        document: Option<Box<Document>>,
    },
    /// The client must read the collection again, or every collection if none is named.
    Reset {
        #[serde(skip_serializing_if = "Option::is_none")]
        collection: Option<Collection>,
    },
}

/// What happened to a document.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DocumentChange {
    Created,
    Updated,
    Deleted,
}

impl From<DataEvent> for RawEvent {
    fn from(event: DataEvent) -> Self {
        let kind = match event {
            DataEvent::Document { .. } => "document",
            DataEvent::Reset { .. } => "reset",
        };
        Self {
            kind: kind.to_owned(),
            json: to_json(&event).into(),
        }
    }
}

/// Returns what stands in an event for a person's id or address, so that the log holds neither.
pub fn reader_mark(document: &DocumentId, identity: &str) -> String {
    Digest::of(format!("{document} {identity}")).as_str()[..20].to_owned()
}
