//! Asks a model for a conversation's next reply, and deals with the calls that fail.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::listener::Listener;
use super::retry::{Failure, Retries, Retry};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::prompt::{self, Adjustments, ImageCache};
use crate::agent::turn::{Record, turn_step};
use crate::llm::{LlmError, Request};
use crate::meter::{CallPurpose, Model};
use crate::protocol::ids::random_bytes;
use crate::protocol::log::{EventBody, State};
use crate::protocol::models::Effort;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::to_sentence;
use crate::{config, limits};

/// How often a prompt is halved for a provider that finds it too long.
const MAX_HALVINGS: u32 = 3;

/// The model that a run is using, and what the run has learnt about it.
pub struct ModelSession {
    model: Model,
    adjustments: Adjustments,
    /// The run's own model, while the fallback stands in for it.
    own_model: Option<Model>,
    has_used_fallback: bool,
    images: ImageCache,
    /// The messages of the notices that have been logged, each of which is logged only once.
    logged_notices: HashSet<String>,
}

/// A call that ended with an error.
struct FailedCall {
    error: LlmError,
    request: Request,
    had_output: bool,
}

/// The attempts at one reply.
struct Attempts {
    turn: usize,
    retries: Retries,
    first_failure: Option<Instant>,
}

impl ModelSession {
    pub fn new(model: Model) -> Self {
        Self {
            adjustments: Adjustments::initial(&model),
            model,
            own_model: None,
            has_used_fallback: false,
            images: ImageCache::default(),
            logged_notices: HashSet::new(),
        }
    }

    /// Gets and stores reply number `turn`, trying again for as long as that may help.
    pub async fn ask(
        &mut self,
        conversation: &mut Conversation<'_>,
        turn: usize,
        purpose: CallPurpose,
    ) -> Result<(), RunError> {
        conversation.fail_if_budget_declined()?;
        conversation.check_syntax().await?;

        let mut attempts = Attempts {
            turn,
            retries: Retries::default(),
            first_failure: None,
        };
        loop {
            self.reload_model(conversation).await?;
            let Err(failed) = self.call_model(conversation, turn, purpose).await? else {
                return Ok(());
            };

            let pause = self
                .handle_failure(conversation, failed, &mut attempts)
                .await?;
            conversation
                .context
                .log
                .end_step(&turn_step(turn), State::Failed);
            tokio::time::sleep(with_jitter(pause)).await;
        }
    }

    /// Reads the model's settings again, so that a replaced key or a removed model takes effect in
    /// the middle of a run.
    async fn reload_model(&mut self, conversation: &Conversation<'_>) -> Result<(), RunError> {
        let user = &conversation.context.run.user;

        match super::open(&conversation.agent.models, user, &self.model.id).await {
            Ok(model) => self.model = model,
            // The run's writer waits out a database outage, which this read must not cut short.
            Err(RunError::Interrupted(_)) => {}
            Err(error) => return Err(error),
        }

        Ok(())
    }

    /// Makes one call and pays for it. If it succeeds, its reply is stored.
    async fn call_model(
        &mut self,
        conversation: &mut Conversation<'_>,
        turn: usize,
        purpose: CallPurpose,
    ) -> Result<Result<(), FailedCall>, RunError> {
        let context = conversation.context;
        let step = conversation.start_turn_step(turn, &format!("Turn {turn}"));
        let progress = if purpose == CallPurpose::Repair {
            "Fixing the app"
        } else {
            "Thinking"
        };
        context.log_progress(&step, progress);

        let prompt = prompt::compose(
            conversation,
            &self.model,
            self.adjustments,
            &mut self.images,
        )
        .await?;
        conversation.sees_images = self.adjustments.sees_images;
        conversation.max_result_chars = prompt.max_result_chars;
        for notice in prompt.notices {
            self.log_once(conversation, &step, notice);
        }

        let mut request = prompt.request;
        let mut call = self
            .model
            .hold(context.log, &step, purpose, &mut request)
            .await?;
        let mut listener = Listener::new(conversation, &step);
        let result = call.run(&request, |delta| listener.on_delta(delta)).await;
        let had_output = call.has_output();
        let settlement = call.settle();

        match result {
            Ok(reply) => {
                let mut reply = listener.finish(reply, conversation);
                reply.model = Some(self.model.id.clone());
                reply.prompt = Some(prompt.digest);
                conversation
                    .store(Record::Reply(reply), Some(settlement))
                    .await?;
                Ok(Ok(()))
            }
            Err(error) => {
                listener.discard_files();
                context.log.commit(vec![settlement]).await?;
                Ok(Err(FailedCall {
                    error,
                    request,
                    had_output,
                }))
            }
        }
    }

