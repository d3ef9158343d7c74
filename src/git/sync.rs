//! Pushing and pulling. Both compare with the remote's files as they were at the last push or pull.

use super::write::Commits;
use super::{Address, Authored, GitError, Repository, check_branch};
use crate::files::{Files, FilesError, Tree};
use crate::intake::Intake;
use crate::protocol::{FileChange, ProjectPath, Side, Synced};

pub struct Sent {
    pub synced: Synced,
    pub changed: bool,
    pub left_out: Vec<ProjectPath>,
}

/// One commit on top of the branch. It touches only what the project changed, so links, submodules and modes stay as they are there.
pub async fn push(
    files: &Files,
    address: &Address,
    branch: &str,
    last: Option<&Synced>,
    tree: &Tree,
    authored: &Authored,
) -> Result<Sent, GitError> {
    let (repository, name, branch) =
        (Repository::new(Some(address)).await?, branch.to_owned(), format!("refs/heads/{}", check_branch(branch)?));
    let (parent, exists) = match (repository.fetch(&branch).await, last) {
        (Ok(tip), Some(last)) if tip == last.commit => (Some(last), true),
        (Ok(_), _) => return Err(GitError::Diverged),
        // A new branch starts from the last commit, if the remote still has that.
        (Err(GitError::NoBranch(_)), Some(last)) => (repository.fetch(&last.commit).await.ok().map(|_| last), false),
        (Err(GitError::NoBranch(_)), None) => (None, false),
        (Err(error), _) => return Err(error),
    };
    let (mut commits, mut theirs) = (Commits::new()?, Tree::default());
    if let Some(parent) = parent {
        theirs = Tree::clone(&*files.tree(&parent.tree).await?);
        let listed = repository.list(&parent.commit).await?.into_iter();
        commits.executable.extend(listed.filter(|file| file.mode == "100755").map(|file| file.path));
    }
    let (mut changes, mut left_out) = (Vec::new(), Vec::new());
    for change in tree.changes_since(&theirs) {
        if is_private(files, &change).await? {
            left_out.push(change.path);
        } else {
            theirs.copy_from(tree, &change.path);
            changes.push(change);
        }
    }
    let commit = match parent.map(|parent| parent.commit.as_str()) {
        Some(parent) if changes.is_empty() => parent.to_owned(),
        parent => {
            commits.add(files, authored, parent, &changes).await?;
            commits.store(&repository).await?
        }
    };
    let (tree, changed) = (files.save(&theirs).await?, !changes.is_empty() || !exists);
    if changed {
        repository.text(&["push", "--quiet", "--", repository.url(), &format!("{commit}:{branch}")]).await?;
    }
    Ok(Sent { synced: Synced { url: address.url.clone(), branch: name, commit, tree }, changed, left_out })
}

/// File by file: whoever changed one since `base` has their way.
pub fn merge(base: &Tree, ours: &Tree, theirs: &Tree, keep: Option<Side>) -> Result<Tree, GitError> {
    let (mut merged, mut conflicts) = (ours.clone(), Vec::new());
    for FileChange { path, before, after } in theirs.changes_since(base) {
        let own = ours.get(path.as_str()).map(|entry| entry.hash.clone());
        match keep {
            _ if own == before || own == after => merged.copy_from(theirs, &path),
            Some(Side::Remote) => merged.copy_from(theirs, &path),
            Some(Side::Project) => {}
            None => conflicts.push(path),
        }
    }
    if !conflicts.is_empty() {
        return Err(GitError::Conflict(conflicts));
    }
    Ok(merged.check().map(|()| merged).map_err(FilesError::from)?)
}

async fn is_private(files: &Files, FileChange { path, after, .. }: &FileChange) -> Result<bool, GitError> {
    let Some(hash) = after else { return Ok(false) };
    // What a pull would drop must not be pushed, or that pull would take it for deleted.
    let dropped = path.as_str().split('/').any(Intake::is_dropped);
    Ok(dropped || files.is_secret(path, hash).await.map_err(FilesError::from)?)
}
