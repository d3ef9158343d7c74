//! Opens the project's stored data under a draft's data.json, and seeds the preview's.

use super::Draft;
use crate::apps::{DataPermissions, SeedFault, owner_permissions};
use crate::pipeline::PipelineError;
use crate::protocol::data::DataSet;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::sites::AppKind;
use crate::protocol::text::to_sentence;

impl Draft<'_> {
    /// Returns the owner's permissions for the preview's or the site's data, under the draft's
    /// rules. There are none while its data.json has a mistake.
    pub async fn open_data(&self, app: AppKind) -> Result<Option<DataPermissions>, PipelineError> {
        let Ok(rules) = self.context.files.rules(&self.tree).await? else {
            return Ok(None);
        };

        let project = self.project.id.clone();
        let set = DataSet { project, app };
        let storage = self.context.data_storage();
        Ok(Some(owner_permissions(storage, &set, rules, None).await?))
    }

    /// Fills the preview's collections that await a seed. One that is refused, as when the data is
    /// full, is a warning in `step`.
    pub(in crate::pipeline) async fn seed_preview(&self, step: &str) -> Result<(), PipelineError> {
        if self.tree.seeds().is_empty() {
            return Ok(());
        }
        let Some(data) = self.open_data(AppKind::Preview).await? else {
            return Ok(());
        };

        let faults = data.store_seeds(self.context.files, &self.tree).await?;
        for SeedFault { path, message } in faults {
            let message = format!("This seed was not stored. {}", to_sentence(&message));
            let warning = Problem::new(Severity::Warning, "bad_seed", message);
            self.context.log_problem(step, warning.with_path(path));
        }

        Ok(())
    }
}
