//! Tries one container, to learn what no engine reports in a way that all share: which ids its
//! users have on the host, whether it reaches the server's files and sockets, whether its memory
//! can be measured, and what the image holds.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::TempDir;

use super::{Containers, files, users};
use crate::sandbox::engines::{NOBODY, unusable_cache};
use crate::sandbox::{Mount, Program, Sandbox, SandboxError, Spec, node};
use crate::{config, limits};

const PROBE: Program<u64, Report> = Program::new(
    "probe",
    include_str!(concat!(env!("OUT_DIR"), "/guest/probe.js")),
);

/// How much memory the probe takes, to see whether that shows from outside.
const HELD_MB: u64 = 32;

/// What the server learns from the probe.
pub struct Findings {
    pub ids: Ids,
    pub browser: Option<PathBuf>,
    pub hides_memory: bool,
}

/// What `guest/probe.ts` finds in a container.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct Report {
    node_version: String,
    /// The path of Chromium's headless shell, if the image has one.
    browser: Option<PathBuf>,
    reaches_socket: bool,
    can_kill: bool,
}

/// How the ids of containers relate to those of the host.
#[derive(Clone, Copy)]
pub struct Ids {
    /// How much larger a user's id is on the host. It is 0 unless the engine is rootless.
    pub user_offset: u32,
    /// The group that containers run in.
    pub group: u32,
    /// That group's id on the host.
    pub host_group: u32,
}

impl Containers {
    /// Runs the probe. Its container is in group 0, since [`Self::ids`] is not known yet.
    pub(super) async fn probe(&self, settings: &config::Sandbox) -> Result<Findings, SandboxError> {
        let cache_error = |error| unusable_cache(&self.cache, &error);
        let (folder, _listener) = create_folder(&self.cache).map_err(cache_error)?;
        let mount = Mount::Writable(folder.path().to_owned(), "/probe");

        let mut sandbox = Sandbox::start(self, &Spec::new(settings, vec![mount])).await?;
        let idle_mb = sandbox.memory_mb();
        let report = sandbox.call(&PROBE, &HELD_MB, limits::GUEST_TIMEOUT).await;
        let report = report.map_err(|error| {
            SandboxError::Unavailable(format!("a trial of the image failed: {error}"))
        })?;

        let Ok(written) = folder.path().join("written").symlink_metadata() else {
            return Err(unavailable(
                "containers do not see the server's cache folder. Run the server on the engine's \
                 machine, and not in a container",
            ));
        };
        check_report(&report)?;

        Ok(Findings {
            ids: ids_from(&written)?,
            browser: report.browser,
            hides_memory: sandbox.memory_mb() < idle_mb + HELD_MB * 3 / 4,
        })
    }
}

/// Creates a folder that anyone who knows its name may write to, with a socket in it.
fn create_folder(cache: &Path) -> io::Result<(TempDir, UnixListener)> {
    let folder = TempDir::with_prefix_in("probe-", files::prepare_folder(cache)?)?;
    fs::set_permissions(folder.path(), Permissions::from_mode(0o777))?;

    // A socket's path holds only 107 bytes, so it is bound through the folder's descriptor.
    let handle = File::open(folder.path())?;
    let socket = format!("/proc/self/fd/{}/socket", handle.as_raw_fd());
    let listener = UnixListener::bind(&socket)?;
    fs::set_permissions(&socket, Permissions::from_mode(0o777))?;

    Ok((folder, listener))
}

fn check_report(report: &Report) -> Result<(), SandboxError> {
    if !node::is_supported(&report.node_version) {
        return Err(unavailable(&format!(
            "Node.js 20.19+ or 22.12+ is needed, and the image has {}. Build it on a newer base",
            report.node_version
        )));
    }
    if !report.reaches_socket {
        return Err(unavailable(
            "containers cannot connect to the server's Unix sockets. For gVisor, add \
             --host-uds=open to the runtime's arguments",
        ));
    }
    if !report.can_kill {
        return Err(unavailable(
            "a container cannot kill its own processes, which happens with crun under AppArmor. \
             Set `sandbox.runtime` to \"runc\"",
        ));
    }
    Ok(())
}

/// Works out the ids from the owner of a file that the probe wrote.
fn ids_from(written: &fs::Metadata) -> Result<Ids, SandboxError> {
    if written.uid() == 0 {
        return Err(SandboxError::NotIsolated("it runs as root".into()));
    }
    let user_offset = written.uid().wrapping_sub(users::WRITER);
    let server_is_root = rustix::process::geteuid().is_root();
    let server_group = rustix::process::getegid().as_raw();

    let is_rootless = written.gid() != 0;
    if !is_rootless {
        let group = if server_is_root || server_group == 0 {
            NOBODY
        } else {
            server_group
        };
        return Ok(Ids {
            user_offset,
            group,
            host_group: group,
        });
    }

    // A rootless engine maps group 0 to its own user's group, and no other to a real one.
    if !server_is_root && written.gid() != server_group {
        return Err(unavailable(
            "the engine is rootless, and another user's. Run it as the server's user",
        ));
    }
    Ok(Ids {
        user_offset,
        group: 0,
        host_group: written.gid(),
    })
}

fn unavailable(reason: &str) -> SandboxError {
    SandboxError::Unavailable(reason.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::declarations::Declarations;

    #[test]
    fn guest_types_are_current() {
        Declarations::new("probe")
            .declare::<Report>()
            .assert_current();
    }
}
