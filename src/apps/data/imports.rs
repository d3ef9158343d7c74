//! Imports many documents, empties a collection, and undoes either.
//!
//! An import is stored on a shelf a part at a time, so that other writers get their turns. One
//! short commit then makes all of it visible.

use std::collections::HashMap;

use serde_json::json;

use super::{DataError, OpenCollection};
use crate::apps::DataPermissions;
use crate::limits;
use crate::protocol::data::{DataSet, Document, DocumentError, ImportRow, document_body};
use crate::protocol::ids::{ChangeId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::store::{DataChange, Effect, ImportPurpose, Shelf, StoreError, unique_key};

impl OpenCollection {
    /// Checks rows against the types, and against each other for `unique`. Returns the documents
    /// that they would become, and stores nothing.
    pub fn check_import(&self, rows: &[ImportRow]) -> Result<Vec<Document>, DocumentError> {
        let requester = &self.permissions.requester;
        let now = now_millis();
        let unique = self.policy.unique_lookups();
        let mut first_lines = vec![HashMap::new(); unique.len()];

        let mut documents = Vec::<Document>::with_capacity(rows.len());
        for row in rows {
            let in_row = |error: DocumentError| error.in_row(row.line);
            let fields = self.policy.create(&row.fields, requester).map_err(in_row)?;
            document_body(&fields).map_err(in_row)?;

            let previous = documents.last().map(|last| &last.id);
            let mut document = Document::new(fields, requester.id().cloned(), now, previous);
            document.created_at = row.created_at.unwrap_or(now);

            for (lookups, lines) in unique.iter().zip(&mut first_lines) {
                if let Some(key) = unique_key(lookups, &document)
                    && let Some(line) = lines.insert(key, row.line)
                {
                    return Err(in_row(DocumentError::not_unique(lookups, Some(line))));
                }
            }
            documents.push(document);
        }
        Ok(documents)
    }

    /// Adds all of the rows as documents, or none. Returns the change, if it can be undone.
    pub async fn import(
        &self,
        rows: Vec<ImportRow>,
        purpose: ImportPurpose,
    ) -> Result<Option<ChangeId>, DataError> {
        let DataPermissions { storage, set, .. } = &self.permissions;
        let is_seeded =
            purpose == ImportPurpose::Seed && !storage.store.awaits_seed(set, self.name()).await?;
        if rows.is_empty() || is_seeded {
            return Ok(None);
        }

        let collection = self.clone();
        let checking = tokio::task::spawn_blocking(move || (collection.check_import(&rows), rows));
        let (documents, rows) = checking.await.map_err(StoreError::interrupted)?;
        let mut documents = documents?;
        self.restore_creators(&rows, &mut documents).await?;

        let shelf = self.shelf(ChangeId::generate());
        let details = json!({"documents": rows.len(), "change": shelf.change});
        let entry = self.audit_effect(AuditAction::DataImported, details);

        let mut result = self.permissions.shelve(&shelf, &documents, None).await;
        if result.is_ok() {
            let import = DataChange::Import {
                shelf: shelf.clone(),
                purpose,
            };
            result = self.permissions.commit(vec![import], entry).await.map(drop);
        }
        storage.store.delete_shelf(&shelf.change).await?;

        let name_row = |refusal| match refusal {
            DocumentError::InBatch { index, error } => error.in_row(rows[index].line),
            refusal => refusal,
        };
        result.map_err(|error| error.map_refusal(name_row))?;
        Ok((purpose == ImportPurpose::Import).then_some(shelf.change))
    }

    /// Takes every document out of the collection. They are kept for a while, for an undo.
    pub async fn empty(&self) -> Result<(), DataError> {
        let shelf = self.shelf(ChangeId::generate());
        let entry = self.audit_effect(AuditAction::DataEmptied, json!({"change": "delete"}));
        self.permissions
            .commit(vec![DataChange::Empty(shelf)], entry)
            .await?;
        Ok(())
    }

    /// Removes what an import added, or brings back what was emptied.
    pub async fn undo(&self, change: ChangeId) -> Result<(), DataError> {
        let entry = self.audit_effect(AuditAction::DataUndone, json!({"change": change}));
        self.settle(DataChange::Undo, change, entry).await
    }

    /// Makes a change final, so that emptied documents are deleted for good.
    pub async fn forget(&self, change: ChangeId) -> Result<(), DataError> {
        let entry = self.audit_effect(AuditAction::DataChanged, json!({"change": "forget"}));
        self.settle(DataChange::Forget, change, entry).await
    }

    /// Undoes or forgets a change, and deletes what that leaves on its shelf.
    async fn settle(
        &self,
        how: fn(Shelf) -> DataChange,
        change: ChangeId,
        entry: Option<Effect>,
    ) -> Result<(), DataError> {
        let changes = vec![how(self.shelf(change.clone()))];
        let result = self.permissions.commit(changes, entry).await;
        result.map_err(|error| error.map_refusal(DocumentError::without_index))?;

        Ok(self.permissions.storage.store.delete_shelf(&change).await?)
    }

    /// Gives each row of an export back to its creator, or to nobody if they have no account here.
    async fn restore_creators(
        &self,
        rows: &[ImportRow],
        documents: &mut [Document],
    ) -> Result<(), DataError> {
        if rows.iter().all(|row| row.creator_email.is_none()) {
            return Ok(());
        }

        let DataPermissions { storage, set, .. } = &self.permissions;
        let people = storage.store.possible_creators(&set.project).await?;
        for (row, document) in rows.iter().zip(documents) {
            if let Some(email) = &row.creator_email {
                document.creator = people.get(&email.trim().to_lowercase()).cloned();
            }
        }
        Ok(())
    }

    pub(super) fn shelf(&self, change: ChangeId) -> Shelf {
        let collection = self.name().clone();
        Shelf { change, collection }
    }
}

impl DataPermissions {
    /// Stores documents on a shelf. `source` is the data set that they are copied from, if any.
    pub(super) async fn shelve(
        &self,
        shelf: &Shelf,
        documents: &[Document],
        source: Option<&DataSet>,
    ) -> Result<(), DataError> {
        for (number, part) in documents.chunks(limits::SHELVED_AT_ONCE).enumerate() {
            let change = DataChange::Shelve {
                shelf: shelf.clone(),
                documents: part.to_vec(),
                source: source.cloned(),
            };

            let count_from_start = |refusal| match refusal {
                DocumentError::InBatch { index, error } => {
                    error.in_batch(number * limits::SHELVED_AT_ONCE + index)
                }
                refusal => refusal,
            };
            self.commit(vec![change], None)
                .await
                .map_err(|error| error.map_refusal(count_from_start))?;
        }
        Ok(())
    }
}
