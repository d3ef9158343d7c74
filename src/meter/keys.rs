//! Users' own provider keys, and the sealing of every stored key anew.

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::adding::{clean_key, try_out};
use super::models::{self, KeyError, ModelError, Models, Offer, same_address};
use crate::limits;
use crate::llm::{Endpoint, Provider};
use crate::protocol::ids::{KeyId, UserId, now_millis};
use crate::protocol::models::{ModelSettings, NewModel};
use crate::protocol::team::{NewKey, OwnKey};
use crate::store::{KeyRow, ModelRow, StoreError, User};
use crate::token::WebhookKey;

/// What [`Models::rotate`] did.
#[derive(Default)]
pub struct Rotation {
    pub sealed: usize,
    /// What each secret is for that no known `secret_key` opens.
    pub unreadable: Vec<String>,
}

impl Models {
    /// Saves the key only if it answers a short trial call. For a model that the user can call already, only the key changes.
    pub async fn add_key(&self, user: &User, new: NewKey) -> Result<OwnKey, ModelError> {
        let key = clean_key(Some(&new.api_key))?
            .ok_or_else(|| ModelError::Invalid("the key is empty".into()))?;
        let offer = self.offer(Some(&user.id)).await?;
        let model = self.model_for_key(user, &offer, new).await?;

        let earlier = offer.keys.iter().find(|earlier| earlier.model == model.id);
        if earlier.is_none() && offer.keys.len() >= limits::KEYS_PER_USER {
            return Err(ModelError::Invalid(format!(
                "a user can have {} keys; remove one",
                limits::KEYS_PER_USER
            )));
        }

        let sealed_key = self.vault.seal(
            key.expose_secret(),
            &binding(&user.id, &model.id, &model.settings),
        );
        let endpoint = Endpoint {
            http: self.http.clone(),
            settings: model.settings,
            key: Some(key),
        };
        try_out(&endpoint).await?;

        let is_own_model = match earlier {
            Some(earlier) => earlier.settings.is_some(),
            None => offer.find(&model.id).is_none(),
        };

        let row = KeyRow {
            // Ids give a user's models their order, and so their default.
            id: earlier.map_or_else(KeyId::generate, |earlier| earlier.id.clone()),
            user: user.id.clone(),
            model: model.id,
            settings: is_own_model.then_some(endpoint.settings),
            sealed_key,
            saved_at: now_millis(),
        };

        self.store.save_key(&row).await?;
        Ok(OwnKey {
            id: row.id,
            model: row.model,
            usable: true,
            saved_at: row.saved_at,
        })
    }

    /// Finds the model that a key is meant for, or describes a new one under an id that hides no other.
    async fn model_for_key(
        &self,
        user: &User,
        offer: &Offer,
        new: NewKey,
    ) -> Result<ModelRow, ModelError> {
        let provider = match (new.model, new.provider) {
            (Some(model), None) => return offer.row(&model),
            (None, Some(provider)) => provider,
            _ => {
                return Err(ModelError::Invalid(
                    "give either `model` or `provider`".into(),
                ));
            }
        };

        // The others are on the server's own loopback, or anywhere at all.
        if !user.admin && !Provider::named(provider.trim()).is_some_and(|known| known.needs_key) {
            return Err(ModelError::NotHosted);
        }

        let new = NewModel {
            provider,
            name: new.name,
            api_key: Some(new.api_key),
            ..NewModel::default()
        };
        let settings = self.complete(&new).await?.settings;

        // The user's own models come last, and are looked at first.
        let is_same = |row: &&ModelRow| {
            row.settings.name == settings.name && same_address(&row.settings, &settings)
        };
        Ok(match offer.rows.iter().rev().find(is_same) {
            Some(existing) => existing.clone(),
            None => ModelRow {
                id: offer.free_id(&settings.name),
                settings,
                sealed_key: None,
            },
        })
    }

    pub async fn keys(&self, user: &UserId) -> Result<Vec<OwnKey>, StoreError> {
        let Offer {
            rows: offered,
            keys,
            ..
        } = self.offer(Some(user)).await?;

        let describe = |key: KeyRow| OwnKey {
            usable: offered
                .iter()
                .any(|model| model.id == key.model && self.open_key(&key, &model.settings).is_ok()),
            id: key.id,
            model: key.model,
            saved_at: key.saved_at,
        };
        Ok(keys.into_iter().map(describe).collect())
    }

    pub(super) fn open_key(
        &self,
        key: &KeyRow,
        settings: &ModelSettings,
    ) -> Result<SecretString, KeyError> {
        let opened = self
            .vault
            .open(&key.sealed_key, &binding(&key.user, &key.model, settings));
        opened.ok_or_else(|| KeyError::OwnUnreadable(key.model.clone()))
    }

    /// Seals every stored key under the current `secret_key`. It is safe beside a running server, and to repeat.
    pub async fn rotate(&self) -> Result<Rotation, StoreError> {
        let offered = self.offer(None).await?.rows;
        let of_models = self
            .store
            .models(None)
            .await?
            .0
            .into_iter()
            .filter_map(|model| {
                Some((
                    model.sealed_key?,
                    Some(models::binding(&model.id, &model.settings)),
                    model.id,
                ))
            });

        let of_users = self.store.keys(None).await?.into_iter().map(|key| {
            let servers = offered
                .iter()
                .find(|model| model.id == key.model)
                .map(|model| &model.settings);
            let binding = key
                .settings
                .as_ref()
                .or(servers)
                .map(|settings| binding(&key.user, &key.model, settings));
            (
                key.sealed_key,
                binding,
                format!("{} (a user's own key)", key.model),
            )
        });

        let of_git = self
            .store
            .git_credentials(None)
            .await?
            .into_iter()
            .map(|row| {
                (
                    row.sealed_key.clone(),
                    Some(row.binding()),
                    format!("{} (a user's git token)", row.origin),
                )
            });

        let of_webhooks = self
            .store
            .webhooks()
            .await?
            .into_iter()
            .map(|(webhook, sealed)| {
                (
                    sealed,
                    Some(WebhookKey::binding(&webhook.id)),
                    format!("{} (a webhook's secret)", webhook.id),
                )
            });

        let mut rotation = Rotation::default();
        for (sealed, binding, name) in of_models
            .chain(of_users)
            .chain(of_git)
            .chain(of_webhooks)
            .collect::<Vec<_>>()
        {
            let renew = |binding: String| {
                Some(self.vault.seal(
                    self.vault.open(&sealed, &binding)?.expose_secret(),
                    &binding,
                ))
            };
            match binding.and_then(renew) {
                Some(renewed) => self
                    .store
                    .reseal(&sealed, &renewed)
                    .await
                    .map(|()| rotation.sealed += 1)?,
                None => rotation.unreadable.push(name),
            }
        }

        Ok(rotation)
    }
}

/// A key opens only for its owner, and for the address that it was given for: whoever moves the model does not get it.
fn binding(user: &UserId, model: &str, settings: &ModelSettings) -> String {
    let place = (settings.api, settings.base_url.as_ref().map(Url::as_str));
    format!(
        "user:{}",
        crate::protocol::text::to_json(&(user, model, place))
    )
}
