//! Routes for the price list.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::limits;
use crate::protocol::models::{PriceDownload, PriceStatus, PriceUpdate};
use crate::server::auth::caller::{Admin, Caller};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Query, RawBody};
use crate::server::state::ServerState;

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct UploadParams {
    /// Also take the prices in LiteLLM's list that are lower than the present ones.
    accept_lower: Option<bool>,
}

/// Get the price list, which applies to every model that has no price of its own.
#[utoipa::path(get, path = "/prices", responses((status = 200, body = PriceStatus)))]
pub async fn get_prices(
    State(server): ServerState,
    _: Caller,
) -> Result<Json<PriceStatus>, ApiError> {
    Ok(Json(server.models.price_status().await?))
}

/// Update the price list from a file, in LiteLLM's format or appkiln's. For administrators.
#[utoipa::path(
    post, path = "/prices",
    params(UploadParams),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = PriceUpdate)),
)]
pub async fn upload_prices(
    State(server): ServerState,
    Admin(admin): Admin,
    Query(params): Query<UploadParams>,
    RawBody(file): RawBody<{ limits::PRICE_LIST_BYTES }>,
) -> Result<Json<PriceUpdate>, ApiError> {
    let accept_lower = params.accept_lower.unwrap_or(false);

    let update = server
        .models
        .update_prices(&admin.actor(), &file, accept_lower)
        .await?;
    Ok(Json(update))
}

/// Have the server download a price list, and update its own from it. For administrators.
#[utoipa::path(
    post, path = "/prices/download",
    request_body = PriceDownload,
    responses((status = 200, body = PriceUpdate)),
)]
pub async fn download_prices(
    State(server): ServerState,
    Admin(admin): Admin,
    JsonBody(body): JsonBody<PriceDownload>,
) -> Result<Json<PriceUpdate>, ApiError> {
    let update = server.models.download_prices(&admin.actor(), &body).await?;
    Ok(Json(update))
}

/// Go back to the price list that the release came with. For administrators.
#[utoipa::path(delete, path = "/prices", responses((status = 204)))]
pub async fn reset_prices(
    State(server): ServerState,
    Admin(admin): Admin,
) -> Result<StatusCode, ApiError> {
    server.store.delete_price_list(&admin.actor()).await?;

    Ok(StatusCode::NO_CONTENT)
}
