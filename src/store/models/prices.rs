//! The update to the built-in price list.

use serde_json::json;

use crate::protocol::models::PriceList;
use crate::protocol::operations::AuditAction;
use crate::protocol::text::to_json;
use crate::store::{Actor, Store, StoreError};

impl Store {
    /// Reads the update, if there is one.
    pub async fn price_list(&self) -> Result<Option<PriceList>, StoreError> {
        let query = sqlx::query_as("SELECT updated_at, as_of, models FROM price_list");
        let row: Option<(i64, i64, String)> = query.fetch_optional(&self.readers).await?;

        let Some((updated_at, as_of, models)) = row else {
            return Ok(None);
        };
        let models = serde_json::from_str(&models)?;
        Ok(Some(PriceList {
            updated_at,
            as_of,
            models,
        }))
    }

    /// Stores an update in place of any earlier one.
    pub async fn save_price_list(&self, by: &Actor, list: &PriceList) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        sqlx::query(
            "INSERT INTO price_list (id, updated_at, as_of, models) VALUES (1, $1, $2, $3)
             ON CONFLICT (id) DO UPDATE
             SET updated_at = excluded.updated_at, as_of = excluded.as_of,
                 models = excluded.models",
        )
        .bind(list.updated_at)
        .bind(list.as_of)
        .bind(to_json(&list.models))
        .execute(&mut *transaction)
        .await?;

        let entry = by.did(AuditAction::PricesUpdated, "prices");
        entry
            .with(json!({"differences": list.models.len()}))
            .write(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    /// Forgets the update.
    pub async fn delete_price_list(&self, by: &Actor) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query("DELETE FROM price_list");
        query.execute(&mut *transaction).await?;

        let entry = by.did(AuditAction::PricesReset, "prices");
        entry.write(&mut *transaction).await?;

        Ok(transaction.commit().await?)
    }
}
