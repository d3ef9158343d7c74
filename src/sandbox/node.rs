//! Finds a Node.js that is recent enough for the templates.

use std::path::{Path, PathBuf};

use nodejs_semver::{Range, Version};

use super::SandboxError;

/// Where in the cache `make setup` puts node and npm, on a machine whose own are too old.
pub const OWN_NODE: &str = "toolchains/node/bin";
/// What Vite 8 runs on.
const VERSIONS: &str = "^20.19.0 || >=22.12.0";

/// The real path of the first that fits: the one `make setup` put in the cache, or one on PATH.
pub async fn find(cache: &Path) -> Result<PathBuf, SandboxError> {
    let on_path = which::which_all("node").into_iter().flatten();
    let candidates: Vec<_> = std::iter::once(cache.join(OWN_NODE).join("node"))
        .chain(on_path)
        .collect();
    let mut found = "none was found".to_owned();

    for candidate in candidates {
        // Asking the program sees through the shims of version managers.
        let mut command = tokio::process::Command::new(&candidate);
        let Ok(output) = command
            .args(["-p", "process.versions.node + ' ' + process.execPath"])
            .output()
            .await
        else {
            continue;
        };

        let answer = String::from_utf8_lossy(&output.stdout);
        let Some((version, path)) = answer.trim().split_once(' ') else {
            continue;
        };

        if Version::parse(version).is_ok_and(|version| {
            Range::parse(VERSIONS).is_ok_and(|range| range.satisfies(&version))
        }) {
            return Ok(path.into());
        }

        found = format!("{path} is {version}");
    }

    Err(SandboxError::Unavailable(format!(
        "Node.js 20.19+ or 22.12+ is needed, and {found}. Run `make setup`, or put a newer one on PATH"
    )))
}
