//! What a run changed: its draft as it began and as it stands.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::files::Tree;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::RunId;
use crate::protocol::projects::FileChange;
use crate::server::api::projects::files;
use crate::server::auth::access::Seen;
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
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

/// The files that the run added, changed or deleted so far, in path order.
#[utoipa::path(get, path = "/runs/{id}/changes", params(("id" = String, Path)),
    responses((status = 200, body = Page<FileChange>), (status = "default", body = ErrorAnswer)))]
pub async fn list_changes(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Json<Page<FileChange>>, ApiError> {
    let seen = viewer.run(&server, &id).await?;
    let [before, after] = sides(&server, &viewer, &seen).await?;
    Ok(Json(Page {
        items: after.changes_since(&before),
        next: None,
    }))
}

/// One file, from before the run or after it. Who may not see the project gets only files that the run changed.
#[utoipa::path(get, path = "/runs/{id}/files/{*path}", params(("id" = String, Path), ("path" = String, Path), Which),
    responses((status = 200, content_type = "*/*"), (status = 304), (status = "default", body = ErrorAnswer)))]
pub async fn get_run_file(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, path)): Path<(RunId, String)>,
    Query(which): Query<Which>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let seen = viewer.run(&server, &id).await?;
    let sides = sides(&server, &viewer, &seen).await?;
    let [before, after] = sides
        .each_ref()
        .map(|tree| tree.get(&path).map(|entry| &entry.hash));
    if !seen.sees_project && before == after {
        return Err(ApiError::not_found("file"));
    }

    files::inert(&server, &sides[which.side as usize], &path, &headers).await
}

/// The run's draft as it began and as it stands. Only a member who may see the project gets its secrets.
async fn sides(server: &Server, viewer: &Viewer, seen: &Seen) -> Result<[Arc<Tree>; 2], ApiError> {
    let Some((first, last)) = server.store.first_and_last_draft(&seen.run.id).await? else {
        return Ok(Default::default());
    };

    let mut sides = [
        viewer.readable(server, &first).await?,
        viewer.readable(server, &last).await?,
    ];
    if !seen.sees_project {
        for side in &mut sides {
            *side = Arc::new(server.files.without_secrets(side).await?);
        }
    }

    Ok(sides)
}
