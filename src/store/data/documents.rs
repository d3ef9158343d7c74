//! Reads single documents, and what a data set holds.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::value::RawValue;
use sqlx::{AnyExecutor, AssertSqlSafe, FromRow};

use super::selection::Parameters;
use crate::limits;
use crate::protocol::data::{ChangeKind, Collection, DataSet, Document, ExactJson, UndoableChange};
use crate::protocol::ids::{ChangeId, ChannelId, DocumentId, ProjectId, UserId, now_millis};
use crate::protocol::sites::ViewAs;
use crate::store::db::columns::Flag;
use crate::store::db::millis;
use crate::store::{Store, StoreError};

/// The columns of a [`DocumentRow`] but its `email`, in a query of `documents`.
pub const DOCUMENT_COLUMNS: &str = "
    documents.id, version, COALESCE(creator_id, guest_id) AS creator, created_at, updated_at,
    bytes, body, files";

/// The `email` of a [`DocumentRow`], which takes another lookup.
pub const CREATOR_EMAIL: &str = "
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
    creator: Option<UserId>,
    #[sqlx(default)]
    email: Option<String>,
    created_at: i64,
    updated_at: i64,
    /// What the document counts for against the size limit.
    pub bytes: i64,
    body: Vec<u8>,
    files: Option<String>,
}

#[derive(FromRow)]
struct ChangeRow {
    id: ChangeId,
    collection: Collection,
    kind: ChangeKind,
    documents: i64,
    created_at: i64,
}

impl DocumentRow {
    /// Returns the document as it is stored: each field under the name it was written with.
    pub fn into_document(self) -> Result<Document, StoreError> {
        let body: IndexMap<String, Box<RawValue>> = serde_json::from_slice(&self.body)?;
        let fields = body
            .into_iter()
            .map(|(name, text)| (name, ExactJson::from_stored(text)))
            .collect();
        let files = self
            .files
            .as_deref()
            .map(serde_json::from_str)
            .transpose()?;

        // Whoever the preview was viewed as has an address, but no account.
        let made_up = self.creator.as_ref().and_then(ViewAs::visitor_with_id);
        let creator_email = self.email.or(made_up.map(|visitor| visitor.email));

        Ok(Document {
            id: self.id,
            fields,
            version: self.version,
            created_at: self.created_at,
            updated_at: self.updated_at,
            creator: self.creator,
            creator_email,
            files: files.unwrap_or_default(),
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
        let row = fetch_rows(&self.readers, &collection_id, &[id])
            .await?
            .pop();
        row.map(DocumentRow::into_document).transpose()
    }

    /// Lists the collections of a data set that have documents.
    pub async fn collections(&self, set: &DataSet) -> Result<Vec<CollectionRow>, StoreError> {
        self.collections_where(set, "shelved_at IS NULL").await
    }

    /// Lists the emptied documents of a data set that an undo can bring back, by collection. A
    /// collection is listed once for each time that it was emptied.
    pub async fn emptied_collections(
        &self,
        set: &DataSet,
    ) -> Result<Vec<CollectionRow>, StoreError> {
        self.collections_where(
            set,
            "id IN (SELECT id FROM data_changes WHERE channel_id = $1)",
        )
        .await
    }

    async fn collections_where(
        &self,
        set: &DataSet,
        condition: &'static str,
    ) -> Result<Vec<CollectionRow>, StoreError> {
        let sql = format!(
            "SELECT collections.*,
                    (SELECT COUNT(*) FROM (
                         SELECT 1 FROM documents
                         WHERE collection_id = collections.id AND guest_id IS NOT NULL LIMIT 1
                     ) AS found) AS has_guest_documents
             FROM collections WHERE channel_id = $1 AND {condition} ORDER BY id"
        );
        let collections = sqlx::query_as(AssertSqlSafe(sql))
            .bind(set.channel())
            .fetch_all(&self.readers)
            .await?;
        Ok(collections)
    }

    /// Lists the changes of a data set that can be undone, newest first.
    pub async fn undoable_changes(&self, set: &DataSet) -> Result<Vec<UndoableChange>, StoreError> {
        let lifetime = millis(limits::UNDO_LIFETIME);
        let rows: Vec<ChangeRow> = sqlx::query_as(
            "SELECT * FROM data_changes WHERE channel_id = $1 AND created_at > $2 ORDER BY id DESC",
        )
        .bind(set.channel())
        .bind(now_millis() - lifetime)
        .fetch_all(&self.readers)
        .await?;

        let changes = rows.into_iter().map(|row| UndoableChange {
            id: row.id,
            collection: row.collection,
            kind: row.kind,
            documents: row.documents,
            at: row.created_at,
            expires_at: row.created_at + lifetime,
        });
        Ok(changes.collect())
    }

    /// Returns whether a seed may still fill a collection: none has, and it holds no document.
    pub async fn awaits_seed(
        &self,
        set: &DataSet,
        collection: &Collection,
    ) -> Result<bool, StoreError> {
        let channel = set.channel();
        let found = sqlx::query(
            "SELECT 1 FROM seeded_collections WHERE channel_id = $1 AND collection = $2
             UNION ALL SELECT 1 FROM collections WHERE id = $3",
        )
        .bind(&channel)
        .bind(collection)
        .bind(collection_id(&channel, collection))
        .fetch_all(&self.readers)
        .await?;
        Ok(found.is_empty())
    }

    /// Returns the id of everybody who can have made a project's documents, by their address: the
    /// members, and the app's guests whose address is verified.
    pub async fn possible_creators(
        &self,
        project: &ProjectId,
    ) -> Result<HashMap<String, UserId>, StoreError> {
        // A member comes last, and so replaces a guest who has the same address.
        let people: Vec<(String, UserId, i64)> = sqlx::query_as(
            "SELECT email, id, CAST(0 AS BIGINT) AS is_member FROM guests
             WHERE project_id = $1 AND verified = 1
             UNION ALL SELECT email, id, 1 FROM users ORDER BY is_member",
        )
        .bind(project)
        .fetch_all(&self.readers)
        .await?;
        Ok(people
            .into_iter()
            .map(|(email, id, _)| (email, id))
            .collect())
    }

    /// Returns how many queries the store can run at once.
    pub fn reader_count(&self) -> usize {
        self.readers.options().get_max_connections() as usize
    }
}

/// Returns the id of a collection's row, in the data set that has this channel.
pub fn collection_id(channel: &ChannelId, collection: &Collection) -> String {
    format!("{}/{collection}", channel.as_str())
}

/// Reads those of the documents `ids` that are in a collection.
pub async fn fetch_rows(
    db: impl AnyExecutor<'_>,
    collection_id: &str,
    ids: &[&DocumentId],
) -> sqlx::Result<Vec<DocumentRow>> {
    let mut parameters = Parameters::default();
    let collection = parameters.add(collection_id)?;
    // PostgreSQL refuses a text with a NUL in it, which is no document's id.
    let list = parameters.add_list(ids.iter().map(|id| id.as_str().replace('\0', " ")))?;

    let sql = format!(
        "SELECT {DOCUMENT_COLUMNS}, {CREATOR_EMAIL} FROM documents
         WHERE collection_id = {collection} AND id IN ({list})"
    );
    sqlx::query_as_with(AssertSqlSafe(sql), parameters.0)
        .persistent(ids.len() == 1)
        .fetch_all(db)
        .await
}
