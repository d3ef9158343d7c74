//! Decides which model answers a message that names none.

use super::catalog::Catalog;
use super::{ModelError, Models};
use crate::protocol::ids::UserId;
use crate::store::StoreError;

impl Models {
    /// Returns the id of the default model: the one that the settings name, or else the server's
    /// only one, or else the latest choice that still exists.
    ///
    /// On a server with no model, it is one of the user's own: their latest choice, or the first.
    pub(super) async fn default_id(
        &self,
        catalog: &Catalog,
        user: Option<&UserId>,
    ) -> Result<Option<String>, StoreError> {
        if let Some(id) = &self.config.default_model {
            return Ok(Some(id.clone()));
        }

        match catalog.server_ids.as_slice() {
            [] => {
                let choices = self.store.default_models(user).await?;
                let chosen = choices.iter().find_map(|id| catalog.find(id));
                Ok(chosen.or(catalog.models.first()).map(|row| row.id.clone()))
            }
            [only] => Ok(Some(only.clone())),
            server_ids => {
                let choices = self.store.default_models(None).await?;
                Ok(choices.into_iter().find(|id| server_ids.contains(id)))
            }
        }
    }

    /// Returns whether a model is the default in the server's own catalog.
    pub(super) async fn is_default(&self, catalog: &Catalog, id: &str) -> Result<bool, StoreError> {
        let default = self.default_id(catalog, None).await?;
        Ok(default.as_deref() == Some(id))
    }

    /// Refuses to make a model the default while the settings name another.
    pub(super) fn check_may_be_default(&self, id: &str) -> Result<(), ModelError> {
        match &self.config.default_model {
            Some(default) if default != id => Err(ModelError::InSettings(format!(
                "the setting `default_model` makes `{default}` the default. \
                 Change or remove it there, and restart the server"
            ))),
            _ => Ok(()),
        }
    }
}
