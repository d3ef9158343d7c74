//! Starts each kind of run that involves a model, and drives its conversation to an end.

mod enhance;
mod named_pages;
mod setup;
mod template_hints;

use std::convert::Infallible;

use tokio::time::{Instant, timeout_at};

use super::conversation::{Conversation, Verification};
use super::model::{self, ModelSession, recording};
use super::plan::{self, Next};
use super::turn::{Record, turn_step};
use super::{Agent, RunError, attached, external, tools};
use crate::config::Config;
use crate::pipeline::RunContext;
use crate::protocol::ids::Digest;
use crate::protocol::log::{State, Status};
use crate::protocol::runs::Recording;
use crate::store::Effect;

/// Where the built-in agent's replies come from.
enum ReplySource {
    Model(Box<ModelSession>),
    Recording(Recording),
}

impl Agent {
    /// Has the model `model_id` carry out the run's message, until `deadline` at the latest.
    pub async fn run_model(
        &self,
        context: RunContext<'_>,
        model_id: &str,
        deadline: Instant,
    ) -> Result<(), RunError> {
        let model = model::open(&self.models, &context.run.user, model_id).await?;
        let mut project = context.load_project().await?;
        setup::choose_template_and_name(context, &mut project, Some(&model)).await?;

        let conversation = Conversation::open(self, context, project).await?;
        let source = ReplySource::Model(Box::new(ModelSession::new(model)));
        run_built_in(conversation, source, deadline).await
    }

    /// Replays the recording that is stored under `digest`, in place of a model.
    pub async fn run_recording(
        &self,
        context: RunContext<'_>,
        digest: &Digest,
        deadline: Instant,
    ) -> Result<(), RunError> {
        let bytes = self.files.get(digest).await?;
        let recording =
            Recording::parse(&bytes).map_err(|error| RunError::failed("bad_recording", error))?;
        let project = context.load_project().await?;

        let conversation = Conversation::open(self, context, project).await?;
        run_built_in(conversation, ReplySource::Recording(recording), deadline).await
    }

    /// Has the outside agent `builder_id` carry out the run's message, with `model_id` if given.
    pub async fn run_builder(
        &self,
        context: RunContext<'_>,
        builder_id: &str,
        model_id: Option<&str>,
        deadline: Instant,
    ) -> Result<(), RunError> {
        let user = &context.run.user;
        let model = match model_id {
            Some(id) => Some(model::open(&self.models, user, id).await?),
            None => None,
        };
        let mut project = context.load_project().await?;
        setup::choose_template_and_name(context, &mut project, model.as_ref()).await?;

        let mut conversation = Conversation::open(self, context, project).await?;
        let model_name = match &model {
            Some(model) => self.models.name_for_agent(user, model).await?,
            None => String::new(),
        };

        conversation
            .pipeline
            .preparer()
            .expect_changes(&conversation.draft.tree);
        let background = conversation
            .pipeline
            .prepare_in_background(&conversation.draft);
        let work = external::converse(&mut conversation, builder_id, &model_name);
        let result = run_until(deadline, context.config, work, background).await;

        recover(&mut conversation, result).await
    }
}

async fn run_built_in(
    mut conversation: Conversation<'_>,
    source: ReplySource,
    deadline: Instant,
) -> Result<(), RunError> {
    let config = conversation.context.config;
    let background = conversation
        .pipeline
        .prepare_in_background(&conversation.draft);
    let work = converse(&mut conversation, source);
    let result = run_until(deadline, config, work, background).await;

    recover(&mut conversation, result).await
}

/// The built-in agent's loop. It asks `plan` for each step, so a resumed run needs no other path.
async fn converse(
    conversation: &mut Conversation<'_>,
    mut source: ReplySource,
) -> Result<(), RunError> {
    let context = conversation.context;
    if let ReplySource::Model(_) = source {
        conversation.load_history().await?;
        named_pages::fetch(conversation).await?;
        conversation.record_stored_data().await?;
        attached::read_before_first_turn(conversation).await?;
    }

    loop {
        let project = &conversation.draft.project;
        let next = plan::next(
            &conversation.turns,
            &project.tree,
            project.version.is_some(),
            context.config,
        );
        end_finished_turn(conversation);

        match next {
            Next::Ask { turn, purpose } => {
                conversation
                    .pipeline
                    .preparer()
                    .expect_changes(&conversation.draft.tree);
                match &mut source {
                    ReplySource::Model(session) => session.ask(conversation, turn, purpose).await?,
                    ReplySource::Recording(recording) => {
                        recording::replay(conversation, recording, turn).await?
                    }
                }
            }
            Next::Act {
                turn,
                index,
                action,
            } => tools::execute(conversation, turn, index, &action).await?,
            Next::Check { turn } => {
                if conversation.verify(turn).await? == Verification::Previewed {
                    return Ok(());
                }
            }
            Next::Remind(text) => conversation.store(Record::Reminder { text }, None).await?,
            Next::End(change) if change.status == Status::Failed => {
                return Err(RunError::Failed(change));
            }
            Next::End(change) => return Ok(context.log.commit(vec![Effect::End(change)]).await?),
        }
    }
}

/// Ends the latest turn's step once all of its calls have been carried out.
fn end_finished_turn(conversation: &Conversation<'_>) {
    let exchanges = conversation.exchanges();

    if let Some(last) = exchanges.last()
        && last.pending_calls().is_empty()
    {
        let step = turn_step(exchanges.len());
        conversation
            .context
            .log
            .end_step(&step, State::from_success(!last.was_cut()));
    }
}

/// Runs `work` until it ends or `deadline` passes, and polls `background` for as long.
async fn run_until(
    deadline: Instant,
    config: &Config,
    work: impl Future<Output = Result<(), RunError>>,
    background: impl Future<Output = Infallible>,
) -> Result<(), RunError> {
    let result = tokio::select! {
        result = timeout_at(deadline, Box::pin(work)) => result,
        never = Box::pin(background) => match never {},
    };

    result.unwrap_or_else(|_| Err(RunError::time_limit(config)))
}

/// Tries to save a conversation that has stopped with an error, by asking for more budget or by
/// previewing an earlier draft.
async fn recover(
    conversation: &mut Conversation<'_>,
    result: Result<(), RunError>,
) -> Result<(), RunError> {
    let failure = match result {
        Err(RunError::Failed(failure)) => failure,
        Err(RunError::OutOfMoney(shortfall)) => {
            match conversation.quote_more_budget(shortfall).await? {
                Some(quote) => return Err(RunError::NeedsApproval(Box::new(quote))),
                None => RunError::out_of_money_status(&shortfall),
            }
        }
        result => return result,
    };

    conversation.preview_usable_draft_or_fail(failure).await
}
