//! Routes for the caller's own name, API tokens, provider keys and daily quota. A secret is shown
//! once or never.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};

use super::session::describe_account;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::ids::{KeyId, TokenId, now_millis};
use crate::protocol::team::{
    Account, AccountChange, ApiToken, NewKey, NewToken, OwnKey, Quota, StorageUse,
};
use crate::protocol::text::single_line;
use crate::server::api::common::paging::{Paging, single_page};
use crate::server::api::common::responses::deletion_status;
use crate::server::api::common::sign_in::parse_name;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::ServerState;

/// Change the name that apps show for the caller.
///
/// A name that the identity provider gives replaces it at the next sign-in.
#[utoipa::path(
    patch, path = "/account",
    request_body = AccountChange,
    responses((status = 200, body = Account)),
)]
pub async fn change_account(
    State(server): ServerState,
    Caller { mut user, .. }: Caller,
    JsonBody(change): JsonBody<AccountChange>,
) -> Result<Json<Account>, ApiError> {
    user.name = parse_name(Some(&change.name))?;
    server
        .store
        .set_name(&user.id, user.name.as_deref())
        .await?;

    Ok(Json(describe_account(&server, user).await?))
}

/// List the caller's API tokens, newest first.
#[utoipa::path(
    get, path = "/tokens",
    params(Paging),
    responses((status = 200, body = Page<ApiToken>)),
)]
pub async fn list_tokens(
    State(server): ServerState,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ApiToken>>, ApiError> {
    let tokens = server
        .store
        .tokens(&caller.user.id, paging.cursor(), paging.rows_to_read())
        .await?;

    Ok(Json(paging.page(tokens, |token| token.id.to_string())))
}

/// Create an API token. Only this response holds it.
#[utoipa::path(
    post, path = "/tokens",
    request_body = NewToken,
    responses((status = 201, body = ApiToken)),
)]
pub async fn create_token(
    State(server): ServerState,
    caller: Caller,
    JsonBody(body): JsonBody<NewToken>,
) -> Result<(StatusCode, Json<ApiToken>), ApiError> {
    let name = single_line(&body.name, usize::MAX);
    if !(1..=limits::NAME_CHARS).contains(&name.chars().count()) {
        let message = format!("a token's name has 1 to {} characters", limits::NAME_CHARS);
        return Err(ApiError::invalid(message).field("name"));
    }

    if body.expires_at.is_some_and(|time| time <= now_millis()) {
        let message = "`expiresAt` must be in the future, in milliseconds since 1970";
        return Err(ApiError::invalid(message).field("expiresAt"));
    }

    let new = NewToken { name, ..body };
    let token = server.accounts.add_token(&caller.actor(), new).await?;

    Ok((StatusCode::CREATED, Json(token)))
}

/// Revoke an API token.
///
/// Everything that came from it ends too: streams, passes, active runs, and the tokens and links
/// that it made.
#[utoipa::path(
    delete, path = "/tokens/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn revoke_token(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<TokenId>,
) -> Result<StatusCode, ApiError> {
    let found = server.store.revoke_token(&caller.actor(), &id).await?;
    server.enforce_revocation().await?;

    deletion_status(found, "token")
}

/// List the models for which the caller has a key of their own.
#[utoipa::path(get, path = "/keys", responses((status = 200, body = Page<OwnKey>)))]
pub async fn list_keys(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<Page<OwnKey>>, ApiError> {
    let keys = server.models.keys(&caller.user.id).await?;

    Ok(Json(single_page(keys)))
}

/// Try a provider key with one short call, and save it if it works.
///
/// It replaces the caller's key for that model.
#[utoipa::path(
    post, path = "/keys",
    request_body = NewKey,
    responses((status = 201, body = OwnKey)),
)]
pub async fn add_key(
    State(server): ServerState,
    caller: Caller,
    JsonBody(body): JsonBody<NewKey>,
) -> Result<(StatusCode, Json<OwnKey>), ApiError> {
    let user = &caller.user;
    server.rates.take(RateScope::KeyChanges, &user.id).await?;

    let key = server.models.add_key(&caller.actor(), user, body).await?;

    Ok((StatusCode::CREATED, Json(key)))
}

/// Delete a provider key.
#[utoipa::path(
    delete, path = "/keys/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn delete_key(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<KeyId>,
) -> Result<StatusCode, ApiError> {
    let user = &caller.user.id;
    server.rates.take(RateScope::KeyChanges, user).await?;

    let found = server.store.delete_key(&caller.actor(), &id).await?;
    deletion_status(found, "key")
}

/// Get what is left of the caller's daily quota.
///
/// If there is a quota, the headers `RateLimit-Limit`, `-Remaining` and `-Reset` say the same.
#[utoipa::path(get, path = "/quota", responses((status = 200, body = Quota)))]
pub async fn get_quota(
    State(server): ServerState,
    caller: Caller,
) -> Result<(HeaderMap, Json<Quota>), ApiError> {
    let user = &caller.user.id;
    server.rates.take(RateScope::QuotaReads, user).await?;

    let mut quota = server.store.quota(user, server.config.daily_runs()).await?;
    if let Some(limit_bytes) = server.config.storage.quota_mb.bytes() {
        quota.storage = Some(StorageUse {
            used_bytes: server.store.stored_bytes(user).await?,
            limit_bytes,
        });
    }

    Ok((quota_headers(&quota), Json(quota)))
}

/// Returns the `RateLimit-*` headers of a daily quota. There are none if it has no limit.
pub fn quota_headers(quota: &Quota) -> HeaderMap {
    let mut headers = HeaderMap::new();

    if let Some(limit) = quota.limit {
        let millis_to_reset = (quota.resets_at - now_millis()).max(0) as u32;
        headers.insert("ratelimit-limit", limit.into());
        headers.insert("ratelimit-reset", millis_to_reset.div_ceil(1000).into());
    }
    if let Some(remaining) = quota.remaining {
        headers.insert("ratelimit-remaining", remaining.into());
    }

    headers
}
