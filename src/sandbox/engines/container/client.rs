//! The `docker` or `podman` command, through which containers are started, inspected and removed.

use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::Command;

use crate::config::SandboxEngine;
use crate::limits;
use crate::protocol::text::single_line;
use crate::sandbox::SandboxError;

/// How much of a client's error is quoted.
const QUOTED_CHARS: usize = 300;

/// An engine's command. It has the server's environment, in which `DOCKER_HOST` and the like say
/// where the engine is.
#[derive(Clone)]
pub struct Client {
    pub engine: SandboxEngine,
    pub program: PathBuf,
}

impl Client {
    /// Finds the command on `PATH`.
    pub fn find(engine: SandboxEngine) -> Result<Self, SandboxError> {
        let name = engine.name();
        match which::which(name) {
            Ok(program) => Ok(Self { engine, program }),
            Err(_) => Err(SandboxError::Unavailable(format!(
                "`{name}` is not installed. Install it, or set another `sandbox.engine`"
            ))),
        }
    }

    /// Returns a command with no arguments yet. It is in a process group of its own, so that Ctrl-C
    /// stops the server and leaves the containers to it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir("/").process_group(0).kill_on_drop(true);
        command
    }

    /// Runs the client, and returns its stdout. The error is what it wrote to its stderr.
    pub async fn output(&self, args: &[&str]) -> Result<String, String> {
        let mut command = self.command();
        command.args(args).stdin(Stdio::null());

        let output = tokio::time::timeout(limits::GUEST_TIMEOUT, command.output())
            .await
            .map_err(|_| "it did not answer in time".to_owned())?
            .map_err(|error| error.to_string())?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            return Err(single_line(stderr.trim(), QUOTED_CHARS));
        }

        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Returns the version of the engine, which shows that it answers.
    pub async fn engine_version(&self) -> Result<String, SandboxError> {
        let (format, advice) = match self.engine {
            SandboxEngine::Podman => (
                "{{.Version.Version}}",
                "Rootless Podman needs the package uidmap, and rows for the server's user in \
                 /etc/subuid and /etc/subgid",
            ),
            _ => (
                "{{.ServerVersion}}",
                "Start the engine, and check DOCKER_HOST and that the server's user may use its \
                 socket",
            ),
        };

        let version = self.output(&["info", "--format", format]).await;
        version.map_err(|cause| {
            let name = self.engine.name();
            SandboxError::Unavailable(format!("`{name} info` failed ({cause}). {advice}"))
        })
    }

    /// Checks that the engine has an image. None is ever pulled.
    pub async fn check_image(&self, image: &str) -> Result<(), SandboxError> {
        let args = ["image", "inspect", "--format", "{{.Id}}", image];
        if self.output(&args).await.is_ok() {
            return Ok(());
        }

        let name = self.engine.name();
        Err(SandboxError::Unavailable(format!(
            "{name} has no image {image}. As the server's user, run `{name} build --tag {image} \
             packaging/sandbox` in appkiln's source or release folder, or pull the image"
        )))
    }
}
