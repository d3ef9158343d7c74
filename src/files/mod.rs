//! Projects' files. Bytes are stored under their digests, and so is each [`Tree`] that names them.

mod archive;
mod collect;
mod encoding;
mod measure;
mod merge;
mod secrets;
mod seeds;
mod tree;

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use quick_cache::sync::Cache;

use self::encoding::ServedCache;
use self::secrets::ContentScan;
use crate::blob::{BlobError, Blobs};
use crate::limits;
use crate::protocol::data::{RULES_FILE, Rules};
use crate::protocol::ids::Digest;
use crate::protocol::projects::{Match, Matches, ProjectPath, TreeError};
use crate::protocol::text::{shorten, to_json};

pub use self::collect::UpkeepError;
pub use self::encoding::Encoding;
pub use self::merge::{LineMerge, Merge, merge_lines};
pub use self::secrets::{Exposure, is_named_secret};
pub use self::tree::{Entry, Tree};

const CACHED_TREES: usize = 256;
const CACHED_SCANS: usize = 50_000;
/// A search shows this much of a matching line.
const MATCH_CHARS: usize = 200;

/// An app's data rules, or the mistake in its data.json.
type ParsedRules = Result<Arc<Rules>, String>;

/// Reads and writes files and trees. Its caches are keyed by digest, so none is ever stale.
#[derive(Clone)]
pub struct Files {
    pub blobs: Blobs,
    trees: Arc<Cache<Digest, Arc<Tree>>>,
    rules: Arc<Cache<Digest, ParsedRules>>,
    served: Arc<ServedCache>,
    scans: Arc<Cache<Digest, ContentScan>>,
}

/// Why files could not be added to a tree.
#[derive(Debug, thiserror::Error)]
pub enum FilesError {
    #[error(transparent)]
    Storage(#[from] BlobError),
    #[error(transparent)]
    NoRoom(#[from] TreeError),
}

impl Files {
    pub fn new(blobs: Blobs) -> Self {
        Self {
            blobs,
            trees: Arc::new(Cache::new(CACHED_TREES)),
            rules: Arc::new(Cache::new(CACHED_TREES)),
            served: Arc::default(),
            scans: Arc::new(Cache::new(CACHED_SCANS)),
        }
    }

    /// Returns a handle whose writes wait out a full disk. Runs use one; a request is refused
    /// instead.
    pub fn waiting_for_disk(&self) -> Self {
        let mut files = self.clone();
        files.blobs.wait_when_full = true;
        files
    }

    /// Stores bytes, and returns their digest.
    pub async fn put(&self, bytes: Bytes) -> Result<Digest, BlobError> {
        self.blobs.put(bytes).await
    }

    /// Returns the bytes that have this digest.
    pub async fn get(&self, digest: &Digest) -> Result<Bytes, BlobError> {
        self.blobs.get(digest).await
    }

    /// Stores a tree's manifest, and returns its digest.
    pub async fn save_tree(&self, tree: &Tree) -> Result<Digest, BlobError> {
        self.put(to_json(tree).into()).await
    }

    /// Returns the tree that has this digest, from the cache if it can.
    pub async fn tree(&self, digest: &Digest) -> Result<Arc<Tree>, BlobError> {
        // Boxed, so that the many futures that await this one stay small.
        let load = async { Box::pin(self.load_tree(digest)).await.map(Arc::new) };
        self.trees.get_or_insert_async(digest, load).await
    }

    async fn load_tree(&self, digest: &Digest) -> Result<Tree, BlobError> {
        let manifest = self.blobs.get(digest).await?;
        serde_json::from_slice(&manifest).map_err(|_| BlobError::Damaged(digest.clone()))
    }

    /// Returns the rules in a tree's data.json, or the default ones if it has none. The inner error
    /// says what is wrong with the file.
    pub async fn rules(&self, tree: &Tree) -> Result<ParsedRules, BlobError> {
        let Some(Entry { hash, .. }) = tree.get(RULES_FILE) else {
            return Ok(Ok(Arc::default()));
        };

        let parse = async { Ok(Rules::parse(&self.get(hash).await?).map(Arc::new)) };
        self.rules.get_or_insert_async(hash, parse).await
    }

    /// Returns the bytes of a tree's file, or `None` if it has no such file.
    pub async fn read(&self, tree: &Tree, path: &str) -> Result<Option<Bytes>, BlobError> {
        match tree.get(path) {
            Some(entry) => self.get(&entry.hash).await.map(Some),
            None => Ok(None),
        }
    }

    /// Returns the text of a tree's file, or `None` if it is missing or is not UTF-8.
    pub async fn read_text(&self, tree: &Tree, path: &str) -> Result<Option<String>, BlobError> {
        let bytes = self.read(tree, path).await?;
        Ok(bytes.and_then(|bytes| String::from_utf8(bytes.into()).ok()))
    }

    /// Adds or replaces a tree's file. The bytes are stored before the tree names them.
    pub async fn write(
        &self,
        tree: &mut Tree,
        path: ProjectPath,
        bytes: Bytes,
    ) -> Result<(), FilesError> {
        let size = bytes.len() as u64;
        tree.check_room_for(&path, size)?;

        let hash = self.put(bytes).await?;
        tree.0.insert(path, Entry::new(hash, size));
        Ok(())
    }

    /// Finds the lines that contain `query`, whatever their case, in the text files that `skip`
    /// does not exclude.
    pub async fn search(
        &self,
        tree: &Tree,
        query: &str,
        skip: impl Fn(&ProjectPath) -> bool,
    ) -> Result<Matches, BlobError> {
        let query = query.to_lowercase();
        let paths: Vec<_> = tree.0.keys().filter(|path| !skip(path)).collect();

        let mut matches = Matches::default();
        for path in paths {
            let bytes = self.read(tree, path.as_str()).await?;
            let Some(text) = bytes.as_deref().and_then(shown_text) else {
                continue;
            };

            for (number, line) in (1..).zip(text.lines()) {
                if !line.to_lowercase().contains(&query) {
                    continue;
                }
                if matches.items.len() >= limits::SEARCH_MATCHES {
                    matches.omitted += 1;
                    continue;
                }

                matches.items.push(Match {
                    path: path.clone(),
                    line: number,
                    text: shorten(line.trim(), MATCH_CHARS),
                });
            }
        }

        Ok(matches)
    }
}

/// Returns a file's text for showing, with U+FFFD for each byte that is not UTF-8. Returns `None`
/// for a binary file, which is one that has both such a byte and a zero byte.
pub fn shown_text(bytes: &[u8]) -> Option<String> {
    match String::from_utf8_lossy(bytes) {
        Cow::Owned(_) if bytes.contains(&0) => None,
        text => Some(text.into_owned()),
    }
}
