//! Finds a Node.js on the host that is recent enough for the templates.

use std::path::{Path, PathBuf};

use nodejs_semver::{Range, Version};
use tokio::process::Command;
use tokio::sync::OnceCell;

use super::SandboxError;

/// Where in the cache `make setup` puts node and npm, on a machine whose own are too old.
pub const CACHED_NODE_BIN: &str = "toolchains/node/bin";
/// The versions that Vite 8 runs on.
const SUPPORTED_VERSIONS: &str = "^20.19.0 || >=22.12.0";

/// Returns the real path of the first supported Node.js: the one that `make setup` put in the
/// cache, or else one on `PATH`. Searching starts each candidate, so a success is remembered.
pub async fn find_node(cache: &Path) -> Result<PathBuf, SandboxError> {
    static FOUND: OnceCell<PathBuf> = OnceCell::const_new();
    FOUND.get_or_try_init(|| search(cache)).await.cloned()
}

async fn search(cache: &Path) -> Result<PathBuf, SandboxError> {
    let mut candidates = vec![cache.join(CACHED_NODE_BIN).join("node")];
    if let Ok(on_path) = which::which_all("node") {
        candidates.extend(on_path);
    }

    let mut found = "none was found".to_owned();
    for candidate in candidates {
        let Some((version, path)) = version_and_path(&candidate).await else {
            continue;
        };
        if is_supported(&version) {
            return Ok(path.into());
        }
        found = format!("{path} is {version}");
    }

    Err(SandboxError::Unavailable(format!(
        "Node.js 20.19+ or 22.12+ is needed, and {found}. \
         Run `make setup`, or put a newer one on PATH"
    )))
}

/// Asks the program itself, which sees through the shims of version managers.
async fn version_and_path(node: &Path) -> Option<(String, String)> {
    let output = Command::new(node)
        .args(["-p", "process.versions.node + ' ' + process.execPath"])
        .output()
        .await
        .ok()?;

    let stdout = String::from_utf8_lossy(&output.stdout);
    let (version, path) = stdout.trim().split_once(' ')?;
    Some((version.to_owned(), path.to_owned()))
}

/// Returns whether the templates run on this version of Node.js.
pub fn is_supported(version: &str) -> bool {
    match (Range::parse(SUPPORTED_VERSIONS), Version::parse(version)) {
        (Ok(range), Ok(version)) => range.satisfies(&version),
        _ => false,
    }
}
