//! The Docker and Podman engines: a container for each sandbox, from an image that has Node.js and
//! Chromium.

mod client;
mod command;
mod files;
mod inspection;
mod instance;
mod owner;
mod probe;
#[cfg(test)]
mod tests;
mod users;

use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;

use self::client::Client;
use self::command::CgroupLimits;
use self::instance::ContainerInstance;
use self::probe::Ids;
use super::{Browser, Engine, Instance, Requirement};
use crate::config;
use crate::sandbox::{SandboxError, Spec};

/// Starts sandboxes as containers, through the `docker` or the `podman` command.
pub struct Containers {
    client: Client,
    image: String,
    runtime: Option<String>,
    cache: PathBuf,
    cgroup_limits: CgroupLimits,
    /// Whether the runtime keeps the server from measuring a container's memory, as gVisor does.
    hides_memory: bool,
    /// Unknown only to the probe's own container.
    ids: Option<Ids>,
    /// The path of Chromium in the image.
    browser: Option<PathBuf>,
}

impl Containers {
    /// Finds the engine and its image, and tries a container.
    pub async fn find(settings: &config::Sandbox, cache: &Path) -> Result<Self, SandboxError> {
        let mut engine = Self {
            client: Client::find(settings.engine)?,
            image: settings.image.clone(),
            runtime: settings.runtime.clone(),
            cache: cache.to_owned(),
            cgroup_limits: CgroupLimits::All,
            hides_memory: false,
            ids: None,
            browser: None,
        };

        let mut probed = engine.probe(settings).await;
        for fewer in [CgroupLimits::AllButCpu, CgroupLimits::None] {
            if probed.as_ref().is_err_and(is_about_cgroups) {
                engine.cgroup_limits = fewer;
                probed = engine.probe(settings).await;
            }
        }
        if probed.is_err() {
            // These can name the usual causes better than a failed container does.
            engine.client.engine_version().await?;
            engine.client.check_image(&engine.image).await?;
        }

        let findings = probed?;
        engine.hides_memory = findings.hides_memory;
        engine.ids = Some(findings.ids);
        engine.browser = findings.browser;
        Ok(engine)
    }

    /// Checks the engine, and then the image.
    pub async fn requirements(settings: &config::Sandbox) -> Vec<Requirement> {
        let name = settings.engine.name();
        let found = async {
            let client = Client::find(settings.engine)?;
            Ok((client.engine_version().await?, client))
        };
        let (version, client) = match found.await {
            Ok(found) => found,
            Err(error) => return vec![(name, Err(error))],
        };

        let image = client.check_image(&settings.image).await;
        vec![
            (
                name,
                Ok(format!("the engine answers, as version {version}")),
            ),
            ("image", image.map(|()| settings.image.clone())),
        ]
    }
}

/// Returns whether a container failed because the engine lacks a cgroup controller.
fn is_about_cgroups(error: &SandboxError) -> bool {
    let message = error.to_string();
    [
        "NanoCPUs",
        "cgroup controller",
        "cpu.max",
        "cpu.weight",
        "memory.max",
        "swap.max",
        "pids.max",
    ]
    .iter()
    .any(|words| message.contains(words))
}

#[async_trait]
impl Engine for Containers {
    async fn start(
        &self,
        spec: &Spec,
        supervisor: &str,
    ) -> Result<Box<dyn Instance>, SandboxError> {
        let plan = self.plan(spec)?;
        let command = self.command(&plan, spec, supervisor);
        let instance = ContainerInstance::spawn(self.client.clone(), plan, command)?;
        Ok(Box::new(instance))
    }

    fn advice(&self, stderr: &str) -> &'static str {
        let mentions = |words: &[&str]| words.iter().any(|word| stderr.contains(word));

        if mentions(&["env: operation not permitted"]) {
            "The engine cannot run a program with no-new-privileges, as Docker from a snap cannot. \
             Install it from apt"
        } else if mentions(&[
            "setpriv:",
            "[FATAL tini",
            "sh: 1: exec:",
            "nice:",
            "prlimit:",
        ]) {
            "The image lacks a program that sandboxes need. Build it from \
             packaging/sandbox/Dockerfile, on Debian 13 or later"
        } else if self.runtime.is_some() && mentions(&["runtime"]) {
            "Check that the engine knows the runtime that `sandbox.runtime` names"
        } else if mentions(&["statfs", "bind source path"]) {
            "The engine must run on the server's machine, and be able to reach the cache folder"
        } else {
            "Check the [sandbox] settings, and run `appkiln doctor`"
        }
    }

    fn grant_access(&self, path: &Path) -> io::Result<()> {
        files::prepare_folder(&self.cache)?;
        let ids = self.ids.ok_or(io::ErrorKind::Unsupported)?;
        files::share_with_group(path, ids.host_group)
    }

    fn browser(&self) -> Result<Browser, &'static str> {
        let program = self.browser.clone().ok_or(
            "The sandbox's image has no Chromium. Build it from packaging/sandbox/Dockerfile",
        )?;
        Ok(Browser {
            program,
            mounts: Vec::new(),
        })
    }

    async fn remove_orphans(&self) {
        match owner::remove_orphans(&self.client).await {
            Ok(0) => {}
            Ok(count) => tracing::info!(count, "removed the containers of a server that died"),
            Err(error) => tracing::warn!(%error, "could not remove orphaned containers"),
        }
    }

    async fn shut_down(&self) {
        if let Err(error) = owner::remove_own(&self.client).await {
            // Most often, one of them was being removed already.
            tracing::debug!(%error, "could not remove this server's containers");
        }
    }
}
