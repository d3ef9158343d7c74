//! One job's use of one of a project's sandboxes.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use crate::sandbox::{Engine, Sandbox, SandboxError, Spec};
use crate::toolchain::cache::socket::HostSocket;

/// Where a browser's sandbox finds its socket to the server, which is named `socket`.
pub const HOST_SOCKET_FOLDER: &str = "/run/host";

/// What one of a project's sandboxes is used for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// Commands and full builds, and all else but the browser for a project that is not warm.
    Project,
    Checker,
    Bundler,
    Browser,
}

/// A sandbox that is kept between jobs, with what it was started for.
pub struct KeptSandbox {
    pub sandbox: Sandbox,
    pub spec: Spec,
    /// Stands for whatever its programs read only once.
    key: String,
    socket: Option<Arc<HostSocket>>,
}

/// Sole use of one of a project's sandboxes.
pub struct Workspace {
    kept: OwnedMutexGuard<Option<KeptSandbox>>,
    /// Whether the sandbox has served an earlier job, so that a fault may not be this one's.
    pub is_reused: bool,
}

impl KeptSandbox {
    /// Starts a sandbox. A browser's also gets a socket to the server, which lasts as long as it.
    pub async fn start(
        engine: &dyn Engine,
        cache: &Path,
        role: Role,
        spec: Spec,
        key: String,
    ) -> Result<Self, SandboxError> {
        let mut full_spec = spec.clone();
        let mut socket = None;
        if role == Role::Browser {
            let bound = HostSocket::bind(engine, cache).map_err(|error| {
                SandboxError::Unavailable(format!("the cache folder cannot be written: {error}"))
            })?;
            full_spec.mounts.push(bound.mount(HOST_SOCKET_FOLDER));
            socket = Some(Arc::new(bound));
        }

        Ok(Self {
            sandbox: Sandbox::start(engine, &full_spec).await?,
            spec,
            key,
            socket,
        })
    }

    /// Clears the sandbox for a job that needs `spec` and `key`, and returns whether it is fit.
    pub async fn prepare_for(&mut self, spec: &Spec, key: &str) -> bool {
        self.spec == *spec
            && self.key == key
            && self.socket.as_ref().is_none_or(|socket| socket.exists())
            && self.sandbox.is_usable()
            && self.sandbox.reset(spec).await.is_ok()
    }
}

impl Workspace {
    /// Wraps the lock on a place that holds a sandbox.
    pub(super) fn new(kept: OwnedMutexGuard<Option<KeptSandbox>>, is_reused: bool) -> Self {
        Self { kept, is_reused }
    }

    /// Returns the sandbox.
    ///
    /// # Panics
    ///
    /// Panics if the sandbox was ended after a failed call.
    pub fn sandbox(&mut self) -> &mut Sandbox {
        let kept = self.kept.as_mut();
        &mut kept.expect("a workspace is made with a sandbox").sandbox
    }

    /// Returns the socket through which a browser's sandbox reaches the server. Others have none.
    pub fn socket(&self) -> Option<Arc<HostSocket>> {
        self.kept.as_ref()?.socket.clone()
    }

    /// Ends the sandbox if a call to it failed, and returns whether a new one might do better.
    pub fn should_retry<T>(&mut self, result: &Result<T, SandboxError>) -> bool {
        let Err(error) = result else {
            return false;
        };
        *self.kept = None;

        let may_be_left_over = matches!(
            error,
            SandboxError::Died | SandboxError::Failed(_) | SandboxError::OutOfMemory(_)
        );
        self.is_reused && may_be_left_over
    }

    /// Ends the sandbox, in place of keeping it for the next job.
    pub fn end(mut self) {
        *self.kept = None;
    }
}

impl Drop for Workspace {
    /// A job that is abandoned, as by a cancel, takes its sandbox and every process in it along.
    fn drop(&mut self) {
        self.kept.take_if(|kept| !kept.sandbox.is_usable());
    }
}
