//! The mail that the server sends.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::DeliveryState;
use crate::protocol::ids::MailId;

/// A message that is queued, sent or given up. Its body is never shown, since it may hold a link.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MailMessage {
    pub id: MailId,
    pub to: String,
    pub subject: String,
    pub state: DeliveryState,
    pub attempts: i64,
    pub next_attempt_at: Option<i64>,
    /// Why the latest attempt failed.
    pub fault: Option<String>,
    pub created_at: i64,
}
