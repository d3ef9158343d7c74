//! The runs that need no model, one file for each. A job that succeeds ends its own run.

pub mod export;
pub mod import;
mod kept_draft;
mod new_version;
pub mod publish;
pub mod rebuild;
pub mod restore;
pub mod save;
pub mod show_draft;

use super::{CheckMode, CheckedBuild, Draft, Pipeline, PipelineError, RunContext};
use crate::protocol::ids::Digest;
use crate::protocol::log::StatusChange;

/// Opens a draft of the head of the run's project.
async fn open_head(context: RunContext<'_>) -> Result<Draft<'_>, PipelineError> {
    let project = context.load_project().await?;
    let (draft, _) = Draft::open(context, project).await?;
    Ok(draft)
}

/// Opens a draft of a version's files, with that version's template. Also returns their digest.
async fn open_version(
    context: RunContext<'_>,
    number: i64,
) -> Result<(Draft<'_>, Digest), PipelineError> {
    let mut draft = open_head(context).await?;
    let Some(version) = context.store.version(&draft.project.id, number).await? else {
        return Err(PipelineError::failed(
            "nothing_to_build",
            "The project has no such version.",
        ));
    };

    draft.reset_to(&version.tree).await?;
    draft.set_template(&version.template)?;

    Ok((draft, version.tree))
}

/// Runs a job's only round of checks. If `mode` accepts no build, the run fails with the message
/// `failure`, followed by the report.
async fn build_or_fail<'a>(
    pipeline: &mut Pipeline<'a>,
    draft: &mut Draft<'a>,
    mode: CheckMode,
    after: Option<&str>,
    failure: &str,
) -> Result<CheckedBuild, PipelineError> {
    let checked = pipeline.check(draft, mode, 1, after).await?;

    checked.map_err(|report| {
        let message = format!("{failure}\n{}", report.text());
        PipelineError::Failed(StatusChange::failed("checks_failed", message))
    })
}
