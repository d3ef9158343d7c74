//! Follows a channel.
//!
//! A reader is a cursor. It catches up from the store, follows live updates, and goes back to the
//! store on any gap.

use std::sync::Arc;

use futures_util::Stream;
use tokio_util::task::AbortOnDropHandle;

use super::Events;
use super::watch::{Update, Watch, WatchKind};
use crate::limits;
use crate::protocol::ids::{ChannelId, Epoch, Seq};
use crate::protocol::log::StoredEvent;
use crate::store::{Channel, Store, StoreError};

type Page = Arc<[StoredEvent]>;

impl Events {
    /// Streams every event after `after`, once and in order, until the channel closes or is
    /// deleted. The stream holds one page at a time.
    pub fn follow(
        &self,
        channel: ChannelId,
        after: Seq,
    ) -> impl Stream<Item = Result<Page, StoreError>> + use<> {
        let mut reader = Reader {
            store: self.store.clone(),
            // Watching starts before the first read, so each commit is in the read, in an update,
            // or in both.
            watch: self.watchers.watch(&channel, WatchKind::Reader),
            channel,
            cursor: after,
            foreign_epoch: None,
            mode: Mode::CatchingUp,
        };

        async_stream::try_stream! {
            while let Some(page) = reader.next_page().await? {
                yield page;
            }
        }
    }

    /// Counts the readers of a channel in this process.
    pub fn reader_count(&self, channel: &ChannelId) -> usize {
        self.watchers.reader_count(channel)
    }

    /// Counts the readers of all channels in this process.
    pub fn total_reader_count(&self) -> usize {
        self.watchers.total_reader_count()
    }

    /// Waits until the channel has moved past `epoch`, in this process or another.
    pub async fn superseded(&self, channel: &ChannelId, epoch: Epoch) {
        let mut watch = self.watchers.watch(channel, WatchKind::Fence);
        match self.store.channel(channel).await {
            Ok(None) => return,
            Ok(Some(state)) if state.epoch > epoch => return,
            // If the read failed, polling still finds any change.
            Ok(Some(_)) | Err(_) => {}
        }

        // A missed update does no harm here: epochs only rise, and the newest update is never the
        // one that is dropped.
        while watch
            .next()
            .await
            .is_none_or(|update| update.epoch <= epoch)
        {}
    }
}

struct Reader {
    store: Store,
    watch: Watch,
    channel: ChannelId,
    /// The last event that was returned.
    cursor: Seq,
    /// A foreign channel's epoch when it was first read. Any other epoch means a new channel, under
    /// the id of this one, which has expired.
    foreign_epoch: Option<Epoch>,
    mode: Mode,
}

/// Where a reader gets its next events.
enum Mode {
    CatchingUp,
    Live,
    Finished,
}

impl Reader {
    /// Waits for the next events. Returns `None` once the channel has closed or is gone.
    async fn next_page(&mut self) -> Result<Option<Page>, StoreError> {
        loop {
            let page = match self.mode {
                Mode::CatchingUp => self.catch_up().await?,
                Mode::Live => {
                    let update = self.watch.next().await;
                    self.take_update(update)
                }
                Mode::Finished => return Ok(None),
            };

            if page.is_some() {
                return Ok(page);
            }
        }
    }

    /// Reads one page from the store, and goes live if that reaches the channel's head.
    async fn catch_up(&mut self) -> Result<Option<Page>, StoreError> {
        let Some((state, page)) = read_page(&self.store, &self.channel, self.cursor).await? else {
            self.mode = Mode::Finished;
            return Ok(None);
        };
        if state.foreign && *self.foreign_epoch.get_or_insert(state.epoch) != state.epoch {
            self.mode = Mode::Finished;
            return Ok(None);
        }

        self.mode = if state.closed {
            Mode::Finished
        } else {
            Mode::Live
        };
        let Some(last) = page.last() else {
            return Ok(None);
        };

        self.cursor = last.seq;
        if self.cursor < state.head {
            self.mode = Mode::CatchingUp;
        }
        Ok(Some(page.into()))
    }

    /// Returns an update's events if they follow the cursor directly. After any gap, the reader
    /// goes back to the store.
    fn take_update(&mut self, update: Option<Update>) -> Option<Page> {
        let update = match update {
            Some(update) if self.foreign_epoch.is_none_or(|epoch| epoch == update.epoch) => update,
            _ => {
                self.mode = Mode::CatchingUp;
                return None;
            }
        };

        let mut page = None;
        if update.head > self.cursor {
            let follows_cursor = update
                .events
                .first()
                .is_some_and(|first| first.seq.0 - 1 == self.cursor.0);
            if !follows_cursor || update.events.len() > limits::EVENT_PAGE {
                self.mode = Mode::CatchingUp;
                return None;
            }

            self.cursor = update.head;
            page = Some(update.events);
        }

        if update.closed {
            self.mode = Mode::Finished;
        }
        page
    }
}

/// Reads a channel's state, and then a page of its events.
///
/// It runs as a task of its own. Otherwise a reader that stopped polling in mid-query would keep
/// one of the store's few connections from everybody else.
async fn read_page(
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

    // Joining fails only when the runtime is shutting down.
    AbortOnDropHandle::new(task).await.unwrap_or(Ok(None))
}
