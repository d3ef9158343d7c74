//! Reads an app's seeds, and fills a preview's or a browser check's collections with them.

use super::DataError;
use crate::apps::DataPermissions;
use crate::files::{Files, Tree};
use crate::protocol::data::{Collection, ImportOptions, ImportRow};
use crate::protocol::projects::ProjectPath;
use crate::sheets;
use crate::store::ImportPurpose;

/// A seed that fills nothing, and why.
pub struct SeedFault {
    pub path: ProjectPath,
    pub message: String,
}

impl DataPermissions {
    /// Returns the faults of the seeds in `source`, and stores nothing.
    pub async fn check_seeds(
        &self,
        files: &Files,
        source: &Tree,
    ) -> Result<Vec<SeedFault>, DataError> {
        let mut faults = Vec::new();
        let mut seeded = Vec::new();

        for (collection, path) in self.seeds_in(source) {
            let fault = if seeded.contains(&collection) {
                Some(format!("{collection} has two seeds. Remove one of them"))
            } else {
                let rows = self.read_seed(files, source, &collection, &path).await?;
                let opened = self.open(collection.clone());
                rows.and_then(|rows| {
                    opened
                        .check_import(&rows)
                        .map_err(|error| error.to_string())
                })
                .err()
            };

            faults.extend(fault.map(|message| SeedFault { path, message }));
            seeded.push(collection);
        }

        Ok(faults)
    }

    /// Fills each collection that has a seed in `source`, unless it has documents or was seeded
    /// before. Returns the seeds that were refused.
    pub async fn store_seeds(
        &self,
        files: &Files,
        source: &Tree,
    ) -> Result<Vec<SeedFault>, DataError> {
        let mut faults = Vec::new();

        for (collection, path) in self.seeds_in(source) {
            let store = &self.storage.store;
            if !store.awaits_seed(&self.set, &collection).await? {
                continue;
            }

            let message = match self.read_seed(files, source, &collection, &path).await? {
                Ok(rows) => match self
                    .open(collection)
                    .import(rows, ImportPurpose::Seed)
                    .await
                {
                    Ok(_) => continue,
                    Err(DataError::Refused(refusal)) => refusal.to_string(),
                    Err(error) => return Err(error),
                },
                Err(message) => message,
            };
            faults.push(SeedFault { path, message });
        }

        Ok(faults)
    }

    /// Returns the seeds of the collections that data.json names.
    fn seeds_in(&self, source: &Tree) -> Vec<(Collection, ProjectPath)> {
        let mut seeds = source.seeds();
        seeds.retain(|(collection, _)| self.policy.access.0.contains_key(collection));
        seeds
    }

    /// Reads a seed's rows. The inner error says why they cannot be read.
    async fn read_seed(
        &self,
        files: &Files,
        source: &Tree,
        collection: &Collection,
        path: &ProjectPath,
    ) -> Result<Result<Vec<ImportRow>, String>, DataError> {
        let bytes = files.read(source, path.as_str()).await?.unwrap_or_default();
        let schema = self.policy.shown.schema_for(collection).clone();

        let table = sheets::read_in_background(bytes, ImportOptions::default(), schema).await;
        Ok(table.map(|table| table.rows).map_err(|error| error.message))
    }
}
