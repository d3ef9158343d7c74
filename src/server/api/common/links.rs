//! The links at which members and guests set a password.

use crate::config::Config;
use crate::protocol::ids::{Digest, now_millis};
use crate::{limits, token};

/// A new link to the join screen.
pub struct JoinLink {
    /// The secret is in the fragment, which reaches no server's log and no `Referer`.
    pub url: String,
    /// The hash of the secret, which is all that is stored of it.
    pub hash: Digest,
    pub expires_at: i64,
}

impl JoinLink {
    /// Makes an invitation's link or, if `is_reset`, one with a reset's shorter life.
    pub fn new(config: &Config, is_reset: bool) -> Self {
        let life = if is_reset {
            limits::PASSWORD_RESET_TTL
        } else {
            limits::INVITATION_TTL
        };
        let secret = token::new_secret();

        Self {
            url: format!("{}/join#{secret}", config.public_origin()),
            hash: Digest::of(&secret),
            expires_at: now_millis() + life.as_millis() as i64,
        }
    }
}
