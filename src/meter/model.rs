//! A model that a run may call: who pays for it, and what a call is held and billed at.

use std::sync::Arc;

use crate::config::Config;
use crate::llm::{Endpoint, ReportedUsage};
use crate::protocol::billing::BilledUsage;
use crate::protocol::ids::{CallId, Micros};
use crate::protocol::log::{Tokens, Usage, UsageSource};
use crate::protocol::models::{ModelSettings, ProviderId};
use crate::store::{Hold, Payer, TokenCaps};

/// The rate at which tokens are estimated where the provider has reported none.
const BYTES_PER_TOKEN: usize = 4;

/// A model together with the key that it is called with.
pub struct Model {
    pub id: String,
    /// It is private to the meter, so that no call can go around that.
    pub(super) endpoint: Endpoint,
    /// Whether the key is the user's own, and not the server's.
    pub(super) has_own_key: bool,
    pub(super) config: Arc<Config>,
}

/// What a call is for, as its `usage` event records it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallPurpose {
    /// Doing what the user asked for.
    Work,
    /// Fixing what the checks found.
    Repair,
}

impl CallPurpose {
    fn as_str(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Repair => "repair",
        }
    }
}

impl Model {
    pub fn settings(&self) -> &ModelSettings {
        &self.endpoint.settings
    }

    /// Returns who pays for its calls.
    pub fn payer(&self) -> Payer {
        if self.has_own_key {
            Payer::OwnKey
        } else if self.config.credits.enabled {
            Payer::Credits
        } else {
            Payer::Server
        }
    }

    /// Returns a worker's hold for a call with no output, for the caller to adjust. `input_tokens`
    /// is an estimate, and `price` is as in [`Hold::price`].
    pub(super) fn new_hold(
        &self,
        step: Option<&str>,
        purpose: CallPurpose,
        input_tokens: i64,
        price: Option<(Micros, Micros)>,
    ) -> Hold {
        let tokens = Tokens {
            input: input_tokens,
            ..Tokens::default()
        };
        let estimate = Usage {
            model: self.settings().name.clone(),
            purpose: purpose.as_str().to_owned(),
            tokens,
            cost_micros: self.settings().price().map(|price| price.cost(tokens)),
            source: UsageSource::Meter,
            estimated: true,
        };

        Hold {
            call: CallId::generate(),
            step: step.map(str::to_owned),
            estimate,
            price,
            output: 0..=0,
            payer: self.payer(),
            default_budget: Some(self.config.budgets.default_budget()),
            monthly_budget: Some(self.config.budgets.monthly()),
            token_caps: self.token_caps(),
            life: None,
        }
    }

    /// Returns the usage to settle a hold with. Unless the provider's report is final, the output
    /// is taken to be at least what `output_bytes` suggests.
    pub(super) fn usage(&self, hold: &Hold, reported: ReportedUsage, output_bytes: usize) -> Usage {
        let mut billed = reported.billed.unwrap_or(hold.estimate.tokens.into());
        if !reported.is_final {
            billed.tokens.output = billed.tokens.output.max(estimate_tokens(output_bytes));
        }

        Usage {
            tokens: billed.tokens,
            cost_micros: self.cost(billed),
            estimated: !reported.is_final,
            ..hold.estimate.clone()
        }
    }

    /// Returns what a call cost, unless the model has no price. Such a model is bounded in tokens,
    /// which are counted by the calls that have no cost.
    fn cost(&self, billed: BilledUsage) -> Option<Micros> {
        let price = self.settings().price()?;

        // OpenRouter picks a provider for each call, so only it knows the price. Other servers'
        // figures of that name may be in any currency.
        let is_openrouter = self.settings().provider() == Some(ProviderId::Openrouter);
        let reported = billed.reported_cost.filter(|_| is_openrouter);
        Some(reported.unwrap_or(price.cost(billed)))
    }

    /// Returns the caps that bound a call with no price. Under a monthly budget in dollars there
    /// are none for the server's key, so such a call is refused.
    fn token_caps(&self) -> Option<TokenCaps> {
        let budgets = &self.config.budgets;
        if budgets.monthly_usd.is_some() && !self.has_own_key {
            return None;
        }

        Some(TokenCaps {
            run: budgets.unpriced_run_tokens.get(),
            month: budgets.unpriced_monthly_tokens.get(),
        })
    }
}

/// Estimates the tokens in a text from its size.
pub fn estimate_tokens(bytes: usize) -> i64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as i64
}
