//! The commands with which administrators monitor a server, through its API.

pub mod status;
pub mod webhooks;
