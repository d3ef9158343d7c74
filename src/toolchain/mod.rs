//! From a draft to a site: templates, installs, commands, checks and the build, all of it sandboxed.

/// One of the programs in `guest/`, which build.rs has bundled.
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
mod packages;
mod templates;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{OnceCell, Semaphore};

use crate::blob::BlobError;
use crate::config::{self, Config};
use crate::files::{Files, FilesError};
use crate::protocol::ids::ProjectId;
use crate::sandbox::{Engine, SandboxError, find_engine};

pub use self::bundle::{HASHED, Recipe, Site};
pub use self::checks::browser::{Sight, find_browser};
pub use self::checks::findings::{capped, snippet};
pub use self::checks::inspect::Inspection;
pub use self::packages::{Author, PACKAGE_JSON, Registry, evict_packages};
pub use self::templates::{Framework, Template, data_notice, embedded_files, recognise, unheeded};
pub use self::workspace::Warmth;
pub use self::workspace::command::{CommandLine, Ran};
pub use self::workspace::external_agent::{DOOR, Session};
pub use self::workspace::slots::on_behalf_of;
pub use self::workspace::transfer::Changes;

/// Shared by all runs of a worker.
pub struct Toolchain {
    config: Arc<Config>,
    cache: PathBuf,
    files: Files,
    http: reqwest::Client,
    /// Found on first use, and looked for again after a failure, so mending the machine needs no restart.
    engine: OnceCell<Box<dyn Engine>>,
    registry: OnceCell<Arc<Registry>>,
    workspaces: workspace::Workspaces,
    /// The lock file that an install made, by the folder that it was asked for.
    resolved: quick_cache::sync::Cache<PathBuf, bytes::Bytes>,
    slots: workspace::slots::Slots,
    agents: Semaphore,
}

/// The project that something is done for.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub project: &'a ProjectId,
    pub template: &'static Template,
    pub recipe: &'a Recipe,
    /// Its run holds a [`Warmth`].
    pub warm: bool,
}

impl Target<'_> {
    /// For a full build.
    pub fn cold(self) -> Self {
        Self {
            warm: false,
            ..self
        }
    }
}

/// Takes a program's output as it comes.
pub type Output<'a> = &'a mut (dyn FnMut(&str) + Send);

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The project is at fault, so its author can mend it.
    #[error("{0}")]
    Project(String),
    #[error("packages could not be installed: {0}")]
    Install(String),
    #[error(transparent)]
    Sandbox(SandboxError),
    #[error(transparent)]
    Storage(#[from] BlobError),
}

impl Toolchain {
    pub fn new(config: Arc<Config>, cache: PathBuf, files: Files, http: reqwest::Client) -> Self {
        let slots = workspace::slots::Slots::new(config.worker.builds as usize);
        Self {
            agents: Semaphore::new(config.worker.builders as usize),
            workspaces: workspace::Workspaces::new(config.worker.warm_mb, cache.clone()),
            resolved: quick_cache::sync::Cache::new(64),
            config,
            cache,
            files,
            http,
            engine: OnceCell::new(),
            registry: OnceCell::new(),
            slots,
        }
    }

    /// Ends idle sandboxes. Never returns.
    pub async fn reap(&self) {
        self.workspaces
            .reap(config::seconds(self.config.sandbox.idle_seconds))
            .await;
    }

    async fn engine(&self) -> Result<&dyn Engine, BuildError> {
        let engine = self.engine.get_or_try_init(|| find_engine(&self.cache));
        Ok(engine.await?.as_ref())
    }

    async fn registry(&self) -> Result<&Arc<Registry>, BuildError> {
        self.registry
            .get_or_try_init(async || {
                Registry::find(&self.config.packages, &self.cache, self.http.clone())
                    .await
                    .map(Arc::new)
            })
            .await
    }

    async fn slot(&self) -> workspace::slots::Slot<'_> {
        self.slots.take().await
    }
}

impl From<SandboxError> for BuildError {
    fn from(error: SandboxError) -> Self {
        if error.is_setup() {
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
