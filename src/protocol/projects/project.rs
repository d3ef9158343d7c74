//! Projects and their files, as the HTTP API takes and returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ProjectPath;
use crate::protocol::ids::{Digest, ProjectId};
use crate::protocol::team::{Access, Visibility};

/// Those that a project can start from, the default first.
pub const TEMPLATE_NAMES: [&str; 3] = ["vite-react", "nextjs", "vanilla"];

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct NewProject {
    /// If left out, the first message chooses.
    pub name: Option<String>,
    /// `vite-react`, `nextjs` or `vanilla`. If left out, it is `vite-react` until the first message chooses.
    pub template: Option<String>,
    /// The id of an outside agent that builds it in place of the built-in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builder: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    pub template: String,
    /// The head version, from 1.
    pub version: Option<i64>,
    pub preview_version: Option<i64>,
    pub preview_url: Option<String>,
    pub site_url: Option<String>,
    /// The path, on this server, of a picture of the preview.
    pub thumbnail_url: Option<String>,
    /// A run that failed or was stopped left changes, which the next message starts from.
    #[serde(default)]
    #[schema(required)]
    pub has_draft: bool,
    /// The files and folders that the agent may not change.
    #[serde(default)]
    #[schema(required)]
    pub locked: Vec<ProjectPath>,
    #[serde(default)]
    #[schema(required)]
    pub visibility: Visibility,
    #[serde(default)]
    #[schema(required)]
    pub access: Access,
    /// The owner's email address. Null for the holder of a share link.
    pub owner: Option<String>,
    /// The outside agent that builds it. Null for the built-in one.
    pub builder: Option<String>,
    /// What its builds are given. They end up in the app, so none is a secret.
    #[serde(default)]
    #[schema(required, value_type = std::collections::BTreeMap<String, String>)]
    pub variables: Variables,
    pub created_at: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileEntry {
    pub path: ProjectPath,
    pub size: u64,
    pub hash: Digest,
    /// The file belongs to the toolchain, and cannot be saved.
    #[serde(default)]
    pub protected: bool,
}

/// What is left out stays as it is.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ProjectChange {
    pub name: Option<String>,
    /// All the files and folders that the agent may not change.
    pub locked: Option<Vec<String>>,
    /// For the owner alone.
    pub visibility: Option<Visibility>,
    /// The id of an outside agent, or `built-in`.
    pub builder: Option<String>,
    /// All the build-time variables. Their names start with `VITE_` or `NEXT_PUBLIC_`.
    #[schema(value_type = Option<std::collections::BTreeMap<String, String>>)]
    pub variables: Option<Variables>,
}

pub type Variables = std::collections::BTreeMap<String, String>;

/// A hash is null where the file does not exist.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileChange {
    pub path: ProjectPath,
    pub before: Option<Digest>,
    pub after: Option<Digest>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Matches {
    pub items: Vec<Match>,
    /// How many more there are.
    pub omitted: usize,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Match {
    pub path: ProjectPath,
    pub line: usize,
    pub text: String,
}
