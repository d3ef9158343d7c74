//! A node's cache of what is in S3: a folder of bounded size, from which the least recently used
//! files go first.
//!
//! Nothing depends on it, so a failure counts as a miss, and other servers may share or delete the
//! folder.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::protocol::ids::Digest;

/// A folder of blobs, each named by its digest.
pub struct DiskCache {
    folder: PathBuf,
    capacity: u64,
    /// How many bytes may be added before the folder must be measured again.
    room: Mutex<u64>,
}

impl DiskCache {
    /// Creates a cache of at most `capacity` bytes. The folder is created on the first write.
    pub fn new(folder: PathBuf, capacity: u64) -> Arc<Self> {
        Arc::new(Self {
            folder,
            capacity,
            room: Mutex::new(0),
        })
    }

    /// Returns a blob if an intact copy of it is cached, and marks it as used.
    pub async fn get(&self, digest: &Digest) -> Option<Bytes> {
        let path = self.folder.join(digest.as_str());
        let digest = digest.clone();
        let read = move || {
            let mut file = File::open(&path).ok()?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).ok()?;

            // Copies are not synced, so a crash can leave a damaged one.
            if Digest::of(&bytes) != digest {
                let _ = fs::remove_file(path);
                return None;
            }

            let _ = file.set_modified(SystemTime::now());
            Some(bytes.into())
        };

        spawn_blocking(read).await.ok()?
    }

    /// Caches a blob. A failure is only logged.
    pub async fn put(self: &Arc<Self>, digest: &Digest, bytes: Bytes) {
        let cache = self.clone();
        let path = self.folder.join(digest.as_str());
        if let Ok(Err(error)) = spawn_blocking(move || cache.write(path, &bytes)).await {
            tracing::debug!(%error, "could not keep a copy of a stored file");
        }
    }

    /// Writes a blob, unless it would take more than a fifth of the cache. When the cache may be
    /// full, it is first trimmed to four fifths.
    fn write(&self, path: PathBuf, bytes: &[u8]) -> io::Result<()> {
        let size = size_on_disk(bytes.len() as u64);
        if size > self.capacity / 5 || path.exists() {
            return Ok(());
        }

        let parent = self.folder.parent().unwrap_or(&self.folder);
        DirBuilder::new()
            .recursive(true)
            .mode(0o755)
            .create(parent)?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;

        let mut room = self.room.lock();
        if *room < size {
            *room = self.capacity - self.trim(self.capacity / 5 * 4, SystemTime::UNIX_EPOCH);
        }
        *room -= size;

        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    }

    /// Deletes the files that were last used before `since`, and then the oldest until at most
    /// `size` bytes are left. Returns how many are left. This blocks.
    pub fn trim(&self, size: u64, since: SystemTime) -> u64 {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let described = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((
                metadata.modified().ok()?,
                size_on_disk(metadata.len()),
                entry.path(),
            ))
        };
        let mut files: Vec<_> = entries.filter_map(described).collect();
        files.sort_unstable();
        let mut total: u64 = files.iter().map(|(_, bytes, _)| bytes).sum();

        for (used, bytes, path) in files {
            if total > size || used < since {
                let _ = fs::remove_file(path);
                total -= bytes;
            }
        }

        total
    }
}

/// Rounds a size up to whole blocks, which also bounds the number of files.
fn size_on_disk(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(4096)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_stays_within_its_size_keeps_what_is_used_and_serves_no_damage() {
        let home = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(home.path().join("blobs"), 20 * 4096);
        let digest = |n: u8| Digest::of([n]);

        for n in 0..100 {
            cache.put(&digest(n), vec![n].into()).await;
            assert_eq!(cache.get(&digest(0)).await.unwrap(), [0][..]);
            assert!(fs::read_dir(&cache.folder).unwrap().count() <= 20);
        }
        assert_eq!(
            [
                cache.get(&digest(1)).await.is_some(),
                cache.get(&digest(99)).await.is_some()
            ],
            [false, true]
        );

        fs::write(cache.folder.join(digest(0).as_str()), "torn").unwrap();
        assert_eq!(cache.get(&digest(0)).await, None);
    }
}
