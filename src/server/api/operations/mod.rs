//! Routes by which administrators watch the server.

pub mod status;
pub mod webhooks;
