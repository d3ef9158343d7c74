//! Routes for site names: check one, and manage those that sites have left.
//!
//! A name that a site has left stays reserved for its last owner until an administrator releases
//! it.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::protocol::api::Page;
use crate::protocol::ids::ProjectId;
use crate::protocol::sites::{NameCheck, ReservedName, SiteNameError};
use crate::protocol::team::Access;
use crate::protocol::text::to_sentence;
use crate::server::api::common::paging::Paging;
use crate::server::api::common::responses::deletion_status;
use crate::server::auth::caller::{Admin, Caller};
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};
use crate::store::ProjectRow;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct NameParams {
    /// The name to check. If it is left out, a free one is suggested.
    name: Option<String>,
    /// The project that the name is for. Its own name is available to it.
    #[param(value_type = Option<String>)]
    project_id: Option<ProjectId>,
}

/// Check whether a site could have a name now.
#[utoipa::path(
    get, path = "/site-name",
    params(NameParams),
    responses((status = 200, body = NameCheck)),
)]
pub async fn check_site_name(
    State(server): ServerState,
    caller: Caller,
    Query(NameParams { name, project_id }): Query<NameParams>,
) -> Result<Json<NameCheck>, ApiError> {
    let project = match &project_id {
        Some(id) => Some(caller.project(&server, id, Access::View).await?),
        None => None,
    };
    let name = match name {
        Some(name) => name,
        None => suggest_name(&server, &caller, project.as_ref()).await?,
    };

    let error = name_error(&server, &caller, &name, project_id.as_ref()).await?;
    let available = error.is_none();

    Ok(Json(NameCheck {
        url: available.then(|| server.config.app_url(&name)),
        name,
        available,
        reason: error.map(|error| to_sentence(&error.to_string())),
    }))
}

/// List the names that no site has now, and only their last owners can take. For administrators.
#[utoipa::path(
    get, path = "/reserved-names",
    params(Paging),
    responses((status = 200, body = Page<ReservedName>)),
)]
pub async fn list_reserved_names(
    State(server): ServerState,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ReservedName>>, ApiError> {
    let after = paging.cursor().unwrap_or_default();
    let names = server
        .store
        .reserved_names(paging.search(), after, paging.rows_to_read())
        .await?;

    Ok(Json(paging.page(names, |reserved| reserved.name.clone())))
}

/// Let any member take a reserved name. For administrators.
///
/// The site that takes it gets whatever visitors' browsers stored for the old one.
#[utoipa::path(
    delete, path = "/reserved-names/{name}",
    params(("name" = String, Path)),
    responses((status = 204)),
)]
pub async fn release_name(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(name): Path<String>,
) -> Result<StatusCode, ApiError> {
    let found = server.store.release_name(&admin.actor(), &name).await?;
    deletion_status(found, "reserved name")
}

/// Returns why the caller's site could not have a name, or `None` if it could.
pub async fn name_error(
    server: &Server,
    caller: &Caller,
    name: &str,
    project: Option<&ProjectId>,
) -> Result<Option<SiteNameError>, ApiError> {
    if let Err(error) = names::check_site(&server.config, name) {
        return Ok(Some(error));
    }

    let is_taken = server
        .store
        .is_name_taken(name, &caller.user.id, project)
        .await?;
    Ok(is_taken.then_some(SiteNameError::Taken))
}

/// Suggests a site name: the project's own if that is available, else one with a random suffix.
pub async fn suggest_name(
    server: &Server,
    caller: &Caller,
    project: Option<&ProjectRow>,
) -> Result<String, ApiError> {
    let [plain, with_suffix] =
        names::site_name_candidates(project.map_or("", |project| &project.name));
    let project_id = project.map(|project| &project.id);

    match name_error(server, caller, &plain, project_id).await? {
        None => Ok(plain),
        Some(_) => Ok(with_suffix),
    }
}

/// Gives a project's site a name. A published site moves to it at once.
pub async fn claim_name(
    server: &Server,
    caller: &Caller,
    project: &ProjectRow,
    name: &str,
) -> Result<(), ApiError> {
    if project.site_name.as_deref() == Some(name) {
        return Ok(());
    }

    names::check_site(&server.config, name)?;
    if project.site.is_some() && server.config.is_path_mode() {
        return Err(rename_needs_build_error());
    }

    if !server
        .store
        .claim_site_name(&caller.actor(), &project.id, name)
        .await?
    {
        return Err(SiteNameError::Taken.into());
    }
    Ok(())
}

/// Returns the error for renaming a built site in path mode, where its name is its base path.
pub fn rename_needs_build_error() -> ApiError {
    ApiError::conflict(
        "site_published",
        "on this server a site is built for its name",
    )
    .hint("Publish it under the new name.")
}
