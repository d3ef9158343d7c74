//! Writes to the ledger, which is only ever added to.
//!
//! A balance changes only in the transaction that writes the entry which explains the change.

use chrono::{DateTime, Datelike, NaiveTime};
use serde_json::json;
use sqlx::{AnyConnection, FromRow};

use crate::protocol::billing::EntryKind;
use crate::protocol::ids::{CallId, ChannelId, Digest, EntryId, Micros, UserId};
use crate::protocol::log::{Tokens, Usage, UsageSource};
use crate::protocol::operations::AuditAction;
use crate::store::db::columns::Flag;
use crate::store::{Actor, CommitError, Idempotency, Payer, Refusal, Store, StoreError};

/// A user's money.
#[derive(FromRow)]
pub struct Account {
    pub balance: Micros,
    /// What is set aside for the user's calls on the server's keys.
    pub held: Micros,
    pub monthly_budget: Option<Micros>,
}

/// Where a call was made, and who pays for it. Holds and ledger entries both have these columns.
#[derive(FromRow)]
pub struct CallSource {
    channel_id: ChannelId,
    user_id: Option<UserId>,
    payer: Payer,
    pub step: Option<String>,
}

/// The ledger's entry for a call, or for its correction.
#[derive(FromRow)]
pub struct CallEntry {
    pub call_id: CallId,
    pub at: i64,
    #[sqlx(flatten)]
    pub source: CallSource,
    pub model: String,
    pub purpose: String,
    #[sqlx(flatten, try_from = "TokenColumns")]
    pub tokens: Tokens,
    /// What the call cost, if its price is known.
    pub cost: Option<Micros>,
    /// What the entry did to the user's balance.
    pub amount: Micros,
    #[sqlx(try_from = "Flag")]
    pub estimated: bool,
}

/// The ledger's four columns of token counts.
#[derive(FromRow)]
pub struct TokenColumns {
    input: i64,
    output: i64,
    cache_read: i64,
    cache_write: i64,
}

impl From<TokenColumns> for Tokens {
    fn from(columns: TokenColumns) -> Self {
        Self {
            input: columns.input,
            output: columns.output,
            cache_read: columns.cache_read,
            cache_write: columns.cache_write,
        }
    }
}

/// A call or a correction that is about to be written to the ledger.
struct Charge<'a> {
    kind: EntryKind,
    call: &'a CallId,
    source: &'a CallSource,
    usage: &'a Usage,
    /// What an earlier entry for the call could not take from the balance, in micros.
    unpaid: i64,
}

impl Account {
    /// Returns the part of the balance that no call holds, in micros.
    fn available(&self) -> i64 {
        (self.balance.0 - self.held.0).max(0)
    }
}

pub async fn account(db: &mut AnyConnection, user: &UserId) -> sqlx::Result<Account> {
    sqlx::query_as(
        "SELECT balance, monthly_budget,
                (SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM holds
                 WHERE user_id = $1 AND payer <> 'own_key') AS held
         FROM users WHERE id = $1",
    )
    .bind(user)
    .fetch_one(db)
    .await
}

/// Returns the first moment of the calendar month that `now` is in, in UTC.
pub fn start_of_month(now: i64) -> i64 {
    let first_day = DateTime::from_timestamp_millis(now)
        .and_then(|now| now.date_naive().with_day(1))
        .unwrap_or_default();
    first_day
        .and_time(NaiveTime::MIN)
        .and_utc()
        .timestamp_millis()
}

/// Returns what the user's calls on the server's keys have cost this month.
pub async fn spent_this_month(
    db: &mut AnyConnection,
    user: &UserId,
    now: i64,
) -> sqlx::Result<Micros> {
    sqlx::query_scalar(
        "SELECT CAST(COALESCE(SUM(cost), 0) AS BIGINT) FROM ledger
         WHERE user_id = $1 AND at >= $2 AND payer <> 'own_key'",
    )
    .bind(user)
    .bind(start_of_month(now))
    .fetch_one(db)
    .await
}

