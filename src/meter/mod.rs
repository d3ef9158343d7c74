//! The one way to call a model for a run: a hold before, and one settlement after.

mod keys;
mod models;

use std::ops::ControlFlow;

pub use models::{ModelError, Models};

use crate::events::Writer;
use crate::llm::{Delta, Endpoint, LlmError, Reply, ReplyStream, Request};
use crate::protocol::{CallId, ModelSettings, Tokens, Usage, UsageSource};
use crate::store::{CommitError, Effect};

/// For estimates, where the provider reported nothing.
const BYTES_PER_TOKEN: usize = 4;

/// The endpoint is private, so that no call can go around the meter.
pub struct Model {
    pub id: String,
    endpoint: Endpoint,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Work,
    Repair,
}

/// A call whose hold is stored. If it is dropped unsettled, the commit that ends the run settles it by estimate.
pub struct Call<'a> {
    id: CallId,
    model: &'a Model,
    estimate: Usage,
    stream: Option<ReplyStream>,
}

impl Model {
    pub fn settings(&self) -> &ModelSettings {
        &self.endpoint.settings
    }

    /// A worker that has lost its run is refused here, before it can spend.
    pub async fn hold(
        &self,
        log: &Writer,
        step: &str,
        purpose: Purpose,
        request: &Request,
    ) -> Result<Call<'_>, CommitError> {
        let tokens = Tokens { input: estimate(request.size()), ..Tokens::default() };
        let estimate = Usage {
            model: self.settings().name.clone(),
            purpose: if purpose == Purpose::Work { "work" } else { "repair" }.to_owned(),
            tokens,
            cost_micros: self.settings().price.map(|price| price.cost(tokens)),
            source: UsageSource::Meter,
            estimated: true,
        };
        let id = CallId::generate();
        log.commit(vec![Effect::Hold { call: id.clone(), step: step.to_owned(), estimate: estimate.clone() }]).await?;
        Ok(Call { id, model: self, estimate, stream: None })
    }
}

impl Call<'_> {
    /// `each` may stop the reply, which then counts as cut off.
    pub async fn run(
        &mut self,
        request: &Request,
        mut each: impl FnMut(Delta) -> ControlFlow<()>,
    ) -> Result<Reply, LlmError> {
        let stream = self.stream.insert(self.model.endpoint.stream(request).await?);
        while let Some(deltas) = stream.next().await? {
            if deltas.into_iter().try_for_each(&mut each).is_break() {
                return Ok(stream.cut_short());
            }
        }
        stream.reply()
    }

    /// Whether the provider wrote or reasoned, which is paid for even if the call failed.
    pub fn has_output(&self) -> bool {
        self.stream
            .as_ref()
            .is_some_and(|stream| stream.received() > 0 || stream.usage().0.is_some_and(|tokens| tokens.output > 1))
    }

    /// Closes the connection. Commit the effect together with whatever the reply led to.
    pub fn settle(self) -> Effect {
        let Some(stream) = self.stream else { return Effect::Release(self.id) };
        let (tokens, estimated) = match stream.usage() {
            (Some(tokens), true) => (tokens, false),
            (partial, _) => {
                let tokens = partial.unwrap_or(self.estimate.tokens);
                (Tokens { output: tokens.output.max(estimate(stream.received())), ..tokens }, true)
            }
        };
        let cost_micros = self.model.settings().price.map(|price| price.cost(tokens));
        Effect::Settle { call: self.id, usage: Usage { tokens, cost_micros, estimated, ..self.estimate } }
    }
}

fn estimate(bytes: usize) -> i64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as i64
}
