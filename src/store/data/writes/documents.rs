//! Creates, updates and deletes documents. A single write is a batch of one.
//!
//! The writes are first made in memory, one after the other, and then stored together.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::totals::Size;
use super::unique::changes_unique_key;
use super::work::Work;
use super::{DataWrite, DocumentOperation, DocumentWrite, in_batch, rows};
use crate::protocol::data::{
    Collection, CollectionPolicy, DataEvent, Document, DocumentChange, DocumentError, Fields,
    Requester, reader_mark,
};
use crate::protocol::ids::DocumentId;
use crate::store::CommitError;
use crate::store::data::documents::{collection_id, fetch_rows};
use crate::store::log::context::CommitContext;

/// The documents of one collection that a batch touches.
struct Touched {
    policy: CollectionPolicy,
    documents: IndexMap<DocumentId, TouchedDocument>,
}

struct TouchedDocument {
    /// The document as it is stored, with the bytes that it counts for. `None` if it is new.
    stored: Option<(Document, i64)>,
    /// The document as the writes so far have left it. `None` if they have deleted it.
    current: Option<Document>,
    /// The index of the last write to it.
    last_write: usize,
}

impl CommitContext<'_> {
    /// Makes a batch's writes, and returns the document as each left it, unless it deleted it.
    pub(super) async fn write_documents(
        &mut self,
        write: &DataWrite,
        writes: &[DocumentWrite],
    ) -> Result<Vec<Option<Document>>, CommitError> {
        let mut collections = self.load_touched(write, writes).await?;

        let mut results = Vec::with_capacity(writes.len());
        let mut work = Work::new(&write.requester);
        for (index, one) in writes.iter().enumerate() {
            let touched = &mut collections[&one.collection];
            let result = self
                .apply_in_memory(touched, &one.operation, &write.requester, index, &mut work)
                .await;
            results.push(result.map_err(|error| in_batch(error, index))?);
        }

        let mut growth = Size::default();
        for touched in collections.values() {
            growth += self.store_touched(touched).await?;
        }
        if growth.documents > 0
            || growth.bytes > 0
            || collections.values().any(Touched::adds_document)
        {
            self.check_limits(write, growth).await?;
        }

        let stored = collections
            .values()
            .flat_map(|touched| touched.documents.values());
        let old_files = stored
            .filter_map(|one| one.stored.as_ref())
            .flat_map(|(document, _)| document.files.values());
        let old_files: Vec<_> = old_files.collect();
        self.delete_unless_attached(&old_files).await?;

        Ok(results)
    }

    /// Reads the stored documents that the writes name.
    async fn load_touched(
        &mut self,
        write: &DataWrite,
        writes: &[DocumentWrite],
    ) -> Result<IndexMap<Collection, Touched>, CommitError> {
        let mut targets = IndexMap::<&Collection, Vec<&DocumentId>>::new();
        for one in writes {
            targets
                .entry(&one.collection)
                .or_default()
                .extend(one.operation.target());
        }

        let mut collections = IndexMap::new();
        for (collection, ids) in targets {
            let mut documents = IndexMap::new();
            if !ids.is_empty() {
                for row in
                    fetch_rows(&mut *self.db, &collection_id(self.id, collection), &ids).await?
                {
                    let bytes = row.bytes;
                    let document = row.into_document()?;
                    let touched = TouchedDocument {
                        current: Some(document.clone()),
                        stored: Some((document.clone(), bytes)),
                        last_write: 0,
                    };
                    documents.insert(document.id, touched);
                }
            }

            let policy = write.policy.collection(collection);
            collections.insert(collection.clone(), Touched { policy, documents });
        }
        Ok(collections)
    }

    /// Judges one write, makes it in `touched`, and logs it.
    async fn apply_in_memory(
        &mut self,
        touched: &mut Touched,
        operation: &DocumentOperation,
        requester: &Requester,
        index: usize,
        work: &mut Work,
    ) -> Result<Option<Document>, CommitError> {
        let policy = &touched.policy;
        let before = operation
            .target()
            .and_then(|id| touched.documents.get(id)?.current.as_ref());

        let (mut document, change) = match operation {
            DocumentOperation::Create { fields } => {
                let fields = policy.create(fields, requester)?;
                let previous = touched.documents.keys().last();
                let mut document =
                    Document::new(fields, requester.id().cloned(), self.now, previous);
                document.creator_email = requester
                    .visitor
                    .as_ref()
                    .map(|visitor| visitor.email.clone());
                (document, DocumentChange::Created)
            }
            DocumentOperation::Update {
                version,
                fields,
                mode,
                ..
            } => {
                let before = before.ok_or(DocumentError::Missing)?;
                policy.require_access(&policy.rule.update, "change", before, requester)?;
                require_version(before, *version)?;

                let document = Document {
                    fields: policy.update(before, fields, *mode, requester)?,
                    version: before.version + 1,
                    updated_at: self.now,
                    ..before.clone()
                };
                (document, DocumentChange::Updated)
            }
            DocumentOperation::Delete { version, .. } => {
                let before = before.ok_or(DocumentError::Missing)?;
                policy.require_access(&policy.rule.delete, "delete", before, requester)?;
                require_version(before, *version)?;

                let document = Document {
                    fields: Fields::new(),
                    ..before.clone()
                };
                (document, DocumentChange::Deleted)
            }
        };

        let no_fields = Fields::new();
        let old_fields = before.map_or(&no_fields, |before| &before.fields);
        work.add(before, &document)?;
        self.attach_files(policy, old_fields, &mut document, requester)
            .await?;
        self.append(change_event(policy, old_fields, &document, change));

        let entry = touched
            .documents
            .entry(document.id.clone())
            .or_insert(TouchedDocument {
                stored: None,
                current: None,
                last_write: index,
            });
        entry.current = (change != DocumentChange::Deleted).then_some(document);
        entry.last_write = index;
        Ok(entry.current.clone())
    }

    /// Stores what the writes made of one collection, and returns how much it grew.
    async fn store_touched(&mut self, touched: &Touched) -> Result<Size, CommitError> {
        let Touched { policy, documents } = touched;
        let id = collection_id(self.id, &policy.name);

        let mut growth = Size::default();
        let mut deleted = Vec::new();
        let mut saved = Vec::new();
        let mut newly_keyed = Vec::new();
        for (document_id, one) in documents {
            if let Some((_, bytes)) = &one.stored {
                growth += Size {
                    documents: -1,
                    bytes: -bytes,
                };
            }

            let Some(document) = &one.current else {
                deleted.push(document_id);
                continue;
            };
            saved.push(document);

            let before = one.stored.as_ref().map(|(before, _)| before);
            if changes_unique_key(policy, before, document) {
                newly_keyed.push(document);
            }
        }

        let rows = rows::prepare(&saved)?;
        growth += Size::of(&rows);
        self.resize(&id, &policy.name, growth, None).await?;
        self.delete_rows(&deleted).await?;
        self.save_rows(&id, &id, &rows).await?;
        if !deleted.is_empty() {
            self.drop_if_empty(&id).await?;
        }

        if let Some((document, error)) = self.find_duplicate(policy, &newly_keyed).await? {
            return Err(error.in_batch(documents[&document].last_write).into());
        }
        Ok(growth)
    }
}

impl Touched {
    fn adds_document(&self) -> bool {
        self.documents.values().any(|one| one.stored.is_none())
    }
}

fn require_version(document: &Document, expected: Option<i64>) -> Result<(), DocumentError> {
    if expected.is_some_and(|expected| expected != document.version) {
        return Err(DocumentError::Conflict(document.version));
    }
    Ok(())
}

/// Returns the event for a change. `document` has no fields if it was deleted.
fn change_event(
    policy: &CollectionPolicy,
    old_fields: &Fields,
    document: &Document,
    change: DocumentChange,
) -> DataEvent {
    let readers = HashSet::<String>::from_iter(policy.named_readers(&document.fields));
    let mut dropped = policy.named_readers(old_fields);
    dropped.retain(|person| !readers.contains(person));

    DataEvent::Document {
        collection: policy.name.clone(),
        id: document.id.clone(),
        change,
        creator: document.creator.clone(),
        dropped: dropped
            .iter()
            .map(|person| reader_mark(&document.id, person))
            .collect(),
    }
}
