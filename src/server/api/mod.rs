//! The routes under /api/v1. Each feature has a module with its own router.
//!
//! A handler's doc comment and its `utoipa::path` attribute are its entry in the OpenAPI document.
//! Its name is its operation id, unless the attribute gives another.

mod billing;
mod common;
mod data;
mod git;
mod models;
mod openapi;
mod operations;
mod people;
mod projects;
mod runs;
mod sites;
mod team;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;

use self::common::ApiRouter;
use super::http::error::ApiError;
use super::state::Server;

/// Returns the router of the whole API.
pub fn router() -> Router<Arc<Server>> {
    Router::from(feature_routers())
        .route("/api/v1/openapi.json", get(get_openapi_document))
        .method_not_allowed_fallback(async || ApiError::wrong_method())
}

fn feature_routers() -> ApiRouter {
    let features = ApiRouter::new()
        .merge(billing::router())
        .merge(data::router())
        .merge(git::router())
        .merge(models::router())
        .merge(operations::router())
        .merge(people::router())
        .merge(projects::router())
        .merge(runs::router())
        .merge(sites::router())
        .merge(team::router());

    ApiRouter::with_openapi(openapi::base()).nest("/api/v1", features)
}

async fn get_openapi_document() -> impl IntoResponse {
    // Made on demand, because most servers are never asked for it.
    static DOCUMENT: LazyLock<String> =
        LazyLock::new(|| openapi::render(feature_routers().into_openapi()));

    (
        [(header::CONTENT_TYPE, "application/json")],
        DOCUMENT.as_str(),
    )
}
