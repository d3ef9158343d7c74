//! Reads the ledger: a user's account and entries, a run's calls, and usage by the day.

use std::ops::Range;

use indexmap::IndexMap;
use sqlx::FromRow;

use super::ledger::{self, Account, CallEntry, TokenColumns};
use crate::protocol::billing::{EntryKind, LedgerEntry, ReceiptLine, Spend, UsageRow};
use crate::protocol::ids::{ChannelId, EntryId, Micros, UserId};
use crate::protocol::log::UsageTotal;
use crate::store::db::{AFTER_EVERY_ID, DAY_MILLIS};
use crate::store::{Store, StoreError};

#[derive(FromRow)]
struct EntryRow {
    id: EntryId,
    at: i64,
    kind: EntryKind,
    amount: Micros,
    cost: Option<Micros>,
    channel_id: Option<String>,
    model: Option<String>,
    note: Option<String>,
}

#[derive(Default, FromRow)]
struct SpendRow {
    budget: Option<Micros>,
    spent: Micros,
    held: Micros,
}

#[derive(FromRow)]
struct DailyUsageRow {
    /// Days since 1970, in UTC.
    day: i64,
    email: Option<String>,
    model: String,
    purpose: String,
    calls: i64,
    unpriced_calls: i64,
    #[sqlx(flatten)]
    tokens: TokenColumns,
    cost: Micros,
    amount: Micros,
}

impl Store {
    /// Returns a user's account, and what they have spent on the server's keys this month.
    pub async fn account(&self, user: &UserId) -> Result<(Account, Micros), StoreError> {
        let mut db = self.readers.acquire().await?;
        let now = self.now(&mut *db).await?;
        let account = ledger::account(&mut db, user).await?;
        let spent = ledger::spent_this_month(&mut db, user, now).await?;
        Ok((account, spent))
    }

    /// Lists a user's ledger entries, newest first.
    pub async fn ledger(
        &self,
        user: &UserId,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<LedgerEntry>, StoreError> {
        let rows: Vec<EntryRow> = sqlx::query_as(
            "SELECT * FROM ledger WHERE user_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        )
        .bind(user)
        .bind(before.unwrap_or(AFTER_EVERY_ID))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let entries = rows.into_iter().map(|row| LedgerEntry {
            id: row.id,
            at: row.at,
            kind: row.kind,
            amount_micros: row.amount,
            cost_micros: row.cost,
            run_id: row.channel_id,
            model: row.model,
            note: row.note,
        });
        Ok(entries.collect())
    }

    /// Returns a channel's budget and spending. All is zero for a channel that does not exist yet.
    pub async fn spend(&self, channel: &ChannelId) -> Result<Spend, StoreError> {
        let row: Option<SpendRow> = sqlx::query_as(
            "SELECT budget, spent,
                    (SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM holds
                     WHERE channel_id = $1) AS held
             FROM channels WHERE id = $1",
        )
        .bind(channel)
        .fetch_optional(&self.readers)
        .await?;

        let row = row.unwrap_or_default();
        Ok(Spend {
            budget_micros: row.budget,
            spent_micros: row.spent,
            held_micros: row.held,
        })
    }

    /// Lists a channel's calls, oldest first. Each line includes the call's correction.
    pub async fn calls(&self, channel: &ChannelId) -> Result<Vec<ReceiptLine>, StoreError> {
        let entries: Vec<CallEntry> =
            sqlx::query_as("SELECT * FROM ledger WHERE channel_id = $1 ORDER BY call_id, kind")
                .bind(channel)
                .fetch_all(&self.readers)
                .await?;

        let mut lines = IndexMap::new();
        for entry in entries {
            let line = lines.entry(entry.call_id.clone()).or_insert(ReceiptLine {
                id: entry.call_id,
                at: entry.at,
                step: entry.source.step,
                model: entry.model,
                purpose: entry.purpose,
                usage: UsageTotal::default(),
                charged_micros: Micros(0),
            });

            line.usage = line.usage.plus(UsageTotal {
                tokens: entry.tokens,
                cost_micros: entry.cost,
                estimated: entry.estimated,
            });
            // A correction comes last, and says whether the figures are still an estimate.
            line.usage.estimated = entry.estimated;
            line.charged_micros.0 -= entry.amount.0;
        }

        Ok(lines.into_values().collect())
    }

    /// Sums the calls of one user, or of everybody, by day, user, model and purpose. The oldest day
    /// comes first.
    pub async fn usage(
        &self,
        user: Option<&UserId>,
        time: Range<i64>,
    ) -> Result<Vec<UsageRow>, StoreError> {
        let rows: Vec<DailyUsageRow> = sqlx::query_as(
            "SELECT at / 86400000 AS day, email, model, purpose,
                    COUNT(CASE WHEN kind = 'call' THEN 1 END) AS calls,
                    COUNT(CASE WHEN kind = 'call' AND cost IS NULL THEN 1 END) AS unpriced_calls,
                    CAST(SUM(input) AS BIGINT) AS input,
                    CAST(SUM(output) AS BIGINT) AS output,
                    CAST(SUM(cache_read) AS BIGINT) AS cache_read,
                    CAST(SUM(cache_write) AS BIGINT) AS cache_write,
                    CAST(COALESCE(SUM(cost), 0) AS BIGINT) AS cost,
                    CAST(SUM(amount) AS BIGINT) AS amount
             FROM ledger LEFT JOIN users ON users.id = user_id
             WHERE kind <> 'grant' AND at >= $1 AND at < $2 AND ($3 = '' OR user_id = $3)
             GROUP BY 1, 2, 3, 4
             ORDER BY 1, 2, 3, 4",
        )
        .bind(time.start)
        .bind(time.end)
        .bind(user.map_or("", UserId::as_str))
        .fetch_all(&self.readers)
        .await?;

        let usage = rows.into_iter().map(|row| UsageRow {
            day: row.day * DAY_MILLIS,
            user: row.email,
            model: row.model,
            purpose: row.purpose,
            calls: row.calls,
            tokens: row.tokens.into(),
            cost_micros: row.cost,
            unpriced_calls: row.unpriced_calls,
            charged_micros: Micros(-row.amount.0),
        });
        Ok(usage.collect())
    }
}
