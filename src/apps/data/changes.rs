//! Tells a watcher of a change, as far as they may know of it.

use super::{DataError, OpenCollection};
use crate::apps::DataPermissions;
use crate::protocol::data::{
    DataEvent, DataStreamEvent, DocumentChange, DocumentScope, reader_mark,
};
use crate::protocol::ids::Seq;

impl DataPermissions {
    /// Runs a stream's check of its visitor's rights, in the data set's lane. Returns `None` if
    /// that is too busy.
    pub async fn recheck<T>(&self, check: impl Future<Output = Option<T>>) -> Option<T> {
        let _turn = self.storage.lanes.stream_turn(&self.set).await.ok()?;
        check.await
    }
}

impl OpenCollection {
    /// Returns what a reader is told of a change to this collection, or `None` if they may not know
    /// of it. A document is given as it is now, and left out if it is gone or no longer theirs.
    ///
    /// `live_seq` is the event's number, if it happened while the reader was watching. All such
    /// readers share one read of the document.
    pub async fn describe_change(
        &self,
        event: &DataEvent,
        live_seq: Option<Seq>,
    ) -> Result<Option<DataStreamEvent>, DataError> {
        let scope = self.read_scope();
        if scope == DocumentScope::None {
            return Ok(None);
        }

        let collection = self.name().clone();
        let DataEvent::Document {
            id,
            change,
            creator,
            dropped,
            ..
        } = event
        else {
            return Ok(Some(DataStreamEvent::Reset {
                collection: Some(collection),
            }));
        };

        let DataPermissions { storage, set, .. } = &self.permissions;
        let read = async {
            let _turn = storage.lanes.stream_turn(set).await?;
            Ok::<_, DataError>(storage.store.document(set, &collection, id).await?)
        };
        let stored = match live_seq {
            Some(seq) => {
                storage
                    .changed
                    .get_or_insert_async(&(id.clone(), seq), read)
                    .await?
            }
            None => read.await?,
        };

        let still_exists = stored.is_some();
        let document = stored.and_then(|stored| self.present_if_readable(stored));
        let mut change = *change;
        if let (None, DocumentScope::Personal(theirs)) = (&document, &scope) {
            let made_it = creator.is_some() && *creator == theirs.creator;
            let was_named = theirs
                .identities
                .iter()
                .any(|identity| dropped.contains(&reader_mark(id, identity)));
            if !made_it && !was_named {
                return Ok(None);
            }
            if still_exists {
                change = DocumentChange::Deleted;
            }
        }

        Ok(Some(DataStreamEvent::Document {
            collection,
            id: id.clone(),
            change,
            document: document.map(Box::new),
        }))
    }
}
