//! What projects and runs count for against their owners' storage quota.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Files, UpkeepError};
use crate::protocol::ids::{Digest, ProjectId, RunId, now_millis};
use crate::store::{References, Store};

/// The size of each different file.
type Sizes = HashMap<Digest, i64>;

impl Files {
    /// Measures a project with its ended runs. Each different file of its versions, builds and kept draft counts once.
    pub async fn measure(&self, store: &Store, project: &ProjectId) -> Result<(), UpkeepError> {
        let since = now_millis();
        for run in store.unmeasured_runs(Some(project)).await? {
            self.measure_run(store, &run).await?;
        }

        let sizes = self.sizes_in(store.trees_of(project).await?).await?;
        Ok(store
            .set_project_bytes(project, sizes.values().sum(), since)
            .await?)
    }

    /// Measures an ended run: its log, its images, and the files of its drafts that it neither began with nor made a version of.
    pub async fn measure_run(&self, store: &Store, id: &RunId) -> Result<(), UpkeepError> {
        let Some(run) = store.run(id).await? else {
            return Ok(());
        };

        let turns = store.turns(id).await?;

        let first_draft = turns.first().map(|turn| turn.draft.clone());
        let counted = self
            .sizes_in(
                first_draft
                    .into_iter()
                    .chain(store.tree_made_by(id).await?)
                    .collect(),
            )
            .await?;

        let mut references = References::default();
        references.add_run(run.input, &turns)?;
        references
            .trees
            .extend(turns.into_iter().map(|turn| turn.draft));

        let mut sizes = self
            .sizes_in(references.trees.into_iter().collect())
            .await?;
        for blob in references.blobs {
            if let Entry::Vacant(entry) = sizes.entry(blob) {
                let size = self.get(entry.key()).await?.len() as i64;
                entry.insert(size);
            }
        }

        sizes.retain(|hash, _| !counted.contains_key(hash));
        Ok(store.set_run_bytes(id, sizes.values().sum()).await?)
    }

    async fn sizes_in(&self, trees: Vec<Digest>) -> Result<Sizes, UpkeepError> {
        let mut sizes = Sizes::new();
        for digest in trees {
            // Old trees would push those that visitors need out of the cache.
            let tree = match self.trees.peek(&digest) {
                Some(tree) => tree,
                None => self.load_tree(&digest).await?.into(),
            };
            sizes.extend(
                tree.iter()
                    .map(|(_, entry)| (entry.hash.clone(), entry.size as i64)),
            );
        }

        Ok(sizes)
    }
}
