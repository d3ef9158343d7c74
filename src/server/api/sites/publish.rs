//! Routes that publish a site, rename it, roll it back and take it down.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;

use super::audience::check_audience;
use super::domains::describe_domain;
use super::names::{claim_name, name_error, rename_needs_build_error, suggest_name};
use super::require_no_publication;
use crate::apps::{plan_publication, policy_after_rollback};
use crate::limits;
use crate::protocol::data::{DATA_MISFIT, OPENS_DATA, Opening};
use crate::protocol::ids::{BuildId, ProjectId};
use crate::protocol::runs::{Run, RunInput, RunSource};
use crate::protocol::sites::{
    AppKind, Audience, NewPublication, PublishPlan, Rollback, Site, SiteBuild, SiteChange,
    StartingData,
};
use crate::protocol::team::Access;
use crate::queue::RunRequest;
use crate::server::api::common::admission::{is_repeated, start_run};
use crate::server::api::common::projects::{find_version, find_version_or_head, site_url};
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path, Query, idempotency_key};
use crate::server::state::{Server, ServerState};
use crate::store::{ProjectRow, SiteRollback, VersionRow};

/// The parts of a publication that decide its plan.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PlanParams {
    version: Option<i64>,
    #[param(inline)]
    audience: Option<Audience>,
    #[serde(default)]
    #[param(inline, required = false)]
    data: StartingData,
}

/// Get a project's site, whether or not it is published.
#[utoipa::path(
    get, path = "/projects/{id}/site",
    params(("id" = String, Path)),
    responses((status = 200, body = Site)),
)]
pub async fn get_site(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
) -> Result<Json<Site>, ApiError> {
    let project = viewer.project(&server, &id).await?;
    let url = site_url(&server, &project);
    let builds = published_builds(&server, &project).await?;
    let domains = server.store.domains(&id).await?;
    let (build_id, version) = project.site.unzip();

    Ok(Json(Site {
        name: project.site_name,
        url,
        version,
        build_id,
        earlier_build_id: server.store.earlier_site_build(&id).await?,
        builds,
        domains: domains
            .into_iter()
            .map(|row| describe_domain(&server, row))
            .collect(),
    }))
}

/// See what publishing a version would mean for the site's data. Nothing is changed.
#[utoipa::path(
    get, path = "/projects/{id}/publish",
    params(("id" = String, Path), PlanParams),
    responses((status = 200, body = PublishPlan)),
)]
pub async fn get_publish_plan(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    Query(params): Query<PlanParams>,
) -> Result<Json<PublishPlan>, ApiError> {
    let project = caller.project(&server, &id, Access::Owner).await?;
    let version = find_version_or_head(&server, &project, params.version).await?;

    Ok(Json(
        plan(&server, &project, &version, params.audience, params.data).await?,
    ))
}

/// Build a version for production and, if it passes its checks, move the site to it.
#[utoipa::path(
    post, path = "/projects/{id}/publish",
    params(("id" = String, Path)),
    request_body = NewPublication,
    responses((status = 202, body = Run)),
)]
pub async fn publish_project(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    body: DeferredJson<NewPublication>,
) -> Result<Response, ApiError> {
    let config = &server.config;
    let project = caller.project(&server, &id, Access::Owner).await?;
    let JsonBody(body) = body?;
    let version = find_version_or_head(&server, &project, body.version).await?;

    let name = match body.name.as_ref().or(project.site_name.as_ref()) {
        Some(name) => name.clone(),
        None => suggest_name(&server, &caller, Some(&project)).await?,
    };
    let current_audience = config.effective_audience(AppKind::Site, project.site_audience);
    let audience = body.audience.unwrap_or(current_audience);
    check_audience(config, AppKind::Site, audience, "audience")?;

    let source = RunSource::Publish {
        version: version.number,
        name: name.clone(),
        audience: body.audience,
        confirm_access: body.confirm_access,
        confirm_misfits: body.confirm_misfits,
        data: body.data,
    };
    let input = RunInput::new(format!("Publish version {}", version.number), source);
    let idempotency = idempotency_key(&headers, &(&id, "publish", &body))?;
    let request = RunRequest::new(id.clone(), input, idempotency);

    // Every check comes before the name is claimed, so that a refused request changes nothing.
    server
        .queue
        .would_admit(caller.actor(), request.clone())
        .await?;
    if !is_repeated(&server, &caller, request.idempotency.as_ref()).await? {
        let plan = plan(&server, &project, &version, body.audience, body.data).await?;
        require_confirmations(&plan, &body)?;
    }

    // A site that is live keeps its old name until the run has passed.
    if project.site.is_none() {
        claim_name(&server, &caller, &project, &name).await?;
    } else if let Some(error) = name_error(&server, &caller, &name, Some(&id)).await? {
        return Err(error.into());
    }

    start_run(&server, &caller, request, &headers).await
}

