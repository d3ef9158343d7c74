//! Shows, changes and removes the models that an administrator added.

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{KeyError, ModelError, Models, binding, same_address};
use crate::llm::{Endpoint, Provider};
use crate::meter::adding::{check_settings, clean_key, try_out};
use crate::protocol::billing::Price;
use crate::protocol::ids::UserId;
use crate::protocol::models::{ModelChange, ModelDetails, ModelSettings, ModelSource};
use crate::store::ModelRow;

impl Models {
    /// Describes one of the server's models, or else one of the user's own.
    pub async fn details(&self, user: &UserId, id: &str) -> Result<ModelDetails, ModelError> {
        let mut offer = self.offer(None).await?;
        let source = if self.config.models.contains_key(id) {
            ModelSource::Settings
        } else if offer.find(id).is_some() {
            ModelSource::Stored
        } else {
            offer = self.offer(Some(user)).await?;
            ModelSource::Own
        };

        let ModelRow {
            id,
            settings,
            sealed_key,
        } = offer.find(id).ok_or(ModelError::NotFound)?.clone();

        let default = self.default_id(&offer, Some(user)).await?;

        Ok(ModelDetails {
            source,
            default: default.as_ref() == Some(&id),
            named_by: self.config.settings_naming(&id),
            has_key: sealed_key.is_some() || settings.api_key_env.is_some(),
            member_keys: self.store.count_member_keys(&id).await?,
            base_url: without_credentials(Provider::base_url_of(&settings)),
            built_in_price: Price::known(&settings.name),
            id,
            name: settings.name,
            api: settings.api,
            edits: settings.edits,
            context_tokens: settings.context_tokens,
            output_tokens: settings.output_tokens,
            vision: settings.vision != Some(false),
            own_keys: settings.own_keys,
            price: settings.price,
            pattern: settings.pattern,
        })
    }

    /// Applies the whole change or none of it. A model of the settings file can only be made the default.
    pub async fn change(&self, id: &str, change: &ModelChange) -> Result<(), ModelError> {
        let offer = self.offer(None).await?;
        let row = offer.find(id).ok_or(ModelError::NotFound)?;

        match change.default {
            Some(true) => self.check_may_be_default(id)?,
            Some(false) if self.default_id(&offer, None).await?.as_deref() == Some(id) => {
                return Err(ModelError::Invalid(
                    "make another model the default instead".into(),
                ));
            }
            _ => {}
        }

        if !change.edited_fields().is_empty() {
            self.check_is_stored(id)?;
            self.edit(row, change).await?;
        }

        if change.default == Some(true) {
            self.store.make_default_model(id).await?;
        }

        Ok(())
    }

    /// Removes a stored model with its key. Members' own keys for it go too, which `forget_keys` must allow.
    /// Gives the number of those.
    pub async fn remove(&self, id: &str, forget_keys: bool) -> Result<i64, ModelError> {
        let offer = self.offer(None).await?;
        offer.find(id).ok_or(ModelError::NotFound)?;
        self.check_is_stored(id)?;

        if let Some(setting) = self.config.settings_naming(id).first() {
            return Err(ModelError::InSettings(format!(
                "the setting `{setting}` names `{id}`. Change or remove it there, and restart the server first"
            )));
        }

        // With one model left there is no choice to make. With more, it is the administrator's.
        let is_default = self.default_id(&offer, None).await?.as_deref() == Some(id);
        if is_default && offer.server_ids.len() > 2 {
            return Err(ModelError::IsDefault(id.to_owned()));
        }

        let member_keys = self.store.count_member_keys(id).await?;
        if member_keys > 0 && !forget_keys {
            return Err(ModelError::HasMemberKeys(member_keys));
        }

        self.store.delete_model(id).await?;
        Ok(member_keys)
    }

