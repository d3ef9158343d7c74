//! appkiln, a self-hosted AI app builder.
//!
//! Programs use it through its commands and its HTTP API. ARCHITECTURE.md maps the modules.

#![cfg_attr(
    not(feature = "server"),
    allow(
        dead_code,
        unused_imports,
        reason = "the client uses a part of what both share"
    )
)]

#[cfg(all(feature = "server", not(target_os = "linux")))]
compile_error!("the server needs Linux. For the client alone, build with --no-default-features");

mod cli;
mod client;
mod config;
mod fetch;
#[cfg(test)]
mod fuzz;
mod git;
mod intake;
mod limits;
mod mcp;
mod mirror;
mod protocol;
mod redact;
mod transcript;

#[cfg(feature = "server")]
mod accounts;
#[cfg(feature = "server")]
mod agent;
#[cfg(feature = "server")]
mod apps;
#[cfg(feature = "server")]
mod backup;
#[cfg(feature = "server")]
mod blob;
#[cfg(feature = "server")]
mod bus;
#[cfg(feature = "server")]
mod events;
#[cfg(feature = "server")]
mod files;
#[cfg(feature = "server")]
mod llm;
#[cfg(feature = "server")]
mod mail;
#[cfg(feature = "server")]
mod meter;
#[cfg(feature = "server")]
mod metrics;
#[cfg(feature = "server")]
mod pipeline;
#[cfg(feature = "server")]
mod queue;
#[cfg(feature = "server")]
mod sandbox;
#[cfg(feature = "server")]
mod server;
#[cfg(feature = "server")]
mod sheets;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
mod token;
#[cfg(feature = "server")]
mod toolchain;
#[cfg(feature = "server")]
mod upkeep;
#[cfg(feature = "server")]
mod webhooks;
#[cfg(feature = "server")]
mod worker;

pub use self::cli::main;
