//! Models that an administrator added, with their keys sealed.

use sqlx::Row;

use super::keys::key_row;
use super::{KeyRow, Store, StoreError, json};
use crate::protocol::{ModelSettings, UserId, now_millis, to_json};

#[derive(Clone, Debug, PartialEq)]
pub struct ModelRow {
    pub id: String,
    pub settings: ModelSettings,
    pub sealed_key: Option<String>,
}

impl Store {
    /// Replaces a model of the same id.
    pub async fn save_model(&self, model: &ModelRow) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT INTO models (id, settings, sealed_key, saved_at) VALUES ($1, $2, $3, $4) ON CONFLICT (id)
             DO UPDATE SET settings = excluded.settings, sealed_key = excluded.sealed_key, saved_at = excluded.saved_at",
        );
        let query = query
            .bind(model.id.as_str())
            .bind(to_json(&model.settings))
            .bind(model.sealed_key.clone())
            .bind(now_millis());
        query.execute(&self.writer).await?;
        Ok(())
    }

    /// With the user's own keys, in one query, since every metered call asks. Of each, the one saved last comes first.
    pub async fn models(&self, user: Option<&UserId>) -> Result<(Vec<ModelRow>, Vec<KeyRow>), StoreError> {
        let query = sqlx::query(
            "SELECT id, user_id, model, settings, sealed_key, saved_at FROM user_keys WHERE user_id = $1
             UNION ALL SELECT '', '', id, settings, sealed_key, saved_at FROM models ORDER BY id DESC, saved_at DESC, model",
        );
        let (mut models, mut keys) = (Vec::new(), Vec::new());
        for row in query.bind(user.map_or("", UserId::as_str)).fetch_all(&self.readers).await? {
            if row.try_get::<String, _>("id")?.is_empty() {
                let (id, sealed_key) = (row.try_get("model")?, row.try_get("sealed_key")?);
                models.push(ModelRow { id, settings: json(&row, "settings")?, sealed_key });
            } else {
                keys.push(key_row(&row)?);
            }
        }
        Ok((models, keys))
    }
}
