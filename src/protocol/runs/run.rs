//! Runs and the requests that start them, as the HTTP API takes and returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Labels, NewImage, Operation, Report, RunKind};
use crate::protocol::billing::Quote;
use crate::protocol::ids::{ProjectId, RunId};
use crate::protocol::log::{Live, Status, TimedStep, UsageTotal};
use crate::protocol::team::{Access, Visibility};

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
    pub kind: RunKind,
    /// What the run was asked to do. It tells apart the runs of one kind.
    pub operation: Operation,
    /// The version that a `publish` or `export` run builds.
    pub source_version: Option<i64>,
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
