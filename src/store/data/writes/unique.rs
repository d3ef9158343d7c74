//! Enforces `unique`.
//!
//! There is no table of taken values to keep in step with data.json. The documents are stored
//! first, and the index is then asked for others with the same values, under the channel's lock.

use std::collections::HashMap;

use crate::limits;
use crate::protocol::data::{
    CollectionPolicy, Condition, Document, DocumentError, DocumentScope, Filter, Lookup,
};
use crate::protocol::ids::DocumentId;
use crate::store::CommitError;
use crate::store::data::documents::collection_id;
use crate::store::data::index::exact_key;
use crate::store::data::selection::Selection;
use crate::store::log::context::CommitContext;

/// What two documents may not share: a key for each field of one `unique` list.
type UniqueKey = Vec<Vec<u8>>;

/// Returns a document's key for a `unique` list, or `None` if it lacks one of the values.
pub fn unique_key(lookups: &[Lookup], document: &Document) -> Option<UniqueKey> {
    lookups
        .iter()
        .map(|lookup| Some(exact_key(&lookup.value(document)?)))
        .collect()
}

/// Returns whether a write gives a document a key that it did not have. Only such a write is
/// checked, so documents that were alike before the rule came can still be edited.
pub fn changes_unique_key(
    policy: &CollectionPolicy,
    before: Option<&Document>,
    after: &Document,
) -> bool {
    policy.unique_lookups().iter().any(|lookups| {
        let key = unique_key(lookups, after);
        key.is_some() && key != before.and_then(|before| unique_key(lookups, before))
    })
}

impl CommitContext<'_> {
    /// Returns the first of these stored documents that has another's key, with its refusal.
    pub(super) async fn find_duplicate(
        &mut self,
        policy: &CollectionPolicy,
        documents: &[&Document],
    ) -> Result<Option<(DocumentId, DocumentError)>, CommitError> {
        let selection = Selection {
            collection_id: collection_id(self.id, &policy.name),
            scope: DocumentScope::All,
        };

        for lookups in policy.unique_lookups() {
            for chunk in documents.chunks(limits::DOCUMENT_PAGE) {
                let mut holders = HashMap::<UniqueKey, u32>::new();
                let count = |candidate: Document| {
                    if let Some(key) = unique_key(&lookups, &candidate) {
                        *holders.entry(key).or_default() += 1;
                    }
                };
                selection
                    .scan_candidates(
                        &mut *self.db,
                        self.dialect,
                        &same_values(&lookups, chunk),
                        count,
                    )
                    .await?;

                if let Some(document) = first_to_repeat(&lookups, chunk, holders) {
                    let error = DocumentError::not_unique(&lookups, None);
                    return Ok(Some((document.id.clone(), error)));
                }
            }
        }
        Ok(None)
    }
}

/// Returns the first of `documents` whose key an earlier one has, or one that is not among them.
/// `holders` counts all that have each key, these included.
fn first_to_repeat<'a>(
    lookups: &[Lookup],
    documents: &[&'a Document],
    mut holders: HashMap<UniqueKey, u32>,
) -> Option<&'a Document> {
    // Going backwards, each document is compared with those that are left without the later ones.
    let mut first = None;
    for &document in documents.iter().rev() {
        if let Some(count) = unique_key(lookups, document).and_then(|key| holders.get_mut(&key)) {
            if *count > 1 {
                first = Some(document);
            }
            *count = count.saturating_sub(1);
        }
    }
    first
}

/// Returns a filter for the documents that have, in each field, a value of one of `documents`.
fn same_values(lookups: &[Lookup], documents: &[&Document]) -> Filter {
    let conditions = lookups.iter().map(|lookup| {
        let values: Vec<_> = documents
            .iter()
            .filter_map(|document| lookup.value(document))
            .collect();

        // A default keeps the query from using the index, and matters only if it is looked for.
        let mut lookup = lookup.clone();
        let default = lookup
            .fallback
            .as_ref()
            .and_then(|value| lookup.comparable(value));
        let condition = Condition::OneOf(values);
        if !condition.is_met_by(default.as_ref()) {
            lookup.fallback = None;
        }
        (lookup, condition)
    });

    Filter {
        conditions: conditions.collect(),
        words: Vec::new(),
    }
}
