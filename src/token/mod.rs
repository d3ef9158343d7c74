//! Secrets: API tokens, signed tokens, and sealing what must be stored but not readable from the database.

mod crt1;
mod webhook;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest as _, Sha256};

use crate::protocol::ids::{Digest, random_bytes};

pub use self::crt1::{Grant, Holder, Signer, TokenError};
pub use self::webhook::WebhookKey;

pub fn new_api_token() -> String {
    format!("kiln_{}", new_secret())
}

const MARK_BYTES: usize = 10;

pub const SHARE_PREFIX: &str = "share_";

pub fn new_secret() -> String {
    hex::encode(random_bytes::<24>())
}

/// A key for one purpose, from `secret_key`.
fn derive(purpose: &str, secret: &SecretString) -> [u8; 32] {
    Sha256::digest(format!(
        "appkiln {purpose} 1:{}",
        secret.expose_secret().to_ascii_lowercase()
    ))
    .into()
}

/// Seals under a key derived from `secret_key`, and opens under earlier ones too. The sealed form is
/// `<key id>.<base64 of nonce and ciphertext>`.
#[derive(Clone)]
pub struct Vault {
    /// By id, the current one first.
    keys: Vec<(String, XChaCha20Poly1305)>,
    setup_token: String,
    addresses: Hmac<Sha256>,
}

impl Vault {
    pub fn new(secret_key: &SecretString, previous: &[SecretString]) -> Self {
        let keys = [secret_key]
            .into_iter()
            .chain(previous)
            .map(|secret| derive("vault", secret));
        Self {
            keys: keys
                .map(|key| {
                    (
                        Digest::of(key).as_str()[..8].to_owned(),
                        XChaCha20Poly1305::new(&key.into()),
                    )
                })
                .collect(),
            setup_token: BASE64.encode(&derive("setup", secret_key)[..18]),
            addresses: Hmac::new_from_slice(&derive("addresses", secret_key))
                .expect("HMAC takes a key of any length"),
        }
    }

    /// 80 bits in hex, which only this server can put beside `name` in an address.
    pub fn mark(&self, name: &str) -> String {
        hex::encode(
            &self
                .addresses
                .clone()
                .chain_update(name)
                .finalize()
                .into_bytes()[..MARK_BYTES],
        )
    }

    pub fn is_mark(&self, name: &str, mark: &str) -> bool {
        let mark = hex::decode(mark)
            .ok()
            .filter(|mark| mark.len() == MARK_BYTES);
        mark.is_some_and(|mark| {
            self.addresses
                .clone()
                .chain_update(name)
                .verify_truncated_left(&mark)
                .is_ok()
        })
    }

    /// The same on every node and after a restart. The store knows whether it has been used.
    pub fn setup_token(&self) -> &str {
        &self.setup_token
    }

    /// `binding` says what the secret is for; it opens under the same binding only.
    pub fn seal(&self, secret: &str, binding: &str) -> String {
        let (key_id, cipher) = &self.keys[0];
        let nonce = random_bytes::<24>();
        let payload = Payload {
            msg: secret.as_bytes(),
            aad: binding.as_bytes(),
        };

        let sealed = cipher
            .encrypt(&nonce.into(), payload)
            .expect("a secret is far below the cipher's size limit");
        format!("{key_id}.{}", BASE64.encode([&nonce[..], &sealed].concat()))
    }

    pub fn open(&self, sealed: &str, binding: &str) -> Option<SecretString> {
        let (key_id, body) = sealed.split_once('.')?;
        let (_, cipher) = self.keys.iter().find(|key| key.0 == key_id)?;
        let bytes = BASE64.decode(body).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<24>()?;
        let secret = cipher
            .decrypt(
                &(*nonce).into(),
                Payload {
                    msg,
                    aad: binding.as_bytes(),
                },
            )
            .ok()?;

        String::from_utf8(secret).ok().map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_with_its_key_and_binding() {
        let vault = Vault::new(&"ab".repeat(32).into(), &[]);
        let sealed = vault.seal("made-up", "model:a");
        assert_eq!(
            vault.open(&sealed, "model:a").unwrap().expose_secret(),
            "made-up"
        );
        assert!(vault.open(&sealed, "model:b").is_none());
        assert!(
            Vault::new(&"cd".repeat(32).into(), &[])
                .open(&sealed, "model:a")
                .is_none()
        );
    }
}
