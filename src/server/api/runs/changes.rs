//! Routes that show what a run changed, by comparing its first draft with its latest.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::files::Tree;
use crate::protocol::api::Page;
use crate::protocol::ids::RunId;
use crate::protocol::projects::FileChange;
use crate::server::api::common::paging::single_page;
use crate::server::api::common::responses::serve_tree_file;
use crate::server::auth::access::VisibleRun;
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SideParams {
    #[serde(default)]
    #[param(inline, required = false)]
    side: Side,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Side {
    Before,
    #[default]
    After,
}

/// A run's files as it began, and as they stand now.
#[derive(Default)]
struct Drafts {
    before: Arc<Tree>,
    after: Arc<Tree>,
}

/// List the files that a run has added, changed or deleted so far, in path order.
#[utoipa::path(
    get, path = "/runs/{id}/changes",
    params(("id" = String, Path)),
    responses((status = 200, body = Page<FileChange>)),
)]
pub async fn list_changes(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Json<Page<FileChange>>, ApiError> {
    let visible = viewer.run(&server, &id).await?;
    let Drafts { before, after } = load_drafts(&server, &viewer, &visible).await?;

    Ok(Json(single_page(after.changes_since(&before))))
}

/// Get a file as it was before a run, or after it.
///
/// A caller who may not see the project gets only files that the run changed.
#[utoipa::path(
    get, path = "/runs/{id}/files/{*path}",
    params(("id" = String, Path), ("path" = String, Path), SideParams),
    responses((status = 200, content_type = "*/*"), (status = 304)),
)]
pub async fn get_run_file(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, path)): Path<(RunId, String)>,
    Query(params): Query<SideParams>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let visible = viewer.run(&server, &id).await?;
    let Drafts { before, after } = load_drafts(&server, &viewer, &visible).await?;

    let hash_in = |tree: &Tree| tree.get(&path).map(|entry| entry.hash.clone());
    if !visible.sees_project && hash_in(&before) == hash_in(&after) {
        return Err(ApiError::not_found("file"));
    }

    let tree = match params.side {
        Side::Before => before,
        Side::After => after,
    };
    serve_tree_file(&server, &tree, &path, &headers).await
}

/// Loads a run's drafts. Only a member who may see the project gets their secrets.
async fn load_drafts(
    server: &Server,
    viewer: &Viewer,
    visible: &VisibleRun,
) -> Result<Drafts, ApiError> {
    let Some((first, last)) = server.store.first_and_last_draft(&visible.run.id).await? else {
        return Ok(Drafts::default());
    };

    let mut before = viewer.readable_files(server, &first).await?;
    let mut after = viewer.readable_files(server, &last).await?;
    if !visible.sees_project {
        before = Arc::new(server.files.without_secrets(&before).await?);
        after = Arc::new(server.files.without_secrets(&after).await?);
    }

    Ok(Drafts { before, after })
}
