//! Temporary folders in the cache.
//!
//! Several servers may share one cache. Each folder is locked while it is in use, so one that a
//! crash left behind can be told from one that another server is using.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const PREFIX: &str = "install-";

/// A private folder that is locked until it is dropped, and then deleted.
pub struct LockedTempDir {
    folder: TempDir,
    _lock: File,
}

impl LockedTempDir {
    pub fn new(parent: &Path) -> io::Result<Self> {
        // Otherwise the folder could be taken for an orphan before it is locked.
        let _parent_lock = lock(parent)?;
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;

        Ok(Self {
            _lock: lock(folder.path())?,
            folder,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Deletes the temporary folders in `parent` that no process has locked. If some cannot be deleted,
/// it goes on with the rest and returns the first error.
pub fn remove_orphans(parent: &Path) -> io::Result<()> {
    let mut result = Ok(());
    for orphan in find_orphans(parent)? {
        result = result.and(fs::remove_dir_all(orphan));
    }

    result
}

fn find_orphans(parent: &Path) -> io::Result<Vec<PathBuf>> {
    let _parent_lock = lock(parent)?;

    let mut orphans = Vec::new();
    for entry in fs::read_dir(parent)?.flatten() {
        let is_temporary = entry.file_name().to_string_lossy().starts_with(PREFIX);
        if is_temporary && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            orphans.push(entry.path());
        }
    }

    Ok(orphans)
}

/// Deletes the folder `name` in `parent`, unless a temporary folder beside it is in use.
pub fn remove_unless_busy(parent: &Path, name: &str) -> io::Result<()> {
    // Locals are dropped in reverse order, so the slow deletion comes after the unlocking.
    let trash = LockedTempDir::new(parent)?;
    let _parent_lock = lock(parent)?;

    let is_busy = fs::read_dir(parent)?
        .flatten()
        .any(|entry| entry.path() != trash.path() && is_locked(&entry.path()));
    if !is_busy {
        // It may be gone already.
        let _ = fs::rename(parent.join(name), trash.path().join(name));
    }

    Ok(())
}

/// Waits for a folder's lock, which lasts until the returned handle is dropped.
fn lock(folder: &Path) -> io::Result<File> {
    let handle = File::open(folder)?;
    handle.lock()?;
    Ok(handle)
}

fn is_locked(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|handle| handle.try_lock().is_err())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_temporary_folders_that_nobody_holds_are_orphans() {
        let cache = tempfile::tempdir().unwrap();
        let orphan = cache.path().join("install-left");
        let store = cache.path().join("store");
        fs::create_dir_all(orphan.join("node_modules")).unwrap();
        fs::create_dir_all(&store).unwrap();
        let held = LockedTempDir::new(cache.path()).unwrap();

        remove_orphans(cache.path()).unwrap();

        assert!(!orphan.exists());
        assert!(store.exists());
        assert!(held.path().exists());
    }
}
