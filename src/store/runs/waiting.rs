//! The effects by which a run waits for approval. Its job stays, with no worker and a lease that lasts until the quote expires,
//! so expiry needs no timer: the job simply becomes free.

use std::time::Duration;

use crate::protocol::billing::{Quote, QuoteState};
use crate::protocol::log::{Body, Status, StatusChange};
use crate::store::log::effects::Applying;
use crate::store::{CommitError, Refusal};

impl Applying<'_> {
    pub(crate) async fn wait(&mut self, quote: &Quote, life: Duration) -> Result<(), CommitError> {
        let expires_at = self.now + life.as_millis() as i64;
        self.free_job(expires_at).await?;
        self.append(Body::Assets {
            quote: Quote {
                expires_at,
                ..quote.clone()
            },
        });

        self.append(Body::Status(StatusChange::because(
            Status::Waiting,
            "approval",
        )));
        self.notify_webhooks().await
    }

    pub(crate) async fn decide(
        &mut self,
        id: Option<&str>,
        approved: bool,
    ) -> Result<(), CommitError> {
        let quote = self.pending_quote().await?.filter(|quote| {
            id.is_none_or(|id| id == quote.id.as_str()) && quote.expires_at > self.now
        });
        let quote = quote.ok_or(Refusal::NotWaiting)?;

        if approved {
            let query = sqlx::query("UPDATE channels SET budget = budget + $2 WHERE id = $1");
            query
                .bind(self.id)
                .bind(quote.cost_micros.0)
                .execute(&mut *self.db)
                .await?;
        }

        self.free_job(0).await?;
        let (state, reason) = if approved {
            (QuoteState::Approved, "approved")
        } else {
            (QuoteState::Declined, "declined")
        };

        self.append(Body::Assets {
            quote: Quote { state, ..quote },
        });
        self.append(Body::Status(StatusChange::because(Status::Queued, reason)));
        Ok(())
    }

    /// For a run that goes on, or ends, with no decision.
    pub(crate) async fn lapse(&mut self) -> Result<(), CommitError> {
        if let Some(quote) = self.pending_quote().await? {
            self.append(Body::Assets {
                quote: Quote {
                    state: QuoteState::Expired,
                    ..quote
                },
            });
        }
        Ok(())
    }

    async fn pending_quote(&mut self) -> Result<Option<Quote>, CommitError> {
        Ok(self
            .fold()
            .await?
            .and_then(|summary| summary.quote)
            .filter(|quote| quote.state == QuoteState::Pending))
    }
}
