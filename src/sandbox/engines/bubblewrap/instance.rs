//! A running `bwrap` process. The sandbox's processes are its descendants.

use std::process;

use async_trait::async_trait;
use tokio::process::{Child, Command};

use super::{processes, spawner, verify};
use crate::sandbox::engines::{Instance, Stdio};
use crate::sandbox::messages::Greeting;
use crate::sandbox::{SandboxError, Spec};

/// One sandbox that bubblewrap runs.
pub struct BubblewrapInstance {
    /// It gives its process id only until it is reaped, so that id is never another process's.
    bwrap: Child,
}

impl BubblewrapInstance {
    /// Runs a `bwrap` command.
    pub async fn spawn(mut command: Command) -> Result<Self, SandboxError> {
        command
            .stdin(process::Stdio::piped())
            .stdout(process::Stdio::piped())
            .stderr(process::Stdio::piped())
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
        Some(Stdio {
            stdin: Box::new(self.bwrap.stdin.take()?),
            stdout: Box::new(self.bwrap.stdout.take()?),
            stderr: Box::new(self.bwrap.stderr.take()?),
        })
    }

    async fn verify(&self, spec: &Spec, greeting: &Greeting) -> Result<(), String> {
        verify::check_user(self.bwrap.id())?;
        verify::check_namespaces(greeting)?;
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
