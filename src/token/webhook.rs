//! The secrets and signatures of Standard Webhooks.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::ExposeSecret;
use sha2::Sha256;

use super::Vault;
use crate::protocol::ids::{DeliveryId, WebhookId, random_bytes};

const PREFIX: &str = "whsec_";

/// The key that signs one webhook's deliveries.
pub struct WebhookKey(Hmac<Sha256>);

impl WebhookKey {
    /// Generates a secret for a webhook. Returns the secret, and its sealed form to store.
    pub fn generate(vault: &Vault, webhook: &WebhookId) -> (String, String) {
        let secret = format!("{PREFIX}{}", BASE64_STANDARD.encode(random_bytes::<32>()));
        let sealed = vault.seal(&secret, &Self::binding(webhook));
        (secret, sealed)
    }

    /// Opens a stored secret. Returns `None` if the vault cannot.
    pub fn open(vault: &Vault, webhook: &WebhookId, sealed: &str) -> Option<Self> {
        let secret = vault.open(sealed, &Self::binding(webhook))?;
        let encoded = secret.expose_secret().strip_prefix(PREFIX)?;
        let key = BASE64_STANDARD.decode(encoded).ok()?;
        Hmac::new_from_slice(&key).ok().map(Self)
    }

    /// Returns the vault binding under which the webhook's secret is sealed.
    pub fn binding(webhook: &WebhookId) -> String {
        format!("webhook:{webhook}")
    }

    /// Returns the `webhook-signature` header for a delivery that is sent at the Unix time
    /// `seconds`.
    pub fn sign(&self, delivery: &DeliveryId, seconds: i64, body: &str) -> String {
        let signature = self
            .0
            .clone()
            .chain_update(format!("{delivery}.{seconds}.{body}"))
            .finalize();
        format!("v1,{}", BASE64_STANDARD.encode(signature.into_bytes()))
    }
}
