//! Money on the wire: credits, the ledger, receipts, usage and quotes.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{CallId, EntryId, Micros, QuoteId};
use crate::protocol::log::{Tokens, UsageTotal};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credits {
    /// Whether calls are paid from the balance.
    pub enabled: bool,
    pub balance_micros: Micros,
    /// The part of the balance that calls under way have set aside.
    pub held_micros: Micros,
    /// On the server's keys, in this calendar month of UTC.
    pub month_spent_micros: Micros,
    pub monthly_budget_micros: Option<Micros>,
    /// Of a run that names none.
    pub default_budget_micros: Option<Micros>,
    pub highest_budget_micros: Micros,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewGrant {
    /// A negative amount takes credit back.
    pub usd: f64,
    pub note: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MonthlyBudget {
    /// Null for the server's default.
    pub monthly_budget_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    Grant,
    Call,
    /// A truer figure for a call that was settled by estimate. It holds the difference.
    Correction,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LedgerEntry {
    pub id: EntryId,
    pub at: i64,
    pub kind: EntryKind,
    /// What it did to the balance: nothing with credits off, or on the user's own key.
    pub amount_micros: Micros,
    pub cost_micros: Option<Micros>,
    pub run_id: Option<String>,
    pub model: Option<String>,
    pub note: Option<String>,
}

/// How a run stands against its budget.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    pub budget_micros: Option<Micros>,
    pub spent_micros: Micros,
    pub held_micros: Micros,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    #[serde(flatten)]
    pub spend: Spend,
    /// Oldest first, with any corrections.
    pub calls: Vec<ReceiptLine>,
    /// What was asked for, pictures and sounds included.
    pub work: UsageTotal,
    /// Mending what failed its checks.
    pub repair: UsageTotal,
    /// What was taken from credits.
    pub charged_micros: Micros,
    /// An outside agent's own count, which is never added to the meter's.
    pub agent_usage: Option<UsageTotal>,
}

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

/// One day's calls of one user to one model for one purpose.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageRow {
    /// Its midnight, in UTC.
    pub day: i64,
    /// An email address. Null for a foreign run.
    pub user: Option<String>,
    pub model: String,
    pub purpose: String,
    pub calls: i64,
    #[serde(flatten)]
    pub tokens: Tokens,
    /// Of the calls that had a price.
    pub cost_micros: Micros,
    pub unpriced_calls: i64,
    pub charged_micros: Micros,
}

/// Something that costs money and waits for approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quote {
    pub id: QuoteId,
    pub kind: QuoteKind,
    pub state: QuoteState,
    pub description: String,
    /// Approval raises the run's budget by this much.
    pub cost_micros: Micros,
    pub items: Vec<QuoteItem>,
    pub expires_at: i64,
    /// The step that it is for.
    pub step: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum QuoteKind {
    /// Pictures and sounds for the app.
    Assets,
    /// Going on when the run's budget is spent.
    Budget,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum QuoteState {
    Pending,
    Approved,
    Declined,
    Expired,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuoteItem {
    pub path: String,
    /// What the picture shows, or what is said.
    pub prompt: String,
    pub cost_micros: Micros,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// Name the quote that was shown, so that a later one is not decided unseen.
    pub quote_id: Option<QuoteId>,
}

/// Where a builder is named, it stands for none.
pub const BUILT_IN: &str = "built-in";

/// An outside agent that can build projects.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OutsideBuilder {
    pub id: String,
}

impl Micros {
    pub fn of_usd(usd: f64) -> Self {
        Self((usd * 1e6).round() as i64)
    }

    /// For what a person typed. None past a billion dollars either way.
    pub fn checked(usd: f64) -> Option<Self> {
        (usd.abs() <= 1e9).then(|| Self::of_usd(usd))
    }

    /// With six decimals.
    pub fn exact(self) -> String {
        let size = self.0.unsigned_abs();
        format!(
            "{}{}.{:06}",
            if self.0 < 0 { "-" } else { "" },
            size / 1_000_000,
            size % 1_000_000
        )
    }
}

impl fmt::Display for Micros {
    /// In dollars, with cents and as much more as it takes.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = Self(self.0.saturating_abs()).exact();
        let end = digits.trim_end_matches('0').len().max(digits.len() - 4);
        write!(
            f,
            "{}${}",
            if self.0 < 0 { "-" } else { "" },
            &digits[..end]
        )
    }
}
