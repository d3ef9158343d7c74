//! Listing models, providers and builders, and adding, changing and removing a model. A key goes in and never comes out.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::llm::PROVIDERS;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::billing::{BUILT_IN, OutsideBuilder};
use crate::protocol::ids::UserId;
use crate::protocol::models::{KnownProvider, Model, ModelChange, ModelDetails, NewModel};
use crate::protocol::text::title;
use crate::server::auth::caller::{Admin, Caller};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query};
use crate::server::http::rate_limit::Scope;
use crate::server::state::{Server, ServerState};

pub fn routes() -> OpenApiRouter<Arc<Server>> {
    OpenApiRouter::new()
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
    /// Confirms that members' own keys for the model are forgotten with it.
    forget_keys: Option<bool>,
}

/// The models that a message may name.
#[utoipa::path(get, path = "/models", responses((status = 200, body = Page<Model>), (status = "default", body = ErrorAnswer)))]
pub async fn list_models(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<Page<Model>>, ApiError> {
    Ok(Json(Page {
        items: server.models.list(&caller.user.id).await?,
        next: None,
    }))
}

/// Try a model with one short call, and save it if it answers. For administrators.
///
/// If the server has a model of that name at that address, only its key and whatever else is given change.
#[utoipa::path(post, path = "/models", request_body = NewModel, responses((status = 201, body = Model), (status = "default", body = ErrorAnswer)))]
pub async fn add_model(
    State(server): ServerState,
    Admin(admin): Admin,
    JsonBody(new): JsonBody<NewModel>,
) -> Result<(StatusCode, Json<Model>), ApiError> {
    server.rates.take(Scope::KeyChanges, &admin.id).await?;
    let added = server.models.add(new).await?;
    match &added.edited_fields {
        Some(fields) => log_edit(&added.id, fields, &admin.id),
        None => tracing::info!(security = "model_added", model = added.id, by = %admin.id),
    }

    let saved = server
        .models
        .list(&admin.id)
        .await?
        .into_iter()
        .find(|model| model.id == added.id);
    Ok((
        StatusCode::CREATED,
        Json(saved.ok_or_else(|| ApiError::not_found("model"))?),
    ))
}

/// A model's settings, without its key. For administrators.
#[utoipa::path(get, path = "/models/{id}", params(("id" = String, Path)),
    responses((status = 200, body = ModelDetails), (status = "default", body = ErrorAnswer)))]
pub async fn get_model(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
) -> Result<Json<ModelDetails>, ApiError> {
    Ok(Json(server.models.details(&admin.id, &id).await?))
}

/// Edit a model, give it a new key, or make it the default. For administrators.
///
/// A new key, address, name or API is first tried with one short call.
#[utoipa::path(patch, path = "/models/{id}", params(("id" = String, Path)), request_body = ModelChange,
    responses((status = 200, body = ModelDetails), (status = "default", body = ErrorAnswer)))]
pub async fn change_model(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    JsonBody(change): JsonBody<ModelChange>,
) -> Result<Json<ModelDetails>, ApiError> {
    if change.may_call_provider() {
        server.rates.take(Scope::KeyChanges, &admin.id).await?;
    }

    server.models.change(&id, &change).await?;

    log_edit(&id, &change.edited_fields(), &admin.id);
    if change.default == Some(true) {
        tracing::info!(security = "default_model_changed", model = id, by = %admin.id);
    }

    Ok(Json(server.models.details(&admin.id, &id).await?))
}

/// Remove a model, and forget its key. Runs that still need it fail. For administrators.
#[utoipa::path(delete, path = "/models/{id}", params(("id" = String, Path), RemovalParams),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn remove_model(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Query(params): Query<RemovalParams>,
) -> Result<StatusCode, ApiError> {
    let member_keys = server
        .models
        .remove(&id, params.forget_keys.unwrap_or(false))
        .await?;
    tracing::info!(security = "model_removed", model = id, member_keys, by = %admin.id);
    Ok(StatusCode::NO_CONTENT)
}

/// Writes the names of the changed fields to the security log, and never their values.
fn log_edit(id: &str, fields: &[&str], admin: &UserId) {
    if !fields.is_empty() {
        tracing::info!(security = "model_changed", model = id, changed = fields.join(","), by = %admin);
    }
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
    Json(Page {
        items: known.collect(),
        next: None,
    })
}

/// Ask a provider for the ids of its models. Nothing is saved. For administrators.
#[utoipa::path(post, path = "/providers/models", request_body = NewModel,
    responses((status = 200, body = Page<String>), (status = "default", body = ErrorAnswer)))]
pub async fn list_offered_models(
    State(server): ServerState,
    _: Admin,
    JsonBody(new): JsonBody<NewModel>,
) -> Result<Json<Page<String>>, ApiError> {
    Ok(Json(Page {
        items: server.models.offered(new).await?,
        next: None,
    }))
}

/// The outside agents that can build a project.
#[utoipa::path(get, path = "/builders", responses((status = 200, body = Page<OutsideBuilder>), (status = "default", body = ErrorAnswer)))]
pub async fn list_builders(State(server): ServerState, _: Caller) -> Json<Page<OutsideBuilder>> {
    Json(Page {
        items: server
            .config
            .builders
            .keys()
            .map(|id| OutsideBuilder { id: id.clone() })
            .collect(),
        next: None,
    })
}

/// None for the built-in agent.
pub fn builder(server: &Server, id: Option<String>) -> Result<Option<String>, ApiError> {
    match id.filter(|id| id != BUILT_IN) {
        Some(id) if !server.config.builders.contains_key(&id) => {
            let known: Vec<_> = [BUILT_IN]
                .into_iter()
                .chain(server.config.builders.keys().map(String::as_str))
                .collect();
            let error = ApiError::new(
                StatusCode::BAD_REQUEST,
                "unknown_builder",
                format!("there is no builder `{}`", title(&id, 100)),
            );
            Err(error
                .hint(format!("The builders are: {}.", known.join(", ")))
                .field("builder"))
        }
        id => Ok(id),
    }
}
