//! Changes a data set.
//!
//! Each change is an effect of a commit to the data set's channel. Its lock keeps the version
//! checks, `unique` and the limits exact, on any number of nodes.

mod attachments;
mod documents;
mod rows;
mod shelves;
mod totals;
mod unique;
mod work;

use std::sync::Arc;

use crate::config;
use crate::limits;
use crate::protocol::data::{
    Collection, DataEvent, DataSet, Document, Fields, FileInfo, Policy, Requester, UpdateMode,
};
use crate::protocol::ids::{ChangeId, DocumentId};
use crate::store::log::context::CommitContext;
use crate::store::{CommitError, Refusal};

pub use self::unique::unique_key;

/// A data set's log is trimmed once in this many changes.
const TRIM_EVERY: i64 = 100;

/// A change to a data set, with the rules and limits that apply to it.
#[derive(Clone, Debug)]
pub struct DataWrite {
    pub change: DataChange,
    pub policy: Arc<Policy>,
    pub requester: Requester,
    pub limits: config::Data,
}

/// What a write does.
///
/// A shelf holds a collection's documents out of sight, with their index and their files. Moving
/// documents to and from one is quick, which is how many are imported or emptied in one moment.
#[derive(Clone, Debug)]
pub enum DataChange {
    /// Makes these writes in order, all or none. A refusal is a `DocumentError::InBatch`.
    Documents(Vec<DocumentWrite>),
    /// Puts new documents on a shelf.
    Shelve {
        shelf: Shelf,
        documents: Vec<Document>,
        /// The data set that the documents are copied from, which has their files.
        source: Option<DataSet>,
    },
    /// Moves a shelf's documents into their collection.
    Import {
        shelf: Shelf,
        purpose: ImportPurpose,
    },
    /// Moves all of a collection's documents to a new shelf.
    Empty(Shelf),
    /// Reverses an import or an emptying. Imported documents are left on the shelf.
    Undo(Shelf),
    /// Moves what an [`ImportPurpose::Copy`] added to a new shelf.
    Withdraw(Shelf),
    /// Makes a change final.
    Forget(Shelf),
    /// Reserves room for a file of at most its `size`.
    StartUpload(FileInfo),
}

/// The shelf of one change.
#[derive(Clone, Debug)]
pub struct Shelf {
    pub change: ChangeId,
    pub collection: Collection,
}

/// Why documents are imported.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImportPurpose {
    /// Somebody asked for it, and can undo it.
    Import,
    /// They are a seed, which fills an empty collection once. Otherwise they stay on the shelf.
    Seed,
    /// They are the preview's, for a new site. They are taken as they are.
    Copy,
}

/// A write to one document.
#[derive(Clone, Debug)]
pub struct DocumentWrite {
    pub collection: Collection,
    pub operation: DocumentOperation,
}

/// What a write does. Where a `version` is given, the document must still be at that version.
#[derive(Clone, Debug)]
pub enum DocumentOperation {
    Create {
        fields: Fields,
    },
    Update {
        id: DocumentId,
        version: Option<i64>,
        fields: Fields,
        mode: UpdateMode,
    },
    Delete {
        id: DocumentId,
        version: Option<i64>,
    },
}

impl DocumentOperation {
    /// Returns the id of the stored document that it changes.
    pub fn target(&self) -> Option<&DocumentId> {
        match self {
            Self::Create { .. } => None,
            Self::Update { id, .. } | Self::Delete { id, .. } => Some(id),
        }
    }
}

impl CommitContext<'_> {
    /// Applies a write.
    pub async fn write_data(&mut self, write: &DataWrite) -> Result<(), CommitError> {
        let head_before = self.channel.head.0;

        match &write.change {
            DataChange::Documents(writes) => {
                self.documents = self.write_documents(write, writes).await?
            }
            DataChange::Shelve {
                shelf,
                documents,
                source,
            } => {
                self.shelve(write, shelf, documents, source.as_ref())
                    .await?;
            }
            DataChange::Import { shelf, purpose } => self.import(write, shelf, *purpose).await?,
            DataChange::Empty(shelf) => self.empty(shelf).await?,
            DataChange::Withdraw(shelf) => self.withdraw_copy(shelf).await?,
            DataChange::Undo(shelf) => self.undo(write, shelf).await?,
            DataChange::Forget(shelf) => {
                self.take_change(shelf).await?;
            }
            DataChange::StartUpload(file) => self.start_upload(write, file).await?,
        }

        let head = self.channel.head.0;
        if head / TRIM_EVERY > head_before / TRIM_EVERY {
            sqlx::query("DELETE FROM events WHERE channel_id = $1 AND seq <= $2")
                .bind(self.id)
                .bind(head - limits::DATA_EVENTS)
                .execute(&mut *self.db)
                .await?;
        }
        Ok(())
    }

    /// Tells a collection's watchers to list it again.
    fn log_reset(&mut self, collection: &Collection) {
        let collection = collection.clone();
        self.append(DataEvent::Reset { collection });
    }
}

/// Says that an error is that of the document at `index`, if it is a refusal.
fn in_batch(error: CommitError, index: usize) -> CommitError {
    match error {
        CommitError::Refused(Refusal::Data(refusal)) => refusal.in_batch(index).into(),
        error => error,
    }
}
