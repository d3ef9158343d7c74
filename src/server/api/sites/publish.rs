//! Publishing: a site's name, its versions, and taking it down.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;

use super::{audience, domains};
use crate::limits;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::data::{OPENS_DATA, Opening};
use crate::protocol::ids::ProjectId;
use crate::protocol::runs::{Run, RunInput, Source};
use crate::protocol::sites::{
    AppKind, NameCheck, NameError, NewPublication, Rollback, Site, SiteChange,
};
use crate::protocol::team::Access;
use crate::protocol::text::sentence;
use crate::queue::Request;
use crate::server::api::projects::versions;
use crate::server::api::runs::start;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::hosting::names;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query, idempotency};
use crate::server::state::{Server, ServerState};
use crate::store::{CommitError, ProjectRow, Refusal, SiteRollback, VersionRow};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    /// If left out, a free one is suggested.
    name: Option<String>,
    /// The project that it is for, to which its own name is available.
    #[param(value_type = Option<String>)]
    project_id: Option<ProjectId>,
}

/// A project's site, whether or not it is published.
#[utoipa::path(get, path = "/projects/{id}/site", params(("id" = String, Path)),
    responses((status = 200, body = Site), (status = "default", body = ErrorAnswer)))]
pub async fn get_site(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
) -> Result<Json<Site>, ApiError> {
    let project = viewer.project(&server, &id).await?;
    let base = server
        .config
        .app_base(project.site_name.as_deref().unwrap_or_default());
    let url = url(&server, &project);
    let (build_id, version) = project.site.unzip();

    Ok(Json(Site {
        name: project.site_name,
        url,
        version,
        build_id,
        builds: server
            .store
            .site_builds(&id, &base, limits::LIST_PAGE)
            .await?,
        domains: server
            .store
            .domains(&id)
            .await?
            .into_iter()
            .map(|row| domains::wire(&server, row))
            .collect(),
    }))
}

/// Build a version for production and, if it passes its checks, move the site to it.
#[utoipa::path(post, path = "/projects/{id}/publish", params(("id" = String, Path)), request_body = NewPublication,
    responses((status = 202, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn publish_project(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    new: Result<JsonBody<NewPublication>, ApiError>,
) -> Result<Response, ApiError> {
    let project = caller.project(&server, &id, Access::Owner).await?;
    let new = new?.0;
    let VersionRow {
        number: version,
        tree,
        ..
    } = versions::chosen(&server, &project, new.version).await?;

    let name = match new.name.clone().or(project.site_name.clone()) {
        Some(name) => name,
        None => suggestion(&server, &caller, Some(&project)).await?,
    };

    let wanted = new
        .audience
        .unwrap_or(server.config.audience(AppKind::Site, project.site_audience));
    audience::check(&server.config, AppKind::Site, wanted)
        .map_err(|error| error.field("audience"))?;
    let source = Source::Publish {
        version,
        name: name.clone(),
        audience: new.audience,
        confirm_access: new.confirm_access,
    };
    let input = RunInput::new(format!("Publish version {version}"), source);
    let request = Request::new(
        id.clone(),
        input,
        idempotency(&headers, &(&id, "publish", &new))?,
    );
    server
        .queue
        .would_admit(caller.actor(), request.clone())
        .await?;

    if !new.confirm_access
        && !start::is_repeated(&server, &caller, request.idempotency.as_ref()).await?
    {
        let change = server.files.rules_after_publishing(
            &server.store,
            &server.config,
            &project,
            &tree,
            new.audience,
        );
        refuse_openings(version, &change.await?.openings)?;
    }

    if project.site.is_none() {
        claim(&server, &project, &name).await?;
    } else if let Some(fault) = fault(&server, &caller, &name, Some(&id)).await? {
        return Err(fault.into());
    }

    start::run(&server, &caller, request, Vec::new(), &headers).await
}

/// Claim a name for the site. A published one moves there at once.
#[utoipa::path(patch, path = "/projects/{id}/site", params(("id" = String, Path)), request_body = SiteChange,
    responses((status = 200, body = Site), (status = "default", body = ErrorAnswer)))]
pub async fn change_site(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    change: Result<JsonBody<SiteChange>, ApiError>,
) -> Result<Json<Site>, ApiError> {
    let project = settled(&server, &caller, &id).await?;
    let change = change?.0;
    if let Some(name) = &change.name {
        claim(&server, &project, name).await?;
    }
    get_site(State(server), caller.viewer(), Path(id)).await
}

/// Move the site to a build that was published before. Nothing is built, and its data's rules admit nobody new.
#[utoipa::path(post, path = "/projects/{id}/site/rollback", params(("id" = String, Path)), request_body = Rollback,
    responses((status = 200, body = Site), (status = "default", body = ErrorAnswer)))]
