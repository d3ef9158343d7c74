//! Runs untrusted code, cut off and bounded.
//!
//! An [`Engine`] starts `guest/supervisor.ts` in isolation. Everything else passes over that program's
//! stdin and stdout, so the server never opens a path that a sandbox could have turned into a link.

mod bubblewrap;
mod link;
mod node;
mod parent;
mod processes;
#[cfg(test)]
pub mod tests;
mod verify;

use std::path::PathBuf;

pub use self::bubblewrap::Bubblewrap;
pub use self::link::{Exit, Job, Program, Sandbox};
pub use self::node::{OWN_NODE, find as find_node};

/// The seam for other kinds of isolation.
pub trait Engine: Send + Sync {
    /// A command that runs the Node.js module `supervisor` inside a sandbox made to `spec`.
    fn command(&self, spec: &Spec, supervisor: &str) -> tokio::process::Command;

    /// Makes a path of ours writable from a sandbox that mounts it.
    fn hand_over(&self, path: &std::path::Path) -> std::io::Result<()>;
}

/// A sandbox always starts with empty, writable `/app` and `/tmp`, each of `disk_mb`.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub memory_mb: u32,
    pub disk_mb: u32,
    pub processes: u32,
    pub mounts: Vec<Mount>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Mount {
    ReadOnly(PathBuf, &'static str),
    Writable(PathBuf, &'static str),
    /// Read-only, at the path that it has on the host.
    InPlace(PathBuf),
    /// A small empty folder, laid over one in a read-only mount. It is emptied between jobs.
    Scratch(&'static str),
    /// A folder of `disk_mb` that is not emptied between jobs, for a program that stays running.
    Lasting(&'static str),
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// The text says how to mend it.
    #[error("no sandbox can be started: {0}")]
    Unavailable(String),
    #[error(
        "a new sandbox was not isolated ({0}), so it was destroyed and no code was run. Run `appkiln doctor`"
    )]
    NotIsolated(String),
    #[error(
        "Chromium is installed, but does not work in the sandbox ({0}). Install it again, or check the [sandbox] settings"
    )]
    BrokenBrowser(String),
    #[error("it was stopped after {0} seconds")]
    TimedOut(u64),
    #[error("it was stopped for using more than {0} MB of memory")]
    OutOfMemory(u32),
    #[error("the sandbox ended unexpectedly")]
    Died,
    #[error("it failed in the sandbox: {0}")]
    Failed(String),
}

impl Spec {
    pub fn new(settings: &crate::config::Sandbox, mounts: Vec<Mount>) -> Self {
        Self {
            memory_mb: settings.memory_mb,
            disk_mb: settings.disk_mb,
            processes: settings.processes,
            mounts,
        }
    }
}

impl SandboxError {
    /// Whether the machine is at fault, not the code that ran.
    pub fn is_setup(&self) -> bool {
        matches!(
            self,
            Self::Unavailable(_) | Self::NotIsolated(_) | Self::BrokenBrowser(_)
        )
    }
}

/// Whether this machine can start one at all.
pub async fn try_one(
    settings: &crate::config::Sandbox,
    cache: &std::path::Path,
) -> Result<(), SandboxError> {
    Sandbox::start(
        &Bubblewrap::find(cache).await?,
        &Spec::new(settings, Vec::new()),
    )
    .await
    .map(drop)
}
