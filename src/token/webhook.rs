//! The secrets and signatures of Standard Webhooks.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::ExposeSecret;
use sha2::Sha256;

use super::Vault;
use crate::protocol::ids::{DeliveryId, WebhookId, random_bytes};

const PREFIX: &str = "whsec_";

pub struct WebhookKey(Hmac<Sha256>);

impl WebhookKey {
    /// A new secret, and its sealed form.
    pub fn make(vault: &Vault, webhook: &WebhookId) -> (String, String) {
        let secret = format!("{PREFIX}{}", BASE64_STANDARD.encode(random_bytes::<32>()));
        let sealed = vault.seal(&secret, &Self::binding(webhook));
        (secret, sealed)
    }

    pub fn open(vault: &Vault, webhook: &WebhookId, sealed: &str) -> Option<Self> {
        let secret = vault.open(sealed, &Self::binding(webhook))?;
        Hmac::new_from_slice(
            &BASE64_STANDARD
                .decode(secret.expose_secret().strip_prefix(PREFIX)?)
                .ok()?,
        )
        .ok()
        .map(Self)
    }

    pub fn binding(webhook: &WebhookId) -> String {
        format!("webhook:{webhook}")
    }

    /// The `webhook-signature` header.
    pub fn sign(&self, delivery: &DeliveryId, seconds: i64, body: &str) -> String {
        let mark = self
            .0
            .clone()
            .chain_update(format!("{delivery}.{seconds}.{body}"))
            .finalize();
        format!("v1,{}", BASE64_STANDARD.encode(mark.into_bytes()))
    }
}
