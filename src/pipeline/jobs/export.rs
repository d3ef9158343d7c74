//! Builds a version for download.

use super::{build_or_fail, open_version};
use crate::pipeline::{CheckMode, Pipeline, PipelineError, RunContext, Target};
use crate::protocol::log::{EventBody, Status, StatusChange};
use crate::store::Effect;

/// Makes and stores a production build of `version`. It only has to build, not to pass its checks.
pub async fn run(context: RunContext<'_>, version: i64) -> Result<(), PipelineError> {
    let (mut draft, _) = open_version(context, version).await?;

    let mode = CheckMode::AllowErrors;
    let failure = format!("Version {version} does not build.");
    let mut pipeline = Pipeline::new(&draft, Target::Export);
    let build = build_or_fail(&mut pipeline, &mut draft, mode, None, &failure).await?;

    let events = vec![EventBody::progress("The built site can be downloaded").into()];
    let effects = vec![
        pipeline.store_build(build, version).await?,
        Effect::End(StatusChange::with_reason(Status::Succeeded, "packaged")),
    ];

    Ok(context.log.commit_events(events, effects).await?)
}
