//! The routes under /api/v1, and the OpenAPI document that is made from them.

mod files;
mod messages;
mod models;
mod projects;
mod runs;

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use serde::Deserialize;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Server;
use super::error::ApiError;
use crate::limits;
use crate::protocol::{ErrorAnswer, Page, to_json};

#[derive(OpenApi)]
#[openapi(info(title = "appkiln", version = "1"), components(schemas(ErrorAnswer)), security(("token" = [])))]
struct Document;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
}

pub fn router() -> Router<Arc<Server>> {
    let routes = OpenApiRouter::new()
        .routes(routes!(projects::create_project, projects::list_projects))
        .routes(routes!(projects::get_project))
        .routes(routes!(messages::send_message))
        .routes(routes!(messages::start_replay))
        .routes(routes!(files::list_files))
        .routes(routes!(files::get_file))
        .routes(routes!(files::get_build_manifest))
        .routes(routes!(files::get_build_file))
        .routes(routes!(runs::list_runs))
        .routes(routes!(runs::get_run))
        .routes(routes!(runs::get_events))
        .routes(routes!(runs::cancel_run))
        .routes(routes!(runs::get_recording))
        .routes(routes!(models::list_models, models::add_model));
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", routes).split_for_parts();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    // OpenAPI has no mark for a parameter that holds slashes.
    let document = to_json(&document).replace("{*path}", "{path}");
    router
        .route("/api/v1/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], document)))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route does not take that method")
        })
}

/// `rows` were read with a limit of one more than a page, to tell whether another follows.
fn page<T>(mut rows: Vec<T>, cursor: impl Fn(&T) -> String) -> Page<T> {
    let more = rows.len() > limits::LIST_PAGE;
    rows.truncate(limits::LIST_PAGE);
    Page { next: rows.last().filter(|_| more).map(cursor), items: rows }
}
