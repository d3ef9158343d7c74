//! Webhooks, and their deliveries. The commit that ends a run or makes it wait adds those, so none can be lost.

use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;

use crate::limits;
use crate::protocol::ids::{DeliveryId, WebhookId};
use crate::protocol::log::Summary;
use crate::protocol::operations::{
    DeliveryState, Notification, Occasion, RunNotice, Webhook, WebhookDelivery,
};
use crate::protocol::runs::RunKind;
use crate::protocol::text::to_json;
use crate::store::{AFTER_EVERY_ID, Db, Store, StoreError, id, json};

/// A delivery that this process alone is to try now.
pub struct Attempt {
    pub id: DeliveryId,
    /// From 1.
    pub number: i64,
    pub body: String,
}

/// A webhook that has deliveries due.
pub struct Receiver {
    pub id: WebhookId,
    pub url: String,
    pub sealed_key: String,
}

/// For a run that has just come to the status in its summary.
pub(crate) async fn announce(
    db: &mut Db,
    run: &str,
    summary: &Summary,
    now: i64,
) -> Result<(), StoreError> {
    let Some(occasion) = Occasion::of(summary.status) else {
        return Ok(());
    };

    let query = sqlx::query(
        "SELECT webhooks.id, events, kind, project_id, email FROM webhooks, runs JOIN users ON users.id = user_id WHERE runs.id = $1",
    );
    for row in query.bind(run).fetch_all(&mut *db).await? {
        if !json::<Vec<Occasion>>(&row, "events")?.contains(&occasion) {
            continue;
        }

        let kind: RunKind = crate::store::from_word(&row, "kind")?;
        let notice = RunNotice {
            run_id: run.to_owned().into(),
            project_id: row
                .try_get::<Option<String>, _>("project_id")?
                .map(Into::into),
            user: row.try_get("email")?,
            status: summary.status,
            reason: summary.reason.clone().filter(|_| kind != RunKind::Mirror),
            kind,
            cost_micros: summary.usage().cost_micros,
            quote_micros: summary
                .quote
                .as_ref()
                .filter(|_| occasion == Occasion::Waiting)
                .map(|quote| quote.cost_micros),
        };

        add_delivery(
            db,
            &id(&row, "id")?,
            &Notification::new(occasion, now, Some(notice)),
            now,
        )
        .await?;
    }

    Ok(())
}

/// None if there is no such webhook.
async fn add_delivery(
    db: &mut Db,
    webhook: &WebhookId,
    body: &Notification,
    now: i64,
) -> Result<Option<WebhookDelivery>, StoreError> {
    let query = sqlx::query(
        "INSERT INTO deliveries (id, webhook_id, body, attempts, due_at, created_at)
         SELECT $1, id, $3, 0, $4, $4 FROM webhooks WHERE id = $2 RETURNING *",
    );
    let query = query
        .bind(DeliveryId::generate().to_string())
        .bind(webhook.as_str())
        .bind(to_json(body))
        .bind(now);
    query.fetch_all(db).await?.first().map(delivery).transpose()
}

impl Store {
    /// False if the server has as many as it may.
    pub async fn add_webhook(&self, new: &Webhook, sealed_key: &str) -> Result<bool, StoreError> {
        let mut transaction = self.begin_alone().await?;
        let query = sqlx::query(
            "INSERT INTO webhooks (id, url, events, sealed_key, created_at)
             SELECT $1, $2, $3, $4, $5 WHERE (SELECT COUNT(*) FROM webhooks) < $6",
        );
        let query = query
            .bind(new.id.as_str())
            .bind(new.url.as_str())
            .bind(to_json(&new.events))
            .bind(sealed_key);
        let added = query
            .bind(new.created_at)
            .bind(limits::WEBHOOKS)
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;

        Ok(added.rows_affected() > 0)
    }

    /// Newest first, each with its sealed secret.
    pub async fn webhooks(&self) -> Result<Vec<(Webhook, String)>, StoreError> {
        let rows = sqlx::query("SELECT * FROM webhooks ORDER BY id DESC")
            .fetch_all(&self.readers)
            .await?;
        let webhook = |row: &AnyRow| {
            let url = row.try_get("url")?;
            let created_at = row.try_get("created_at")?;
            let webhook = Webhook {
                id: id(row, "id")?,
                url,
                events: json(row, "events")?,
                secret: None,
                created_at,
            };

            Ok((webhook, row.try_get("sealed_key")?))
        };

        rows.iter().map(webhook).collect()
    }

    pub async fn delete_webhook(&self, id: &WebhookId) -> Result<bool, StoreError> {
        let delete = |sql| sqlx::query(sql).bind(id.as_str()).execute(&self.writer);
        let found = delete("DELETE FROM webhooks WHERE id = $1")
            .await?
            .rows_affected()
            > 0;
        delete("DELETE FROM deliveries WHERE webhook_id = $1").await?;
        Ok(found)
    }

