//! Trees of files. A draft, a version and a build's output are each a manifest of digests.

mod archive;
mod collect;
mod encoding;
mod measure;
mod merge;
mod secrets;
mod site_rules;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};

use crate::blob::{BlobError, Blobs};
use crate::limits;
use crate::protocol::data::{RULES_FILE, Rules};
use crate::protocol::ids::Digest;
use crate::protocol::projects::{FileChange, Match, Matches, NoRoom, ProjectPath};
use crate::protocol::text::{shorten, to_json};

pub use self::collect::UpkeepError;
pub use self::encoding::Encoding;
pub use self::merge::*;
pub use self::secrets::{Exposure, is_named_secret};

const CACHED_TREES: usize = 256;
const CACHED_SCANS: usize = 50_000;
const CACHED_SERVED_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub struct Files {
    pub blobs: Blobs,
    trees: Arc<Cache<Digest, Arc<Tree>>>,
    rules: Arc<Cache<Digest, Result<Arc<Rules>, String>>>,
    served: Arc<encoding::Served>,
    scanned: Arc<Cache<Digest, secrets::Scan>>,
}

/// Stored as a JSON object from path to entry, in path order, so equal trees have equal digests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree(BTreeMap<ProjectPath, Entry>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub hash: Digest,
    pub size: u64,
    /// Of a build's file: its name holds a hash, so no other bytes will ever have that name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub immutable: bool,
    /// Of a site's file: its compressed forms.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    brotli: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gzip: Option<Digest>,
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

#[derive(Debug, thiserror::Error)]
pub enum FilesError {
    #[error(transparent)]
    Storage(#[from] BlobError),
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
}

impl Files {
    /// For runs, whose writes wait out a full disk. A request is refused instead.
    pub fn patient(&self) -> Self {
        let mut files = self.clone();
        files.blobs.patient = true;
        files
    }

    pub fn new(blobs: Blobs) -> Self {
        let served = Arc::new(Cache::with_weighter(
            64,
            CACHED_SERVED_BYTES,
            encoding::BySize,
        ));
        Self {
            blobs,
            trees: Arc::new(Cache::new(CACHED_TREES)),
            rules: Arc::new(Cache::new(CACHED_TREES)),
            served,
            scanned: Arc::new(Cache::new(CACHED_SCANS)),
        }
    }

    pub async fn tree(&self, digest: &Digest) -> Result<Arc<Tree>, BlobError> {
        self.trees
            .get_or_insert_async(digest, async {
                Box::pin(self.load_tree(digest)).await.map(Arc::new)
            })
            .await
    }

    async fn load_tree(&self, digest: &Digest) -> Result<Tree, BlobError> {
        serde_json::from_slice(&self.blobs.get(digest).await?)
            .map_err(|_| BlobError::Damaged(digest.clone()))
    }

    /// The inner error is what is wrong with them.
    pub async fn rules(&self, tree: &Tree) -> Result<Result<Arc<Rules>, String>, BlobError> {
        let Some(Entry { hash, .. }) = tree.get(RULES_FILE) else {
            return Ok(Ok(Arc::default()));
        };
        self.rules
            .get_or_insert_async(hash, async {
                Ok(Rules::parse(&self.get(hash).await?).map(Arc::new))
            })
            .await
    }

    pub async fn save(&self, tree: &Tree) -> Result<Digest, BlobError> {
        self.put(to_json(tree).into()).await
    }

    pub async fn put(&self, bytes: Bytes) -> Result<Digest, BlobError> {
        self.blobs.put(bytes).await
    }

    pub async fn get(&self, digest: &Digest) -> Result<Bytes, BlobError> {
        self.blobs.get(digest).await
    }

    pub async fn read(&self, tree: &Tree, path: &str) -> Result<Option<Bytes>, BlobError> {
        match tree.get(path) {
            Some(entry) => self.get(&entry.hash).await.map(Some),
            None => Ok(None),
        }
    }

    /// None also for a file that is not text.
    pub async fn read_text(&self, tree: &Tree, path: &str) -> Result<Option<String>, BlobError> {
        Ok(self
            .read(tree, path)
            .await?
            .and_then(|bytes| String::from_utf8(bytes.into()).ok()))
    }

    /// The lines that hold `wanted`, whatever their case, in the text files that `skip` lets through.
    pub async fn search(
        &self,
        tree: &Tree,
        wanted: &str,
        skip: impl Fn(&ProjectPath) -> bool,
    ) -> Result<Matches, BlobError> {
        let wanted = wanted.to_lowercase();
        let mut matches = Matches::default();
        let paths: Vec<_> = tree.0.keys().filter(|path| !skip(path)).collect();
        for path in paths {
            let text = self
                .read_text(tree, path.as_str())
                .await?
                .unwrap_or_default();
            for (line, text) in (1..)
                .zip(text.lines())
                .filter(|(_, text)| text.to_lowercase().contains(&wanted))
            {
                if matches.items.len() < limits::SEARCH_MATCHES {
                    matches.items.push(Match {
                        path: path.clone(),
                        line,
                        text: shorten(text.trim(), 200),
                    });
                } else {
                    matches.omitted += 1;
                }
            }
        }

        Ok(matches)
    }

