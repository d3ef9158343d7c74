//! Shows, changes and removes the models that an administrator added.

use secrecy::ExposeSecret;
use url::Url;

use super::catalog::same_address;
use super::keys::{parse_key, server_key_binding};
use super::trial::{Unchosen, try_key, try_model};
use super::{ModelError, Models};
use crate::llm::Provider;
use crate::protocol::ids::UserId;
use crate::protocol::models::{
    Edits, Headers, ModelChange, ModelDetails, ModelFacts, ModelSettings, ModelSource, ProviderId,
    WORKSPACE_HEADER,
};
use crate::store::{Actor, ModelRow};

/// When a change to a model is tried before it is saved.
#[derive(Clone, Copy, PartialEq)]
pub enum Trial {
    /// If it alters how the model is reached.
    IfNeeded,
    /// Whatever it is, as when the model is added again.
    Always,
}

impl Models {
    /// Describes one of the server's models, or else one of the user's own.
    pub async fn details(&self, user: &UserId, id: &str) -> Result<ModelDetails, ModelError> {
        let mut catalog = self.catalog(None).await?;
        let source = if self.config.models.contains_key(id) {
            ModelSource::Settings
        } else if catalog.find(id).is_some() {
            ModelSource::Stored
        } else {
            catalog = self.catalog(Some(user)).await?;
            ModelSource::Own
        };

        let row = catalog.find(id).ok_or(ModelError::NotFound)?;
        let settings = catalog.priced_settings(row);
        let default = self.default_id(&catalog, Some(user)).await?;

        Ok(ModelDetails {
            id: row.id.clone(),
            source,
            default: default.as_deref() == Some(id),
            named_by: self.config.settings_naming(id),
            has_key: row.sealed_key.is_some() || settings.api_key_env.is_some(),
            member_keys: self.store.count_member_keys(id).await?,
            base_url: without_credentials(Provider::base_url_of(&settings)),
            built_in_price: settings.default_price(),
            effective_context_tokens: settings.context_tokens(),
            effective_output_tokens: settings.output_tokens(),
            vision: settings.sees_images(),
            provider: settings.provider(),
            headers: settings.headers.masked(),
            effort: settings.effort,
            thinking: settings.shows_thinking(),
            name: settings.name,
            api: settings.api,
            edits: settings.edits,
            context_tokens: settings.context_tokens,
            output_tokens: settings.output_tokens,
            own_keys: settings.own_keys,
            price: settings.price,
            pattern: settings.pattern,
        })
    }

    /// Applies all of a change or none of it. A model of the settings file can only be made the
    /// default.
    pub async fn change(
        &self,
        by: &Actor,
        id: &str,
        change: &ModelChange,
    ) -> Result<(), ModelError> {
        let catalog = self.catalog(None).await?;
        let row = catalog.find(id).ok_or(ModelError::NotFound)?;

        let becomes_default = change.default == Some(true);
        if becomes_default {
            self.check_may_be_default(id)?;
        }
        if change.default == Some(false) && self.is_default(&catalog, id).await? {
            let message = "make another model the default instead";
            return Err(ModelError::Invalid(message.into()));
        }

        if !change.edited_fields().is_empty() {
            self.check_is_stored(id)?;
            self.save_change(by, row, change, Trial::IfNeeded).await?;
        }
        if becomes_default {
            self.store.make_default_model(by, id).await?;
        }

        Ok(())
    }