    pub async fn ping_webhook(
        &self,
        id: &WebhookId,
    ) -> Result<Option<WebhookDelivery>, StoreError> {
        let now = self.now(&self.readers).await?;
        add_delivery(
            &mut *self.writer.acquire().await?,
            id,
            &Notification::new(Occasion::Ping, now, None),
            now,
        )
        .await
    }

    pub async fn deliveries(
        &self,
        webhook: &WebhookId,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<WebhookDelivery>, StoreError> {
        let query = sqlx::query(
            "SELECT * FROM deliveries WHERE webhook_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        );
        let query = query
            .bind(webhook.as_str())
            .bind(before.unwrap_or(AFTER_EVERY_ID))
            .bind(limit as i64);
        query
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(delivery)
            .collect()
    }

    pub async fn due_receivers(&self) -> Result<Vec<Receiver>, StoreError> {
        self.in_time(async {
            let query = sqlx::query(
                "SELECT * FROM webhooks WHERE EXISTS (SELECT 1 FROM deliveries WHERE webhook_id = webhooks.id AND due_at <= $1)",
            );
            let rows = query.bind(self.now(&self.readers).await?).fetch_all(&self.readers).await?;
            let receiver = |row: &AnyRow| {
                Ok(Receiver { id: id(row, "id")?, url: row.try_get("url")?, sealed_key: row.try_get("sealed_key")? })
            };

            rows.iter().map(receiver).collect()
        })
        .await
    }

    /// The longest due. Each is due again after `lease`, unless its attempt is noted before.
    pub async fn claim_deliveries(
        &self,
        webhook: &WebhookId,
        lease: Duration,
    ) -> Result<Vec<Attempt>, StoreError> {
        self.in_time(async {
            // The outer condition is judged again under the row's lock, so two nodes never take the same one.
            let query = sqlx::query(
                "UPDATE deliveries SET due_at = $2 + $3, attempts = attempts + 1 WHERE due_at <= $2 AND id IN
                     (SELECT id FROM deliveries WHERE webhook_id = $1 AND due_at <= $2 ORDER BY due_at LIMIT $4)
                 RETURNING id, attempts, body",
            );
            let query =
                query.bind(webhook.as_str()).bind(self.now(&self.readers).await?).bind(lease.as_millis() as i64);
            let attempt = |row: &AnyRow| {
                Ok(Attempt { id: id(row, "id")?, number: row.try_get("attempts")?, body: row.try_get("body")? })
            };

            query.bind(limits::DELIVERIES_AT_ONCE).fetch_all(&self.writer).await?.iter().map(attempt).collect()
        })
        .await
    }

    /// With no `pause`, there is no further attempt.
    pub async fn note_attempt(
        &self,
        attempt: &Attempt,
        fault: Option<String>,
        pause: Option<Duration>,
    ) -> Result<(), StoreError> {
        self.in_time(async {
            let now = self.now(&self.readers).await?;
            let query = sqlx::query(
                "UPDATE deliveries SET fault = $3, due_at = $4 WHERE id = $1 AND attempts = $2",
            );
            let query = query
                .bind(attempt.id.as_str())
                .bind(attempt.number)
                .bind(fault);
            query
                .bind(pause.map(|pause| now + pause.as_millis() as i64))
                .execute(&self.writer)
                .await?;

            Ok(())
        })
        .await
    }

    pub async fn forget_old_deliveries(&self) -> Result<(), StoreError> {
        let query = sqlx::query(
            "DELETE FROM deliveries WHERE created_at < $1 AND (due_at IS NULL OR webhook_id NOT IN (SELECT id FROM webhooks))",
        );
        let before = self.now(&self.readers).await? - limits::DELIVERY_LIFE.as_millis() as i64;
        Ok(query.bind(before).execute(&self.writer).await.map(drop)?)
    }
}

fn delivery(row: &AnyRow) -> Result<WebhookDelivery, StoreError> {
    let next_attempt_at: Option<i64> = row.try_get("due_at")?;
    let fault: Option<String> = row.try_get("fault")?;
    let state = match (next_attempt_at, &fault) {
        (Some(_), _) => DeliveryState::Pending,
        (None, None) => DeliveryState::Delivered,
        (None, Some(_)) => DeliveryState::Failed,
    };

    let attempts = row.try_get("attempts")?;
    let created_at = row.try_get("created_at")?;
    Ok(WebhookDelivery {
        id: id(row, "id")?,
        body: json(row, "body")?,
        state,
        attempts,
        next_attempt_at,
        fault,
        created_at,
    })
}
