//! Writes to the ledger, which is only ever added to. A balance changes in the transaction of the entry that explains it.

use chrono::{DateTime, Datelike, NaiveTime};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::protocol::billing::EntryKind;
use crate::protocol::ids::{CallId, EntryId, Micros, UserId};
use crate::protocol::log::{Tokens, Usage};
use crate::store::{
    CommitError, Db, Idempotency, Payer, Refusal, Store, StoreError, digest, from_word, json, word,
};

pub struct Account {
    pub balance: Micros,
    /// For calls on the server's keys.
    pub held: Micros,
    pub monthly_budget: Option<Micros>,
}

/// Whose call it was.
struct Spender {
    channel: String,
    user: Option<String>,
    payer: Payer,
    step: Option<String>,
}

pub(crate) async fn account(db: &mut Db, user: &str) -> sqlx::Result<Account> {
    let query = sqlx::query_as(
        "SELECT balance, monthly_budget, (SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM holds WHERE user_id = $1 AND payer <> 'own_key')
         FROM users WHERE id = $1",
    );
    let (balance, monthly_budget, held): (i64, Option<i64>, i64) =
        query.bind(user).fetch_one(db).await?;
    Ok(Account {
        balance: Micros(balance),
        held: Micros(held),
        monthly_budget: monthly_budget.map(Micros),
    })
}

/// The first moment of the calendar month, in UTC.
pub(crate) fn start_of_month(now: i64) -> i64 {
    let first = DateTime::from_timestamp_millis(now)
        .and_then(|now| now.date_naive().with_day(1))
        .unwrap_or_default();
    first.and_time(NaiveTime::MIN).and_utc().timestamp_millis()
}

pub(crate) async fn spent_this_month(db: &mut Db, user: &str, now: i64) -> sqlx::Result<Micros> {
    let query = sqlx::query_scalar(
        "SELECT CAST(COALESCE(SUM(cost), 0) AS BIGINT) FROM ledger WHERE user_id = $1 AND at >= $2 AND payer <> 'own_key'",
    );
    query
        .bind(user)
        .bind(start_of_month(now))
        .fetch_one(db)
        .await
        .map(Micros)
}

/// Ends a hold, with no `usage` for a call that the provider never took up. Gives its step if this was its settlement.
/// A call that was settled by estimate meanwhile is corrected instead, once.
pub(crate) async fn settle(
    db: &mut Db,
    call: &CallId,
    usage: Option<&Usage>,
    now: i64,
) -> Result<Option<Option<String>>, StoreError> {
    let query =
        sqlx::query("DELETE FROM holds WHERE id = $1 RETURNING channel_id, user_id, payer, step")
            .bind(call.as_str());
    if let Some(spender) = query
        .fetch_all(&mut *db)
        .await?
        .first()
        .map(spender)
        .transpose()?
    {
        let Some(usage) = usage else { return Ok(None) };
        charge(db, EntryKind::Call, call, &spender, usage, 0, now).await?;
        return Ok(Some(spender.step));
    }

    let rows = sqlx::query("SELECT * FROM ledger WHERE call_id = $1")
        .bind(call.as_str())
        .fetch_all(&mut *db)
        .await?;
    let [row] = &rows[..] else { return Ok(None) };

    let earlier = super::spending::usage(row)?;
    let (tokens, cost) = usage.map_or((Tokens::default(), Some(Micros(0))), |usage| {
        (usage.tokens, usage.cost_micros)
    });

    if earlier.estimated
        && (tokens, usage.is_some_and(|usage| usage.estimated)) != (earlier.tokens, true)
    {
        let cost_micros = cost
            .zip(earlier.cost_micros)
            .map(|(cost, earlier)| Micros(cost.0 - earlier.0));
        let difference = Usage {
            tokens: tokens.minus(earlier.tokens),
            cost_micros,
            estimated: usage.is_some_and(|usage| usage.estimated),
            ..earlier
        };

        // What the estimate could not take, a correction does not give back.
        let unpaid =
            earlier.cost_micros.map_or(0, |cost| cost.0) + row.try_get::<i64, _>("amount")?;
        charge(
            db,
            EntryKind::Correction,
            call,
            &spender(row)?,
            &difference,
            unpaid,
            now,
        )
        .await?;
    }

    Ok(None)
}

