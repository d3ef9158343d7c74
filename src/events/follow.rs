//! A reader is a cursor: catch up from the store, follow the news, go back to the store on any gap.

use std::sync::Arc;

use futures_util::Stream;

use super::Events;
use crate::limits;
use crate::protocol::{ChannelId, Epoch, Seq, StoredEvent};
use crate::store::StoreError;

impl Events {
    /// Every event after `after`, once and in order, until the channel closes. It holds one batch at a time.
    pub fn follow(
        &self,
        channel: ChannelId,
        after: Seq,
    ) -> impl Stream<Item = Result<Arc<[StoredEvent]>, StoreError>> + use<> {
        let store = self.store.clone();
        // Watching starts before the first read, so a commit is in the read, in the news, or in both.
        let mut watch = self.watchers.watch(&channel);
        async_stream::try_stream! {
            let mut cursor = after;
            'store: while let Some(state) = store.channel(&channel).await? {
                while cursor < state.head {
                    let page = store.events(&channel, cursor, limits::EVENT_PAGE).await?;
                    let Some(last) = page.last() else { break };
                    cursor = last.seq;
                    yield page.into();
                }
                if state.closed {
                    break;
                }
                while let Some(news) = watch.next().await {
                    if news.head > cursor {
                        if news.events.first().is_none_or(|first| first.seq.0 - 1 != cursor.0) {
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

    /// Returns when the channel has moved past `epoch`, in this process or another.
    pub async fn superseded(&self, channel: &ChannelId, epoch: Epoch) {
        let mut watch = self.watchers.watch(channel);
        if self.store.channel(channel).await.is_ok_and(|state| state.is_none_or(|state| state.epoch > epoch)) {
            return;
        }
        // Missed news does no harm here: epochs only rise, and the newest news is never the one dropped.
        while watch.next().await.is_none_or(|news| news.epoch <= epoch) {}
    }
}
