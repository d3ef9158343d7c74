//! Sets money aside before a model call.
//!
//! Holds are placed and settled under the admission lock, so no two calls count on the same money.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, FromRow};

use super::{ledger, unpriced};
use crate::protocol::ids::{CallId, ChannelId, Micros, UserId};
use crate::protocol::log::{Event, EventBody, Usage};
use crate::store::db::columns::Flag;
use crate::store::db::millis;
use crate::store::log::context::CommitContext;
use crate::store::{CommitError, Refusal, Store, StoreError, TokenCaps};

/// The highest cost that a call is ever given, so that sums of costs cannot overflow.
const MAX_COST_MICROS: u128 = 1 << 50;

/// A request to set money aside for one call.
#[derive(Clone, Debug)]
pub struct Hold {
    pub call: CallId,
    pub step: Option<String>,
    /// The usage to charge if the call is never settled.
    pub estimate: Usage,
    /// The most that the call costs with no output, and its price per million output tokens. It is
    /// `None` if the model has no price.
    pub price: Option<(Micros, Micros)>,
    /// From the smallest output limit that is worth a call, to the one that was asked for.
    pub output: RangeInclusive<i64>,
    pub payer: Payer,
    /// The budget for a channel that has none of its own.
    pub default_budget: Option<Micros>,
    /// The monthly budget for a user who has none of their own.
    pub monthly_budget: Option<Micros>,
    /// What bounds the call if it has no price. Without these caps, such a call is refused.
    pub token_caps: Option<TokenCaps>,
    /// How long the hold lasts unless it is renewed. A worker's hold has none, and lasts as long as
    /// the worker has the run.
    pub life: Option<Duration>,
}

/// Who pays for a call.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payer {
    /// The server's key is used, and the user's balance is charged.
    Credits,
    /// The server's key is used, and nobody is charged.
    Server,
    /// The user's own key is used.
    OwnKey,
}

/// One of the budgets that bound spending. The hardest to raise comes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BudgetKind {
    Balance,
    Month,
    Run,
}

/// A budget that could not pay for the smallest form of a call, even with no other hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortfall {
    pub budget: BudgetKind,
    pub left: Micros,
    pub needed: Micros,
}

/// Selects the holds of a channel that will never be settled by whoever placed them.
#[derive(Clone, Copy)]
pub enum Orphans {
    All,
    /// Those of the worker that has just lost the run.
    OfWorker,
    /// Those that were not renewed in time.
    Expired,
}

/// What is left of one budget, in micros.
struct Budget {
    kind: BudgetKind,
    left: i64,
    /// How much of `left` other calls hold.
    held: i64,
}

/// What a call may use, and what is set aside for it.
struct Allowance {
    output_limit: i64,
    amount: Micros,
}

#[derive(FromRow)]
struct ChannelSpending {
    budget: Option<Micros>,
    spent: i64,
    held: i64,
    #[sqlx(try_from = "Flag")]
    finished: bool,
    /// A foreign channel has no user.
    user_id: Option<UserId>,
}

#[derive(FromRow)]
struct HoldRow {
    id: CallId,
    estimate: Usage,
    expires_at: Option<i64>,
}

/// Places a hold if every budget allows it, and returns the limit on output tokens that it pays
/// for.
pub async fn place(
    db: &mut AnyConnection,
    channel: &ChannelId,
    hold: &Hold,
    now: i64,
) -> Result<i64, CommitError> {
    let spending = channel_spending(db, channel).await?;
    if spending.finished {
        return Err(Refusal::Fenced.into());
    }

    let (payer, mut budgets) = match &spending.user_id {
        Some(user) => (hold.payer, user_budgets(db, user, hold, now).await?),
        None => (Payer::Server, Vec::new()),
    };
    let run_budget = spending.budget.or(hold.default_budget);
    if let Some(budget) = run_budget {
        budgets.push(Budget {
            kind: BudgetKind::Run,
            left: budget.0 - spending.spent,
            held: spending.held,
        });
    }

    let allowance = match hold.price {
        Some(price) => fit_to_budgets(hold, price, &budgets)?,
        None => Allowance {
            output_limit: unpriced::output_limit(db, channel, hold, now).await?,
            amount: Micros(0),
        },
    };

    sqlx::query(
        "INSERT INTO holds (id, channel_id, user_id, payer, step, amount, estimate, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
    )
    .bind(&hold.call)
    .bind(channel)
    .bind(&spending.user_id)
    .bind(payer)
    .bind(&hold.step)
    .bind(allowance.amount)
    .bind(&hold.estimate)
    .bind(hold.life.map(|life| now + millis(life)))
    .execute(&mut *db)
    .await?;

    if run_budget != spending.budget {
        sqlx::query("UPDATE channels SET budget = $2 WHERE id = $1")
            .bind(channel)
            .bind(run_budget)
            .execute(db)
            .await?;
    }

    Ok(allowance.output_limit)
}

async fn channel_spending(
    db: &mut AnyConnection,
    channel: &ChannelId,
) -> sqlx::Result<ChannelSpending> {
    sqlx::query_as(
        "SELECT budget, spent, finished, user_id,
                (SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM holds
                 WHERE channel_id = $1) AS held
         FROM channels LEFT JOIN runs ON runs.id = channels.id
         WHERE channels.id = $1",
    )
    .bind(channel)
    .fetch_one(db)
    .await
}

