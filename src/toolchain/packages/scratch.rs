//! An install's folders in the cache. Each is locked while in use, so one that a crash left can be told from
//! one of another server on the same cache.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = "install-";

pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new(parent: &Path) -> io::Result<Self> {
        // No sweep may look between the making and the locking.
        let _making = locked(parent)?;
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        Ok(Self {
            _lock: locked(folder.path())?,
            folder,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub fn sweep(parent: &Path) -> io::Result<()> {
    let looking = locked(parent)?;
    let ours = fs::read_dir(parent)?.flatten().filter(|entry| {
        entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes())
    });

    let is_orphan = |path: &_| File::open(path).is_ok_and(|folder| folder.try_lock().is_ok());
    let orphans: Vec<_> = ours
        .map(|entry| entry.path())
        .filter(|path: &std::path::PathBuf| is_orphan(path.as_path()))
        .collect();
    drop(looking);

    orphans
        .into_iter()
        .map(fs::remove_dir_all)
        .fold(Ok(()), Result::and)
}

/// Deletes a folder that installs share, unless one of them is under way.
pub fn discard_unless_busy(parent: &Path, name: &str) -> io::Result<()> {
    let bin = Scratch::new(parent)?;
    let looking = locked(parent)?;
    let is_held = |path: &Path| File::open(path).is_ok_and(|folder| folder.try_lock().is_err());

    if !fs::read_dir(parent)?
        .flatten()
        .any(|entry| entry.path() != bin.path() && is_held(&entry.path()))
    {
        let _ = fs::rename(parent.join(name), bin.path().join(name));
    }

    drop(looking);
    Ok(())
}

fn locked(folder: &Path) -> io::Result<File> {
    File::open(folder).and_then(|folder| folder.lock().map(|()| folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_only_what_nobody_holds() {
        let cache = tempfile::tempdir().unwrap();
        let [orphan, store] =
            ["install-left/node_modules", "store"].map(|name| cache.path().join(name));
        [&orphan, &store]
            .iter()
            .for_each(|folder| fs::create_dir_all(folder).unwrap());
        let held = Scratch::new(cache.path()).unwrap();
        sweep(cache.path()).unwrap();
        assert_eq!(
            [orphan.parent().unwrap(), &store, held.path()].map(Path::exists),
            [false, true, true]
        );
    }
}
