//! A member's tokens for git servers, and what can be looked up with them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use secrecy::SecretString;
use url::Url;

use crate::accounts::github::{Api, Flow};
use crate::git::{self, Address, Login};
use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::{KeyId, UserId, now_millis};
use crate::protocol::projects::{
    Branches, GitCredential, GitCredentials, NewGitCredential, NewRemote, Repository,
};
use crate::server::api::deleted;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path};
use crate::server::http::rate_limit::Scope;
use crate::server::state::{Server, ServerState};
use crate::store::GitCredentialRow;

/// The caller's, without their tokens.
#[utoipa::path(get, path = "/git/credentials", responses((status = 200, body = GitCredentials), (status = "default", body = ErrorAnswer)))]
pub async fn list_git_credentials(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<GitCredentials>, ApiError> {
    let rows = server.store.git_credentials(Some(&caller.user.id)).await?;
    Ok(Json(GitCredentials {
        items: rows.into_iter().map(|row| wire(&server, row)).collect(),
        github_url: github_origin(&server),
        oauth: Flow::new(&server.config).is_some(),
    }))
}

/// Save a token for a git server, in place of any earlier one. GitHub's is tried first.
#[utoipa::path(post, path = "/git/credentials", request_body = NewGitCredential,
    responses((status = 201, body = GitCredential), (status = "default", body = ErrorAnswer)))]
pub async fn add_git_credential(
    State(server): ServerState,
    caller: Caller,
    JsonBody(new): JsonBody<NewGitCredential>,
) -> Result<(StatusCode, Json<GitCredential>), ApiError> {
    let user = &caller.user.id;
    let token = new.token.trim();
    let plain =
        |text: &str| (1..=1000).contains(&text.len()) && text.bytes().all(|c| c.is_ascii_graphic());
    let username = new
        .username
        .as_deref()
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .unwrap_or("x-access-token");

    if !plain(token) || !plain(username) || username.contains(':') {
        return Err(ApiError::invalid(
            "a token and a user name are each one word of up to 1000 ASCII characters",
        )
        .field("token"));
    }

    let origin = match &new.url {
        Some(url) => git::parse_url(&server.config, url)?
            .origin()
            .ascii_serialization(),
        None => github_origin(&server),
    };

    let saved = server.store.git_credentials(Some(user)).await?;
    if saved.iter().filter(|row| row.origin != origin).count() >= limits::KEYS_PER_USER {
        return Err(ApiError::invalid(format!(
            "you can keep {} git tokens at most",
            limits::KEYS_PER_USER
        )));
    }

    server.rates.take(Scope::KeyChanges, user).await?;
    Ok((
        StatusCode::CREATED,
        Json(save(&server, user, origin, username, token).await?),
    ))
}

/// Forget a token.
#[utoipa::path(delete, path = "/git/credentials/{id}", params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn delete_git_credential(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<KeyId>,
) -> Result<StatusCode, ApiError> {
    deleted(
        server
            .store
            .delete_git_credential(&caller.user.id, &id)
            .await?,
        "token",
    )
}

/// The caller's 100 GitHub repositories that were pushed to last. Empty if GitHub is not connected.
#[utoipa::path(get, path = "/git/repositories", responses((status = 200, body = Page<Repository>), (status = "default", body = ErrorAnswer)))]
pub async fn list_repositories(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<Page<Repository>>, ApiError> {
    server.rates.take(Scope::Transfers, &caller.user.id).await?;
    let items = match login(&server, &caller, &github_origin(&server)).await? {
        Some(login) => api(&server, login.token).repositories().await?,
        None => Vec::new(),
    };
    Ok(Json(Page { items, next: None }))
}

/// A repository's branches. It changes nothing.
#[utoipa::path(post, path = "/git/branches", request_body = NewRemote,
    responses((status = 200, body = Branches), (status = "default", body = ErrorAnswer)))]
pub async fn list_branches(
    State(server): ServerState,
    caller: Caller,
    JsonBody(new): JsonBody<NewRemote>,
) -> Result<Json<Branches>, ApiError> {
    server.rates.take(Scope::Transfers, &caller.user.id).await?;
    Ok(Json(
        git::branches(
            &address(&server, &caller, &git::parse_url(&server.config, &new.url)?).await?,
        )
        .await?,
    ))
}

pub fn github_origin(server: &Server) -> String {
    server.config.github.url.origin().ascii_serialization()
}

pub fn api(server: &Server, token: SecretString) -> Api<'_> {
    Api {
        settings: &server.config.github,
        http: &server.models.http,
        token,
    }
}

pub async fn save(
    server: &Server,
    user: &UserId,
    origin: String,
    username: &str,
    token: &str,
) -> Result<GitCredential, ApiError> {
    let username = if origin == github_origin(server) {
        api(server, token.into()).login().await?
    } else {
        username.to_owned()
    };

    let id = KeyId::generate();
    let user = user.clone();
    let saved_at = now_millis();
    let mut row = GitCredentialRow {
        id,
        user,
        origin,
        username,
        sealed_key: String::new(),
        saved_at,
    };
    row.sealed_key = server.models.vault.seal(token, &row.binding());
    server.store.save_git_credential(&row).await?;

    Ok(wire(server, row))
}

pub async fn login(
    server: &Server,
    caller: &Caller,
    origin: &str,
) -> Result<Option<Login>, ApiError> {
    let row = server
        .store
        .git_credentials(Some(&caller.user.id))
        .await?
        .into_iter()
        .find(|row| row.origin == origin);
    Ok(row.and_then(|row| {
        Some(Login {
            token: server.models.vault.open(&row.sealed_key, &row.binding())?,
            username: row.username,
        })
    }))
}

/// With the caller's own token for that server, and never another member's.
pub async fn address(server: &Server, caller: &Caller, url: &Url) -> Result<Address, ApiError> {
    Ok(Address::remote(
        &server.config,
        url,
        login(server, caller, &url.origin().ascii_serialization()).await?,
    )
    .await?)
}

fn wire(
    server: &Server,
    GitCredentialRow {
        id,
        origin,
        username,
        saved_at,
        ..
    }: GitCredentialRow,
) -> GitCredential {
    GitCredential {
        id,
        github: origin == github_origin(server),
        origin,
        username,
        saved_at,
    }
}
