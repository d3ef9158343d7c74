//! The part of the static stage that compares a preview's draft with its data.

use std::sync::Arc;

use super::Round;
use crate::apps::{DataPermissions, SeedFault, policy_in_force};
use crate::files::Tree;
use crate::pipeline::PipelineError;
use crate::protocol::data::{DATA_MISFIT, RULES_FILE};
use crate::protocol::runs::{Operation, Problem, Severity};
use crate::protocol::sites::AppKind;
use crate::protocol::text::to_sentence;
use crate::toolchain::data_client;

const MISFIT_CAUSE: &str = "A renamed field needs `was` with its earlier name, and a new one needs \
                            `?` or a `default`. No stored document is changed or lost.";

impl Round<'_, '_> {
    /// Returns what is wrong with the way that the draft keeps its data.
    pub(super) async fn check_data(&self) -> Result<Vec<Problem>, PipelineError> {
        let mut problems = self.find_unnamed_collections().await?;

        if self.draft.tree.get(RULES_FILE).is_some()
            && let Some(data) = self.draft.open_data(AppKind::Preview).await?
        {
            problems.extend(self.check_seeds(&data).await?);
            problems.extend(self.find_misfits(&data).await?);
        }

        Ok(problems)
    }

    async fn find_unnamed_collections(&self) -> Result<Vec<Problem>, PipelineError> {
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

    async fn check_seeds(&self, data: &DataPermissions) -> Result<Vec<Problem>, PipelineError> {
        let tree = &self.draft.tree;
        let mut problems = Vec::new();

        for SeedFault { path, message } in data.check_seeds(self.context.files, tree).await? {
            let problem = Problem::new(Severity::Error, "bad_seed", to_sentence(&message));
            problems.push(problem.with_path(path));
        }

        for (collection, path) in tree.seeds() {
            if !data.policy.access.0.contains_key(&collection) {
                let message = format!(
                    "This seed fills nothing, since {RULES_FILE} does not name {collection}."
                );
                problems
                    .push(Problem::new(Severity::Warning, "unused_seed", message).with_path(path));
            }
        }

        Ok(problems)
    }

    /// Returns a warning for each way in which the preview's documents fit the draft's types less
    /// well than those in force.
    async fn find_misfits(&self, data: &DataPermissions) -> Result<Vec<Problem>, PipelineError> {
        let in_force = policy_in_force(self.context.store, self.context.files, &data.set).await?;
        let misfits = data.new_misfits(&data.under(in_force.policy)).await?;

        let warnings = misfits.into_iter().map(|misfit| {
            Problem::new(Severity::Warning, DATA_MISFIT, misfit.message)
                .with_path(RULES_FILE)
                .with_cause(MISFIT_CAUSE)
        });
        Ok(warnings.collect())
    }
}
