//! Reads providers' keys: from a form, from the environment, or sealed in the database.
//!
//! A sealed key is bound to the address that it was given for. It does not open once the address
//! has changed, so whoever moves a model cannot have the key sent there. The bindings are a stored
//! format.

use std::env;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{KeyError, ModelError, Models};
use crate::llm::ServiceAccount;
use crate::protocol::ids::UserId;
use crate::protocol::models::{Headers, ModelSettings};
use crate::protocol::text::to_json;
use crate::store::{KeyRow, ModelRow};

impl Models {
    /// Opens the server's key for a stored model, if it has one.
    pub(super) fn open_server_key(&self, row: &ModelRow) -> Result<Option<SecretString>, KeyError> {
        let Some(sealed) = &row.sealed_key else {
            return Ok(None);
        };

        let binding = server_key_binding(&row.id, &row.settings);
        match self.vault.open(sealed, &binding) {
            Some(key) => Ok(Some(key)),
            None => Err(KeyError::Unreadable(row.id.clone())),
        }
    }

    /// Seals a user's own key, with the headers that name its account. They follow it as a second
    /// line, in JSON.
    pub(super) fn seal_own_key(
        &self,
        key: &SecretString,
        account: &Headers,
        binding: &str,
    ) -> String {
        if account.is_empty() {
            return self.vault.seal(key.expose_secret(), binding);
        }

        let text = SecretString::from(format!("{}\n{}", key.expose_secret(), to_json(account)));
        self.vault.seal(text.expose_secret(), binding)
    }

    /// Opens a user's own key, with its headers, for a model that now has these settings.
    pub(super) fn open_own_key(
        &self,
        key: &KeyRow,
        settings: &ModelSettings,
    ) -> Result<(SecretString, Headers), KeyError> {
        let unreadable = || KeyError::OwnUnreadable(key.model.clone());
        let binding = own_key_binding(&key.user, &key.model, settings);
        let text = self
            .vault
            .open(&key.sealed_key, &binding)
            .ok_or_else(unreadable)?;

        let text = text.expose_secret();
        let (secret, account) = text.split_once('\n').unwrap_or((text, "{}"));
        let account = serde_json::from_str(account).map_err(|_| unreadable())?;
        Ok((secret.into(), account))
    }
}

/// Returns what the server's key for a model is bound to.
pub fn server_key_binding(id: &str, settings: &ModelSettings) -> String {
    let base_url = settings.base_url.as_ref().map_or("", Url::as_str);
    format!("model:{id}:{base_url}")
}

/// Returns what a user's own key is bound to, which includes its owner.
pub fn own_key_binding(user: &UserId, model: &str, settings: &ModelSettings) -> String {
    let address = (settings.api, settings.base_url.as_ref().map(Url::as_str));
    format!("user:{}", to_json(&(user, model, address)))
}

/// Reads a key from an environment variable that the settings name.
pub fn key_from_env(variable: &str) -> Result<SecretString, KeyError> {
    match env::var(variable) {
        Ok(key) if !key.trim().is_empty() => Ok(key.trim().into()),
        _ => Err(KeyError::Unset(variable.to_owned())),
    }
}

/// Trims and checks a key that someone typed or pasted. A blank one counts as none.
pub fn parse_optional_key(input: &str) -> Result<Option<SecretString>, ModelError> {
    let key = input.trim_start_matches('\u{feff}').trim();
    if key.is_empty() {
        return Ok(None);
    }
    if key.starts_with('{') {
        return parse_key_file(key).map(Some);
    }
    if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(ModelError::Invalid(
            "the key holds a space or a character that no key has; copy it again".into(),
        ));
    }

    Ok(Some(key.into()))
}

/// Works like [`parse_optional_key`], but refuses a blank key.
pub fn parse_key(input: &str) -> Result<SecretString, ModelError> {
    parse_optional_key(input)?.ok_or_else(|| ModelError::Invalid("the key is empty".into()))
}

/// Checks a service account's key file, and returns it as one line.
fn parse_key_file(text: &str) -> Result<SecretString, ModelError> {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(file) if ServiceAccount::parse(text).is_some() => Ok(to_json(&file).into()),
        _ => Err(ModelError::Invalid(
            "this is not the whole JSON key file of a Google service account".into(),
        )),
    }
}
