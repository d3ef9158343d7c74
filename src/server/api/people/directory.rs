//! Routes for the directory of published apps. It shows what a visitor of each could see, and
//! nothing of its project.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;

use crate::config::Config;
use crate::protocol::api::Page;
use crate::protocol::ids::ProjectId;
use crate::protocol::people::DirectoryApp;
use crate::protocol::sites::AppKind;
use crate::server::api::common::paging::Paging;
use crate::server::api::common::responses::serve_user_file;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::ServerState;
use crate::store::{DirectoryFilter, DirectoryRow};

/// List the published apps that the caller may open, the newest project first.
///
/// `q` searches their names, their addresses and their owners.
#[utoipa::path(
    get, path = "/apps",
    params(Paging),
    responses((status = 200, body = Page<DirectoryApp>)),
)]
pub async fn list_apps(
    State(server): ServerState,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DirectoryApp>>, ApiError> {
    let config = &server.config;
    let filter = DirectoryFilter {
        text: paging.search(),
        project: None,
        only_public: config.is_path_mode(),
        before: paging.cursor(),
    };
    let rows = server
        .store
        .directory(&caller.user, &filter, paging.rows_to_read())
        .await?;

    let apps = rows
        .into_iter()
        .map(|row| describe_app(config, row))
        .collect();
    Ok(Json(paging.page(apps, |app| app.id.to_string())))
}

/// Get a picture of a published app that the caller may open.
#[utoipa::path(
    get, path = "/apps/{id}/thumbnail",
    params(("id" = String, Path)),
    responses((status = 200, content_type = "image/jpeg"), (status = 304)),
)]
pub async fn get_app_thumbnail(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let filter = DirectoryFilter {
        project: Some(&id),
        only_public: server.config.is_path_mode(),
        ..DirectoryFilter::default()
    };
    let app = server
        .store
        .directory(&caller.user, &filter, 1)
        .await?
        .pop();
    let Some(hash) = app.and_then(|app| app.thumbnail) else {
        return Err(ApiError::not_found("thumbnail"));
    };

    serve_user_file(&server, "thumbnail.jpeg", &hash, &headers).await
}

fn describe_app(config: &Config, row: DirectoryRow) -> DirectoryApp {
    let thumbnail_url = format!("/api/v1/apps/{}/thumbnail?v={}", row.id, row.site_build_id);

    DirectoryApp {
        id: row.id,
        name: row.name,
        url: config.app_url(&row.site_name),
        owner: row.owner_email,
        audience: config.effective_audience(AppKind::Site, row.site_audience),
        thumbnail_url: row.thumbnail.map(|_| thumbnail_url),
        published_at: row.shown_at,
    }
}
