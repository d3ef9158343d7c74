//! Who in this process watches which channel. Telling them never waits for them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::broadcast;
use tokio::time::Instant;

use crate::bus::Bus;
use crate::limits;
use crate::protocol::{ChannelId, Epoch, Seq, StoredEvent};
use crate::store::Store;

/// A channel's state after a commit.
#[derive(Clone)]
pub struct News {
    pub head: Seq,
    pub epoch: Epoch,
    pub closed: bool,
    /// Empty when another process made the commit.
    pub events: Arc<[StoredEvent]>,
}

#[derive(Default)]
pub struct Watchers(Mutex<HashMap<ChannelId, Watched>>);

struct Watched {
    sender: broadcast::Sender<News>,
    told: Seq,
    watches: usize,
}

pub struct Watch {
    receiver: broadcast::Receiver<News>,
    channel: ChannelId,
    watchers: Arc<Watchers>,
}

impl Watchers {
    pub fn watch(self: &Arc<Self>, channel: &ChannelId) -> Watch {
        let mut channels = self.lock();
        let fresh = || Watched { sender: broadcast::Sender::new(limits::LIVE_BACKLOG), told: Seq(0), watches: 0 };
        let watched = channels.entry(channel.clone()).or_insert_with(fresh);
        watched.watches += 1;
        Watch { receiver: watched.sender.subscribe(), channel: channel.clone(), watchers: self.clone() }
    }

    pub fn tell(&self, channel: &ChannelId, news: News) {
        if let Some(watched) = self.lock().get_mut(channel).filter(|watched| watched.told < news.head) {
            watched.told = news.head;
            let _ = watched.sender.send(news);
        }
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
            match store.channels(&ids).await {
                Ok(channels) => channels.into_iter().for_each(|channel| {
                    self.tell(
                        &channel.id,
                        News { head: channel.head, epoch: channel.epoch, closed: channel.closed, events: [].into() },
                    );
                }),
                Err(error) => tracing::warn!(%error, "could not look for new events"),
            }
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ChannelId, Watched>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch {
    /// None if news was missed: the store has it.
    pub async fn next(&mut self) -> Option<News> {
        self.receiver.recv().await.ok()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut channels = self.watchers.lock();
        if let Some(watched) = channels.get_mut(&self.channel) {
            watched.watches -= 1;
            if watched.watches == 0 {
                channels.remove(&self.channel);
            }
        }
    }
}
