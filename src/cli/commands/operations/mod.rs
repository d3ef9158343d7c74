//! The commands with which administrators monitor a server, through its API.

pub mod audit;
pub mod mail;
pub mod status;
pub mod webhooks;
