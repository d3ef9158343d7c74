//! Saves one file that a person edited.

use super::new_version::{NewVersion, SAVE_STEP};
use crate::pipeline::{EditStatus, PipelineError, RunContext};
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;

/// Makes a version with the blob `content` at `path`, and previews it if it passes the checks.
pub async fn run(
    context: RunContext<'_>,
    path: &ProjectPath,
    content: &Digest,
) -> Result<(), PipelineError> {
    let mut version = NewVersion::begin(context).await?;

    if !version.is_stored {
        write_file(&mut version, path, content).await?;
        version.store(None, Vec::new()).await?;
    }

    version.preview("The file is saved").await
}

async fn write_file(
    version: &mut NewVersion<'_>,
    path: &ProjectPath,
    content: &Digest,
) -> Result<(), PipelineError> {
    let context = version.draft.context;
    context.log_progress(SAVE_STEP, &format!("Saving {path}"));

    let bytes = context.files.get(content).await?;
    let result = version.draft.write(path, bytes, SAVE_STEP).await?;
    for problem in &result.problems {
        context.log_problem(SAVE_STEP, problem.clone());
    }

    if result.status != EditStatus::Saved && !version.has_changes() {
        let reasons: Vec<_> = result.problems.iter().map(ToString::to_string).collect();
        let message = format!("The file was not saved.\n{}", reasons.join("\n"));
        return Err(PipelineError::failed("edit_refused", message));
    }

    // The version should have the lock file that goes with its package.json. If this install fails,
    // so will the one in the checks, which reports why.
    if version.draft.is_package_json(path) {
        let _ = version
            .draft
            .install("install-0", Some(SAVE_STEP), None)
            .await;
    }

    Ok(())
}
