//! appkiln, a self-hosted AI app builder.
//!
//! Programs use it through its commands and its HTTP API. ARCHITECTURE.md maps the modules.

mod accounts;
mod agent;
mod backup;
mod blob;
mod build;
mod bus;
mod cli;
mod client;
mod config;
mod events;
mod fetch;
mod files;
mod git;
mod limits;
mod llm;
mod meter;
mod metrics;
mod mirror;
mod protocol;
mod queue;
mod redact;
mod sandbox;
mod server;
mod store;
mod token;
mod transcript;
mod upkeep;
mod worker;

pub use cli::main;
