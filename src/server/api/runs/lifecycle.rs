//! Routes that list, get, open, cancel and delete runs.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::protocol::api::Page;
use crate::protocol::ids::{ProjectId, RunId};
use crate::protocol::log::Status;
use crate::protocol::runs::{Run, RunKind};
use crate::protocol::team::{Access, RunChange, Subject};
use crate::server::api::common::paging::{Paging, SharedParams};
use crate::server::api::common::runs::{describe_run, describe_visible_run};
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path, Query};
use crate::server::state::ServerState;
use crate::store::RunFilter;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct FilterParams {
    project_id: Option<ProjectId>,
    status: Option<Status>,
    /// `agent`, `builder`, `edit` or `mirror`.
    kind: Option<RunKind>,
}

/// List the caller's runs, newest first.
#[utoipa::path(
    get, path = "/runs",
    params(Paging, SharedParams, FilterParams),
    responses((status = 200, body = Page<Run>)),
)]
pub async fn list_runs(
    State(server): ServerState,
    viewer: Viewer,
    Query(paging): Query<Paging>,
    Query(SharedParams { shared }): Query<SharedParams>,
    Query(params): Query<FilterParams>,
) -> Result<Json<Page<Run>>, ApiError> {
    let user = viewer.user().map(|user| &user.id);
    if let Some(project) = &params.project_id {
        viewer.project(&server, project).await?;
    } else if user.is_none() {
        return Err(ApiError::forbidden(
            "a share link can only read what was shared",
        ));
    }

    let filter = RunFilter {
        project: params.project_id.as_ref(),
        shared,
        before: paging.cursor(),
        status: params.status,
        kind: params.kind,
        name: paging.search(),
    };
    let rows = server
        .store
        .runs(user, &filter, paging.rows_to_read())
        .await?;
    let Page { items: rows, next } = paging.page(rows, |row| row.id.to_string());

    let mut items = Vec::new();
    for row in rows {
        if let Some(visible) = viewer.identity.view_run(&server.store, row).await? {
            items.push(describe_visible_run(&server, &viewer, visible).await?);
        }
    }

    Ok(Json(Page { items, next }))
}

/// Get a run, with its steps and usage.
#[utoipa::path(
    get, path = "/runs/{id}",
    params(("id" = String, Path)),
    responses((status = 200, body = Run)),
)]
pub async fn get_run(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Json<Run>, ApiError> {
    Ok(Json(describe_run(&server, &viewer, &id).await?))
}

/// Open a run to the other members, to view or also to stop.
///
/// They may have more rights to it through its project.
#[utoipa::path(
    patch, path = "/runs/{id}",
    params(("id" = String, Path)),
    request_body = RunChange,
    responses((status = 200, body = Run)),
)]
pub async fn change_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
    change: DeferredJson<RunChange>,
) -> Result<Json<Run>, ApiError> {
    caller.run(&server, &id, Access::Owner).await?;
    let JsonBody(RunChange { visibility }) = change?;

    let subject = Subject::Run(id.clone());
    server
        .store
        .set_visibility(&caller.actor(), &subject, visibility)
        .await?;
    server.bus.announce_revocation();

    Ok(Json(describe_run(&server, &caller.viewer(), &id).await?))
}

/// Stop a run at once. A run that has ended is returned unchanged.
#[utoipa::path(
    post, path = "/runs/{id}/cancel",
    params(("id" = String, Path)),
    responses((status = 200, body = Run)),
)]
pub async fn cancel_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
) -> Result<Json<Run>, ApiError> {
    caller.run(&server, &id, Access::Edit).await?;
    server.queue.cancel(&id).await?;

    Ok(Json(describe_run(&server, &caller.viewer(), &id).await?))
}

/// Delete a run with its log, its images and its share links.
///
/// An active run is cancelled first. A version that it made stays, and so do its calls in the
/// ledger.
#[utoipa::path(
    delete, path = "/runs/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn delete_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
) -> Result<StatusCode, ApiError> {
    let run = caller.run(&server, &id, Access::Owner).await?;

    server.queue.cancel(&id).await?;
    server.store.delete_run(&caller.actor(), &id).await?;
    server.bus.announce_revocation();

    if let Some(project) = &run.project {
        server.files.measure_project(&server.store, project).await?;
    }

    Ok(StatusCode::NO_CONTENT)
}
