//! Asks a run's owner for more money when its budget cannot pay for the next call.

use super::Conversation;
use crate::agent::error::{CHANGES_ARE_KEPT, RunError};
use crate::agent::turn::turn_step;
use crate::protocol::billing::{Quote, QuoteKind, QuoteState};
use crate::protocol::ids::{Micros, QuoteId};
use crate::protocol::log::State;
use crate::store::{BudgetKind, Shortfall};

const MICROS_PER_CENT: i64 = 10_000;

impl Conversation<'_> {
    /// Returns a quote that raises the run's budget, or `None` if that would not cover `shortfall`.
    ///
    /// The budget is raised by its first amount, or by twice what is missing if that is more, but
    /// never past the highest that the settings allow.
    pub async fn quote_more_budget(&self, shortfall: Shortfall) -> Result<Option<Quote>, RunError> {
        let run = self.context.run;
        let budgets = &self.context.config.budgets;
        let spend = self.context.store.spend(&(&run.id).into()).await?;
        let budget = spend.budget_micros.unwrap_or(budgets.default_budget());
        let first_budget = run.input.budget.unwrap_or(budgets.default_budget());

        let Shortfall { needed, left, .. } = shortfall;
        let missing = needed.0 - left.0;
        let twice_missing = (missing * 2 + MICROS_PER_CENT - 1) / MICROS_PER_CENT * MICROS_PER_CENT;
        let headroom = budgets.highest().0 - budget.0;
        let raise = Micros(first_budget.0.max(twice_missing).min(headroom));
        if shortfall.budget != BudgetKind::Run || raise.0 < missing {
            return Ok(None);
        }

        let step = turn_step(self.exchanges().len() + 1);
        self.context.log.end_step(&step, State::Cancelled);

        let description = format!(
            "The next call may cost {needed}, and the run's budget of {budget} has {left} left. \
             Go on with up to {raise} more?"
        );
        Ok(Some(Quote {
            id: QuoteId::generate(),
            kind: QuoteKind::Budget,
            state: QuoteState::Pending,
            description,
            cost_micros: raise,
            items: Vec::new(),
            expires_at: 0,
            step,
        }))
    }

    /// Fails a run that has come back from waiting for more budget without getting any.
    pub fn fail_if_budget_declined(&self) -> Result<(), RunError> {
        if let Some(quote) = &self.context.run.summary.quote
            && quote.kind == QuoteKind::Budget
            && quote.state != QuoteState::Approved
        {
            let message = format!(
                "The run's budget could not pay for the next call, and no more was approved. \
                 {CHANGES_ARE_KEPT}"
            );
            return Err(RunError::failed("budget_spent", message));
        }

        Ok(())
    }
}