    /// The bytes are stored before the tree names them.
    pub async fn write(
        &self,
        tree: &mut Tree,
        path: ProjectPath,
        bytes: Bytes,
    ) -> Result<(), FilesError> {
        let size = bytes.len() as u64;
        tree.make_room(&path, size)?;
        tree.0
            .insert(path, Entry::new(self.put(bytes).await?, size));
        Ok(())
    }
}

impl Tree {
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.get(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ProjectPath, &Entry)> {
        self.0.iter()
    }

    /// The files in a folder, at any depth.
    pub fn under(&self, folder: &str) -> impl Iterator<Item = &ProjectPath> {
        let prefix = format!("{folder}/");
        let from = self
            .0
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.map(|(path, _)| path)
            .take_while(move |path| path.as_str().starts_with(&prefix))
    }

    /// In path order.
    pub fn changes_since(&self, before: &Self) -> Vec<FileChange> {
        let paths: BTreeSet<_> = before.0.keys().chain(self.0.keys()).collect();
        let changes = paths.into_iter().map(|path| {
            let hash = |tree: &Self| tree.get(path.as_str()).map(|entry| entry.hash.clone());
            FileChange {
                path: path.clone(),
                before: hash(before),
                after: hash(self),
            }
        });

        changes
            .filter(|change| change.before != change.after)
            .collect()
    }

    pub fn retain(&mut self, keep: impl Fn(&ProjectPath) -> bool) {
        self.0.retain(|path, _| keep(path));
    }

    /// Makes the files that are `chosen` as they are in `other`.
    pub fn restore(&mut self, other: &Self, chosen: impl Fn(&ProjectPath) -> bool) {
        let restored: Vec<_> = other.iter().filter(|(path, _)| chosen(path)).collect();
        self.retain(|path| {
            !chosen(path) && !restored.iter().any(|(inner, _)| inner.is_within(path))
        });
        self.0.extend(
            restored
                .into_iter()
                .map(|(path, entry)| (path.clone(), entry.clone())),
        );
    }

    /// Makes one file as it is in `other`. [`Self::check`] says whether the tree is still sound.
    pub fn copy_from(&mut self, other: &Self, path: &ProjectPath) {
        match other.0.get(path) {
            Some(entry) => self.0.insert(path.clone(), entry.clone()),
            None => self.0.remove(path),
        };
    }

    pub fn check(&self) -> Result<(), NoRoom> {
        if self.0.len() > limits::TREE_FILES
            || self.0.values().map(|entry| entry.size).sum::<u64>() > limits::TREE_BYTES
        {
            return Err(NoRoom::TreeSize);
        }

        let both = self
            .0
            .keys()
            .find(|path| self.under(path.as_str()).next().is_some());
        both.map_or(Ok(()), |path| Err(NoRoom::Clash(path.to_string())))
    }

    pub fn mark_immutable(&mut self, chosen: impl Fn(&str) -> bool) {
        self.0
            .iter_mut()
            .for_each(|(path, entry)| entry.immutable = chosen(path.as_str()));
    }

    pub fn remove(&mut self, path: &ProjectPath) {
        self.0.remove(path);
    }

    pub fn make_room(&self, path: &ProjectPath, size: u64) -> Result<(), NoRoom> {
        if size > limits::FILE_BYTES {
            return Err(NoRoom::FileSize);
        }

        let (count, bytes) = self
            .iter()
            .filter(|(other, _)| *other != path)
            .fold((1, size), |(n, sum), (_, entry)| (n + 1, sum + entry.size));
        if count > limits::TREE_FILES || bytes > limits::TREE_BYTES {
            return Err(NoRoom::TreeSize);
        }

        let path = path.as_str();
        let parent = path
            .match_indices('/')
            .map(|(at, _)| &path[..at])
            .find(|folder| self.0.contains_key(*folder));
        parent
            .or(self.under(path).next().map(|_| path))
            .map_or(Ok(()), |both| Err(NoRoom::Clash(both.to_owned())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_refuses_what_no_file_system_or_limit_allows() {
        let entry = Entry::new(Digest::of(""), limits::FILE_BYTES);
        let mut tree = Tree([(ProjectPath::known("src/a.ts"), entry.clone())].into());
        let room = |tree: &Tree, path, size| tree.make_room(&ProjectPath::known(path), size);
        assert_eq!(room(&tree, "src", 1), Err(NoRoom::Clash("src".into())));
        assert_eq!(
            room(&tree, "src/a.ts/b", 1),
            Err(NoRoom::Clash("src/a.ts".into()))
        );
        assert_eq!(room(&tree, "sr", limits::FILE_BYTES), Ok(()));
        assert_eq!(
            room(&tree, "b", limits::FILE_BYTES + 1),
            Err(NoRoom::FileSize)
        );

        tree.0
            .extend((1..20).map(|n| (ProjectPath::new(&n.to_string()).unwrap(), entry.clone())));
        assert_eq!(room(&tree, "b", 1), Err(NoRoom::TreeSize));
        assert_eq!(room(&tree, "src/a.ts", 1), Ok(()));
    }

    #[test]
    fn the_manifest_format_is_stable() {
        let tree = Tree(
            [(
                ProjectPath::known("a"),
                Entry::new(Digest::stored("00".into()), 2),
            )]
            .into(),
        );
        assert_eq!(to_json(&tree), r#"{"a":{"hash":"00","size":2}}"#);
    }
}
