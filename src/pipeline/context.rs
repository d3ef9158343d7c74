//! The run that is being worked on, and the services that working on it needs.

use std::sync::Arc;

use super::PipelineError;
use crate::accounts::addresses::PreviewNames;
use crate::apps::DataStorage;
use crate::config::Config;
use crate::events::Writer;
use crate::files::{Files, Tree};
use crate::protocol::ids::Digest;
use crate::protocol::log::EventBody;
use crate::protocol::runs::Problem;
use crate::store::{ProjectRow, RunRow, Store};
use crate::token::Vault;
use crate::toolchain::Toolchain;

/// A claimed run, its log, and the worker's services.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub run: &'a RunRow,
    pub log: &'a Writer,
    pub config: &'a Config,
    pub store: &'a Store,
    pub files: &'a Files,
    pub toolchain: &'a Toolchain,
    /// Holds the key that the names of private previews are derived from.
    pub vault: &'a Vault,
}

impl RunContext<'_> {
    /// Reads the run's project, and fails the run if it has been deleted.
    pub async fn load_project(&self) -> Result<ProjectRow, PipelineError> {
        let project = match &self.run.project {
            Some(id) => self.store.project(id).await?,
            None => None,
        };

        project.ok_or_else(|| {
            PipelineError::failed("project_gone", "The run's project does not exist.")
        })
    }

    /// Returns the place where the apps' documents and files are kept.
    pub fn data_storage(&self) -> Arc<DataStorage> {
        let config = Arc::new(self.config.clone());
        DataStorage::new(
            config,
            self.store.clone(),
            self.log.events().clone(),
            self.files.blobs.clone(),
        )
    }

    /// Loads a stored tree as a copy that can be changed.
    pub async fn load_tree(&self, digest: &Digest) -> Result<Tree, PipelineError> {
        let shared = self.files.tree(digest).await?;
        Ok(Tree::clone(&shared))
    }

    /// Logs a line that tells the user what is happening in `step`.
    pub fn log_progress(&self, step: &str, text: &str) {
        self.log.push(EventBody::progress(text).in_step(step));
    }

    /// Logs a problem that was found in `step`.
    pub fn log_problem(&self, step: &str, problem: Problem) {
        self.log.push(EventBody::Problem(problem).in_step(step));
    }

    /// Logs the output of a program that runs in `step`.
    pub fn log_output(&self, step: &str, text: &str) {
        let text = text.to_owned();
        self.log.push(EventBody::Log { text }.in_step(step));
    }

    /// Returns the name that the project's preview is served under.
    pub(super) fn preview_name(&self, project: &ProjectRow) -> String {
        PreviewNames::for_project(self.config, self.vault, project).current()
    }
}
