//! Making and finding projects.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};

use super::{Paging, page};
use crate::build::Template;
use crate::limits;
use crate::protocol::{ErrorAnswer, NewProject, Page, Project, ProjectId, title};
use crate::server::error::ApiError;
use crate::server::extract::{Caller, JsonBody, Path, Query, idempotency};
use crate::server::{Server, Shared, names};
use crate::store::{NewProjectRow, ProjectRow};

/// Make a project from a template.
#[utoipa::path(post, path = "/projects", request_body = NewProject,
    responses((status = 201, body = Project), (status = "default", body = ErrorAnswer)))]
pub async fn create_project(
    State(server): Shared,
    Caller(user): Caller,
    headers: HeaderMap,
    JsonBody(new): JsonBody<NewProject>,
) -> Result<(StatusCode, Json<Project>), ApiError> {
    let template = new.template.as_deref().map_or(Some(Template::default()), Template::named).ok_or_else(|| {
        ApiError::new(StatusCode::BAD_REQUEST, "unknown_template", "there is no such template")
            .hint(format!("The templates are: {}.", Template::names().join(", ")))
    })?;
    let name = title(new.name.as_deref().unwrap_or_default(), usize::MAX);
    if name.chars().count() > limits::NAME_CHARS {
        return Err(ApiError::invalid(format!("`name` is longer than {} characters", limits::NAME_CHARS)));
    }
    let row = NewProjectRow {
        owner: user.id,
        name: if name.is_empty() { "Untitled app".to_owned() } else { name },
        template: template.name.to_owned(),
        preview_name: names::preview_name(),
        tree: server.files.save(&template.tree(&server.files).await?).await?,
        idempotency: idempotency(&headers, &new)?,
    };
    Ok((StatusCode::CREATED, Json(wire(&server, server.store.add_project(&row).await?))))
}

/// The caller's projects, newest first.
#[utoipa::path(get, path = "/projects", params(Paging),
    responses((status = 200, body = Page<Project>), (status = "default", body = ErrorAnswer)))]
pub async fn list_projects(
    State(server): Shared,
    Caller(user): Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Project>>, ApiError> {
    let rows = server.store.projects(&user.id, paging.cursor.as_deref(), limits::LIST_PAGE + 1).await?;
    Ok(Json(page(rows.into_iter().map(|row| wire(&server, row)).collect(), |project| project.id.to_string())))
}

/// One project.
#[utoipa::path(get, path = "/projects/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Project), (status = "default", body = ErrorAnswer)))]
pub async fn get_project(
    State(server): Shared,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<Json<Project>, ApiError> {
    Ok(Json(wire(&server, visible(&server, &caller, &id).await?)))
}

pub async fn visible(server: &Server, caller: &Caller, id: &ProjectId) -> Result<ProjectRow, ApiError> {
    server
        .store
        .project(id)
        .await?
        .filter(|project| project.owner == caller.0.id)
        .ok_or_else(|| ApiError::not_found("project"))
}

fn wire(server: &Server, row: ProjectRow) -> Project {
    Project {
        preview_url: row.preview_version.map(|_| server.config.app_url(&row.preview_name)),
        id: row.id,
        name: row.name,
        template: row.template,
        version: row.version,
        preview_version: row.preview_version,
        site_url: None,
        created_at: row.created_at,
    }
}
