//! Garbage collection of the stored files that nothing refers to.
//!
//! A pass deletes nothing that it finds unused. It sets that aside, where it can still be read. The
//! next pass, a pause later, brings back what has come into use and deletes the rest. So whoever
//! was about to refer to a file has that long to commit.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::TryStreamExt;

use super::Files;
use crate::blob::{BlobArea, BlobError};
use crate::protocol::ids::Digest;
use crate::store::{GcLease, Store, StoreError};

/// A node asks at least this often whether a pass is due.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(600);
/// A pass renews its lease after this many files.
const FILES_PER_RENEWAL: usize = 256;

/// An error of work that needs both the database and the file storage.
#[derive(Debug, thiserror::Error)]
pub enum UpkeepError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Storage(#[from] BlobError),
    #[error(
        "the file storage belongs to another database; give each server a folder or a prefix of \
         its own"
    )]
    Foreign,
}

/// What a pass does with one file.
enum Action {
    SetAside,
    Restore,
    Delete,
}

impl Files {
    /// Runs a pass whenever one is due, which is once in each `pause`. It never returns.
    pub async fn run_garbage_collector(&self, store: &Store, pause: Duration) {
        loop {
            tokio::time::sleep(MAX_POLL_INTERVAL.min(pause / 4)).await;

            let result = match store.acquire_gc_lease(pause).await {
                Ok(Some(lease)) => self.collect_garbage(store, lease).await,
                Ok(None) => Ok(()),
                Err(error) => Err(error.into()),
            };
            if let Err(error) = result {
                tracing::warn!(%error, "unused files were not collected");
            }
        }
    }

    /// Runs one pass. It stops early if another node has taken over its lease.
    async fn collect_garbage(&self, store: &Store, mut lease: GcLease) -> Result<(), UpkeepError> {
        // A crash may have cut a project's deletion short.
        store.purge_data().await?;

        // The first user identifies the database, so that no server collects another's files.
        let Some((first_user, database_created_at)) = store.first_user().await? else {
            return Ok(());
        };
        if !self.blobs.claim(first_user.as_str()).await? {
            return Err(UpkeepError::Foreign);
        }

        let actions = self.plan_pass(store, database_created_at).await?;
        let mut deleted = 0;
        for (index, (digest, action)) in actions.iter().enumerate() {
            if index % FILES_PER_RENEWAL == 0 && !store.renew_gc_lease(&mut lease).await? {
                return Ok(());
            }

            match action {
                Action::SetAside => {
                    self.blobs
                        .move_between(digest, BlobArea::Live, BlobArea::Unused)
                        .await?
                }
                Action::Restore => {
                    self.blobs
                        .move_between(digest, BlobArea::Unused, BlobArea::Live)
                        .await?
                }
                Action::Delete => {
                    self.blobs.discard(digest).await?;
                    deleted += 1;
                }
            }
        }

        store.renew_gc_lease(&mut lease).await?;
        if deleted > 0 {
            tracing::info!(deleted, "collected unused files");
        }

        Ok(())
    }

    /// Decides what to do with each file that was set aside, and with each that is now unused.
    async fn plan_pass(
        &self,
        store: &Store,
        database_created_at: i64,
    ) -> Result<Vec<(Digest, Action)>, UpkeepError> {
        // The files are listed before the references are read, so that no file is judged by
        // references that are older than itself.
        let aside: Vec<_> = self.blobs.list(BlobArea::Unused).try_collect().await?;
        let kept: Vec<_> = self.blobs.list(BlobArea::Live).try_collect().await?;
        let referenced = self.referenced_digests(store).await?;

        let mut actions = Vec::new();
        for (digest, _) in aside {
            if referenced.contains(&digest) {
                actions.push((digest, Action::Restore));
            } else {
                actions.push((digest, Action::Delete));
            }
        }
        for (digest, stored_at) in kept {
            // A file that is older than the database is another's, as after a change of
            // `database_url`.
            if !referenced.contains(&digest) && stored_at >= database_created_at {
                actions.push((digest, Action::SetAside));
            }
        }

        Ok(actions)
    }

    /// Returns the digest of every file and manifest that the database refers to. A manifest that
    /// cannot be read is an error, since its files are then not known.
    pub async fn referenced_digests(&self, store: &Store) -> Result<HashSet<Digest>, UpkeepError> {
        let references = store.references().await?;
        let mut digests = references.blobs;

        for tree in references.trees {
            for entry in self.load_tree(&tree).await?.0.into_values() {
                digests.insert(entry.hash);
                digests.extend(entry.brotli);
                digests.extend(entry.gzip);
            }
            digests.insert(tree);
        }

        Ok(digests)
    }
}
