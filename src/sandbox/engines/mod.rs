//! Engines: the ways to start an isolated process.
//!
//! To add one, implement [`Engine`] and [`Instance`] in a new folder here, and return it from
//! [`find_engine`]. Nothing outside this folder knows how a sandbox is isolated.

mod bubblewrap;
mod container;
pub(super) mod layout;
mod processes;

use std::path::{Path, PathBuf};
use std::{io, process};

use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::{Child, Command};

use self::bubblewrap::Bubblewrap;
use self::container::Containers;
use super::messages::Greeting;
use super::{Mount, SandboxError, Spec};
use crate::config::{self, SandboxEngine};

/// The user and group with no rights, which stand in for a server that runs as root.
const NOBODY: u32 = 65534;

/// The name of something that an engine needs, and what was found or is wrong.
pub type Requirement = (&'static str, Result<String, SandboxError>);

/// Returns the engine that sandboxes run on, or an error that says what the machine lacks.
pub async fn find_engine(
    settings: &config::Sandbox,
    cache: &Path,
) -> Result<Box<dyn Engine>, SandboxError> {
    Ok(match settings.engine {
        SandboxEngine::Bubblewrap => Box::new(Bubblewrap::find(cache).await?),
        SandboxEngine::Docker | SandboxEngine::Podman => {
            Box::new(Containers::find(settings, cache).await?)
        }
    })
}

/// Checks each thing that the engine needs of the machine, without starting a sandbox.
pub async fn check_requirements(settings: &config::Sandbox, cache: &Path) -> Vec<Requirement> {
    match settings.engine {
        SandboxEngine::Bubblewrap => Bubblewrap::requirements(cache).await,
        SandboxEngine::Docker | SandboxEngine::Podman => Containers::requirements(settings).await,
    }
}

/// Says how to get Chromium if it is known to be missing before the engine has been found. What an
/// image holds is not known until then.
pub fn browser_known_missing(settings: &config::Sandbox, cache: &Path) -> Option<&'static str> {
    match settings.engine {
        SandboxEngine::Bubblewrap => bubblewrap::find_browser(cache).err(),
        SandboxEngine::Docker | SandboxEngine::Podman => None,
    }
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

    /// Returns the Chromium that its instances can run, or says how to get one.
    fn browser(&self) -> Result<Browser, &'static str>;

    /// Removes the instances of servers that were killed, if those outlive their server.
    async fn remove_orphans(&self) {}

    /// Removes every instance that would outlive this process.
    async fn shut_down(&self) {}
}

/// Chromium's headless shell, as a sandbox sees it.
pub struct Browser {
    /// The program's path in the sandbox.
    pub program: PathBuf,
    /// What the sandbox needs in order to run it.
    pub mounts: Vec<Mount>,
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

impl Stdio {
    /// Gives a command pipes for its three streams.
    fn pipe(command: &mut Command) -> &mut Command {
        command
            .stdin(process::Stdio::piped())
            .stdout(process::Stdio::piped())
            .stderr(process::Stdio::piped())
    }

    /// Takes the pipes of a process.
    fn take(child: &mut Child) -> Option<Self> {
        Some(Self {
            stdin: Box::new(child.stdin.take()?),
            stdout: Box::new(child.stdout.take()?),
            stderr: Box::new(child.stderr.take()?),
        })
    }
}

pub type Reader = Box<dyn AsyncRead + Send + Sync + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Sync + Unpin>;

fn unusable_cache(cache: &Path, error: &io::Error) -> SandboxError {
    let cache = cache.display();
    SandboxError::Unavailable(format!("the cache folder {cache} cannot be used: {error}"))
}
