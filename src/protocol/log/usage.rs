//! The tokens that model calls use.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::Micros;

/// Token counts in four buckets that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
}

impl Tokens {
    /// Returns the count of all input tokens, cached or not.
    pub fn total_input(self) -> i64 {
        self.input
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_write)
    }

    pub fn plus(self, more: Self) -> Self {
        self.zip_with(more, i64::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.zip_with(other, i64::saturating_sub)
    }

    /// Returns by how much each bucket exceeds that of `other`, or 0 where it does not.
    pub fn excess_over(self, other: Self) -> Self {
        self.zip_with(other, |own, other| own.saturating_sub(other).max(0))
    }

    fn zip_with(self, other: Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
        }
    }
}

/// Who counted a call's tokens: the server's meter, or an outside agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UsageSource {
    Meter,
    Agent,
}

/// What one model call used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub model: String,
    /// `work` for what the user asked, or `repair` for fixing a failed check.
    pub purpose: String,
    #[serde(flatten)]
    pub tokens: Tokens,
    /// What the call cost, or null if no price is known.
    pub cost_micros: Option<Micros>,
    pub source: UsageSource,
    /// True if the counts are the server's estimate, not the provider's figures.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}
