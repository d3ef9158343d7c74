//! Writes documents.
//!
//! Each write is an effect of a commit to its data set's channel, whose lock keeps the version
//! checks and the limits exact.

use sqlx::FromRow;

use super::documents::{collection_id, fetch_row};
use super::index;
use crate::config::Limit;
use crate::limits;
use crate::protocol::data::{
    Collection, CollectionRights, DataEvent, Document, DocumentChange, DocumentError, Fields,
    document_body,
};
use crate::protocol::ids::DocumentId;
use crate::protocol::sites::Visitor;
use crate::store::CommitError;
use crate::store::log::context::CommitContext;

/// A data set's log is trimmed once in this many changes.
const TRIM_EVERY: i64 = 100;

/// A change to one collection, with the rights and limits that apply to its writer.
#[derive(Clone, Debug)]
pub struct DataWrite {
    pub collection: Collection,
    pub operation: DocumentOperation,
    pub rights: CollectionRights,
    pub max_documents: Limit,
    pub max_mb: Limit,
    /// Whether the writer is a member or an invited guest. Others may fill only half of each limit,
    /// so that they cannot shut those out.
    pub is_trusted: bool,
}

/// What a write does. Where a `version` is given, the document must still be at that version.
#[derive(Clone, Debug)]
pub enum DocumentOperation {
    Create {
        fields: Fields,
        creator: Option<Visitor>,
    },
    Update {
        id: DocumentId,
        version: Option<i64>,
        fields: Fields,
        /// Whether the fields that are not given stay. Otherwise they are removed.
        keep_others: bool,
    },
    Delete {
        id: DocumentId,
        version: Option<i64>,
    },
    /// Deletes the collection's oldest documents, up to `limits::DELETE_BATCH_ROWS`.
    Clear,
}

/// A number of documents and their bytes, or a change in those.
#[derive(Clone, Copy, FromRow)]
struct Size {
    documents: i64,
    bytes: i64,
}

#[derive(FromRow)]
struct DataSetTotals {
    collections: i64,
    #[sqlx(flatten)]
    size: Size,
}