    /// Removes a stored model with its key. Members' own keys for it go too, which `forget_keys`
    /// must allow.
    pub async fn remove(&self, by: &Actor, id: &str, forget_keys: bool) -> Result<(), ModelError> {
        let catalog = self.catalog(None).await?;
        if catalog.find(id).is_none() {
            return Err(ModelError::NotFound);
        }
        self.check_is_stored(id)?;

        if let Some(setting) = self.config.settings_naming(id).first() {
            return Err(ModelError::InSettings(format!(
                "the setting `{setting}` names `{id}`. \
                 Change or remove it there, and restart the server first"
            )));
        }

        // With one model left, that is the default. With more, an administrator must choose.
        if self.is_default(&catalog, id).await? && catalog.server_ids.len() > 2 {
            return Err(ModelError::IsDefault(id.to_owned()));
        }

        let member_keys = self.store.count_member_keys(id).await?;
        if member_keys > 0 && !forget_keys {
            return Err(ModelError::HasMemberKeys(member_keys));
        }

        Ok(self.store.delete_model(by, id).await?)
    }

    /// Saves a stored model with a change, if it passes the trial that the change calls for.
    pub(super) async fn save_change(
        &self,
        by: &Actor,
        old: &ModelRow,
        change: &ModelChange,
        trial: Trial,
    ) -> Result<(), ModelError> {
        let settings = apply_change(&old.settings, change)?;
        let new_key = match &change.api_key {
            Some(Some(key)) => Some(parse_key(key)?),
            _ => None,
        };
        check_key_change(old, &settings, change)?;

        let sealed_key = match &new_key {
            _ if settings.own_keys => None,
            Some(key) => {
                let binding = server_key_binding(&old.id, &settings);
                Some(self.vault.seal(key.expose_secret(), &binding))
            }
            None if change.api_key.is_some() => None,
            None => old.sealed_key.clone(),
        };
        let mut new = ModelRow {
            id: old.id.clone(),
            settings,
            sealed_key,
        };

        if trial == Trial::Always || needs_trial(&old.settings, &new.settings, change) {
            let key = match new_key {
                Some(key) => Some(key),
                None => self.open_server_key(&new)?,
            };
            let mut endpoint = self.endpoint(new.settings, key);

            let is_another_model = is_retargeted(&old.settings, &endpoint.settings);
            if is_another_model || trial == Trial::Always {
                let uses_tools = endpoint.settings.edits == Edits::Tools;
                let unchosen = Unchosen {
                    edits: uses_tools && change.edits.is_none(),
                    api: false,
                };
                try_model(&mut endpoint, unchosen).await?;
            } else {
                try_key(&endpoint).await?;
            }
            new.settings = endpoint.settings;
        }

        let fields = change.edited_fields();
        if !self.store.replace_model(by, old, &new, &fields).await? {
            return Err(ModelError::ChangedMeanwhile);
        }
        Ok(())
    }

    /// Refuses a model of the settings file, and says where to change it.
    pub(super) fn check_is_stored(&self, id: &str) -> Result<(), ModelError> {
        if self.config.models.contains_key(id) {
            return Err(ModelError::InSettings(format!(
                "the model `{id}` comes from the server's settings file. \
                 Change it there, under [models.{id}], and restart the server"
            )));
        }
        Ok(())
    }
}

/// Refuses a header that seems to hold a credential, since a stored model's are not encrypted.
pub fn check_storable(headers: &Headers) -> Result<(), ModelError> {
    match headers.secret_name() {
        Some(name) => Err(ModelError::Invalid(format!(
            "the header `{name}` seems to hold a credential, and headers are stored as plain text. \
             Give it as the model's key, or define the model in the settings file"
        ))),
        None => Ok(()),
    }
}

/// Checks a model's settings by the rules of the settings file.
pub fn check_settings(settings: &ModelSettings) -> Result<(), ModelError> {
    match settings.invalid_setting() {
        Some((field, fault)) => Err(ModelError::Invalid(format!("the model's {field} {fault}"))),
        None => Ok(()),
    }
}

