//! The effects by which a run waits for the approval of a quote.
//!
//! A waiting run keeps its job, with no worker and a lease that lasts until the quote expires. So
//! expiry needs no timer: the job simply becomes free.

use std::time::Duration;

use serde_json::json;

use crate::protocol::billing::{Quote, QuoteState};
use crate::protocol::ids::QuoteId;
use crate::protocol::log::{EventBody, Status, StatusChange};
use crate::protocol::operations::AuditAction;
use crate::store::db::millis;
use crate::store::log::context::CommitContext;
use crate::store::{Actor, CommitError, Refusal};

impl CommitContext<'_> {
    pub async fn wait_for_approval(
        &mut self,
        quote: &Quote,
        life: Duration,
    ) -> Result<(), CommitError> {
        let expires_at = self.now + millis(life);
        self.release_job(expires_at).await?;

        let quote = Quote {
            expires_at,
            ..quote.clone()
        };
        self.append(EventBody::Assets { quote });
        self.append(EventBody::Status(StatusChange::with_reason(
            Status::Waiting,
            "approval",
        )));
        self.queue_webhook_deliveries().await
    }

    /// Decides the pending quote and queues the run again. An approval adds to the run's budget.
    pub async fn decide_quote(
        &mut self,
        by: &Actor,
        id: Option<&QuoteId>,
        approved: bool,
    ) -> Result<(), CommitError> {
        let mut quote = self.pending_quote().await?.ok_or(Refusal::NotWaiting)?;
        if id.is_some_and(|id| *id != quote.id) || quote.expires_at <= self.now {
            return Err(Refusal::NotWaiting.into());
        }

        if approved {
            sqlx::query("UPDATE channels SET budget = budget + $2 WHERE id = $1")
                .bind(self.id)
                .bind(quote.cost_micros)
                .execute(&mut *self.db)
                .await?;

            let entry = by.did(AuditAction::BudgetApproved, self.id.as_str());
            let details = json!({"kind": quote.kind, "micros": quote.cost_micros});
            entry.with(details).write(&mut *self.db).await?;
        }
        self.release_job(0).await?;

        let (state, reason) = if approved {
            (QuoteState::Approved, "approved")
        } else {
            (QuoteState::Declined, "declined")
        };
        quote.state = state;
        self.append(EventBody::Assets { quote });
        self.append(EventBody::Status(StatusChange::with_reason(
            Status::Queued,
            reason,
        )));
        Ok(())
    }

    /// Marks any pending quote as expired, because the run goes on or ends without a decision.
    pub(super) async fn expire_pending_quote(&mut self) -> Result<(), CommitError> {
        if let Some(mut quote) = self.pending_quote().await? {
            quote.state = QuoteState::Expired;
            self.append(EventBody::Assets { quote });
        }
        Ok(())
    }

    async fn pending_quote(&mut self) -> Result<Option<Quote>, CommitError> {
        let Some(summary) = self.update_summary().await? else {
            return Ok(None);
        };
        Ok(summary
            .quote
            .filter(|quote| quote.state == QuoteState::Pending))
    }
}
