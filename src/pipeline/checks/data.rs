//! The part of the static stage that compares a preview's draft with its data.

use std::sync::Arc;

use super::Round;
use crate::files::Tree;
use crate::pipeline::PipelineError;
use crate::protocol::runs::{Operation, Problem, Severity};
use crate::toolchain::data_client;

impl Round<'_, '_> {
    /// Returns what is wrong with the way that the draft keeps its data.
    pub(super) async fn check_data(&self) -> Result<Vec<Problem>, PipelineError> {
        let files = self.context.files;
        let before = self.load_previous_files().await?;
        let mut problems =
            data_client::find_unnamed_collections(files, &self.draft.tree, &before).await?;

        // A restored version may be older than this check.
        if self.context.run.input.operation() == Operation::Restore {
            for problem in &mut problems {
                problem.severity = Severity::Warning;
            }
        }

        Ok(problems)
    }

    /// Loads the files that the preview shows. Before there is one, they are those that the project
    /// was made with, such as an import's.
    async fn load_previous_files(&self) -> Result<Arc<Tree>, PipelineError> {
        let project = &self.draft.project;
        let mut digest = project.tree.clone();
        if let Some(number) = project.preview_version
            && let Some(shown) = self.context.store.version(&project.id, number).await?
        {
            digest = shown.tree;
        }

        Ok(self.context.files.tree(&digest).await?)
    }
}
