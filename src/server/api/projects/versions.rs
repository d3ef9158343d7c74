//! A project's history: looking at a version, restoring it and forking it.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{files, manage};
use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::{ProjectId, RunId};
use crate::protocol::projects::{NewFork, Started, Version, VersionDetail};
use crate::protocol::runs::{Problem, Report, Run, RunInput, Source};
use crate::protocol::team::Access;
use crate::protocol::text::title;
use crate::queue::Request;
use crate::server::api::runs::start;
use crate::server::api::{Paging, page};
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query, idempotency};
use crate::server::state::{Server, ServerState};
use crate::store::{NewProjectRow, Open, ProjectRow, VersionRow};

type Numbered = Path<(ProjectId, i64)>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Older {
    /// The `next` of the page before.
    cursor: Option<i64>,
    /// From 1 to 50, the default.
    limit: Option<usize>,
}

/// A project's versions, newest first.
#[utoipa::path(get, path = "/projects/{id}/versions", params(("id" = String, Path), Older),
    responses((status = 200, body = Page<Version>), (status = "default", body = ErrorAnswer)))]
pub async fn list_versions(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    Query(Older { cursor, limit }): Query<Older>,
) -> Result<Json<Page<Version>>, ApiError> {
    let project = viewer.project(&server, &id).await?;
    let paging = Paging {
        cursor: None,
        limit,
        q: None,
    };

    let rows = server
        .store
        .versions(
            &id,
            cursor.unwrap_or(i64::MAX).saturating_sub(1),
            paging.size() + 1,
        )
        .await?;
    let versions = rows
        .iter()
        .map(|row| wire(&server, &project, row))
        .collect();
    Ok(Json(page(versions, &paging, |version| {
        version.number.to_string()
    })))
}

/// One version, with what it changed and what its checks found.
#[utoipa::path(get, path = "/projects/{id}/versions/{number}", params(("id" = String, Path), ("number" = i64, Path)),
    responses((status = 200, body = VersionDetail), (status = "default", body = ErrorAnswer)))]
pub async fn get_version(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, number)): Numbered,
) -> Result<Json<VersionDetail>, ApiError> {
    let project = viewer.project(&server, &id).await?;
    let row = find(&server, &id, number).await?;
    let before = match server.store.tree_before(&id, number).await? {
        Some(tree) => viewer.readable(&server, &tree).await?,
        None => Default::default(),
    };

    let version = wire(&server, &project, &row);
    let changes = viewer
        .readable(&server, &row.tree)
        .await?
        .changes_since(&before);
    let problems = match row.build {
        Some((_, problems)) => problems,
        None => last_problems(&server, &row.run).await?,
    };

    Ok(Json(VersionDetail {
        version,
        changes,
        problems,
    }))
}

/// A picture of a version's latest build.
#[utoipa::path(get, path = "/projects/{id}/versions/{number}/thumbnail", params(("id" = String, Path), ("number" = i64, Path)),
    responses((status = 200, content_type = "image/jpeg"), (status = 304), (status = "default", body = ErrorAnswer)))]
pub async fn get_version_thumbnail(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, number)): Numbered,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    viewer.project(&server, &id).await?;
    let hash = find(&server, &id, number)
        .await?
        .thumbnail
        .ok_or_else(|| ApiError::not_found("thumbnail"))?;
    files::inert_file(&server, "thumbnail.jpeg", &hash, &headers).await
}

/// Make a new version with this one's files, and check and build it.
#[utoipa::path(post, path = "/projects/{id}/versions/{number}/restore", params(("id" = String, Path), ("number" = i64, Path)),
    responses((status = 202, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn restore_version(
    State(server): ServerState,
    caller: Caller,
    Path((id, number)): Numbered,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    caller.project(&server, &id, Access::Edit).await?;
    let tree = find(&server, &id, number).await?.tree;
    let key = idempotency(&headers, &(&id, "restore", number))?;
    let input = RunInput::new(format!("Restored version {number}"), Source::Restore(tree));

    start::run(
        &server,
        &caller,
        Request::new(id, input, key),
        Vec::new(),
        &headers,
    )
    .await
}

/// Make a project of the caller's own from this version's files. Any member who may see it can.
#[utoipa::path(post, path = "/projects/{id}/versions/{number}/fork", params(("id" = String, Path), ("number" = i64, Path)), request_body = NewFork,
    responses((status = 202, body = Started), (status = "default", body = ErrorAnswer)))]
pub async fn fork_version(
    State(server): ServerState,
    caller: Caller,
    Path((id, number)): Numbered,
    headers: HeaderMap,
    new: Result<JsonBody<NewFork>, ApiError>,
) -> Result<(StatusCode, Json<Started>), ApiError> {
    let original = caller.project(&server, &id, Access::View).await?;
    let new = new?.0;
    let VersionRow { tree, template, .. } = find(&server, &id, number).await?;
    let key = idempotency(&headers, &(&id, number, &new))?;
    let name = new
        .name
        .unwrap_or_else(|| title(&format!("Fork of {}", original.name), limits::NAME_CHARS));
    let row = NewProjectRow {
        owner: caller.user.id.clone(),
        name: manage::checked_name(&name)?,
        template,
        preview_name: names::preview_name(),
        tree: tree.clone(),
        open: Open::default(),
        builder: original.builder,
        idempotency: key,
    };

    let mut project = server.store.add_project(&row).await?;
    if project.version.is_none() {
        server
            .store
            .set_variables(&project.id, &original.variables)
            .await?;
        project.variables = original.variables;
    }

    let input = RunInput::new(
        format!("Forked from version {number} of {}", original.name),
        Source::Restore(tree),
    );
    start::first_run(&server, &caller, project, input).await
}

/// The head if no number is given.
pub async fn chosen(
    server: &Server,
    project: &ProjectRow,
    number: Option<i64>,
) -> Result<VersionRow, ApiError> {
    let none = || {
        ApiError::new(
            StatusCode::CONFLICT,
            "no_version",
            "the project has no version yet",
        )
    };
    find(
        server,
        &project.id,
        number.or(project.version).ok_or_else(none)?,
    )
    .await
}

async fn find(server: &Server, project: &ProjectId, number: i64) -> Result<VersionRow, ApiError> {
    server
        .store
        .version(project, number)
        .await?
        .ok_or_else(|| ApiError::not_found("version"))
}

async fn last_problems(server: &Server, run: &RunId) -> Result<Vec<Problem>, ApiError> {
    let Some(channel) = server.store.channel(&run.into()).await? else {
        return Ok(Vec::new());
    };

    let last = server
        .store
        .newest_events(&channel, ["report"; 5], 1)
        .await?
        .pop();
    let report = last.and_then(|event| serde_json::from_slice::<Report>(&event.raw.json).ok());
    Ok(report.map(|report| report.problems).unwrap_or_default())
}

fn wire(server: &Server, project: &ProjectRow, row: &VersionRow) -> Version {
    let names = manage::preview_names(server, project);
    let build = row.build.as_ref().map(|(id, _)| id);
    Version {
        number: row.number,
        message: row.message.clone(),
        run_id: row.run.clone(),
        created_at: row.created_at,
        build_id: build.cloned(),
        preview_url: build.map(|build| server.config.app_url(&names.of_build(build))),
        thumbnail_url: row.thumbnail.as_ref().map(|_| {
            format!(
                "/api/v1/projects/{}/versions/{}/thumbnail",
                project.id, row.number
            )
        }),
    }
}
