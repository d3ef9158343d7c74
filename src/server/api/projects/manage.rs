//! Making and finding projects.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;

use super::files;
use crate::accounts::addresses::PreviewNames;
use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::ProjectId;
use crate::protocol::log::Status;
use crate::protocol::projects::{NewProject, Project, ProjectChange, ProjectPath, Variables};
use crate::protocol::team::{Access, Subject};
use crate::protocol::text::title;
use crate::server::api::{Paging, Whose, page};
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query, idempotency};
use crate::server::state::{Server, ServerState};
use crate::store::{NewProjectRow, Open, ProjectRow, RunFilter};
use crate::toolchain::Template;

/// Make a project from a template.
#[utoipa::path(post, path = "/projects", request_body = NewProject,
    responses((status = 201, body = Project), (status = "default", body = ErrorAnswer)))]
pub async fn create_project(
    State(server): ServerState,
    caller: Caller,
    headers: HeaderMap,
    JsonBody(new): JsonBody<NewProject>,
) -> Result<(StatusCode, Json<Project>), ApiError> {
    let template = new
        .template
        .as_deref()
        .map_or(Some(Template::default()), Template::named)
        .ok_or_else(|| {
            ApiError::new(
                StatusCode::BAD_REQUEST,
                "unknown_template",
                "there is no such template",
            )
            .hint(format!(
                "The templates are: {}.",
                crate::protocol::projects::TEMPLATE_NAMES.join(", ")
            ))
            .field("template")
        })?;

    let row = NewProjectRow {
        owner: caller.user.id.clone(),
        name: checked_name(new.name.as_deref().unwrap_or_default())?,
        template: template.name.to_owned(),
        preview_name: names::preview_name(),
        tree: server
            .files
            .save(&template.tree(&server.files).await?)
            .await?,
        open: Open {
            template: new.template.is_none(),
            name: new.name.as_ref().is_none_or(|name| name.trim().is_empty()),
        },
        builder: crate::server::api::models::builder(&server, new.builder.clone())?,
        idempotency: idempotency(&headers, &new)?,
    };

    Ok((
        StatusCode::CREATED,
        Json(wire(
            &server,
            &caller.viewer(),
            server.store.add_project(&row).await?,
        )),
    ))
}

/// The caller's projects, newest first.
#[utoipa::path(get, path = "/projects", params(Paging, Whose),
    responses((status = 200, body = Page<Project>), (status = "default", body = ErrorAnswer)))]
pub async fn list_projects(
    State(server): ServerState,
    caller: Caller,
    Query(paging): Query<Paging>,
    Query(Whose { shared }): Query<Whose>,
) -> Result<Json<Page<Project>>, ApiError> {
    let rows = server
        .store
        .projects(
            &caller.user.id,
            shared,
            paging.name(),
            paging.cursor.as_deref(),
            paging.size() + 1,
        )
        .await?;
    Ok(Json(page(
        rows.into_iter()
            .map(|row| wire(&server, &caller.viewer(), row))
            .collect(),
        &paging,
        |project| project.id.to_string(),
    )))
}

/// One project.
#[utoipa::path(get, path = "/projects/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Project), (status = "default", body = ErrorAnswer)))]
pub async fn get_project(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
) -> Result<Json<Project>, ApiError> {
    Ok(Json(wire(
        &server,
        &viewer,
        viewer.project(&server, &id).await?,
    )))
}

/// Rename a project, set its builder, its variables or which of its files are locked, or open it to the other members.
#[utoipa::path(patch, path = "/projects/{id}", params(("id" = String, Path)), request_body = ProjectChange,
    operation_id = "rename_project", responses((status = 200, body = Project), (status = "default", body = ErrorAnswer)))]
pub async fn change_project(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    change: Result<JsonBody<ProjectChange>, ApiError>,
) -> Result<Json<Project>, ApiError> {
    caller.project(&server, &id, Access::Edit).await?;
    let change = change?.0;
    let name = change.name.as_deref().map(checked_name).transpose()?;
    let locked = change
        .locked
        .map(checked_locks)
        .transpose()
        .map_err(|error| error.field("locked"))?;
    let builder = change
        .builder
        .map(|id| crate::server::api::models::builder(&server, Some(id)))
        .transpose()?;
    change
        .variables
        .iter()
        .try_for_each(check_variables)
        .map_err(|why| ApiError::invalid(why).field("variables"))?;

    if let Some(visibility) = change.visibility {
        caller.project(&server, &id, Access::Owner).await?;
        server
            .store
            .set_visibility(&Subject::Project(id.clone()), visibility)
            .await?;
        server.after_revocation().await?;
    }

    if let Some(name) = name {
        server.store.rename_project(&id, &name).await?;
    }
    if let Some(builder) = builder {
        server.store.set_builder(&id, builder).await?;
    }
    if let Some(variables) = &change.variables {
        server.store.set_variables(&id, variables).await?;
    }
    if let Some(locked) = locked {
        server.store.lock_paths(&id, &locked).await?;
    }

    get_project(State(server), caller.viewer(), Path(id)).await
}

