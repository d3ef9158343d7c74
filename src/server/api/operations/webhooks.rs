//! Routes for the server's webhooks and their deliveries.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use url::Url;

use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::ids::{WebhookId, now_millis};
use crate::protocol::operations::{NewWebhook, Webhook, WebhookDelivery, WebhookEvent};
use crate::server::api::common::paging::{Paging, single_page};
use crate::server::api::common::responses::deletion_status;
use crate::server::auth::caller::Admin;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::state::ServerState;
use crate::token::WebhookKey;

/// List the server's webhooks, newest first. For administrators.
#[utoipa::path(get, path = "/webhooks", responses((status = 200, body = Page<Webhook>)))]
pub async fn list_webhooks(
    State(server): ServerState,
    _: Admin,
) -> Result<Json<Page<Webhook>>, ApiError> {
    let rows = server.store.webhooks().await?;

    Ok(Json(single_page(
        rows.into_iter().map(|(webhook, _)| webhook),
    )))
}

/// Add a webhook, which is called when any run ends or waits for approval. For administrators.
///
/// Only this response holds the webhook's secret.
#[utoipa::path(
    post, path = "/webhooks",
    request_body = NewWebhook,
    responses((status = 201, body = Webhook)),
)]
pub async fn add_webhook(
    State(server): ServerState,
    Admin(admin): Admin,
    JsonBody(body): JsonBody<NewWebhook>,
) -> Result<(StatusCode, Json<Webhook>), ApiError> {
    let url = parse_webhook_url(&body.url)?;
    let events = WebhookEvent::RUN_EVENTS
        .into_iter()
        .filter(|event| body.events.is_empty() || body.events.contains(event))
        .collect();

    let id = WebhookId::generate();
    let (secret, sealed_secret) = WebhookKey::generate(&server.models.vault, &id);
    let webhook = Webhook {
        id,
        url: url.into(),
        events,
        secret: Some(secret),
        created_at: now_millis(),
    };

    if !server
        .store
        .add_webhook(&admin.actor(), &webhook, &sealed_secret)
        .await?
    {
        let message = format!("a server may have {} webhooks at most", limits::WEBHOOKS);
        return Err(ApiError::conflict("too_many_webhooks", message).hint("Delete one first."));
    }

    Ok((StatusCode::CREATED, Json(webhook)))
}

/// Delete a webhook and its pending deliveries. For administrators.
#[utoipa::path(
    delete, path = "/webhooks/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn delete_webhook(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<WebhookId>,
) -> Result<StatusCode, ApiError> {
    let found = server.store.delete_webhook(&admin.actor(), &id).await?;
    deletion_status(found, "webhook")
}

/// Send a webhook a `ping`. For administrators.
#[utoipa::path(
    post, path = "/webhooks/{id}/test",
    params(("id" = String, Path)),
    responses((status = 202, body = WebhookDelivery)),
)]
pub async fn test_webhook(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<WebhookId>,
) -> Result<(StatusCode, Json<WebhookDelivery>), ApiError> {
    let Some(delivery) = server.store.ping_webhook(&id).await? else {
        return Err(ApiError::not_found("webhook"));
    };

    Ok((StatusCode::ACCEPTED, Json(delivery)))
}

/// List a webhook's deliveries of the last week, newest first. For administrators.
#[utoipa::path(
    get, path = "/webhooks/{id}/deliveries",
    params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<WebhookDelivery>)),
)]
pub async fn list_deliveries(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<WebhookId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<WebhookDelivery>>, ApiError> {
    let webhooks = server.store.webhooks().await?;
    if !webhooks.iter().any(|(webhook, _)| webhook.id == id) {
        return Err(ApiError::not_found("webhook"));
    }

    let deliveries = server
        .store
        .deliveries(&id, paging.cursor(), paging.rows_to_read())
        .await?;

    Ok(Json(
        paging.page(deliveries, |delivery| delivery.id.to_string()),
    ))
}

fn parse_webhook_url(text: &str) -> Result<Url, ApiError> {
    if let Ok(url) = Url::parse(text.trim())
        && matches!(url.scheme(), "http" | "https")
        && url.as_str().len() <= limits::URL_BYTES
    {
        return Ok(url);
    }

    let message = format!(
        "give an http:// or https:// address of {} characters at most",
        limits::URL_BYTES
    );
    Err(ApiError::invalid(message).field("url"))
}
