//! Evicts installed packages from the cache. A tree's folder is touched at each use.

use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use super::install::{TREES, WORK};
use super::scratch::{self, Scratch};

/// Those that were last used before `since`, the oldest first, for as long as `wanted` says so. It blocks.
pub fn evict_packages(
    cache: &Path,
    since: SystemTime,
    wanted: impl Fn() -> bool,
) -> io::Result<()> {
    let work = cache.join(WORK);
    let trees = fs::read_dir(cache.join(TREES))
        .into_iter()
        .flatten()
        .flatten();
    let used = |path: &Path| {
        fs::metadata(path)
            .and_then(|about| about.modified())
            .ok()
            .filter(|used| *used < since)
    };

    let mut old: Vec<_> = trees
        .filter_map(|tree| Some((used(&tree.path())?, tree.path())))
        .collect();
    old.sort_unstable();
    let mut evicted = false;

    for (_, tree) in old
        .iter()
        .take_while(|_| wanted())
        .filter(|(_, tree)| used(tree).is_some())
    {
        // It leaves by a rename, so nobody ever finds half of one.
        fs::create_dir_all(&work)?;
        evicted |= fs::rename(tree, Scratch::new(&work)?.path().join("tree")).is_ok();
        // A tree's files are links into pnpm's store, so they free nothing until that has gone. Other trees keep theirs.
        scratch::discard_unless_busy(&work, "store")?;
    }

    if evicted {
        tracing::info!("evicted installed packages from the cache");
    }

    Ok(())
}
