//! The bubblewrap engine: an empty root, new namespaces, no capabilities, and never the user root.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::{Engine, Mount, SandboxError, Spec, node};

/// Whom a root server's sandboxes run as.
const NOBODY: u32 = 65534;
const SCRATCH_MB: u32 = 16;

/// Native tools start a thread for each core, and threads count as processes.
const ENVIRONMENT: [(&str, &str); 10] = [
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
];

pub struct Bubblewrap {
    program: PathBuf,
    node: PathBuf,
    as_root: bool,
}

impl Bubblewrap {
    /// Also makes the cache folder, which sandboxes must be able to reach.
    pub async fn find(cache: &Path) -> Result<Self, SandboxError> {
        let missing = |_| {
            SandboxError::Unavailable(
                "bubblewrap is not installed. Run `sudo apt-get install bubblewrap`".into(),
            )
        };
        let program = which::which("bwrap").map_err(missing)?;
        let engine = Self {
            program,
            node: node::find(cache).await?,
            as_root: rustix::process::geteuid().is_root(),
        };

        let unusable = |error| {
            SandboxError::Unavailable(format!(
                "the cache folder {} cannot be used: {error}",
                cache.display()
            ))
        };
        std::fs::create_dir_all(cache).map_err(unusable)?;

        if engine.as_root {
            let mode = cache.metadata().map_err(unusable)?.permissions().mode();
            std::fs::set_permissions(cache, PermissionsExt::from_mode(mode | 0o011))
                .map_err(unusable)?;
            reachable(
                &cache.canonicalize().map_err(unusable)?,
                "Pass a --cache-dir elsewhere, such as /var/cache/appkiln",
            )?;
            reachable(
                &engine.node,
                "Run `make setup`, or install Node.js for all users",
            )?;
        }

        Ok(engine)
    }
}

impl Engine for Bubblewrap {
    fn command(&self, spec: &Spec, supervisor: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().current_dir("/");

        if self.as_root {
            command.uid(NOBODY).gid(NOBODY);
        }

        command.args([
            "--unshare-all",
            "--unshare-user",
            "--disable-userns",
            "--die-with-parent",
            "--new-session",
        ]);

        command.args([
            "--cap-drop",
            "ALL",
            "--clearenv",
            "--hostname",
            "sandbox",
            "--ro-bind",
            "/usr",
            "/usr",
        ]);
        for folder in ["/bin", "/lib", "/lib64"] {
            match std::fs::read_link(folder) {
                Ok(target) => command.arg("--symlink").arg(target).arg(folder),
                Err(_) => command.args(["--ro-bind-try", folder, folder]),
            };
        }

        // Not the whole prefix: for a Node in ~/.local/bin, that would hold the data folder.
        command
            .arg("--ro-bind")
            .arg(&self.node)
            .arg("/opt/node/bin/node");
        if let Some(prefix) = self
            .node
            .ancestors()
            .nth(2)
            .filter(|prefix| !prefix.starts_with("/usr"))
        {
            command
                .arg("--ro-bind-try")
                .arg(prefix.join("lib"))
                .arg("/opt/node/lib");
        }

        command.args(["--proc", "/proc", "--dev", "/dev"]);
        let tmpfs = |megabytes: u32, at: &str| {
            [
                "--size".into(),
                bytes(megabytes),
                "--tmpfs".into(),
                at.to_owned(),
            ]
        };

        command
            .args(tmpfs(spec.disk_mb, "/app"))
            .args(tmpfs(spec.disk_mb, "/tmp"))
            .args(tmpfs(SCRATCH_MB, "/dev/shm"));
        for mount in &spec.mounts {
            match mount {
                Mount::ReadOnly(source, at) => command.arg("--ro-bind").arg(source).arg(at),
                Mount::Writable(source, at) => command.arg("--bind").arg(source).arg(at),
                Mount::InPlace(folder) => command.arg("--ro-bind").arg(folder).arg(folder),
                Mount::Scratch(at) => command.args(tmpfs(SCRATCH_MB, at)),
                Mount::Lasting(at) => command.args(tmpfs(spec.disk_mb, at)),
            };
        }

        // Both are memory-backed folders without a size.
        command.args([
            "--remount-ro",
            "/dev",
            "--remount-ro",
            "/",
            "--chdir",
            "/app",
        ]);
        for (name, value) in ENVIRONMENT {
            command.args(["--setenv", name, value]);
        }

        // Set inside the new user namespace, the process limit counts this sandbox alone.
        command.args([
            "--",
            "prlimit",
            "--core=0",
            &format!("--nproc={}", spec.processes),
        ]);

        command.args([
            format!("--data={}", bytes(spec.memory_mb)),
            format!("--fsize={}", bytes(spec.disk_mb)),
        ]);
        command.args(["--", "node", "--input-type=module", "--eval", supervisor]);
        command
    }

    fn hand_over(&self, path: &Path) -> std::io::Result<()> {
        if self.as_root {
            std::os::unix::fs::lchown(path, Some(NOBODY), Some(NOBODY))
        } else {
            Ok(())
        }
    }
}

/// What to do about the words that a sandbox failed to start with.
pub(super) fn advice(complaint: &str) -> &'static str {
    let restricted =
        std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
            .is_ok_and(|flag| flag.trim() == "1");
    let denied = ["namespace", "Operation not permitted", "Permission denied"]
        .iter()
        .any(|words| complaint.contains(words));

    if complaint.contains("Unknown option") {
        "bubblewrap 0.8 or later is needed, as in Debian 12 and Ubuntu 24.04"
    } else if denied && restricted {
        "AppArmor keeps bubblewrap from making user namespaces. Run `make setup`, or copy packaging/apparmor/appkiln-bwrap \
         to /etc/apparmor.d and run `sudo apparmor_parser -r /etc/apparmor.d/appkiln-bwrap`"
    } else if denied {
        "Unprivileged user namespaces are needed. On a host, set the sysctls kernel.unprivileged_userns_clone=1 and \
         user.max_user_namespaces=15000. In a container, pass --security-opt for each of seccomp=unconfined, \
         apparmor=unconfined and systempaths=unconfined"
    } else {
        "Check the [sandbox] settings, and run `appkiln doctor`"
    }
}

fn bytes(megabytes: u32) -> String {
    (u64::from(megabytes) << 20).to_string()
}

fn reachable(path: &Path, fix: &str) -> Result<(), SandboxError> {
    use std::os::unix::fs::MetadataExt;
    let shut = |folder: &&Path| {
        folder
            .metadata()
            .is_ok_and(|meta| meta.mode() & 0o001 == 0 && meta.uid() != NOBODY)
    };

    match path.ancestors().find(shut) {
        None => Ok(()),
        Some(folder) => Err(SandboxError::Unavailable(format!(
            "a root server runs its sandboxes as `nobody`, who cannot reach {} because {} is private. {fix}",
            path.display(),
            folder.display()
        ))),
    }
}
