//! Routes for models, providers and builders. A key goes in through these, and never comes out.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::common::ApiRouter;
use super::common::paging::single_page;
use crate::llm::PROVIDERS;
use crate::protocol::api::Page;
use crate::protocol::billing::{BUILT_IN_BUILDER, OutsideBuilder};
use crate::protocol::models::{KnownProvider, Model, ModelChange, ModelDetails, NewModel};
use crate::protocol::text::single_line;
use crate::server::auth::caller::{Admin, Caller};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(list_builders))
        .routes(routes!(list_providers))
        .routes(routes!(list_offered_models))
        .routes(routes!(list_models, add_model))
        .routes(routes!(get_model, change_model, remove_model))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct RemovalParams {
    /// Confirms that members' own keys for the model are deleted with it.
    forget_keys: Option<bool>,
}

/// List the models that a message may name.
#[utoipa::path(get, path = "/models", responses((status = 200, body = Page<Model>)))]
pub async fn list_models(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<Page<Model>>, ApiError> {
    let models = server.models.list(&caller.user.id).await?;

    Ok(Json(single_page(models)))
}

/// Try a model with a tool call and its result, and save it if it answers. For administrators.
///
/// Its limits and price are read from the provider, where that lists them.
///
/// If the server already has a model of that name at that address, only its key and whatever else
/// is given change.
#[utoipa::path(
    post, path = "/models",
    request_body = NewModel,
    responses((status = 201, body = Model)),
)]
pub async fn add_model(
    State(server): ServerState,
    Admin(admin): Admin,
    JsonBody(body): JsonBody<NewModel>,
) -> Result<(StatusCode, Json<Model>), ApiError> {
    server
        .rates
        .take(RateScope::KeyChanges, &admin.user.id)
        .await?;

    let id = server.models.add(&admin.actor(), body).await?;

    let models = server.models.list(&admin.user.id).await?;
    let Some(model) = models.into_iter().find(|model| model.id == id) else {
        return Err(ApiError::not_found("model"));
    };
    Ok((StatusCode::CREATED, Json(model)))
}

/// Get a model's settings, without its key. For administrators.
#[utoipa::path(
    get, path = "/models/{id}",
    params(("id" = String, Path)),
    responses((status = 200, body = ModelDetails)),
)]
pub async fn get_model(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
) -> Result<Json<ModelDetails>, ApiError> {
    Ok(Json(server.models.details(&admin.user.id, &id).await?))
}

/// Edit a model, give it a new key, or make it the default. For administrators.
///
/// A new key, header, address, name or API is tried first.
#[utoipa::path(
    patch, path = "/models/{id}",
    params(("id" = String, Path)),
    request_body = ModelChange,
    responses((status = 200, body = ModelDetails)),
)]
pub async fn change_model(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    JsonBody(change): JsonBody<ModelChange>,
) -> Result<Json<ModelDetails>, ApiError> {
    if change.may_call_provider() {
        server
            .rates
            .take(RateScope::KeyChanges, &admin.user.id)
            .await?;
    }

    server.models.change(&admin.actor(), &id, &change).await?;

    Ok(Json(server.models.details(&admin.user.id, &id).await?))
}

/// Remove a model and its key. Runs that still need it fail. For administrators.
#[utoipa::path(
    delete, path = "/models/{id}",
    params(("id" = String, Path), RemovalParams),
    responses((status = 204)),
)]
pub async fn remove_model(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Query(params): Query<RemovalParams>,
) -> Result<StatusCode, ApiError> {
    let forget_keys = params.forget_keys.unwrap_or(false);

    server
        .models
        .remove(&admin.actor(), &id, forget_keys)
        .await?;

    Ok(StatusCode::NO_CONTENT)
}

/// List the providers that can be named without an address.
#[utoipa::path(get, path = "/providers", responses((status = 200, body = Page<KnownProvider>)))]
pub async fn list_providers(_: Caller) -> Json<Page<KnownProvider>> {
    let providers = PROVIDERS.iter().map(|provider| KnownProvider {
        name: provider.name(),
        base_url: provider.base_url.into(),
        location: provider.location,
        default_model: provider.default_model.map(Into::into),
        needs_key: provider.needs_key(),
    });

    Json(single_page(providers))
}

/// Ask a provider for the ids of its models. Nothing is saved. For administrators.
#[utoipa::path(
    post, path = "/providers/models",
    request_body = NewModel,
    responses((status = 200, body = Page<String>)),
)]
pub async fn list_offered_models(
    State(server): ServerState,
    _: Admin,
    JsonBody(body): JsonBody<NewModel>,
) -> Result<Json<Page<String>>, ApiError> {
    let ids = server.models.list_provider_models(body).await?;

    Ok(Json(single_page(ids)))
}

/// List the outside agents that can build a project.
#[utoipa::path(get, path = "/builders", responses((status = 200, body = Page<OutsideBuilder>)))]
pub async fn list_builders(State(server): ServerState, _: Caller) -> Json<Page<OutsideBuilder>> {
    let ids = server.config.builders.keys().cloned();

    Json(single_page(ids.map(|id| OutsideBuilder { id })))
}

/// Checks the builder that a request names. Returns its id, or `None` for the built-in agent.
pub fn parse_builder(server: &Server, id: Option<String>) -> Result<Option<String>, ApiError> {
    let builders = &server.config.builders;
    let Some(id) = id.filter(|id| id != BUILT_IN_BUILDER) else {
        return Ok(None);
    };
    if builders.contains_key(&id) {
        return Ok(Some(id));
    }

    let mut known = vec![BUILT_IN_BUILDER];
    known.extend(builders.keys().map(String::as_str));
    let message = format!("there is no builder `{}`", single_line(&id, 100));

    Err(
        ApiError::new(StatusCode::BAD_REQUEST, "unknown_builder", message)
            .hint(format!("The builders are: {}.", known.join(", ")))
            .field("builder"),
    )
}
