//! The place where data sets are kept.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::lanes::Lanes;
use crate::blob::Blobs;
use crate::config::Config;
use crate::events::Events;
use crate::limits;
use crate::protocol::data::Document;
use crate::protocol::ids::{DocumentId, Seq};
use crate::store::Store;

/// How many bytes of changed documents are kept for the streams that have yet to send them.
const CHANGED_BYTES: u64 = 4 << 20;
/// About what a document takes in memory, besides its values.
const DOCUMENT_OVERHEAD: usize = 1024;

/// Weighs a changed document by its size.
#[derive(Clone)]
pub(super) struct BySize;

/// A database that keeps data sets: the server's own, or a browser check's throwaway one.
pub struct DataStorage {
    pub config: Arc<Config>,
    pub store: Store,
    /// The event log of that store, through which documents are written and followed.
    pub events: Events,
    /// Holds the bytes of files.
    pub blobs: Blobs,
    pub(super) lanes: Lanes,
    /// Each document as it was read for one event, so that all of its watchers share one query.
    pub(super) changed: Cache<(DocumentId, Seq), Option<Document>, BySize>,
}

impl DataStorage {
    pub fn new(config: Arc<Config>, store: Store, events: Events, blobs: Blobs) -> Arc<Self> {
        Arc::new(Self {
            lanes: Lanes::new(store.reader_count()),
            changed: Cache::with_weighter(limits::BATCH_WRITES, CHANGED_BYTES, BySize),
            config,
            store,
            events,
            blobs,
        })
    }
}

impl<Key> Weighter<Key, Option<Document>> for BySize {
    fn weight(&self, _: &Key, document: &Option<Document>) -> u64 {
        let values = document
            .iter()
            .flat_map(|document| document.fields.values());
        (DOCUMENT_OVERHEAD + values.map(|value| value.as_str().len()).sum::<usize>()) as u64
    }
}