pub async fn roll_back_site(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    rollback: Result<JsonBody<Rollback>, ApiError>,
) -> Result<Json<Site>, ApiError> {
    let project = settled(&server, &caller, &id).await?;
    let Rollback {
        build_id: wanted,
        name,
        audience,
    } = rollback?.0;

    let base = server
        .config
        .app_base(project.site_name.as_deref().unwrap_or_default());
    let build = match wanted {
        Some(wanted) => wanted,
        None => server.store.earlier_site_build(&id).await?.ok_or_else(|| {
            ApiError::new(
                StatusCode::CONFLICT,
                "no_earlier_build",
                "nothing was published before this",
            )
        })?,
    };

    let published = server
        .store
        .site_builds(&id, &base, limits::LIST_PAGE)
        .await?;
    let found = published
        .iter()
        .find(|known| known.id == build)
        .ok_or_else(|| ApiError::not_found("published build"))?;
    let tree = versions::chosen(&server, &project, Some(found.version))
        .await?
        .tree;

    if let Some(audience) = audience {
        audience::check(&server.config, AppKind::Site, audience)
            .map_err(|error| error.field("audience"))?;
    }

    if let Some(name) = name.filter(|name| Some(name) != project.site_name.as_ref()) {
        if server.config.is_path_mode() {
            return Err(built_for_its_name());
        }
        claim(&server, &project, &name).await?;
    }

    let rules = server
        .files
        .rules_after_rollback(&server.store, &id, &tree)
        .await?;
    server
        .store
        .roll_back_site(
            &id,
            &SiteRollback {
                build,
                rules,
                audience,
            },
        )
        .await?;

    server.bus.announce_revocation();
    get_site(State(server), caller.viewer(), Path(id)).await
}

/// Take the site down. It keeps its name, its domains and its builds.
#[utoipa::path(delete, path = "/projects/{id}/site", params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn unpublish_site(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<StatusCode, ApiError> {
    settled(&server, &caller, &id).await?;
    server.store.unpublish_site(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Whether a site could have this name now.
#[utoipa::path(get, path = "/site-name", params(Wanted),
    responses((status = 200, body = NameCheck), (status = "default", body = ErrorAnswer)))]
pub async fn check_site_name(
    State(server): ServerState,
    caller: Caller,
    Query(Wanted { name, project_id }): Query<Wanted>,
) -> Result<Json<NameCheck>, ApiError> {
    let project = match &project_id {
        Some(id) => Some(caller.project(&server, id, Access::View).await?),
        None => None,
    };

    let name = match name {
        Some(name) => name,
        None => suggestion(&server, &caller, project.as_ref()).await?,
    };
    let fault = fault(&server, &caller, &name, project_id.as_ref()).await?;
    let available = fault.is_none();
    let reason = fault.map(|fault| sentence(&fault.to_string()));

    Ok(Json(NameCheck {
        url: available.then(|| server.config.app_url(&name)),
        name,
        available,
        reason,
    }))
}

fn refuse_openings(version: i64, openings: &[Opening]) -> Result<(), ApiError> {
    if openings.is_empty() {
        return Ok(());
    }
    Err(ApiError::new(
        StatusCode::CONFLICT,
        OPENS_DATA,
        Opening::describe_all(version, openings),
    )
    .hint("If that is meant, send `confirmAccess: true`, or add --confirm-access to the command.")
    .field("confirmAccess")
    .details(json!({"openings": openings})))
}

fn built_for_its_name() -> ApiError {
    ApiError::new(
        StatusCode::CONFLICT,
        "site_published",
        "on this server a site is built for its name",
    )
    .hint("Publish it under the new name.")
}

pub fn url(server: &Server, project: &ProjectRow) -> Option<String> {
    project
        .site
        .as_ref()
        .and(project.site_name.as_deref())
        .map(|name| server.config.app_url(name))
}

/// For its owner, unless a publication that is under way would undo the change.
pub async fn settled(
    server: &Server,
    caller: &Caller,
    id: &ProjectId,
) -> Result<ProjectRow, ApiError> {
    let project = caller.project(server, id, Access::Owner).await?;
    match server.store.active_input(id).await? {
        Some(RunInput {
            source: Source::Publish { .. },
            ..
        }) => Err(CommitError::from(Refusal::ProjectBusy).into()),
        _ => Ok(project),
    }
}

async fn fault(
    server: &Server,
    caller: &Caller,
    name: &str,
    project: Option<&ProjectId>,
) -> Result<Option<NameError>, ApiError> {
    Ok(match names::check_site(&server.config, name) {
        Ok(()) => server
            .store
            .is_name_taken(name, &caller.user.id, project)
            .await?
            .then_some(NameError::Taken),
        Err(fault) => Some(fault),
    })
}

async fn suggestion(
    server: &Server,
    caller: &Caller,
    project: Option<&ProjectRow>,
) -> Result<String, ApiError> {
    let [plain, unique] = names::for_site(project.map_or("", |project| &project.name));
    Ok(
        if fault(server, caller, &plain, project.map(|project| &project.id))
            .await?
            .is_none()
        {
            plain
        } else {
            unique
        },
    )
}

async fn claim(server: &Server, project: &ProjectRow, name: &str) -> Result<(), ApiError> {
    if project.site_name.as_deref() == Some(name) {
        return Ok(());
    }

    names::check_site(&server.config, name)?;
    if project.site.is_some() && server.config.is_path_mode() {
        return Err(built_for_its_name());
    }

    if server.store.claim_site_name(&project.id, name).await? {
        Ok(())
    } else {
        Err(NameError::Taken.into())
    }
}
