//! The package manager: one pinned release of pnpm, fetched from the registry into the cache.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest as _, Sha512};

use crate::protocol::text::root_cause;
use crate::toolchain::{BuildError, Registry};
use crate::{fetch, limits};

pub const VERSION: &str = "12.30.1";

/// Rust's name for the architecture, npm's, and the tarball's SHA-512.
const BUILDS: [(&str, &str, &str); 2] = [
    (
        "x86_64",
        "x64",
        "WMPwIwsKex7d1yHcJt+cbaDV3cgqG26kVf3+0D4lk0UbjdPwi2OpTh2lj7XaeC9yLvcY4ymwwDaK6P+TLrP5aQ==",
    ),
    (
        "aarch64",
        "arm64",
        "3SiAKy6D4+Fs7jy3xNIdL1bt1Ag9DD8K5FGBhEV5ouMZXJ8XBcBEdqZrdypwoU3r58m/nd9qy9pRkaMwnapeRg==",
    ),
];

/// The program's path. It is fetched if `folder` does not have it.
pub async fn ensure(folder: &Path, registry: &Registry) -> Result<PathBuf, BuildError> {
    let program = folder.join(format!("pnpm-{VERSION}-{}", std::env::consts::ARCH));
    if program.exists() {
        return Ok(program);
    }

    let failed = |cause: String| {
        BuildError::Install(format!(
            "pnpm {VERSION} could not be fetched ({cause}). Run `appkiln doctor`"
        ))
    };

    let build = BUILDS
        .into_iter()
        .find(|(arch, ..)| *arch == std::env::consts::ARCH);
    let (_, arch, checksum) =
        build.ok_or_else(|| failed("only x86-64 and Arm64 are supported".into()))?;
    let download = async {
        let request = registry.get(
            &format!("@pnpm/exe.linux-{arch}"),
            Some(&format!("exe.linux-{arch}-{VERSION}.tgz")),
        );
        fetch::body(
            request.send().await?.error_for_status()?,
            limits::PACKUMENT_BYTES,
        )
        .await
    };

    let tarball = download
        .await
        .map_err(|error| failed(root_cause(&error.without_url())))?
        .unwrap_or_default();
    let folder = folder.to_owned();
    let target = program.clone();
    let unpacked =
        tokio::task::spawn_blocking(move || unpack(&tarball, checksum, &folder, &target)).await;
    unpacked
        .map_err(io::Error::from)
        .flatten()
        .map_err(|error| failed(error.to_string()))?;

    Ok(program)
}

fn unpack(tarball: &[u8], checksum: &str, folder: &Path, target: &Path) -> io::Result<()> {
    if BASE64_STANDARD.encode(Sha512::digest(tarball)) != checksum {
        return Err(io::Error::other("the download has the wrong checksum"));
    }

    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(tarball));
    let mut entry = archive
        .entries()?
        .flatten()
        .find(|entry| *entry.path_bytes() == *b"package/pnpm")
        .ok_or(io::ErrorKind::NotFound)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut entry, &mut file)?;
    file.as_file()
        .set_permissions(PermissionsExt::from_mode(0o755))?;
    file.as_file().sync_all()?;
    file.persist(target)?;

    Ok(())
}
