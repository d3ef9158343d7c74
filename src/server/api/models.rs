//! Listing models, providers and builders, and adding a model. A key goes in and never comes out.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::llm::PROVIDERS;
use crate::protocol::{BUILT_IN, ErrorAnswer, KnownProvider, Model, NewModel, OutsideBuilder, Page, title};
use crate::server::Server;
use crate::server::Shared;
use crate::server::caller::{Admin, Caller};
use crate::server::error::ApiError;
use crate::server::extract::JsonBody;
use crate::server::rate::Scope;

pub fn routes() -> OpenApiRouter<Arc<Server>> {
    OpenApiRouter::new()
        .routes(routes!(list_builders))
        .routes(routes!(list_providers))
        .routes(routes!(list_offered_models))
        .routes(routes!(list_models, add_model))
}

/// The models that a message may name.
#[utoipa::path(get, path = "/models", responses((status = 200, body = Page<Model>), (status = "default", body = ErrorAnswer)))]
pub async fn list_models(State(server): Shared, caller: Caller) -> Result<Json<Page<Model>>, ApiError> {
    Ok(Json(Page { items: server.models.list(&caller.user.id).await?, next: None }))
}

/// Try a model with one short call, and save it if it answers. For administrators.
#[utoipa::path(post, path = "/models", request_body = NewModel, responses((status = 201, body = Model), (status = "default", body = ErrorAnswer)))]
pub async fn add_model(
    State(server): Shared,
    Admin(admin): Admin,
    JsonBody(new): JsonBody<NewModel>,
) -> Result<(StatusCode, Json<Model>), ApiError> {
    server.rates.take(Scope::KeyChanges, &admin.id).await?;
    let id = server.models.add(new).await?;
    tracing::info!(security = "model_added", model = id, by = %admin.id);
    let saved = server.models.list(&admin.id).await?.into_iter().find(|model| model.id == id);
    Ok((StatusCode::CREATED, Json(saved.ok_or_else(|| ApiError::not_found("model"))?)))
}

/// The providers that can be named without an address.
#[utoipa::path(get, path = "/providers", responses((status = 200, body = Page<KnownProvider>), (status = "default", body = ErrorAnswer)))]
pub async fn list_providers(_: Caller) -> Json<Page<KnownProvider>> {
    let known = PROVIDERS.iter().map(|known| KnownProvider {
        name: known.name.into(),
        base_url: known.base_url.into(),
        default_model: known.default_model.map(Into::into),
        needs_key: known.needs_key,
    });
    Json(Page { items: known.collect(), next: None })
}

/// Ask a provider for the ids of its models. Nothing is saved. For administrators.
#[utoipa::path(post, path = "/providers/models", request_body = NewModel,
    responses((status = 200, body = Page<String>), (status = "default", body = ErrorAnswer)))]
pub async fn list_offered_models(
    State(server): Shared,
    _: Admin,
    JsonBody(new): JsonBody<NewModel>,
) -> Result<Json<Page<String>>, ApiError> {
    Ok(Json(Page { items: server.models.offered(new).await?, next: None }))
}

/// The outside agents that can build a project.
#[utoipa::path(get, path = "/builders", responses((status = 200, body = Page<OutsideBuilder>), (status = "default", body = ErrorAnswer)))]
pub async fn list_builders(State(server): Shared, _: Caller) -> Json<Page<OutsideBuilder>> {
    Json(Page {
        items: server.config.builders.keys().map(|id| OutsideBuilder { id: id.clone() }).collect(),
        next: None,
    })
}

/// None for the built-in agent.
pub fn builder(server: &Server, id: Option<String>) -> Result<Option<String>, ApiError> {
    match id.filter(|id| id != BUILT_IN) {
        Some(id) if !server.config.builders.contains_key(&id) => {
            let known: Vec<_> =
                [BUILT_IN].into_iter().chain(server.config.builders.keys().map(String::as_str)).collect();
            let error = ApiError::new(
                StatusCode::BAD_REQUEST,
                "unknown_builder",
                format!("there is no builder `{}`", title(&id, 100)),
            );
            Err(error.hint(format!("The builders are: {}.", known.join(", "))).field("builder"))
        }
        id => Ok(id),
    }
}
