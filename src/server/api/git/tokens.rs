//! Seals and opens members' git tokens, and renews those from GitHub that expire.
//!
//! A refresh token works only once, so a renewal holds a lock in the database, which binds every
//! node. Other requests for the same token wait for its result.

use std::time::Duration;

use secrecy::ExposeSecret;

use crate::accounts::github::{GithubError, Grant, OauthFlow};
use crate::git::Login;
use crate::limits;
use crate::meter::Models;
use crate::protocol::ids::{UserId, now_millis};
use crate::server::http::error::ApiError;
use crate::store::AuditActor;
use crate::store::GitCredentialRow;
use crate::token::Vault;

/// A token with less time left than this is renewed, so that it outlasts any transfer.
const RENEWAL_MARGIN: Duration = limits::GIT_TIMEOUT.saturating_mul(5);
/// How long a node that has crashed keeps the lock. A request to GitHub ends well before that.
const LOCK_DURATION: Duration = limits::FETCH_TIMEOUT.saturating_mul(3);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Puts a grant's tokens into a credential, sealed.
pub fn seal_into(row: &mut GitCredentialRow, vault: &Vault, grant: &Grant) {
    row.sealed_key = vault.seal(grant.access_token.expose_secret(), &row.binding());
    row.sealed_refresh_token = grant
        .refresh_token
        .as_ref()
        .map(|token| vault.seal(token.expose_secret(), &row.refresh_binding()));
    row.expires_at = grant
        .expires_in
        .map(|seconds| now_millis() + i64::from(seconds) * 1000);
}

/// Returns a user's login for a git server, if one is saved and can be unsealed. A token that is
/// about to expire is renewed first.
pub async fn current_login(
    models: &Models,
    user: &UserId,
    origin: &str,
) -> Result<Option<Login>, ApiError> {
    let Some(seen) = find_credential(models, user, origin).await? else {
        return Ok(None);
    };
    if !is_due_for_renewal(models, &seen) {
        return Ok(open_login(models, seen));
    }

    while !models
        .store
        .lock_git_credential(&seen, LOCK_DURATION)
        .await?
    {
        tokio::time::sleep(LOCK_POLL_INTERVAL).await;
        match find_credential(models, user, origin).await? {
            Some(row) if row.id == seen.id && row.expires_at == seen.expires_at => {}
            Some(renewed) => return Ok(open_login(models, renewed)),
            None => return Err(connection_ended()),
        }
    }

    // The new tokens would be lost if the renewal stopped with a request whose client hangs up. The
    // task ends by itself, within the time limit of its one request to GitHub.
    let renewal = tokio::spawn(renew(models.clone(), seen));
    let row = renewal.await.expect("a renewal does not panic")?;
    Ok(open_login(models, row))
}

/// Renews a credential whose lock is held, and releases that lock.
async fn renew(models: Models, mut row: GitCredentialRow) -> Result<GitCredentialRow, ApiError> {
    let store = &models.store;

    match refresh(&models, &row).await {
        Ok(grant) => {
            seal_into(&mut row, &models.vault, &grant);
            store.renew_git_credential(&row).await?;
            Ok(row)
        }
        Err(GithubError::Expired) => {
            store
                .delete_git_credential(&AuditActor::Server, &row.user, &row.id)
                .await?;
            Err(connection_ended())
        }
        Err(error) => {
            store.unlock_git_credential(&row.id).await?;
            if row.expires_at.is_some_and(|time| time <= now_millis()) {
                return Err(error.into());
            }

            tracing::warn!(%error, "could not renew a GitHub token that still works");
            Ok(row)
        }
    }
}

async fn refresh(models: &Models, row: &GitCredentialRow) -> Result<Grant, GithubError> {
    let sealed = row.sealed_refresh_token.as_deref().unwrap_or_default();
    let token = models.vault.open(sealed, &row.refresh_binding());

    match (OauthFlow::new(&models.config), token) {
        (Some(flow), Some(token)) => flow.refresh(&models.http, &token).await,
        _ => Err(GithubError::Refused(
            "this node lacks the settings to renew your token".into(),
        )),
    }
}

/// Returns whether a token is about to expire, and came from the GitHub that the settings name. A
/// refresh token is sent to no other server.
fn is_due_for_renewal(models: &Models, row: &GitCredentialRow) -> bool {
    let soon = now_millis() + RENEWAL_MARGIN.as_millis() as i64;
    let github = models.config.github.url.origin().ascii_serialization();

    row.origin == github
        && row.sealed_refresh_token.is_some()
        && row.expires_at.is_some_and(|time| time <= soon)
}

async fn find_credential(
    models: &Models,
    user: &UserId,
    origin: &str,
) -> Result<Option<GitCredentialRow>, ApiError> {
    let rows = models.store.git_credentials(Some(user)).await?;
    Ok(rows.into_iter().find(|row| row.origin == origin))
}

fn open_login(models: &Models, row: GitCredentialRow) -> Option<Login> {
    let token = models.vault.open(&row.sealed_key, &row.binding())?;
    Some(Login {
        username: row.username,
        token,
    })
}

fn connection_ended() -> ApiError {
    GithubError::Expired.into()
}
