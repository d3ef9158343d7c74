//! Git remotes on the wire.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Digest, KeyId, ProjectPath, Run};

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
pub struct NewPush {
    /// The head if left out.
    pub version: Option<i64>,
    /// The version's if left out.
    pub message: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pushed {
    pub version: i64,
    pub commit: String,
    /// False if the branch had these files already.
    pub changed: bool,
    /// `.env` files, and files that hold a key.
    pub left_out: Vec<ProjectPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Project,
    Remote,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewPull {
    /// Who wins a file that both changed. If left out, such a file stops the pull.
    pub keep: Option<Side>,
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
