//! What the HTTP API takes and gives.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Digest, Edits, ProjectId, ProjectPath, RunId, Status, TimedStep, UsageTotal};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null on the last.
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorAnswer {
    pub error: ErrorDetail,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorDetail {
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct NewProject {
    pub name: Option<String>,
    /// `vite-react` (the default) or `vanilla`.
    pub template: Option<String>,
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
    pub created_at: i64,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewMessage {
    pub content: String,
    /// The id of a model; the default one if left out.
    pub model: Option<String>,
    /// Refused if there are any: this release takes no attachments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub images: Option<Vec<serde_json::Value>>,
    /// Refused if set: this release could not hold a run to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub budget_usd: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: RunId,
    pub kind: String,
    pub name: String,
    pub project_id: Option<ProjectId>,
    pub status: Status,
    pub reason: Option<String>,
    pub error: Option<String>,
    /// The newest progress line.
    pub progress: Option<String>,
    /// Null: follow the run through its events route.
    pub live: Option<Live>,
    /// The replies come from a recording, not from a model.
    pub replay: bool,
    pub usage: UsageTotal,
    pub steps: Vec<TimedStep>,
    pub created_at: i64,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Live {
    pub url: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileEntry {
    pub path: ProjectPath,
    pub size: u64,
    pub hash: Digest,
}

/// No `Debug`: it holds a key.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewModel {
    /// A well-known provider's name, or a base URL.
    pub provider: String,
    /// The provider's id for the model.
    pub name: Option<String>,
    pub api_key: Option<String>,
    pub api: Option<Api>,
    pub edits: Option<Edits>,
    pub context_tokens: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    /// What a message's `model` names.
    pub id: String,
    /// The provider's id for the model.
    pub name: String,
    pub api: Api,
    pub edits: Edits,
    pub default: bool,
}

/// What a run was asked to do. It is stored with the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunInput {
    pub content: String,
    pub source: ReplySource,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ReplySource {
    Model(String),
    Recording(Digest),
}

impl RunInput {
    pub fn is_replay(&self) -> bool {
        matches!(self.source, ReplySource::Recording(_))
    }
}
