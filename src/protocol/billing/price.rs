//! What tokens cost: a model's price, and the built-in table.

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

const TABLE: &str = include_str!("prices.txt");

impl Price {
    /// Looks a model up in the built-in table. A dated snapshot costs the same as its model.
    pub fn built_in(model: &str) -> Option<Self> {
        let model = model.trim_start_matches("models/");
        let names_model = |name: &str| {
            model
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || is_date_suffix(rest))
        };
        let (_, figures) = TABLE
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.split_once(':'))
            .find(|(names, _)| names.split(' ').any(names_model))?;

        let mut figures = figures.split_whitespace();
        let mut next_figure = || figures.next()?.parse::<f64>().ok();
        let mut price = Self {
            input: next_figure()?,
            output: next_figure()?,
            cache_read: next_figure(),
            cache_write: next_figure(),
            ..Self::default()
        };

        if let Some(above) = next_figure()
            && let Some(input) = next_figure()
            && let Some(output) = next_figure()
        {
            price.long_context = Some(LongContext {
                above: above as i64,
                input,
                output,
            });
        }
        if model.starts_with("claude") {
            price.cache_write_1h = Some(price.input * 2.0);
            price.web_search = Some(0.01);
        }

        Some(price)
    }

    /// Returns the cost of a call, rounded up.
    pub fn cost(&self, billed: impl Into<BilledUsage>) -> Micros {
        let BilledUsage {
            tokens,
            hour_writes,
            searches,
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

/// Returns whether `suffix` is a snapshot's date, such as `-20251001` or `-2026-04-23`.
fn is_date_suffix(suffix: &str) -> bool {
    suffix.starts_with("-20")
        && suffix.bytes().filter(u8::is_ascii_digit).count() == 8
        && suffix.len() <= 11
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

    #[test]
    fn the_table_has_standard_prices_and_not_those_of_promotions() {
        for (model, expected) in [
            ("gemini-3.6-flash", (1.5, 7.5, Some(0.15))),
            ("gemini-3.7-flash", (1.5, 7.5, Some(0.15))),
            ("gemini-3.8-flash", (1.5, 7.5, Some(0.15))),
            ("gemini-4-argon", (4.0, 20.0, Some(0.2))),
            ("gemini-4-carbon", (4.0, 20.0, Some(0.2))),
            ("gpt-5.6-sol", (5.0, 30.0, Some(0.5))),
        ] {
            let price = Price::built_in(model).unwrap();
            assert_eq!(
                (price.input, price.output, price.cache_read),
                expected,
                "{model}"
            );
        }
    }

    #[test]
    fn an_alias_costs_what_its_model_does() {
        for (alias, model) in [
            ("gemini-flash-latest", "gemini-3.8-flash"),
            ("gemini-flash-lite-latest", "gemini-3.5-flash-lite"),
            ("models/gemini-pro-latest", "gemini-3.1-pro-preview"),
        ] {
            assert_eq!(
                Price::built_in(alias).unwrap(),
                Price::built_in(model).unwrap(),
                "{alias}"
            );
        }
    }

    #[test]
    fn the_table_knows_snapshots_long_prompts_and_what_else_is_billed() {
        let tokens = |input, cache_write| Tokens {
            input,
            output: 10,
            cache_read: 0,
            cache_write,
        };

        let claude = Price::built_in("claude-haiku-4-5-20251001").unwrap();
        assert_eq!(
            claude.cost(BilledUsage {
                tokens: tokens(0, 100),
                hour_writes: 20,
                searches: 2
            }),
            Micros(50 + 100 + 40 + 20_000)
        );
        assert_eq!(
            [
                claude.upper_bounds(100, false).0,
                claude.upper_bounds(100, true).0
            ],
            [Micros(125), Micros(200)]
        );

        let gpt = Price::built_in("gpt-5.5-2026-04-23").unwrap();
        assert_eq!(
            [gpt.cost(tokens(272_000, 0)), gpt.cost(tokens(272_001, 0))],
            [Micros(1_360_300), Micros(2_720_460)]
        );
        assert_eq!(
            [Price::built_in("gpt-5.5-ultra"), Price::built_in("gpt")],
            [None, None]
        );

        let lines = TABLE.lines().filter(|line| !line.starts_with('#'));
        assert!(
            lines
                .flat_map(|line| line.split(':').next().unwrap().split(' '))
                .all(|name| Price::built_in(name).unwrap().is_valid())
        );
    }
}
