//! The built-in agent's calls.

use std::ops::ControlFlow;

use super::{Model, Purpose, estimate, placed};
use crate::events::Writer;
use crate::llm::{Delta, LlmError, Reply, ReplyStream, Request};
use crate::store::{CommitError, Effect, Hold};

/// A reply that must be shorter than this could hold no file, and its prompt would be paid for in vain.
const LEAST_OUTPUT: i64 = 1024;

/// A call whose hold is stored. If it is dropped unsettled, the commit that ends the run or takes it over settles it by estimate.
pub struct Call<'a> {
    hold: Hold,
    model: &'a Model,
    stream: Option<ReplyStream>,
}

impl Model {
    /// Lowers the request's output limit to what the money buys. A worker that has lost its run is refused here, before it can spend.
    pub async fn hold(
        &self,
        log: &Writer,
        step: &str,
        purpose: Purpose,
        request: &mut Request,
    ) -> Result<Call<'_>, CommitError> {
        let price = self
            .settings()
            .price()
            .map(|price| price.at_most(request.most_tokens(), false));
        let hold = Hold {
            output: LEAST_OUTPUT..=request.output_tokens.into(),
            ..self.hold_for(Some(step), purpose, estimate(request.size()), price)
        };
        request.output_tokens = placed(|| log.hold(&hold), std::future::pending).await? as u32;

        Ok(Call {
            hold,
            model: self,
            stream: None,
        })
    }
}

impl Call<'_> {
    /// `each` may stop the reply, which then counts as cut off.
    pub async fn run(
        &mut self,
        request: &Request,
        mut each: impl FnMut(Delta) -> ControlFlow<()>,
    ) -> Result<Reply, LlmError> {
        let stream = self
            .stream
            .insert(self.model.endpoint.stream(request).await?);
        while let Some(deltas) = stream.next().await? {
            if deltas.into_iter().try_for_each(&mut each).is_break() {
                return Ok(stream.cut_short());
            }
        }

        stream.reply()
    }

    /// Whether the provider wrote or reasoned, which is paid for even if the call failed.
    pub fn has_output(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| {
            stream.received() > 0
                || stream
                    .billed()
                    .0
                    .is_some_and(|billed| billed.tokens.output > 1)
        })
    }

    /// Closes the connection. Commit the effect together with whatever the reply led to.
    pub fn settle(self) -> Effect {
        let Some(stream) = self.stream else {
            return Effect::Release(self.hold.call);
        };
        Effect::Settle {
            usage: self
                .model
                .usage(&self.hold, stream.billed(), stream.received()),
            call: self.hold.call,
        }
    }
}
