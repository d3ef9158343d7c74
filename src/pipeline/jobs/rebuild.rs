//! Checks and builds the newest version again.

use super::{build_or_fail, open_head};
use crate::pipeline::{CheckMode, Pipeline, PipelineError, RunContext, Target};

/// Builds the head, and moves the preview to it if it passes. With `allow_errors`, it only has to
/// build.
pub async fn run(context: RunContext<'_>, allow_errors: bool) -> Result<(), PipelineError> {
    let mut draft = open_head(context).await?;
    let Some(version) = draft.project.version else {
        return Err(PipelineError::failed(
            "nothing_to_build",
            "The project has no version yet.",
        ));
    };

    let mode = if allow_errors {
        CheckMode::AllowErrors
    } else {
        CheckMode::AsIs
    };
    let failure = "The app fails its checks, so the preview has not moved.";
    let mut pipeline = Pipeline::new(&draft, Target::Preview);
    let build = build_or_fail(&mut pipeline, &mut draft, mode, None, failure).await?;

    pipeline
        .move_preview(&draft, build, version, Vec::new())
        .await
}
