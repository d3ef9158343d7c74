//! The event log: commit in groups, then fan out. It does not know what a commit means.

mod expiry;
mod follow;
mod group;
#[cfg(test)]
mod tests;
mod watch;
mod writer;

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use crate::bus::Bus;
use crate::limits;
use crate::store::{Commit, CommitError, Committed, Store};

pub use self::group::Committer;
pub use self::writer::Writer;

/// A cheap handle. Its [`Committer`] must be running.
#[derive(Clone)]
pub struct Events {
    store: Store,
    queue: mpsc::Sender<Pending>,
    watchers: Arc<watch::Watchers>,
}

type Pending = (Commit, oneshot::Sender<Result<Committed, CommitError>>);

impl Events {
    pub fn new(store: Store, bus: Bus) -> (Self, Committer) {
        let (queue, pending) = mpsc::channel(limits::COMMIT_QUEUE);
        let watchers = Arc::new(watch::Watchers::default());
        (
            Self {
                store: store.clone(),
                queue,
                watchers: watchers.clone(),
            },
            Committer {
                store,
                bus,
                pending,
                watchers,
            },
        )
    }

    /// Returns once the commit is on disk. When it has its place in line, it is applied even if the caller leaves.
    pub async fn commit(&self, commit: Commit) -> Result<Committed, CommitError> {
        let (answer, answered) = oneshot::channel();
        self.queue
            .send((commit, answer))
            .await
            .map_err(|_| CommitError::Stopped)?;
        answered.await.map_err(|_| CommitError::Stopped)?
    }
}
