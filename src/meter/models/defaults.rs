//! Decides which model answers a message that names none.

use super::{ModelError, Models, Offer};
use crate::protocol::ids::UserId;
use crate::store::StoreError;

impl Models {
    /// Gives the id of the default model: the one in the settings, else the one that was made the default, else the
    /// only one. On a server with no model, it is the first of the user's own.
    pub(super) async fn default_id(
        &self,
        offer: &Offer,
        user: Option<&UserId>,
    ) -> Result<Option<String>, StoreError> {
        if let Some(id) = &self.config.default_model {
            return Ok(Some(id.clone()));
        }

        if offer.server_ids.is_empty() {
            let chosen = self.store.default_models(user).await?;
            let chosen = chosen.into_iter().find(|id| offer.find(id).is_some());
            return Ok(chosen.or_else(|| offer.rows.first().map(|row| row.id.clone())));
        }

        if let [only] = offer.server_ids.as_slice() {
            return Ok(Some(only.clone()));
        }

        let chosen = self.store.default_models(None).await?;
        Ok(chosen.into_iter().find(|id| offer.server_ids.contains(id)))
    }

    /// Refuses to make a model the default while the settings name another.
    pub(super) fn check_may_be_default(&self, id: &str) -> Result<(), ModelError> {
        match &self.config.default_model {
            Some(named) if named != id => Err(ModelError::InSettings(format!(
                "the setting `default_model` makes `{named}` the default. Change or remove it there, and restart the server"
            ))),
            _ => Ok(()),
        }
    }
}
