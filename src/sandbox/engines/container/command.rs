//! Builds the `run` command line for a sandbox. Both clients take the same one.

use std::fmt::Display;
use std::path::Path;

use tokio::process::Command;

use super::{Containers, files, owner, users};
use crate::protocol::ids::random_bytes;
use crate::sandbox::confinement::{self, ENVIRONMENT, LINUX_ONLY_LIMITS, seccomp};
use crate::sandbox::engines::layout::{self, Layer};
use crate::sandbox::engines::unusable_cache;
use crate::sandbox::spec::bytes;
use crate::sandbox::{Mount, SandboxError, Spec};

/// Where a container finds its seccomp filter.
const FILTER: &str = "/opt/seccomp.bpf";
/// What a container's cgroup may hold beyond its limits, for the kernel's memory and the page
/// cache. The server's own check then comes first, and can say what happened.
const MEMORY_MARGIN_MB: u32 = 256;

/// The lowest weight. Niceness counts only within a cgroup, and each container has its own.
const CPU_SHARES: u32 = 2;
/// How many times its limit on processes a container under another runtime gets. That runtime's
/// own threads are counted too.
const RUNTIME_THREAD_FACTOR: u32 = 4;

/// Which cgroup limits an engine is asked for. Some engines fail on one whose controller they lack,
/// where others ignore it.
#[derive(Clone, Copy, PartialEq)]
pub enum CgroupLimits {
    All,
    AllButCpu,
    None,
}

/// What one container is meant to be. It is inspected against this once it runs.
pub struct Plan {
    pub name: String,
    /// Its user and group, as `<uid>:<gid>`.
    pub user: String,
    /// The id that its user has on the host, if that is known.
    pub host_user: Option<u32>,
    pub runtime: Option<String>,
    /// Whether only the engine can limit its memory.
    pub hides_memory: bool,
    pub layers: Vec<Layer>,
}

impl Containers {
    /// Decides on the name, the user and the mounts of a sandbox that follows `spec`.
    pub(super) fn plan(&self, spec: &Spec) -> Result<Plan, SandboxError> {
        let user = if writes_to_host(spec) {
            users::WRITER
        } else {
            users::pick_unused(self.ids.map_or(0, |ids| ids.user_offset))?
        };
        let group = self.ids.map_or(0, |ids| ids.group);

        let cache_error = |error| unusable_cache(&self.cache, &error);
        let folder = files::prepare_folder(&self.cache).map_err(cache_error)?;
        let mut layers = layout::layers(spec);
        // Podman would make this writable, with no limit on its size.
        layers.push(Layer::read_only(folder.join(files::EMPTY), "/var/tmp"));
        // An engine would fill the last two from the host's own, which name its network.
        for (target, contents) in [
            (FILTER, seccomp::filter(spec)?.as_slice()),
            ("/etc/hosts", b"127.0.0.1 localhost\n"),
            ("/etc/resolv.conf", b""),
        ] {
            if layers.iter().all(|layer| layer.target() != target) {
                let source = files::shared_file(&folder, contents).map_err(cache_error)?;
                layers.push(Layer::read_only(source, target));
            }
        }

        Ok(Plan {
            name: format!("appkiln-sandbox-{}", hex::encode(random_bytes::<8>())),
            user: format!("{user}:{group}"),
            host_user: self.ids.map(|ids| user.wrapping_add(ids.user_offset)),
            runtime: self.runtime.clone(),
            hides_memory: self.hides_memory,
            layers,
        })
    }

    /// Returns a command that runs the module `supervisor` in a new container.
    pub(super) fn command(&self, plan: &Plan, spec: &Spec, supervisor: &str) -> Command {
        let mut command = self.client.command();
        command
            .args(["run", "--interactive", "--rm", "--pull=never"])
            .arg(format!("--name={}", plan.name))
            .arg(format!("--label={}={}", owner::LABEL, *owner::THIS_PROCESS))
            // A project's files pass over stdout, which the engine would keep on its disk.
            .arg("--log-driver=none")
            .args(["--stop-timeout=0", "--no-healthcheck"]);

        isolate(&mut command, plan);
        self.limit(&mut command, plan, spec);
        mount(&mut command, plan);

        command.args(["--workdir=/app", "--entrypoint=/usr/bin/env", &self.image]);
        start_supervisor(&mut command, spec, supervisor);
        command
    }

