//! A running container, and the client process that is attached to it.
//!
//! The container's processes are the engine's children, not the server's. Killing the client would
//! leave them running, so the engine is always told to remove the container.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;
use std::{process, thread};

use async_trait::async_trait;
use tokio::process::{Child, Command};
use tokio::sync::oneshot;

use super::client::Client;
use super::command::Plan;
use super::inspection::Inspection;
use crate::limits;
use crate::sandbox::engines::{Instance, Stdio, processes};
use crate::sandbox::messages::Greeting;
use crate::sandbox::{SandboxError, Spec};

/// The pause after a first failed removal. Each later one is longer by as much, so the attempts
/// outlast an engine that is away for ten minutes.
const REMOVAL_PAUSE: Duration = Duration::from_millis(50);
const REMOVAL_ATTEMPTS: u32 = 160;

/// One sandbox that a container engine runs.
pub struct ContainerInstance {
    client: Client,
    plan: Plan,
    /// The client's `run`, until the container's removal begins.
    attached: Option<Child>,
    /// The host's id for the container's first process, once it has been inspected.
    pid: OnceLock<u32>,
}

impl ContainerInstance {
    /// Runs a `run` command that was made for `plan`.
    pub fn spawn(client: Client, plan: Plan, mut command: Command) -> Result<Self, SandboxError> {
        let attached = Stdio::pipe(&mut command).spawn().map_err(|error| {
            let name = client.engine.name();
            SandboxError::Unavailable(format!("{name} cannot be run: {error}"))
        })?;

        Ok(Self {
            client,
            plan,
            attached: Some(attached),
            pid: OnceLock::new(),
        })
    }

    /// Starts removing the container. The receiver is closed when that is over.
    ///
    /// It takes a thread and not a task, since a sandbox may be dropped along with its runtime.
    fn start_removal(&mut self) -> oneshot::Receiver<()> {
        let (is_running, done) = oneshot::channel();
        if let Some(attached) = self.attached.take() {
            let program = self.client.program.clone();
            let name = self.plan.name.clone();
            thread::spawn(move || {
                remove(&program, &name, attached);
                drop(is_running);
            });
        }
        done
    }
}

/// Removes a container, and tries again until it is gone and its client has exited. While the client
/// runs, the container may still be being created.
fn remove(program: &Path, name: &str, mut attached: Child) {
    let mut removal = process::Command::new(program);
    removal
        .args(["rm", "--force", "--volumes", name])
        .current_dir("/")
        .process_group(0);

    for attempt in 1..=REMOVAL_ATTEMPTS {
        let had_exited = !matches!(attached.try_wait(), Ok(None));
        let is_gone = removal.output().is_ok_and(|output| {
            let stderr = String::from_utf8_lossy(&output.stderr).to_lowercase();
            output.status.success() || stderr.contains("no such container")
        });
        if had_exited && is_gone {
            return;
        }
        thread::sleep(REMOVAL_PAUSE * attempt);
    }

    tracing::warn!(container = name, "could not remove a sandbox's container");
}

#[async_trait]
impl Instance for ContainerInstance {
    fn take_stdio(&mut self) -> Option<Stdio> {
        Stdio::take(self.attached.as_mut()?)
    }

    async fn verify(&self, _spec: &Spec, greeting: &Greeting) -> Result<(), String> {
        let inspection = Inspection::of(&self.client, &self.plan.name).await?;
        inspection.check(&self.plan)?;

        // Any user but root starts with none, so only this set shows that they were dropped.
        greeting.check_no_capabilities("CapBnd")?;

        // A rootless engine's containers are in its user namespace, and others' in the host's.
        for name in greeting.namespaces.keys().filter(|name| *name != "user") {
            greeting.check_own_namespace(name)?;
        }

        // Its memory is measured from here. Under another runtime, the process is that runtime's.
        let pid = *self.pid.get_or_init(|| inspection.state.pid);
        let Some(user) = processes::user(pid) else {
            return Err("its processes cannot be watched, as those on another machine".into());
        };
        if self.plan.runtime.is_none() && self.plan.host_user.is_some_and(|id| id != user) {
            return Err(format!("on the host it runs as the user {user}"));
        }

        Ok(())
    }

    fn memory_mb(&self) -> u64 {
        self.pid.get().copied().map_or(0, processes::memory_mb)
    }

    fn is_running(&mut self) -> bool {
        let attached = self.attached.as_mut();
        attached.is_some_and(|attached| matches!(attached.try_wait(), Ok(None)))
    }

    async fn kill(&mut self) {
        // If the engine hangs, the removal goes on without holding up the run.
        let _ = tokio::time::timeout(limits::GUEST_TIMEOUT, self.start_removal()).await;
    }
}

impl Drop for ContainerInstance {
    fn drop(&mut self) {
        self.start_removal();
    }
}
