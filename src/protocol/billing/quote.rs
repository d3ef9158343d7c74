//! Quotes: costs that wait for a user's approval.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{Micros, QuoteId};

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
    /// The id of the step that waits for the quote.
    pub step: String,
}

/// What a quote would pay for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum QuoteKind {
    /// Pictures and sounds for the app.
    Assets,
    /// Continuing a run whose budget is spent.
    Budget,
}

/// Whether a quote has been decided, and how.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum QuoteState {
    Pending,
    Approved,
    Declined,
    Expired,
}

/// One picture or sound in a quote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuoteItem {
    /// The file that it would be saved as.
    pub path: String,
    /// What the picture shows, or what is said.
    pub prompt: String,
    pub cost_micros: Micros,
}

/// A request to approve or decline a run's quote.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// The quote that the user was shown. Give it, so that a later quote is not decided unseen.
    pub quote_id: Option<QuoteId>,
}
