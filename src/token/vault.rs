//! Encrypts stored secrets and signs addresses, with keys that are derived from `secret_key`.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use hmac::{Hmac, Mac};
use secrecy::SecretString;
use sha2::Sha256;

use super::derive;
use crate::protocol::ids::{Digest, random_bytes};

const SIGNATURE_BYTES: usize = 10;
const NONCE_BYTES: usize = 24;

/// Seals secrets under the current key, and opens those sealed under earlier keys too.
///
/// The sealed form is `<key id>.<base64 of nonce and ciphertext>`.
#[derive(Clone)]
pub struct Vault {
    /// The current key, followed by the earlier ones.
    keys: Vec<SealingKey>,
    setup_token: String,
    address_key: Hmac<Sha256>,
}

#[derive(Clone)]
struct SealingKey {
    id: String,
    cipher: XChaCha20Poly1305,
}

impl SealingKey {
    fn new(secret_key: &SecretString) -> Self {
        let key = derive("vault", secret_key);
        Self {
            id: Digest::of(key).as_str()[..8].to_owned(),
            cipher: XChaCha20Poly1305::new(&key.into()),
        }
    }
}

impl Vault {
    /// Creates a vault from the settings `secret_key` and `previous_secret_keys`.
    pub fn new(secret_key: &SecretString, previous: &[SecretString]) -> Self {
        let mut keys = vec![SealingKey::new(secret_key)];
        keys.extend(previous.iter().map(SealingKey::new));

        Self {
            keys,
            setup_token: BASE64.encode(&derive("setup", secret_key)[..18]),
            address_key: Hmac::new_from_slice(&derive("addresses", secret_key))
                .expect("HMAC takes a key of any length"),
        }
    }

    /// Returns a signature of `name` to put beside it in an address: 80 bits in hex, which only
    /// this server can make.
    pub fn sign_name(&self, name: &str) -> String {
        let mac = self.address_key.clone().chain_update(name);
        hex::encode(&mac.finalize().into_bytes()[..SIGNATURE_BYTES])
    }

    /// Returns whether `signature` is this server's signature of `name`.
    pub fn verify_name(&self, name: &str, signature: &str) -> bool {
        let Ok(signature) = hex::decode(signature) else {
            return false;
        };

        let mac = self.address_key.clone().chain_update(name);
        signature.len() == SIGNATURE_BYTES && mac.verify_truncated_left(&signature).is_ok()
    }

    /// Returns the secret of the setup link. It is the same on every node and after a restart. The
    /// store knows whether it has been used.
    pub fn setup_token(&self) -> &str {
        &self.setup_token
    }

    /// Encrypts a secret. `binding` says what the secret is for, and it opens only with the same
    /// binding.
    pub fn seal(&self, secret: &str, binding: &str) -> String {
        let key = &self.keys[0];
        let nonce = random_bytes::<NONCE_BYTES>();
        let payload = Payload {
            msg: secret.as_bytes(),
            aad: binding.as_bytes(),
        };

        let ciphertext = key
            .cipher
            .encrypt(&nonce.into(), payload)
            .expect("a secret is far below the cipher's size limit");
        let body = BASE64.encode([&nonce[..], &ciphertext].concat());
        format!("{}.{body}", key.id)
    }

    /// Decrypts a secret. Returns `None` if its key is unknown, its binding differs or it is
    /// damaged.
    pub fn open(&self, sealed: &str, binding: &str) -> Option<SecretString> {
        let (key_id, body) = sealed.split_once('.')?;
        let key = self.keys.iter().find(|key| key.id == key_id)?;
        let bytes = BASE64.decode(body).ok()?;
        let (nonce, ciphertext) = bytes.split_first_chunk::<NONCE_BYTES>()?;

        let payload = Payload {
            msg: ciphertext,
            aad: binding.as_bytes(),
        };
        let secret = key.cipher.decrypt(&(*nonce).into(), payload).ok()?;
        String::from_utf8(secret).ok().map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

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
