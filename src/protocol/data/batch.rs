//! Several writes that are made together or not at all.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Collection, Document, Fields};
use crate::protocol::ids::DocumentId;

/// The writes to make, in order.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    pub writes: Vec<BatchWrite>,
}

/// One write of a batch.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchWrite {
    pub op: WriteKind,
    pub collection: Collection,
    /// The document to update or delete.
    pub id: Option<DocumentId>,
    /// The fields of a new document, or those to change.
    #[schema(value_type = Option<std::collections::HashMap<String, serde_json::Value>>)]
    pub fields: Option<Fields>,
    /// The version that the document must still be at.
    pub version: Option<i64>,
}

/// What a write does.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WriteKind {
    Create,
    Update,
    Delete,
}

/// What a batch did.
#[derive(Serialize, ToSchema)]
pub struct BatchResult {
    /// The document as each write left it, or null where it deleted one.
    pub items: Vec<Option<Document>>,
}
