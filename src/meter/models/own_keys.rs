//! Adds and lists users' own provider keys.

use super::catalog::{Catalog, keyless_row, same_model};
use super::keys::{own_key_binding, parse_key};
use super::trial::{Unchosen, try_key, try_model};
use super::{ModelError, Models};
use crate::limits;
use crate::llm::Provider;
use crate::protocol::ids::{KeyId, UserId, now_millis};
use crate::protocol::models::{ModelSettings, NewModel, is_account_header};
use crate::protocol::team::{NewKey, OwnKey};
use crate::store::{Actor, KeyRow, ModelRow, StoreError, User};

impl Models {
    /// Lists a user's own keys, and says of each whether it can still be used.
    pub async fn keys(&self, user: &UserId) -> Result<Vec<OwnKey>, StoreError> {
        let catalog = self.catalog(Some(user)).await?;

        let describe = |key: &KeyRow| OwnKey {
            id: key.id.clone(),
            model: key.model.clone(),
            usable: catalog
                .find(&key.model)
                .is_some_and(|model| self.open_own_key(key, &model.settings).is_ok()),
            saved_at: key.saved_at,
        };
        Ok(catalog.keys.iter().map(describe).collect())
    }

    /// Saves a user's key, if a trial call with it succeeds. For a model that the user can already
    /// call, only the key changes.
    pub async fn add_key(
        &self,
        by: &Actor,
        user: &User,
        new: NewKey,
    ) -> Result<OwnKey, ModelError> {
        let key = parse_key(&new.api_key)?;
        let account = new.headers.clone();
        // Any other header could pose as someone else to a gateway that trusts this server.
        if let Some((name, _)) = account.iter().find(|(name, _)| !is_account_header(name)) {
            return Err(ModelError::Invalid(format!(
                "a key's header can only name its workspace, organization or project, which \
                 `{name}` does not"
            )));
        }

        let catalog = self.catalog(Some(&user.id)).await?;
        let mut model = self.model_for_key(user, &catalog, new).await?;

        let replaced = catalog.own_key(&model.id);
        if replaced.is_none() && catalog.keys.len() >= limits::KEYS_PER_USER {
            return Err(ModelError::Invalid(format!(
                "a user can have {} keys; remove one",
                limits::KEYS_PER_USER
            )));
        }

        // Ids give a user's models their order, and so their default. A new key must not move it.
        let (id, is_own_model) = match replaced {
            Some(replaced) => (replaced.id.clone(), replaced.settings.is_some()),
            None => (KeyId::generate(), catalog.find(&model.id).is_none()),
        };

        let mut endpoint = self.endpoint(model.settings.clone(), Some(key.clone()));
        endpoint.settings.headers = model.settings.headers.for_own_key(&account);
        if is_own_model {
            let is_new = replaced.is_none();
            try_model(
                &mut endpoint,
                Unchosen {
                    edits: is_new,
                    api: is_new,
                },
            )
            .await?;
            model.settings = ModelSettings {
                headers: model.settings.headers,
                ..endpoint.settings
            };
        } else {
            try_key(&endpoint).await?;
        }

        let binding = own_key_binding(&user.id, &model.id, &model.settings);
        let sealed_key = self.seal_own_key(&key, &account, &binding);
        let row = KeyRow {
            id,
            user: user.id.clone(),
            model: model.id,
            settings: is_own_model.then_some(model.settings),
            sealed_key,
            saved_at: now_millis(),
        };
        self.store.save_key(by, &row).await?;

        Ok(OwnKey {
            id: row.id,
            model: row.model,
            usable: true,
            saved_at: row.saved_at,
        })
    }

    /// Finds the model that a key is meant for, or describes a new one under an id that hides no
    /// other.
    async fn model_for_key(
        &self,
        user: &User,
        catalog: &Catalog,
        new: NewKey,
    ) -> Result<ModelRow, ModelError> {
        let provider = match (new.model, new.provider) {
            (Some(id), None) => return catalog.get(&id).cloned(),
            (None, Some(provider)) => provider,
            _ => {
                let message = "give either `model` or `provider`";
                return Err(ModelError::Invalid(message.into()));
            }
        };

        // Any other provider is on the server's own loopback, or anywhere at all.
        let is_hosted = Provider::find(provider.trim()).is_some_and(Provider::needs_key);
        if !is_hosted && !user.admin {
            return Err(ModelError::NotHosted);
        }

        let new_model = NewModel {
            provider,
            name: new.name,
            region: new.region,
            resource: new.resource,
            api_key: Some(new.api_key),
            ..NewModel::default()
        };
        let settings = self.resolve_new_model(&new_model).await?.settings;

        // The user's own models are last in the list, and are preferred.
        let mut own_first = catalog.models.iter().rev();
        match own_first.find(|row| same_model(&row.settings, &settings)) {
            Some(existing) => Ok(existing.clone()),
            None => Ok(keyless_row(catalog.unused_id(&settings.name), settings)),
        }
    }
}
