//! A run's status, and the event that changes it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::protocol::text::excerpt;

/// A run's status. `succeeded`, `failed` and `cancelled` are final.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Queued,
    Running,
    Waiting,
    Succeeded,
    Failed,
    Cancelled,
}

/// A run's new status, and the reason for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatusChange {
    pub status: Status,
    /// A stable code that says why the status changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What happened and what to do, for a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The pull request that a mirrored run opened, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request_url: Option<String>,
}

impl Status {
    /// Returns whether a run with this status has ended.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }

    /// Returns the name that the API and the database use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl StatusChange {
    /// Creates a change to `status` with no reason.
    pub fn new(status: Status) -> Self {
        Self {
            status,
            reason: None,
            error: None,
            pull_request_url: None,
        }
    }

    /// Creates a change to `status` with a reason code.
    pub fn with_reason(status: Status, reason: &str) -> Self {
        Self {
            reason: Some(reason.to_owned()),
            ..Self::new(status)
        }
    }

    /// Creates a failure with a reason code and a message, which is cut if it is long.
    pub fn failed(reason: &str, error: impl ToString) -> Self {
        let error = Some(excerpt(&error.to_string(), limits::PROBLEM_CHARS));
        Self {
            error,
            ..Self::with_reason(Status::Failed, reason)
        }
    }
}
