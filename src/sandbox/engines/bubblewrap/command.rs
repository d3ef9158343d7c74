//! Builds the `bwrap` command line for a sandbox.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use command_fds::{CommandFdExt, FdMapping};
use rustix::fs::{MemfdFlags, memfd_create};
use tokio::process::Command;

use super::Bubblewrap;
use crate::sandbox::confinement::{self, ENVIRONMENT, LINUX_ONLY_LIMITS, seccomp};
use crate::sandbox::engines::NOBODY;
use crate::sandbox::engines::layout::{Layer, layers};
use crate::sandbox::spec::bytes;
use crate::sandbox::{SandboxError, Spec};

/// The file descriptor from which `bwrap` reads the seccomp filter.
const FILTER_FD: i32 = 3;

impl Bubblewrap {
    /// Returns a command that runs the module `supervisor` in a sandbox that follows `spec`.
    pub(super) fn command(&self, spec: &Spec, supervisor: &str) -> Result<Command, SandboxError> {
        let mut command = self.bwrap_command(spec)?;
        self.add_arguments(&mut command, spec, supervisor);
        Ok(command)
    }

    /// Returns a command that runs `bwrap` on the sandbox's cores, and gives it the filter. The
    /// programs before `bwrap` replace themselves with it, so it is the server's own child.
    pub(super) fn bwrap_command(&self, spec: &Spec) -> Result<Command, SandboxError> {
        let mut command = Command::new("/usr/bin/taskset");
        command.env_clear().current_dir("/");
        if self.server_is_root {
            command.uid(NOBODY).gid(NOBODY);
        }

        command
            .args(["--cpu-list", &confinement::next_cores(spec)])
            .args(confinement::low_priority())
            .arg(&self.bwrap)
            .arg("--unshare-all");

        pass_filter(&mut command, &seccomp::filter(spec)?).map_err(|error| {
            SandboxError::Unavailable(format!("the seccomp filter cannot be passed on: {error}"))
        })?;
        Ok(command)
    }

    /// Adds the arguments that say what the sandbox sees and runs.
    pub(super) fn add_arguments(&self, command: &mut Command, spec: &Spec, supervisor: &str) {
        command
            .args(["--unshare-user", "--disable-userns"])
            .args(["--die-with-parent", "--new-session"])
            .args(["--cap-drop", "ALL"])
            .args(["--hostname", "sandbox"])
            .arg("--clearenv");
        for (name, value) in ENVIRONMENT {
            command.args(["--setenv", name, value]);
        }

        mount_system(command);
        mount_node(command, &self.node);
        mount_spec(command, spec);
        // Both are folders in memory, with no limit on their size.
        command.args(["--remount-ro", "/dev", "--remount-ro", "/"]);
        command.args(["--chdir", "/app"]);

        // The limits are set inside the new user namespace, where the one on processes counts this
        // sandbox alone. Process 1 gets them too, since code in the sandbox could take it over.
        let limits = confinement::resource_limits(spec).join(" ") + " " + LINUX_ONLY_LIMITS;
        let script = format!(r#"prlimit --pid 1 {limits} && exec prlimit {limits} -- "$@""#);
        command
            .args(["--", "sh", "-c", &script, "sh"])
            .args(confinement::node_command(supervisor));
    }
}

fn pass_filter(command: &mut Command, filter: &[u8]) -> io::Result<()> {
    let file = File::from(memfd_create("seccomp", MemfdFlags::CLOEXEC)?);
    file.write_all_at(filter, 0)?;

    let mapping = FdMapping {
        parent_fd: file.into(),
        child_fd: FILTER_FD,
    };
    command
        .fd_mappings(vec![mapping])
        .map_err(io::Error::other)?
        .args(["--seccomp", &FILTER_FD.to_string()]);
    Ok(())
}

/// Mounts the host's programs and libraries, with a new `/proc` and `/dev`.
fn mount_system(command: &mut Command) {
    command.args(["--ro-bind", "/usr", "/usr"]);
    for folder in ["/bin", "/lib", "/lib64"] {
        match fs::read_link(folder) {
            Ok(target) => command.arg("--symlink").arg(target).arg(folder),
            Err(_) => command.args(["--ro-bind-try", folder, folder]),
        };
    }

    command.args(["--proc", "/proc", "--dev", "/dev"]);
}

/// Mounts the `node` program and the `lib` folder of its prefix. The rest of the prefix is left
/// out, because for a Node.js in `~/.local/bin` it would hold the data folder.
fn mount_node(command: &mut Command, node: &Path) {
    command.arg("--ro-bind").arg(node).arg("/opt/node/bin/node");

    if let Some(prefix) = node.ancestors().nth(2)
        && !prefix.starts_with("/usr")
    {
        let lib = prefix.join("lib");
        command.arg("--ro-bind-try").arg(lib).arg("/opt/node/lib");
    }
}

fn mount_spec(command: &mut Command, spec: &Spec) {
    for layer in layers(spec) {
        match layer {
            Layer::Memory { target, size_mb } => {
                let size = bytes(size_mb).to_string();
                command.args(["--size", &size, "--tmpfs"]).arg(target);
            }
            Layer::Bind {
                source,
                target,
                is_writable,
            } => {
                let option = if is_writable { "--bind" } else { "--ro-bind" };
                command.arg(option).arg(source).arg(target);
            }
        }
    }
}
