//! Pulling from a git remote, and settling the conflicts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ProjectPath;
use crate::protocol::runs::Run;

/// One of the two sides of a merge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Project,
    Remote,
}

/// A request to merge the remote's changes into the project.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewPull {
    /// The side that wins the conflicts that `resolutions` does not settle. If it is left out, such
    /// a conflict stops the pull.
    pub keep: Option<Side>,
    /// How to settle each file's conflicts, by its path. This needs `conflictId`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Resolution>)]
    pub resolutions: BTreeMap<ProjectPath, Resolution>,
    /// The id that came with the conflicts. The pull is refused if the project or the branch has
    /// changed since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflict_id: Option<String>,
}

/// How one file's conflicts are settled.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Resolution {
    /// This side wins where the two conflict. The other side's other changes stay.
    Keep(Side),
    /// The whole file, with no conflict markers.
    Text(String),
}

/// The details of a pull's error `diverged`: the conflicts that are not settled.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conflicts {
    /// Identifies the state of the project and the branch in which the conflicts arose.
    pub conflict_id: String,
    pub files: Vec<Conflict>,
}

/// A file whose two sides cannot be merged.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conflict {
    pub path: ProjectPath,
    pub kind: ConflictKind,
    /// The places where the sides differ. A binary file and a folder have none.
    pub hunks: Vec<Hunk>,
    /// How many more hunks there are than those listed.
    pub hunks_omitted: usize,
    /// A text to edit into a resolution: the merged file with conflict markers, or the side that
    /// was not deleted. Null if it is large or not UTF-8.
    pub text: Option<String>,
}

impl Conflict {
    /// Creates a conflict with no hunks and no text.
    pub fn new(path: ProjectPath, kind: ConflictKind) -> Self {
        Self {
            path,
            kind,
            hunks: Vec::new(),
            hunks_omitted: 0,
            text: None,
        }
    }
}

/// Why a file cannot be merged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConflictKind {
    /// Both sides changed the same lines.
    Lines,
    /// Both sides changed a binary file, a very long one or a lock file. A side is kept whole.
    WholeFile,
    /// The project deleted the file, and the branch changed it.
    DeletedInProject,
    /// The branch deleted the file, and the project changed it.
    DeletedOnRemote,
    /// The project has a folder where the branch has a file.
    FolderInProject,
    /// The branch has a folder where the project has a file.
    FolderOnRemote,
}

/// What each side has at one place in a file. A long side is cut, with a note that says so.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Hunk {
    /// The line at which the hunk starts in the project's file, counted from 1.
    pub line: usize,
    pub project: String,
    pub remote: String,
}

/// The result of a pull.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Pulled {
    pub commit: String,
    /// The run that makes the new version, or null if the project already had every change.
    pub run: Option<Run>,
}