    /// Asks for the limits that an engine can set with cgroups.
    fn limit(&self, command: &mut Command, plan: &Plan, spec: &Spec) {
        if self.cgroup_limits == CgroupLimits::None {
            return;
        }

        let mut pids = spec.processes;
        if plan.runtime.is_some() {
            pids = pids.saturating_mul(RUNTIME_THREAD_FACTOR);
        }

        // A cgroup counts folders in memory too.
        let mut memory = bytes(spec.memory_mb) + bytes(MEMORY_MARGIN_MB);
        for layer in &plan.layers {
            if let Layer::Memory { size_mb, .. } = layer {
                memory += bytes(*size_mb);
            }
        }

        command
            .arg(format!("--memory={memory}"))
            .arg(format!("--memory-swap={memory}"))
            .arg(format!("--pids-limit={pids}"));
        if self.cgroup_limits == CgroupLimits::All {
            let cores = confinement::server_cores().len();
            command.arg(format!("--cpus={}", cores.min(spec.cpus as usize)));
            command.arg(format!("--cpu-shares={CPU_SHARES}"));
        }
    }
}

fn isolate(command: &mut Command, plan: &Plan) {
    command
        .args(["--network=none", "--ipc=private", "--hostname=sandbox"])
        .args(["--cap-drop=ALL", "--security-opt=no-new-privileges"])
        .arg("--read-only")
        .arg(format!("--user={}", plan.user))
        // With ids that were mapped once more, the group would not be the server's.
        .arg("--userns=host")
        // SELinux lets no confined container connect to a socket of the server's.
        .arg("--security-opt=label=disable");

    if let Some(runtime) = &plan.runtime {
        command.arg(format!("--runtime={runtime}"));
    }
}

fn mount(command: &mut Command, plan: &Plan) {
    // Podman would put a folder in memory here, with no limit on its size.
    command.arg("--tmpfs=/run:mode=755,size=1m");

    for layer in &plan.layers {
        command.arg(match layer {
            Layer::Memory { target, size_mb } => {
                format!(
                    "--tmpfs={}:exec,mode=1777,size={size_mb}m",
                    target.display()
                )
            }
            Layer::Bind {
                source,
                target,
                is_writable,
            } => bind_option(source, target, *is_writable),
        });
    }
}

fn bind_option(source: &Path, target: &Path, is_writable: bool) -> String {
    let source = std::path::absolute(source).unwrap_or_else(|_| source.to_owned());
    format!(
        "--mount=type=bind,{},{}{}",
        csv_field("source", source.display()),
        csv_field("target", target.display()),
        if is_writable { "" } else { ",readonly" }
    )
}

/// Quotes one field of `--mount`, whose value is a line of CSV.
fn csv_field(name: &str, value: impl Display) -> String {
    format!("\"{name}={}\"", value.to_string().replace('"', "\"\""))
}

/// Adds the arguments of `env`, the container's first program. Each program confines itself and
/// then becomes the next, so tini, which stays as process 1, is as confined as the rest.
fn start_supervisor(command: &mut Command, spec: &Spec, supervisor: &str) {
    // The sandboxes that write to the host are one user, and so share one limit on processes.
    let mut spec = spec.clone();
    if writes_to_host(&spec) {
        let cores = confinement::server_cores().len() as u32;
        spec.processes = spec.processes.saturating_mul(cores);
    }

    // A runtime with a kernel of its own may have other cores and fewer limits, so a failure here is
    // left to the isolation checks. With the umask, the server can delete what an install writes.
    let cores = confinement::next_cores(&spec);
    let script = format!(
        "taskset --pid --cpu-list {cores} $$ >/dev/null 2>&1; \
         prlimit --pid $$ {LINUX_ONLY_LIMITS} 2>/dev/null; \
         umask 002; exec \"$@\""
    );

    command
        .arg("--ignore-environment")
        .args(ENVIRONMENT.map(|(name, value)| format!("{name}={value}")))
        .args(["sh", "-c", &script, "sh"])
        .args(confinement::low_priority())
        .arg("prlimit")
        .args(confinement::resource_limits(&spec))
        .args([
            "--",
            "setpriv",
            "--no-new-privs",
            "--seccomp-filter",
            FILTER,
        ])
        .args(["--", "tini", "--"])
        .args(confinement::node_command(supervisor));
}

fn writes_to_host(spec: &Spec) -> bool {
    let mut mounts = spec.mounts.iter();
    mounts.any(|mount| matches!(mount, Mount::Writable(..)))
}
