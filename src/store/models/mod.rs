//! The models that an administrator added, with their sealed keys, and the choice of the default.

mod failures;
pub mod keys;
#[cfg(test)]
mod tests;

use std::path::Path;

use sqlx::{AnyConnection, Connection, FromRow};

use super::db::connect::{CONNECT_TIMEOUT, sqlite_url};
use super::db::timeout;
use super::{KeyRow, Store, StoreError};
use crate::protocol::ids::{UserId, now_millis};
use crate::protocol::models::ModelSettings;

/// PostgreSQL's code for a table that does not exist.
const UNDEFINED_TABLE: &str = "42P01";

/// One of the server's stored models.
#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct ModelRow {
    pub id: String,
    pub settings: ModelSettings,
    pub sealed_key: Option<String>,
}

impl Store {
    /// Adds a model, or returns false if its id is taken. The model named by `default` becomes the
    /// default, unless another has been chosen.
    pub async fn add_model(
        &self,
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

        transaction.commit().await?;
        Ok(true)
    }

    /// Replaces a model's settings and key, or returns false if it no longer equals `old`.
    pub async fn replace_model(&self, old: &ModelRow, new: &ModelRow) -> Result<bool, StoreError> {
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

        transaction.commit().await?;
        Ok(true)
    }

    /// Deletes a model, and members' keys for it. A member's own model of the same id stays.
    pub async fn delete_model(&self, id: &str) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        for sql in [
            "DELETE FROM models WHERE id = $1",
            "DELETE FROM user_keys WHERE model = $1 AND settings IS NULL",
            "DELETE FROM default_models WHERE user_id = '' AND model = $1",
        ] {
            sqlx::query(sql).bind(id).execute(&mut *transaction).await?;
        }

        Ok(transaction.commit().await?)
    }

    /// Makes one of the server's models the default.
    pub async fn make_default_model(&self, id: &str) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO default_models (user_id, model, priority)
             SELECT '', $1, COALESCE(MAX(priority), 0) + 1 FROM default_models WHERE user_id = ''
             ON CONFLICT (user_id, model) DO UPDATE SET priority = excluded.priority",
        )
        .bind(id)
        .execute(&self.writer)
        .await?;
        Ok(())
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

    /// Reads the ids of the stored models from a SQLite file, without creating or migrating it.
    pub async fn peek_model_ids_in_file(file: &Path) -> Result<Vec<String>, StoreError> {
        if !file.exists() {
            return Ok(Vec::new());
        }
        Self::peek_model_ids(&sqlite_url(file, "rw")).await
    }

    /// Reads the ids of the stored models from a database, without migrating it.
    pub async fn peek_model_ids(url: &str) -> Result<Vec<String>, StoreError> {
        sqlx::any::install_default_drivers();
        let read = async {
            let mut connection = AnyConnection::connect(url).await?;
            let ids = sqlx::query_scalar("SELECT id FROM models")
                .fetch_all(&mut connection)
                .await;
            connection.close().await?;
            ids
        };

        match timeout(CONNECT_TIMEOUT, read).await {
            Err(sqlx::Error::Database(error))
                if error.code().as_deref() == Some(UNDEFINED_TABLE) =>
            {
                Ok(Vec::new())
            }
            ids => Ok(ids?),
        }
    }

    /// Returns the server's stored models and the user's own keys, each with the newest first.
    ///
    /// It is one query, because every metered call asks.
    pub async fn models(
        &self,
        user: Option<&UserId>,
    ) -> Result<(Vec<ModelRow>, Vec<KeyRow>), StoreError> {
        let query = sqlx::query(
            "SELECT id, user_id, model, settings, sealed_key, saved_at, 0 AS is_model
             FROM user_keys WHERE user_id = $1
             UNION ALL
             SELECT '', '', id, settings, sealed_key, saved_at, 1 FROM models
             ORDER BY id DESC, saved_at DESC, model",
        )
        .bind(user.map_or("", UserId::as_str));
        let rows = self.with_timeout(query.fetch_all(&self.readers)).await?;

        let mut models = Vec::new();
        let mut keys = Vec::new();
        for row in &rows {
            let shared = ModelOrKey::from_row(row)?;
            match shared.settings {
                Some(settings) if shared.is_model == 1 => {
                    models.push(ModelRow {
                        id: shared.model,
                        settings,
                        sealed_key: shared.sealed_key,
                    });
                }
                _ => keys.push(KeyRow::from_row(row)?),
            }
        }

        Ok((models, keys))
    }
}

/// A row of [`Store::models`]'s query, which is either a model of the server's or a user's key.
#[derive(FromRow)]
struct ModelOrKey {
    is_model: i64,
    model: String,
    settings: Option<ModelSettings>,
    sealed_key: Option<String>,
}