    /// Saves a stored model with the change. If that alters how it is reached, it must first answer a trial call.
    pub(in crate::meter) async fn edit(
        &self,
        old: &ModelRow,
        change: &ModelChange,
    ) -> Result<(), ModelError> {
        let settings = changed_settings(&old.settings, change)?;
        let moved = settings.base_url != old.settings.base_url;
        let retargeted =
            moved || settings.api != old.settings.api || settings.name != old.settings.name;

        let given_key = match &change.api_key {
            Some(Some(key)) => Some(
                clean_key(Some(key))?
                    .ok_or_else(|| ModelError::Invalid("the key is empty".into()))?,
            ),
            _ => None,
        };

        let keeps_key = change.api_key.is_none() && !settings.own_keys;
        if moved && keeps_key && old.sealed_key.is_some() {
            return Err(ModelError::KeyNeeded);
        }

        if given_key.is_some() && settings.own_keys && change.own_keys.is_none() && !retargeted {
            return Err(ModelError::Invalid(format!(
                "each member brings a key for `{}`, so the server keeps none. To give it one, turn its own keys off as well",
                old.id
            )));
        }

        let sealed_key = match &given_key {
            Some(key) if !settings.own_keys => Some(
                self.vault
                    .seal(key.expose_secret(), &binding(&old.id, &settings)),
            ),
            _ if keeps_key => old.sealed_key.clone(),
            _ => None,
        };

        let new = ModelRow {
            id: old.id.clone(),
            settings,
            sealed_key,
        };

        let needs_trial = if new.settings.own_keys {
            given_key.is_some()
        } else {
            retargeted || change.api_key.is_some() || old.settings.own_keys
        };
        if needs_trial {
            let key = match given_key {
                Some(key) => Some(key),
                None => self.stored_key(&new)?,
            };
            try_out(&Endpoint {
                http: self.http.clone(),
                settings: new.settings.clone(),
                key,
            })
            .await?;
        }

        if self.store.replace_model(old, &new).await? {
            Ok(())
        } else {
            Err(ModelError::ChangedMeanwhile)
        }
    }

    /// Opens the server's own key for a stored model, if it has one.
    pub(in crate::meter) fn stored_key(
        &self,
        row: &ModelRow,
    ) -> Result<Option<SecretString>, KeyError> {
        let Some(sealed) = &row.sealed_key else {
            return Ok(None);
        };
        let key = self.vault.open(sealed, &binding(&row.id, &row.settings));
        key.map(Some)
            .ok_or_else(|| KeyError::Unreadable(row.id.clone()))
    }

    /// Refuses a model of the settings file, and says where it is.
    pub(in crate::meter) fn check_is_stored(&self, id: &str) -> Result<(), ModelError> {
        if self.config.models.contains_key(id) {
            return Err(ModelError::InSettings(format!(
                "the model `{id}` comes from the server's settings file. Change it there, under [models.{id}], and restart the server"
            )));
        }
        Ok(())
    }
}

fn changed_settings(
    old: &ModelSettings,
    change: &ModelChange,
) -> Result<ModelSettings, ModelError> {
    let mut settings = ModelSettings {
        name: change
            .name
            .as_deref()
            .map_or(old.name.as_str(), str::trim)
            .to_owned(),
        api: change.api.unwrap_or(old.api),
        edits: change.edits.unwrap_or(old.edits),
        context_tokens: change.context_tokens.unwrap_or(old.context_tokens),
        output_tokens: change.output_tokens.unwrap_or(old.output_tokens),
        vision: change.vision.or(old.vision),
        own_keys: change.own_keys.unwrap_or(old.own_keys),
        price: change.price.unwrap_or(old.price),
        pattern: change
            .pattern
            .clone()
            .unwrap_or_else(|| old.pattern.clone()),
        ..old.clone()
    };

    if let Some(address) = &change.base_url {
        let url = Url::parse(address.trim());
        settings.base_url =
            Some(url.map_err(|error| {
                ModelError::Invalid(format!("the base URL is not valid: {error}"))
            })?);

        // Keys are sealed for the address as it is spelled, so a slash at its end must not count as a move.
        if same_address(old, &settings) {
            settings.base_url = old.base_url.clone();
        }
    }

    check_settings(&settings)?;
    Ok(settings)
}

/// Drops the password and the query of an address, since some gateways take their key there.
fn without_credentials(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) => format!(
            "{}{}",
            url.origin().ascii_serialization(),
            url.path().trim_end_matches('/')
        ),
        Err(_) => String::new(),
    }
}
