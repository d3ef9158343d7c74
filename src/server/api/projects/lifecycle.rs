//! Routes that create, list, get and delete projects.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;

use super::settings::parse_project_name;
use crate::protocol::api::Page;
use crate::protocol::ids::ProjectId;
use crate::protocol::log::Status;
use crate::protocol::projects::{NewProject, Project, TEMPLATE_NAMES};
use crate::protocol::team::Access;
use crate::server::api::common::paging::{Paging, SharedParams};
use crate::server::api::common::projects::describe_project;
use crate::server::api::common::responses::serve_user_file;
use crate::server::api::models::parse_builder;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query, idempotency_key};
use crate::server::state::ServerState;
use crate::store::{NewProjectRow, ProjectOrigin, RunFilter, Undecided};
use crate::toolchain::Template;

/// Create a project from a template.
#[utoipa::path(
    post, path = "/projects",
    request_body = NewProject,
    responses((status = 201, body = Project)),
)]
pub async fn create_project(
    State(server): ServerState,
    caller: Caller,
    headers: HeaderMap,
    JsonBody(body): JsonBody<NewProject>,
) -> Result<(StatusCode, Json<Project>), ApiError> {
    let template = match &body.template {
        Some(name) => Template::find_starter(name).ok_or_else(unknown_template_error)?,
        None => Template::default(),
    };
    let given_name = body.name.as_deref().unwrap_or_default();
    let name = parse_project_name(given_name)?;

    let tree = template.tree(&server.files).await?;
    let new_project = NewProjectRow {
        owner: caller.actor(),
        origin: ProjectOrigin::Template,
        name,
        template: template.name.to_owned(),
        preview_name: names::new_preview_name(),
        tree: server.files.save_tree(&tree).await?,
        undecided: Undecided {
            template: body.template.is_none(),
            name: given_name.trim().is_empty(),
        },
        builder: parse_builder(&server, body.builder.clone())?,
        idempotency: idempotency_key(&headers, &body)?,
    };
    let row = server.store.add_project(&new_project).await?;

    let project = describe_project(&server, &caller.viewer(), row).await?;
    Ok((StatusCode::CREATED, Json(project)))
}

/// List the caller's projects, newest first.
#[utoipa::path(
    get, path = "/projects",
    params(Paging, SharedParams),
    responses((status = 200, body = Page<Project>)),
)]
pub async fn list_projects(
    State(server): ServerState,
    caller: Caller,
    Query(paging): Query<Paging>,
    Query(SharedParams { shared }): Query<SharedParams>,
) -> Result<Json<Page<Project>>, ApiError> {
    let rows = server
        .store
        .projects(
            &caller.user.id,
            shared,
            paging.search(),
            paging.cursor(),
            paging.rows_to_read(),
        )
        .await?;

    let viewer = caller.viewer();
    let mut projects = Vec::new();
    for row in rows {
        projects.push(describe_project(&server, &viewer, row).await?);
    }

    Ok(Json(
        paging.page(projects, |project| project.id.to_string()),
    ))
}

/// Get a project.
#[utoipa::path(
    get, path = "/projects/{id}",
    params(("id" = String, Path)),
    responses((status = 200, body = Project)),
)]
pub async fn get_project(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
) -> Result<Json<Project>, ApiError> {
    let row = viewer.project(&server, &id).await?;

    Ok(Json(describe_project(&server, &viewer, row).await?))
}

/// Delete a project with its runs, versions, previews and site. Its active run is cancelled.
#[utoipa::path(
    delete, path = "/projects/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn delete_project(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;

    for status in [Status::Waiting, Status::Queued, Status::Running] {
        let filter = RunFilter {
            project: Some(&id),
            status: Some(status),
            ..RunFilter::default()
        };
        for run in server.store.runs(None, &filter, 1).await? {
            server.queue.cancel(&run.id).await?;
        }
    }
    server.store.delete_project(&caller.actor(), &id).await?;

    Ok(StatusCode::NO_CONTENT)
}

/// Get a picture of a project's preview.
#[utoipa::path(
    get, path = "/projects/{id}/thumbnail",
    params(("id" = String, Path)),
    responses((status = 200, content_type = "image/jpeg"), (status = 304)),
)]
pub async fn get_thumbnail(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let Some(hash) = viewer.project(&server, &id).await?.thumbnail else {
        return Err(ApiError::not_found("thumbnail"));
    };

    serve_user_file(&server, "thumbnail.jpeg", &hash, &headers).await
}

fn unknown_template_error() -> ApiError {
    ApiError::new(
        StatusCode::BAD_REQUEST,
        "unknown_template",
        "there is no such template",
    )
    .hint(format!("The templates are: {}.", TEMPLATE_NAMES.join(", ")))
    .field("template")
}
