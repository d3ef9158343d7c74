//! The live channel's signed tokens: `crt1.<payload>.<signature>`, each valid for one run and one
//! scope.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::Sha256;

use crate::protocol::ids::{ChannelId, Digest, now_millis};
use crate::protocol::log::{RunScope, RunToken};

/// Signs and verifies run tokens.
#[derive(Clone)]
pub struct Signer(Hmac<Sha256>);

/// What a valid token says.
pub struct TokenClaims {
    pub scope: RunScope,
    pub holder: Option<Holder>,
}

/// Who a token was made for.
#[derive(Clone)]
pub struct Holder {
    /// The payload's `user`.
    pub name: String,
    /// The payload's `via`: the hash of the session or API token that fetched this token. Revoking
    /// that credential revokes this token too.
    pub credential: Option<Digest>,
}

impl Holder {
    /// Creates a holder whose token depends on no other credential.
    pub fn named(name: String) -> Self {
        Self {
            name,
            credential: None,
        }
    }
}

/// Why a run token is refused.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TokenError {
    #[error("the token is missing, or was not signed with this server's secret")]
    Signature,
    #[error("the token's scope is not this route's")]
    Scope,
    #[error("the token is for another run")]
    Run,
    #[error("the token has expired")]
    Expired,
}

/// A token's JSON. Other programs mint tokens too, so `exp` may have a fraction and `user` may be
/// anything.
#[derive(Deserialize)]
struct Payload {
    run: String,
    scope: Value,
    exp: f64,
    #[serde(default)]
    user: Value,
    #[serde(default)]
    via: Value,
}

impl Signer {
    /// Creates a signer whose key is the `realtime_secret` setting.
    pub fn new(realtime_secret: &SecretString) -> Self {
        Self::with_key(realtime_secret.expose_secret().as_bytes())
    }

    /// Creates a signer for a server that has no `realtime_secret`.
    pub fn derived_from(secret_key: &SecretString) -> Self {
        Self::with_key(&super::derive("realtime", secret_key))
    }

    fn with_key(key: &[u8]) -> Self {
        Self(Hmac::new_from_slice(key).expect("HMAC takes a key of any length"))
    }

    /// Creates a token that is valid for `lifetime` from now.
    pub fn mint(
        &self,
        run: &ChannelId,
        scope: RunScope,
        lifetime: Duration,
        holder: Option<&Holder>,
    ) -> RunToken {
        let exp = now_millis() / 1000 + lifetime.as_secs() as i64;
        let mut payload = json!({"run": run.as_str(), "scope": scope, "exp": exp});

        if let Some(holder) = holder {
            payload["user"] = holder.name.as_str().into();
            if let Some(credential) = &holder.credential {
                payload["via"] = credential.as_str().into();
            }
        }

        let payload = BASE64.encode(payload.to_string());
        let signature = BASE64.encode(self.mac(&payload).finalize().into_bytes());
        RunToken {
            token: format!("crt1.{payload}.{signature}"),
            expires_at: exp * 1000,
        }
    }

    /// Checks that a token is genuine, has one of `scopes`, is for `run` and has not expired.
    pub fn verify(
        &self,
        token: &str,
        run: &ChannelId,
        scopes: &[RunScope],
    ) -> Result<TokenClaims, TokenError> {
        let payload = self.open(token).ok_or(TokenError::Signature)?;
        let scope = RunScope::deserialize(&payload.scope).map_err(|_| TokenError::Scope)?;
        if !scopes.contains(&scope) {
            return Err(TokenError::Scope);
        }
        if payload.run != run.as_str() {
            return Err(TokenError::Run);
        }
        if payload.exp * 1000.0 <= now_millis() as f64 {
            return Err(TokenError::Expired);
        }

        let credential = payload
            .via
            .as_str()
            .filter(|hash| hex::decode(hash).is_ok_and(|bytes| bytes.len() == 32))
            .map(|hash| Digest::from_stored(hash.to_owned()));
        let holder = payload.user.as_str().map(|name| Holder {
            name: name.to_owned(),
            credential,
        });

        Ok(TokenClaims { scope, holder })
    }

    /// Returns a token's payload if its signature is right. Nothing is parsed before that check,
    /// which `verify_slice` makes in constant time.
    fn open(&self, token: &str) -> Option<Payload> {
        let (payload, signature) = token.strip_prefix("crt1.")?.split_once('.')?;
        self.mac(payload)
            .verify_slice(&BASE64.decode(signature).ok()?)
            .ok()?;
        serde_json::from_slice(&BASE64.decode(payload).ok()?).ok()
    }

    fn mac(&self, payload: &str) -> Hmac<Sha256> {
        self.0.clone().chain_update(payload)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz;

    const PAYLOAD: &str = r#"{"run": "one", "scope": "publish", "exp": 99999999999, "user": "me"}"#;

    fn verify(token: &str) -> Result<TokenClaims, TokenError> {
        Signer::with_key(b"made-up").verify(token, &"one".to_owned().into(), &[RunScope::Publish])
    }

    fn signed(payload: &str) -> String {
        let payload = BASE64.encode(payload);
        let signature = Signer::with_key(b"made-up")
            .0
            .chain_update(&payload)
            .finalize()
            .into_bytes();
        format!("crt1.{payload}.{}", BASE64.encode(signature))
    }

    proptest! {
        #![proptest_config(fuzz::config(1000))]

        #[test]
        fn a_changed_token_is_refused(
            at: prop::sample::Index,
            removed in 0..3usize,
            added in "[A-Za-z0-9_.=é -]{0,2}",
        ) {
            let token = signed(PAYLOAD);
            let mut changed = token.clone();
            let start = at.index(token.len() + 1);
            changed.replace_range(start..token.len().min(start + removed), &added);
            prop_assert_eq!(verify(&changed).is_ok(), changed == token);
        }

        #[test]
        fn a_token_is_valid_only_for_its_run_scope_and_time(payloads in fuzz::damaged(PAYLOAD)) {
            for payload in payloads {
                let fresh = payload["exp"].as_f64().is_some_and(|exp| exp > 1e10);
                let expected = payload["run"] == "one" && payload["scope"] == "publish" && fresh;
                let accepted = verify(&signed(&payload.to_string())).is_ok();
                prop_assert!(accepted == expected || payload["exp"] == u32::MAX, "{payload}");
            }
        }
    }
}
