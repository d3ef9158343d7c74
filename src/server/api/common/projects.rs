//! A project as the API shows it: its description, its addresses and its versions.

use crate::accounts::addresses::PreviewNames;
use crate::protocol::ids::ProjectId;
use crate::protocol::projects::Project;
use crate::protocol::team::Access;
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::{ProjectRow, VersionRow};

/// Describes a project to a viewer. A share link's holder is not told who owns it.
pub async fn describe_project(
    server: &Server,
    viewer: &Viewer,
    row: ProjectRow,
) -> Result<Project, ApiError> {
    let access = viewer.identity.access(&server.store, &row).await?;
    let thumbnail_url = match (&row.thumbnail, row.preview_version) {
        (Some(_), Some(version)) => {
            Some(format!("/api/v1/projects/{}/thumbnail?v={version}", row.id))
        }
        _ => None,
    };

    Ok(Project {
        access: access.unwrap_or(Access::View),
        site_url: site_url(server, &row),
        preview_url: preview_url(server, &row),
        thumbnail_url,
        visibility: row.visibility,
        owner: viewer.user().map(|_| row.owner_email),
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
    })
}

/// Returns the names at which a project's preview and its versions are served.
pub fn preview_names<'a>(server: &'a Server, project: &'a ProjectRow) -> PreviewNames<'a> {
    PreviewNames::for_project(&server.config, &server.models.vault, project)
}

/// Returns the preview's address, once the project has a preview.
pub fn preview_url(server: &Server, project: &ProjectRow) -> Option<String> {
    project.preview_version?;

    let name = preview_names(server, project).current();
    Some(server.config.app_url(&name))
}

/// Returns the site's address, while the site is published.
pub fn site_url(server: &Server, project: &ProjectRow) -> Option<String> {
    match (&project.site, &project.site_name) {
        (Some(_), Some(name)) => Some(server.config.app_url(name)),
        _ => None,
    }
}

/// Returns a project's version by its number, or a 404.
pub async fn find_version(
    server: &Server,
    project: &ProjectId,
    number: i64,
) -> Result<VersionRow, ApiError> {
    let version = server.store.version(project, number).await?;
    version.ok_or_else(|| ApiError::not_found("version"))
}

/// Returns a project's version by its number or, if none is given, its head version.
pub async fn find_version_or_head(
    server: &Server,
    project: &ProjectRow,
    number: Option<i64>,
) -> Result<VersionRow, ApiError> {
    let Some(number) = number.or(project.version) else {
        let message = "the project has no version yet";
        return Err(ApiError::conflict("no_version", message));
    };

    find_version(server, &project.id, number).await
}
