//! Runs and the requests that start them, as the HTTP API takes and returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Labels, NewFile, NewImage, Operation, Report, RunKind};
use crate::protocol::billing::Quote;
use crate::protocol::ids::{ProjectId, RunId};
use crate::protocol::log::{Live, Status, TimedStep, UsageTotal};
use crate::protocol::models::Effort;
use crate::protocol::team::{Access, Visibility};

/// A message to a project's agent, which starts a run.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewMessage {
    pub content: String,
    /// The id of a model; the default one if left out.
    pub model: Option<String>,
    /// How hard the model thinks; the model's setting if left out. An outside agent chooses its
    /// own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// Up to three images, each of at most 5 MiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub images: Option<Vec<NewImage>>,
    /// Up to five CSV, xlsx, JSON, PDF or text files, each of at most 10 MiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<NewFile>>,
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

/// A request to have a model improve a prompt.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewEnhancement {
    pub content: String,
    /// The id of a model; the default one if left out.
    pub model: Option<String>,
}

/// An improved prompt.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Enhancement {
    pub content: String,
    /// The run that made it, with its usage.
    pub run: Run,
}

/// A request to check and build a project's newest version again.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewBuildRun {
    /// Show the app in the preview even if it fails its checks, as long as it builds.
    #[serde(default)]
    pub anyway: bool,
}

/// One piece of work, such as answering a message or publishing a site, and its state so far.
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
    /// The email address of the member who started it. Null for the holder of a share link.
    pub author: Option<String>,
    pub status: Status,
    /// A stable code that says why the run has its status.
    pub reason: Option<String>,
    /// What went wrong and what to do, for a person.
    pub error: Option<String>,
    /// The newest progress line.
    pub progress: Option<String>,
    /// The run's position in the queue, counted from 1. Null unless it is queued.
    pub queue_position: Option<i64>,
    /// Where to follow the run. Null once the run has ended, and on a server with `realtime =
    /// false`.
    pub live: Option<Live>,
    /// True if the replies come from a recording, not from a model.
    pub replay: bool,
    pub usage: UsageTotal,
    /// The part of `usage` that went into repairs.
    pub repair_usage: Option<UsageTotal>,
    /// The quote that the run waits for, while its status is `waiting`.
    pub quote: Option<Quote>,
    /// The report of its latest round of checks.
    pub report: Option<Report>,
    /// Up to 500 steps. If there are more, running steps are listed in preference to waiting ones,
    /// and those in preference to finished ones.
    pub steps: Vec<TimedStep>,
    /// How many more steps there are in the run's events.
    pub steps_omitted: u64,
    /// A mirror's labels: `repository`, `commit` and `job` in CI, and any of its own.
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub labels: Labels,
    /// True for an active mirror that has missed two heartbeats.
    pub stale: bool,
    /// The earlier run that a mirror continues.
    pub resumed_from: Option<RunId>,
    pub pull_request_url: Option<String>,
    pub visibility: Visibility,
    pub access: Access,

    pub created_at: i64,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
}
