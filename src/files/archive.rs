//! Stores the whole tree of an import, and packs a whole tree as a zip.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;

use super::{Entry, Files, FilesError, Tree};
use crate::blob::BlobError;
use crate::intake::pack;
use crate::protocol::projects::ProjectPath;

const CONCURRENT_WRITES: usize = 16;

/// Bounds how many zips are made at once. Each takes a core, and twice its tree's size in memory.
static ZIP_SLOTS: Semaphore = Semaphore::const_new(2);

impl Files {
    /// Stores each file, and returns their tree if it is within the limits.
    pub async fn store_all(&self, files: BTreeMap<ProjectPath, Bytes>) -> Result<Tree, FilesError> {
        let store_file = async |(path, bytes): (ProjectPath, Bytes)| {
            let size = bytes.len() as u64;
            let hash = self.put(bytes).await?;
            Ok::<_, BlobError>((path, Entry::new(hash, size)))
        };
        let entries = stream::iter(files)
            .map(store_file)
            .buffer_unordered(CONCURRENT_WRITES)
            .try_collect()
            .await?;

        let tree = Tree(entries);
        tree.check()?;
        Ok(tree)
    }

    /// Zips a tree and any `extra_files` into one `folder`. The same files always give the same
    /// bytes.
    pub async fn zip(
        &self,
        tree: &Tree,
        extra_files: Vec<(String, Bytes)>,
        folder: &str,
    ) -> Result<Vec<u8>, BlobError> {
        let slot = ZIP_SLOTS.acquire().await;

        let mut files = extra_files;
        for (path, entry) in tree.iter() {
            files.push((path.to_string(), self.get(&entry.hash).await?));
        }

        let folder = folder.to_owned();
        let packing = tokio::task::spawn_blocking(move || {
            // The thread holds the slot, since it goes on even if the request is dropped.
            let _slot = slot;
            pack(&folder, files)
        });

        Ok(packing
            .await
            .expect("packing does not panic")
            .expect("memory takes any write, and a tree's paths differ"))
    }
}
