//! A reader is a cursor: catch up from the store, follow the news, go back to the store on any gap.

use std::sync::Arc;

use futures_util::Stream;
use tokio_util::task::AbortOnDropHandle;

use super::Events;
use crate::limits;
use crate::protocol::ids::{ChannelId, Epoch, Seq};
use crate::protocol::log::StoredEvent;
use crate::store::{Channel, Store, StoreError};

impl Events {
    /// Every event after `after`, once and in order, until the channel closes or is deleted. It holds one page at a time.
    pub fn follow(
        &self,
        channel: ChannelId,
        after: Seq,
    ) -> impl Stream<Item = Result<Arc<[StoredEvent]>, StoreError>> + use<> {
        let store = self.store.clone();
        // Watching starts before the first read, so a commit is in the read, in the news, or in both.
        let mut watch = self.watchers.watch(&channel, true);
        async_stream::try_stream! {
            let (mut cursor, mut birth) = (after, None);
            'store: while let Some((state, page)) = read(&store, &channel, cursor).await? {
                // A foreign channel with another epoch is a new one, under the id of one that has expired.
                if state.foreign && *birth.get_or_insert(state.epoch) != state.epoch {
                    break;
                }
                if let Some(last) = page.last() {
                    cursor = last.seq;
                    yield page.into();
                    if cursor < state.head {
                        continue;
                    }
                }
                if state.closed {
                    break;
                }
                while let Some(news) = watch.next().await.filter(|news| birth.is_none_or(|birth| birth == news.epoch)) {
                    if news.head > cursor {
                        let follows_on = news.events.first().is_some_and(|first| first.seq.0 - 1 == cursor.0);
                        if !follows_on || news.events.len() > limits::EVENT_PAGE {
                            continue 'store;
                        }
                        cursor = news.head;
                        yield news.events;
                    }
                    if news.closed {
                        break 'store;
                    }
                }
            }
        }
    }

    /// How many follow the channel in this process.
    pub fn readers(&self, channel: &ChannelId) -> usize {
        self.watchers.readers(channel)
    }

    pub fn all_readers(&self) -> usize {
        self.watchers.all_readers()
    }

    /// Returns when the channel has moved past `epoch`, in this process or another.
    pub async fn superseded(&self, channel: &ChannelId, epoch: Epoch) {
        let mut watch = self.watchers.watch(channel, false);
        if self
            .store
            .channel(channel)
            .await
            .is_ok_and(|state| state.is_none_or(|state| state.epoch > epoch))
        {
            return;
        }

        // Missed news does no harm here: epochs only rise, and the newest news is never the one dropped.
        while watch.next().await.is_none_or(|news| news.epoch <= epoch) {}
    }
}

/// The channel's state, and then a page of its events. It runs as a task of its own: a reader who stopped polling
/// in mid-query would otherwise keep one of the store's few connections from everybody else.
async fn read(
    store: &Store,
    channel: &ChannelId,
    after: Seq,
) -> Result<Option<(Channel, Vec<StoredEvent>)>, StoreError> {
    let store = store.clone();
    let channel = channel.clone();
    let task = tokio::spawn(async move {
        let Some(state) = store.channel(&channel).await? else {
            return Ok(None);
        };

        let page = if after < state.head {
            store.events(&channel, after, limits::EVENT_PAGE).await?
        } else {
            Vec::new()
        };
        Ok(Some((state, page)))
    });

    // It fails to join only when the runtime is shutting down.
    AbortOnDropHandle::new(task).await.unwrap_or(Ok(None))
}
