//! The server's cryptography: random secrets, signed run tokens, webhook signatures, and the
//! encryption of secrets that must be stored but not be readable from the database.

mod crt1;
mod vault;
mod webhook;

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::protocol::ids::random_bytes;

pub use self::crt1::{Holder, Signer, TokenClaims, TokenError};
pub use self::vault::Vault;
pub use self::webhook::WebhookKey;

/// What the secret of every share link starts with.
pub const SHARE_PREFIX: &str = "share_";

/// Generates the secret of an API token.
pub fn new_api_token() -> String {
    format!("kiln_{}", new_secret())
}

/// Generates 192 random bits, in hex.
pub fn new_secret() -> String {
    hex::encode(random_bytes::<24>())
}

/// Derives the key for one purpose from the `secret_key` setting.
fn derive(purpose: &str, secret: &SecretString) -> [u8; 32] {
    let secret = secret.expose_secret().to_ascii_lowercase();
    Sha256::digest(format!("appkiln {purpose} 1:{secret}")).into()
}
