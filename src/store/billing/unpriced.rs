//! Calls to a model that has no price. No budget in dollars can hold them, so they are bounded in tokens.

use sqlx::Row;

use super::ledger;
use crate::protocol::runs::RunInput;
use crate::store::{CommitError, Db, Hold, Payer, Refusal, json};

/// The most tokens that calls with no price may use. `None` sets no bound.
#[derive(Clone, Copy, Debug)]
pub struct TokenCaps {
    pub run: Option<u32>,
    /// For each member, on the server's keys.
    pub month: Option<u32>,
}

/// Gives the output limit that the caps leave. Where someone has chosen a bound in dollars, the call is refused instead.
pub(crate) async fn judge(
    db: &mut Db,
    run: &str,
    hold: &Hold,
    now: i64,
) -> Result<i64, CommitError> {
    let needs_price = || Refusal::Unpriced(hold.estimate.model.clone());
    let caps = hold.token_caps.ok_or_else(needs_price)?;

    let query = sqlx::query(
        "SELECT input, user_id, monthly_budget FROM runs JOIN users ON users.id = user_id WHERE runs.id = $1",
    );
    let row = query
        .bind(run)
        .fetch_optional(&mut *db)
        .await?
        .ok_or_else(needs_price)?;
    let on_server_key = hold.payer != Payer::OwnKey;
    let month_is_chosen =
        on_server_key && row.try_get::<Option<i64>, _>("monthly_budget")?.is_some();

    if hold.payer == Payer::Credits
        || month_is_chosen
        || json::<RunInput>(&row, "input")?.budget.is_some()
    {
        return Err(needs_price().into());
    }

    let query = sqlx::query_as(
        "SELECT (SELECT CAST(COALESCE(SUM(input + output + cache_read + cache_write), 0) AS BIGINT) FROM ledger
                 WHERE channel_id = $1 AND cost IS NULL),
                (SELECT CAST(COALESCE(SUM(input + output + cache_read + cache_write), 0) AS BIGINT) FROM ledger
                 WHERE user_id = $2 AND at >= $3 AND payer <> 'own_key' AND cost IS NULL)",
    );
    let query = query
        .bind(run)
        .bind(row.try_get::<String, _>("user_id")?)
        .bind(ledger::start_of_month(now));
    let (in_run, in_month): (i64, i64) = query.fetch_one(db).await?;

    let mut output = *hold.output.end();
    let least = output.min(*hold.output.start());
    let bounds = [
        (
            caps.month.filter(|_| on_server_key),
            in_month,
            "unpriced_monthly_tokens",
        ),
        (caps.run, in_run, "unpriced_run_tokens"),
    ];
    for (cap, used, setting) in bounds {
        let Some(cap) = cap else { continue };

        let left = i64::from(cap) - used - hold.estimate.tokens.input;
        if left < least {
            return Err(Refusal::TokensSpent {
                model: hold.estimate.model.clone(),
                cap,
                setting,
            }
            .into());
        }

        output = output.min(left);
    }

    Ok(output)
}
