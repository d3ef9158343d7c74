//! Turns a project's files into a site: templates, installs, commands, checks and the build.
//!
//! Whatever runs a project's code does so in a sandbox.

/// Embeds one of the programs in `guest/`, as build.rs has bundled it.
macro_rules! guest {
    ($name:literal) => {
        crate::sandbox::Program::new(
            $name,
            include_str!(concat!(env!("OUT_DIR"), "/guest/", $name, ".js")),
        )
    };
}

mod bundle;
mod cache;
mod checks;
mod default_registry;
mod packages;
mod pdf;
mod templates;
mod warm;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use quick_cache::sync::Cache;
use tokio::sync::{OnceCell, Semaphore};

use self::workspace::Workspaces;
use self::workspace::slots::{Slot, Slots};
use crate::blob::BlobError;
use crate::config::{self, Config};
use crate::files::{Files, FilesError};
use crate::protocol::ids::ProjectId;
use crate::sandbox::{Engine, SandboxError, find_engine};

pub use self::bundle::{BuildSettings, BuiltSite, HASHED_FOLDERS};
pub use self::checks::browser::{BrowserScope, SiteServer, SiteUnderTest};
pub use self::checks::findings::{cap_problems, source_snippet};
pub use self::checks::inspect::Inspection;
pub use self::checks::needs::port_request;
pub use self::packages::monorepo::is_workspace_file;
pub use self::packages::{Author, PACKAGE_JSON, Registry, evict_packages};
pub use self::templates::{
    Framework, Template, data_client, detect_template, embedded_files, export_notices,
    ignored_fields_note,
};
pub use self::workspace::WarmLease;
pub use self::workspace::command::{CommandLine, CommandOutcome};
pub use self::workspace::external_agent::{AgentSession, RUN_ROUTES_URL};
pub use self::workspace::slots::on_behalf_of;
pub use self::workspace::transfer::SandboxChanges;

/// How many installs' lock files are remembered.
const CACHED_LOCK_FILES: usize = 64;
const ORPHAN_SEARCH_INTERVAL: Duration = Duration::from_secs(300);

/// Builds and checks projects. All of a worker's runs share one.
pub struct Toolchain {
    config: Arc<Config>,
    cache: PathBuf,
    files: Files,
    http: reqwest::Client,
    /// Found on first use, and looked for again after a failure, so that fixing the machine needs
    /// no restart.
    engine: OnceCell<Box<dyn Engine>>,
    registry: OnceCell<Arc<Registry>>,
    workspaces: Workspaces,
    /// The lock file that each install made, by the folder that it was asked for.
    lock_files: Cache<PathBuf, Bytes>,
    slots: Slots,
    /// One permit for each external agent that may run at once.
    agents: Semaphore,
    /// Serves the sites of the browser check, which fails without it.
    site_server: Option<Box<dyn SiteServer>>,
}

/// The project that the toolchain works on, and how it is to be built.
#[derive(Clone, Copy)]
pub struct BuildTarget<'a> {
    pub project: &'a ProjectId,
    pub template: &'static Template,
    pub settings: &'a BuildSettings,
    /// Whether its run holds a [`WarmLease`].
    pub warm: bool,
}

impl BuildTarget<'_> {
    /// Returns the same target without its warm programs, so that it gets the full build.
    pub fn cold(self) -> Self {
        Self {
            warm: false,
            ..self
        }
    }
}

/// Receives a program's output as it comes.
pub type OutputSink<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Why the toolchain could not do its work.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The project is at fault, so its author can fix it.
    #[error("{0}")]
    Project(String),
    #[error("packages could not be installed: {0}")]
    Install(String),
    /// The machine is at fault.
    #[error(transparent)]
    Sandbox(SandboxError),
    #[error(transparent)]
    Storage(#[from] BlobError),
}

impl Toolchain {
    /// Creates a toolchain that keeps its packages and temporary files in the folder `cache`.
    pub fn new(config: Arc<Config>, cache: PathBuf, files: Files, http: reqwest::Client) -> Self {
        Self {
            agents: Semaphore::new(config.worker.builders as usize),
            slots: Slots::new(config.worker.builds as usize),
            workspaces: Workspaces::new(config.worker.warm_mb, cache.clone()),
            lock_files: Cache::new(CACHED_LOCK_FILES),
            config,
            cache,
            files,
            http,
            engine: OnceCell::new(),
            registry: OnceCell::new(),
            site_server: None,
        }
    }

    /// Sets the server from which the browser check loads its sites.
    pub fn with_site_server(mut self, server: impl SiteServer + 'static) -> Self {
        self.site_server = Some(Box::new(server));
        self
    }

    /// Keeps ending the sandboxes that have become idle, and those that a killed server left
    /// running. It never returns.
    pub async fn reap_sandboxes(&self) {
        let remove_orphans = async {
            loop {
                if let Ok(engine) = self.engine().await {
                    engine.remove_orphans().await;
                }
                tokio::time::sleep(ORPHAN_SEARCH_INTERVAL).await;
            }
        };

        let max_idle = config::seconds(self.config.sandbox.idle_seconds);
        tokio::join!(self.workspaces.reap(max_idle), remove_orphans);
    }

    /// Ends the sandboxes that would outlive this process. Call it once no run is left.
    pub async fn shut_down(&self) {
        if let Some(engine) = self.engine.get() {
            engine.shut_down().await;
        }
    }

    async fn engine(&self) -> Result<&dyn Engine, BuildError> {
        let engine = self
            .engine
            .get_or_try_init(|| find_engine(&self.config.sandbox, &self.cache));
        Ok(engine.await?.as_ref())
    }

    async fn registry(&self) -> Result<&Arc<Registry>, BuildError> {
        self.registry
            .get_or_try_init(async || {
                let Config {
                    packages, sandbox, ..
                } = self.config.as_ref();
                Registry::find(packages, sandbox, &self.cache, self.http.clone())
                    .await
                    .map(Arc::new)
            })
            .await
    }

    /// Waits for one of the worker's slots for builds and checks.
    async fn take_slot(&self) -> Slot<'_> {
        self.slots.take().await
    }
}

impl From<SandboxError> for BuildError {
    fn from(error: SandboxError) -> Self {
        if error.is_setup_error() {
            Self::Sandbox(error)
        } else {
            Self::Project(error.to_string())
        }
    }
}

impl From<FilesError> for BuildError {
    fn from(error: FilesError) -> Self {
        match error {
            FilesError::Storage(error) => Self::Storage(error),
            FilesError::NoRoom(error) => Self::Project(error.to_string()),
        }
    }
}
