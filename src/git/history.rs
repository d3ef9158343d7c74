//! A project's versions as a repository.

use std::sync::Arc;

use bytes::Bytes;

use super::write::{Commits, is_gits_own};
use super::{Authored, GitError, Repository};
use crate::files::{Files, Tree};
use crate::protocol::ids::Digest;

const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tfilemode = false\n";

pub struct Snapshot {
    pub tree: Digest,
    pub authored: Authored,
}

/// A zip of one folder: the last version's files, and a `.git` with one commit for each, oldest first. No commit has the `others`.
pub async fn history(
    files: &Files,
    versions: &[Snapshot],
    mut others: Vec<(String, Bytes)>,
    folder: &str,
) -> Result<Vec<u8>, GitError> {
    let repository = Repository::new(None).await?;
    let mut commits = Commits::new()?;
    let mut before = Arc::<Tree>::default();

    for version in versions {
        let tree = files.tree(&version.tree).await?;
        commits
            .add(files, &version.authored, None, &tree.changes_since(&before))
            .await?;
        before = tree;
    }

    commits.store(&repository).await?;
    repository.text(&["read-tree", "main"]).await?;
    tokio::fs::write(repository.folder().join("config"), CONFIG).await?;

    for entry in walkdir::WalkDir::new(repository.folder()).sort_by_file_name() {
        let entry = entry.map_err(std::io::Error::from)?;
        if let (true, Ok(path)) = (
            entry.file_type().is_file(),
            entry.path().strip_prefix(repository.folder()),
        ) {
            others.push((
                format!(".git/{}", path.display()),
                tokio::fs::read(entry.path()).await?.into(),
            ));
        }
    }

    let mut last = Tree::clone(&before);
    last.retain(|path| !is_gits_own(path.as_str()));
    Ok(files.zip(&last, others, folder).await?)
}
