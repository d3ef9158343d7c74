//! Finds a project's seeds: the files whose rows fill the collections of its preview.

use super::Tree;
use crate::protocol::data::{Collection, RULES_FILE};
use crate::protocol::projects::ProjectPath;

impl Tree {
    /// Returns each `seed/<collection>.json` and `.csv`, with its collection. An app that has no
    /// data.json can use those paths for its own purposes.
    pub fn seeds(&self) -> Vec<(Collection, ProjectPath)> {
        if self.get(RULES_FILE).is_none() {
            return Vec::new();
        }

        self.paths_under("seed")
            .filter_map(|path| Some((seeded_collection(path)?, path.clone())))
            .collect()
    }

    /// Returns a copy without the seeds. Sites are built from it, so that no visitor gets one.
    pub fn without_seeds(&self) -> Self {
        let mut rest = self.clone();
        for (_, path) in self.seeds() {
            rest.remove(&path);
        }
        rest
    }
}

fn seeded_collection(path: &ProjectPath) -> Option<Collection> {
    let (name, extension) = path.as_str().strip_prefix("seed/")?.rsplit_once('.')?;
    if !matches!(extension, "json" | "csv") {
        return None;
    }

    Collection::try_from(name.to_owned()).ok()
}
