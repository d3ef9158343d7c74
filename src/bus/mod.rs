//! Wake-up hints, within this process and between processes. A hint may be lost, so whoever waits
//! for one also polls.
//!
//! A message between processes is the sender's id followed by hints, with spaces between them. A
//! hint is a channel's id, or one of two words that no id can be.

mod redis;
mod sockets;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use crate::protocol::ids::{ChannelId, random_bytes};

pub use self::redis::Redis;
pub use self::sockets::Sockets;

/// How long hints gather before they are sent, because each message costs PostgreSQL a lock that
/// all of its clients share.
pub const BATCH_WINDOW: Duration = Duration::from_millis(10);
/// The size at which a message takes no more hints. It leaves room under NOTIFY's limit.
const MESSAGE_BYTES: usize = 7000;
const WORK_HINT: &str = "!work";
const REVOCATION_HINT: &str = "!access";

/// A handle for sending hints and waiting for them.
#[derive(Clone)]
pub struct Bus(Arc<Hints>);

struct Hints {
    /// This node's random id. It starts each message, so that a node can ignore its own.
    node: String,
    work: Notify,
    access: watch::Sender<()>,
    /// The hints that are still to be sent to other processes.
    outgoing: PendingHints,
    /// The channels that other processes have committed to.
    changed_elsewhere: PendingHints,
}

/// A set of hints that any task adds to, and one task empties.
#[derive(Default)]
struct PendingHints {
    hints: Mutex<BTreeSet<String>>,
    added: Notify,
}

impl Default for Bus {
    fn default() -> Self {
        Self(Arc::new(Hints {
            node: hex::encode(random_bytes::<8>()),
            work: Notify::new(),
            access: watch::Sender::new(()),
            outgoing: PendingHints::default(),
            changed_elsewhere: PendingHints::default(),
        }))
    }
}

impl Bus {
    /// Tells workers, here and in other processes, that the queue may have a job.
    pub fn announce_work(&self) {
        self.0.work.notify_one();
        self.0.outgoing.add(WORK_HINT);
    }

    /// Waits until work is announced. Returns at once if it has been since the last call.
    pub async fn work_announced(&self) {
        self.0.work.notified().await;
    }

    /// Announces, here and to other processes, that somebody may have lost access to something.
    pub fn announce_revocation(&self) {
        self.0.access.send_replace(());
        self.0.outgoing.add(REVOCATION_HINT);
    }

    /// Returns a receiver that is marked as changed by every announced revocation.
    pub fn revocations(&self) -> watch::Receiver<()> {
        self.0.access.subscribe()
    }

    /// Tells other processes that a channel has a new commit.
    pub fn announce_commit(&self, channel: &ChannelId) {
        self.0.outgoing.add(channel.as_str());
    }

    /// Waits until other processes have committed, and returns the channels.
    pub async fn commits_elsewhere(&self) -> Vec<ChannelId> {
        let channels = self.0.changed_elsewhere.take().await;
        channels.into_iter().map(ChannelId::from).collect()
    }

    /// Packs outgoing hints into messages, and hands each to `send`. Never returns.
    pub async fn keep_sending<Sending: Future<Output = ()>>(
        &self,
        send: impl Fn(String) -> Sending,
    ) {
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

    /// Acts on a message from the transport, unless this node sent it.
    pub fn receive(&self, message: &str) {
        let mut words = message.split(' ');
        if words.next() == Some(&self.0.node) {
            return;
        }

        for hint in words {
            match hint {
                WORK_HINT => self.0.work.notify_one(),
                REVOCATION_HINT => self.0.access.send_replace(()),
                channel => self.0.changed_elsewhere.add(channel),
            }
        }
    }
}

impl PendingHints {
    fn add(&self, hint: &str) {
        self.hints.lock().insert(hint.to_owned());
        self.added.notify_one();
    }

    /// Waits until a hint has been added, and takes all that there are.
    async fn take(&self) -> BTreeSet<String> {
        self.added.notified().await;
        std::mem::take(&mut self.hints.lock())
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
            tokio::spawn(sockets.run(bus.clone()));
            bus
        });
        let mut revocations = there.revocations();
        let channels: BTreeSet<ChannelId> =
            (0..500).map(|n| format!("run_{n:024}").into()).collect();
        for channel in &channels {
            here.announce_commit(channel);
        }
        here.announce_work();
        here.announce_revocation();

        let mut received = BTreeSet::new();
        let receive_all = async {
            there.work_announced().await;
            revocations.changed().await.unwrap();
            while received.len() < channels.len() {
                received.extend(there.commits_elsewhere().await);
            }
        };
        tokio::time::timeout(Duration::from_secs(60), receive_all)
            .await
            .unwrap();
        assert_eq!(received, channels);
        assert!(here.0.changed_elsewhere.hints.lock().is_empty());
    }
}
