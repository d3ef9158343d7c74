//! Who in this process watches which channel. Telling them never waits for them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::broadcast;
use tokio::time::Instant;

use crate::bus::Bus;
use crate::limits;
use crate::protocol::ids::{ChannelId, Epoch, Seq};
use crate::protocol::log::StoredEvent;
use crate::store::{Channel, Store};

const OWN_COMMIT_TIME: Duration = Duration::from_millis(100);

/// A channel's state after a commit.
#[derive(Clone)]
pub struct News {
    pub head: Seq,
    pub epoch: Epoch,
    pub closed: bool,
    /// Empty when they must be read from the store, as when another process made the commit.
    pub events: Arc<[StoredEvent]>,
}

#[derive(Default)]
pub struct Watchers {
    channels: Mutex<HashMap<ChannelId, Watched>>,
    /// Held from the start of this process's commits until they have been told.
    pub writing: tokio::sync::Mutex<()>,
}

struct Watched {
    /// None sends the watchers to the store.
    sender: broadcast::Sender<Option<News>>,
    told: (Epoch, Seq),
    watches: usize,
    readers: usize,
}

pub struct Watch {
    receiver: broadcast::Receiver<Option<News>>,
    reads: bool,
    channel: ChannelId,
    watchers: Arc<Watchers>,
}

impl Watchers {
    /// `reads` is false for one that only waits to be fenced.
    pub fn watch(self: &Arc<Self>, channel: &ChannelId, reads: bool) -> Watch {
        let mut channels = self.lock();
        let fresh = || Watched {
            sender: broadcast::Sender::new(limits::LIVE_BACKLOG),
            told: (Epoch(0), Seq(0)),
            watches: 0,
            readers: 0,
        };
        let watched = channels.entry(channel.clone()).or_insert_with(fresh);
        watched.watches += 1;
        watched.readers += usize::from(reads);

        Watch {
            receiver: watched.sender.subscribe(),
            reads,
            channel: channel.clone(),
            watchers: self.clone(),
        }
    }

    pub fn tell(&self, channel: &ChannelId, mut news: News) {
        if let Some(watched) = self
            .lock()
            .get_mut(channel)
            .filter(|watched| watched.told < (news.epoch, news.head))
        {
            watched.told = (news.epoch, news.head);
            // News is kept until its slowest watcher has had it, so what waits behind other news must be small.
            let bytes: usize = news.events.iter().map(|event| event.raw.json.len()).sum();
            if bytes * watched.sender.len() > limits::LIVE_BACKLOG_BYTES {
                news.events = [].into();
            }
            let _ = watched.sender.send(Some(news));
        }
    }

    /// The channel may have been deleted.
    pub fn doubt(&self, channel: &ChannelId) {
        self.lock()
            .get(channel)
            .map(|watched| watched.sender.send(None));
    }

    pub fn readers(&self, channel: &ChannelId) -> usize {
        self.lock()
            .get(channel)
            .map_or(0, |watched| watched.readers)
    }

    pub fn all_readers(&self) -> usize {
        self.lock().values().map(|watched| watched.readers).sum()
    }

    /// Notices commits of other processes: at their hint, and by one query for all watchers in case it was lost. Never returns.
    pub async fn poll(&self, store: &Store, bus: &Bus) {
        let mut due = Instant::now() + limits::POLL;
        loop {
            let ids: Vec<_> = tokio::select! {
                biased;
                () = tokio::time::sleep_until(due) => {
                    due = Instant::now() + limits::POLL;
                    self.lock().keys().cloned().collect()
                }
                hinted = bus.commits_elsewhere() => hinted.into_iter().filter(|id| self.lock().contains_key(id)).collect(),
            };
            if ids.is_empty() {
                continue;
            }

            match store.channels(&ids).await {
                Ok(channels) => {
                    // The query may have seen a commit of our own. Told from here, it would send every reader to the store.
                    drop(tokio::time::timeout(OWN_COMMIT_TIME, self.writing.lock()).await);
                    let mut missing: HashSet<_> = ids.iter().collect();

                    for Channel {
                        id,
                        head,
                        epoch,
                        closed,
                        ..
                    } in channels
                    {
                        missing.remove(&id);
                        self.tell(
                            &id,
                            News {
                                head,
                                epoch,
                                closed,
                                events: [].into(),
                            },
                        );
                    }

                    missing.into_iter().for_each(|id| self.doubt(id));
                }
                Err(error) => tracing::warn!(%error, "could not look for new events"),
            }
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ChannelId, Watched>> {
        self.channels.lock()
    }
}

impl Watch {
    /// None if only the store knows, as when news was missed.
    pub async fn next(&mut self) -> Option<News> {
        self.receiver.recv().await.ok().flatten()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut channels = self.watchers.lock();
        if let Some(watched) = channels.get_mut(&self.channel) {
            watched.watches -= 1;
            watched.readers -= usize::from(self.reads);
            if watched.watches == 0 {
                channels.remove(&self.channel);
            }
        }
    }
}