impl CommitContext<'_> {
    /// Applies a write, and returns the document that it created or updated.
    pub async fn write_data(&mut self, write: &DataWrite) -> Result<Option<Document>, CommitError> {
        match &write.operation {
            DocumentOperation::Create { fields, creator } => {
                let document = Document {
                    id: DocumentId::generate(),
                    fields: fields.clone(),
                    version: 1,
                    created_at: self.now,
                    updated_at: self.now,
                    creator: creator.as_ref().map(|visitor| visitor.id.clone()),
                    creator_email: creator.as_ref().map(|visitor| visitor.email.clone()),
                };

                self.save_document(write, &document, None).await?;
                self.log_change(write, &document, DocumentChange::Created)
                    .await?;
                Ok(Some(document))
            }
            DocumentOperation::Update {
                id,
                version,
                fields,
                keep_others,
            } => {
                let (mut document, old_bytes) = self.load_for_writing(write, id, *version).await?;
                if !keep_others {
                    document.fields.clear();
                }
                document.fields.extend(fields.clone());
                document.version += 1;
                document.updated_at = self.now;

                self.save_document(write, &document, Some(old_bytes))
                    .await?;
                self.log_change(write, &document, DocumentChange::Updated)
                    .await?;
                Ok(Some(document))
            }
            DocumentOperation::Delete { id, version } => {
                self.delete_document(write, id, *version).await?;
                Ok(None)
            }
            DocumentOperation::Clear => {
                self.clear_collection(write).await?;
                Ok(None)
            }
        }
    }

    /// Returns a document and the bytes that it counts for, if the writer may change it.
    async fn load_for_writing(
        &mut self,
        write: &DataWrite,
        id: &DocumentId,
        expected_version: Option<i64>,
    ) -> Result<(Document, i64), CommitError> {
        let collection_id = collection_id(self.id, &write.collection);
        let row = fetch_row(&mut *self.db, &collection_id, id)
            .await?
            .ok_or(DocumentError::Missing)?;
        let bytes = row.bytes;
        let document = row.into_document()?;

        if !write.rights.read.covers(document.creator.as_ref()) {
            return Err(DocumentError::Missing.into());
        }
        if !write.rights.write.covers(document.creator.as_ref()) {
            return Err(DocumentError::NotCreator.into());
        }
        if expected_version.is_some_and(|expected| expected != document.version) {
            return Err(DocumentError::Conflict(document.version).into());
        }
        Ok((document, bytes))
    }

    /// Stores and indexes a document. `old_bytes` is what it counted for before, unless it is new.
    async fn save_document(
        &mut self,
        write: &DataWrite,
        document: &Document,
        old_bytes: Option<i64>,
    ) -> Result<(), CommitError> {
        let body = document_body(&document.fields)?;
        let bytes = (body.len() + document.fields.len() * limits::FIELD_BYTES) as i64;
        let growth = match old_bytes {
            Some(old_bytes) => Size {
                documents: 0,
                bytes: bytes - old_bytes,
            },
            None => Size {
                documents: 1,
                bytes,
            },
        };
        self.resize_collection(write, growth).await?;

        let collection_id = collection_id(self.id, &write.collection);
        sqlx::query(
            "INSERT INTO documents (id, collection_id, version, creator_id, guest_id, created_at,
                                    updated_at, bytes, body)
             VALUES ($1, $2, $3, (SELECT id FROM users WHERE id = $4),
                     (SELECT $4 WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = $4)),
                     $5, $5, $6, $7)
             ON CONFLICT (id) DO UPDATE SET version = $3, updated_at = $5, bytes = $6, body = $7",
        )
        .bind(&document.id)
        .bind(&collection_id)
        .bind(document.version)
        .bind(&document.creator)
        .bind(document.updated_at)
        .bind(bytes)
        .bind(body.into_bytes())
        .execute(&mut *self.db)
        .await?;

        Ok(index::index_document(self.db, &collection_id, document).await?)
    }

    async fn delete_document(
        &mut self,
        write: &DataWrite,
        id: &DocumentId,
        expected_version: Option<i64>,
    ) -> Result<(), CommitError> {
        let (document, bytes) = self.load_for_writing(write, id, expected_version).await?;
        sqlx::query("DELETE FROM documents WHERE id = $1")
            .bind(id)
            .execute(&mut *self.db)
            .await?;

        self.shrink_collection(write, &[bytes]).await?;
        self.log_change(write, &document, DocumentChange::Deleted)
            .await
    }

    async fn clear_collection(&mut self, write: &DataWrite) -> Result<(), CommitError> {
        let sizes: Vec<i64> = sqlx::query_scalar(
            "DELETE FROM documents
             WHERE id IN (SELECT id FROM documents WHERE collection_id = $1 ORDER BY id LIMIT $2)
             RETURNING bytes",
        )
        .bind(collection_id(self.id, &write.collection))
        .bind(limits::DELETE_BATCH_ROWS)
        .fetch_all(&mut *self.db)
        .await?;

        self.shrink_collection(write, &sizes).await?;
        self.log_data_event(DataEvent::Reset {
            collection: write.collection.clone(),
        })
        .await
    }

    /// Adds `growth` to the collection's totals, and checks the data set against its limits.
    async fn resize_collection(
        &mut self,
        write: &DataWrite,
        growth: Size,
    ) -> Result<(), CommitError> {
        sqlx::query(
            "INSERT INTO collections (id, channel_id, name, documents, bytes)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE
             SET documents = collections.documents + $4, bytes = collections.bytes + $5",
        )
        .bind(collection_id(self.id, &write.collection))
        .bind(self.id)
        .bind(write.collection.as_str())
        .bind(growth.documents)
        .bind(growth.bytes)
        .execute(&mut *self.db)
        .await?;

        let totals = sqlx::query_as(
            "SELECT COUNT(*) AS collections,
                    CAST(SUM(documents) AS BIGINT) AS documents,
                    CAST(SUM(bytes) AS BIGINT) AS bytes
             FROM collections WHERE channel_id = $1",
        )
        .bind(self.id)
        .fetch_one(&mut *self.db)
        .await?;

        Ok(check_limits(write, growth, &totals)?)
    }

    /// Takes deleted documents of these sizes off the totals, and deletes the collection if it is
    /// now empty.
    async fn shrink_collection(
        &mut self,
        write: &DataWrite,
        sizes: &[i64],
    ) -> Result<(), CommitError> {
        if !sizes.is_empty() {
            let growth = Size {
                documents: -(sizes.len() as i64),
                bytes: -sizes.iter().sum::<i64>(),
            };
            self.resize_collection(write, growth).await?;
        }

        sqlx::query("DELETE FROM collections WHERE id = $1 AND documents = 0")
            .bind(collection_id(self.id, &write.collection))
            .execute(&mut *self.db)
            .await?;
        Ok(())
    }

    async fn log_change(
        &mut self,
        write: &DataWrite,
        document: &Document,
        change: DocumentChange,
    ) -> Result<(), CommitError> {
        let event = DataEvent::Document {
            collection: write.collection.clone(),
            id: document.id.clone(),
            change,
            creator: document.creator.clone(),
        };
        self.log_data_event(event).await
    }

    /// Appends an event to the data set's log, and now and then deletes the oldest ones.
    async fn log_data_event(&mut self, event: DataEvent) -> Result<(), CommitError> {
        self.append(event);

        let head = self.channel.head.0;
        if head % TRIM_EVERY == 0 {
            sqlx::query("DELETE FROM events WHERE channel_id = $1 AND seq <= $2")
                .bind(self.id)
                .bind(head - limits::DATA_EVENTS)
                .execute(&mut *self.db)
                .await?;
        }
        Ok(())
    }
}

/// Refuses a write that has taken the data set past a limit. Only growth is refused, so a set that
/// is over a lowered limit can still be cut down.
fn check_limits(
    write: &DataWrite,
    growth: Size,
    totals: &DataSetTotals,
) -> Result<(), DocumentError> {
    let (divisor, share) = if write.is_trusted {
        (1, "its")
    } else {
        (2, "the half that is open to the public of its")
    };

    if totals.collections > limits::COLLECTIONS {
        let limit = format!("its limit of {} collections", limits::COLLECTIONS);
        return Err(DocumentError::Full(limit));
    }

    if growth.documents > 0
        && let Some(max) = write.max_documents.get()
        && totals.size.documents > i64::from(max) / divisor
    {
        let limit = format!("{share} limit of {max} documents (data.documents)");
        return Err(DocumentError::Full(limit));
    }

    if growth.bytes > 0
        && let Some(max) = write.max_mb.get()
        && totals.size.bytes > (i64::from(max) << 20) / divisor
    {
        let limit = format!("{share} limit of {max} MiB of data (data.size_mb)");
        return Err(DocumentError::Full(limit));
    }

    Ok(())
}
