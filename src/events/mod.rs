//! The event log: commits in groups, and then tells the readers. It does not know what a commit
//! means.

mod committer;
mod expiry;
mod follow;
#[cfg(test)]
mod tests;
mod watch;
mod writer;

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use self::watch::Watchers;
use crate::bus::Bus;
use crate::limits;
use crate::store::{Commit, CommitError, Committed, Store};

pub use self::committer::Committer;
pub use self::writer::Writer;

/// A handle for writing to channels and following them. It is cheap to clone.
#[derive(Clone)]
pub struct Events {
    store: Store,
    queue: mpsc::Sender<PendingCommit>,
    watchers: Arc<Watchers>,
}

/// A commit that waits for the next group, and where to send its outcome.
struct PendingCommit {
    commit: Commit,
    reply: oneshot::Sender<Result<Committed, CommitError>>,
}

impl Events {
    /// Returns the handle, and the [`Committer`] that must be running for any commit to finish.
    pub fn new(store: Store, bus: Bus) -> (Self, Committer) {
        let (queue, pending) = mpsc::channel(limits::COMMIT_QUEUE);
        let watchers = Arc::new(Watchers::default());

        let events = Self {
            store: store.clone(),
            queue,
            watchers: watchers.clone(),
        };
        let committer = Committer {
            store,
            bus,
            pending,
            watchers,
        };
        (events, committer)
    }

    /// Applies a commit, and returns once it is on disk. Once it is in the queue, it is applied
    /// even if the caller stops waiting.
    pub async fn commit(&self, commit: Commit) -> Result<Committed, CommitError> {
        let (reply, outcome) = oneshot::channel();
        self.queue
            .send(PendingCommit { commit, reply })
            .await
            .map_err(|_| CommitError::Stopped)?;
        outcome.await.map_err(|_| CommitError::Stopped)?
    }
}
