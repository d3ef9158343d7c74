//! The requests, responses and tokens of the live channel, through which runs are followed and
//! events are published.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;

/// Where a run can be followed with no other credential.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Live {
    /// A WebSocket URL that includes a subscribe token. Over http or https, the same URL is a
    /// stream of server-sent events.
    pub url: String,
    /// When the URL stops opening new connections.
    pub expires_at: i64,
}

/// What a run's token allows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunScope {
    /// Adding events to the run's channel.
    Publish,
    /// Reading the run's events.
    Subscribe,
    /// Calling models through the meter.
    Llm,
}

/// A short-lived token for one run.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunToken {
    pub token: String,
    pub expires_at: i64,
}

/// A batch of events to publish.
// This type only describes the request in the OpenAPI document. `Batch` parses it.
#[derive(Serialize, ToSchema)]
pub struct NewBatch {
    #[schema(min_items = 1, max_items = 100)]
    events: Vec<NewEvent>,
}

/// An event to publish. It may have any other fields, in at most 4 KiB of JSON.
#[derive(Serialize, ToSchema)]
struct NewEvent {
    #[schema(max_length = 64)]
    r#type: String,
}

/// The result of publishing a batch.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    pub ok: bool,
    /// How many events were stored.
    pub accepted: usize,
    /// How many clients follow the channel on the node that answered.
    pub subscribers: usize,
    /// True if the batch had already been stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub duplicate: bool,
}

impl RunScope {
    /// Returns how long a token with this scope is valid, when it is for a viewer, a relay or the
    /// meter.
    pub fn lifetime(self) -> Duration {
        if self == Self::Subscribe {
            limits::SUBSCRIBE_TOKEN_TTL
        } else {
            limits::RELAY_TOKEN_TTL
        }
    }
}
