//! One model call of the built-in agent, from its hold to its settlement.

use std::future;
use std::ops::ControlFlow;

use super::holds::place_when_unblocked;
use super::model::estimate_tokens;
use super::{CallPurpose, Model};
use crate::events::Writer;
use crate::llm::{Delta, LlmError, Reply, ReplyStream, Request};
use crate::store::{CommitError, Effect, Hold};

/// A reply that must be shorter than this could hold no file, so its prompt would be wasted money.
const MIN_OUTPUT_TOKENS: i64 = 1024;
/// The smallest context that a local server has by default.
const SMALLEST_SERVER_CONTEXT_TOKENS: i64 = 4096;
/// A server that reports a shorter prompt than this, which not even the instructions would fit in,
/// counts only what it had not cached.
const MIN_COUNTED_TOKENS: i64 = 256;

/// A call whose hold is stored.
///
/// If it is dropped unsettled, the commit that ends the run or takes it over settles it by
/// estimate.
pub struct Call<'a> {
    hold: Hold,
    model: &'a Model,
    /// The reply, once the provider has accepted the request.
    stream: Option<ReplyStream>,
}

impl Model {
    /// Places the hold for a request, and lowers the request's output limit to what the money buys.
    /// A worker that has lost its run is refused here, before it can spend anything.
    pub async fn hold(
        &self,
        log: &Writer,
        step: &str,
        purpose: CallPurpose,
        request: &mut Request,
    ) -> Result<Call<'_>, CommitError> {
        let price = self.settings().price();
        let max_price = price.map(|price| price.upper_bounds(request.max_input_tokens(), false));
        let input_tokens = estimate_tokens(request.size());
        let hold = Hold {
            output: MIN_OUTPUT_TOKENS..=request.output_tokens.into(),
            ..self.new_hold(Some(step), purpose, input_tokens, max_price)
        };

        let affordable = place_when_unblocked(|| log.place_hold(&hold), future::pending).await?;
        request.output_tokens = affordable as u32;

        Ok(Call {
            hold,
            model: self,
            stream: None,
        })
    }
}

impl Call<'_> {
    /// Sends the request, and passes each delta to `on_delta`. If that breaks, the reply ends
    /// there, as if at its output limit.
    pub async fn run(
        &mut self,
        request: &Request,
        mut on_delta: impl FnMut(Delta) -> ControlFlow<()>,
    ) -> Result<Reply, LlmError> {
        let stream = self.model.endpoint.stream(request).await?;
        let stream = self.stream.insert(stream);

        while let Some(deltas) = stream.next().await? {
            for delta in deltas {
                if on_delta(delta).is_break() {
                    return Ok(stream.partial_reply());
                }
            }
        }

        let reply = stream.reply()?;
        self.check_prompt_was_read(request)?;
        Ok(reply)
    }

    /// Fails if the server reports far fewer tokens than the prompt can have had. Some drop the
    /// oldest messages of a prompt that is too long, and the oldest holds the user's request. Paid
    /// services refuse such a prompt instead.
    fn check_prompt_was_read(&self, request: &Request) -> Result<(), LlmError> {
        let price = self.model.settings().price();
        let is_paid = price.is_some_and(|price| price.input > 0.0);
        let billed = self
            .stream
            .as_ref()
            .and_then(|stream| stream.usage().billed);
        let read = billed.map_or(0, |billed| billed.tokens.total_input());

        let may_not_fit = estimate_tokens(request.size()) > SMALLEST_SERVER_CONTEXT_TOKENS;
        if is_paid
            || !may_not_fit
            || read < MIN_COUNTED_TOKENS
            || read >= request.min_input_tokens()
        {
            return Ok(());
        }
        Err(LlmError::Context(format!(
            "the server read only {read} of about {} tokens, and dropped the rest",
            estimate_tokens(request.size())
        )))
    }

    /// Returns whether the model wrote or reasoned, which is paid for even if the call failed.
    pub fn has_output(&self) -> bool {
        let Some(stream) = &self.stream else {
            return false;
        };

        // A provider may report one token as soon as its reply starts.
        let billed = stream.usage().billed;
        stream.received_bytes() > 0 || billed.is_some_and(|billed| billed.tokens.output > 1)
    }

    /// Closes the connection, and returns the effect that settles the hold. Commit that together
    /// with whatever the reply led to.
    pub fn settle(self) -> Effect {
        let Some(stream) = self.stream else {
            return Effect::Release(self.hold.call);
        };

        let usage = self
            .model
            .usage(&self.hold, stream.usage(), stream.received_bytes());
        Effect::Settle {
            call: self.hold.call,
            usage,
        }
    }
}
