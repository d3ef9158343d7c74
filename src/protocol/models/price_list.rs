//! The prices and limits of well-known models: the built-in table, and updates to it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::{NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MIN_CONTEXT_TOKENS, ModelFacts, names};
use crate::protocol::billing::{LongContext, Price};

const TABLE: &str = include_str!("prices.txt");
const DAY_MILLIS: i64 = 86_400_000;
/// Makers change prices often enough that a list older than this deserves an update.
const MAX_FRESH_DAYS: i64 = 90;
/// What Anthropic charges for one web search, in dollars.
const CLAUDE_SEARCH_PRICE: f64 = 0.01;

static BUILT_IN: LazyLock<PriceList> = LazyLock::new(|| {
    let date = TABLE.lines().find_map(|line| line.strip_prefix("# date: "));
    let date: NaiveDate = date.and_then(|date| date.parse().ok()).unwrap_or_default();

    let time = date.and_time(NaiveTime::MIN).and_utc().timestamp_millis();

    PriceList {
        updated_at: time,
        as_of: time,
        models: PriceList::parse_table(TABLE).expect("a test reads the built-in table"),
    }
});

/// What is known about each model, by its maker's name for it.
#[derive(Clone, Debug, PartialEq)]
pub struct PriceList {
    /// When any of it last changed.
    pub updated_at: i64,
    /// When the list as a whole was last brought up to date.
    pub as_of: i64,
    pub models: BTreeMap<String, ModelFacts>,
}

/// The price list that applies.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriceStatus {
    /// True if it is as the release came with it.
    pub built_in: bool,
    /// When it was last brought up to date. An update of only a few models does not count.
    pub as_of: i64,
    /// True if it is more than 90 days old.
    pub stale: bool,
    pub models: Vec<ListedPrice>,
}

/// One model in the price list.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedPrice {
    pub name: String,
    pub price: Price,
    pub context_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
}

/// A request to download a price list.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PriceDownload {
    /// Where the list is. LiteLLM's public one if left out.
    pub url: Option<String>,
    /// Also take the prices in LiteLLM's list that are lower than the present ones.
    #[serde(default)]
    pub accept_lower: bool,
}

/// What an update did to the price list.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriceUpdate {
    /// How many models had no price before.
    pub added: usize,
    pub changed: Vec<PriceChange>,
    /// The lower prices that were not taken, since they may be those of a promotion.
    pub held_back: Vec<PriceChange>,
}

/// A model's present price, and the one that an update has for it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PriceChange {
    pub name: String,
    pub old: Price,
    pub new: Price,
}

impl PriceList {
    /// Returns the list that this release comes with.
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// Looks a model up. A snapshot costs the same as its model, unless it has an entry of its own.
    pub fn find(&self, name: &str) -> Option<&ModelFacts> {
        let exact = self.models.get(name);
        exact.or_else(|| self.models.get(names::makers_name(name)))
    }

    /// Joins a stored update with the built-in list. Where both have a model, the newer list wins.
    pub fn with_built_in(self) -> Self {
        let mut lists = [Self::built_in().clone(), self];
        lists.sort_by_key(|list| list.updated_at);

        let [older, mut newer] = lists;
        newer.as_of = newer.as_of.max(older.as_of);
        for (name, facts) in older.models {
            newer.models.entry(name).or_insert(facts);
        }
        newer
    }

    /// Returns how many whole days old the list is at the time `now`.
    pub fn age_in_days(&self, now: i64) -> i64 {
        (now - self.as_of).max(0) / DAY_MILLIS
    }

    /// Returns whether the list deserves an update at the time `now`.
    pub fn is_stale(&self, now: i64) -> bool {
        self.age_in_days(now) > MAX_FRESH_DAYS
    }

    /// Reads text in the format of `prices.txt`. An error is the number of a line that is wrong.
    pub fn parse_table(text: &str) -> Result<BTreeMap<String, ModelFacts>, usize> {
        let mut models = BTreeMap::new();

        for (number, line) in (1_usize..).zip(text.lines()) {
            let line = line.split('#').next().unwrap_or_default().trim();
            if line.is_empty() {
                continue;
            }

            let (names, figures) = line.rsplit_once(':').ok_or(number)?;
            for name in names.split_whitespace() {
                models.insert(name.to_owned(), parse_figures(name, figures).ok_or(number)?);
            }
        }

        Ok(models)
    }
}

/// Reads the part of a table's line that follows the names.
fn parse_figures(name: &str, figures: &str) -> Option<ModelFacts> {
    let (rates, limits) = figures.split_once(';').unwrap_or((figures, ""));
    let rates: Vec<Option<f64>> = parse_numbers(rates)?;
    let limits: Vec<Option<u32>> = parse_numbers(limits)?;
    if !matches!(rates.len(), 2..=4 | 7) || limits.len() > 2 {
        return None;
    }

    let rate = |index: usize| rates.get(index).copied().flatten();
    let mut price = Price {
        input: rate(0)?,
        output: rate(1)?,
        cache_read: rate(2),
        cache_write: rate(3),
        ..Price::default()
    };
    if let Some(above) = rate(4) {
        price.long_context = Some(LongContext {
            above: above as i64,
            input: rate(5)?,
            output: rate(6)?,
        });
    }
    if name.starts_with("claude") {
        price.cache_write_1h = Some(price.input * 2.0);
        price.web_search = Some(CLAUDE_SEARCH_PRICE);
    }

    let context_tokens = limits.first().copied().flatten();
    let output_tokens = limits.get(1).copied().flatten();
    let has_room = context_tokens.is_none_or(|tokens| tokens >= MIN_CONTEXT_TOKENS)
        && output_tokens != Some(0);

    (price.is_valid() && has_room).then(|| ModelFacts {
        price: Some(price),
        context_tokens,
        output_tokens,
        ..ModelFacts::default()
    })
}

/// Reads numbers with spaces between them. A dash stands for one that is left out.
fn parse_numbers<T: std::str::FromStr>(text: &str) -> Option<Vec<Option<T>>> {
    let mut numbers = Vec::new();
    for word in text.split_whitespace() {
        numbers.push(if word == "-" {
            None
        } else {
            Some(word.parse().ok()?)
        });
    }
    Some(numbers)
}