/// Delete a project with its runs, versions, previews and site. Its active run is cancelled.
#[utoipa::path(delete, path = "/projects/{id}", params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn delete_project(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    for status in [Status::Waiting, Status::Queued, Status::Running] {
        let active = RunFilter {
            project: Some(&id),
            status: Some(status),
            ..RunFilter::default()
        };
        for run in server.store.runs(None, &active, 1).await? {
            server.queue.cancel(&run.id).await?;
        }
    }

    server.store.delete_project(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A picture of the project's preview.
#[utoipa::path(get, path = "/projects/{id}/thumbnail", params(("id" = String, Path)),
    responses((status = 200, content_type = "image/jpeg"), (status = 304), (status = "default", body = ErrorAnswer)))]
pub async fn get_thumbnail(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let hash = viewer
        .project(&server, &id)
        .await?
        .thumbnail
        .ok_or_else(|| ApiError::not_found("thumbnail"))?;
    files::inert_file(&server, "thumbnail.jpeg", &hash, &headers).await
}

pub fn checked_name(name: &str) -> Result<String, ApiError> {
    match title(name, usize::MAX) {
        name if name.is_empty() => Ok("Untitled app".to_owned()),
        name if name.chars().count() <= limits::NAME_CHARS => Ok(name),
        _ => Err(ApiError::invalid(format!(
            "`name` is longer than {} characters",
            limits::NAME_CHARS
        ))
        .field("name")),
    }
}

/// Only what Vite and Next.js put into a page can be set, so no variable can steer a tool.
fn check_variables(variables: &Variables) -> Result<(), String> {
    if variables.len() > limits::VARIABLES {
        return Err(format!(
            "a project may have {} variables at most",
            limits::VARIABLES
        ));
    }
    variables.iter().try_for_each(|(name, value)| {
        let rest = name
            .strip_prefix("VITE_")
            .or(name.strip_prefix("NEXT_PUBLIC_"))
            .unwrap_or_default();
        let named = (1..=limits::NAME_CHARS).contains(&rest.len())
            && rest.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');

        match title(name, limits::NAME_CHARS) {
            name if !named => Err(format!(
                "`{name}` must be VITE_ or NEXT_PUBLIC_, and then letters, digits and underscores"
            )),
            name if value.len() > limits::VARIABLE_BYTES || value.contains('\0') => Err(format!(
                "the value of `{name}` must have {} bytes at most, and no NUL",
                limits::VARIABLE_BYTES
            )),
            _ => Ok(()),
        }
    })
}

fn checked_locks(paths: Vec<String>) -> Result<Vec<ProjectPath>, ApiError> {
    let paths = paths
        .iter()
        .map(|path| ProjectPath::new(path.trim_end_matches('/')));
    let paths: std::collections::BTreeSet<_> = paths
        .collect::<Result<_, _>>()
        .map_err(|error| ApiError::invalid(format!("in `locked`, {error}")))?;
    if paths.len() > limits::LOCKED_PATHS {
        return Err(ApiError::invalid(format!(
            "{} paths can be locked at most; lock their folder",
            limits::LOCKED_PATHS
        )));
    }

    Ok(paths.into_iter().collect())
}

pub fn preview_names<'a>(server: &'a Server, project: &'a ProjectRow) -> PreviewNames<'a> {
    PreviewNames::of(&server.config, &server.models.vault, project)
}

/// The preview's address, once there is a preview.
pub fn preview_url(server: &Server, project: &ProjectRow) -> Option<String> {
    project.preview_version.map(|_| {
        server
            .config
            .app_url(&preview_names(server, project).current())
    })
}

pub fn wire(server: &Server, viewer: &Viewer, row: ProjectRow) -> Project {
    Project {
        access: viewer.identity.access(&row).unwrap_or(Access::View),
        site_url: crate::server::api::sites::publish::url(server, &row),
        preview_url: preview_url(server, &row),
        visibility: row.visibility,
        owner: viewer.user().map(|_| row.owner_email),
        thumbnail_url: row
            .thumbnail
            .and(row.preview_version)
            .map(|version| format!("/api/v1/projects/{}/thumbnail?v={version}", row.id)),
        id: row.id,
        name: row.name,
        template: row.template,
        version: row.version,
        preview_version: row.preview_version,
        variables: row.variables,
        has_draft: row.draft.is_some(),
        locked: row.locked,
        builder: row.builder,
        created_at: row.created_at,
    }
}