/// Refuses a change that would send the stored key to a new address, or that gives a key for which
/// there is no use.
fn check_key_change(
    old: &ModelRow,
    new: &ModelSettings,
    change: &ModelChange,
) -> Result<(), ModelError> {
    let keeps_key = old.sealed_key.is_some() && change.api_key.is_none() && !new.own_keys;
    if keeps_key && new.base_url != old.settings.base_url {
        return Err(ModelError::KeyNeeded);
    }

    // Where members bring their own keys, a key serves only for the trial call of another change.
    let has_use = !new.own_keys || change.own_keys.is_some() || is_retargeted(&old.settings, new);
    if gives_key(change) && !has_use {
        return Err(ModelError::Invalid(format!(
            "each member brings a key for `{}`, so the server keeps none. \
             To give it one, turn its own keys off as well",
            old.id
        )));
    }

    Ok(())
}

fn needs_trial(old: &ModelSettings, new: &ModelSettings, change: &ModelChange) -> bool {
    if new.own_keys {
        // The server has no key of its own to try with.
        return gives_key(change);
    }
    is_retargeted(old, new)
        || change.api_key.is_some()
        || old.own_keys
        || new.headers != old.headers
}

/// Returns whether a change gives a key, as opposed to leaving it alone or taking it away.
fn gives_key(change: &ModelChange) -> bool {
    matches!(change.api_key, Some(Some(_)))
}

/// Returns whether calls will go to another address, API or model than before.
fn is_retargeted(old: &ModelSettings, new: &ModelSettings) -> bool {
    new.base_url != old.base_url
        || new.api != old.api
        || new.name != old.name
        || new.provider != old.provider
}

/// Returns a model's settings after a change, if they are valid.
fn apply_change(old: &ModelSettings, change: &ModelChange) -> Result<ModelSettings, ModelError> {
    let mut new = ModelSettings {
        api: change.api.unwrap_or(old.api),
        edits: change.edits.unwrap_or(old.edits),
        context_tokens: change.context_tokens.unwrap_or(old.context_tokens),
        output_tokens: change.output_tokens.unwrap_or(old.output_tokens),
        vision: change.vision.or(old.vision),
        own_keys: change.own_keys.unwrap_or(old.own_keys),
        price: change.price.unwrap_or(old.price),
        effort: change.effort.unwrap_or(old.effort),
        thinking: change.thinking.or(old.thinking),
        ..old.clone()
    };
    if let Some(name) = &change.name {
        new.name = name.trim().to_owned();
    }
    if let Some(pattern) = &change.pattern {
        new.pattern = pattern.clone();
    }

    if let Some(headers) = &change.headers {
        check_storable(headers)?;
        new.headers = headers.clone();
    } else if gives_key(change) && !new.own_keys {
        // The workspace was the old key's. If the new one needs one, the provider asks for it.
        new.headers = old.headers.without(WORKSPACE_HEADER);
    }

    if let Some(address) = &change.base_url {
        let url = Url::parse(address.trim())
            .map_err(|error| ModelError::Invalid(format!("the base URL is not valid: {error}")))?;
        new.base_url = Some(url);

        // Keys are bound to the address as it is spelled, so a slash at its end must not be a move.
        if same_address(old, &new) {
            new.base_url = old.base_url.clone();
        } else if new.provider.is_some_and(ProviderId::is_self_hosted) {
            // The trial recognises which program is at the new address.
            new.provider = None;
        } else if old.provider() == Some(ProviderId::Vertex) && new.provider().is_none() {
            // A private endpoint or a gateway still needs Vertex AI's paths and tokens.
            new.provider = Some(ProviderId::Vertex);
        }
    }
    if let Some(provider) = change.provider {
        new.provider = provider;
    }
    if is_retargeted(old, &new) {
        new.reported = ModelFacts::default();
    }

    check_settings(&new)?;
    Ok(new)
}

/// Drops the password and the query of an address, since some gateways take their key there.
fn without_credentials(address: &str) -> String {
    let Ok(url) = Url::parse(address) else {
        return String::new();
    };

    let origin = url.origin().ascii_serialization();
    format!("{origin}{}", url.path().trim_end_matches('/'))
}
