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
            GitError::Unavailable(_) => Self::unavailable("git", &error),
            GitError::Url | GitError::Forbidden(_) | GitError::Redirect => Self::invalid(error).field("url"),
            GitError::BranchName | GitError::NoBranch(_) => Self::invalid(error).field("branch"),
            GitError::TooLarge => Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", error),
            GitError::Refused => Self::new(StatusCode::UNPROCESSABLE_ENTITY, "git_refused", error).hint(
                "Check the address, and save a token that may use it: under Account, or with `appkiln git login`.",
            ),
            GitError::Diverged => {
                Self::new(StatusCode::CONFLICT, "diverged", error).hint("Pull first, or choose another branch.")
            }
            GitError::Conflict(_) => Self::new(StatusCode::CONFLICT, "diverged", error)
                .hint("Pull again, and say whose to keep: the project's or the remote's.")
                .field("keep"),
            GitError::Slow | GitError::Failed(_) => Self::new(StatusCode::BAD_GATEWAY, "git_failed", error),
        }
    }
}

impl From<GithubError> for ApiError {
    fn from(error: GithubError) -> Self {
        match error {
            GithubError::Name => Self::invalid(error).field("name"),
            GithubError::Refused(_) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, "git_refused", error),
            GithubError::Unreachable(_) => Self::new(StatusCode::BAD_GATEWAY, "git_failed", error),
        }
    }
}
