//! Webhooks and their notifications. An administrator sets them up, so they carry no prompt, name
//! or error text: those are private to their owners.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{DeliveryId, Micros, ProjectId, RunId, WebhookId};
use crate::protocol::log::Status;
use crate::protocol::runs::RunKind;

/// The type of event that a webhook is notified of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Occasion)]
pub enum WebhookEvent {
    #[serde(rename = "run.succeeded")]
    Succeeded,
    #[serde(rename = "run.failed")]
    Failed,
    #[serde(rename = "run.cancelled")]
    Cancelled,
    #[serde(rename = "run.waiting")]
    Waiting,
    /// Sent when an administrator asks for a test, whatever the webhook's `events`.
    #[serde(rename = "ping")]
    Ping,
}

/// A request to add a webhook.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewWebhook {
    pub url: String,
    /// The events to send. All of them if left out or empty.
    #[serde(default)]
    pub events: Vec<WebhookEvent>,
}

/// An address that is notified when runs end or wait.
// It has no `Debug`, because it may hold the secret.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub id: WebhookId,
    pub url: String,
    pub events: Vec<WebhookEvent>,
    /// The secret that signs the notifications. It is returned only when the webhook is created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    pub created_at: i64,
}

/// The body that is sent to a webhook's address. New types and fields may appear in any release.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Notification {
    #[serde(rename = "type")]
    pub occasion: WebhookEvent,
    /// When it happened, in ISO 8601, as Standard Webhooks has it.
    pub timestamp: String,
    /// The run, or null for a `ping`.
    pub data: Option<RunNotice>,
}

/// What a notification says about a run.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunNotice {
    pub run_id: RunId,
    pub project_id: Option<ProjectId>,
    pub kind: RunKind,
    /// The email address of whoever started it.
    pub user: String,
    pub status: Status,
    /// The code for the run's status. Null for a mirror, whose reason is its owner's text.
    pub reason: Option<String>,
    /// What the run has cost so far, or null if a call had no known price.
    pub cost_micros: Option<Micros>,
    /// What a waiting run asks to spend.
    pub quote_micros: Option<Micros>,
}

/// One notification to one webhook.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookDelivery {
    /// Its `webhook-id` header, which is the same in every attempt.
    pub id: DeliveryId,
    pub body: Notification,
    pub state: DeliveryState,
    pub attempts: i64,
    pub next_attempt_at: Option<i64>,
    /// Why the last attempt failed.
    pub fault: Option<String>,
    pub created_at: i64,
}

/// Whether a notification has arrived. It is `failed` once no attempt is left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryState {
    Pending,
    Delivered,
    Failed,
}

impl DeliveryState {
    /// Returns the state of something that is next due at `due_at`, if ever, and whose latest
    /// attempt ended with `fault`.
    pub fn of(due_at: Option<i64>, fault: Option<&str>) -> Self {
        match (due_at, fault) {
            (Some(_), _) => Self::Pending,
            (None, None) => Self::Delivered,
            (None, Some(_)) => Self::Failed,
        }
    }
}

impl WebhookEvent {
    /// The events that a webhook can subscribe to.
    pub const RUN_EVENTS: [Self; 4] = [
        Self::Succeeded,
        Self::Failed,
        Self::Cancelled,
        Self::Waiting,
    ];

    /// Returns the event that is sent when a run reaches `status`, if there is one.
    pub fn for_status(status: Status) -> Option<Self> {
        match status {
            Status::Succeeded => Some(Self::Succeeded),
            Status::Failed => Some(Self::Failed),
            Status::Cancelled => Some(Self::Cancelled),
            Status::Waiting => Some(Self::Waiting),
            Status::Queued | Status::Running => None,
        }
    }
}

impl Notification {
    /// Creates a notification of something that happened at the time `at`.
    pub fn new(occasion: WebhookEvent, at: i64, data: Option<RunNotice>) -> Self {
        let time = chrono::DateTime::from_timestamp_millis(at).unwrap_or_default();
        Self {
            occasion,
            timestamp: time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true),
            data,
        }
    }
}
