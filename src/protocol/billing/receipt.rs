//! Reports of what runs cost.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{CallId, Micros};
use crate::protocol::log::{Tokens, UsageTotal};

/// A run's budget, and how much of it is spent or set aside.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    pub budget_micros: Option<Micros>,
    pub spent_micros: Micros,
    pub held_micros: Micros,
}

/// What a run cost, call by call.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    #[serde(flatten)]
    pub spend: Spend,
    /// The model calls, oldest first, with any corrections.
    pub calls: Vec<ReceiptLine>,
    /// The total for what the user asked, including pictures and sounds.
    pub work: UsageTotal,
    /// The total for fixing what failed the checks.
    pub repair: UsageTotal,
    /// What was taken from credits.
    pub charged_micros: Micros,
    /// An outside agent's own count of its usage. It is never added to the meter's count.
    pub agent_usage: Option<UsageTotal>,
}

/// One model call on a receipt.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReceiptLine {
    pub id: CallId,
    pub at: i64,
    pub step: Option<String>,
    pub model: String,
    pub purpose: String,
    #[serde(flatten)]
    pub usage: UsageTotal,
    pub charged_micros: Micros,
}

/// The total of one user's calls to one model, for one purpose, on one day.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageRow {
    /// The start of the day, in UTC.
    pub day: i64,
    /// The user's email address, or null for a foreign run.
    pub user: Option<String>,
    pub model: String,
    pub purpose: String,
    pub calls: i64,
    #[serde(flatten)]
    pub tokens: Tokens,
    /// The cost of the calls that had a known price.
    pub cost_micros: Micros,
    /// How many calls had no known price.
    pub unpriced_calls: i64,
    pub charged_micros: Micros,
}
