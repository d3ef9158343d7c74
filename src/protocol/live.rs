//! The live channel's wire types.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;

/// Where a run can be followed with no other credential.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Live {
    /// A WebSocket, with a subscribe token. Over http or https, the same URL is a stream of server-sent events.
    pub url: String,
    /// From then on it opens no new connection.
    pub expires_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunScope {
    Publish,
    Subscribe,
    Llm,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunToken {
    pub token: String,
    pub expires_at: i64,
}

impl RunScope {
    /// Of a token for a viewer, a relay or the meter.
    pub fn life(self) -> Duration {
        if self == Self::Subscribe { limits::SUBSCRIBE_LIFE } else { limits::RELAY_LIFE }
    }
}