/// Ends a call's hold, charges the call, and returns where it was made.
///
/// If the hold is gone, the call has been settled already. Then this at most corrects its estimate,
/// and returns `None`.
pub async fn settle(
    db: &mut AnyConnection,
    call: &CallId,
    usage: &Usage,
    now: i64,
) -> sqlx::Result<Option<CallSource>> {
    let Some(source) = delete_hold(db, call).await? else {
        correct_estimate(db, call, Some(usage), now).await?;
        return Ok(None);
    };

    let charge = Charge {
        kind: EntryKind::Call,
        call,
        source: &source,
        usage,
        unpaid: 0,
    };
    write_charge(db, charge, now).await?;
    Ok(Some(source))
}

/// Ends the hold of a call that the provider never accepted. If the call has been settled by its
/// estimate meanwhile, that charge is taken back.
pub async fn release(db: &mut AnyConnection, call: &CallId, now: i64) -> sqlx::Result<()> {
    if delete_hold(db, call).await?.is_none() {
        correct_estimate(db, call, None, now).await?;
    }
    Ok(())
}

async fn delete_hold(db: &mut AnyConnection, call: &CallId) -> sqlx::Result<Option<CallSource>> {
    let mut deleted = sqlx::query_as(
        "DELETE FROM holds WHERE id = $1 RETURNING channel_id, user_id, payer, step",
    )
    .bind(call)
    .fetch_all(db)
    .await?;
    Ok(deleted.pop())
}

/// Corrects a call that was settled by its estimate, unless it has been corrected before. `actual`
/// is `None` for a call that never took place.
async fn correct_estimate(
    db: &mut AnyConnection,
    call: &CallId,
    actual: Option<&Usage>,
    now: i64,
) -> sqlx::Result<()> {
    let entries: Vec<CallEntry> = sqlx::query_as("SELECT * FROM ledger WHERE call_id = $1")
        .bind(call)
        .fetch_all(&mut *db)
        .await?;
    let [earlier] = &entries[..] else {
        return Ok(());
    };

    let (tokens, cost, estimated) = match actual {
        Some(usage) => (usage.tokens, usage.cost_micros, usage.estimated),
        None => (Tokens::default(), Some(Micros(0)), false),
    };
    let is_same_estimate = estimated && tokens == earlier.tokens;
    if !earlier.estimated || is_same_estimate {
        return Ok(());
    }

    let difference = Usage {
        model: earlier.model.clone(),
        purpose: earlier.purpose.clone(),
        tokens: tokens.minus(earlier.tokens),
        cost_micros: cost
            .zip(earlier.cost)
            .map(|(cost, earlier)| Micros(cost.0 - earlier.0)),
        source: UsageSource::Meter,
        estimated,
    };
    let charge = Charge {
        kind: EntryKind::Correction,
        call,
        source: &earlier.source,
        usage: &difference,
        // What the estimate could not take, the correction must not give back.
        unpaid: earlier.cost.unwrap_or_default().0 + earlier.amount.0,
    };
    write_charge(db, charge, now).await
}

