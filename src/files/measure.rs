//! What a project counts for against its owner's storage quota.

use std::collections::HashMap;

use super::{Files, UpkeepError};
use crate::protocol::{ProjectId, now_millis};
use crate::store::Store;

impl Files {
    /// Each different file of its versions, builds and kept draft counts once.
    pub async fn measure(&self, store: &Store, project: &ProjectId) -> Result<(), UpkeepError> {
        let (since, mut sizes) = (now_millis(), HashMap::new());
        for digest in store.trees_of(project).await? {
            // Old trees would push those that visitors need out of the cache.
            let tree = match self.trees.peek(&digest) {
                Some(tree) => tree,
                None => self.load_tree(&digest).await?.into(),
            };
            sizes.extend(tree.iter().map(|(_, entry)| (entry.hash.clone(), entry.size as i64)));
        }
        Ok(store.set_stored_bytes(project, sizes.values().sum(), since).await?)
    }
}
