//! A sandbox for an outside agent. It is never the project's own, since it has two ways out: the registry, and its run's routes.

use std::path::Path;

use axum::Router;
use tokio::sync::SemaphorePermit;

use super::transfer::{self, Changes, PROJECT};
use crate::config::OutsideAgent;
use crate::files::Tree;
use crate::sandbox::{Exit, Job, Mount, Sandbox, Spec};
use crate::toolchain::cache::socket::HostSocket;
use crate::toolchain::packages::install::cache_error;
use crate::toolchain::packages::registry_proxy;
use crate::toolchain::{BuildError, Target, Toolchain};

/// Where the run's routes appear, on the sandbox's own loopback.
pub const DOOR: &str = "http://127.0.0.1:7700";
const DOOR_PORT: u16 = 7700;
/// Node looks for packages in every folder above, so the project's own `node_modules` stays free for the agent to write.
const PACKAGES: &str = "/node_modules";
const PATH: &str = "/app/node_modules/.bin:/node_modules/.bin:/opt/node/bin:/opt/node/lib/node_modules/npm/bin:/usr/local/bin:/usr/bin:/bin";

pub struct Session<'a> {
    pub agent: &'a OutsideAgent,
    pub job: Job,
    /// To be put in place first, by their paths.
    pub files: Vec<(&'static str, String)>,
    pub door: Router,
}

impl Toolchain {
    /// To be held while one runs. It takes none of the slots for builds, since it mostly waits for a model.
    pub async fn agent_slot(&self, waiting: impl FnOnce()) -> Option<SemaphorePermit<'_>> {
        if self.agents.available_permits() == 0 {
            waiting();
        }
        self.agents.acquire().await.ok()
    }

    /// `output` takes the pipe's number and its text.
    pub async fn run_agent(
        &self,
        target: Target<'_>,
        tree: &Tree,
        Session {
            agent,
            mut job,
            files,
            door,
        }: Session<'_>,
        output: &mut (dyn FnMut(usize, &str) + Send),
    ) -> Result<(Exit, Changes), BuildError> {
        let engine = self.engine().await?;
        let tree = &self.files.without_secrets(tree).await?;

        if let Some(missing) = agent.mounts.iter().find(|folder| !Path::exists(folder)) {
            return Err(BuildError::Project(format!(
                "its folder {} does not exist on the server",
                missing.display()
            )));
        }

        let registry = HostSocket::bind(engine, &self.cache).map_err(cache_error)?;
        let run = HostSocket::bind(engine, &self.cache).map_err(cache_error)?;
        let mut mounts = vec![registry.mount("/run/registry"), run.mount("/run/door")];
        mounts.extend(agent.mounts.iter().cloned().map(Mount::InPlace));

        if target.template.has_packages() {
            mounts.extend(
                self.installed(target.template, tree)
                    .await?
                    .map(|folder| Mount::ReadOnly(folder, PACKAGES)),
            );
        }

        let spec = Spec::new(&self.config.sandbox, mounts);
        let mut sandbox = Sandbox::start(
            engine,
            &Spec {
                memory_mb: agent.memory_mb.unwrap_or(spec.memory_mb),
                ..spec
            },
        )
        .await?;

        let npm = format!("http://127.0.0.1:{}/", registry_proxy::PORT);
        for (name, value) in [
            ("PATH", PATH),
            ("npm_config_registry", &npm),
            ("npm_config_package_lock", "false"),
            ("npm_config_audit", "false"),
        ] {
            job.env.entry(name.to_owned()).or_insert(value.to_owned());
        }

        let work = async {
            self.fill(&mut sandbox, tree).await?;
            // Vite keeps its scratch files in the nearest `node_modules`.
            for (path, text) in files
                .iter()
                .chain([&("/app/node_modules/.keep", String::new())])
            {
                sandbox.write_file(path, text.as_bytes()).await?;
            }

            sandbox
                .forward_port(registry_proxy::PORT, "/run/registry/socket")
                .await?;
            sandbox.forward_port(DOOR_PORT, "/run/door/socket").await?;
            let exit = sandbox.run_agent(&job, PROJECT, output).await?;
            let mut changes = transfer::changes(&mut sandbox, PROJECT, tree).await?;

            // Its own builds and installs leave these behind.
            let litter = |path: &str| {
                [".git/", "dist/", "out/", "package-lock.json"]
                    .iter()
                    .any(|start| path.starts_with(start))
                    && tree.get(path).is_none()
            };

            changes.written.retain(|(path, _)| {
                !(litter(path.as_str())
                    && (target.template.has_packages() || path.as_str().starts_with('.')))
            });

            Ok((exit, changes))
        };

        let proxy = registry_proxy::router(self.registry().await?.clone());
        registry
            .serve_during(proxy, run.serve_during(door, work))
            .await
    }
}
