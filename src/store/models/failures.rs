//! The latest failures of calls to each model, which administrators see.

use sqlx::FromRow;

use crate::limits;
use crate::protocol::ids::UserId;
use crate::protocol::operations::ModelFailure;
use crate::store::db::DAY_MILLIS;
use crate::store::{Store, StoreError};

#[derive(FromRow)]
struct FailureRow {
    model: String,
    /// The address of the key's owner, or `None` for the server's key.
    email: Option<String>,
    reason: String,
    message: String,
    failed_at: i64,
}

impl Store {
    /// Stores a failure in place of the last one with the same model, key and reason, and deletes
    /// those that are older than a day.
    pub async fn save_model_failure(
        &self,
        model: &str,
        key_owner: Option<&UserId>,
        reason: &str,
        message: &str,
    ) -> Result<(), StoreError> {
        self.with_timeout(async {
            let now = self.now(&self.readers).await?;
            sqlx::query(
                "INSERT INTO model_failures (model, key_owner, reason, message, failed_at)
                 VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (model, key_owner, reason)
                 DO UPDATE SET message = excluded.message, failed_at = excluded.failed_at",
            )
            .bind(model)
            .bind(key_owner.map_or("", UserId::as_str))
            .bind(reason)
            .bind(message)
            .bind(now)
            .execute(&self.writer)
            .await?;

            sqlx::query("DELETE FROM model_failures WHERE failed_at <= $1")
                .bind(now - DAY_MILLIS)
                .execute(&self.writer)
                .await?;
            Ok(())
        })
        .await
    }

    /// Lists the last day's failures, the latest first.
    pub async fn model_failures(&self) -> Result<Vec<ModelFailure>, StoreError> {
        let now = self.now(&self.readers).await?;
        let rows: Vec<FailureRow> = sqlx::query_as(
            "SELECT model, email, reason, message, failed_at
             FROM model_failures LEFT JOIN users ON users.id = key_owner
             WHERE failed_at > $1
             ORDER BY failed_at DESC LIMIT $2",
        )
        .bind(now - DAY_MILLIS)
        .bind(limits::LIST_PAGE as i64)
        .fetch_all(&self.readers)
        .await?;

        let failures = rows.into_iter().map(|row| ModelFailure {
            model: row.model,
            key_owner: row.email,
            reason: row.reason,
            message: row.message,
            failed_at: row.failed_at,
        });
        Ok(failures.collect())
    }
}
