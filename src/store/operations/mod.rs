//! The queue and the failures, as an operator sees them.

pub mod webhooks;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::{DAY_MILLIS, Store, StoreError, from_word, id, json};
use crate::limits;
use crate::protocol::ids::UserId;
use crate::protocol::log::Summary;
use crate::protocol::operations::{ModelFailure, QueueDepth, RunTrace};

impl Store {
    pub async fn queue_depth(&self) -> Result<QueueDepth, StoreError> {
        let query = sqlx::query_as(
            "SELECT COUNT(CASE WHEN status = 'queued' THEN 1 END), COUNT(CASE WHEN status = 'running' THEN 1 END),
                    COUNT(CASE WHEN status = 'waiting' THEN 1 END), MIN(CASE WHEN status = 'queued' THEN created_at END)
             FROM jobs JOIN runs ON runs.id = run_id",
        );
        let (queued, running, waiting, oldest): (_, _, _, Option<i64>) =
            query.fetch_one(&self.readers).await?;
        let now = self.now(&self.readers).await?;

        Ok(QueueDepth {
            queued,
            running,
            waiting,
            oldest_millis: (now - oldest.unwrap_or(now)).max(0),
        })
    }

    pub async fn active_traces(&self) -> Result<Vec<RunTrace>, StoreError> {
        let query = sqlx::query(
            "SELECT runs.id, kind, email, status, summary, worker_id, runs.created_at, ended_at
             FROM jobs JOIN runs ON runs.id = run_id JOIN users ON users.id = user_id ORDER BY run_id LIMIT $1",
        );
        query
            .bind(limits::LIST_PAGE as i64)
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(trace)
            .collect()
    }

    /// How many runs of ours failed in the last day, and the latest of them. A mirror's failure is its own command's.
    pub async fn failures(&self) -> Result<(i64, Vec<RunTrace>), StoreError> {
        let query = sqlx::query(
            "SELECT runs.id, kind, email, status, summary, CAST(NULL AS TEXT) AS worker_id, runs.created_at, ended_at,
                    COUNT(*) OVER () AS total
             FROM runs JOIN users ON users.id = user_id
             WHERE status = 'failed' AND ended_at > $2 AND kind <> 'mirror' ORDER BY ended_at DESC LIMIT $1",
        );
        let query = query
            .bind(limits::LIST_PAGE as i64)
            .bind(self.now(&self.readers).await? - DAY_MILLIS);
        let rows = query.fetch_all(&self.readers).await?;

        Ok((
            rows.first().map_or(Ok(0), |row| row.try_get("total"))?,
            rows.iter().map(trace).collect::<Result<_, _>>()?,
        ))
    }

    /// Keeps a model's failure in place of the last one of its kind with that key, and drops those older than a day.
    pub async fn save_model_failure(
        &self,
        model: &str,
        key_owner: Option<&UserId>,
        reason: &str,
        message: &str,
    ) -> Result<(), StoreError> {
        self.in_time(async {
            let now = self.now(&self.readers).await?;

            let query = sqlx::query(
                "INSERT INTO model_failures (model, key_owner, reason, message, failed_at) VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (model, key_owner, reason)
                 DO UPDATE SET message = excluded.message, failed_at = excluded.failed_at",
            );
            let query = query.bind(model).bind(key_owner.map_or("", UserId::as_str));
            query.bind(reason).bind(message).bind(now).execute(&self.writer).await?;

            let query = sqlx::query("DELETE FROM model_failures WHERE failed_at <= $1");
            query.bind(now - DAY_MILLIS).execute(&self.writer).await?;
            Ok(())
        })
        .await
    }

    /// Lists the last day's failures of models, the latest first.
    pub async fn model_failures(&self) -> Result<Vec<ModelFailure>, StoreError> {
        let query = sqlx::query(
            "SELECT model, email, reason, message, failed_at FROM model_failures LEFT JOIN users ON users.id = key_owner
             WHERE failed_at > $2 ORDER BY failed_at DESC LIMIT $1",
        );
        let query = query
            .bind(limits::LIST_PAGE as i64)
            .bind(self.now(&self.readers).await? - DAY_MILLIS);
        query
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(model_failure)
            .collect()
    }
}

fn model_failure(row: &AnyRow) -> Result<ModelFailure, StoreError> {
    Ok(ModelFailure {
        model: row.try_get("model")?,
        key_owner: row.try_get("email")?,
        reason: row.try_get("reason")?,
        message: row.try_get("message")?,
        failed_at: row.try_get("failed_at")?,
    })
}

fn trace(row: &AnyRow) -> Result<RunTrace, StoreError> {
    Ok(RunTrace {
        id: id(row, "id")?,
        kind: super::from_word(row, "kind")?,
        user: row.try_get("email")?,
        status: from_word(row, "status")?,
        reason: json::<Summary>(row, "summary")?.reason,
        worker_id: row
            .try_get::<Option<String>, _>("worker_id")?
            .map(Into::into),
        created_at: row.try_get("created_at")?,
        ended_at: row.try_get("ended_at")?,
    })
}
