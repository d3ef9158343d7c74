//! Improves a user's prompt. This is a run of its own, so that the call is metered like any other.

use std::time::Duration;

use crate::agent::model::retry::{Failure, Retries, Retry};
use crate::agent::model::{self, one_shot};
use crate::agent::{Agent, RunError};
use crate::limits;
use crate::llm::LlmError;
use crate::meter::Model;
use crate::pipeline::RunContext;
use crate::protocol::log::{EventBody, State, Status, StatusChange};
use crate::protocol::text::to_sentence;
use crate::store::Effect;

const STEP: &str = "enhance";
const INSTRUCTIONS: &str = include_str!("../../../prompts/enhance.md");

impl Agent {
    /// Has `model_id` rewrite the run's message, logs the new prompt as text, and ends the run.
    pub async fn enhance_prompt(
        &self,
        context: RunContext<'_>,
        model_id: &str,
    ) -> Result<(), RunError> {
        let RunContext { run, log, .. } = context;
        let model = model::open(&self.models, &run.user, model_id).await?;

        log.start_step(STEP, "Improve the prompt", None, None);
        let reply = ask_with_retries(context, &model).await?;

        let ending = match reply.text {
            Ok(text) if text.is_empty() => StatusChange::failed(
                "model_error",
                "The model gave no whole prompt. Try again, or choose another model.",
            ),
            Ok(text) => {
                log.push(EventBody::Text { text }.in_step(STEP));
                log.end_step(STEP, State::Succeeded);
                StatusChange::with_reason(Status::Succeeded, "enhanced")
            }
            Err(error) => {
                self.models
                    .record_call_failure(Some(&run.user), &model, &error, &run.input.content)
                    .await;
                StatusChange::failed(error.code(), to_sentence(&error.to_string()))
            }
        };

        Ok(log
            .commit(vec![reply.settlement, Effect::End(ending)])
            .await?)
    }
}

/// Asks the model, and asks again for as long as a busy provider turns the call away at no cost.
async fn ask_with_retries(
    context: RunContext<'_>,
    model: &Model,
) -> Result<one_shot::Reply, RunError> {
    let mut retries = Retries::default();

    loop {
        let prompt = context.run.input.content.clone();
        let reply = one_shot::ask(
            model,
            context.log,
            STEP,
            INSTRUCTIONS,
            prompt,
            limits::ENHANCE_TIMEOUT,
        )
        .await?;

        let (Err(error @ LlmError::Busy { .. }), Effect::Release(_)) =
            (&reply.text, &reply.settlement)
        else {
            return Ok(reply);
        };
        let failure = Failure {
            error,
            had_output: false,
            has_fallback: false,
            patience: Duration::ZERO,
        };
        let Retry::After(pause) = retries.decide(failure) else {
            return Ok(reply);
        };

        context.log.commit(vec![reply.settlement]).await?;
        tokio::time::sleep(pause).await;
    }
}
