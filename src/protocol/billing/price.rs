//! What tokens cost: a model's price, and the built-in table.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::Micros;
use crate::protocol::log::Tokens;

/// US dollars per million tokens. A cache price that is left out is the input price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    /// Anthropic's one-hour cache. If left out, it is `cache_write`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write_1h: Option<f64>,
    /// Dollars for each search that the provider runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub web_search: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub long_context: Option<LongContext>,
}

/// Past so many tokens of prompt, the whole call's input and output prices are multiplied by these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    pub above: i64,
    pub input: f64,
    pub output: f64,
}

/// All that a provider bills a call for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Billed {
    pub tokens: Tokens,
    /// The part of `tokens.cache_write` that is kept for an hour.
    pub hour_writes: i64,
    pub searches: i64,
}

const TABLE: &str = include_str!("prices.txt");

impl Price {
    /// From the built-in table. A dated snapshot costs what its model does.
    pub fn known(model: &str) -> Option<Self> {
        let model = model.trim_start_matches("models/");
        let is_date = |rest: &str| {
            rest.starts_with("-20")
                && rest.bytes().filter(u8::is_ascii_digit).count() == 8
                && rest.len() <= 11
        };

        let is_its = |name: &str| {
            model
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || is_date(rest))
        };

        let (_, figures) = TABLE
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.split_once(':'))
            .find(|(names, _)| names.split(' ').any(is_its))?;
        let mut figures = figures
            .split_whitespace()
            .map(|figure| figure.parse::<f64>().ok());
        let [
            input,
            output,
            cache_read,
            cache_write,
            above,
            more_input,
            more_output,
        ] = std::array::from_fn(|_| figures.next().flatten());

        let claude = model.starts_with("claude");
        Some(Self {
            input: input?,
            output: output?,
            cache_read,
            cache_write,
            cache_write_1h: input.filter(|_| claude).map(|input| input * 2.0),
            web_search: claude.then_some(0.01),
            long_context: above.and_then(|above| {
                Some(LongContext {
                    above: above as i64,
                    input: more_input?,
                    output: more_output?,
                })
            }),
        })
    }

    /// Rounded up.
    pub fn cost(&self, billed: impl Into<Billed>) -> Micros {
        let Billed {
            tokens,
            hour_writes,
            searches,
        } = billed.into();
        let hour_writes = hour_writes.min(tokens.cache_write);
        let counts = [
            tokens.input,
            tokens.output,
            tokens.cache_read,
            tokens.cache_write - hour_writes,
            hour_writes,
            searches,
        ];

        micros(
            counts
                .iter()
                .zip(self.rates(tokens.prompt()))
                .map(|(&count, rate)| count.max(0) as u128 * rate)
                .sum(),
        )
    }

    /// The most that so long a prompt can cost, and then each million tokens of output.
    pub fn at_most(&self, prompt: i64, hour_cache: bool) -> (Micros, Micros) {
        let [input, output, read, write, hour_write, _] = self.rates(prompt);
        let dearest = input
            .max(read)
            .max(write)
            .max(if hour_cache { hour_write } else { 0 });
        (
            micros(prompt.max(0) as u128 * dearest),
            micros(output * 1_000_000),
        )
    }

    pub fn is_sane(&self) -> bool {
        let optional = [
            self.cache_read,
            self.cache_write,
            self.cache_write_1h,
            self.web_search,
        ]
        .into_iter()
        .flatten();
        optional
            .chain([self.input, self.output])
            .all(|rate| (0.0..=1e6).contains(&rate))
            && self.long_context.is_none_or(|long| {
                [long.input, long.output]
                    .iter()
                    .all(|factor| (1.0..=100.0).contains(factor))
            })
    }

    /// In picodollars, so that no float error reaches a sum.
    fn rates(&self, prompt: i64) -> [u128; 6] {
        let (input, output) = self
            .long_context
            .filter(|long| prompt > long.above)
            .map_or((1.0, 1.0), |long| (long.input, long.output));
        let read = self.cache_read.unwrap_or(self.input);
        let write = self.cache_write.unwrap_or(self.input);
        let hour_write = self.cache_write_1h.unwrap_or(write);

        [
            self.input * input,
            self.output * output,
            read * input,
            write * input,
            hour_write * input,
            self.web_search.unwrap_or(0.0) * 1e6,
        ]
        .map(|rate| (rate * 1e6).round() as u128)
    }
}

/// No one call is taken to cost more than a billion dollars, so that no sum of them overflows.
fn micros(picos: u128) -> Micros {
    Micros(picos.div_ceil(1_000_000).min(1_000_000_000_000_000) as i64)
}

impl From<Tokens> for Billed {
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
            let price = Price::known(model).unwrap();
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
                Price::known(alias).unwrap(),
                Price::known(model).unwrap(),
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

        let claude = Price::known("claude-haiku-4-5-20251001").unwrap();
        assert_eq!(
            claude.cost(Billed {
                tokens: tokens(0, 100),
                hour_writes: 20,
                searches: 2
            }),
            Micros(50 + 100 + 40 + 20_000)
        );
        assert_eq!(
            [claude.at_most(100, false).0, claude.at_most(100, true).0],
            [Micros(125), Micros(200)]
        );

        let gpt = Price::known("gpt-5.5-2026-04-23").unwrap();
        assert_eq!(
            [gpt.cost(tokens(272_000, 0)), gpt.cost(tokens(272_001, 0))],
            [Micros(1_360_300), Micros(2_720_460)]
        );
        assert_eq!(
            [Price::known("gpt-5.5-ultra"), Price::known("gpt")],
            [None, None]
        );

        let lines = TABLE.lines().filter(|line| !line.starts_with('#'));
        assert!(
            lines
                .flat_map(|line| line.split(':').next().unwrap().split(' '))
                .all(|name| Price::known(name).unwrap().is_sane())
        );
    }
}
