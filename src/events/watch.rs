//! Tracks who in this process watches which channel. Notifying them never waits for them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio::time::Instant;

use crate::bus::Bus;
use crate::limits;
use crate::protocol::ids::{ChannelId, Epoch, Seq};
use crate::protocol::log::StoredEvent;
use crate::store::{Store, StoreError};

/// How long a poll waits for this process's own commit to reach its watchers first.
const OWN_COMMIT_WAIT: Duration = Duration::from_millis(100);

/// A channel's state after a commit.
#[derive(Clone)]
pub struct Update {
    pub head: Seq,
    pub epoch: Epoch,
    pub closed: bool,
    /// The commit's events. It is empty when they must be read from the store, as when another
    /// process made the commit.
    pub events: Arc<[StoredEvent]>,
}

/// Why a channel is watched.
#[derive(Clone, Copy, PartialEq)]
pub enum WatchKind {
    /// To read its events.
    Reader,
    /// Only to learn that its epoch has risen.
    Fence,
}

/// Every watched channel of this process.
#[derive(Default)]
pub struct Watchers {
    channels: Mutex<HashMap<ChannelId, WatchedChannel>>,
    /// Held from the start of this process's commits until their watchers have been notified.
    pub writing: tokio::sync::Mutex<()>,
}

struct WatchedChannel {
    /// Sending `None` sends the watchers back to the store.
    sender: broadcast::Sender<Option<Update>>,
    /// The position of the latest update that was sent.
    latest: (Epoch, Seq),
    watch_count: usize,
    reader_count: usize,
}

/// One subscription to a channel's updates. Dropping it unsubscribes.
pub struct Watch {
    receiver: broadcast::Receiver<Option<Update>>,
    kind: WatchKind,
    channel: ChannelId,
    watchers: Arc<Watchers>,
}

impl Watchers {
    /// Subscribes to a channel's updates.
    pub fn watch(self: &Arc<Self>, channel: &ChannelId, kind: WatchKind) -> Watch {
        let mut channels = self.channels.lock();
        let watched = channels
            .entry(channel.clone())
            .or_insert_with(|| WatchedChannel {
                sender: broadcast::Sender::new(limits::LIVE_BACKLOG),
                latest: (Epoch(0), Seq(0)),
                watch_count: 0,
                reader_count: 0,
            });

        watched.watch_count += 1;
        if kind == WatchKind::Reader {
            watched.reader_count += 1;
        }

        Watch {
            receiver: watched.sender.subscribe(),
            kind,
            channel: channel.clone(),
            watchers: self.clone(),
        }
    }

    /// Sends an update to a channel's watchers, unless they have had one that is as new.
    pub fn notify(&self, channel: &ChannelId, mut update: Update) {
        let mut channels = self.channels.lock();
        let Some(watched) = channels.get_mut(channel) else {
            return;
        };

        let position = (update.epoch, update.head);
        if position <= watched.latest {
            return;
        }
        watched.latest = position;

        // An update stays in memory until its slowest watcher has had it, so one that waits behind
        // others must be small.
        let bytes: usize = update.events.iter().map(|event| event.raw.json.len()).sum();
        if bytes * watched.sender.len() > limits::LIVE_BACKLOG_BYTES {
            update.events = [].into();
        }
        let _ = watched.sender.send(Some(update));
    }

    /// Sends a channel's watchers back to the store, because the channel may have been deleted.
    pub fn invalidate(&self, channel: &ChannelId) {
        if let Some(watched) = self.channels.lock().get(channel) {
            let _ = watched.sender.send(None);
        }
    }

    pub fn reader_count(&self, channel: &ChannelId) -> usize {
        self.channels
            .lock()
            .get(channel)
            .map_or(0, |watched| watched.reader_count)
    }

    pub fn total_reader_count(&self) -> usize {
        self.channels
            .lock()
            .values()
            .map(|watched| watched.reader_count)
            .sum()
    }

    /// Notices the commits of other processes. It never returns.
    ///
    /// It looks at a channel as soon as a hint names it. Since hints can be lost, it also looks at
    /// all watched channels now and then, with one query.
    pub async fn poll(&self, store: &Store, bus: &Bus) {
        let mut next_full_poll = Instant::now() + limits::POLL_INTERVAL;
        loop {
            let ids: Vec<ChannelId> = tokio::select! {
                biased;
                () = tokio::time::sleep_until(next_full_poll) => {
                    next_full_poll = Instant::now() + limits::POLL_INTERVAL;
                    self.channels.lock().keys().cloned().collect()
                }
                hinted = bus.commits_elsewhere() => {
                    let channels = self.channels.lock();
                    hinted.into_iter().filter(|id| channels.contains_key(id)).collect()
                }
            };
            if ids.is_empty() {
                continue;
            }

            if let Err(error) = self.refresh(store, &ids).await {
                tracing::warn!(%error, "could not look for new events");
            }
        }
    }

    /// Reads the state of channels from the store, and notifies their watchers of any change.
    async fn refresh(&self, store: &Store, ids: &[ChannelId]) -> Result<(), StoreError> {
        let channels = store.channels(ids).await?;

        // The query may have seen a commit of our own. Let the committer announce it with its
        // events, because an update from here would send every reader to the store.
        drop(tokio::time::timeout(OWN_COMMIT_WAIT, self.writing.lock()).await);

        let mut missing: HashSet<_> = ids.iter().collect();
        for channel in channels {
            missing.remove(&channel.id);
            let update = Update {
                head: channel.head,
                epoch: channel.epoch,
                closed: channel.closed,
                events: [].into(),
            };
            self.notify(&channel.id, update);
        }

        for id in missing {
            self.invalidate(id);
        }
        Ok(())
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.channels.lock().is_empty()
    }
}

impl Watch {
    /// Waits for the next update. Returns `None` if only the store knows the channel's state, as
    /// when updates were missed.
    pub async fn next(&mut self) -> Option<Update> {
        self.receiver.recv().await.ok().flatten()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut channels = self.watchers.channels.lock();
        let Some(watched) = channels.get_mut(&self.channel) else {
            return;
        };

        watched.watch_count -= 1;
        if self.kind == WatchKind::Reader {
            watched.reader_count -= 1;
        }
        if watched.watch_count == 0 {
            channels.remove(&self.channel);
        }
    }
}
