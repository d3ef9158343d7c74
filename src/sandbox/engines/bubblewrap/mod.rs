//! The bubblewrap engine: an empty root folder, new namespaces, no capabilities, a seccomp filter,
//! and never the user root.

mod chromium;
mod command;
mod instance;
mod spawner;
#[cfg(test)]
mod tests;
mod verify;

use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::{fs, io};

use async_trait::async_trait;

pub use self::chromium::find_browser;
use self::instance::BubblewrapInstance;
use super::{Browser, Engine, Instance, NOBODY, Requirement, unusable_cache};
use crate::sandbox::node::find_node;
use crate::sandbox::{SandboxError, Spec};

/// Starts sandboxes with the host's `bwrap`, Node.js and `/usr`.
pub struct Bubblewrap {
    bwrap: PathBuf,
    node: PathBuf,
    cache: PathBuf,
    server_is_root: bool,
}

impl Bubblewrap {
    /// Finds `bwrap` and Node.js. Also creates the cache folder, which sandboxes must be able to
    /// reach.
    pub async fn find(cache: &Path) -> Result<Self, SandboxError> {
        let bwrap = find_bwrap()?;
        let node = find_node(cache).await?;
        let server_is_root = rustix::process::geteuid().is_root();

        let cache_error = |error| unusable_cache(cache, &error);
        fs::create_dir_all(cache).map_err(cache_error)?;

        if server_is_root {
            let_others_enter(cache).map_err(cache_error)?;
            check_reachable(
                &cache.canonicalize().map_err(cache_error)?,
                "Pass a --cache-dir elsewhere, such as /var/cache/appkiln",
            )?;
            check_reachable(&node, "Run `make setup`, or install Node.js for all users")?;
        }

        Ok(Self {
            bwrap,
            node,
            cache: cache.to_owned(),
            server_is_root,
        })
    }

    /// Looks for `bwrap` and for Node.js.
    pub async fn requirements(cache: &Path) -> Vec<Requirement> {
        let show = |path: PathBuf| path.display().to_string();
        vec![
            ("bubblewrap", find_bwrap().map(show)),
            ("node", find_node(cache).await.map(show)),
        ]
    }
}

#[async_trait]
impl Engine for Bubblewrap {
    async fn start(
        &self,
        spec: &Spec,
        supervisor: &str,
    ) -> Result<Box<dyn Instance>, SandboxError> {
        let instance = BubblewrapInstance::spawn(self.command(spec, supervisor)?).await?;
        Ok(Box::new(instance))
    }

    fn advice(&self, stderr: &str) -> &'static str {
        let is_denied = [
            "namespace",
            "Operation not permitted",
            "Permission denied",
            "Function not implemented",
        ]
        .iter()
        .any(|words| stderr.contains(words));

        if stderr.contains("Unknown option") {
            "bubblewrap 0.8 or later is needed, as in Debian 12 and Ubuntu 24.04"
        } else if is_denied && apparmor_restricts_namespaces() {
            "AppArmor keeps bubblewrap from making user namespaces. Run `make setup`, or copy \
             packaging/apparmor/appkiln-bwrap to /etc/apparmor.d and run \
             `sudo apparmor_parser -r /etc/apparmor.d/appkiln-bwrap`"
        } else if is_denied {
            "Unprivileged user namespaces are needed. On a host, set the sysctls \
             kernel.unprivileged_userns_clone=1 and user.max_user_namespaces=15000, or set \
             `sandbox.engine` to \"docker\" or \"podman\". In a container, pass the security \
             options in docs/containers.md"
        } else {
            "Check the [sandbox] settings, and run `appkiln doctor`"
        }
    }

    fn grant_access(&self, path: &Path) -> io::Result<()> {
        if self.server_is_root {
            lchown(path, Some(NOBODY), Some(NOBODY))?;
        }
        Ok(())
    }

    fn browser(&self) -> Result<Browser, &'static str> {
        find_browser(&self.cache)
    }
}

fn find_bwrap() -> Result<PathBuf, SandboxError> {
    which::which("bwrap").map_err(|_| {
        SandboxError::Unavailable(
            "bubblewrap is not installed. Run `sudo apt-get install bubblewrap`".into(),
        )
    })
}

fn apparmor_restricts_namespaces() -> bool {
    fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        .is_ok_and(|flag| flag.trim() == "1")
}

/// Lets other users pass through a folder, without letting them list it.
fn let_others_enter(folder: &Path) -> io::Result<()> {
    let mode = folder.metadata()?.permissions().mode();
    fs::set_permissions(folder, PermissionsExt::from_mode(mode | 0o011))
}

/// Checks that `nobody` may enter every folder on the way to `path`. The error ends with `advice`.
fn check_reachable(path: &Path, advice: &str) -> Result<(), SandboxError> {
    for folder in path.ancestors() {
        let is_private = folder
            .metadata()
            .is_ok_and(|metadata| metadata.mode() & 0o001 == 0 && metadata.uid() != NOBODY);
        if is_private {
            return Err(SandboxError::Unavailable(format!(
                "a root server runs its sandboxes as `nobody`, who cannot reach {} because {} is \
                 private. {advice}",
                path.display(),
                folder.display()
            )));
        }
    }

    Ok(())
}
