//! Exports a project's versions as a git repository.

use std::sync::Arc;

use bytes::Bytes;

use super::process::Repository;
use super::write::{Commits, is_git_metadata};
use super::{CommitInfo, GitError};
use crate::files::{Files, Tree};
use crate::protocol::ids::Digest;

/// The settings that turn the bare repository into the `.git` of a working tree.
const CHECKOUT_CONFIG: &str =
    "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tfilemode = false\n";

/// One version of a project, which becomes one commit.
pub struct Snapshot {
    pub tree: Digest,
    pub authored: CommitInfo,
}

/// Returns a zip of one folder, with the last version's files and a `.git` that has one commit for
/// each version. `versions` is oldest first. `extra_files` go in the folder, but in no commit.
pub async fn export_history(
    files: &Files,
    versions: &[Snapshot],
    mut extra_files: Vec<(String, Bytes)>,
    folder: &str,
) -> Result<Vec<u8>, GitError> {
    let repository = Repository::new(None).await?;
    let mut commits = Commits::new()?;
    let mut previous = Arc::<Tree>::default();

    for version in versions {
        let tree = files.tree(&version.tree).await?;
        commits
            .add(
                files,
                &version.authored,
                None,
                &tree.changes_since(&previous),
            )
            .await?;
        previous = tree;
    }

    commits.store(&repository).await?;
    repository.output(&["read-tree", "main"]).await?;
    tokio::fs::write(repository.folder().join("config"), CHECKOUT_CONFIG).await?;

    for entry in walkdir::WalkDir::new(repository.folder()).sort_by_file_name() {
        let entry = entry.map_err(std::io::Error::from)?;
        if entry.file_type().is_file()
            && let Ok(path) = entry.path().strip_prefix(repository.folder())
        {
            extra_files.push((
                format!(".git/{}", path.display()),
                tokio::fs::read(entry.path()).await?.into(),
            ));
        }
    }

    let mut last = Tree::clone(&previous);
    last.retain(|path| !is_git_metadata(path.as_str()));
    Ok(files.zip(&last, extra_files, folder).await?)
}
