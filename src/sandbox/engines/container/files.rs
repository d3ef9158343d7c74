//! The files in the cache that every container mounts, and who may reach the cache.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::protocol::ids::Digest;

const FOLDER: &str = "containers";
/// The name of a folder in the engine's that stays empty.
pub const EMPTY: &str = "empty";

/// Creates the engine's folder in the cache, and returns its path. Call it before each use, since
/// the cache may be deleted under a running server.
pub fn prepare_folder(cache: &Path) -> io::Result<PathBuf> {
    let folder = cache.join(FOLDER);
    fs::create_dir_all(folder.join(EMPTY))?;
    fs::set_permissions(&folder, Permissions::from_mode(0o711))?;

    // Folders in the cache are opened to the server's group, which may have other members, so the
    // cache itself is closed. Root opens them to a group that only sandboxes and a rootless engine
    // have, and that engine must be able to pass.
    let mode = cache.metadata()?.mode();
    let wanted = if rustix::process::geteuid().is_root() {
        mode | 0o011
    } else {
        mode & !0o077
    };
    if wanted != mode {
        fs::set_permissions(cache, Permissions::from_mode(wanted))?;
    }

    Ok(folder)
}

/// Returns the path of a file in `folder` that has these contents and that anyone may read.
pub fn shared_file(folder: &Path, contents: &[u8]) -> io::Result<PathBuf> {
    let path = folder.join(Digest::of(contents).as_str());
    if path.exists() {
        return Ok(path);
    }

    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.as_file()
        .set_permissions(Permissions::from_mode(0o644))?;
    file.as_file().sync_all()?;

    match file.persist_noclobber(&path) {
        // Another sandbox's came first, and may be mounted already.
        Err(error) if error.error.kind() != io::ErrorKind::AlreadyExists => Err(error.error),
        _ => Ok(path),
    }
}

/// Gives a group the rights to a file or folder that its owner has.
pub fn share_with_group(path: &Path, group: u32) -> io::Result<()> {
    chown(path, None, Some(group))?;

    let mode = path.metadata()?.mode();
    let owners_rights = mode & 0o700;
    fs::set_permissions(path, Permissions::from_mode(mode | owners_rights >> 3))
}
