//! Pushes a version as one commit, made by comparing it with the branch's files at the last push or
//! pull.

use super::process::Repository;
use super::read::EXECUTABLE_MODE;
use super::write::Commits;
use super::{Address, CommitInfo, GitError, Lineage, check_branch};
use crate::files::{Files, FilesError, Tree};
use crate::intake::Intake;
use crate::protocol::projects::{BranchSync, FileChange, NewPush, ProjectPath, SyncPoint, Undone};
use crate::store::RemoteRow;

/// The version to push.
pub struct OutgoingVersion<'a> {
    pub number: i64,
    pub tree: &'a Tree,
    pub authored: CommitInfo,
    pub lineage: Lineage,
}

/// The result of a push.
pub struct PushOutcome {
    pub synced: SyncPoint,
    /// False if the branch already had these files.
    pub changed: bool,
    /// The files that were withheld, such as secrets.
    pub left_out: Vec<ProjectPath>,
}

/// Makes one commit on top of the branch. It touches only what the project changed, so links,
/// submodules and modes stay as they are there. It undoes pulled work only if `request` confirms
/// that.
pub async fn push(
    files: &Files,
    address: &Address,
    remote: &RemoteRow,
    version: &OutgoingVersion<'_>,
    request: &NewPush,
) -> Result<PushOutcome, GitError> {
    let reference = format!("refs/heads/{}", check_branch(&remote.branch)?);
    let repository = Repository::new(Some(address)).await?;
    let (parent, branch_exists) = find_parent(&repository, &reference, remote).await?;

    let mut commits = Commits::new()?;
    let mut branch_tree = Tree::default();

    if let Some(BranchSync { synced, .. }) = parent {
        branch_tree = Tree::clone(&*files.tree(&synced.tree).await?);
        for file in repository.list(&synced.commit).await? {
            if file.mode == EXECUTABLE_MODE {
                commits.executable.insert(file.path);
            }
        }
    }

    let mut changes = Vec::new();
    let mut left_out = Vec::new();

    for change in version.tree.changes_since(&branch_tree) {
        if is_withheld(files, &change).await? {
            left_out.push(change.path);
        } else {
            branch_tree.copy_from(version.tree, &change.path);
            changes.push(change);
        }
    }

    // A new branch takes nothing away from the one that it starts from.
    if branch_exists && let Some(parent) = parent {
        check_undone_work(files, parent, version, &changes, request).await?;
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

    let tree = files.save_tree(&branch_tree).await?;

    let changed = !changes.is_empty() || !branch_exists;
    if changed {
        let refspec = format!("{commit}:{reference}");
        repository
            .output(&["push", "--quiet", "--", repository.url(), &refspec])
            .await?;
    }

    let synced = SyncPoint {
        url: remote.url.clone(),
        branch: remote.branch.clone(),
        commit,
        tree,
    };

    Ok(PushOutcome {
        synced,
        changed,
        left_out,
    })
}

/// Refuses a push that would undo pulled work, unless the request confirms it for the commit that
/// the branch is at.
async fn check_undone_work(
    files: &Files,
    parent: &BranchSync,
    version: &OutgoingVersion<'_>,
    changes: &[FileChange],
    request: &NewPush,
) -> Result<(), GitError> {
    let commit = &parent.synced.commit;
    let confirmed = request.confirm_undo
        && request
            .expected_commit
            .as_ref()
            .is_none_or(|expected| expected == commit);
    let undone = version
        .lineage
        .undone_by(files, version.number, parent.last_push, changes)
        .await?;
    if confirmed || undone.is_empty() {
        return Ok(());
    }

    Err(GitError::Undoes(Undone {
        version: version.number,
        commit: commit.clone(),
        files: undone,
    }))
}

/// Fetches the commit that the new one goes on top of. Returns the project's record of that commit,
/// and whether the branch exists.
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

/// Returns whether a changed file must stay out of the push.
async fn is_withheld(files: &Files, change: &FileChange) -> Result<bool, GitError> {
    let Some(hash) = &change.after else {
        return Ok(false);
    };

    // What a pull would drop must not be pushed, or that pull would take it for deleted.
    if change.path.as_str().split('/').any(Intake::is_dropped) {
        return Ok(true);
    }

    let is_secret = files
        .is_secret(&change.path, hash)
        .await
        .map_err(FilesError::from)?;
    Ok(is_secret)
}