/// Returns those of the user's budgets that apply to a call. None applies to one on their own key.
async fn user_budgets(
    db: &mut AnyConnection,
    user: &UserId,
    hold: &Hold,
    now: i64,
) -> sqlx::Result<Vec<Budget>> {
    let mut budgets = Vec::new();
    if hold.payer == Payer::OwnKey {
        return Ok(budgets);
    }

    let account = ledger::account(db, user).await?;
    let held = account.held.0;
    if hold.payer == Payer::Credits {
        budgets.push(Budget {
            kind: BudgetKind::Balance,
            left: account.balance.0,
            held,
        });
    }
    if let Some(monthly) = account.monthly_budget.or(hold.monthly_budget) {
        let spent = ledger::spent_this_month(db, user, now).await?;
        budgets.push(Budget {
            kind: BudgetKind::Month,
            left: monthly.0 - spent.0,
            held,
        });
    }

    Ok(budgets)
}

/// Finds the largest output limit that every budget can pay for.
///
/// The limit is lowered only for money that is spent. Money that is merely held mostly comes back,
/// so for that the call is told to wait.
fn fit_to_budgets(
    hold: &Hold,
    price: (Micros, Micros),
    budgets: &[Budget],
) -> Result<Allowance, Refusal> {
    let (Micros(input_cost), Micros(per_million)) = price;
    let cost_of = |output: i64| {
        let output_cost = (output as u128 * per_million as u128).div_ceil(1_000_000);
        (input_cost as u128 + output_cost).min(MAX_COST_MICROS) as i64
    };

    let mut output_limit = *hold.output.end();
    let least_cost = cost_of(output_limit.min(*hold.output.start()));

    for budget in budgets {
        let left = budget.left.max(0);
        if least_cost > left {
            let shortfall = Shortfall {
                budget: budget.kind,
                left: Micros(left),
                needed: Micros(least_cost),
            };
            return Err(Refusal::InsufficientBudget(shortfall));
        }

        if per_million != 0 {
            let affordable = i128::from(left - input_cost) * 1_000_000 / i128::from(per_million);
            output_limit = affordable.min(output_limit.into()) as i64;
        }
    }

    let cost = cost_of(output_limit);
    if budgets
        .iter()
        .any(|budget| cost > (budget.left - budget.held).max(0))
    {
        return Err(Refusal::BudgetHeld);
    }
    Ok(Allowance {
        output_limit,
        amount: Micros(cost),
    })
}

/// Extends a hold until the given time, and stores a newer estimate for it.
pub async fn renew(
    db: &mut AnyConnection,
    call: &CallId,
    estimate: &Usage,
    until: i64,
) -> sqlx::Result<()> {
    sqlx::query("UPDATE holds SET estimate = $2, expires_at = $3 WHERE id = $1")
        .bind(call)
        .bind(estimate)
        .bind(until)
        .execute(db)
        .await?;
    Ok(())
}

impl CommitContext<'_> {
    /// Charges a call and appends its `usage` event. If the call has been settled already, this at
    /// most corrects the ledger.
    pub async fn settle_call(&mut self, call: &CallId, usage: Usage) -> Result<(), CommitError> {
        if let Some(source) = ledger::settle(self.db, call, &usage, self.now).await? {
            self.append(Event {
                body: EventBody::Usage(usage),
                step: source.step,
            });
        }
        Ok(())
    }

    /// Settles some of the channel's holds by their estimates.
    pub async fn settle_orphans(&mut self, orphans: Orphans) -> Result<(), CommitError> {
        let holds: Vec<HoldRow> = sqlx::query_as(
            "SELECT id, estimate, expires_at FROM holds WHERE channel_id = $1 ORDER BY id",
        )
        .bind(self.id)
        .fetch_all(&mut *self.db)
        .await?;

        for hold in holds {
            let is_orphan = match orphans {
                Orphans::All => true,
                Orphans::OfWorker => hold.expires_at.is_none(),
                Orphans::Expired => hold.expires_at.is_some_and(|expiry| expiry < self.now),
            };
            if is_orphan {
                self.settle_call(&hold.id, hold.estimate).await?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// Lists the channels that have a hold which nobody renewed in time.
    pub async fn channels_with_expired_holds(&self) -> Result<Vec<ChannelId>, StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let query =
            sqlx::query_scalar("SELECT DISTINCT channel_id FROM holds WHERE expires_at < $1")
                .bind(now);
        Ok(self.with_timeout(query.fetch_all(&self.readers)).await?)
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (budget, advice) = match self.budget {
            BudgetKind::Balance => ("your credit", "An administrator can grant more"),
            BudgetKind::Month => (
                "your budget for this month",
                "An administrator can raise it",
            ),
            BudgetKind::Run => (
                "the run's budget",
                "Start another run, or give it a larger budget",
            ),
        };
        write!(
            f,
            "{budget} has {} left, and the next call could cost {}. {advice}",
            self.left, self.needed
        )
    }
}

impl BudgetKind {
    /// Returns the word that reports this budget as spent, in a run's `reason` or an error's
    /// `code`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Balance => "out_of_credit",
            Self::Month => "monthly_budget",
            Self::Run => "budget_spent",
        }
    }
}
