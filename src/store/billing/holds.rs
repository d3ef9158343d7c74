//! Money set aside before a call. Whoever reads or writes here has admission's lock, so no two calls count on the same money.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::Row;

use super::{ledger, unpriced};
use crate::protocol::ids::{CallId, ChannelId, Micros};
use crate::protocol::log::Usage;
use crate::protocol::text::to_json;
use crate::store::{CommitError, Db, Refusal, Store, StoreError, TokenCaps, word};

#[derive(Clone, Debug)]
pub struct Hold {
    pub call: CallId,
    pub step: Option<String>,
    /// It stands if the call is never settled.
    pub estimate: Usage,
    /// The most that the call costs with no output, and then for each million of its output limit. None if it has no price.
    pub price: Option<(Micros, Micros)>,
    /// From the least output limit that is worth a call, to the one that was asked for.
    pub output: RangeInclusive<i64>,
    pub payer: Payer,
    /// For a channel, and for a user, that has none of its own.
    pub default_budget: Option<Micros>,
    pub monthly_budget: Option<Micros>,
    /// What bounds the call if it has no price. Without them, such a call is refused.
    pub token_caps: Option<TokenCaps>,
    /// Unless it is renewed. None for a worker's, which lasts as long as the worker has the run.
    pub life: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payer {
    /// The user's balance.
    Credits,
    Server,
    OwnKey,
}

/// What bounds spending, the hardest to raise first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purse {
    Balance,
    Month,
    Run,
}

/// Even with no other hold, the purse could not pay for the least of the call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortfall {
    pub purse: Purse,
    pub left: Micros,
    pub needed: Micros,
}

/// Gives the output limit that the money buys.
pub(crate) async fn place(
    db: &mut Db,
    channel: &str,
    hold: &Hold,
    now: i64,
) -> Result<i64, CommitError> {
    let query = sqlx::query_as(
        "SELECT budget, spent, finished, user_id, (SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM holds WHERE channel_id = $1)
         FROM channels LEFT JOIN runs ON runs.id = channels.id WHERE channels.id = $1",
    );
    let (own_budget, spent, finished, user, held): (Option<i64>, i64, i64, Option<String>, i64) =
        query.bind(channel).fetch_one(&mut *db).await?;
    if finished != 0 {
        return Err(Refusal::Fenced.into());
    }

    let budget = own_budget.or(hold.default_budget.map(|budget| budget.0));
    let mut purses = Vec::new();
    let payer = if user.is_none() {
        Payer::Server
    } else {
        hold.payer
    };
    if let Some(user) = user.as_deref().filter(|_| payer != Payer::OwnKey) {
        let account = ledger::account(db, user).await?;
        purses.extend((payer == Payer::Credits).then_some((
            Purse::Balance,
            account.balance.0,
            account.held.0,
        )));

        if let Some(monthly) = account.monthly_budget.or(hold.monthly_budget) {
            purses.push((
                Purse::Month,
                monthly.0 - ledger::spent_this_month(db, user, now).await?.0,
                account.held.0,
            ));
        }
    }

    purses.extend(budget.map(|budget| (Purse::Run, budget - spent, held)));
    let (output, amount) = match hold.price {
        Some(price) => judge(hold, price, &purses)?,
        None => (unpriced::judge(db, channel, hold, now).await?, 0),
    };

    let query = sqlx::query(
        "INSERT INTO holds (id, channel_id, user_id, payer, step, amount, estimate, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
    );
    let query = query
        .bind(hold.call.as_str())
        .bind(channel)
        .bind(user)
        .bind(word(payer))
        .bind(hold.step.clone())
        .bind(amount);
    query
        .bind(to_json(&hold.estimate))
        .bind(hold.life.map(|life| now + life.as_millis() as i64))
        .execute(&mut *db)
        .await?;

    if budget != own_budget {
        sqlx::query("UPDATE channels SET budget = $2 WHERE id = $1")
            .bind(channel)
            .bind(budget)
            .execute(db)
            .await?;
    }

    Ok(output)
}

