//! Moves a project's files into its sandbox and back out, under the limits on size and count.

use std::collections::HashSet;
use std::fmt::Display;

use bytes::Bytes;

use super::{Role, Workspace};
use crate::files::Tree;
use crate::limits;
use crate::protocol::projects::{ProjectPath, TreeError};
use crate::protocol::text::{shorten, to_json};
use crate::sandbox::{Mount, Sandbox, Spec};
use crate::toolchain::cache::hosts_file;
use crate::toolchain::packages::install::{VITE_TEMP_FOLDER, cache_error};
use crate::toolchain::{BuildError, BuildTarget, Toolchain};

/// The folder of a sandbox that holds the project.
pub const PROJECT_DIR: &str = "/app";
/// How much of a path is shown when its file is skipped.
const SHOWN_PATH_CHARS: usize = 200;

/// How a folder in a sandbox differs from a tree.
#[derive(Default)]
pub struct SandboxChanges {
    pub written: Vec<(ProjectPath, Bytes)>,
    pub deleted: Vec<ProjectPath>,
    /// The files that could not be taken, each as `<path>: <reason>`.
    pub skipped: Vec<String>,
}

impl Toolchain {
    /// Opens one of the project's sandboxes, with exactly `tree` in it, and with its packages if
    /// they are installed.
    pub(in crate::toolchain) async fn open_workspace(
        &self,
        target: BuildTarget<'_>,
        role: Role,
        tree: &Tree,
    ) -> Result<Workspace, BuildError> {
        let mounts = self.package_mounts(target, tree).await?;
        let spec = Spec::new(&self.config.sandbox, mounts);
        let role = if target.warm { role } else { Role::Project };
        let key = match role {
            Role::Project => String::new(),
            _ => settings_key(target, tree),
        };
        let engine = self.engine().await?;

        loop {
            let mut workspace = self
                .workspaces
                .open(target.project, role, engine, spec.clone(), key.clone())
                .await?;

            match self.copy_into(workspace.sandbox(), tree).await {
                Ok(()) => return Ok(workspace),
                // A kept sandbox may be found dead only now, and is then replaced.
                Err(_) if workspace.is_reused && !workspace.sandbox().is_usable() => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Returns the mounts of a project's `node_modules`, and of the folders in it that tools write.
    async fn package_mounts(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
    ) -> Result<Vec<Mount>, BuildError> {
        if !target.template.has_packages() {
            return Ok(Vec::new());
        }
        let Some(packages) = self.find_installed(target.template, tree).await? else {
            return Ok(Vec::new());
        };

        // An imported project's tools may write to any folder of their own, such as `.nitro`.
        // Many also start a server on `localhost` while they build.
        if target.template.imported {
            let hosts = hosts_file(self.engine().await?, &self.cache).map_err(cache_error)?;
            return Ok(vec![
                Mount::Extensible(packages, "/app/node_modules"),
                Mount::ReadOnly(hosts, "/etc/hosts"),
            ]);
        }
        Ok(vec![
            Mount::ReadOnly(packages, "/app/node_modules"),
            Mount::Scratch(VITE_TEMP_FOLDER),
        ])
    }

    /// Makes the sandbox's project folder hold exactly `tree`, less its secrets. Whatever a sandbox
    /// holds, its code can print or build into a page.
    pub(super) async fn copy_into(
        &self,
        sandbox: &mut Sandbox,
        tree: &Tree,
    ) -> Result<(), BuildError> {
        let tree = self.files.screen_for_build(tree).await?;
        let digests = tree
            .iter()
            .map(|(path, entry)| (path.as_str(), &entry.hash))
            .collect();
        let missing = sandbox.prune(PROJECT_DIR, &digests).await?;

        for path in missing.iter().take(limits::TREE_FILES) {
            if let Some(bytes) = self.files.read(&tree, path).await? {
                let path = format!("{PROJECT_DIR}/{path}");
                sandbox.write_file(&path, &bytes).await?;
            }
        }
        Ok(())
    }
}

/// Returns a text that changes whenever something does that a running program may have read only
/// once. The program is then started afresh.
fn settings_key(target: BuildTarget<'_>, tree: &Tree) -> String {
    let settings_files: Vec<_> = tree
        .iter()
        .filter(|(path, _)| is_settings_file(path.as_str()))
        .collect();
    let settings = target.settings;
    to_json(&(settings_files, &settings.base, &settings.variables))
}

fn is_settings_file(path: &str) -> bool {
    let is_in_root = !path.contains('/');
    (is_in_root && (path.starts_with('.') || path.contains("config")))
        || path.ends_with("package.json")
        || path.ends_with("tsconfig.json")
}

/// Reads how a sandbox's folder `root` differs from `before`. Only regular files are taken.
///
/// The sandbox's listing is not trusted, so the limit on size counts the bytes that arrive.
pub async fn read_changes(
    sandbox: &mut Sandbox,
    root: &str,
    before: &Tree,
) -> Result<SandboxChanges, BuildError> {
    let too_large = || BuildError::Project(TreeError::TreeSize.to_string());
    let listing = sandbox.list_files(root).await?;
    if listing.len() > limits::TREE_FILES {
        return Err(too_large());
    }

    let mut changes = SandboxChanges::default();
    let present: HashSet<_> = listing.iter().map(|file| file.path.as_str()).collect();
    for (path, _) in before.iter() {
        if !present.contains(path.as_str()) {
            changes.deleted.push(path.clone());
        }
    }

    let mut bytes_left = limits::TREE_BYTES;
    for file in &listing {
        let path = match ProjectPath::new(&file.path) {
            Ok(path) => path,
            Err(error) => {
                changes.skip(&file.path, error);
                continue;
            }
        };
        let Some(hash) = &file.hash else {
            changes.skip(&file.path, "it is a link, or no regular file");
            continue;
        };
        if file.size > limits::FILE_BYTES {
            changes.skip(&file.path, TreeError::FileSize);
            continue;
        }

        let old_entry = before.get(path.as_str());
        if old_entry.is_none_or(|entry| entry.hash.as_str() != hash) {
            let bytes = sandbox.read_file(&format!("{root}/{path}")).await?;
            bytes_left = bytes_left
                .checked_sub(bytes.len() as u64)
                .ok_or_else(too_large)?;
            changes.written.push((path, bytes.into()));
        }
    }
    Ok(changes)
}

impl SandboxChanges {
    fn skip(&mut self, path: &str, reason: impl Display) {
        let path = shorten(path, SHOWN_PATH_CHARS);
        self.skipped.push(format!("{path}: {reason}"));
    }
}
