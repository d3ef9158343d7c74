//! Evicts installed packages from the cache.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use crate::toolchain::cache::temp::{self, LockedTempDir};
use crate::toolchain::cache::{TREES, WORK};

/// Deletes the installs that were last used before `cutoff`, oldest first, for as long as
/// `should_continue` returns true. It blocks the thread.
pub fn evict_packages(
    cache: &Path,
    cutoff: SystemTime,
    should_continue: impl Fn() -> bool,
) -> io::Result<()> {
    let work = cache.join(WORK);
    let mut evicted_any = false;

    for (_, install) in unused_installs(cache, cutoff) {
        if !should_continue() {
            break;
        }
        // A run may have used it since it was listed.
        if last_used(&install).is_none_or(|used| used >= cutoff) {
            continue;
        }

        // It is moved away before it is deleted, so nobody ever finds half of an install.
        fs::create_dir_all(&work)?;
        let trash = LockedTempDir::new(&work)?;
        evicted_any |= fs::rename(&install, trash.path().join("tree")).is_ok();
        drop(trash);

        // An install's files are hard links into pnpm's store, so no space is freed until the store
        // is gone too. Other installs keep their own links.
        temp::remove_unless_busy(&work, "store")?;
    }

    if evicted_any {
        tracing::info!("evicted installed packages from the cache");
    }

    Ok(())
}

/// Returns the installs that were last used before `cutoff`, with that time, oldest first.
fn unused_installs(cache: &Path, cutoff: SystemTime) -> Vec<(SystemTime, PathBuf)> {
    let Ok(entries) = fs::read_dir(cache.join(TREES)) else {
        return Vec::new();
    };

    let mut unused = Vec::new();
    for entry in entries.flatten() {
        if let Some(used) = last_used(&entry.path())
            && used < cutoff
        {
            unused.push((used, entry.path()));
        }
    }

    unused.sort_unstable();
    unused
}

/// Returns an install's time of modification, which is set anew at each use.
fn last_used(install: &Path) -> Option<SystemTime> {
    fs::metadata(install).ok()?.modified().ok()
}