/// Each purse comes with what is left in it, and how much of that is held. Gives the output limit and its price.
///
/// The limit is lowered only for money that is gone. What is merely held mostly comes back, so for that a call waits.
fn judge(
    hold: &Hold,
    (Micros(input), Micros(rate)): (Micros, Micros),
    purses: &[(Purse, i64, i64)],
) -> Result<(i64, i64), Refusal> {
    let least = *hold.output.start().min(hold.output.end());
    let mut output = *hold.output.end();
    let cost = |output: i64| {
        (input as u128 + (output as u128 * rate as u128).div_ceil(1_000_000)).min(1 << 50) as i64
    };

    for &(purse, left, _) in purses {
        if cost(least) > left.max(0) {
            return Err(Refusal::Short(Shortfall {
                purse,
                left: Micros(left.max(0)),
                needed: Micros(cost(least)),
            }));
        }

        let buys = ((left.max(0) - input) as i128 * 1_000_000).checked_div(rate.into());
        output = buys.map_or(output, |buys| buys.min(output.into()) as i64);
    }

    let blocked = purses
        .iter()
        .any(|(_, left, held)| cost(output) > (left - held).max(0));
    if blocked {
        Err(Refusal::Blocked)
    } else {
        Ok((output, cost(output)))
    }
}

/// With a newer estimate.
pub(crate) async fn renew(
    db: &mut Db,
    call: &CallId,
    estimate: &Usage,
    until: i64,
) -> sqlx::Result<()> {
    let query = sqlx::query("UPDATE holds SET estimate = $2, expires_at = $3 WHERE id = $1");
    query
        .bind(call.as_str())
        .bind(to_json(estimate))
        .bind(until)
        .execute(db)
        .await
        .map(drop)
}

/// Which of a channel's holds will never be settled by whoever placed them.
#[derive(Clone, Copy)]
pub(crate) enum Orphans {
    All,
    OfWorker,
    ExpiredAt(i64),
}

pub(crate) async fn orphans(
    db: &mut Db,
    channel: &str,
    which: Orphans,
) -> Result<Vec<(CallId, Usage)>, StoreError> {
    let query =
        sqlx::query("SELECT id, estimate, expires_at FROM holds WHERE channel_id = $1 ORDER BY id")
            .bind(channel);
    let mut found = Vec::new();

    for row in query.fetch_all(db).await? {
        let chosen = match (which, row.try_get::<Option<i64>, _>("expires_at")?) {
            (Orphans::ExpiredAt(now), expiry) => expiry.is_some_and(|expiry| expiry < now),
            (Orphans::OfWorker, expiry) => expiry.is_none(),
            (Orphans::All, _) => true,
        };
        if chosen {
            found.push((
                crate::store::id(&row, "id")?,
                crate::store::json(&row, "estimate")?,
            ));
        }
    }

    Ok(found)
}

impl Store {
    pub async fn channels_with_expired_holds(&self) -> Result<Vec<ChannelId>, StoreError> {
        let now = self.in_time(self.now(&self.readers)).await?;
        let query = sqlx::query_scalar::<_, String>(
            "SELECT DISTINCT channel_id FROM holds WHERE expires_at < $1",
        )
        .bind(now);
        Ok(self
            .in_time(query.fetch_all(&self.readers))
            .await?
            .into_iter()
            .map(Into::into)
            .collect())
    }
}

impl std::fmt::Display for Shortfall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (purse, advice) = match self.purse {
            Purse::Balance => ("your credit", "An administrator can grant more"),
            Purse::Month => (
                "your budget for this month",
                "An administrator can raise it",
            ),
            Purse::Run => (
                "the run's budget",
                "Start another run, or give it a larger budget",
            ),
        };
        write!(
            f,
            "{purse} has {} left, and the next call could cost {}. {advice}",
            self.left, self.needed
        )
    }
}

impl Purse {
    /// A run's `reason`, and an error's `code`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Balance => "out_of_credit",
            Self::Month => "monthly_budget",
            Self::Run => "budget_spent",
        }
    }
}