    /// Prepares the next attempt and returns the pause before it, or fails the run.
    async fn handle_failure(
        &mut self,
        conversation: &Conversation<'_>,
        failed: FailedCall,
        attempts: &mut Attempts,
    ) -> Result<Duration, RunError> {
        let context = conversation.context;
        let step = turn_step(attempts.turn);
        let error = &failed.error;
        let failing_for = attempts
            .first_failure
            .get_or_insert_with(Instant::now)
            .elapsed();

        if let Some(remedy) = self.adjust_request(&failed) {
            context.log_problem(&step, warning(error, remedy));
            return Ok(Duration::ZERO);
        }

        let models = &conversation.agent.models;
        models
            .record_failure(&context.run.user, &self.model, error, &failed.request)
            .await;

        let fallback = self.open_fallback(conversation).await;
        let mut max_wait = config::seconds(context.config.limits.outage_seconds);
        if attempts.turn == 1 && matches!(error, LlmError::Unreachable(_)) {
            max_wait = max_wait.min(limits::FIRST_CONTACT_TIMEOUT);
        }
        let retry = attempts.retries.decide(Failure {
            error,
            had_output: failed.had_output,
            has_fallback: fallback.is_some() || self.own_model.is_some(),
            patience: max_wait.saturating_sub(failing_for),
        });

        match (retry, fallback) {
            (Retry::After(pause), _) => {
                context.log_problem(&step, warning(error, "It is being asked again."));
                return Ok(pause);
            }
            (Retry::AfterOutage(pause), _) => {
                self.log_outage(conversation, &step, max_wait, pause);
                return Ok(pause);
            }
            (Retry::FallBack, Some(fallback)) => {
                self.switch_to_fallback(conversation, &step, error, fallback)
            }
            (Retry::FallBack | Retry::GiveUp, _) => {
                self.return_to_own_model(conversation, &step, error)?
            }
        }

        attempts.retries = Retries::default();
        Ok(Duration::ZERO)
    }

    /// Changes later requests so that the provider may accept them. Returns what the user is told
    /// of that, or `None` if no change would help.
    fn adjust_request(&mut self, failed: &FailedCall) -> Option<&'static str> {
        match &failed.error {
            LlmError::Context(_) if self.adjustments.halvings < MAX_HALVINGS => {
                self.adjustments.halvings += 1;
                Some("It is being asked again with a shorter prompt.")
            }
            LlmError::Image(_) if self.adjustments.sees_images => {
                self.adjustments.sees_images = false;
                Some("It is being asked again without images.")
            }
            LlmError::Effort(_) if failed.request.thinking.effort == Some(Effort::Max) => {
                self.adjustments.max_effort = Some(Effort::High);
                Some("It is being asked again with a high effort.")
            }
            LlmError::Effort(_) if self.adjustments.max_effort.is_some() => {
                self.adjustments.max_effort = None;
                Some("It is being asked again with its default effort.")
            }
            LlmError::Thinking(_) if self.adjustments.sends_thinking => {
                self.adjustments.sends_thinking = false;
                Some("It is being asked again, and its thinking is not shown.")
            }
            _ => None,
        }
    }

    /// Opens the fallback model, if the settings name one that this run has not tried.
    async fn open_fallback(&self, conversation: &Conversation<'_>) -> Option<Model> {
        let context = conversation.context;
        let id = context.config.fallback_model.as_ref()?;
        if self.has_used_fallback || *id == self.model.id {
            return None;
        }

        match conversation.agent.models.get(&context.run.user, id).await {
            Ok(model) => Some(model),
            Err(error) => {
                tracing::warn!(%error, "the fallback model cannot be used");
                None
            }
        }
    }

    fn switch_to_fallback(
        &mut self,
        conversation: &Conversation<'_>,
        step: &str,
        error: &LlmError,
        fallback: Model,
    ) {
        let context = conversation.context;
        let message = format!("The run goes on with the fallback model, {}.", fallback.id);
        context.log_problem(step, warning(error, "It is not asked again."));
        context.log_problem(
            step,
            Problem::new(Severity::Warning, "fallback_model", message),
        );

        self.own_model = Some(self.replace_model(fallback));
        self.has_used_fallback = true;
    }

    /// Goes back from the fallback to the run's own model. If it was the run's own model that
    /// failed, the run fails with `error`.
    fn return_to_own_model(
        &mut self,
        conversation: &Conversation<'_>,
        step: &str,
        error: &LlmError,
    ) -> Result<(), RunError> {
        let Some(own_model) = self.own_model.take() else {
            return Err(RunError::failed(error.code(), error));
        };

        let remedy = format!(
            "That was the fallback model, {}. The run goes back to {}.",
            self.model.id, own_model.id
        );
        conversation
            .context
            .log_problem(step, warning(error, &remedy));
        self.replace_model(own_model);

        Ok(())
    }

    /// Uses `model` from now on, and returns the one that was in use.
    fn replace_model(&mut self, model: Model) -> Model {
        self.adjustments = Adjustments::initial(&model);
        std::mem::replace(&mut self.model, model)
    }

    fn log_outage(
        &mut self,
        conversation: &Conversation<'_>,
        step: &str,
        max_wait: Duration,
        pause: Duration,
    ) {
        let message = "The model's provider is down or overloaded.";
        let remedy = format!(
            "The run waits for up to {} seconds, and goes on by itself.",
            max_wait.as_secs()
        );
        let notice = Problem::new(Severity::Warning, "model_outage", message).with_repair(remedy);
        self.log_once(conversation, step, notice);

        let progress = format!(
            "Waiting for the model's provider; trying again in {} s",
            pause.as_secs()
        );
        conversation
            .context
            .log
            .push(EventBody::progress(&progress));
    }

    fn log_once(&mut self, conversation: &Conversation<'_>, step: &str, notice: Problem) {
        if self.logged_notices.insert(notice.message.clone()) {
            conversation.context.log_problem(step, notice);
        }
    }
}

/// Returns the warning for a failed call, with what is being done about it.
fn warning(error: &LlmError, remedy: &str) -> Problem {
    let message = to_sentence(&error.to_string());
    Problem::new(Severity::Warning, error.code(), message).with_repair(remedy)
}

/// Lengthens a pause by up to a tenth, so that runs which failed together do not all retry
/// together.
fn with_jitter(pause: Duration) -> Duration {
    let [random] = random_bytes::<1>();
    pause.mul_f32(1.0 + f32::from(random) / 2550.0)
}
