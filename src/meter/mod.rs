//! The one way to call a model for a run: a hold before, and one settlement after.

mod adding;
mod assets;
mod call;
mod gateway;
mod keys;
mod models;

use std::sync::Arc;

use crate::config::Config;
use crate::limits;
use crate::llm::Endpoint;
use crate::protocol::billing::Billed;
use crate::protocol::ids::{CallId, Micros};
use crate::protocol::log::{Tokens, Usage, UsageSource};
use crate::protocol::models::ModelSettings;
use crate::store::{CommitError, Hold, Payer, Refusal, TokenCaps};

pub use self::gateway::{Gateway, Pass};
pub use self::models::{ModelError, Models};

/// For estimates, where the provider reported nothing.
const BYTES_PER_TOKEN: usize = 4;

/// The endpoint is private, so that no call can go around the meter.
pub struct Model {
    pub id: String,
    endpoint: Endpoint,
    own_key: bool,
    config: Arc<Config>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Work,
    Repair,
}

impl Model {
    pub fn settings(&self) -> &ModelSettings {
        &self.endpoint.settings
    }

    pub fn payer(&self) -> Payer {
        match (self.own_key, self.config.credits.enabled) {
            (true, _) => Payer::OwnKey,
            (false, true) => Payer::Credits,
            (false, false) => Payer::Server,
        }
    }

    /// A worker's, for a call with no output. `input` is what it likely takes.
    fn hold_for(
        &self,
        step: Option<&str>,
        purpose: Purpose,
        input: i64,
        price: Option<(Micros, Micros)>,
    ) -> Hold {
        let tokens = Tokens {
            input,
            ..Tokens::default()
        };

        let budgets = &self.config.budgets;
        let token_caps = TokenCaps {
            run: budgets.unpriced_run_tokens.get(),
            month: budgets.unpriced_monthly_tokens.get(),
        };

        Hold {
            call: CallId::generate(),
            step: step.map(str::to_owned),
            estimate: Usage {
                model: self.settings().name.clone(),
                purpose: if purpose == Purpose::Work {
                    "work"
                } else {
                    "repair"
                }
                .to_owned(),
                tokens,
                cost_micros: self.settings().price().map(|price| price.cost(tokens)),
                source: UsageSource::Meter,
                estimated: true,
            },
            price,
            output: 0..=0,
            payer: self.payer(),
            default_budget: Some(budgets.default_budget()),
            monthly_budget: Some(budgets.monthly()),
            token_caps: budgets
                .monthly_usd
                .filter(|_| !self.own_key)
                .is_none()
                .then_some(token_caps),
            life: None,
        }
    }

    /// By what the provider reported, if that was its last word. Otherwise `written` bytes make an estimate.
    fn usage(&self, hold: &Hold, (billed, whole): (Option<Billed>, bool), written: usize) -> Usage {
        let mut billed = billed.unwrap_or(hold.estimate.tokens.into());
        if !whole {
            billed.tokens.output = billed.tokens.output.max(estimate(written));
        }

        let cost_micros = self.settings().price().map(|price| price.cost(billed));
        Usage {
            tokens: billed.tokens,
            cost_micros,
            estimated: !whole,
            ..hold.estimate.clone()
        }
    }
}

/// Waits while only other holds are in the way. `released` may say that one has gone, before the next look is due.
async fn placed<
    T,
    Placed: Future<Output = Result<T, CommitError>>,
    Released: Future<Output = ()>,
>(
    place: impl Fn() -> Placed,
    released: impl Fn() -> Released,
) -> Result<T, CommitError> {
    loop {
        let released = released();
        match place().await {
            Err(CommitError::Refused(Refusal::Blocked)) => {
                drop(tokio::time::timeout(limits::POLL, released).await)
            }
            placed => return placed,
        }
    }
}

fn estimate(bytes: usize) -> i64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as i64
}
