//! Imports, empties and undoes, by moving documents between a collection and its shelves.

use sqlx::{AssertSqlSafe, FromRow};

use super::totals::Size;
use super::{DataWrite, ImportPurpose, Shelf, in_batch, rows};
use crate::limits;
use crate::protocol::data::{
    ChangeKind, DataSet, Document, DocumentError, DocumentScope, Fields, Filter,
};
use crate::protocol::ids::ChangeId;
use crate::store::CommitError;
use crate::store::data::documents::collection_id;
use crate::store::data::selection::Selection;
use crate::store::db::millis;
use crate::store::log::context::CommitContext;

/// Picks the documents of a collection or a shelf and, if the second argument is given, of one import.
const IN_PLACE: &str = "collection_id = $1 AND ($2 IS NULL OR import_id = $2)";

/// The `import_id` of the documents that were copied from the preview.
const COPY_MARK: &str = "copy";

/// What a move of documents took along.
#[derive(FromRow)]
struct Moved {
    #[sqlx(flatten)]
    size: Size,
    /// The highest version of any of them.
    version: i64,
}

impl CommitContext<'_> {
    /// Stores new documents on a shelf. Their fields have been checked, but not their files.
    pub(super) async fn shelve(
        &mut self,
        write: &DataWrite,
        shelf: &Shelf,
        documents: &[Document],
        source: Option<&DataSet>,
    ) -> Result<(), CommitError> {
        let policy = write.policy.collection(&shelf.collection);
        let mut documents = documents.to_vec();
        for (index, document) in documents.iter_mut().enumerate() {
            if let Some(source) = source {
                self.copy_files(source, document).await?;
            } else {
                let attached = self
                    .attach_files(&policy, &Fields::new(), document, &write.requester)
                    .await;
                attached.map_err(|error| in_batch(error, index))?;
            }
        }

        let rows = rows::prepare(&Vec::from_iter(&documents))?;
        let growth = Size::of(&rows);
        let place = shelf.change.as_str();
        self.resize(place, &shelf.collection, growth, Some(self.now))
            .await?;
        self.check_limits(write, growth).await?;

        let collection_id = collection_id(self.id, &shelf.collection);
        Ok(self.save_rows(&collection_id, place, &rows).await?)
    }

    pub(super) async fn import(
        &mut self,
        write: &DataWrite,
        shelf: &Shelf,
        purpose: ImportPurpose,
    ) -> Result<(), CommitError> {
        if purpose == ImportPurpose::Seed && !self.claim_seed(shelf).await? {
            return Ok(());
        }

        let copy_mark = ChangeId::from(COPY_MARK.to_owned());
        let import_id = match purpose {
            ImportPurpose::Import => Some(&shelf.change),
            ImportPurpose::Copy => Some(&copy_mark),
            ImportPurpose::Seed => None,
        };
        let size = self
            .unshelve(write, shelf, import_id, purpose != ImportPurpose::Copy)
            .await?;
        if purpose == ImportPurpose::Import {
            self.record_change(shelf, ChangeKind::Import, size).await?;
        }
        Ok(())
    }

    pub(super) async fn empty(&mut self, shelf: &Shelf) -> Result<(), CommitError> {
        let moved = self.move_to_shelf(shelf, None).await?;
        Ok(self
            .record_change(shelf, ChangeKind::Empty, moved.size)
            .await?)
    }

    pub(super) async fn withdraw_copy(&mut self, shelf: &Shelf) -> sqlx::Result<()> {
        self.move_to_shelf(shelf, Some(&COPY_MARK.to_owned().into()))
            .await?;
        Ok(())
    }

    pub(super) async fn undo(
        &mut self,
        write: &DataWrite,
        shelf: &Shelf,
    ) -> Result<(), CommitError> {
        if self.take_change(shelf).await? == ChangeKind::Empty {
            self.unshelve(write, shelf, None, true).await?;
            return Ok(());
        }

        // The file can be imported again, but nothing else would bring back the edits made since.
        let moved = self.move_to_shelf(shelf, Some(&shelf.change)).await?;
        if moved.version > 1 {
            self.record_change(shelf, ChangeKind::Empty, moved.size)
                .await?;
        }
        Ok(())
    }

    /// Removes a change from those that can be undone, and returns what it did.
    pub(super) async fn take_change(&mut self, shelf: &Shelf) -> Result<ChangeKind, CommitError> {
        let kinds: Vec<ChangeKind> = sqlx::query_scalar(
            "DELETE FROM data_changes
             WHERE id = $1 AND channel_id = $2 AND collection = $3 AND created_at > $4
             RETURNING kind",
        )
        .bind(&shelf.change)
        .bind(self.id)
        .bind(&shelf.collection)
        .bind(self.now - millis(limits::UNDO_LIFETIME))
        .fetch_all(&mut *self.db)
        .await?;
        Ok(*kinds.first().ok_or(DocumentError::NoSuchChange)?)
    }

    /// Records that a change can be undone, unless it moved nothing. The oldest ones make room.
    async fn record_change(
        &mut self,
        shelf: &Shelf,
        kind: ChangeKind,
        size: Size,
    ) -> sqlx::Result<()> {
        if size.documents == 0 {
            return Ok(());
        }

        sqlx::query(
            "INSERT INTO data_changes (id, channel_id, collection, kind, documents, created_at)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(&shelf.change)
        .bind(self.id)
        .bind(&shelf.collection)
        .bind(kind)
        .bind(size.documents)
        .bind(self.now)
        .execute(&mut *self.db)
        .await?;

        sqlx::query(
            "DELETE FROM data_changes WHERE channel_id = $1 AND id NOT IN (
                 SELECT id FROM data_changes WHERE channel_id = $1
                 ORDER BY created_at DESC, id DESC LIMIT $2)",
        )
        .bind(self.id)
        .bind(limits::UNDOABLE_CHANGES)
        .execute(&mut *self.db)
        .await?;
        Ok(())
    }

    /// Marks a collection as seeded. Returns false if it was already, or has documents.
    async fn claim_seed(&mut self, shelf: &Shelf) -> sqlx::Result<bool> {
        let claimed = sqlx::query(
            "INSERT INTO seeded_collections (channel_id, collection)
             SELECT $1, $2 WHERE NOT EXISTS (SELECT 1 FROM collections WHERE id = $3)
             ON CONFLICT DO NOTHING",
        )
        .bind(self.id)
        .bind(&shelf.collection)
        .bind(collection_id(self.id, &shelf.collection))
        .execute(&mut *self.db)
        .await?;
        Ok(claimed.rows_affected() > 0)
    }

    /// Moves a shelf's documents into their collection, if the limits allow that, and marks them
    /// with `import_id` if it is given.
    async fn unshelve(
        &mut self,
        write: &DataWrite,
        shelf: &Shelf,
        import_id: Option<&ChangeId>,
        checks_unique: bool,
    ) -> Result<Size, CommitError> {
        let policy = write.policy.collection(&shelf.collection);
        let from = shelf.change.as_str();
        let to = collection_id(self.id, &shelf.collection);

        let size = self.measure(from, None).await?.size;
        let mut arrivals = Vec::new();
        // In an empty collection, the documents can clash only with each other, as they always did.
        if checks_unique
            && !policy.schema.unique.is_empty()
            && self.measure(&to, None).await?.size.documents > 0
        {
            let selection = Selection {
                collection_id: from.to_owned(),
                scope: DocumentScope::All,
            };
            let keep = |document| arrivals.push(document);
            selection
                .scan_candidates(&mut *self.db, self.dialect, &Filter::default(), keep)
                .await?;
            arrivals.sort_by(|one: &Document, other| one.id.cmp(&other.id));
        }

        self.resize(&to, &shelf.collection, size, None).await?;
        self.drop_if_empty(&to).await?;
        self.check_limits(write, size).await?;
        sqlx::query(
            "UPDATE documents SET collection_id = $2, import_id = COALESCE($3, import_id)
             WHERE collection_id = $1",
        )
        .bind(from)
        .bind(&to)
        .bind(import_id)
        .execute(&mut *self.db)
        .await?;
        self.resize(from, &shelf.collection, -size, Some(self.now))
            .await?;
        self.drop_if_empty(from).await?;

        if let Some((document, error)) = self
            .find_duplicate(&policy, &Vec::from_iter(&arrivals))
            .await?
        {
            let index = arrivals.iter().filter(|other| other.id < document).count();
            return Err(error.in_batch(index).into());
        }
        self.log_reset(&shelf.collection);
        Ok(size)
    }

    /// Moves a collection's documents to a shelf: all of them, or those of one import.
    async fn move_to_shelf(
        &mut self,
        shelf: &Shelf,
        import_id: Option<&ChangeId>,
    ) -> sqlx::Result<Moved> {
        let from = collection_id(self.id, &shelf.collection);
        let to = shelf.change.as_str();
        self.log_reset(&shelf.collection);

        let moved = self.measure(&from, import_id).await?;
        if moved.size.documents == 0 {
            return Ok(moved);
        }

        self.resize(to, &shelf.collection, moved.size, Some(self.now))
            .await?;
        let sql = format!("UPDATE documents SET collection_id = $3 WHERE {IN_PLACE}");
        sqlx::query(AssertSqlSafe(sql))
            .bind(&from)
            .bind(import_id)
            .bind(to)
            .execute(&mut *self.db)
            .await?;
        self.resize(&from, &shelf.collection, -moved.size, None)
            .await?;
        self.drop_if_empty(&from).await?;
        Ok(moved)
    }

    /// Measures the documents of a collection or a shelf: all of them, or those of one import.
    async fn measure(&mut self, place: &str, import_id: Option<&ChangeId>) -> sqlx::Result<Moved> {
        let sql = format!(
            "SELECT COUNT(*) AS documents, CAST(COALESCE(SUM(bytes), 0) AS BIGINT) AS bytes,
                    COALESCE(MAX(version), 0) AS version
             FROM documents WHERE {IN_PLACE}"
        );
        sqlx::query_as(AssertSqlSafe(sql))
            .bind(place)
            .bind(import_id)
            .fetch_one(&mut *self.db)
            .await
    }
}
