//! Models that an administrator added, with their keys sealed.

use sqlx::Row;

use super::{Store, StoreError, json};
use crate::protocol::{ModelSettings, now_millis, to_json};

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

    /// The one saved last comes first.
    pub async fn models(&self) -> Result<Vec<ModelRow>, StoreError> {
        let rows = sqlx::query("SELECT id, settings, sealed_key FROM models ORDER BY saved_at DESC, id")
            .fetch_all(&self.readers)
            .await?;
        rows.iter()
            .map(|row| {
                Ok(ModelRow {
                    id: row.try_get("id")?,
                    settings: json(row, "settings")?,
                    sealed_key: row.try_get("sealed_key")?,
                })
            })
            .collect()
    }
}
