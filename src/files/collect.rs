//! Collects the stored files that nothing refers to.
//!
//! A pass deletes nothing that it finds unused: it sets that aside, where it can still be read. The next pass, a pause later,
//! brings back what has come into use and deletes the rest. So whoever was about to refer to a file has that long to commit.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::TryStreamExt;

use super::Files;
use crate::blob::{BlobError, Shelf};
use crate::protocol::ids::Digest;
use crate::store::{CollectingTurn, Store, StoreError};

const LONGEST_NAP: Duration = Duration::from_secs(600);
const RENEW_EVERY: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum UpkeepError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Storage(#[from] BlobError),
    #[error(
        "the file storage belongs to another database; give each server a folder or a prefix of its own"
    )]
    Foreign,
}

impl Files {
    /// Never returns.
    pub async fn keep_collecting(&self, store: &Store, pause: Duration) {
        loop {
            tokio::time::sleep(LONGEST_NAP.min(pause / 4)).await;
            let pass = async {
                match store.begin_collecting(pause).await? {
                    Some(turn) => self.collect(store, turn).await,
                    None => Ok(()),
                }
            };

            if let Err(error) = pass.await {
                tracing::warn!(%error, "unused files were not collected");
            }
        }
    }

    async fn collect(&self, store: &Store, mut turn: CollectingTurn) -> Result<(), UpkeepError> {
        // A crash may have cut a project's deletion short.
        store.purge_data().await?;
        let Some((founder, founded)) = store.founder().await? else {
            return Ok(());
        };
        if !self.blobs.claim(founder.as_str()).await? {
            return Err(UpkeepError::Foreign);
        }

        // Listed before the marking, so that nothing is judged by a reading older than itself.
        let aside: Vec<_> = self.blobs.list(Shelf::Aside).try_collect().await?;
        let kept: Vec<_> = self.blobs.list(Shelf::Kept).try_collect().await?;
        let used = self.used(store).await?;

        // What is older than the database is another's, as after a change of `database_url`.
        let unused = kept
            .into_iter()
            .filter(|(digest, stored_at)| !used.contains(digest) && *stored_at >= founded);
        let moves = aside.into_iter().map(|(digest, _)| (digest, Shelf::Aside));
        let mut deleted = 0;

        for (index, (digest, shelf)) in moves
            .chain(unused.map(|(digest, _)| (digest, Shelf::Kept)))
            .enumerate()
        {
            if index % RENEW_EVERY == 0 && !store.keep_collecting(&mut turn).await? {
                return Ok(());
            }
            match shelf {
                Shelf::Kept => {
                    self.blobs
                        .shelve(&digest, Shelf::Kept, Shelf::Aside)
                        .await?
                }
                Shelf::Aside if used.contains(&digest) => {
                    self.blobs
                        .shelve(&digest, Shelf::Aside, Shelf::Kept)
                        .await?
                }
                Shelf::Aside => self.blobs.discard(&digest).await.map(|()| deleted += 1)?,
            }
        }

        store.keep_collecting(&mut turn).await?;
        if deleted > 0 {
            tracing::info!(deleted, "collected unused files");
        }

        Ok(())
    }

    /// A manifest that cannot be read stops the pass, since its files are not known.
    pub async fn used(&self, store: &Store) -> Result<HashSet<Digest>, UpkeepError> {
        let references = store.references().await?;
        let mut used = references.blobs;

        for digest in references.trees {
            for entry in self.load_tree(&digest).await?.0.into_values() {
                used.extend(
                    [Some(entry.hash), entry.brotli, entry.gzip]
                        .into_iter()
                        .flatten(),
                );
            }
            used.insert(digest);
        }

        Ok(used)
    }
}
