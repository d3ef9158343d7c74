//! Reads single documents and collections, and purges the data of deleted projects.

use indexmap::IndexMap;
use serde_json::value::RawValue;
use sqlx::{AnyExecutor, FromRow};

use crate::limits;
use crate::protocol::data::{Collection, DataSet, Document, ExactJson};
use crate::protocol::ids::{ChannelId, DocumentId, UserId};
use crate::store::{Store, StoreError};

/// A collection that has documents, with their number and size.
#[derive(FromRow)]
pub struct CollectionRow {
    pub name: Collection,
    pub documents: i64,
    pub bytes: i64,
}

/// A row of `documents`, with its creator's email address.
#[derive(FromRow)]
pub struct DocumentRow {
    id: DocumentId,
    version: i64,
    creator_id: Option<UserId>,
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
            creator: self.creator_id,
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
        let collections = sqlx::query_as("SELECT * FROM collections WHERE channel_id = $1")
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
    sqlx::query_as(
        "SELECT documents.*, email FROM documents LEFT JOIN users ON users.id = creator_id
         WHERE collection_id = $1 AND documents.id = $2",
    )
    .bind(collection_id)
    .bind(id)
    .fetch_optional(db)
    .await
}