/// Writes a ledger entry, and updates the user's balance and the channel's spending to match.
async fn write_charge(db: &mut AnyConnection, charge: Charge<'_>, now: i64) -> sqlx::Result<()> {
    let Charge { source, usage, .. } = charge;
    let cost = usage.cost_micros.unwrap_or_default();

    let mut amount = Micros(0);
    if source.payer == Payer::Credits
        && let Some(user) = &source.user_id
    {
        // A call that cost more than its hold takes no money that others hold, and never more than
        // there is.
        let available = account(db, user).await?.available();
        amount = Micros(-(cost.0 + charge.unpaid).min(available));
        add_to_balance(db, user, amount).await?;
    }

    sqlx::query("UPDATE channels SET spent = spent + $2 WHERE id = $1")
        .bind(&source.channel_id)
        .bind(cost)
        .execute(&mut *db)
        .await?;

    sqlx::query(
        "INSERT INTO ledger (id, at, kind, user_id, amount, call_id, channel_id, payer, step, model,
                             purpose, cost, estimated, input, output, cache_read, cache_write)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)",
    )
    .bind(EntryId::generate())
    .bind(now)
    .bind(charge.kind)
    .bind(&source.user_id)
    .bind(amount)
    .bind(charge.call)
    .bind(&source.channel_id)
    .bind(source.payer)
    .bind(&source.step)
    // An outside client chooses this name, and PostgreSQL's TEXT cannot hold a NUL.
    .bind(usage.model.replace('\0', ""))
    .bind(&usage.purpose)
    .bind(usage.cost_micros)
    .bind(Flag(usage.estimated))
    .bind(usage.tokens.input)
    .bind(usage.tokens.output)
    .bind(usage.tokens.cache_read)
    .bind(usage.tokens.cache_write)
    .execute(db)
    .await?;
    Ok(())
}

async fn add_to_balance(db: &mut AnyConnection, user: &UserId, amount: Micros) -> sqlx::Result<()> {
    sqlx::query("UPDATE users SET balance = balance + $2 WHERE id = $1")
        .bind(user)
        .bind(amount)
        .execute(db)
        .await?;
    Ok(())
}

impl Store {
    /// Adds credit to a user's balance, or takes it back if `amount` is negative. A repeated
    /// request changes nothing more.
    pub async fn grant_credit(
        &self,
        by: &Actor,
        user: &UserId,
        amount: Micros,
        note: Option<String>,
        idempotency: Option<&Idempotency>,
    ) -> Result<(), CommitError> {
        let mut transaction = self.begin_exclusive().await?;

        if let Some(Idempotency { key, request }) = idempotency {
            let earlier: Option<Digest> = sqlx::query_scalar(
                "SELECT request_hash FROM ledger WHERE granted_by = $1 AND idempotency_key = $2",
            )
            .bind(&by.user)
            .bind(key)
            .fetch_optional(&mut *transaction)
            .await?;
            match earlier {
                Some(earlier) if earlier == *request => return Ok(()),
                Some(_) => return Err(Refusal::KeyReused.into()),
                None => {}
            }
        }

        let available = account(&mut transaction, user).await?.available();
        if available + amount.0 < 0 {
            return Err(Refusal::Overdrawn(Micros(available)).into());
        }

        let now = self.now(&mut *transaction).await?;
        add_to_balance(&mut transaction, user, amount).await?;
        sqlx::query(
            "INSERT INTO ledger (id, at, kind, user_id, amount, granted_by, note, idempotency_key,
                                 request_hash)
             VALUES ($1, $2, 'grant', $3, $4, $5, $6, $7, $8)",
        )
        .bind(EntryId::generate())
        .bind(now)
        .bind(user)
        .bind(amount)
        .bind(&by.user)
        .bind(&note)
        .bind(idempotency.map(|given| &given.key))
        .bind(idempotency.map(|given| &given.request))
        .execute(&mut *transaction)
        .await?;

        let entry = by.did(AuditAction::BudgetCreditsGranted, user);
        entry
            .with(json!({"micros": amount, "note": note}))
            .write(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    /// Sets a user's own monthly budget. With `None`, the server's default applies.
    pub async fn set_monthly_budget(
        &self,
        by: &Actor,
        user: &UserId,
        budget: Option<Micros>,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        sqlx::query("UPDATE users SET monthly_budget = $2 WHERE id = $1")
            .bind(user)
            .bind(budget)
            .execute(&mut *transaction)
            .await?;

        let entry = by.did(AuditAction::BudgetChanged, user);
        entry
            .with(json!({"monthlyBudgetMicros": budget}))
            .write(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }
}
