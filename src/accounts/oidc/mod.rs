//! Single sign-on with an OpenID Connect provider.
//!
//! `provider` speaks the protocol, `claims` decides what its answer means, and `refresh` asks it
//! again in the background.

mod claims;
mod provider;
mod refresh;

pub use self::provider::{PendingSignIn, Provider};

/// Why the provider's answer signs nobody in.
#[derive(Debug, thiserror::Error)]
pub enum SsoError {
    #[error("{0}")]
    Failed(String),
    #[error("the provider has ended this sign-in")]
    Revoked,
    #[error("the provider gave no email address")]
    NoAddress,
    #[error("the provider does not say that {0} is verified")]
    Unverified(String),
    #[error("{0} is not in oidc.allowed_domains")]
    Domain(String),
}

impl SsoError {
    /// Returns the word by which the sign-in screen is told what happened.
    pub fn cause(&self) -> &'static str {
        match self {
            Self::Failed(_) => "failed",
            Self::Revoked => "expired",
            Self::NoAddress | Self::Unverified(_) => "unverified",
            Self::Domain(_) => "domain",
        }
    }
}
