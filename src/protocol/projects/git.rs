//! Git remotes on the wire, and what a project remembers of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ProjectPath;
use crate::protocol::ids::{Digest, KeyId};
use crate::protocol::runs::Run;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewImport {
    /// A git repository's https address, or `owner/name` on GitHub.
    pub url: String,
    /// Its default branch if left out.
    pub branch: Option<String>,
    pub name: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Connected {
    pub remote: Option<Remote>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Remote {
    pub url: String,
    pub branch: String,
    /// The remote's, at the last push or pull.
    pub commit: Option<String>,
    pub synced_at: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewRemote {
    /// A git repository's https address, or `owner/name` on GitHub.
    pub url: String,
    /// Its default branch if left out. One that does not exist is made by the first push.
    pub branch: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewRepository {
    /// `name`, or `organisation/name`.
    pub name: String,
    #[serde(default)]
    pub public: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Repository {
    /// `owner/name`.
    pub name: String,
    pub url: String,
    pub private: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Branches {
    /// Null in an empty repository.
    pub default: Option<String>,
    pub names: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewPush {
    /// The head if left out.
    pub version: Option<i64>,
    /// The version's if left out.
    pub message: Option<String>,
    /// Push even if that undoes changes that were pulled from the branch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirm_undo: bool,
    /// The `commit` that came with the list of what would be undone. If given, the confirmation holds for no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_commit: Option<String>,
}

/// The details of the error `undoes_work`: the pulled changes that a push would take off the branch.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Undone {
    pub version: i64,
    /// The branch's newest commit.
    pub commit: String,
    pub files: Vec<UndoneFile>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct UndoneFile {
    pub path: ProjectPath,
    pub effect: UndoEffect,
}

/// What a push does to a file on the branch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UndoEffect {
    Deleted,
    /// It loses edits.
    Reverted,
    /// It was deleted, and comes back.
    Restored,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pushed {
    pub version: i64,
    pub commit: String,
    /// False if the branch had these files already.
    pub changed: bool,
    /// The files that look like secrets.
    pub left_out: Vec<ProjectPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Project,
    Remote,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewPull {
    /// Who wins the conflicts that `resolutions` does not settle. If left out, such a conflict stops the pull.
    pub keep: Option<Side>,
    /// How to settle each file's conflicts, by its path. They need `conflictId`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Resolution>)]
    pub resolutions: BTreeMap<ProjectPath, Resolution>,
    /// The id that came with the conflicts. The pull is refused if the project or the branch has changed since.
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
    /// Names the state of the project and the branch in which they arose.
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
    /// How many more places there are.
    pub hunks_omitted: usize,
    /// A text to edit into a resolution: the merged file with conflict markers, or the side that was not deleted.
    /// Null if it is large or not UTF-8.
    pub text: Option<String>,
}

impl Conflict {
    /// A conflict of which no text is shown.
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
    /// Where it starts in the project's file, counted from 1.
    pub line: usize,
    pub project: String,
    pub remote: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Pulled {
    pub commit: String,
    /// It makes the new version. Null if the project lacked nothing.
    pub run: Option<Run>,
}

/// Where a remote stood at a push or a pull. It is stored in a run's input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synced {
    pub url: String,
    pub branch: String,
    pub commit: String,
    pub tree: Digest,
}

/// Where a branch stood at its last push or pull.
pub struct BranchSync {
    pub synced: Synced,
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

#[derive(PartialEq)]
pub enum VersionSource {
    Pull,
    Restore,
    /// A message, a save by hand or anything else.
    Work,
}

/// No `Debug`: it holds a token.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewGitCredential {
    /// The git server's address; GitHub's if left out.
    pub url: Option<String>,
    /// For a server that wants one beside the token.
    pub username: Option<String>,
    pub token: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitCredential {
    pub id: KeyId,
    /// The only server that it is sent to.
    pub origin: String,
    pub username: String,
    pub github: bool,
    pub saved_at: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitCredentials {
    pub items: Vec<GitCredential>,
    pub github_url: String,
    /// Whether GitHub can be connected with no token typed in.
    pub oauth: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewAuthorization {
    /// The project whose page the browser comes back to; else it is the account's.
    pub project_id: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Authorization {
    /// Where to send the browser.
    pub url: String,
}
