//! Builds the `bwrap` command line for a sandbox.

use std::fs;
use std::path::Path;

use tokio::process::Command;

use super::{Bubblewrap, NOBODY};
use crate::sandbox::{Mount, Spec};

/// The size of `/dev/shm` and of each scratch folder.
const SCRATCH_MB: u32 = 16;
/// bubblewrap takes 9,000 arguments at most, and each mount needs three.
const MAX_FOLDER_MOUNTS: usize = 2900;

/// The whole environment of a sandbox. Thread pools are capped because native tools start a thread
/// for each core, and threads count against the limit on processes.
const ENVIRONMENT: [(&str, &str); 11] = [
    ("PATH", "/opt/node/bin:/usr/bin:/bin"),
    ("HOME", "/tmp"),
    ("LANG", "C.UTF-8"),
    ("CI", "1"),
    ("NO_COLOR", "1"),
    ("GOMAXPROCS", "4"),
    ("RAYON_NUM_THREADS", "4"),
    ("TOKIO_WORKER_THREADS", "4"),
    ("ROLLDOWN_WORKER_THREADS", "4"),
    ("UV_THREADPOOL_SIZE", "4"),
    // Rollup and SWC use this allocator, which would reserve 1 GiB ahead of need. That counts
    // against the limit on data even though it is never touched.
    ("MIMALLOC_ARENA_RESERVE", "32MiB"),
];

impl Bubblewrap {
    /// Returns a command that runs the module `supervisor` in a sandbox that follows `spec`.
    pub(super) fn command(&self, spec: &Spec, supervisor: &str) -> Command {
        let mut command = Command::new(&self.bwrap);
        command.env_clear().current_dir("/");
        if self.server_is_root {
            command.uid(NOBODY).gid(NOBODY);
        }

        command
            .args(["--unshare-all", "--unshare-user", "--disable-userns"])
            .args(["--die-with-parent", "--new-session"])
            .args(["--cap-drop", "ALL"])
            .args(["--hostname", "sandbox"])
            .arg("--clearenv");
        for (name, value) in ENVIRONMENT {
            command.args(["--setenv", name, value]);
        }

        mount_system(&mut command);
        mount_node(&mut command, &self.node);
        mount_spec(&mut command, spec);
        // Both are folders in memory, with no limit on their size.
        command.args(["--remount-ro", "/dev", "--remount-ro", "/"]);
        command.args(["--chdir", "/app"]);

        // The limits are set inside the new user namespace, where the one on processes counts this
        // sandbox alone.
        command
            .args(["--", "prlimit", "--core=0"])
            .arg(format!("--nproc={}", spec.processes))
            .arg(format!("--data={}", bytes(spec.memory_mb)))
            .arg(format!("--fsize={}", bytes(spec.disk_mb)))
            .args(["--", "node", "--input-type=module", "--eval", supervisor]);

        command
    }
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

/// Mounts the writable folders that every sandbox has, and then those that `spec` asks for.
fn mount_spec(command: &mut Command, spec: &Spec) {
    mount_tmpfs(command, "/app", spec.disk_mb);
    mount_tmpfs(command, "/tmp", spec.disk_mb);
    mount_tmpfs(command, "/dev/shm", SCRATCH_MB);

    for mount in &spec.mounts {
        match mount {
            Mount::ReadOnly(source, _) | Mount::InPlace(source) => {
                command.arg("--ro-bind").arg(source).arg(mount.target());
            }
            Mount::Writable(source, target) => {
                command.arg("--bind").arg(source).arg(target);
            }
            Mount::Extensible(source, target) => {
                mount_extensible(command, source, target, spec.disk_mb);
            }
            Mount::Scratch(target) => mount_tmpfs(command, target, SCRATCH_MB),
            Mount::Persistent(target) => mount_tmpfs(command, target, spec.disk_mb),
        }
    }
}

/// Mounts each folder of `source` read-only in a writable `target`. An overlay would be simpler,
/// but needs a newer bubblewrap than distributions have, and has no limit on its size.
fn mount_extensible(command: &mut Command, source: &Path, target: &str, size_mb: u32) {
    // Links are left out, since a mount would follow them on the host. Empty folders are left out
    // so that they can be written to.
    let folders: Vec<_> = fs::read_dir(source)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter(|entry| fs::read_dir(entry.path()).is_ok_and(|mut inner| inner.next().is_some()))
        .collect();

    if folders.len() > MAX_FOLDER_MOUNTS {
        command.arg("--ro-bind").arg(source).arg(target);
        return;
    }

    mount_tmpfs(command, target, size_mb);
    for folder in folders {
        let inside = Path::new(target).join(folder.file_name());
        command.arg("--ro-bind").arg(folder.path()).arg(inside);
    }
}

fn mount_tmpfs(command: &mut Command, target: &str, size_mb: u32) {
    command.args(["--size", &bytes(size_mb).to_string(), "--tmpfs", target]);
}

fn bytes(megabytes: u32) -> u64 {
    u64::from(megabytes) << 20
}
