//! The folders and sockets in the cache folder that sandboxes mount.

pub mod socket;
pub mod temp;

use std::path::{Path, PathBuf};
use std::{fs, io};

use self::temp::LockedTempDir;
use crate::sandbox::Engine;

/// Holds the pinned release of pnpm, and the hosts file of sandboxes.
pub const BIN: &str = "packages/bin";
/// Holds pnpm's store, and a temporary folder for each install that is under way.
pub const WORK: &str = "packages/work";
/// Holds pnpm's store, in a folder for each sandbox engine.
pub const STORE: &str = "packages/work/store";
/// Holds a folder for each finished install.
pub const TREES: &str = "packages/trees";
/// Holds a temporary folder for each socket.
pub const SOCKETS: &str = "packages/sockets";

const HOSTS: &[u8] = b"127.0.0.1 localhost\n";

/// Creates one of the folders above, and lets sandboxes use it. Call it before each use, since the
/// cache may be deleted under a running server.
pub fn create_shared_dir(engine: &dyn Engine, cache: &Path, name: &str) -> io::Result<PathBuf> {
    let folder = cache.join(name);
    fs::create_dir_all(&folder)?;
    for level in folder.ancestors().take(2) {
        engine.grant_access(level)?;
    }

    Ok(folder)
}

/// Creates a temporary folder in `parent` for one sandbox to use.
pub fn create_temp_dir(engine: &dyn Engine, parent: &Path) -> io::Result<LockedTempDir> {
    let folder = LockedTempDir::new(parent)?;
    engine.grant_access(folder.path())?;
    Ok(folder)
}

/// Returns the path of a hosts file that names only `localhost`. The machine's own may name others.
pub fn hosts_file(engine: &dyn Engine, cache: &Path) -> io::Result<PathBuf> {
    let path = create_shared_dir(engine, cache, BIN)?.join("hosts");
    if fs::read(&path).unwrap_or_default() != HOSTS {
        fs::write(&path, HOSTS)?;
        engine.grant_access(&path)?;
    }

    Ok(path)
}
