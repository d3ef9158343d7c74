//! What the HTTP API takes and gives.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Access, Api, Digest, Edits, Labels, Live, NewImage, ProjectId, ProjectPath, Quote, Report,
    RunId, Status, TimedStep, UsageTotal, Visibility,
};

/// Those that a project can start from, the default first.
pub const TEMPLATE_NAMES: [&str; 3] = ["vite-react", "nextjs", "vanilla"];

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
    /// The part of the request that is wrong, such as `images[1]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Facts for a client to act on. Their form depends on `code`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub details: Option<serde_json::Value>,
}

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

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewMessage {
    pub content: String,
    /// The id of a model; the default one if left out.
    pub model: Option<String>,
    /// Three at most, each of up to 5 MiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub images: Option<Vec<NewImage>>,
    /// Start a new conversation on the same files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new_conversation: bool,
    /// The most that the run may spend; the server's default if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
    /// The id of an outside agent, or `built-in`; the project's if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builder: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewEnhancement {
    pub content: String,
    /// The id of a model; the default one if left out.
    pub model: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Enhancement {
    pub content: String,
    /// The run that made it, with its usage.
    pub run: Run,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewBuildRun {
    /// Show it even if it fails its checks, so long as it builds.
    #[serde(default)]
    pub anyway: bool,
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
    /// From 1, while the run is queued.
    pub queue_position: Option<i64>,
    /// Null once the run has ended, and on a server with `realtime = false`.
    pub live: Option<Live>,
    /// The replies come from a recording, not from a model.
    pub replay: bool,
    pub usage: UsageTotal,
    /// The part of `usage` that went into repairs.
    pub repair_usage: Option<UsageTotal>,
    /// What it waits for, while its status is `waiting`.
    pub quote: Option<Quote>,
    /// Of its latest round of checks.
    pub report: Option<Report>,
    /// At most 500. Running ones are kept before waiting ones, and those before finished ones.
    pub steps: Vec<TimedStep>,
    /// How many more steps its events tell of.
    #[serde(default)]
    #[schema(required)]
    pub steps_omitted: u64,
    /// Of a mirror: `repository`, `commit` and `job` in CI, and any of its own.
    #[serde(default)]
    #[schema(required, value_type = std::collections::BTreeMap<String, String>)]
    pub labels: Labels,
    /// An active mirror that has missed two heartbeats.
    #[serde(default)]
    #[schema(required)]
    pub stale: bool,
    pub resumed_from: Option<RunId>,
    pub pull_request_url: Option<String>,
    #[serde(default)]
    #[schema(required)]
    pub visibility: Visibility,
    #[serde(default)]
    #[schema(required)]
    pub access: Access,

    pub created_at: i64,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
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
    /// False for a model that sees no images.
    pub vision: Option<bool>,
    /// Each user must bring a key. `apiKey` is then only tried, and not kept.
    #[serde(default)]
    pub own_keys: bool,
    /// As in the settings, in dollars per million tokens. Well-known models need none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<super::Price>,
    /// Other names that outside agents may call, such as `claude-*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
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
    /// The caller's runs use the caller's key.
    #[serde(default)]
    #[schema(required)]
    pub own_key: bool,
    /// The caller must add a key before using it.
    #[serde(default)]
    #[schema(required)]
    pub needs_key: bool,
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

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnownProvider {
    pub name: String,
    pub base_url: String,
    pub default_model: Option<String>,
    pub needs_key: bool,
}
