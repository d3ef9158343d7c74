//! Routes for a member's tokens for git servers, and for what can be looked up with them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use secrecy::SecretString;
use url::Url;

use super::tokens;
use crate::accounts::github::{GithubApi, Grant, OauthFlow};
use crate::git::{self, Address, Login};
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::ids::{KeyId, now_millis};
use crate::protocol::projects::{
    Branches, GitCredential, GitCredentials, NewGitCredential, NewRemote, Repository,
};
use crate::server::api::common::paging::single_page;
use crate::server::api::common::responses::deletion_status;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{Actor, AuditActor, GitCredentialRow};

/// The user name that git servers take with a token, when the member gives none.
const DEFAULT_USERNAME: &str = "x-access-token";

/// List the caller's git credentials, without their tokens.
#[utoipa::path(get, path = "/git/credentials", responses((status = 200, body = GitCredentials)))]
pub async fn list_git_credentials(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<GitCredentials>, ApiError> {
    let rows = server.store.git_credentials(Some(&caller.user.id)).await?;
    let items = rows
        .into_iter()
        .map(|row| describe_credential(&server, row))
        .collect();

    Ok(Json(GitCredentials {
        items,
        github_url: github_origin(&server),
        oauth: OauthFlow::new(&server.config).is_some(),
    }))
}

/// Save a token for a git server, replacing any earlier one. A token for GitHub is tried first.
#[utoipa::path(
    post, path = "/git/credentials",
    request_body = NewGitCredential,
    responses((status = 201, body = GitCredential)),
)]
pub async fn add_git_credential(
    State(server): ServerState,
    caller: Caller,
    JsonBody(body): JsonBody<NewGitCredential>,
) -> Result<(StatusCode, Json<GitCredential>), ApiError> {
    let user = &caller.user.id;
    let token = body.token.trim();
    let username = match body.username.as_deref().map(str::trim) {
        None | Some("") => DEFAULT_USERNAME,
        Some(username) => username,
    };
    if !is_one_word(token) || !is_one_word(username) || username.contains(':') {
        let message = "a token and a user name are each one word of up to 1000 ASCII characters";
        return Err(ApiError::invalid(message).field("token"));
    }

    let origin = match &body.url {
        Some(url) => git::parse_url(&server.config, url)?
            .origin()
            .ascii_serialization(),
        None => github_origin(&server),
    };
    let saved = server.store.git_credentials(Some(user)).await?;
    if saved.iter().filter(|row| row.origin != origin).count() >= limits::KEYS_PER_USER {
        let message = format!("you can keep {} git tokens at most", limits::KEYS_PER_USER);
        return Err(ApiError::invalid(message));
    }

    server.rates.take(RateScope::KeyChanges, user).await?;
    let grant = Grant::personal(token);
    let credential = save_credential(&server, &caller.actor(), origin, username, &grant).await?;

    Ok((StatusCode::CREATED, Json(credential)))
}

/// Delete a git credential.
#[utoipa::path(
    delete, path = "/git/credentials/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn delete_git_credential(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<KeyId>,
) -> Result<StatusCode, ApiError> {
    let found = server
        .store
        .delete_git_credential(&AuditActor::Member(caller.actor()), &caller.user.id, &id)
        .await?;
    deletion_status(found, "token")
}

/// List the caller's 100 most recently pushed GitHub repositories.
///
/// The list is empty if GitHub is not connected.
#[utoipa::path(get, path = "/git/repositories", responses((status = 200, body = Page<Repository>)))]
pub async fn list_repositories(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<Page<Repository>>, ApiError> {
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    let repositories = match find_login(&server, &caller, &github_origin(&server)).await? {
        Some(login) => github_api(&server, login.token).repositories().await?,
        None => Vec::new(),
    };
    Ok(Json(single_page(repositories)))
}

/// List a repository's branches. The request changes nothing.
#[utoipa::path(
    post, path = "/git/branches",
    request_body = NewRemote,
    responses((status = 200, body = Branches)),
)]
pub async fn list_branches(
    State(server): ServerState,
    caller: Caller,
    JsonBody(body): JsonBody<NewRemote>,
) -> Result<Json<Branches>, ApiError> {
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    let url = git::parse_url(&server.config, &body.url)?;
    let address = remote_address(&server, &caller, &url).await?;

    Ok(Json(git::list_branches(&address).await?))
}

/// Returns the origin of the GitHub that the settings name.
pub fn github_origin(server: &Server) -> String {
    server.config.github.url.origin().ascii_serialization()
}

/// Returns a client for GitHub's API that acts with `token`.
pub fn github_api(server: &Server, token: SecretString) -> GithubApi<'_> {
    GithubApi {
        settings: &server.config.github,
        http: &server.models.http,
        token,
    }
}

/// Seals and stores a token. For GitHub, `username` is replaced by the token's own login, which
/// also proves that the token works.
pub async fn save_credential(
    server: &Server,
    by: &Actor,
    origin: String,
    username: &str,
    grant: &Grant,
) -> Result<GitCredential, ApiError> {
    let username = if origin == github_origin(server) {
        github_api(server, grant.access_token.clone())
            .login()
            .await?
    } else {
        username.to_owned()
    };

    let mut row = GitCredentialRow {
        id: KeyId::generate(),
        user: by.user.clone(),
        origin,
        username,
        sealed_key: String::new(),
        sealed_refresh_token: None,
        expires_at: None,
        saved_at: now_millis(),
    };
    tokens::seal_into(&mut row, &server.models.vault, grant);
    server.store.save_git_credential(by, &row).await?;

    Ok(describe_credential(server, row))
}

/// Returns the caller's user name and token for a git server, if one is saved and can be unsealed.
pub async fn find_login(
    server: &Server,
    caller: &Caller,
    origin: &str,
) -> Result<Option<Login>, ApiError> {
    tokens::current_login(&server.models, &caller.user.id, origin).await
}

/// Returns a repository's address with the caller's own login for it, and never another member's.
pub async fn remote_address(
    server: &Server,
    caller: &Caller,
    url: &Url,
) -> Result<Address, ApiError> {
    let login = find_login(server, caller, &url.origin().ascii_serialization()).await?;

    Ok(Address::remote(&server.config, url, login).await?)
}

fn is_one_word(text: &str) -> bool {
    (1..=1000).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn describe_credential(server: &Server, row: GitCredentialRow) -> GitCredential {
    GitCredential {
        id: row.id,
        github: row.origin == github_origin(server),
        origin: row.origin,
        username: row.username,
        saved_at: row.saved_at,
    }
}
