//! A project's git remote, and what the project remembers of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::Digest;

/// A request to create a project from a git repository.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewImport {
    /// A git repository's https address, or `owner/name` on GitHub.
    pub url: String,
    /// The branch to import. The repository's default branch if left out.
    pub branch: Option<String>,
    /// The project's name.
    pub name: Option<String>,
}

/// A project's connection to git.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Connected {
    /// The remote, or null if the project has none.
    pub remote: Option<Remote>,
}

/// The git repository and branch that a project pushes to and pulls from.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Remote {
    pub url: String,
    pub branch: String,
    /// The branch's commit at the last push or pull.
    pub commit: Option<String>,
    pub synced_at: Option<i64>,
}

/// A request to connect a project to a git repository.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewRemote {
    /// A git repository's https address, or `owner/name` on GitHub.
    pub url: String,
    /// The repository's default branch if left out. A branch that does not exist is created by the
    /// first push.
    pub branch: Option<String>,
}

/// A request to create a repository on GitHub.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewRepository {
    /// `name`, or `organisation/name`.
    pub name: String,
    #[serde(default)]
    pub public: bool,
}

/// A repository on GitHub.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Repository {
    /// `owner/name`.
    pub name: String,
    pub url: String,
    pub private: bool,
}

/// The branches of a git repository.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Branches {
    /// The default branch, or null in an empty repository.
    pub default: Option<String>,
    pub names: Vec<String>,
}

/// The state of a remote branch at a push or a pull. It is stored in a run's input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SyncPoint {
    pub url: String,
    pub branch: String,
    pub commit: String,
    /// The branch's files at that commit.
    pub tree: Digest,
}

/// What a project remembers of a branch's last push or pull.
pub struct BranchSync {
    pub synced: SyncPoint,
    pub synced_at: i64,
    pub last_push: Option<LastPush>,
}

/// The last push to a branch.
#[derive(Clone, Copy)]
pub struct LastPush {
    /// The version that was pushed.
    pub version: i64,
    /// The project's newest version at the time.
    pub head: i64,
}

/// A version, and how it came about.
pub struct VersionOrigin {
    pub number: i64,
    pub tree: Digest,
    pub source: VersionSource,
}

/// What created a version.
#[derive(PartialEq)]
pub enum VersionSource {
    Pull,
    Restore,
    /// A message, a save by hand or anything else.
    Work,
}
