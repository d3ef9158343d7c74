//! Webhooks and their deliveries.
//!
//! A delivery is queued by the commit that ends a run or makes it wait, so none can be lost.

use std::time::Duration;

use serde_json::json;
use sqlx::{AnyConnection, FromRow};

use crate::limits;
use crate::protocol::ids::{DeliveryId, ProjectId, WebhookId};
use crate::protocol::operations::{
    AuditAction, DeliveryState, Notification, RunNotice, Webhook, WebhookDelivery, WebhookEvent,
};
use crate::protocol::runs::RunKind;
use crate::protocol::text::to_json;
use crate::store::db::columns::Json;
use crate::store::db::{AFTER_EVERY_ID, millis};
use crate::store::log::context::CommitContext;
use crate::store::{Actor, CommitError, Store, StoreError};

/// A delivery that this process alone should try now.
#[derive(FromRow)]
pub struct DeliveryAttempt {
    pub id: DeliveryId,
    /// Which attempt this is, counting from 1.
    #[sqlx(rename = "attempts")]
    pub number: i64,
    pub body: String,
}

/// A webhook that has deliveries due.
#[derive(FromRow)]
pub struct WebhookTarget {
    pub id: WebhookId,
    pub url: String,
    pub sealed_key: String,
}

#[derive(FromRow)]
struct WebhookRow {
    id: WebhookId,
    url: String,
    events: Json<Vec<WebhookEvent>>,
    sealed_key: String,
    created_at: i64,
}

/// A webhook, with what a notice says about one run.
#[derive(FromRow)]
struct WebhookAndRun {
    webhook_id: WebhookId,
    events: Json<Vec<WebhookEvent>>,
    kind: RunKind,
    project_id: Option<ProjectId>,
    email: String,
}

#[derive(FromRow)]
struct DeliveryRow {
    id: DeliveryId,
    body: Notification,
    attempts: i64,
    due_at: Option<i64>,
    fault: Option<String>,
    created_at: i64,
}

impl From<DeliveryRow> for WebhookDelivery {
    fn from(row: DeliveryRow) -> Self {
        Self {
            id: row.id,
            body: row.body,
            state: DeliveryState::of(row.due_at, row.fault.as_deref()),
            attempts: row.attempts,
            next_attempt_at: row.due_at,
            fault: row.fault,
            created_at: row.created_at,
        }
    }
}

impl CommitContext<'_> {
    /// Queues a delivery for each webhook that wants the status which was just appended.
    pub async fn queue_webhook_deliveries(&mut self) -> Result<(), CommitError> {
        let summary = self.update_summary().await?.unwrap_or_default();
        let Some(occasion) = WebhookEvent::for_status(summary.status) else {
            return Ok(());
        };
        let quote_micros = match &summary.quote {
            Some(quote) if occasion == WebhookEvent::Waiting => Some(quote.cost_micros),
            _ => None,
        };

        let rows: Vec<WebhookAndRun> = sqlx::query_as(
            "SELECT webhooks.id AS webhook_id, events, kind, project_id, email
             FROM webhooks, runs JOIN users ON users.id = user_id
             WHERE runs.id = $1",
        )
        .bind(self.id)
        .fetch_all(&mut *self.db)
        .await?;

        for row in rows {
            if !row.events.0.contains(&occasion) {
                continue;
            }

            let reason = if row.kind == RunKind::Mirror {
                None
            } else {
                summary.reason.clone()
            };
            let notice = RunNotice {
                run_id: self.id.as_str().to_owned().into(),
                project_id: row.project_id,
                user: row.email,
                status: summary.status,
                reason,
                kind: row.kind,
                cost_micros: summary.usage().cost_micros,
                quote_micros,
            };
            let body = Notification::new(occasion, self.now, Some(notice));
            add_delivery(self.db, &row.webhook_id, &body, self.now).await?;
        }

        Ok(())
    }
}

/// Queues a delivery that is due at once. Returns `None` if there is no such webhook.
async fn add_delivery(
    db: &mut AnyConnection,
    webhook: &WebhookId,
    body: &Notification,
    now: i64,
) -> sqlx::Result<Option<WebhookDelivery>> {
    let mut rows: Vec<DeliveryRow> = sqlx::query_as(
        "INSERT INTO deliveries (id, webhook_id, body, attempts, due_at, created_at)
         SELECT $1, id, $3, 0, $4, $4 FROM webhooks WHERE id = $2
         RETURNING *",
    )
    .bind(DeliveryId::generate())
    .bind(webhook)
    .bind(body)
    .bind(now)
    .fetch_all(db)
    .await?;

    Ok(rows.pop().map(Into::into))
}

