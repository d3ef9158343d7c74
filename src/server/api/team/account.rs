//! What is the caller's own: API tokens, provider keys, and the daily quota. A secret is shown once or never.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode};

use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::{KeyId, TokenId, now_millis};
use crate::protocol::team::{ApiToken, NewKey, NewToken, OwnKey, Quota, StorageUse};
use crate::protocol::text::title;
use crate::server::api::{Paging, deleted, page};
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::http::rate_limit::Scope;
use crate::server::state::ServerState;

/// The caller's API tokens, newest first.
#[utoipa::path(get, path = "/tokens", params(Paging), responses((status = 200, body = Page<ApiToken>), (status = "default", body = ErrorAnswer)))]
pub async fn list_tokens(
    State(server): ServerState,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ApiToken>>, ApiError> {
    let tokens = server
        .store
        .tokens(&caller.user.id, paging.cursor.as_deref(), paging.size() + 1)
        .await?;
    Ok(Json(page(tokens, &paging, |token| token.id.to_string())))
}

/// Make an API token. Only this answer holds it.
#[utoipa::path(post, path = "/tokens", request_body = NewToken, responses((status = 201, body = ApiToken), (status = "default", body = ErrorAnswer)))]
pub async fn create_token(
    State(server): ServerState,
    caller: Caller,
    JsonBody(new): JsonBody<NewToken>,
) -> Result<(StatusCode, Json<ApiToken>), ApiError> {
    let name = title(&new.name, usize::MAX);
    if !(1..=limits::NAME_CHARS).contains(&name.chars().count()) {
        return Err(ApiError::invalid(format!(
            "a token's name has 1 to {} characters",
            limits::NAME_CHARS
        ))
        .field("name"));
    }

    let token = server
        .accounts
        .add_token(&caller.actor(), name, new.scope)
        .await?;
    tracing::info!(security = "token_made", token = %token.id, user = %caller.user.id);
    Ok((StatusCode::CREATED, Json(token)))
}

/// Revoke an API token, and end all that came from it: streams, passes, active runs, and the tokens and links that it made.
#[utoipa::path(delete, path = "/tokens/{id}", params(("id" = String, Path)), responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn revoke_token(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<TokenId>,
) -> Result<StatusCode, ApiError> {
    let found = server.store.revoke_token(&caller.user.id, &id).await?;
    server.after_revocation().await?;
    deleted(found, "token")
}

/// The models for which the caller has a key of their own.
#[utoipa::path(get, path = "/keys", responses((status = 200, body = Page<OwnKey>), (status = "default", body = ErrorAnswer)))]
pub async fn list_keys(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<Page<OwnKey>>, ApiError> {
    Ok(Json(Page {
        items: server.models.keys(&caller.user.id).await?,
        next: None,
    }))
}

/// Try a provider key with one short call, and save it if it works. It replaces the caller's key for that model.
#[utoipa::path(post, path = "/keys", request_body = NewKey, responses((status = 201, body = OwnKey), (status = "default", body = ErrorAnswer)))]
pub async fn add_key(
    State(server): ServerState,
    caller: Caller,
    JsonBody(new): JsonBody<NewKey>,
) -> Result<(StatusCode, Json<OwnKey>), ApiError> {
    server
        .rates
        .take(Scope::KeyChanges, &caller.user.id)
        .await?;
    let key = server.models.add_key(&caller.user, new).await?;
    tracing::info!(security = "key_added", model = key.model, user = %caller.user.id);
    Ok((StatusCode::CREATED, Json(key)))
}

/// Forget a provider key.
#[utoipa::path(delete, path = "/keys/{id}", params(("id" = String, Path)), responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn delete_key(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<KeyId>,
) -> Result<StatusCode, ApiError> {
    server
        .rates
        .take(Scope::KeyChanges, &caller.user.id)
        .await?;
    deleted(server.store.delete_key(&caller.user.id, &id).await?, "key")
}

/// What is left of the caller's daily quota. With a quota, `RateLimit-Limit`, `-Remaining` and `-Reset` say the same.
#[utoipa::path(get, path = "/quota", responses((status = 200, body = Quota), (status = "default", body = ErrorAnswer)))]
pub async fn get_quota(
    State(server): ServerState,
    caller: Caller,
) -> Result<(HeaderMap, Json<Quota>), ApiError> {
    server
        .rates
        .take(Scope::QuotaReads, &caller.user.id)
        .await?;
    let mut quota = server
        .store
        .quota(&caller.user.id, server.config.daily_runs())
        .await?;

    if let Some(limit_bytes) = server.config.storage.quota_mb.bytes() {
        quota.storage = Some(StorageUse {
            used_bytes: server.store.stored_bytes(&caller.user.id).await?,
            limit_bytes,
        });
    }

    Ok((quota_headers(&quota), Json(quota)))
}

pub fn quota_headers(quota: &Quota) -> HeaderMap {
    let reset = quota
        .limit
        .map(|_| ((quota.resets_at - now_millis()).max(0) as u32).div_ceil(1000));
    let values = [
        ("ratelimit-limit", quota.limit),
        ("ratelimit-remaining", quota.remaining),
        ("ratelimit-reset", reset),
    ];
    values
        .into_iter()
        .filter_map(|(name, value)| Some((HeaderName::from_static(name), value?.into())))
        .collect()
}
