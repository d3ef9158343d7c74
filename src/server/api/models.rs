//! Listing and adding models. A key goes in and never comes out.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::protocol::{ErrorAnswer, Model, NewModel, Page};
use crate::server::Shared;
use crate::server::error::ApiError;
use crate::server::extract::{Caller, JsonBody};

/// The models that a message may name.
#[utoipa::path(get, path = "/models", responses((status = 200, body = Page<Model>), (status = "default", body = ErrorAnswer)))]
pub async fn list_models(State(server): Shared, _: Caller) -> Result<Json<Page<Model>>, ApiError> {
    Ok(Json(Page { items: server.models.list().await?, next: None }))
}

/// Try a model with one short call, and save it if it answers. For administrators.
#[utoipa::path(post, path = "/models", request_body = NewModel, responses((status = 201, body = Model), (status = "default", body = ErrorAnswer)))]
pub async fn add_model(
    State(server): Shared,
    Caller(user): Caller,
    JsonBody(new): JsonBody<NewModel>,
) -> Result<(StatusCode, Json<Model>), ApiError> {
    if !user.admin {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", "only an administrator can add a model"));
    }
    let id = server.models.add(new).await?;
    let saved = server.models.list().await?.into_iter().find(|model| model.id == id);
    Ok((StatusCode::CREATED, Json(saved.ok_or_else(|| ApiError::not_found("model"))?)))
}
