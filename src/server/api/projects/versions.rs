//! Routes for a project's history: look at a version, restore it, or fork it.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::settings::parse_project_name;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::ids::{ProjectId, RunId};
use crate::protocol::projects::{NewFork, Started, Version, VersionDetail};
use crate::protocol::runs::{Problem, Report, Run, RunInput, RunSource};
use crate::protocol::team::Access;
use crate::protocol::text::single_line;
use crate::queue::RunRequest;
use crate::server::api::common::admission::{start_first_run, start_run};
use crate::server::api::common::paging::Paging;
use crate::server::api::common::projects::{find_version, preview_names};
use crate::server::api::common::responses::serve_user_file;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path, Query, idempotency_key};
use crate::server::state::{Server, ServerState};
use crate::store::{NewProjectRow, ProjectOrigin, ProjectRow, Undecided, VersionRow};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VersionPaging {
    /// The `next` of the previous page.
    cursor: Option<i64>,
    /// The size of the page, from 1 to 50. The default is 50.
    limit: Option<usize>,
}

/// List a project's versions, newest first.
#[utoipa::path(
    get, path = "/projects/{id}/versions",
    params(("id" = String, Path), VersionPaging),
    responses((status = 200, body = Page<Version>)),
)]
pub async fn list_versions(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    Query(params): Query<VersionPaging>,
) -> Result<Json<Page<Version>>, ApiError> {
    let project = viewer.project(&server, &id).await?;
    let paging = Paging::with_limit(params.limit);
    let newest = params.cursor.unwrap_or(i64::MAX).saturating_sub(1);

    let rows = server
        .store
        .versions(&id, newest, paging.rows_to_read())
        .await?;
    let versions = rows
        .iter()
        .map(|row| describe_version(&server, &project, row))
        .collect();

    Ok(Json(
        paging.page(versions, |version| version.number.to_string()),
    ))
}

/// Get a version, with what it changed and what its checks found.
#[utoipa::path(
    get, path = "/projects/{id}/versions/{number}",
    params(("id" = String, Path), ("number" = i64, Path)),
    responses((status = 200, body = VersionDetail)),
)]
pub async fn get_version(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, number)): Path<(ProjectId, i64)>,
) -> Result<Json<VersionDetail>, ApiError> {
    let project = viewer.project(&server, &id).await?;
    let row = find_version(&server, &id, number).await?;
    let version = describe_version(&server, &project, &row);

    let before = match server.store.tree_before(&id, number).await? {
        Some(tree) => viewer.readable_files(&server, &tree).await?,
        None => Arc::default(),
    };
    let after = viewer.readable_files(&server, &row.tree).await?;

    let problems = match row.build {
        Some((_, problems)) => problems,
        None => last_reported_problems(&server, &row.run).await?,
    };

    Ok(Json(VersionDetail {
        version,
        changes: after.changes_since(&before),
        problems,
    }))
}

/// Get a picture of a version's latest build.
#[utoipa::path(
    get, path = "/projects/{id}/versions/{number}/thumbnail",
    params(("id" = String, Path), ("number" = i64, Path)),
    responses((status = 200, content_type = "image/jpeg"), (status = 304)),
)]
pub async fn get_version_thumbnail(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, number)): Path<(ProjectId, i64)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    viewer.project(&server, &id).await?;
    let Some(hash) = find_version(&server, &id, number).await?.thumbnail else {
        return Err(ApiError::not_found("thumbnail"));
    };

    serve_user_file(&server, "thumbnail.jpeg", &hash, &headers).await
}

/// Make a new version with this one's files, and check and build it.
#[utoipa::path(
    post, path = "/projects/{id}/versions/{number}/restore",
    params(("id" = String, Path), ("number" = i64, Path)),
    responses((status = 202, body = Run)),
)]
pub async fn restore_version(
    State(server): ServerState,
    caller: Caller,
    Path((id, number)): Path<(ProjectId, i64)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    caller.project(&server, &id, Access::Edit).await?;
    let tree = find_version(&server, &id, number).await?.tree;
    let idempotency = idempotency_key(&headers, &(&id, "restore", number))?;

    let input = RunInput::new(
        format!("Restored version {number}"),
        RunSource::Restore(tree),
    );
    let request = RunRequest::new(id, input, idempotency);
    start_run(&server, &caller, request, &headers).await
}

/// Create a project of the caller's own from a version's files.
///
/// Any member who may see the version can fork it.
#[utoipa::path(
    post, path = "/projects/{id}/versions/{number}/fork",
    params(("id" = String, Path), ("number" = i64, Path)),
    request_body = NewFork,
    responses((status = 202, body = Started)),
)]
pub async fn fork_version(
    State(server): ServerState,
    caller: Caller,
    Path((id, number)): Path<(ProjectId, i64)>,
    headers: HeaderMap,
    body: DeferredJson<NewFork>,
) -> Result<(StatusCode, Json<Started>), ApiError> {
    let original = caller.project(&server, &id, Access::View).await?;
    let JsonBody(body) = body?;
    let VersionRow { tree, template, .. } = find_version(&server, &id, number).await?;
    let idempotency = idempotency_key(&headers, &(&id, number, &body))?;

    let default_name = single_line(&format!("Fork of {}", original.name), limits::NAME_CHARS);
    let new_project = NewProjectRow {
        owner: caller.actor(),
        origin: ProjectOrigin::Fork(id),
        name: parse_project_name(&body.name.unwrap_or(default_name))?,
        template,
        preview_name: names::new_preview_name(),
        tree: tree.clone(),
        undecided: Undecided::default(),
        builder: original.builder,
        idempotency,
    };
    let mut fork = server.store.add_project(&new_project).await?;

    // A repeated request finds a fork that may have moved on since.
    if fork.version.is_none() {
        fork.variables = original.variables;
        server
            .store
            .set_variables(&fork.id, &fork.variables)
            .await?;
    }

    let run_name = format!("Forked from version {number} of {}", original.name);
    let input = RunInput::new(run_name, RunSource::Restore(tree));
    let started = start_first_run(&server, &caller, fork, input).await?;

    Ok((StatusCode::ACCEPTED, Json(started)))
}

/// Returns the problems in a run's last report, which explain a version that has no build.
async fn last_reported_problems(server: &Server, run: &RunId) -> Result<Vec<Problem>, ApiError> {
    let Some(channel) = server.store.channel(&run.into()).await? else {
        return Ok(Vec::new());
    };
    let mut events = server
        .store
        .newest_events(&channel, ["report"; 5], 1)
        .await?;

    let report = events
        .pop()
        .and_then(|event| serde_json::from_slice::<Report>(&event.raw.json).ok());
    Ok(report.map(|report| report.problems).unwrap_or_default())
}

fn describe_version(server: &Server, project: &ProjectRow, row: &VersionRow) -> Version {
    let names = preview_names(server, project);
    let build = row.build.as_ref().map(|(id, _)| id);
    let path = format!("/api/v1/projects/{}/versions/{}", project.id, row.number);

    Version {
        number: row.number,
        message: row.message.clone(),
        run_id: row.run.clone(),
        created_at: row.created_at,
        build_id: build.cloned(),
        preview_url: build.map(|build| server.config.app_url(&names.for_build(build))),
        thumbnail_url: row.thumbnail.as_ref().map(|_| format!("{path}/thumbnail")),
    }
}
