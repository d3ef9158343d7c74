//! What an administrator sees of the server's work. It holds no prompt, name or project text,
//! because those are private to their owners.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{RunId, WorkerId};
use crate::protocol::log::Status;
use crate::protocol::runs::RunKind;

/// An overview of the server's workers, queue and recent failures.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Operations {
    /// The readiness of the node that answered.
    pub readiness: Readiness,
    /// The workers that were seen in the last day, the newest first.
    pub workers: Vec<WorkerState>,
    pub queue: QueueDepth,
    /// The 50 oldest runs that need a worker or have one.
    pub active: Vec<RunTrace>,
    /// How many runs failed in the last day.
    pub failed: i64,
    /// The 50 latest of the runs that failed in the last day.
    pub failures: Vec<RunTrace>,
    /// The 50 latest model failures of the last day, whether or not the run went on with the
    /// fallback model.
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
    /// The provider's message, without any key or anything that it quotes from the request.
    pub message: String,
    pub failed_at: i64,
}

/// Whether a node is ready to serve.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Readiness {
    /// True if every required check has passed.
    pub ok: bool,
    pub checks: Vec<ReadyCheck>,
}

/// The result of checking one thing that a node depends on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReadyCheck {
    /// `database`, `storage`, `redis`, `disk` or `sandbox`.
    pub name: String,
    pub ok: bool,
    pub required: bool,
}

/// A worker process, as it last reported itself.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerState {
    pub id: WorkerId,
    pub host: String,
    pub release: String,
    pub alive: bool,
    pub disk_low: bool,
    /// How many runs the worker holds now.
    pub runs: i64,
    /// How many runs the worker can hold at once.
    pub concurrency: i64,
    pub started_at: i64,
    pub seen_at: i64,
}

/// How many runs are in each active status.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueDepth {
    pub queued: i64,
    pub running: i64,
    /// How many runs wait for an approval.
    pub waiting: i64,
    /// The age of the oldest queued run.
    pub oldest_millis: i64,
}

/// What an administrator may see of any member's run.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunTrace {
    /// The run's id, which the server's log lines have as `run_id`.
    pub id: RunId,
    pub kind: RunKind,
    pub user: String,
    pub status: Status,
    pub reason: Option<String>,
    pub worker_id: Option<WorkerId>,
    pub created_at: i64,
    pub ended_at: Option<i64>,
}
