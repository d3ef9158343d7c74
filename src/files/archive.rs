//! Whole trees, in from an import and out as a zip.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;

use super::{Entry, Files, FilesError, Tree};
use crate::blob::BlobError;
use crate::intake::pack;
use crate::protocol::projects::ProjectPath;

/// Each takes a core, and its tree's size in memory twice.
static PACKING: Semaphore = Semaphore::const_new(2);

impl Files {
    pub async fn store_all(&self, files: BTreeMap<ProjectPath, Bytes>) -> Result<Tree, FilesError> {
        let store = async |(path, bytes): (ProjectPath, Bytes)| {
            let size = bytes.len() as u64;
            self.put(bytes)
                .await
                .map(|hash| (path, Entry::new(hash, size)))
        };

        let tree = Tree(
            stream::iter(files)
                .map(store)
                .buffer_unordered(16)
                .try_collect()
                .await?,
        );
        Ok(tree.check().map(|()| tree)?)
    }

    /// The tree and any `others`, all in one `folder`. The same files always give the same bytes.
    pub async fn zip(
        &self,
        tree: &Tree,
        mut others: Vec<(String, Bytes)>,
        folder: &str,
    ) -> Result<Vec<u8>, BlobError> {
        let turn = PACKING.acquire().await;
        let folder = folder.to_owned();

        for (path, entry) in tree.iter() {
            others.push((path.to_string(), self.get(&entry.hash).await?));
        }

        let packed = tokio::task::spawn_blocking(move || (pack(&folder, others), turn).0).await;
        Ok(packed
            .ok()
            .and_then(Result::ok)
            .expect("memory takes any write, and a tree's paths differ"))
    }
}
