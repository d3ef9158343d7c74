//! What an administrator sees of the server's work. It holds no prompt, name or project text: those are their owners'.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{RunId, WorkerId};
use crate::protocol::log::Status;
use crate::protocol::runs::RunKind;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Operations {
    /// Of the node that answers.
    pub readiness: Readiness,
    /// Those that were seen in the last day, the newest first.
    pub workers: Vec<WorkerState>,
    pub queue: QueueDepth,
    /// The 50 oldest that want a worker or have one.
    pub active: Vec<RunTrace>,
    /// Of the last day.
    pub failed: i64,
    /// The 50 latest of those.
    pub failures: Vec<RunTrace>,
    /// The 50 latest of the last day, whether or not the run went on with the fallback model.
    #[serde(default)]
    #[schema(required)]
    pub model_failures: Vec<ModelFailure>,
}

/// The latest failure of one kind that a model had with one key.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelFailure {
    /// The model's id.
    pub model: String,
    /// The email of the member whose own key it was. Null for the server's key.
    pub key_owner: Option<String>,
    /// The code that a run fails with, such as `model_key`.
    pub reason: String,
    /// The provider's words, without any key or anything that they quote of the request.
    pub message: String,
    pub failed_at: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Readiness {
    /// Every check that is required has passed.
    pub ok: bool,
    pub checks: Vec<ReadyCheck>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReadyCheck {
    /// `database`, `storage`, `redis`, `disk` or `sandbox`.
    pub name: String,
    pub ok: bool,
    pub required: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerState {
    pub id: WorkerId,
    pub host: String,
    pub release: String,
    pub alive: bool,
    pub disk_low: bool,
    /// That it holds now.
    pub runs: i64,
    pub concurrency: i64,
    pub started_at: i64,
    pub seen_at: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueDepth {
    pub queued: i64,
    pub running: i64,
    /// For an approval.
    pub waiting: i64,
    /// The age of the oldest that is queued.
    pub oldest_millis: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunTrace {
    /// The log's lines have it as `run_id`.
    pub id: RunId,
    pub kind: RunKind,
    pub user: String,
    pub status: Status,
    pub reason: Option<String>,
    pub worker_id: Option<WorkerId>,
    pub created_at: i64,
    pub ended_at: Option<i64>,
}
