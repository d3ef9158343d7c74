//! A project's history on the wire.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FileChange, Project};
use crate::protocol::ids::{BuildId, RunId};
use crate::protocol::runs::{Problem, Run};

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
    /// An address of that build's own, which the project's preview address does not give away.
    pub preview_url: Option<String>,
    pub thumbnail_url: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct VersionDetail {
    #[serde(flatten)]
    pub version: Version,
    /// Since the version before. All of the first version's files are new.
    pub changes: Vec<FileChange>,
    /// What the checks found in its latest build or, with none, in the run that made it.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewFork {
    /// After the original, if left out.
    pub name: Option<String>,
}

/// A new project, and the run that makes its first version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Started {
    pub project: Project,
    pub run: Run,
}