/// Claim a name for a site. A published site moves to it at once.
#[utoipa::path(
    patch, path = "/projects/{id}/site",
    params(("id" = String, Path)),
    request_body = SiteChange,
    responses((status = 200, body = Site)),
)]
pub async fn change_site(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    change: DeferredJson<SiteChange>,
) -> Result<Json<Site>, ApiError> {
    let project = caller.project(&server, &id, Access::Owner).await?;
    require_no_publication(&server, &id).await?;
    let JsonBody(change) = change?;

    if let Some(name) = &change.name {
        claim_name(&server, &caller, &project, name).await?;
    }

    get_site(State(server), caller.viewer(), Path(id)).await
}

/// Move a site to a build that was published before.
///
/// Nothing is built, and the rules of the site's data admit nobody new.
#[utoipa::path(
    post, path = "/projects/{id}/site/rollback",
    params(("id" = String, Path)),
    request_body = Rollback,
    responses((status = 200, body = Site)),
)]
pub async fn roll_back_site(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    body: DeferredJson<Rollback>,
) -> Result<Json<Site>, ApiError> {
    let project = caller.project(&server, &id, Access::Owner).await?;
    require_no_publication(&server, &id).await?;
    let JsonBody(body) = body?;

    let build = find_rollback_build(&server, &project, body.build_id).await?;
    let tree = find_version(&server, &id, build.version).await?.tree;
    if let Some(audience) = body.audience {
        check_audience(&server.config, AppKind::Site, audience, "audience")?;
    }

    if let Some(name) = &body.name
        && project.site_name.as_ref() != Some(name)
    {
        if server.config.is_path_mode() {
            return Err(rename_needs_build_error());
        }
        claim_name(&server, &caller, &project, name).await?;
    }

    let policy = policy_after_rollback(&server.data, &server.files, &project, &tree).await?;
    let rollback = SiteRollback {
        build: build.id,
        version: build.version,
        policy,
        audience: body.audience,
    };
    server
        .store
        .roll_back_site(&caller.actor(), &id, &rollback)
        .await?;
    server.bus.announce_revocation();

    get_site(State(server), caller.viewer(), Path(id)).await
}

/// Take a site down. It keeps its name, its domains and its builds.
#[utoipa::path(
    delete, path = "/projects/{id}/site",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn unpublish_site(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    require_no_publication(&server, &id).await?;

    server.store.unpublish_site(&caller.actor(), &id).await?;
    server.bus.announce_revocation();

    Ok(StatusCode::NO_CONTENT)
}

/// Returns the site's latest builds that can be served under its present name.
async fn published_builds(
    server: &Server,
    project: &ProjectRow,
) -> Result<Vec<SiteBuild>, ApiError> {
    let name = project.site_name.as_deref().unwrap_or_default();
    let base = server.config.app_base(name);

    Ok(server
        .store
        .site_builds(&project.id, &base, limits::LIST_PAGE)
        .await?)
}

/// Returns the published build with this id or, if none is given, the one before the current one.
async fn find_rollback_build(
    server: &Server,
    project: &ProjectRow,
    id: Option<BuildId>,
) -> Result<SiteBuild, ApiError> {
    let id = match id {
        Some(id) => Some(id),
        None => server.store.earlier_site_build(&project.id).await?,
    };
    let Some(id) = id else {
        return Err(ApiError::conflict(
            "no_earlier_build",
            "nothing was published before this",
        ));
    };

    let builds = published_builds(server, project).await?;
    let build = builds.into_iter().find(|build| build.id == id);
    build.ok_or_else(|| ApiError::not_found("published build"))
}

/// Refuses a publication whose effect on stored documents the owner has not confirmed.
fn require_confirmations(plan: &PublishPlan, request: &NewPublication) -> Result<(), ApiError> {
    if request.data == StartingData::Preview && !plan.is_first {
        let message = "only a site that was never published can start with the preview's data";
        return Err(ApiError::conflict("already_published", message)
            .hint("Export a collection from the preview, and import it into the site.")
            .field("data"));
    }

    if !request.confirm_access && !plan.openings.is_empty() {
        let message = Opening::describe_all(plan.version, &plan.openings);
        let hint = "If that is meant, send `confirmAccess: true`, or add --confirm-access to the \
                    command.";
        return Err(ApiError::conflict(OPENS_DATA, message)
            .hint(hint)
            .field("confirmAccess")
            .details(json!({"openings": plan.openings})));
    }

    if !request.confirm_misfits && !plan.misfits.is_empty() {
        let hint = "Change data.json or the documents. To publish anyway, which changes no \
                    document, send `confirmMisfits: true`, or add --confirm-misfits to the command.";
        return Err(ApiError::conflict(DATA_MISFIT, plan.describe_misfits())
            .hint(hint)
            .field("confirmMisfits")
            .details(json!({"misfits": plan.misfits})));
    }
    Ok(())
}

async fn plan(
    server: &Server,
    project: &ProjectRow,
    version: &VersionRow,
    audience: Option<Audience>,
    data: StartingData,
) -> Result<PublishPlan, ApiError> {
    let version = (version.number, &version.tree);
    let site_move = plan_publication(
        &server.data,
        &server.files,
        project,
        version,
        audience,
        data,
    )
    .await?;
    Ok(site_move.plan)
}
