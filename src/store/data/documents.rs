//! Reads single documents and collections, and purges the data of deleted projects.

use indexmap::IndexMap;
use serde_json::value::RawValue;
use sqlx::{AnyExecutor, AssertSqlSafe, FromRow};

use crate::limits;
use crate::protocol::data::{Collection, DataSet, Document, ExactJson};
use crate::protocol::ids::{ChannelId, DocumentId, UserId};
use crate::store::db::columns::Flag;
use crate::store::{Store, StoreError};

/// The columns of a [`DocumentRow`], in a query of `documents`.
pub const DOCUMENT_COLUMNS: &str = "
    documents.*,
    COALESCE((SELECT email FROM users WHERE users.id = creator_id),
             (SELECT email FROM guests WHERE guests.id = guest_id)) AS email";

/// A collection that has documents, with their number and size.
#[derive(FromRow)]
pub struct CollectionRow {
    pub name: Collection,
    pub documents: i64,
    /// Whether a guest made any of them.
    #[sqlx(try_from = "Flag")]
    pub has_guest_documents: bool,
    pub bytes: i64,
}

/// A row of `documents`, with its creator's email address.
#[derive(FromRow)]
pub struct DocumentRow {
    id: DocumentId,
    version: i64,
    creator_id: Option<UserId>,
    guest_id: Option<UserId>,
    email: Option<String>,
    created_at: i64,
    updated_at: i64,
    /// What the document counts for against the size limit.
    pub bytes: i64,
    body: Vec<u8>,
}

impl DocumentRow {
    pub fn into_document(self) -> Result<Document, StoreError> {
        let body: IndexMap<String, Box<RawValue>> = serde_json::from_slice(&self.body)?;
        let fields = body
            .into_iter()
            .map(|(name, text)| (name, ExactJson::from_stored(text)))
            .collect();

        Ok(Document {
            id: self.id,
            fields,
            version: self.version,
            created_at: self.created_at,
            updated_at: self.updated_at,
            creator: self.creator_id.or(self.guest_id),
            creator_email: self.email,
        })
    }
}

impl Store {
    pub async fn document(
        &self,
        set: &DataSet,
        collection: &Collection,
        id: &DocumentId,
    ) -> Result<Option<Document>, StoreError> {
        let collection_id = collection_id(&set.channel(), collection);
        let row = fetch_row(&self.readers, &collection_id, id).await?;
        row.map(DocumentRow::into_document).transpose()
    }

    /// Lists the collections of a data set that have documents.
    pub async fn collections(&self, set: &DataSet) -> Result<Vec<CollectionRow>, StoreError> {
        let collections = sqlx::query_as(
            "SELECT collections.*,
                    (SELECT COUNT(*) FROM (
                         SELECT 1 FROM documents
                         WHERE collection_id = collections.id AND guest_id IS NOT NULL LIMIT 1
                     ) AS found) AS has_guest_documents
             FROM collections WHERE channel_id = $1",
        )
        .bind(set.channel())
        .fetch_all(&self.readers)
        .await?;
        Ok(collections)
    }

    /// Deletes the data of deleted projects, a little at a time so that other writers get their
    /// turns.
    pub async fn purge_data(&self) -> Result<(), StoreError> {
        let closed: Vec<ChannelId> =
            sqlx::query_scalar("SELECT id FROM channels WHERE closed = 1 AND id LIKE 'data/%'")
                .fetch_all(&self.readers)
                .await?;

        for channel in &closed {
            let delete_documents = "
                DELETE FROM documents WHERE id IN (
                    SELECT documents.id
                    FROM collections JOIN documents ON collection_id = collections.id
                    WHERE channel_id = $1 LIMIT $2)";
            self.delete_in_batches(delete_documents, channel).await?;

            let delete_events = "
                DELETE FROM events
                WHERE channel_id = $1
                  AND seq IN (SELECT seq FROM events WHERE channel_id = $1 LIMIT $2)";
            self.delete_in_batches(delete_events, channel).await?;

            sqlx::query("DELETE FROM channels WHERE id = $1")
                .bind(channel)
                .execute(&self.writer)
                .await?;
        }

        Ok(())
    }

    /// Repeats a statement until it deletes nothing. It takes the channel and the size of a batch.
    async fn delete_in_batches(&self, sql: &'static str, channel: &ChannelId) -> sqlx::Result<()> {
        loop {
            let deleted = sqlx::query(sql)
                .bind(channel)
                .bind(limits::DELETE_BATCH_ROWS)
                .execute(&self.writer)
                .await?;
            if deleted.rows_affected() == 0 {
                return Ok(());
            }
        }
    }
}

/// Returns the id of a collection's row, in the data set that has this channel.
pub fn collection_id(channel: &ChannelId, collection: &Collection) -> String {
    format!("{}/{collection}", channel.as_str())
}

pub async fn fetch_row(
    db: impl AnyExecutor<'_>,
    collection_id: &str,
    id: &DocumentId,
) -> sqlx::Result<Option<DocumentRow>> {
    let sql =
        format!("SELECT {DOCUMENT_COLUMNS} FROM documents WHERE collection_id = $1 AND id = $2");
    sqlx::query_as(AssertSqlSafe(sql))
        .bind(collection_id)
        .bind(id)
        .fetch_optional(db)
        .await
}
