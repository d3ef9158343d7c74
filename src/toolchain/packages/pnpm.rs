//! The package manager, one pinned release of pnpm: its download, its command lines and its errors.

use std::env::consts::ARCH;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use flate2::read::GzDecoder;
use sha2::{Digest as _, Sha512};
use tempfile::NamedTempFile;

use super::upstream::tarball_name;
use super::{Registry, registry_proxy};
use crate::protocol::text::root_cause;
use crate::toolchain::BuildError;
use crate::{fetch, limits};

pub const VERSION: &str = "12.30.1";
/// Where an install's sandbox has pnpm.
pub const PROGRAM: &str = "/opt/pnpm";

/// pnpm's executable for one architecture.
struct Binary {
    rust_arch: &'static str,
    npm_arch: &'static str,
    /// The SHA-512 of its tarball, in base64.
    checksum: &'static str,
}

const BINARIES: [Binary; 2] = [
    Binary {
        rust_arch: "x86_64",
        npm_arch: "x64",
        checksum: "WMPwIwsKex7d1yHcJt+cbaDV3cgqG26kVf3+0D4lk0Ub\
                   jdPwi2OpTh2lj7XaeC9yLvcY4ymwwDaK6P+TLrP5aQ==",
    },
    Binary {
        rust_arch: "aarch64",
        npm_arch: "arm64",
        checksum: "3SiAKy6D4+Fs7jy3xNIdL1bt1Ag9DD8K5FGBhEV5ouMZ\
                   XJ8XBcBEdqZrdypwoU3r58m/nd9qy9pRkaMwnapeRg==",
    },
];

const COMMON_FLAGS: [&str; 8] = [
    "--ignore-pnpmfile",
    "--ignore-workspace",
    "--reporter",
    "append-only",
    "--config.update-notifier=false",
    // A release that our own lookup found must not be held back for its age.
    "--config.minimum-release-age=0",
    "--config.block-exotic-subdeps=true",
    // The server retries the whole install.
    "--config.fetch-retries=0",
];

/// pnpm's codes for the failures that another attempt would not fix.
const PERMANENT_ERRORS: [&str; 5] = [
    "NO_MATCHING_VERSION",
    "NO_VERSIONS",
    "FETCH_403",
    "FETCH_404",
    "EXOTIC_SUBDEP",
];
/// How much of the end of a log is quoted when it holds no error code.
const LOG_TAIL_BYTES: usize = 1000;

/// Returns the command that installs a manifest's packages and runs none of their code.
pub fn install_command() -> Vec<String> {
    command(&[
        "install",
        "--ignore-scripts",
        "--no-frozen-lockfile",
        "--trust-lockfile",
        "--no-runtime",
        // Apps that were written for npm expect a flat node_modules.
        "--node-linker",
        "hoisted",
    ])
}

/// Returns the command that makes pnpm's lock file from a `package-lock.json`.
pub fn import_command() -> Vec<String> {
    command(&["import"])
}

fn command(args: &[&str]) -> Vec<String> {
    let mut argv = vec![PROGRAM.to_owned()];
    argv.extend(args.iter().map(ToString::to_string));
    argv.push("--registry".to_owned());
    argv.push(format!("http://127.0.0.1:{}/", registry_proxy::PORT));
    argv.extend(COMMON_FLAGS.map(String::from));
    argv
}

/// Turns the log of a failed command into an error. A permanent failure is the project's fault.
pub fn failure(log: &str) -> BuildError {
    let tail_start = log.ceil_char_boundary(log.len().saturating_sub(LOG_TAIL_BYTES));
    let start = log.find("ERR_PNPM").unwrap_or(tail_start);
    let message = log[start..].trim().to_owned();

    if PERMANENT_ERRORS.iter().any(|code| message.contains(code)) {
        BuildError::Project(message)
    } else if message.contains("FETCH_401") {
        // pnpm's own advice is about a token that it never has.
        BuildError::Install(
            "an npm registry wants a valid token. Set it under `[packages]` in the settings, and \
             run `appkiln doctor`"
                .into(),
        )
    } else {
        BuildError::Install(message)
    }
}

/// Returns the path of pnpm in `folder`, and downloads it from the registry if it is not there.
pub async fn ensure(folder: &Path, registry: &Registry) -> Result<PathBuf, BuildError> {
    let program = folder.join(format!("pnpm-{VERSION}-{ARCH}"));
    if program.exists() {
        return Ok(program);
    }

    let Some(binary) = BINARIES.iter().find(|binary| binary.rust_arch == ARCH) else {
        return Err(download_error("only x86-64 and Arm64 are supported"));
    };
    let tarball = download(registry, binary.npm_arch).await?;

    let folder = folder.to_owned();
    let target = program.clone();
    let checksum = binary.checksum;
    tokio::task::spawn_blocking(move || unpack(&tarball, checksum, &folder, &target))
        .await
        .map_err(io::Error::from)
        .flatten()
        .map_err(|error| download_error(&error.to_string()))?;

    Ok(program)
}

/// Downloads pnpm's tarball. One that is too large comes back empty, and so fails its checksum.
async fn download(registry: &Registry, npm_arch: &str) -> Result<Bytes, BuildError> {
    let describe = |error: reqwest::Error| download_error(&root_cause(&error.without_url()));
    let package = format!("@pnpm/exe.linux-{npm_arch}");
    let tarball = tarball_name(&package, VERSION);

    let upstream = registry.upstream(&package);
    let response = upstream
        .tarball(&package, &tarball)
        .await
        .map_err(describe)?;
    if let Some(error) = upstream.refusal(&package, response.status()) {
        return Err(error);
    }

    let response = response.error_for_status().map_err(describe)?;
    let body = fetch::read_body(response, limits::PACKUMENT_BYTES).await;
    Ok(body.map_err(describe)?.unwrap_or_default())
}

/// Extracts the executable to `target`. It is written under a temporary name in `folder` first, so
/// nobody finds half of it.
fn unpack(tarball: &[u8], checksum: &str, folder: &Path, target: &Path) -> io::Result<()> {
    if BASE64_STANDARD.encode(Sha512::digest(tarball)) != checksum {
        return Err(io::Error::other("the download has the wrong checksum"));
    }

    let mut archive = tar::Archive::new(GzDecoder::new(tarball));
    let mut executable = archive
        .entries()?
        .flatten()
        .find(|entry| *entry.path_bytes() == *b"package/pnpm")
        .ok_or(io::ErrorKind::NotFound)?;

    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut executable, &mut file)?;
    file.as_file()
        .set_permissions(PermissionsExt::from_mode(0o755))?;
    file.as_file().sync_all()?;
    file.persist(target)?;

    Ok(())
}

fn download_error(cause: &str) -> BuildError {
    BuildError::Install(format!(
        "pnpm {VERSION} could not be fetched ({cause}). Run `appkiln doctor`"
    ))
}
