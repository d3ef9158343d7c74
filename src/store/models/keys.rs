//! Users' own provider keys, sealed.

use sqlx::Row;
use sqlx::any::AnyRow;

use crate::protocol::ids::{KeyId, UserId};
use crate::protocol::models::ModelSettings;
use crate::protocol::text::to_json;
use crate::store::{Store, StoreError, id};

#[derive(Clone, Debug, PartialEq)]
pub struct KeyRow {
    pub id: KeyId,
    pub user: UserId,
    pub model: String,
    /// None if the model is the server's.
    pub settings: Option<ModelSettings>,
    pub sealed_key: String,
    pub saved_at: i64,
}

impl Store {
    /// Replaces the user's key for the same model.
    pub async fn save_key(&self, key: &KeyRow) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT INTO user_keys (id, user_id, model, settings, sealed_key, saved_at) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (user_id, model) DO UPDATE
             SET id = excluded.id, settings = excluded.settings, sealed_key = excluded.sealed_key, saved_at = excluded.saved_at",
        );
        let query = query
            .bind(key.id.as_str())
            .bind(key.user.as_str())
            .bind(key.model.as_str());
        let query = query
            .bind(key.settings.as_ref().map(to_json))
            .bind(key.sealed_key.as_str())
            .bind(key.saved_at);
        query.execute(&self.writer).await?;

        Ok(())
    }

    /// One user's or everybody's, newest first.
    pub async fn keys(&self, user: Option<&UserId>) -> Result<Vec<KeyRow>, StoreError> {
        let query = match user {
            Some(user) => {
                sqlx::query("SELECT * FROM user_keys WHERE user_id = $1 ORDER BY id DESC")
                    .bind(user.as_str())
            }
            None => sqlx::query("SELECT * FROM user_keys ORDER BY id DESC"),
        };
        query
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(key_row)
            .collect()
    }

    /// Counts the members who have a key of their own for one of the server's models.
    pub async fn count_member_keys(&self, model: &str) -> Result<i64, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT COUNT(*) FROM user_keys WHERE model = $1 AND settings IS NULL",
        );
        Ok(query.bind(model).fetch_one(&self.readers).await?)
    }

    /// False if the user has no such key.
    pub async fn delete_key(&self, user: &UserId, key: &KeyId) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;

        let query = sqlx::query(
            "DELETE FROM default_models
             WHERE user_id = $1 AND model IN (SELECT model FROM user_keys WHERE user_id = $1 AND id = $2)",
        );
        query
            .bind(user.as_str())
            .bind(key.as_str())
            .execute(&mut *transaction)
            .await?;

        let query = sqlx::query("DELETE FROM user_keys WHERE user_id = $1 AND id = $2");
        let deleted = query
            .bind(user.as_str())
            .bind(key.as_str())
            .execute(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(deleted.rows_affected() > 0)
    }

    /// A user's key, a model's, a git token or a webhook's secret. One that was replaced meanwhile stays as it is.
    pub async fn reseal(&self, old: &str, new: &str) -> Result<(), StoreError> {
        for sql in [
            "UPDATE user_keys SET sealed_key = $2 WHERE sealed_key = $1",
            "UPDATE models SET sealed_key = $2 WHERE sealed_key = $1",
            "UPDATE git_credentials SET sealed_key = $2 WHERE sealed_key = $1",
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

pub(crate) fn key_row(row: &AnyRow) -> Result<KeyRow, StoreError> {
    let settings: Option<String> = row.try_get("settings")?;
    Ok(KeyRow {
        id: id(row, "id")?,
        user: id(row, "user_id")?,
        model: row.try_get("model")?,
        settings: settings.as_deref().map(serde_json::from_str).transpose()?,
        sealed_key: row.try_get("sealed_key")?,
        saved_at: row.try_get("saved_at")?,
    })
}
