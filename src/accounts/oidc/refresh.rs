//! Asks the provider again about members who are signed in, so that their groups follow it between
//! sign-ins, and a leaver's sessions end.

use futures_util::future::try_join_all;

use super::{Provider, SsoError};
use crate::bus::Bus;
use crate::store::{RefreshToken, Store, StoreError};
use crate::{config, limits};

impl Provider {
    /// Uses each refresh token when it is due. Never returns.
    pub async fn keep_refreshing(&self, store: &Store, bus: &Bus) {
        loop {
            tokio::time::sleep(limits::POLL_INTERVAL).await;

            // After a failure of the store, a token is due again when its lease runs out.
            let _ = self.refresh_due(store, bus).await;
        }
    }

    async fn refresh_due(&self, store: &Store, bus: &Bus) -> Result<(), StoreError> {
        // The lease outlasts the slowest refresh, and is also the wait after one that failed.
        let interval = config::seconds(self.settings.refresh_seconds);
        let lease = interval.max(limits::PROVIDER_TIMEOUT * 8);

        loop {
            let due = store
                .claim_refresh_tokens(&self.settings.issuer, lease)
                .await?;
            if due.is_empty() {
                return Ok(());
            }

            let losses = try_join_all(due.iter().map(|token| self.refresh(store, token))).await?;
            if losses.contains(&true) {
                bus.announce_revocation();
            }
        }
    }

    /// Refreshes one member, and returns whether they have lost any right.
    async fn refresh(&self, store: &Store, token: &RefreshToken) -> Result<bool, StoreError> {
        let binding = RefreshToken::binding(&token.issuer, &token.subject);
        let Some(secret) = self.vault.open(&token.sealed_refresh_token, &binding) else {
            // A node that has a newer `secret_key` may have sealed it, and will use it.
            return Ok(false);
        };

        let profile = match self.renew(&secret).await {
            Ok(tokens) => {
                // The old token may be spent, so the new one is kept even if the next step fails.
                if let Some(sealed) = self.seal_refresh_token(&tokens, &token.subject) {
                    store.replace_refresh_token(token, &sealed).await?;
                }
                self.renewed_profile(&tokens, &token.subject).await
            }
            Err(error) => Err(error),
        };

        match profile {
            Ok(profile) => store.finish_refresh(token, Some(&profile)).await,
            // The provider's last word holds until it lapses, so an outage signs nobody out at
            // once.
            Err(SsoError::Failed(fault)) => {
                tracing::warn!(user = %token.user, fault, "could not refresh a member's groups");
                Ok(false)
            }
            Err(_) => store.finish_refresh(token, None).await,
        }
    }
}