/// A call that cost more than its hold takes no money that others hold, and never more than there is.
async fn charge(
    db: &mut Db,
    kind: EntryKind,
    call: &CallId,
    spender: &Spender,
    usage: &Usage,
    unpaid: i64,
    now: i64,
) -> sqlx::Result<()> {
    let cost = usage.cost_micros.map(|cost| cost.0);
    let mut amount = 0;

    if let Some(user) = spender
        .user
        .as_deref()
        .filter(|_| spender.payer == Payer::Credits)
    {
        let Account { balance, held, .. } = account(db, user).await?;
        amount = -(cost.unwrap_or(0) + unpaid).min((balance.0 - held.0).max(0));
        add_to_balance(db, user, amount).await?;
    }

    let query = sqlx::query("UPDATE channels SET spent = spent + $2 WHERE id = $1");
    query
        .bind(spender.channel.as_str())
        .bind(cost.unwrap_or(0))
        .execute(&mut *db)
        .await?;
    let query = sqlx::query(
        "INSERT INTO ledger (id, at, kind, user_id, amount, call_id, channel_id, payer, step, model, purpose, cost, estimated,
                             input, output, cache_read, cache_write)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)",
    );
    let query = query
        .bind(EntryId::generate().as_str())
        .bind(now)
        .bind(word(kind))
        .bind(spender.user.clone())
        .bind(amount);
    let query = query
        .bind(call.as_str())
        .bind(spender.channel.as_str())
        .bind(word(spender.payer))
        .bind(spender.step.clone());
    let query = query
        .bind(usage.model.replace('\0', ""))
        .bind(usage.purpose.as_str())
        .bind(cost)
        .bind(i64::from(usage.estimated));
    let Tokens {
        input,
        output,
        cache_read,
        cache_write,
    } = usage.tokens;

    query
        .bind(input)
        .bind(output)
        .bind(cache_read)
        .bind(cache_write)
        .execute(db)
        .await
        .map(drop)
}

async fn add_to_balance(db: &mut Db, user: &str, amount: i64) -> sqlx::Result<()> {
    sqlx::query("UPDATE users SET balance = balance + $2 WHERE id = $1")
        .bind(user)
        .bind(amount)
        .execute(db)
        .await
        .map(drop)
}

fn spender(row: &AnyRow) -> Result<Spender, StoreError> {
    Ok(Spender {
        channel: row.try_get("channel_id")?,
        user: row.try_get("user_id")?,
        payer: from_word(row, "payer")?,
        step: row.try_get("step")?,
    })
}

impl Store {
    /// A repeated request grants nothing more.
    pub async fn grant(
        &self,
        by: &UserId,
        user: &UserId,
        amount: Micros,
        note: Option<String>,
        key: Option<&Idempotency>,
    ) -> Result<(), CommitError> {
        let mut transaction = self.begin_alone().await?;
        if let Some(Idempotency { key, request }) = key {
            let query = sqlx::query(
                "SELECT request_hash FROM ledger WHERE granted_by = $1 AND idempotency_key = $2",
            );
            if let Some(row) = query
                .bind(by.as_str())
                .bind(key.as_str())
                .fetch_optional(&mut *transaction)
                .await?
            {
                return if digest(&row, "request_hash")? == *request {
                    Ok(())
                } else {
                    Err(Refusal::KeyReused.into())
                };
            }
        }

        let Account { balance, held, .. } = account(&mut *transaction, user.as_str()).await?;
        if amount.0 < 0 && balance.0 - held.0 + amount.0 < 0 {
            return Err(Refusal::Overdrawn(Micros((balance.0 - held.0).max(0))).into());
        }

        add_to_balance(&mut *transaction, user.as_str(), amount.0).await?;
        let query = sqlx::query(
            "INSERT INTO ledger (id, at, kind, user_id, amount, granted_by, note, idempotency_key, request_hash)
             VALUES ($1, $2, 'grant', $3, $4, $5, $6, $7, $8)",
        );
        let query = query
            .bind(EntryId::generate().as_str())
            .bind(self.now(&mut *transaction).await?)
            .bind(user.as_str())
            .bind(amount.0);
        let query = query
            .bind(by.as_str())
            .bind(note)
            .bind(key.map(|given| given.key.clone()));
        query
            .bind(key.map(|given| given.request.as_str().to_owned()))
            .execute(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    pub async fn set_monthly_budget(
        &self,
        user: &UserId,
        budget: Option<Micros>,
    ) -> Result<(), StoreError> {
        let query =
            sqlx::query("UPDATE users SET monthly_budget = $2 WHERE id = $1").bind(user.as_str());
        Ok(query
            .bind(budget.map(|budget| budget.0))
            .execute(&self.writer)
            .await
            .map(drop)?)
    }

    /// Schemas before 7 kept calls as JSON, which no SQL that both databases know can read. One that was never settled counts by its estimate.
    pub(crate) async fn adopt_old_calls(&self) -> Result<(), StoreError> {
        while sqlx::query("SELECT id FROM calls LIMIT 1")
            .fetch_optional(&self.readers)
            .await?
            .is_some()
        {
            let mut transaction = self.begin_alone().await?;
            let query = sqlx::query(
                "SELECT calls.*, run_id AS channel_id, user_id, 'server' AS payer FROM calls JOIN runs ON runs.id = run_id ORDER BY calls.id LIMIT 1000",
            );
            for row in query.fetch_all(&mut *transaction).await? {
                let call: CallId = crate::store::id(&row, "id")?;
                charge(
                    &mut *transaction,
                    EntryKind::Call,
                    &call,
                    &spender(&row)?,
                    &json(&row, "usage")?,
                    0,
                    row.try_get("started_at")?,
                )
                .await?;

                sqlx::query("DELETE FROM calls WHERE id = $1")
                    .bind(call.as_str())
                    .execute(&mut *transaction)
                    .await?;
            }

            transaction.commit().await?;
        }
        Ok(())
    }
}
