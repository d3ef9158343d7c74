//! Imports files from an archive, a repository or a pull.

use super::new_version::{NewVersion, SAVE_STEP};
use crate::pipeline::{PipelineError, RunContext};
use crate::protocol::runs::{Import, Problem, Severity};
use crate::store::Effect;

/// Makes a version from the imported files, and previews it if it passes the checks.
pub async fn run(context: RunContext<'_>, import: &Import) -> Result<(), PipelineError> {
    let mut version = NewVersion::begin(context).await?;

    if !version.is_stored {
        version.draft.reset_to(&import.tree).await?;
        for note in &import.notes {
            context.log_problem(SAVE_STEP, Problem::new(Severity::Info, "left_out", note));
        }

        let mut effects = Vec::new();
        if let Some(synced) = &import.synced {
            effects.push(Effect::Sync(
                version.draft.project.id.clone(),
                synced.clone(),
            ));
        }
        version.store(Some(&import.template), effects).await?;
    }

    version.preview("The files are saved").await
}
