//! Pushing a version to a git remote.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ProjectPath;

/// A request to push a version to the project's remote.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewPush {
    /// The version to push. The newest one if left out.
    pub version: Option<i64>,
    /// The commit message. The version's message if left out.
    pub message: Option<String>,
    /// Push even if that undoes changes that were pulled from the branch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirm_undo: bool,
    /// The `commit` that came with the list of what would be undone. If it is given, the
    /// confirmation holds only while the branch is at that commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_commit: Option<String>,
}

/// The details of the error `undoes_work`: the pulled changes that a push would take off the
/// branch.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Undone {
    pub version: i64,
    /// The branch's newest commit.
    pub commit: String,
    pub files: Vec<UndoneFile>,
}

/// A file whose pulled changes a push would undo.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct UndoneFile {
    pub path: ProjectPath,
    pub effect: UndoEffect,
}

/// What a push does to a file on the branch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UndoEffect {
    /// The file is deleted.
    Deleted,
    /// The file loses edits.
    Reverted,
    /// The file was deleted on the branch, and comes back.
    Restored,
}

/// The result of a push.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pushed {
    pub version: i64,
    pub commit: String,
    /// False if the branch had these files already.
    pub changed: bool,
    /// The files that were not pushed because they look like secrets.
    pub left_out: Vec<ProjectPath>,
}
