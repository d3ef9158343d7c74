//! A project's versions, as the HTTP API takes and returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FileChange, Project};
use crate::protocol::ids::{BuildId, RunId};
use crate::protocol::runs::{Problem, Run};

/// An immutable snapshot of a project's files.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub number: i64,
    /// The name of the run that made it.
    pub message: String,
    pub run_id: RunId,
    pub created_at: i64,
    /// Its latest build. Null if it was never previewed, as after a save that failed its checks.
    pub build_id: Option<BuildId>,
    /// The address of that build alone. It cannot be worked out from the project's preview address.
    pub preview_url: Option<String>,
    pub thumbnail_url: Option<String>,
}

/// A version, with its changes and problems.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct VersionDetail {
    #[serde(flatten)]
    pub version: Version,
    /// The changes since the version before. All of the first version's files are new.
    pub changes: Vec<FileChange>,
    /// What the checks found in its latest build or, if it has none, in the run that made it.
    pub problems: Vec<Problem>,
}

/// A request to copy a project into a new one.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewFork {
    /// The new project's name. If left out, it is made from the original's.
    pub name: Option<String>,
}

/// A new project, and the run that makes its first version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Started {
    pub project: Project,
    pub run: Run,
}
