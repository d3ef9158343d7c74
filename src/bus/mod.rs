//! Wake-up hints, in this process and to others. A hint may be lost, so whoever waits for one also polls.

mod redis;
mod sockets;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, watch};

use crate::protocol::ids::{ChannelId, random_bytes};

pub use self::redis::Redis;
pub use self::sockets::Sockets;

/// Hints gather for this long, since each message costs PostgreSQL a lock that all of its clients share.
pub const BATCH_WINDOW: Duration = Duration::from_millis(10);
/// Under what NOTIFY takes.
const MESSAGE_BYTES: usize = 7000;
const WORK: &str = "!work";
const ACCESS: &str = "!access";

#[derive(Clone)]
pub struct Bus(Arc<Hints>);

struct Hints {
    /// Starts each message, so that a node can pass over its own.
    node: String,
    work: Notify,
    access: watch::Sender<()>,
    outgoing: Pile,
    changed_elsewhere: Pile,
}

/// A set that one task empties.
#[derive(Default)]
struct Pile(Mutex<BTreeSet<String>>, Notify);

impl Default for Bus {
    fn default() -> Self {
        Self(Arc::new(Hints {
            node: hex::encode(random_bytes::<8>()),
            work: Notify::new(),
            access: watch::Sender::new(()),
            outgoing: Pile::default(),
            changed_elsewhere: Pile::default(),
        }))
    }
}

impl Bus {
    pub fn announce_work(&self) {
        self.0.work.notify_one();
        self.0.outgoing.add(WORK);
    }

    /// Returns at once if work was announced since the last call.
    pub async fn work_announced(&self) {
        self.0.work.notified().await;
    }

    /// Somebody may have lost the right to see something.
    pub fn announce_revocation(&self) {
        self.0.access.send_replace(());
        self.0.outgoing.add(ACCESS);
    }

    pub fn revocations(&self) -> watch::Receiver<()> {
        self.0.access.subscribe()
    }

    /// To other processes only.
    pub fn announce_commit(&self, channel: &ChannelId) {
        self.0.outgoing.add(channel.as_str());
    }

    /// Channels that other processes have committed to.
    pub async fn commits_elsewhere(&self) -> Vec<ChannelId> {
        self.0
            .changed_elsewhere
            .take()
            .await
            .into_iter()
            .map(Into::into)
            .collect()
    }

    /// Hands each batch to `send`. Never returns.
    pub async fn keep_sending<Sent: Future<Output = ()>>(&self, send: impl Fn(String) -> Sent) {
        loop {
            let mut hints = self.0.outgoing.take().await.into_iter().peekable();
            while hints.peek().is_some() {
                let mut message = self.0.node.clone();
                while let Some(hint) = hints.next_if(|_| message.len() < MESSAGE_BYTES) {
                    message.extend([" ", &hint]);
                }
                send(message).await;
            }

            tokio::time::sleep(BATCH_WINDOW).await;
        }
    }

    pub fn receive(&self, message: &str) {
        let mut words = message.split(' ');
        if words.next() == Some(&self.0.node) {
            return;
        }

        words.for_each(|hint| match hint {
            WORK => self.0.work.notify_one(),
            ACCESS => self.0.access.send_replace(()),
            channel => self.0.changed_elsewhere.add(channel),
        });
    }
}

impl Pile {
    fn add(&self, item: &str) {
        self.lock().insert(item.to_owned());
        self.1.notify_one();
    }

    async fn take(&self) -> BTreeSet<String> {
        self.1.notified().await;
        std::mem::take(&mut self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn hints_reach_the_other_processes_on_a_folder_however_long_its_path() {
        let folder = tempfile::tempdir().unwrap();
        let peers = folder.path().join("x".repeat(200));
        let [here, there] = [(); 2].map(|()| {
            let bus = Bus::default();
            let sockets = Sockets::join(&peers).unwrap();
            tokio::spawn(sockets.carry(bus.clone()));
            bus
        });
        let mut revocations = there.revocations();
        let channels: BTreeSet<ChannelId> =
            (0..500).map(|n| format!("run_{n:024}").into()).collect();
        channels
            .iter()
            .for_each(|channel| here.announce_commit(channel));
        here.announce_work();
        here.announce_revocation();

        let mut heard = BTreeSet::new();
        let hear = async {
            there.work_announced().await;
            revocations.changed().await.unwrap();
            while heard.len() < channels.len() {
                heard.extend(there.commits_elsewhere().await);
            }
        };
        tokio::time::timeout(Duration::from_secs(60), hear)
            .await
            .unwrap();
        assert_eq!(heard, channels);
        assert!(here.0.changed_elsewhere.lock().is_empty());
    }
}
