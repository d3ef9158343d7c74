//! A member's credit balance, and the ledger behind it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{EntryId, Micros};

/// A member's balance, spending and budgets.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credits {
    /// Whether calls are paid from the balance.
    pub enabled: bool,
    pub balance_micros: Micros,
    /// The part of the balance that is set aside for calls in progress.
    pub held_micros: Micros,
    /// What was spent with the server's keys in this calendar month, in UTC.
    pub month_spent_micros: Micros,
    pub monthly_budget_micros: Option<Micros>,
    /// The budget of a run whose request gives none.
    pub default_budget_micros: Option<Micros>,
    /// The highest budget that a request may give.
    pub highest_budget_micros: Micros,
}

/// A request to add credit to a member's balance.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewGrant {
    /// The amount in US dollars. A negative amount takes credit back.
    pub usd: f64,
    pub note: Option<String>,
}

/// The most that a member may spend in a calendar month.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MonthlyBudget {
    /// The amount in US dollars, or null for the server's default.
    pub monthly_budget_usd: Option<f64>,
}

/// What a ledger entry records.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    Grant,
    Call,
    /// A more exact figure for a call that was settled by estimate. The entry holds the difference.
    Correction,
}

/// One entry of the ledger, which records every grant, model call and correction.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LedgerEntry {
    pub id: EntryId,
    pub at: i64,
    pub kind: EntryKind,
    /// The change to the balance. It is 0 for a call made with credits off, or with the user's own
    /// key.
    pub amount_micros: Micros,
    pub cost_micros: Option<Micros>,
    pub run_id: Option<String>,
    pub model: Option<String>,
    pub note: Option<String>,
}
