//! Measures what projects and runs count for against their owners' storage quota.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Files, UpkeepError};
use crate::protocol::ids::{Digest, ProjectId, RunId, now_millis};
use crate::store::{References, Store};

/// The size of each distinct file.
type FileSizes = HashMap<Digest, i64>;

impl Files {
    /// Measures a project and its ended runs, and stores the results. Each distinct file of its
    /// versions, builds and kept draft counts once.
    pub async fn measure_project(
        &self,
        store: &Store,
        project: &ProjectId,
    ) -> Result<(), UpkeepError> {
        let started_at = now_millis();
        for run in store.unmeasured_runs(Some(project)).await? {
            self.measure_run(store, &run).await?;
        }

        let sizes = self.file_sizes(store.trees_of(project).await?).await?;
        let total = sizes.values().sum();
        store.set_project_bytes(project, total, started_at).await?;

        Ok(())
    }

    /// Measures an ended run, and stores the result. It counts the run's log, its images, and the
    /// files of its drafts that it neither began with nor made a version of.
    pub async fn measure_run(&self, store: &Store, id: &RunId) -> Result<(), UpkeepError> {
        let Some(run) = store.run(id).await? else {
            return Ok(());
        };
        let turns = store.turns(id).await?;

        // The project is charged for these.
        let mut project_trees = Vec::new();
        project_trees.extend(turns.first().map(|turn| turn.draft.clone()));
        project_trees.extend(store.tree_made_by(id).await?);
        let project_files = self.file_sizes(project_trees).await?;

        let mut references = References::default();
        references.add_run(run.input, &turns)?;
        for turn in turns {
            references.trees.insert(turn.draft);
        }

        let mut sizes = self.file_sizes(Vec::from_iter(references.trees)).await?;
        for blob in references.blobs {
            if let Entry::Vacant(entry) = sizes.entry(blob) {
                let size = self.get(entry.key()).await?.len() as i64;
                entry.insert(size);
            }
        }
        sizes.retain(|hash, _| !project_files.contains_key(hash));

        store.set_run_bytes(id, sizes.values().sum()).await?;
        Ok(())
    }

    async fn file_sizes(&self, trees: Vec<Digest>) -> Result<FileSizes, UpkeepError> {
        let mut sizes = FileSizes::new();

        for digest in trees {
            // Old trees are not cached, since they would push out those that visitors need.
            let tree = match self.trees.peek(&digest) {
                Some(tree) => tree,
                None => self.load_tree(&digest).await?.into(),
            };
            for (_, entry) in tree.iter() {
                sizes.insert(entry.hash.clone(), entry.size as i64);
            }
        }

        Ok(sizes)
    }
}
