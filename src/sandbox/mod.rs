//! Runs untrusted code in isolation, with limits on its time, memory, disk and processes.
//!
//! An [`Engine`] starts `guest/supervisor.ts` in an isolated instance, and a [`Sandbox`] sends that
//! program requests. Everything passes over its stdin and stdout, so the server never opens a path
//! that untrusted code could have turned into a link.

mod confinement;
mod connection;
#[cfg(test)]
pub mod declarations;
mod engines;
mod error;
mod isolation;
mod messages;
mod node;
mod program;
mod running;
mod spec;
#[cfg(test)]
pub mod tests;

use std::path::Path;

use crate::config;

pub use self::engines::{Browser, Engine, browser_known_missing, check_requirements, find_engine};
pub use self::error::SandboxError;
pub use self::messages::Exit;
pub use self::node::CACHED_NODE_BIN;
pub use self::program::Program;
pub use self::running::{AgentCommand, Sandbox};
pub use self::spec::{Mount, Spec};

/// Starts an empty sandbox and ends it again, to learn whether this machine can run one at all.
/// Returns the engine that did so.
pub async fn self_test(
    settings: &config::Sandbox,
    cache: &Path,
) -> Result<Box<dyn Engine>, SandboxError> {
    let engine = find_engine(settings, cache).await?;
    Sandbox::start(engine.as_ref(), &Spec::new(settings, Vec::new())).await?;
    Ok(engine)
}
