//! Bounds calls to a model that has no price. No budget in dollars can hold them, so they are
//! bounded in tokens.

use sqlx::{AnyConnection, FromRow};

use super::ledger;
use crate::protocol::ids::{ChannelId, Micros, UserId};
use crate::protocol::runs::RunInput;
use crate::store::{CommitError, Hold, Payer, Refusal};

/// The most tokens that calls with no price may use. `None` sets no bound.
#[derive(Clone, Copy, Debug)]
pub struct TokenCaps {
    /// The cap for one run.
    pub run: Option<u32>,
    /// The cap for one member in a month, on the server's keys.
    pub month: Option<u32>,
}

/// The budgets in dollars that someone may have chosen for a run or its user.
#[derive(FromRow)]
struct ChosenBudgets {
    user_id: UserId,
    input: RunInput,
    monthly_budget: Option<Micros>,
}

/// Returns the limit on output tokens that the caps leave for a call.
///
/// If someone has chosen a bound in dollars, the call is refused instead.
pub async fn output_limit(
    db: &mut AnyConnection,
    run: &ChannelId,
    hold: &Hold,
    now: i64,
) -> Result<i64, CommitError> {
    let needs_price = || Refusal::Unpriced(hold.estimate.model.clone());
    let caps = hold.token_caps.ok_or_else(needs_price)?;
    let on_server_key = hold.payer != Payer::OwnKey;

    let chosen: ChosenBudgets = sqlx::query_as(
        "SELECT input, user_id, monthly_budget FROM runs JOIN users ON users.id = user_id
         WHERE runs.id = $1",
    )
    .bind(run)
    .fetch_optional(&mut *db)
    .await?
    .ok_or_else(needs_price)?;

    let has_monthly_budget = on_server_key && chosen.monthly_budget.is_some();
    if hold.payer == Payer::Credits || has_monthly_budget || chosen.input.budget.is_some() {
        return Err(needs_price().into());
    }

    let (used_in_run, used_in_month): (i64, i64) = sqlx::query_as(
        "SELECT (SELECT CAST(COALESCE(SUM(input + output + cache_read + cache_write), 0) AS BIGINT)
                 FROM ledger WHERE channel_id = $1 AND cost IS NULL),
                (SELECT CAST(COALESCE(SUM(input + output + cache_read + cache_write), 0) AS BIGINT)
                 FROM ledger
                 WHERE user_id = $2 AND at >= $3 AND payer <> 'own_key' AND cost IS NULL)",
    )
    .bind(run)
    .bind(&chosen.user_id)
    .bind(ledger::start_of_month(now))
    .fetch_one(db)
    .await?;

    let mut limit = *hold.output.end();
    if on_server_key && let Some(cap) = caps.month {
        limit = limit.min(output_left(
            hold,
            cap,
            used_in_month,
            "unpriced_monthly_tokens",
        )?);
    }
    if let Some(cap) = caps.run {
        limit = limit.min(output_left(hold, cap, used_in_run, "unpriced_run_tokens")?);
    }
    Ok(limit)
}

/// Returns how many output tokens one cap leaves, or refuses if that is too few to be worth a call.
fn output_left(hold: &Hold, cap: u32, used: i64, setting: &'static str) -> Result<i64, Refusal> {
    let left = i64::from(cap) - used - hold.estimate.tokens.input;
    let least = *hold.output.start().min(hold.output.end());

    if left < least {
        return Err(Refusal::TokensSpent {
            model: hold.estimate.model.clone(),
            cap,
            setting,
        });
    }
    Ok(left)
}
