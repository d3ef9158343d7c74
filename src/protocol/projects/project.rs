//! Projects, as the HTTP API takes and returns them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ProjectPath;
use crate::protocol::ids::ProjectId;
use crate::protocol::team::{Access, Visibility};

/// The templates that a project can start from. The first is the default.
pub const TEMPLATE_NAMES: [&str; 3] = ["vite-react", "nextjs", "vanilla"];

/// A request to create a project.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct NewProject {
    /// The project's name. If left out, it is chosen from the first message.
    pub name: Option<String>,
    /// `vite-react`, `nextjs` or `vanilla`. If left out, it is `vite-react` until the first message
    /// chooses.
    pub template: Option<String>,
    /// The id of an outside agent that builds it in place of the built-in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builder: Option<String>,
}

/// One app, with its conversation, versions, preview and site.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    pub template: String,
    /// The number of the newest version, counted from 1. Null until there is one.
    pub version: Option<i64>,
    /// The version that the preview shows.
    pub preview_version: Option<i64>,
    pub preview_url: Option<String>,
    pub site_url: Option<String>,
    /// The path, on this server, of a picture of the preview.
    pub thumbnail_url: Option<String>,
    /// True if a run that failed or was stopped left changes, which the next message starts from.
    pub has_draft: bool,
    /// The files and folders that the agent may not change.
    pub locked: Vec<ProjectPath>,
    pub visibility: Visibility,
    pub access: Access,
    /// The owner's email address. Null for the holder of a share link.
    pub owner: Option<String>,
    /// The outside agent that builds it. Null for the built-in one.
    pub builder: Option<String>,
    /// The variables that its builds are given. They end up in the app, so none may be a secret.
    #[schema(value_type = BTreeMap<String, String>)]
    pub variables: Variables,
    pub created_at: i64,
}

/// A change to a project. Fields that are left out stay as they are.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ProjectChange {
    pub name: Option<String>,
    /// Replaces the list of files and folders that the agent may not change.
    pub locked: Option<Vec<String>>,
    /// Only the owner may change this.
    pub visibility: Option<Visibility>,
    /// The id of an outside agent, or `built-in`.
    pub builder: Option<String>,
    /// Replaces all the build-time variables. Their names start with `VITE_` or `NEXT_PUBLIC_`.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub variables: Option<Variables>,
}

/// A project's build-time variables, by name.
pub type Variables = BTreeMap<String, String>;
