//! Pushes a version as one commit, made by comparing it with the branch's files at the last push or pull.

use super::write::Commits;
use super::{Address, Authored, GitError, Lineage, Repository, check_branch};
use crate::files::{Files, FilesError, Tree};
use crate::intake::Intake;
use crate::protocol::projects::{BranchSync, FileChange, NewPush, ProjectPath, Synced, Undone};
use crate::store::RemoteRow;

/// The version to push.
pub struct Outgoing<'a> {
    pub number: i64,
    pub tree: &'a Tree,
    pub authored: Authored,
    pub lineage: Lineage,
}

pub struct Sent {
    pub synced: Synced,
    pub changed: bool,
    pub left_out: Vec<ProjectPath>,
}

/// Makes one commit on top of the branch. It touches only what the project changed, so links, submodules and modes stay as
/// they are there. It undoes pulled work only if `request` confirms that.
pub async fn push(
    files: &Files,
    address: &Address,
    remote: &RemoteRow,
    version: &Outgoing<'_>,
    request: &NewPush,
) -> Result<Sent, GitError> {
    let reference = format!("refs/heads/{}", check_branch(&remote.branch)?);
    let repository = Repository::new(Some(address)).await?;
    let (parent, branch_exists) = find_parent(&repository, &reference, remote).await?;

    let mut commits = Commits::new()?;
    let mut theirs = Tree::default();

    if let Some(BranchSync { synced, .. }) = parent {
        theirs = Tree::clone(&*files.tree(&synced.tree).await?);
        let listed = repository.list(&synced.commit).await?.into_iter();
        commits.executable.extend(
            listed
                .filter(|file| file.mode == "100755")
                .map(|file| file.path),
        );
    }

    let mut changes = Vec::new();
    let mut left_out = Vec::new();

    for change in version.tree.changes_since(&theirs) {
        if is_private(files, &change).await? {
            left_out.push(change.path);
        } else {
            theirs.copy_from(version.tree, &change.path);
            changes.push(change);
        }
    }

    // A new branch takes nothing away from the one that it starts from.
    if let Some(parent) = parent.filter(|_| branch_exists) {
        let commit = parent.synced.commit.clone();
        let confirmed = request.confirm_undo
            && request
                .expected_commit
                .as_ref()
                .is_none_or(|seen| *seen == commit);
        let undone = version
            .lineage
            .undone_by(files, version.number, parent.last_push, &changes)
            .await?;
        if !confirmed && !undone.is_empty() {
            return Err(GitError::Undoes(Undone {
                version: version.number,
                commit,
                files: undone,
            }));
        }
    }

    let commit = match parent.map(|parent| parent.synced.commit.as_str()) {
        Some(parent) if changes.is_empty() => parent.to_owned(),
        parent => {
            commits
                .add(files, &version.authored, parent, &changes)
                .await?;
            commits.store(&repository).await?
        }
    };

    let tree = files.save(&theirs).await?;

    let changed = !changes.is_empty() || !branch_exists;
    if changed {
        repository
            .text(&[
                "push",
                "--quiet",
                "--",
                repository.url(),
                &format!("{commit}:{reference}"),
            ])
            .await?;
    }

    let synced = Synced {
        url: remote.url.clone(),
        branch: remote.branch.clone(),
        commit,
        tree,
    };

    Ok(Sent {
        synced,
        changed,
        left_out,
    })
}

/// Fetches the commit that the new one goes on top of. Gives its record, and whether the branch exists.
async fn find_parent<'a>(
    repository: &Repository<'_>,
    reference: &str,
    remote: &'a RemoteRow,
) -> Result<(Option<&'a BranchSync>, bool), GitError> {
    match repository.fetch(reference).await {
        Ok(tip) => Ok((Some(remote.sync_at(&tip).ok_or(GitError::Diverged)?), true)),
        // A new branch starts from the last commit, if the remote still has that.
        Err(GitError::NoBranch(_)) => match remote.last_sync() {
            Some(last) if repository.fetch(&last.synced.commit).await.is_ok() => {
                Ok((Some(last), false))
            }
            _ => Ok((None, false)),
        },
        Err(error) => Err(error),
    }
}

async fn is_private(
    files: &Files,
    FileChange { path, after, .. }: &FileChange,
) -> Result<bool, GitError> {
    let Some(hash) = after else { return Ok(false) };

    // What a pull would drop must not be pushed, or that pull would take it for deleted.
    let dropped = path.as_str().split('/').any(Intake::is_dropped);
    Ok(dropped
        || files
            .is_secret(path, hash)
            .await
            .map_err(FilesError::from)?)
}
