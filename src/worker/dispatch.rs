//! Hands a claimed run to the agent or to a pipeline job, and ends it if that fails.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::agent::{Agent, RunError};
use crate::config::{self, Config};
use crate::events::Writer;
use crate::limits;
use crate::mail::Letters;
use crate::pipeline::jobs::publish::Publication;
use crate::pipeline::{RunContext, jobs};
use crate::protocol::ids::now_millis;
use crate::protocol::runs::RunSource;
use crate::store::{CommitError, Effect, RunRow};

/// Takes a run from its last checkpoint until it ends or waits for approval.
///
/// Dropping the future stops any model call and any process. After an error, whoever claims the run
/// next resumes it.
pub async fn execute(agent: &Agent, run: &RunRow, log: &Writer) -> Result<(), CommitError> {
    let config = &*agent.config;
    let context = RunContext {
        run,
        log,
        config,
        store: &agent.store,
        files: &agent.files,
        toolchain: &agent.toolchain,
        vault: &agent.models.vault,
    };

    // The agent stops at the deadline. The margin lets it still show a draft that was usable.
    let deadline = Instant::now() + time_left(config, run);
    let work = Box::pin(dispatch(agent, context, deadline));
    let error = match timeout_at(deadline + limits::RUN_GRACE_PERIOD, work).await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(error)) => error,
        Err(_) => RunError::time_limit(config),
    };

    let mut mail = None;
    let effect = match error {
        RunError::Interrupted(error) => return Err(error),
        RunError::Failed(failure) => Effect::End(failure),
        RunError::OutOfMoney(shortfall) => Effect::End(RunError::out_of_money_status(&shortfall)),
        RunError::NeedsApproval(quote) => {
            let letters = Letters::new(config, context.vault);
            mail = letters.map(|letters| letters.approval(run, &quote));
            Effect::Wait(quote, config::seconds(config.credits.quote_seconds))
        }
    };

    let mut effects = vec![effect];
    effects.extend(mail.map(|mail| Effect::SendMail(Box::new(mail))));
    log.commit(effects).await
}

async fn dispatch(
    agent: &Agent,
    context: RunContext<'_>,
    deadline: Instant,
) -> Result<(), RunError> {
    match &context.run.input.source {
        RunSource::Model(model) => agent.run_model(context, model, deadline).await?,
        RunSource::Recording(digest) => agent.run_recording(context, digest, deadline).await?,
        RunSource::Builder { id, model } => {
            agent
                .run_builder(context, id, model.as_deref(), deadline)
                .await?
        }
        RunSource::Enhance(model) => agent.enhance_prompt(context, model).await?,

        RunSource::Edit { path, content } => jobs::save::run(context, path, content).await?,
        RunSource::Restore(tree) => jobs::restore::run(context, tree).await?,
        RunSource::Import(import) => jobs::import::run(context, import).await?,
        RunSource::Rebuild { anyway } => jobs::rebuild::run(context, *anyway).await?,
        RunSource::ShowDraft => jobs::show_draft::run(context).await?,
        RunSource::Package { version } => jobs::export::run(context, *version).await?,
        RunSource::Publish {
            version,
            name,
            audience,
            confirm_access,
            confirm_misfits,
            data,
        } => {
            let publication = Publication {
                version: *version,
                name,
                audience: *audience,
                confirm_access: *confirm_access,
                confirm_misfits: *confirm_misfits,
                data: *data,
            };
            jobs::publish::run(context, publication).await?;
        }

        // A mirrored run happens on another machine and is never queued.
        RunSource::Mirror(_) => {
            return Err(RunError::failed(
                "project_gone",
                "A mirrored run has no project to work on.",
            ));
        }
    }

    Ok(())
}

/// Returns what is left of `limits.run_seconds`. Time spent waiting for approval does not count.
fn time_left(config: &Config, run: &RunRow) -> Duration {
    let limit = config::seconds(config.limits.run_seconds.get().unwrap_or(u32::MAX));
    let Some(started_at) = run.summary.started_at else {
        return limit;
    };

    let spent_millis = now_millis() - started_at - run.summary.waited_millis;
    limit.saturating_sub(Duration::from_millis(spent_millis.max(0) as u64))
}
