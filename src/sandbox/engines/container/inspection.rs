//! Checks what the engine says of a new container. Each error says what is wrong.
//!
//! An engine's settings, a wrapper around its client or the image can all add to what was asked.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::client::Client;
use super::command::Plan;
use crate::sandbox::engines::layout::Layer;

/// The parts of `inspect`'s output that both engines have.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Inspection {
    pub state: State,
    config: Config,
    host_config: HostConfig,
    mounts: Vec<MountPoint>,
    /// Where Podman names the runtime.
    #[serde(rename = "OCIRuntime")]
    oci_runtime: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct State {
    /// The host's id for the container's first process.
    pub pid: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Config {
    user: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HostConfig {
    network_mode: String,
    pid_mode: String,
    ipc_mode: String,
    /// The limit in bytes, which is 0 if the engine ignored it.
    memory: i64,
    privileged: bool,
    readonly_rootfs: bool,
    cap_add: Option<Vec<String>>,
    devices: Option<Vec<serde::de::IgnoredAny>>,
    security_opt: Option<Vec<String>>,
    /// Where Docker names the runtime.
    runtime: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct MountPoint {
    destination: PathBuf,
    #[serde(rename = "Type")]
    kind: String,
    #[serde(rename = "RW")]
    is_writable: bool,
}

impl Inspection {
    /// Asks the engine about a container.
    pub async fn of(client: &Client, name: &str) -> Result<Self, String> {
        let failed = |cause: String| format!("it cannot be inspected: {cause}");
        let json = client.output(&["container", "inspect", name]).await;

        let [inspection]: [Self; 1] = serde_json::from_str(&json.map_err(failed)?)
            .map_err(|error| failed(error.to_string()))?;
        Ok(inspection)
    }

    /// Checks that the container is what `plan` asked for, and no more.
    pub fn check(&self, plan: &Plan) -> Result<(), String> {
        self.check_privileges()?;
        if self.config.user != plan.user {
            return Err(format!("it runs as the user {}", self.config.user));
        }
        self.check_mounts(plan)?;
        if plan.hides_memory && self.host_config.memory <= 0 {
            return Err(
                "its runtime hides its memory, so it needs an engine whose cgroup limits work"
                    .into(),
            );
        }

        let actual = self
            .oci_runtime
            .as_ref()
            .or(self.host_config.runtime.as_ref());
        let file_name = |runtime: &String| Path::new(runtime).file_name().map(ToOwned::to_owned);
        match &plan.runtime {
            Some(wanted) if actual.and_then(file_name) != file_name(wanted) => {
                Err(format!("the engine did not use the runtime {wanted}"))
            }
            _ => Ok(()),
        }
    }

    fn check_privileges(&self) -> Result<(), String> {
        let host = &self.host_config;
        let is_shared = |mode: &str| mode == "host" || mode.contains(':');
        let mut options = host.security_opt.iter().flatten();
        let keeps_privileges_off = options.any(|option| option.starts_with("no-new-privileges"));

        for (is_wrong, fault) in [
            (host.privileged, "it is privileged"),
            (host.network_mode != "none", "it has a network"),
            (is_shared(&host.pid_mode), "it shares a PID namespace"),
            (is_shared(&host.ipc_mode), "it shares an IPC namespace"),
            (!host.readonly_rootfs, "its root folder is writable"),
            (has_any(&host.cap_add), "it has capabilities"),
            (has_any(&host.devices), "it has a device of the host"),
            (!keeps_privileges_off, "it can gain privileges"),
        ] {
            if is_wrong {
                return Err(fault.into());
            }
        }
        Ok(())
    }

    /// Checks the mounts of the host's files. Folders in memory are measured from inside.
    fn check_mounts(&self, plan: &Plan) -> Result<(), String> {
        for mount in self.mounts.iter().filter(|mount| mount.kind != "tmpfs") {
            let is_planned = plan.layers.iter().any(|layer| {
                matches!(layer, Layer::Bind { target, is_writable, .. }
                    if *target == mount.destination && *is_writable == mount.is_writable)
            });
            if !is_planned {
                let path = mount.destination.display();
                return Err(format!("it has a mount at {path} that was not asked for"));
            }
        }
        Ok(())
    }
}

fn has_any<T>(list: &Option<Vec<T>>) -> bool {
    list.as_ref().is_some_and(|items| !items.is_empty())
}
