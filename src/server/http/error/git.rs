//! The statuses and codes of errors from git and GitHub.

use axum::http::StatusCode;

use super::ApiError;
use crate::accounts::github::GithubError;
use crate::git::GitError;

impl From<GitError> for ApiError {
    fn from(error: GitError) -> Self {
        match error {
            GitError::Intake(error) => error.into(),
            GitError::Files(error) => error.into(),
            GitError::Unavailable(_) => Self::dependency_failed("git", &error),
            GitError::Url | GitError::Forbidden(_) | GitError::Redirect => {
                Self::invalid(error).field("url")
            }
            GitError::BranchName | GitError::NoBranch(_) => Self::invalid(error).field("branch"),
            GitError::TooLarge => Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", error),
            GitError::Refused => Self::new(StatusCode::UNPROCESSABLE_ENTITY, "git_refused", error)
                .hint(
                    "Check the address, and save a token that may use it: under Account, or with \
                     `appkiln git login`.",
                ),
            GitError::WorkflowScope => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, "git_refused", error).hint(
                    "Connect GitHub again under Account, or save a token with the `workflow` \
                     scope. A fine-grained token needs the permission Workflows.",
                )
            }
            GitError::Diverged => {
                Self::conflict("diverged", error).hint("Pull first, or choose another branch.")
            }
            GitError::Conflict(ref conflicts) => Self::conflict("diverged", &error)
                .hint(
                    "Pull again, and settle each file: keep the project's side or the remote's, \
                     or give its text.",
                )
                .field("keep")
                .details(conflicts),
            GitError::Moved => Self::new(StatusCode::PRECONDITION_FAILED, "stale", error)
                .hint("Pull again to see the conflicts as they are now.")
                .field("conflictId"),
            GitError::NoConflictId => Self::invalid(error).field("conflictId"),
            GitError::Resolution(..) => Self::invalid(error).field("resolutions"),
            GitError::Undoes(ref undone) => Self::conflict("undoes_work", &error)
                .hint(
                    "Push a version that has those changes, choose a new branch, or confirm that \
                     they are to go.",
                )
                .field("confirmUndo")
                .details(undone),
            GitError::Timeout | GitError::Failed(_) => {
                Self::new(StatusCode::BAD_GATEWAY, "git_failed", error)
            }
        }
    }
}

impl From<GithubError> for ApiError {
    fn from(error: GithubError) -> Self {
        match error {
            GithubError::Name => Self::invalid(error).field("name"),
            GithubError::Refused(_) => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, "git_refused", error)
            }
            GithubError::Expired => Self::conflict("no_credential", error)
                .hint("Connect it again under Account, or run `appkiln git login`."),
            GithubError::Unreachable(_) => Self::new(StatusCode::BAD_GATEWAY, "git_failed", error),
        }
    }
}
