//! A tree of files: a manifest that maps each path to the digest of its bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use crate::limits;
use crate::protocol::ids::Digest;
use crate::protocol::projects::{FileChange, ProjectPath, TreeError};

/// The files of a draft, a version or a build's output.
///
/// It is stored as a JSON object in path order, so equal trees have equal digests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree(pub(super) BTreeMap<ProjectPath, Entry>);

/// One file of a tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub hash: Digest,
    pub size: u64,
    /// Whether this is a build's file with a hash in its name, which no other bytes will ever have.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub immutable: bool,
    /// The digests of the compressed forms, which only a site's files have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) brotli: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) gzip: Option<Digest>,
}

impl Entry {
    pub fn new(hash: Digest, size: u64) -> Self {
        Self {
            hash,
            size,
            immutable: false,
            brotli: None,
            gzip: None,
        }
    }
}

impl Tree {
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.get(path)
    }

    /// Returns the files in path order.
    pub fn iter(&self) -> impl Iterator<Item = (&ProjectPath, &Entry)> {
        self.0.iter()
    }

    /// Returns the paths of the files in a folder, at any depth.
    pub fn paths_under(&self, folder: &str) -> impl Iterator<Item = &ProjectPath> {
        let prefix = format!("{folder}/");

        self.0
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
            .map(|(path, _)| path)
            .take_while(move |path| path.as_str().starts_with(&prefix))
    }

    /// Returns the files that were added, changed or deleted since an older tree, in path order.
    pub fn changes_since(&self, older: &Self) -> Vec<FileChange> {
        let paths: BTreeSet<_> = older.0.keys().chain(self.0.keys()).collect();

        let mut changes = Vec::new();
        for path in paths {
            let before = older.0.get(path).map(|entry| &entry.hash);
            let after = self.0.get(path).map(|entry| &entry.hash);
            if before != after {
                changes.push(FileChange {
                    path: path.clone(),
                    before: before.cloned(),
                    after: after.cloned(),
                });
            }
        }

        changes
    }

    pub fn remove(&mut self, path: &ProjectPath) {
        self.0.remove(path);
    }

    /// Removes the files whose paths `keep` rejects.
    pub fn retain(&mut self, keep: impl Fn(&ProjectPath) -> bool) {
        self.0.retain(|path, _| keep(path));
    }

    /// Makes the selected files as they are in `source`. A file that stands where a restored one
    /// needs a folder is removed.
    pub fn restore(&mut self, source: &Self, is_selected: impl Fn(&ProjectPath) -> bool) {
        let restored: Vec<_> = source
            .iter()
            .filter(|(path, _)| is_selected(path))
            .collect();
        let is_in_the_way =
            |path: &ProjectPath| restored.iter().any(|(inner, _)| inner.is_within(path));
        self.retain(|path| !is_selected(path) && !is_in_the_way(path));

        for (path, entry) in restored {
            self.0.insert(path.clone(), entry.clone());
        }
    }

    /// Makes one file as it is in `source`, which may delete it. [`Self::check`] says whether the
    /// tree is still valid afterwards.
    pub fn copy_from(&mut self, source: &Self, path: &ProjectPath) {
        match source.0.get(path) {
            Some(entry) => self.0.insert(path.clone(), entry.clone()),
            None => self.0.remove(path),
        };
    }

    /// Sets [`Entry::immutable`] for the paths that `is_immutable` accepts, and clears it
    /// elsewhere.
    pub fn mark_immutable(&mut self, is_immutable: impl Fn(&str) -> bool) {
        for (path, entry) in &mut self.0 {
            entry.immutable = is_immutable(path.as_str());
        }
    }

    /// Checks that the tree is within the limits, and that no path is both a file and a folder.
    pub fn check(&self) -> Result<(), TreeError> {
        let bytes: u64 = self.0.values().map(|entry| entry.size).sum();
        if self.0.len() > limits::TREE_FILES || bytes > limits::TREE_BYTES {
            return Err(TreeError::TreeSize);
        }

        match self.0.keys().find(|path| self.is_folder(path.as_str())) {
            Some(path) => Err(TreeError::Clash(path.to_string())),
            None => Ok(()),
        }
    }

    /// Checks that the tree would still be valid with a file of `size` bytes written at `path`.
    pub fn check_room_for(&self, path: &ProjectPath, size: u64) -> Result<(), TreeError> {
        if size > limits::FILE_BYTES {
            return Err(TreeError::FileSize);
        }

        let mut count = 1;
        let mut bytes = size;
        for (_, entry) in self.iter().filter(|(other, _)| *other != path) {
            count += 1;
            bytes += entry.size;
        }
        if count > limits::TREE_FILES || bytes > limits::TREE_BYTES {
            return Err(TreeError::TreeSize);
        }

        let path = path.as_str();
        for (slash, _) in path.match_indices('/') {
            let folder = &path[..slash];
            if self.0.contains_key(folder) {
                return Err(TreeError::Clash(folder.to_owned()));
            }
        }
        if self.is_folder(path) {
            return Err(TreeError::Clash(path.to_owned()));
        }

        Ok(())
    }

    fn is_folder(&self, path: &str) -> bool {
        self.paths_under(path).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::text::to_json;

    #[test]
    fn a_tree_refuses_what_no_file_system_or_limit_allows() {
        let entry = Entry::new(Digest::of(""), limits::FILE_BYTES);
        let mut tree = Tree([(ProjectPath::from_static("src/a.ts"), entry.clone())].into());
        let room =
            |tree: &Tree, path, size| tree.check_room_for(&ProjectPath::from_static(path), size);
        assert_eq!(room(&tree, "src", 1), Err(TreeError::Clash("src".into())));
        assert_eq!(
            room(&tree, "src/a.ts/b", 1),
            Err(TreeError::Clash("src/a.ts".into()))
        );
        assert_eq!(room(&tree, "sr", limits::FILE_BYTES), Ok(()));
        assert_eq!(
            room(&tree, "b", limits::FILE_BYTES + 1),
            Err(TreeError::FileSize)
        );

        tree.0
            .extend((1..20).map(|n| (ProjectPath::new(&n.to_string()).unwrap(), entry.clone())));
        assert_eq!(room(&tree, "b", 1), Err(TreeError::TreeSize));
        assert_eq!(room(&tree, "src/a.ts", 1), Ok(()));
    }

    #[test]
    fn the_manifest_format_is_stable() {
        let tree = Tree(
            [(
                ProjectPath::from_static("a"),
                Entry::new(Digest::from_stored("00".into()), 2),
            )]
            .into(),
        );
        assert_eq!(to_json(&tree), r#"{"a":{"hash":"00","size":2}}"#);
    }
}
