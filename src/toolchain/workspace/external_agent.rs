//! Runs an external agent in a sandbox.
//!
//! That is never the project's own sandbox, since this one has two ways out: to the package
//! registry, and to the routes of its run.

use axum::Router;
use tokio::sync::SemaphorePermit;

use super::transfer::{self, PROJECT_DIR, SandboxChanges};
use crate::config::OutsideAgent;
use crate::files::Tree;
use crate::sandbox::{AgentCommand, Exit, Mount, Sandbox, Spec};
use crate::toolchain::cache::socket::HostSocket;
use crate::toolchain::packages::install::cache_error;
use crate::toolchain::packages::registry_proxy;
use crate::toolchain::{BuildError, BuildTarget, Toolchain};

/// Where the run's routes appear, on the sandbox's own loopback.
pub const RUN_ROUTES_URL: &str = "http://127.0.0.1:7700";
const RUN_ROUTES_PORT: u16 = 7700;
/// Where the project's packages are mounted. Node.js looks for them in every folder above a file,
/// so the project's own `node_modules` stays free for the agent to write.
const PACKAGES: &str = "/node_modules";
const PATH: &str = "/app/node_modules/.bin:/node_modules/.bin:/opt/node/bin:\
                    /opt/node/lib/node_modules/npm/bin:/usr/local/bin:/usr/bin:/bin";
/// What an agent's own builds and installs leave behind, by the start of its path.
const LEFTOVERS: [&str; 4] = [".git/", "dist/", "out/", "package-lock.json"];

/// One start of an external agent.
pub struct AgentSession<'a> {
    pub agent: &'a OutsideAgent,
    pub job: AgentCommand,
    /// The paths and texts of files to write before it starts.
    pub files: Vec<(&'static str, String)>,
    /// The routes of its run.
    pub routes: Router,
}

impl Toolchain {
    /// Waits for the permit to run an agent, and calls `on_wait` first if none is free. An agent
    /// takes none of the slots for builds, since it mostly waits for a model.
    pub async fn agent_slot(&self, on_wait: impl FnOnce()) -> Option<SemaphorePermit<'_>> {
        if self.agents.available_permits() == 0 {
            on_wait();
        }
        self.agents.acquire().await.ok()
    }

    /// Runs an agent on `tree`, and returns how it ended and what it changed. `output` receives the
    /// number of a pipe, 0 for stdout and 1 for stderr, and its text.
    pub async fn run_agent(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        mut session: AgentSession<'_>,
        output: &mut (dyn FnMut(usize, &str) + Send),
    ) -> Result<(Exit, SandboxChanges), BuildError> {
        let engine = self.engine().await?;
        let tree = &self.files.without_secrets(tree).await?;
        let mut spec = self.agent_spec(session.agent, target, tree).await?;

        let registry_socket = HostSocket::bind(engine, &self.cache).map_err(cache_error)?;
        let run_socket = HostSocket::bind(engine, &self.cache).map_err(cache_error)?;
        spec.mounts.push(registry_socket.mount("/run/registry"));
        spec.mounts.push(run_socket.mount("/run/server"));
        let mut sandbox = Sandbox::start(engine, &spec).await?;
        add_default_variables(&mut session.job);

        let work = async {
            self.copy_into(&mut sandbox, tree).await?;
            prepare(&mut sandbox, &session.files).await?;
            let exit = sandbox.run_agent(&session.job, PROJECT_DIR, output).await?;

            let mut changes = transfer::read_changes(&mut sandbox, PROJECT_DIR, tree).await?;
            changes
                .written
                .retain(|(path, _)| !is_leftover(path.as_str(), target, tree));
            Ok((exit, changes))
        };

        let proxy = registry_proxy::router(self.registry().await?.clone());
        let work = run_socket.serve_during(session.routes, work);
        registry_socket.serve_during(proxy, work).await
    }

    /// Returns the limits of an agent's sandbox, and its mounts other than the sockets.
    async fn agent_spec(
        &self,
        agent: &OutsideAgent,
        target: BuildTarget<'_>,
        tree: &Tree,
    ) -> Result<Spec, BuildError> {
        let mut mounts = Vec::new();
        for folder in &agent.mounts {
            if !folder.exists() {
                let folder = folder.display();
                let message = format!("its folder {folder} does not exist on the server");
                return Err(BuildError::Project(message));
            }
            mounts.push(Mount::InPlace(folder.clone()));
        }

        if target.template.has_packages()
            && let Some(packages) = self.find_installed(target.template, tree).await?
        {
            mounts.push(Mount::ReadOnly(packages, PACKAGES));
        }

        let mut spec = Spec::new(&self.config.sandbox, mounts);
        spec.memory_mb = agent.memory_mb.unwrap_or(spec.memory_mb);
        spec.may_start_sessions = true;
        Ok(spec)
    }
}

/// Sets the variables that npm needs in the sandbox, unless the agent's settings have them.
fn add_default_variables(job: &mut AgentCommand) {
    let registry = format!("http://127.0.0.1:{}/", registry_proxy::PORT);
    for (name, value) in [
        ("PATH", PATH),
        ("npm_config_registry", &registry),
        ("npm_config_package_lock", "false"),
        ("npm_config_audit", "false"),
    ] {
        job.env.entry(name.to_owned()).or_insert(value.to_owned());
    }
}

/// Writes the agent's own files, and opens the two ports that lead to the server.
async fn prepare(sandbox: &mut Sandbox, files: &[(&str, String)]) -> Result<(), BuildError> {
    for (path, text) in files {
        sandbox.write_file(path, text.as_bytes()).await?;
    }
    // Vite keeps its temporary files in the nearest `node_modules`, which must be writable.
    sandbox.write_file("/app/node_modules/.keep", b"").await?;

    sandbox
        .forward_port(registry_proxy::PORT, "/run/registry/socket")
        .await?;
    sandbox
        .forward_port(RUN_ROUTES_PORT, "/run/server/socket")
        .await?;
    Ok(())
}

/// Returns whether a file is new, and only left over from the agent's own builds and installs.
fn is_leftover(path: &str, target: BuildTarget<'_>, before: &Tree) -> bool {
    // A project with no packages has no builds or installs, so there such a name is its own.
    let can_be_left_over = target.template.has_packages() || path.starts_with('.');
    can_be_left_over
        && before.get(path).is_none()
        && LEFTOVERS.iter().any(|start| path.starts_with(start))
}