impl Store {
    /// Adds a webhook. Returns false if the server already has as many as it may.
    pub async fn add_webhook(
        &self,
        by: &Actor,
        webhook: &Webhook,
        sealed_key: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let inserted = sqlx::query(
            "INSERT INTO webhooks (id, url, events, sealed_key, created_at)
             SELECT $1, $2, $3, $4, $5 WHERE (SELECT COUNT(*) FROM webhooks) < $6",
        )
        .bind(&webhook.id)
        .bind(webhook.url.as_str())
        .bind(to_json(&webhook.events))
        .bind(sealed_key)
        .bind(webhook.created_at)
        .bind(limits::WEBHOOKS)
        .execute(&mut *transaction)
        .await?;
        if inserted.rows_affected() == 0 {
            return Ok(false);
        }

        // The rest of a webhook's address is often its secret.
        let url = url::Url::parse(&webhook.url).ok();
        let host = url.as_ref().and_then(url::Url::host_str);
        let entry = by.did(AuditAction::WebhookAdded, &webhook.id);
        entry
            .with(json!({"host": host}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Lists the webhooks, newest first, each with its sealed secret.
    pub async fn webhooks(&self) -> Result<Vec<(Webhook, String)>, StoreError> {
        let rows: Vec<WebhookRow> = sqlx::query_as("SELECT * FROM webhooks ORDER BY id DESC")
            .fetch_all(&self.readers)
            .await?;

        let webhooks = rows.into_iter().map(|row| {
            let webhook = Webhook {
                id: row.id,
                url: row.url,
                events: row.events.0,
                secret: None,
                created_at: row.created_at,
            };
            (webhook, row.sealed_key)
        });
        Ok(webhooks.collect())
    }

    /// Deletes a webhook and its deliveries. Returns false if there is no such webhook.
    pub async fn delete_webhook(&self, by: &Actor, id: &WebhookId) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let deleted = sqlx::query("DELETE FROM webhooks WHERE id = $1")
            .bind(id)
            .execute(&mut *transaction)
            .await?;
        if deleted.rows_affected() == 0 {
            return Ok(false);
        }

        sqlx::query("DELETE FROM deliveries WHERE webhook_id = $1")
            .bind(id)
            .execute(&mut *transaction)
            .await?;
        let entry = by.did(AuditAction::WebhookRemoved, id);
        entry.write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Queues a test delivery. Returns `None` if there is no such webhook.
    pub async fn ping_webhook(
        &self,
        id: &WebhookId,
    ) -> Result<Option<WebhookDelivery>, StoreError> {
        let now = self.now(&self.readers).await?;
        let body = Notification::new(WebhookEvent::Ping, now, None);
        let mut db = self.writer.acquire().await?;
        Ok(add_delivery(&mut db, id, &body, now).await?)
    }

    /// Lists a webhook's deliveries, newest first.
    pub async fn deliveries(
        &self,
        webhook: &WebhookId,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<WebhookDelivery>, StoreError> {
        let rows: Vec<DeliveryRow> = sqlx::query_as(
            "SELECT * FROM deliveries WHERE webhook_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        )
        .bind(webhook)
        .bind(before.unwrap_or(AFTER_EVERY_ID))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        Ok(rows.into_iter().map(Into::into).collect())
    }

    /// Lists the webhooks that have a delivery due.
    pub async fn due_webhooks(&self) -> Result<Vec<WebhookTarget>, StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let query = sqlx::query_as(
            "SELECT * FROM webhooks WHERE EXISTS (
                 SELECT 1 FROM deliveries WHERE webhook_id = webhooks.id AND due_at <= $1)",
        )
        .bind(now);

        Ok(self.with_timeout(query.fetch_all(&self.readers)).await?)
    }

    /// Claims those of a webhook's deliveries that have been due the longest. Each is due again
    /// after `lease`, unless its attempt is recorded before that.
    pub async fn claim_deliveries(
        &self,
        webhook: &WebhookId,
        lease: Duration,
    ) -> Result<Vec<DeliveryAttempt>, StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;

        // The outer `due_at` is checked again under the row's lock, so two nodes never claim the
        // same delivery.
        let query = sqlx::query_as(
            "UPDATE deliveries SET due_at = $2 + $3, attempts = attempts + 1
             WHERE due_at <= $2 AND id IN (
                 SELECT id FROM deliveries WHERE webhook_id = $1 AND due_at <= $2
                 ORDER BY due_at LIMIT $4)
             RETURNING id, attempts, body",
        )
        .bind(webhook)
        .bind(now)
        .bind(millis(lease))
        .bind(limits::CONCURRENT_DELIVERIES);

        Ok(self.with_timeout(query.fetch_all(&self.writer)).await?)
    }

    /// Records how an attempt went. With no `retry_after`, there is no further attempt.
    pub async fn record_attempt(
        &self,
        attempt: &DeliveryAttempt,
        fault: Option<String>,
        retry_after: Option<Duration>,
    ) -> Result<(), StoreError> {
        let now = self.with_timeout(self.now(&self.readers)).await?;
        let query = sqlx::query(
            "UPDATE deliveries SET fault = $3, due_at = $4 WHERE id = $1 AND attempts = $2",
        )
        .bind(&attempt.id)
        .bind(attempt.number)
        .bind(fault)
        .bind(retry_after.map(|pause| now + millis(pause)));

        self.with_timeout(query.execute(&self.writer)).await?;
        Ok(())
    }

    /// Deletes the old deliveries that are finished, or whose webhook is gone.
    pub async fn delete_old_deliveries(&self) -> Result<(), StoreError> {
        let now = self.now(&self.readers).await?;
        sqlx::query(
            "DELETE FROM deliveries
             WHERE created_at < $1
               AND (due_at IS NULL OR webhook_id NOT IN (SELECT id FROM webhooks))",
        )
        .bind(now - millis(limits::DELIVERY_RETENTION))
        .execute(&self.writer)
        .await?;
        Ok(())
    }
}
