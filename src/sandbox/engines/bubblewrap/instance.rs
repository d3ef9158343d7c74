//! A running `bwrap` process. The sandbox's processes are its descendants.

use async_trait::async_trait;
use tokio::process::{Child, Command};

use super::{spawner, verify};
use crate::sandbox::engines::{Instance, Stdio, processes};
use crate::sandbox::messages::Greeting;
use crate::sandbox::{SandboxError, Spec};

const NAMESPACES: [&str; 5] = ["user", "net", "pid", "mnt", "ipc"];

/// One sandbox that bubblewrap runs.
pub struct BubblewrapInstance {
    /// It gives its process id only until it is reaped, so that id is never another process's.
    bwrap: Child,
}

impl BubblewrapInstance {
    /// Runs a `bwrap` command.
    pub async fn spawn(mut command: Command) -> Result<Self, SandboxError> {
        Stdio::pipe(&mut command)
            .process_group(0)
            .kill_on_drop(true);

        match spawner::spawn(command).await {
            Ok(bwrap) => Ok(Self { bwrap }),
            Err(error) => Err(SandboxError::Unavailable(format!(
                "bubblewrap cannot be run: {error}"
            ))),
        }
    }

    /// Kills the child of `bwrap`. That is the first process of the sandbox's PID namespace, so the
    /// kernel then kills the rest.
    fn kill_namespace(&self) {
        if let Some(pid) = self.bwrap.id() {
            processes::kill_children(pid);
        }
    }
}

#[async_trait]
impl Instance for BubblewrapInstance {
    fn take_stdio(&mut self) -> Option<Stdio> {
        Stdio::take(&mut self.bwrap)
    }

    async fn verify(&self, spec: &Spec, greeting: &Greeting) -> Result<(), String> {
        verify::check_user(self.bwrap.id())?;
        for name in NAMESPACES {
            greeting.check_own_namespace(name)?;
        }
        verify::check_root_folder(spec, greeting)
    }

    fn memory_mb(&self) -> u64 {
        self.bwrap.id().map_or(0, processes::memory_mb)
    }

    fn is_running(&mut self) -> bool {
        matches!(self.bwrap.try_wait(), Ok(None))
    }

    async fn kill(&mut self) {
        self.kill_namespace();
        // It may have exited by itself.
        let _ = self.bwrap.kill().await;
    }
}

impl Drop for BubblewrapInstance {
    fn drop(&mut self) {
        self.kill_namespace();
    }
}
