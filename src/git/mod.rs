//! Imports from, pushes to and pulls from git repositories, through git's command line.
//!
//! Each job works in a bare repository of its own, which is deleted afterwards. No file of a
//! project is ever checked out.

mod address;
#[cfg(feature = "server")]
mod conflict;
#[cfg(feature = "server")]
mod history;
#[cfg(feature = "server")]
mod lineage;
mod process;
#[cfg(feature = "server")]
mod pull;
#[cfg(feature = "server")]
mod push;
mod read;
#[cfg(feature = "server")]
mod write;

#[cfg(feature = "server")]
use crate::blob::BlobError;
use crate::fetch::ForbiddenUrl;
#[cfg(feature = "server")]
use crate::files::FilesError;
use crate::intake::IntakeError;
use crate::limits;
use crate::protocol::projects::{Conflicts, ProjectPath, Undone};

pub use self::address::{Address, Login, parse_url};
#[cfg(feature = "server")]
pub use self::history::{Snapshot, export_history};
#[cfg(feature = "server")]
pub use self::lineage::Lineage;
pub use self::process::version;
#[cfg(feature = "server")]
pub use self::pull::{MergeSides, merge};
#[cfg(feature = "server")]
pub use self::push::{OutgoingVersion, push};
pub use self::read::{Fetched, check_branch, clone, list_branches};
#[cfg(feature = "server")]
pub use self::write::CommitInfo;

/// Why a git job failed.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git cannot be run on this machine: {0}")]
    Unavailable(String),
    #[error(
        "give the repository's https address with no password in it, \
         such as https://github.com/owner/name.git"
    )]
    Url,
    #[error("the repository cannot be used: {0}")]
    Forbidden(ForbiddenUrl),
    #[error("this is no name for a branch")]
    BranchName,
    #[error("the repository has no branch {0}")]
    NoBranch(String),
    #[error("the repository does not exist, or the git server refuses you")]
    Refused,
    #[error("your token may not change the files in .github/workflows, so nothing was pushed")]
    WorkflowScope,
    #[error(
        "the address redirects, and redirects are not followed. \
         Give the one that it leads to, which may end in .git"
    )]
    Redirect,
    #[error("git did not finish within {} seconds", limits::GIT_TIMEOUT.as_secs())]
    Timeout,
    #[error(
        "the repository is too large: {} MiB can be moved at most",
        limits::GIT_BYTES >> 20
    )]
    TooLarge,
    #[error("the branch has commits that the project has not pulled, so nothing was pushed")]
    Diverged,
    #[error(
        "the project and the branch have both changed {}, so nothing was pulled",
        list_paths(.0.files.iter().map(|file| &file.path))
    )]
    Conflict(Conflicts),
    #[error(
        "the project or the branch has changed since those conflicts were shown, \
         so nothing was pulled"
    )]
    Moved,
    #[error("resolutions need the conflictId that came with their conflicts")]
    NoConflictId,
    #[error("the resolution for {0} cannot be used: {1}")]
    Resolution(ProjectPath, String),
    #[error(
        "version {} would undo changes that were pulled from the branch, in {}, \
         so nothing was pushed",
        .0.version,
        list_paths(.0.files.iter().map(|file| &file.path))
    )]
    Undoes(Undone),
    #[error("git failed: {0}")]
    Failed(String),
    #[error(transparent)]
    Intake(#[from] IntakeError),
    #[cfg(feature = "server")]
    #[error(transparent)]
    Files(#[from] FilesError),
}

impl From<std::io::Error> for GitError {
    fn from(error: std::io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

#[cfg(feature = "server")]
impl From<BlobError> for GitError {
    fn from(error: BlobError) -> Self {
        Self::Files(error.into())
    }
}

/// Names the first ten paths, and counts the rest.
fn list_paths<'a>(mut paths: impl Iterator<Item = &'a ProjectPath>) -> String {
    let named: Vec<_> = paths.by_ref().take(10).map(ProjectPath::as_str).collect();
    match paths.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more files", named.join(", ")),
    }
}
