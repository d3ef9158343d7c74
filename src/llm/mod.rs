//! Calls language models: a [`Request`] goes in, and [`Delta`]s and then a [`Reply`] come out.
//!
//! Everything that differs between providers is in `providers/`, which also says how to add one.
//! `external/` prepares the requests of external agents, which arrive in a provider's own format.

mod assets;
mod discovery;
mod endpoint;
mod error;
mod external;
mod image;
mod json;
mod message;
mod providers;
mod stream;
#[cfg(test)]
mod tests;
mod usage;

pub use self::endpoint::Endpoint;
pub use self::error::LlmError;
pub use self::external::{ClientApi, ExternalRequest, GatewayError, RequestSummary, Route};
pub use self::image::Image;
pub use self::message::{
    Block, Delta, Message, PromptDigest, Reply, Request, Role, Thinking, Tool,
};
pub use self::providers::{PROVIDERS, Place, Provider, ServiceAccount};
pub use self::stream::ReplyStream;
pub use self::usage::{ReportedUsage, UsageTracker};
