//! The models that an administrator added, with their sealed keys, and the choice of the default.

mod failures;
pub mod keys;
pub mod peek;
mod prices;
#[cfg(test)]
mod tests;

use serde_json::json;
use sqlx::FromRow;

use super::{Actor, KeyRow, Store, StoreError};
use crate::protocol::ids::{UserId, now_millis};
use crate::protocol::models::ModelSettings;
use crate::protocol::operations::AuditAction;

/// One of the server's stored models.
#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct ModelRow {
    pub id: String,
    pub settings: ModelSettings,
    pub sealed_key: Option<String>,
}

/// What the database holds about the models that one user can call.
#[derive(Default)]
pub struct StoredModels {
    /// The server's models, with the newest first.
    pub models: Vec<ModelRow>,
    /// The user's own keys, with the newest first.
    pub keys: Vec<KeyRow>,
    /// When the price list was updated, if it has been.
    pub prices_updated_at: Option<i64>,
}

impl Store {
    /// Adds a model, or returns false if its id is taken. The model named by `default` becomes the
    /// default, unless another has been chosen.
    pub async fn add_model(
        &self,
        by: &Actor,
        model: &ModelRow,
        default: Option<&str>,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;

        let inserted = sqlx::query(
            "INSERT INTO models (id, settings, sealed_key, saved_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (id) DO NOTHING",
        )
        .bind(&model.id)
        .bind(&model.settings)
        .bind(&model.sealed_key)
        .bind(now_millis())
        .execute(&mut *transaction)
        .await?;
        if inserted.rows_affected() == 0 {
            return Ok(false);
        }

        // A model of this id may once have been in the settings file, and been chosen then.
        sqlx::query("DELETE FROM default_models WHERE user_id = '' AND model = $1")
            .bind(&model.id)
            .execute(&mut *transaction)
            .await?;

        if let Some(default) = default {
            sqlx::query(
                "INSERT INTO default_models (user_id, model, priority)
                 SELECT '', $1, COALESCE(MIN(priority), 0) - 1
                 FROM default_models WHERE user_id = ''
                 ON CONFLICT (user_id, model) DO NOTHING",
            )
            .bind(default)
            .execute(&mut *transaction)
            .await?;
        }

        let entry = by.did(AuditAction::ModelAdded, &model.id);
        entry
            .with(json!({"hasKey": model.sealed_key.is_some()}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Replaces a model's settings and key, or returns false if it no longer equals `old`. The
    /// audit trail gets the names of the changed `fields`, and never their values.
    pub async fn replace_model(
        &self,
        by: &Actor,
        old: &ModelRow,
        new: &ModelRow,
        fields: &[&str],
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;

        let current: Option<ModelRow> = sqlx::query_as("SELECT * FROM models WHERE id = $1")
            .bind(&old.id)
            .fetch_optional(&mut *transaction)
            .await?;
        if current.as_ref() != Some(old) {
            return Ok(false);
        }

        sqlx::query("UPDATE models SET settings = $2, sealed_key = $3 WHERE id = $1")
            .bind(&old.id)
            .bind(&new.settings)
            .bind(&new.sealed_key)
            .execute(&mut *transaction)
            .await?;

        let entry = by.did(AuditAction::ModelChanged, &old.id);
        entry
            .with(json!({"fields": fields}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Deletes a model, and members' keys for it. A member's own model of the same id stays.
    pub async fn delete_model(&self, by: &Actor, id: &str) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        for sql in [
            "DELETE FROM models WHERE id = $1",
            "DELETE FROM user_keys WHERE model = $1 AND settings IS NULL",
            "DELETE FROM default_models WHERE user_id = '' AND model = $1",
        ] {
            sqlx::query(sql).bind(id).execute(&mut *transaction).await?;
        }

        let entry = by.did(AuditAction::ModelRemoved, id);
        entry.write(&mut *transaction).await?;

        Ok(transaction.commit().await?)
    }

    /// Makes one of the server's models the default.
    pub async fn make_default_model(&self, by: &Actor, id: &str) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        sqlx::query(
            "INSERT INTO default_models (user_id, model, priority)
             SELECT '', $1, COALESCE(MAX(priority), 0) + 1 FROM default_models WHERE user_id = ''
             ON CONFLICT (user_id, model) DO UPDATE SET priority = excluded.priority",
        )
        .bind(id)
        .execute(&mut *transaction)
        .await?;

        let entry = by.did(AuditAction::ModelDefaultChanged, id);
        entry.write(&mut *transaction).await?;

        Ok(transaction.commit().await?)
    }

    /// Lists the ids of the models that were made the default, the latest first: the server's
    /// models, or a user's own.
    pub async fn default_models(&self, user: Option<&UserId>) -> Result<Vec<String>, StoreError> {
        let ids = sqlx::query_scalar(
            "SELECT model FROM default_models WHERE user_id = $1 ORDER BY priority DESC, model",
        )
        .bind(user.map_or("", UserId::as_str))
        .fetch_all(&self.readers)
        .await?;
        Ok(ids)
    }

    /// Reads the stored models and a user's keys. It is one query, because every metered call asks.
    pub async fn models(&self, user: Option<&UserId>) -> Result<StoredModels, StoreError> {
        let query = sqlx::query(
            "SELECT id, user_id, model, settings, sealed_key, saved_at, 'key' AS kind
             FROM user_keys WHERE user_id = $1
             UNION ALL
             SELECT '', '', id, settings, sealed_key, saved_at, 'model' FROM models
             UNION ALL
             SELECT '', '', '', NULL, NULL, updated_at, 'prices' FROM price_list
             ORDER BY id DESC, saved_at DESC, model",
        )
        .bind(user.map_or("", UserId::as_str));
        let rows = self.with_timeout(query.fetch_all(&self.readers)).await?;

        let mut stored = StoredModels::default();
        for row in &rows {
            let shared = SharedColumns::from_row(row)?;
            match (shared.kind.as_str(), shared.settings) {
                ("model", Some(settings)) => stored.models.push(ModelRow {
                    id: shared.model,
                    settings,
                    sealed_key: shared.sealed_key,
                }),
                ("prices", _) => stored.prices_updated_at = Some(shared.saved_at),
                _ => stored.keys.push(KeyRow::from_row(row)?),
            }
        }

        Ok(stored)
    }
}

/// A row of [`Store::models`]'s query, whose `kind` says which table it is from.
#[derive(FromRow)]
struct SharedColumns {
    kind: String,
    model: String,
    settings: Option<ModelSettings>,
    sealed_key: Option<String>,
    saved_at: i64,
}
