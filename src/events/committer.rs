//! Group commit: whatever queued up during one disk flush shares the next.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::PendingCommit;
use super::watch::{Update, Watchers};
use crate::bus::Bus;
use crate::limits;
use crate::store::Store;

/// The loop that writes all of this process's commits.
pub struct Committer {
    pub(super) store: Store,
    pub(super) bus: Bus,
    pub(super) pending: mpsc::Receiver<PendingCommit>,
    pub(super) watchers: Arc<Watchers>,
}

impl Committer {
    /// Writes commits until `stop` finishes. Then it writes those that are already queued, and
    /// returns.
    pub async fn run(mut self, stop: impl Future<Output = ()>) {
        let _polling = self.spawn_polling();
        let mut stop = std::pin::pin!(stop);

        loop {
            let mut group = Vec::new();
            tokio::select! {
                count = self.pending.recv_many(&mut group, limits::COMMIT_GROUP) => {
                    if count == 0 {
                        return;
                    }
                    self.write_group(group).await;
                }
                () = &mut stop, if !self.pending.is_closed() => self.pending.close(),
            }
        }
    }

    /// Watches for the commits of other processes, in a task that goes on while a group is written.
    fn spawn_polling(&self) -> AbortOnDropHandle<()> {
        let store = self.store.clone();
        let bus = self.bus.clone();
        let watchers = self.watchers.clone();

        let task = tokio::spawn(async move { watchers.poll(&store, &bus).await });
        AbortOnDropHandle::new(task)
    }

    /// Applies a group, tells the watchers of its channels, and replies to those who sent it.
    async fn write_group(&self, group: Vec<PendingCommit>) {
        let (commits, replies): (Vec<_>, Vec<_>) = group
            .into_iter()
            .map(|pending| (pending.commit, pending.reply))
            .unzip();

        let _writing = self.watchers.writing.lock().await;
        let outcomes = self.store.apply(&commits).await;

        for (commit, outcome) in commits.iter().zip(&outcomes) {
            let Ok(committed) = outcome else { continue };
            let Some(last) = committed.events.last() else {
                continue;
            };

            let update = Update {
                head: last.seq,
                epoch: committed.epoch,
                closed: committed.closed,
                events: committed.events.clone(),
            };
            self.watchers.notify(&commit.channel, update);
            self.bus.announce_commit(&commit.channel);
        }

        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            // The caller may have stopped waiting.
            let _ = reply.send(outcome);
        }
    }
}
