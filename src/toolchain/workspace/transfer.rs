//! Moves trees into a project's sandbox and files back out, under the caps on size and count.

use bytes::Bytes;

use super::{Role, Workspace};
use crate::files::Tree;
use crate::limits;
use crate::protocol::ids::ProjectId;
use crate::protocol::projects::{NoRoom, ProjectPath};
use crate::protocol::text::shorten;
use crate::sandbox::{Mount, Sandbox, Spec};
use crate::toolchain::packages::install::SCRATCH;
use crate::toolchain::{BuildError, Target, Toolchain};

pub const PROJECT: &str = "/app";

/// How a folder in a sandbox differs from a tree.
#[derive(Default)]
pub struct Changes {
    pub written: Vec<(ProjectPath, Bytes)>,
    pub deleted: Vec<ProjectPath>,
    /// What could not be taken, each with its reason.
    pub skipped: Vec<String>,
}

impl Toolchain {
    /// One of the project's sandboxes, with exactly `tree` in it, and its packages if they are installed.
    pub(crate) async fn workspace(
        &self,
        target: Target<'_>,
        role: Role,
        tree: &Tree,
    ) -> Result<Workspace, BuildError> {
        let packages = if target.template.has_packages() {
            self.installed(target.template, tree).await?
        } else {
            None
        };
        let mounts = packages.map(|folder| {
            let scratch = SCRATCH.into_iter().take(if target.template.imported {
                SCRATCH.len()
            } else {
                1
            });
            [Mount::ReadOnly(folder, "/app/node_modules")]
                .into_iter()
                .chain(scratch.map(Mount::Scratch))
                .collect()
        });

        let spec = Spec::new(&self.config.sandbox, mounts.unwrap_or_default());
        let role = if target.warm { role } else { Role::Project };
        let key = if role == Role::Project {
            String::new()
        } else {
            crate::toolchain::bundle::quick::setting(target, tree)
        };

        self.open_filled((target.project, role), &spec, &key, tree)
            .await
    }

    /// A kept sandbox may be found dead only now, and is then replaced.
    pub(crate) async fn open_filled(
        &self,
        place: (&ProjectId, Role),
        spec: &Spec,
        key: &str,
        tree: &Tree,
    ) -> Result<Workspace, BuildError> {
        loop {
            let mut workspace = self
                .workspaces
                .open(place, self.engine().await?, spec.clone(), key.to_owned())
                .await?;
            match self.fill(workspace.sandbox(), tree).await {
                Err(_) if workspace.is_reused && !workspace.sandbox().is_usable() => {}
                filled => return filled.map(|()| workspace),
            }
        }
    }

    /// Makes the sandbox's project folder hold exactly `tree`, less its secrets. Whatever a sandbox holds, its code can print or build into a page.
    pub(crate) async fn fill(&self, sandbox: &mut Sandbox, tree: &Tree) -> Result<(), BuildError> {
        let tree = &self.files.for_building(tree).await?;
        let wanted = tree
            .iter()
            .map(|(path, entry)| (path.as_str(), &entry.hash))
            .collect();

        for path in sandbox
            .prune(PROJECT, &wanted)
            .await?
            .into_iter()
            .take(limits::TREE_FILES)
        {
            if let Some(bytes) = self.files.read(tree, &path).await? {
                sandbox
                    .write_file(&format!("{PROJECT}/{path}"), &bytes)
                    .await?;
            }
        }

        Ok(())
    }
}

/// Reads regular files only. The listing is untrusted, so the bytes that arrive are what is counted.
pub async fn changes(
    sandbox: &mut Sandbox,
    root: &str,
    before: &Tree,
) -> Result<Changes, BuildError> {
    let too_much = || BuildError::Project(NoRoom::TreeSize.to_string());
    let listing = sandbox.list_files(root).await?;
    if listing.len() > limits::TREE_FILES {
        return Err(too_much());
    }

    let present: std::collections::HashSet<_> =
        listing.iter().map(|listed| listed.path.as_str()).collect();
    let deleted = before
        .iter()
        .map(|(path, _)| path)
        .filter(|path| !present.contains(path.as_str()))
        .cloned()
        .collect();

    let mut changes = Changes {
        deleted,
        ..Changes::default()
    };

    let mut room = limits::TREE_BYTES;
    for listed in &listing {
        let mut skip = |why: &dyn std::fmt::Display| {
            changes
                .skipped
                .push(format!("{}: {why}", shorten(&listed.path, 200)))
        };
        match (ProjectPath::new(&listed.path), &listed.hash) {
            (Err(error), _) => skip(&error),
            (_, None) => skip(&"it is a link, or no regular file"),
            _ if listed.size > limits::FILE_BYTES => skip(&NoRoom::FileSize),
            (Ok(path), Some(hash))
                if before
                    .get(path.as_str())
                    .is_some_and(|entry| entry.hash.as_str() == hash) => {}
            (Ok(path), Some(_)) => {
                let bytes = sandbox.read_file(&format!("{root}/{path}")).await?;
                room = room.checked_sub(bytes.len() as u64).ok_or_else(too_much)?;
                changes.written.push((path, bytes.into()));
            }
        }
    }

    Ok(changes)
}
