//! The administrator's webhooks.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use url::Url;

use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::{WebhookId, now_millis};
use crate::protocol::operations::{NewWebhook, Occasion, Webhook, WebhookDelivery};
use crate::server::api::{Paging, deleted, page};
use crate::server::auth::caller::Admin;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::state::ServerState;
use crate::token::WebhookKey;

/// The server's webhooks, newest first. For administrators.
#[utoipa::path(get, path = "/webhooks", responses((status = 200, body = Page<Webhook>), (status = "default", body = ErrorAnswer)))]
pub async fn list_webhooks(
    State(server): ServerState,
    _: Admin,
) -> Result<Json<Page<Webhook>>, ApiError> {
    Ok(Json(Page {
        items: server
            .store
            .webhooks()
            .await?
            .into_iter()
            .map(|row| row.0)
            .collect(),
        next: None,
    }))
}

/// Have an address told when any run ends or waits for approval. Only this answer holds the secret. For administrators.
#[utoipa::path(post, path = "/webhooks", request_body = NewWebhook, responses((status = 201, body = Webhook), (status = "default", body = ErrorAnswer)))]
pub async fn add_webhook(
    State(server): ServerState,
    Admin(admin): Admin,
    JsonBody(new): JsonBody<NewWebhook>,
) -> Result<(StatusCode, Json<Webhook>), ApiError> {
    let fits = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.as_str().len() <= limits::URL_BYTES
    };
    let url = Url::parse(new.url.trim())
        .ok()
        .filter(fits)
        .ok_or_else(|| {
            let message = format!(
                "give an http:// or https:// address of {} characters at most",
                limits::URL_BYTES
            );
            ApiError::invalid(message).field("url")
        })?;

    let events = Occasion::OF_RUNS
        .into_iter()
        .filter(|one| new.events.is_empty() || new.events.contains(one));
    let id = WebhookId::generate();
    let (secret, sealed) = WebhookKey::make(&server.models.vault, &id);
    let webhook = Webhook {
        id,
        url: url.into(),
        events: events.collect(),
        secret: Some(secret),
        created_at: now_millis(),
    };
    if !server.store.add_webhook(&webhook, &sealed).await? {
        let message = format!("a server may have {} webhooks at most", limits::WEBHOOKS);
        return Err(
            ApiError::new(StatusCode::CONFLICT, "too_many_webhooks", message)
                .hint("Delete one first."),
        );
    }

    tracing::info!(security = "webhook_added", webhook = %webhook.id, user = %admin.id);
    Ok((StatusCode::CREATED, Json(webhook)))
}

/// Delete a webhook, with what was still to be delivered. For administrators.
#[utoipa::path(delete, path = "/webhooks/{id}", params(("id" = String, Path)), responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn delete_webhook(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<WebhookId>,
) -> Result<StatusCode, ApiError> {
    deleted(server.store.delete_webhook(&id).await?, "webhook")
}

/// Send it a `ping`. For administrators.
#[utoipa::path(post, path = "/webhooks/{id}/test", params(("id" = String, Path)),
    responses((status = 202, body = WebhookDelivery), (status = "default", body = ErrorAnswer)))]
pub async fn test_webhook(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<WebhookId>,
) -> Result<(StatusCode, Json<WebhookDelivery>), ApiError> {
    let delivery = server
        .store
        .ping_webhook(&id)
        .await?
        .ok_or_else(|| ApiError::not_found("webhook"))?;
    Ok((StatusCode::ACCEPTED, Json(delivery)))
}

/// Its deliveries of the last week, newest first. For administrators.
#[utoipa::path(get, path = "/webhooks/{id}/deliveries", params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<WebhookDelivery>), (status = "default", body = ErrorAnswer)))]
pub async fn list_deliveries(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<WebhookId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<WebhookDelivery>>, ApiError> {
    if !server
        .store
        .webhooks()
        .await?
        .iter()
        .any(|row| row.0.id == id)
    {
        return Err(ApiError::not_found("webhook"));
    }

    let deliveries = server
        .store
        .deliveries(&id, paging.cursor.as_deref(), paging.size() + 1)
        .await?;
    Ok(Json(page(deliveries, &paging, |delivery| {
        delivery.id.to_string()
    })))
}
