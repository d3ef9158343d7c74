//! Seals every stored secret anew, after the server's `secret_key` has changed.

use secrecy::ExposeSecret;
use serde_json::json;

use super::Models;
use super::keys::{own_key_binding, server_key_binding};
use crate::protocol::operations::AuditAction;
use crate::store::{AuditActor, NewMail, RefreshToken, StoreError};
use crate::token::WebhookKey;

/// What [`Models::rotate_secrets`] did.
#[derive(Default)]
pub struct Rotation {
    /// How many secrets were sealed anew.
    pub sealed: usize,
    /// A description of each secret that no known `secret_key` opens.
    pub unreadable: Vec<String>,
}

struct StoredSecret {
    sealed: String,
    /// What it is bound to. There is nothing for a user's key whose model is gone.
    binding: Option<String>,
    description: String,
}

impl Models {
    /// Seals every stored key, token and other secret under the current `secret_key`. It is
    /// safe to do beside a running server, and to repeat.
    pub async fn rotate_secrets(&self) -> Result<Rotation, StoreError> {
        let mut secrets = self.server_key_secrets().await?;
        secrets.extend(self.own_key_secrets().await?);
        secrets.extend(self.git_secrets().await?);
        secrets.extend(self.webhook_secrets().await?);
        secrets.extend(self.refresh_secrets().await?);
        secrets.extend(self.mail_secrets().await?);

        let mut rotation = Rotation::default();
        for secret in secrets {
            if let Some(binding) = &secret.binding
                && let Some(opened) = self.vault.open(&secret.sealed, binding)
            {
                let resealed = self.vault.seal(opened.expose_secret(), binding);
                self.store.reseal(&secret.sealed, &resealed).await?;
                rotation.sealed += 1;
            } else {
                rotation.unreadable.push(secret.description);
            }
        }

        let entry = AuditActor::Operator.did(AuditAction::KeyRotated, "secret_key");
        let details = json!({"sealed": rotation.sealed, "unreadable": rotation.unreadable.len()});
        self.store.record(entry.with(details)).await?;

        Ok(rotation)
    }

    /// Returns the server's keys, including those of stored models that the settings file hides.
    async fn server_key_secrets(&self) -> Result<Vec<StoredSecret>, StoreError> {
        let models = self.store.models(None).await?.models;

        let mut secrets = Vec::new();
        for model in models {
            if let Some(sealed) = model.sealed_key {
                secrets.push(StoredSecret {
                    sealed,
                    binding: Some(server_key_binding(&model.id, &model.settings)),
                    description: model.id,
                });
            }
        }
        Ok(secrets)
    }

    async fn own_key_secrets(&self) -> Result<Vec<StoredSecret>, StoreError> {
        let catalog = self.catalog(None).await?;

        let mut secrets = Vec::new();
        for key in self.store.keys(None).await? {
            let server_settings = catalog.find(&key.model).map(|model| &model.settings);
            let settings = key.settings.as_ref().or(server_settings);
            secrets.push(StoredSecret {
                binding: settings.map(|settings| own_key_binding(&key.user, &key.model, settings)),
                description: format!("{} (a user's own key)", key.model),
                sealed: key.sealed_key,
            });
        }
        Ok(secrets)
    }

    async fn git_secrets(&self) -> Result<Vec<StoredSecret>, StoreError> {
        let mut secrets = Vec::new();
        for credential in self.store.git_credentials(None).await? {
            if let Some(sealed) = &credential.sealed_refresh_token {
                secrets.push(StoredSecret {
                    binding: Some(credential.refresh_binding()),
                    description: format!("{} (a user's git refresh token)", credential.origin),
                    sealed: sealed.clone(),
                });
            }
            secrets.push(StoredSecret {
                binding: Some(credential.binding()),
                description: format!("{} (a user's git token)", credential.origin),
                sealed: credential.sealed_key,
            });
        }
        Ok(secrets)
    }

    async fn refresh_secrets(&self) -> Result<Vec<StoredSecret>, StoreError> {
        let tokens = self.store.refresh_tokens().await?;
        let secrets = tokens.into_iter().map(|token| StoredSecret {
            binding: Some(RefreshToken::binding(&token.issuer, &token.subject)),
            description: format!("{} (a user's refresh token for single sign-on)", token.user),
            sealed: token.sealed_refresh_token,
        });
        Ok(secrets.collect())
    }

    async fn mail_secrets(&self) -> Result<Vec<StoredSecret>, StoreError> {
        let messages = self.store.unsent_mail().await?;
        let secrets = messages.into_iter().map(|mail| StoredSecret {
            binding: Some(NewMail::binding(&mail.id)),
            description: format!("{} (a message that is not sent yet)", mail.id),
            sealed: mail.sealed_body,
        });
        Ok(secrets.collect())
    }

    async fn webhook_secrets(&self) -> Result<Vec<StoredSecret>, StoreError> {
        let webhooks = self.store.webhooks().await?;
        let secrets = webhooks.into_iter().map(|(webhook, sealed)| StoredSecret {
            sealed,
            binding: Some(WebhookKey::binding(&webhook.id)),
            description: format!("{} (a webhook's secret)", webhook.id),
        });
        Ok(secrets.collect())
    }
}
