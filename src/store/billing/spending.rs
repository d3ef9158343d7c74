//! Reads of the ledger: a user's standing and entries, a run's calls, and usage by the day.

use indexmap::IndexMap;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::ledger::{self, Account};
use crate::protocol::billing::{LedgerEntry, ReceiptLine, Spend, UsageRow};
use crate::protocol::ids::{CallId, ChannelId, Micros, UserId};
use crate::protocol::log::{Tokens, Usage, UsageSource, UsageTotal};
use crate::store::{AFTER_EVERY_ID, Store, StoreError, flag, from_word, id};

impl Store {
    /// With what was spent on the server's keys this month.
    pub async fn account(&self, user: &UserId) -> Result<(Account, Micros), StoreError> {
        let mut db = self.readers.acquire().await?;
        let now = self.now(&mut *db).await?;
        Ok((
            ledger::account(&mut *db, user.as_str()).await?,
            ledger::spent_this_month(&mut *db, user.as_str(), now).await?,
        ))
    }

    /// Newest first.
    pub async fn ledger(
        &self,
        user: &UserId,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<LedgerEntry>, StoreError> {
        let query = sqlx::query(
            "SELECT * FROM ledger WHERE user_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        );
        let rows = query
            .bind(user.as_str())
            .bind(before.unwrap_or(AFTER_EVERY_ID))
            .bind(limit as i64)
            .fetch_all(&self.readers)
            .await?;

        let entry = |row: &AnyRow| {
            Ok(LedgerEntry {
                id: id(row, "id")?,
                at: row.try_get("at")?,
                kind: from_word(row, "kind")?,
                amount_micros: Micros(row.try_get("amount")?),
                cost_micros: row.try_get::<Option<i64>, _>("cost")?.map(Micros),
                run_id: row.try_get("channel_id")?,
                model: row.try_get("model")?,
                note: row.try_get("note")?,
            })
        };

        rows.iter().map(entry).collect()
    }

    /// All zero for a channel that does not exist yet.
    pub async fn spend(&self, channel: &ChannelId) -> Result<Spend, StoreError> {
        let query = sqlx::query_as(
            "SELECT budget, spent, (SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM holds WHERE channel_id = $1) FROM channels WHERE id = $1",
        );
        let (budget, spent, held): (Option<i64>, i64, i64) = query
            .bind(channel.as_str())
            .fetch_optional(&self.readers)
            .await?
            .unwrap_or_default();
        Ok(Spend {
            budget_micros: budget.map(Micros),
            spent_micros: Micros(spent),
            held_micros: Micros(held),
        })
    }

    /// Oldest first, each with its correction.
    pub async fn calls(&self, channel: &ChannelId) -> Result<Vec<ReceiptLine>, StoreError> {
        let query =
            sqlx::query("SELECT * FROM ledger WHERE channel_id = $1 ORDER BY call_id, kind")
                .bind(channel.as_str());
        let mut lines: IndexMap<CallId, ReceiptLine> = IndexMap::new();

        for row in query.fetch_all(&self.readers).await? {
            let Usage {
                model,
                purpose,
                tokens,
                cost_micros,
                estimated,
                ..
            } = usage(&row)?;

            let id = id::<CallId>(&row, "call_id")?;
            let first = ReceiptLine {
                id: id.clone(),
                at: row.try_get("at")?,
                step: row.try_get("step")?,
                model,
                purpose,
                usage: UsageTotal::default(),
                charged_micros: Micros(0),
            };

            let line = lines.entry(id).or_insert(first);
            line.usage = UsageTotal {
                estimated,
                ..line.usage.plus(UsageTotal {
                    tokens,
                    cost_micros,
                    estimated,
                })
            };

            line.charged_micros.0 -= row.try_get::<i64, _>("amount")?;
        }

        Ok(lines.into_values().collect())
    }

    /// Of one user or of everybody, oldest first.
    pub async fn usage(
        &self,
        user: Option<&UserId>,
        time: std::ops::Range<i64>,
    ) -> Result<Vec<UsageRow>, StoreError> {
        let query = sqlx::query(
            "SELECT at / 86400000 AS day, email, model, purpose, COUNT(CASE WHEN kind = 'call' THEN 1 END) AS calls,
                    COUNT(CASE WHEN kind = 'call' AND cost IS NULL THEN 1 END) AS unpriced,
                    CAST(SUM(input) AS BIGINT) AS input, CAST(SUM(output) AS BIGINT) AS output, CAST(SUM(cache_read) AS BIGINT) AS cache_read,
                    CAST(SUM(cache_write) AS BIGINT) AS cache_write, CAST(COALESCE(SUM(cost), 0) AS BIGINT) AS cost, CAST(SUM(amount) AS BIGINT) AS amount
             FROM ledger LEFT JOIN users ON users.id = user_id WHERE kind <> 'grant' AND at >= $1 AND at < $2 AND ($3 = '' OR user_id = $3)
             GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4",
        );
        let rows = query
            .bind(time.start)
            .bind(time.end)
            .bind(user.map_or("", UserId::as_str))
            .fetch_all(&self.readers)
            .await?;

        let read = |row: &AnyRow| {
            Ok(UsageRow {
                day: row.try_get::<i64, _>("day")? * crate::store::DAY_MILLIS,
                user: row.try_get("email")?,
                model: row.try_get("model")?,
                purpose: row.try_get("purpose")?,
                calls: row.try_get("calls")?,
                tokens: tokens(row)?,
                cost_micros: Micros(row.try_get("cost")?),
                unpriced_calls: row.try_get("unpriced")?,
                charged_micros: Micros(-row.try_get::<i64, _>("amount")?),
            })
        };

        rows.iter().map(read).collect()
    }
}

pub(crate) fn usage(row: &AnyRow) -> sqlx::Result<Usage> {
    Ok(Usage {
        model: row.try_get("model")?,
        purpose: row.try_get("purpose")?,
        tokens: tokens(row)?,
        cost_micros: row.try_get::<Option<i64>, _>("cost")?.map(Micros),
        source: UsageSource::Meter,
        estimated: flag(row, "estimated")?,
    })
}

fn tokens(row: &AnyRow) -> sqlx::Result<Tokens> {
    Ok(Tokens {
        input: row.try_get("input")?,
        output: row.try_get("output")?,
        cache_read: row.try_get("cache_read")?,
        cache_write: row.try_get("cache_write")?,
    })
}
