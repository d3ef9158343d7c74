//! Models that an administrator added, with their keys sealed, and the choice of the default one.

pub mod keys;

use std::path::Path;

use sqlx::{AnyConnection, Connection, Row};

use self::keys::key_row;
use super::{CONNECT_TIME, KeyRow, Store, StoreError, json, sqlite_url, within};
use crate::protocol::ids::{UserId, now_millis};
use crate::protocol::models::ModelSettings;
use crate::protocol::text::to_json;

/// PostgreSQL's code for a table that does not exist.
const UNDEFINED_TABLE: &str = "42P01";

#[derive(Clone, Debug, PartialEq)]
pub struct ModelRow {
    pub id: String,
    pub settings: ModelSettings,
    pub sealed_key: Option<String>,
}

impl Store {
    /// Adds a model, or gives false if its id is taken. `default` becomes the default unless another has been chosen.
    pub async fn add_model(
        &self,
        model: &ModelRow,
        default: Option<&str>,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_alone().await?;

        let query = sqlx::query(
            "INSERT INTO models (id, settings, sealed_key, saved_at) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO NOTHING",
        );
        let query = query.bind(model.id.as_str()).bind(to_json(&model.settings));
        let query = query.bind(model.sealed_key.clone()).bind(now_millis());
        if query.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }

        // A model of this id may once have been in the settings file, and been chosen then.
        let query = sqlx::query("DELETE FROM default_models WHERE user_id = '' AND model = $1");
        query
            .bind(model.id.as_str())
            .execute(&mut *transaction)
            .await?;

        if let Some(default) = default {
            let query = sqlx::query(
                "INSERT INTO default_models (user_id, model, priority)
                 SELECT '', $1, COALESCE(MIN(priority), 0) - 1 FROM default_models WHERE user_id = ''
                 ON CONFLICT (user_id, model) DO NOTHING",
            );
            query.bind(default).execute(&mut *transaction).await?;
        }

        transaction.commit().await?;
        Ok(true)
    }

    /// Replaces a model's settings and key, or gives false if it is no longer as `old` has it.
    pub async fn replace_model(&self, old: &ModelRow, new: &ModelRow) -> Result<bool, StoreError> {
        let mut transaction = self.begin_alone().await?;

        let query = sqlx::query("SELECT settings, sealed_key FROM models WHERE id = $1")
            .bind(old.id.as_str());
        let Some(row) = query.fetch_optional(&mut *transaction).await? else {
            return Ok(false);
        };

        let current = ModelRow {
            id: old.id.clone(),
            settings: json(&row, "settings")?,
            sealed_key: row.try_get("sealed_key")?,
        };
        if current != *old {
            return Ok(false);
        }

        let query = sqlx::query("UPDATE models SET settings = $2, sealed_key = $3 WHERE id = $1");
        let query = query
            .bind(old.id.as_str())
            .bind(to_json(&new.settings))
            .bind(new.sealed_key.clone());
        query.execute(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Deletes a model, and members' keys for it. A member's own model of the same id stays.
    pub async fn delete_model(&self, id: &str) -> Result<(), StoreError> {
        let mut transaction = self.begin_alone().await?;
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
        let query = sqlx::query(
            "INSERT INTO default_models (user_id, model, priority)
             SELECT '', $1, COALESCE(MAX(priority), 0) + 1 FROM default_models WHERE user_id = ''
             ON CONFLICT (user_id, model) DO UPDATE SET priority = excluded.priority",
        );
        query.bind(id).execute(&self.writer).await?;
        Ok(())
    }

    /// Lists the ids that were made the default, the latest first: of the server's models, or of a user's own.
    pub async fn default_models(&self, user: Option<&UserId>) -> Result<Vec<String>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT model FROM default_models WHERE user_id = $1 ORDER BY priority DESC, model",
        );
        Ok(query
            .bind(user.map_or("", UserId::as_str))
            .fetch_all(&self.readers)
            .await?)
    }

    /// Reads the ids of the stored models from a SQLite file, without making or migrating it.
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

        match within(CONNECT_TIME, read).await {
            Err(sqlx::Error::Database(error))
                if error.code().as_deref() == Some(UNDEFINED_TABLE) =>
            {
                Ok(Vec::new())
            }
            ids => Ok(ids?),
        }
    }

    /// With the user's own keys, in one query, since every metered call asks. Of each, the one added last comes first.
    pub async fn models(
        &self,
        user: Option<&UserId>,
    ) -> Result<(Vec<ModelRow>, Vec<KeyRow>), StoreError> {
        let query = sqlx::query(
            "SELECT id, user_id, model, settings, sealed_key, saved_at FROM user_keys WHERE user_id = $1
             UNION ALL SELECT '', '', id, settings, sealed_key, saved_at FROM models ORDER BY id DESC, saved_at DESC, model",
        );
        let mut models = Vec::new();
        let mut keys = Vec::new();

        for row in self
            .in_time(
                query
                    .bind(user.map_or("", UserId::as_str))
                    .fetch_all(&self.readers),
            )
            .await?
        {
            if row.try_get::<String, _>("id")?.is_empty() {
                let id = row.try_get("model")?;
                let sealed_key = row.try_get("sealed_key")?;
                models.push(ModelRow {
                    id,
                    settings: json(&row, "settings")?,
                    sealed_key,
                });
            } else {
                keys.push(key_row(&row)?);
            }
        }

        Ok((models, keys))
    }
}
