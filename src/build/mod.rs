//! From a draft to a site: templates, installs, commands, checks and the build, all of it sandboxed.

/// One of the programs in `guest/`, which build.rs has bundled.
macro_rules! guest {
    ($name:literal) => {
        crate::sandbox::Program {
            name: $name,
            source: include_str!(concat!(env!("OUT_DIR"), "/guest/", $name, ".js")),
        }
    };
}

mod browser;
mod command;
mod data;
mod dependencies;
mod eviction;
mod findings;
mod forwarder;
mod inspect;
mod install;
mod locks;
mod outside;
mod pnpm;
mod quick;
mod recognise;
mod registry;
mod scratch;
mod site;
mod slots;
mod template;
#[cfg(test)]
mod tests;
mod toolchains;
mod types;

mod transfer;
mod workspaces;

use std::path::PathBuf;
use std::sync::Arc;

pub use browser::{Sight, find_browser};
pub use command::{CommandLine, Ran};
pub use data::data_notice;
pub use dependencies::{Author, PACKAGE_JSON};
pub use eviction::evict_packages;
pub use findings::{capped, snippet};
pub use inspect::Inspection;
pub use outside::{DOOR, Session};
pub use recognise::{recognise, unheeded};
pub use registry::Registry;
pub use site::{HASHED, Recipe, Site};
pub use slots::on_behalf_of;
pub use template::{Framework, Template, embedded_files};

use tokio::sync::{OnceCell, Semaphore};
pub use transfer::Changes;
pub use workspaces::Warmth;

use crate::blob::BlobError;
use crate::config::{self, Config};
use crate::files::{Files, FilesError};
use crate::protocol::ProjectId;
use crate::sandbox::{Bubblewrap, SandboxError};

/// Shared by all runs of a worker.
pub struct Builder {
    config: Arc<Config>,
    cache: PathBuf,
    files: Files,
    http: reqwest::Client,
    /// Found on first use, and looked for again after a failure, so mending the machine needs no restart.
    engine: OnceCell<Bubblewrap>,
    registry: OnceCell<Arc<Registry>>,
    workspaces: workspaces::Workspaces,
    /// The lock file that an install made, by the folder that it was asked for.
    resolved: quick_cache::sync::Cache<PathBuf, bytes::Bytes>,
    slots: slots::Slots,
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

impl Builder {
    pub fn new(config: Arc<Config>, cache: PathBuf, files: Files, http: reqwest::Client) -> Self {
        let slots = slots::Slots::new(config.worker.builds as usize);
        Self {
            agents: Semaphore::new(config.worker.builders as usize),
            workspaces: workspaces::Workspaces::new(config.worker.warm_mb),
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

    async fn engine(&self) -> Result<&Bubblewrap, BuildError> {
        Ok(self
            .engine
            .get_or_try_init(|| Bubblewrap::find(&self.cache))
            .await?)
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

    async fn slot(&self) -> slots::Slot<'_> {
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
