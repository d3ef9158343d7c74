//! The loop that writes: whatever queued up during one disk flush shares the next.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::Pending;
use super::watch::{News, Watchers};
use crate::bus::Bus;
use crate::limits;
use crate::store::Store;

pub struct Committer {
    pub(super) store: Store,
    pub(super) bus: Bus,
    pub(super) pending: mpsc::Receiver<Pending>,
    pub(super) watchers: Arc<Watchers>,
}

impl Committer {
    /// After `stop`, applies what is already in line and returns.
    pub async fn run(mut self, stop: impl Future<Output = ()>) {
        let store = self.store.clone();
        let bus = self.bus.clone();
        let watchers = self.watchers.clone();

        // A task of its own, since a write may block this one.
        let _polling =
            AbortOnDropHandle::new(tokio::spawn(
                async move { watchers.poll(&store, &bus).await },
            ));
        let mut stop = std::pin::pin!(stop);
        let mut group = Vec::new();

        loop {
            tokio::select! {
                taken = self.pending.recv_many(&mut group, limits::COMMIT_GROUP) => match taken {
                    0 => return,
                    _ => self.write(std::mem::take(&mut group)).await,
                },
                () = &mut stop, if !self.pending.is_closed() => self.pending.close(),
            }
        }
    }

    async fn write(&self, group: Vec<Pending>) {
        let (commits, answers): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let _writing = self.watchers.writing.lock().await;
        let results = self.store.apply(&commits).await;
        for (commit, result) in commits.iter().zip(&results) {
            if let Ok(done) = result
                && let Some(last) = done.events.last()
            {
                let news = News {
                    head: last.seq,
                    epoch: done.epoch,
                    closed: done.closed,
                    events: done.events.clone(),
                };
                self.watchers.tell(&commit.channel, news);
            }
        }

        let bus = self.bus.clone();
        let answering = async move {
            for ((commit, answer), result) in commits.into_iter().zip(answers).zip(results) {
                if result.as_ref().is_ok_and(|done| !done.events.is_empty()) {
                    bus.announce_commit(&commit.channel);
                }
                // The caller may have left.
                let _ = answer.send(result);
            }
        };

        // The next group need not wait while so many are woken.
        if self.pending.is_empty() || self.pending.is_closed() {
            answering.await
        } else {
            drop(tokio::spawn(answering))
        }
    }
}
