//! The import of many documents at once.

use super::Fields;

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
