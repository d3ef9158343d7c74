//! Secrets: API tokens, and sealing what must be stored but not readable from the database.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest as _, Sha256};

use crate::protocol::{Digest, random_bytes};

pub fn new_api_token() -> String {
    format!("kiln_{}", new_secret())
}

pub fn new_secret() -> String {
    hex::encode(random_bytes::<24>())
}

/// Seals under a key derived from `secret_key`. The sealed form is `<key id>.<base64 of nonce and ciphertext>`.
#[derive(Clone)]
pub struct Vault {
    cipher: XChaCha20Poly1305,
    key_id: String,
    setup_token: String,
}

impl Vault {
    pub fn new(secret_key: &SecretString) -> Self {
        let material = secret_key.expose_secret().to_ascii_lowercase();
        let key: [u8; 32] = Sha256::digest(format!("appkiln vault 1:{material}")).into();
        let setup_token = BASE64.encode(&Sha256::digest(format!("appkiln setup 1:{material}"))[..18]);
        Self {
            setup_token,
            cipher: XChaCha20Poly1305::new(&key.into()),
            key_id: Digest::of(key).as_str()[..8].to_owned(),
        }
    }

    /// The same on every node and after a restart. The store knows whether it has been used.
    pub fn setup_token(&self) -> &str {
        &self.setup_token
    }

    /// `binding` says what the secret is for; it opens under the same binding only.
    pub fn seal(&self, secret: &str, binding: &str) -> String {
        let nonce = random_bytes::<24>();
        let payload = Payload { msg: secret.as_bytes(), aad: binding.as_bytes() };
        let sealed =
            self.cipher.encrypt(&nonce.into(), payload).expect("a secret is far below the cipher's size limit");
        format!("{}.{}", self.key_id, BASE64.encode([&nonce[..], &sealed].concat()))
    }

    pub fn open(&self, sealed: &str, binding: &str) -> Option<SecretString> {
        let bytes = BASE64.decode(sealed.strip_prefix(&self.key_id)?.strip_prefix('.')?).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<24>()?;
        let secret = self.cipher.decrypt(&(*nonce).into(), Payload { msg, aad: binding.as_bytes() }).ok()?;
        String::from_utf8(secret).ok().map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_with_its_key_and_binding() {
        let vault = Vault::new(&"ab".repeat(32).into());
        let sealed = vault.seal("made-up", "model:a");
        assert_eq!(vault.open(&sealed, "model:a").unwrap().expose_secret(), "made-up");
        assert!(vault.open(&sealed, "model:b").is_none());
        assert!(Vault::new(&"cd".repeat(32).into()).open(&sealed, "model:a").is_none());
    }
}
