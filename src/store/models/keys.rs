//! Users' own provider keys, which are stored sealed.

use serde_json::json;
use sqlx::FromRow;

use crate::protocol::ids::{KeyId, UserId};
use crate::protocol::models::ModelSettings;
use crate::protocol::operations::AuditAction;
use crate::store::{Actor, Store, StoreError};

/// A user's key for one model.
#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct KeyRow {
    pub id: KeyId,
    #[sqlx(rename = "user_id")]
    pub user: UserId,
    pub model: String,
    /// The settings of the user's own model, or `None` if the model is the server's.
    pub settings: Option<ModelSettings>,
    pub sealed_key: String,
    pub saved_at: i64,
}

impl Store {
    /// Stores a key, in place of any that the user had for the same model.
    pub async fn save_key(&self, by: &Actor, key: &KeyRow) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        sqlx::query(
            "INSERT INTO user_keys (id, user_id, model, settings, sealed_key, saved_at)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (user_id, model) DO UPDATE
             SET id = excluded.id, settings = excluded.settings, sealed_key = excluded.sealed_key,
                 saved_at = excluded.saved_at",
        )
        .bind(&key.id)
        .bind(&key.user)
        .bind(&key.model)
        .bind(&key.settings)
        .bind(&key.sealed_key)
        .bind(key.saved_at)
        .execute(&mut *transaction)
        .await?;

        let entry = by.did(AuditAction::KeySaved, &key.user);
        entry
            .with(json!({"model": key.model}))
            .write(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    /// Lists one user's keys, or everybody's, newest first.
    pub async fn keys(&self, user: Option<&UserId>) -> Result<Vec<KeyRow>, StoreError> {
        let query = match user {
            Some(user) => {
                sqlx::query_as("SELECT * FROM user_keys WHERE user_id = $1 ORDER BY id DESC")
                    .bind(user)
            }
            None => sqlx::query_as("SELECT * FROM user_keys ORDER BY id DESC"),
        };
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Counts the members who have a key of their own for one of the server's models.
    pub async fn count_member_keys(&self, model: &str) -> Result<i64, StoreError> {
        let count = sqlx::query_scalar(
            "SELECT COUNT(*) FROM user_keys WHERE model = $1 AND settings IS NULL",
        )
        .bind(model)
        .fetch_one(&self.readers)
        .await?;
        Ok(count)
    }

    /// Deletes a user's key. Returns false if they have no such key.
    pub async fn delete_key(&self, by: &Actor, key: &KeyId) -> Result<bool, StoreError> {
        let user = &by.user;
        let mut transaction = self.begin().await?;

        sqlx::query(
            "DELETE FROM default_models
             WHERE user_id = $1
               AND model IN (SELECT model FROM user_keys WHERE user_id = $1 AND id = $2)",
        )
        .bind(user)
        .bind(key)
        .execute(&mut *transaction)
        .await?;

        let mut deleted: Vec<String> = sqlx::query_scalar(
            "DELETE FROM user_keys WHERE user_id = $1 AND id = $2 RETURNING model",
        )
        .bind(user)
        .bind(key)
        .fetch_all(&mut *transaction)
        .await?;
        let Some(model) = deleted.pop() else {
            return Ok(false);
        };

        let entry = by.did(AuditAction::KeyRemoved, user);
        entry
            .with(json!({"model": model}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Replaces a sealed secret wherever it is stored. One that has been changed meanwhile stays as
    /// it is.
    pub async fn reseal(&self, old: &str, new: &str) -> Result<(), StoreError> {
        for sql in [
            "UPDATE user_keys SET sealed_key = $2 WHERE sealed_key = $1",
            "UPDATE models SET sealed_key = $2 WHERE sealed_key = $1",
            "UPDATE git_credentials SET sealed_key = $2 WHERE sealed_key = $1",
            "UPDATE git_credentials SET sealed_refresh_token = $2 WHERE sealed_refresh_token = $1",
            "UPDATE identities SET sealed_refresh_token = $2 WHERE sealed_refresh_token = $1",
            "UPDATE mail SET sealed_body = $2 WHERE sealed_body = $1",
            "UPDATE webhooks SET sealed_key = $2 WHERE sealed_key = $1",
        ] {
            sqlx::query(sql)
                .bind(old)
                .bind(new)
                .execute(&self.writer)
                .await?;
        }
        Ok(())
    }
}
