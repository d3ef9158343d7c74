//! Shows the draft that a failed run left, whatever its checks say.

use super::{build_or_fail, open_head};
use crate::pipeline::{CheckMode, Pipeline, PipelineError, RunContext, Target};

/// Makes the kept draft a version, and previews it. One that does not build stays a kept draft,
/// which can still be discarded.
pub async fn run(context: RunContext<'_>) -> Result<(), PipelineError> {
    let mut draft = open_head(context).await?;
    let Some(kept) = draft.project.draft.clone() else {
        return Err(PipelineError::failed(
            "nothing_to_build",
            "The project has no draft any more.",
        ));
    };
    draft.reset_to(&kept).await?;

    let mode = CheckMode::AllowErrors;
    let failure = "The draft does not build, so there is nothing to show. It is still kept.";
    let mut pipeline = Pipeline::new(&draft, Target::Preview);
    let build = build_or_fail(&mut pipeline, &mut draft, mode, None, failure).await?;

    pipeline.preview_as_new_version(&draft, build).await
}
