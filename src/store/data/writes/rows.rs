//! Stores and deletes the rows of many documents at once, with their index and their files.

use crate::limits;
use crate::protocol::data::{Document, DocumentError, document_body, people_in, searchable_text};
use crate::protocol::ids::DocumentId;
use crate::protocol::text::to_json;
use crate::store::data::index;
use crate::store::db::bulk;
use crate::store::log::context::CommitContext;

/// A creator is stored as a member's id or, if they are no member, as a guest's.
const ROW: &str = "(?, ?, ?, (SELECT id FROM users WHERE id = ?),
                    (SELECT ? WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = ?)),
                    ?, ?, ?, ?, ?, ?)";

/// A document that is ready to be stored.
pub struct Row<'a> {
    document: &'a Document,
    body: String,
    /// What it counts for against the size limit.
    pub bytes: i64,
}

/// Checks that documents can be stored, and measures them.
pub fn prepare<'a>(documents: &[&'a Document]) -> Result<Vec<Row<'a>>, DocumentError> {
    let mut rows = Vec::with_capacity(documents.len());
    for &document in documents {
        let body = document_body(&document.fields)?;

        let bytes = (body.len() + index_size(document) * limits::FIELD_BYTES) as i64;
        rows.push(Row {
            document,
            body,
            bytes,
        });
    }
    Ok(rows)
}

/// Counts a document's fields, with each person in a list as one, since each has a row in the index.
pub fn index_size(document: &Document) -> usize {
    document
        .fields
        .values()
        .map(|value| people_in(value).len().max(1))
        .sum()
}

impl CommitContext<'_> {
    /// Stores new and changed documents of the collection `collection_id`. They go into `place`,
    /// which is that collection or one of its shelves.
    pub(super) async fn save_rows(
        &mut self,
        collection_id: &str,
        place: &str,
        rows: &[Row<'_>],
    ) -> sqlx::Result<()> {
        for chunk in bulk::chunks(rows) {
            self.upsert(place, chunk).await?;
        }

        let documents: Vec<_> = rows.iter().map(|row| row.document).collect();
        let mut changed = documents.clone();
        changed.retain(|document| document.version > 1);
        let changed: Vec<_> = changed.iter().map(|document| &document.id).collect();
        index::remove(self.db, self.dialect, &changed).await?;
        let unlink = "DELETE FROM document_files WHERE document_id IN";
        bulk::execute_for_ids(self.db, self.dialect, unlink, &changed).await?;

        let mut index_rows = Vec::new();
        for document in documents {
            index_rows.extend(index::index_rows(collection_id, document));
            self.link_files(document).await?;
        }
        index::insert(self.db, self.dialect, &index_rows).await
    }

    pub(super) async fn delete_rows(&mut self, ids: &[&DocumentId]) -> sqlx::Result<()> {
        bulk::execute_for_ids(
            self.db,
            self.dialect,
            "DELETE FROM documents WHERE id IN",
            ids,
        )
        .await
    }

    async fn upsert(&mut self, place: &str, rows: &[Row<'_>]) -> sqlx::Result<()> {
        let sql = format!(
            "INSERT INTO documents (id, collection_id, version, creator_id, guest_id, created_at,
                                    updated_at, bytes, body, words, files)
             VALUES {}
             ON CONFLICT (id) DO UPDATE
             SET version = excluded.version, updated_at = excluded.updated_at,
                 bytes = excluded.bytes, body = excluded.body, words = excluded.words,
                 files = excluded.files",
            bulk::repeat_row(ROW, rows.len())
        );

        let mut query = sqlx::query(bulk::adapt_placeholders(self.dialect, sql));
        for Row {
            document,
            body,
            bytes,
        } in rows
        {
            query = query
                .bind(&document.id)
                .bind(place)
                .bind(document.version)
                .bind(&document.creator)
                .bind(&document.creator)
                .bind(&document.creator)
                .bind(document.created_at)
                .bind(document.updated_at)
                .bind(bytes)
                .bind(body.as_bytes())
                .bind(searchable_text(document))
                .bind((!document.files.is_empty()).then(|| to_json(&document.files)));
        }
        query.execute(&mut *self.db).await?;
        Ok(())
    }
}
