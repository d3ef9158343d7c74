//! What tokens cost: a model's price, and the cost of a call.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::Micros;
use crate::protocol::log::Tokens;

/// A model's prices, in US dollars per million tokens. A cache price that is left out is the same
/// as the input price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    /// The price of writing to Anthropic's one-hour cache. If left out, it is `cache_write`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write_1h: Option<f64>,
    /// Dollars for each search that the provider runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub web_search: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub long_context: Option<LongContext>,
}

/// The surcharge for long prompts, which applies to the whole call.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    /// The surcharge applies to a prompt of more tokens than this.
    pub above: i64,
    /// The factor by which the input prices are multiplied.
    pub input: f64,
    /// The factor by which the output price is multiplied.
    pub output: f64,
}

/// Everything that a provider bills for in one call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BilledUsage {
    pub tokens: Tokens,
    /// The part of `tokens.cache_write` that is kept for an hour.
    pub hour_writes: i64,
    /// How many web searches the provider ran.
    pub searches: i64,
    /// What the provider says that the call cost, if it does.
    pub reported_cost: Option<Micros>,
}

/// A model's prices in picodollars for each token or search. They are integers, so that no float
/// error reaches a sum.
struct Rates {
    input: u128,
    output: u128,
    cache_read: u128,
    cache_write: u128,
    hour_write: u128,
    search: u128,
}

impl Price {
    /// Returns this price with every rate for tokens multiplied by `factor`.
    pub fn times(self, factor: f64) -> Self {
        let scale = |rate: f64| (rate * factor * 1e6).round() / 1e6;

        Self {
            input: scale(self.input),
            output: scale(self.output),
            cache_read: self.cache_read.map(scale),
            cache_write: self.cache_write.map(scale),
            cache_write_1h: self.cache_write_1h.map(scale),
            ..self
        }
    }

    /// Returns whether some call would cost less at this price than at `other`.
    pub fn is_lower_than(&self, other: &Self) -> bool {
        [0, i64::MAX].into_iter().any(|prompt| {
            let (own, others) = (self.rates(prompt), other.rates(prompt));
            own.input < others.input
                || own.output < others.output
                || own.cache_read < others.cache_read
                || own.cache_write < others.cache_write
                || own.hour_write < others.hour_write
                || own.search < others.search
        })
    }

    /// Returns the cost of a call, rounded up.
    pub fn cost(&self, billed: impl Into<BilledUsage>) -> Micros {
        let BilledUsage {
            tokens,
            hour_writes,
            searches,
            ..
        } = billed.into();
        let hour_writes = hour_writes.min(tokens.cache_write);
        let rates = self.rates(tokens.total_input());
        let charge = |count: i64, rate: u128| count.max(0) as u128 * rate;

        picos_to_micros(
            charge(tokens.input, rates.input)
                + charge(tokens.output, rates.output)
                + charge(tokens.cache_read, rates.cache_read)
                + charge(tokens.cache_write - hour_writes, rates.cache_write)
                + charge(hour_writes, rates.hour_write)
                + charge(searches, rates.search),
        )
    }

    /// Returns the most that a prompt of `prompt` tokens can cost, and the price of each million
    /// output tokens that follow it.
    pub fn upper_bounds(&self, prompt: i64, hour_cache: bool) -> (Micros, Micros) {
        let rates = self.rates(prompt);
        let mut highest = rates.input.max(rates.cache_read).max(rates.cache_write);
        if hour_cache {
            highest = highest.max(rates.hour_write);
        }

        (
            picos_to_micros(prompt.max(0) as u128 * highest),
            picos_to_micros(rates.output * 1_000_000),
        )
    }

    /// Returns whether every price and factor is within its allowed range.
    pub fn is_valid(&self) -> bool {
        let is_price = |price: f64| (0.0..=1e6).contains(&price);
        let is_factor = |factor: f64| (1.0..=100.0).contains(&factor);
        let optional = [
            self.cache_read,
            self.cache_write,
            self.cache_write_1h,
            self.web_search,
        ];

        is_price(self.input)
            && is_price(self.output)
            && optional.into_iter().flatten().all(is_price)
            && self
                .long_context
                .is_none_or(|long| is_factor(long.input) && is_factor(long.output))
    }

    /// Returns the rates for a call whose prompt has `prompt` tokens.
    fn rates(&self, prompt: i64) -> Rates {
        let (input_factor, output_factor) = match self.long_context {
            Some(long) if prompt > long.above => (long.input, long.output),
            _ => (1.0, 1.0),
        };
        let read = self.cache_read.unwrap_or(self.input);
        let write = self.cache_write.unwrap_or(self.input);
        let hour_write = self.cache_write_1h.unwrap_or(write);

        let picos = |per_million: f64| (per_million * 1e6).round() as u128;
        Rates {
            input: picos(self.input * input_factor),
            output: picos(self.output * output_factor),
            cache_read: picos(read * input_factor),
            cache_write: picos(write * input_factor),
            hour_write: picos(hour_write * input_factor),
            search: picos(self.web_search.unwrap_or(0.0) * 1e6),
        }
    }
}

/// Rounds picodollars up. The result is capped at a billion dollars, so that no sum of calls
/// overflows.
fn picos_to_micros(picos: u128) -> Micros {
    Micros(picos.div_ceil(1_000_000).min(1_000_000_000_000_000) as i64)
}

impl From<Tokens> for BilledUsage {
    fn from(tokens: Tokens) -> Self {
        Self {
            tokens,
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_exact_and_rounded_up() {
        let price = Price {
            input: 3.0,
            output: 15.0,
            cache_read: Some(0.1),
            ..Price::default()
        };
        assert_eq!(
            price.cost(Tokens {
                input: 100,
                output: 10,
                cache_read: 30,
                cache_write: 2
            }),
            Micros(459)
        );
        assert_eq!(
            price.cost(Tokens {
                cache_read: 1,
                ..Tokens::default()
            }),
            Micros(1)
        );
    }
}
