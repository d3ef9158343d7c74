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

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunToken {
    pub token: String,
    pub expires_at: i64,
}

/// What [`super::Batch`] reads.
#[derive(Serialize, ToSchema)]
pub struct NewBatch {
    #[schema(min_items = 1, max_items = 100)]
    events: Vec<NewEvent>,
}

/// With any other fields, in 4 KiB of JSON at most.
#[derive(Serialize, ToSchema)]
struct NewEvent {
    #[schema(max_length = 64)]
    r#type: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    pub ok: bool,
    /// How many events were stored.
    pub accepted: usize,
    /// On the node that answers.
    pub subscribers: usize,
    /// The batch was stored before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub duplicate: bool,
}

impl RunScope {
    /// Of a token for a viewer, a relay or the meter.
    pub fn life(self) -> Duration {
        if self == Self::Subscribe {
            limits::SUBSCRIBE_LIFE
        } else {
            limits::RELAY_LIFE
        }
    }
}
