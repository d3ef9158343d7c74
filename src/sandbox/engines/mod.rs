//! Engines: the ways to start an isolated process.
//!
//! To add one, implement [`Engine`] and [`Instance`] in a new folder here, and return it from
//! [`find_engine`]. Nothing outside this folder knows how a sandbox is isolated.

mod bubblewrap;

use std::io;
use std::path::Path;

use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};

use self::bubblewrap::Bubblewrap;
use super::messages::Greeting;
use super::{SandboxError, Spec};

/// Returns the engine that sandboxes run on, or an error that says what the machine lacks.
pub async fn find_engine(cache: &Path) -> Result<Box<dyn Engine>, SandboxError> {
    Ok(Box::new(Bubblewrap::find(cache).await?))
}

/// A way to start isolated instances.
#[async_trait]
pub trait Engine: Send + Sync {
    /// Starts an instance with the limits and mounts of `spec`, in which Node.js runs `supervisor`,
    /// the source of an ES module.
    ///
    /// The supervisor must start in `/app`, in a PID namespace of its own, because it signals every
    /// other process that it can see. Commands expect `node` to be in `/opt/node/bin` or
    /// `/usr/bin`.
    async fn start(&self, spec: &Spec, supervisor: &str)
    -> Result<Box<dyn Instance>, SandboxError>;

    /// Says what to do about an instance that failed to start, given what it wrote to its stderr.
    fn advice(&self, stderr: &str) -> &'static str;

    /// Makes a file or folder of the server's writable from an instance that mounts it.
    fn grant_access(&self, path: &Path) -> io::Result<()>;
}

/// One isolated environment, with the supervisor running in it.
///
/// Dropping an instance must kill every process inside, since that is how a job is cancelled.
#[async_trait]
pub trait Instance: Send + Sync {
    /// Takes the supervisor's standard streams. Later calls return `None`.
    fn take_stdio(&mut self) -> Option<Stdio>;

    /// Checks whatever only this engine can know about the isolation, such as which user the
    /// processes are on the host. The error completes "the sandbox is not isolated:".
    async fn verify(&self, spec: &Spec, greeting: &Greeting) -> Result<(), String>;

    /// Returns how much memory all its processes use together. It is called ten times a second
    /// during a request, so an engine for which that is slow should return its latest sample.
    fn memory_mb(&self) -> u64;

    /// Returns whether the supervisor is still alive.
    fn is_running(&mut self) -> bool;

    /// Kills every process inside.
    async fn kill(&mut self);
}

/// The server's ends of a supervisor's standard streams.
pub struct Stdio {
    pub stdin: Writer,
    pub stdout: Reader,
    /// Read only to explain an instance that fails to start.
    pub stderr: Reader,
}

pub type Reader = Box<dyn AsyncRead + Send + Sync + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Sync + Unpin>;
