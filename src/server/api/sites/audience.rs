//! Routes for who may open a project's preview and its site.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::require_no_publication;
use crate::config::Config;
use crate::protocol::ids::ProjectId;
use crate::protocol::sites::{AppKind, Audience, AudienceChange, Audiences};
use crate::protocol::team::Access;
use crate::protocol::text::wire_name;
use crate::server::api::common::guests::require_guests_allowed;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path};
use crate::server::state::ServerState;
use crate::store::ProjectRow;

/// Get who may open a project's preview and its site.
#[utoipa::path(
    get, path = "/projects/{id}/audience",
    params(("id" = String, Path)),
    responses((status = 200, body = Audiences)),
)]
pub async fn get_audience(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
) -> Result<Json<Audiences>, ApiError> {
    let config = &server.config;
    let project = viewer.project(&server, &id).await?;

    let preview = config.effective_audience(AppKind::Preview, project.preview_audience);
    let site = config.effective_audience(AppKind::Site, project.site_audience);
    let is_public = preview == Audience::Public || site == Audience::Public;

    Ok(Json(Audiences {
        preview,
        site,
        sign_up: project.sign_up && is_public && config.allows_guests(),
        guests_allowed: config.allows_guests(),
        preview_only: only_choice(config, AppKind::Preview),
        site_only: only_choice(config, AppKind::Site),
        preview_choices: config.audience_choices(AppKind::Preview).to_vec(),
        site_choices: config.audience_choices(AppKind::Site).to_vec(),
    }))
}

/// Choose who may open the preview and the site, and whether strangers may register as guests.
///
/// The change takes effect at once.
#[utoipa::path(
    patch, path = "/projects/{id}/audience",
    params(("id" = String, Path)),
    request_body = AudienceChange,
    responses((status = 200, body = Audiences)),
)]
pub async fn change_audience(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    change: DeferredJson<AudienceChange>,
) -> Result<Json<Audiences>, ApiError> {
    let project = caller.project(&server, &id, Access::Owner).await?;
    let JsonBody(change) = change?;

    if let Some(audience) = change.preview {
        check_audience(&server.config, AppKind::Preview, audience, "preview")?;
    }
    if let Some(audience) = change.site {
        check_audience(&server.config, AppKind::Site, audience, "site")?;
        require_no_publication(&server, &id).await?;
    }

    if change.sign_up == Some(true) {
        check_sign_up(&server.config, &project, &change)?;
    }

    server
        .store
        .set_audiences(&caller.actor(), &id, &change)
        .await?;
    server.bus.announce_revocation();

    get_audience(State(server), caller.viewer(), Path(id)).await
}

/// Refuses registration at a project that would have no public app after the change.
fn check_sign_up(
    config: &Config,
    project: &ProjectRow,
    change: &AudienceChange,
) -> Result<(), ApiError> {
    require_guests_allowed(config).map_err(|error| error.field("signUp"))?;

    let preview = change.preview.unwrap_or(project.preview_audience);
    let site = change.site.unwrap_or(project.site_audience);
    if config.effective_audience(AppKind::Preview, preview) == Audience::Public
        || config.effective_audience(AppKind::Site, site) == Audience::Public
    {
        return Ok(());
    }

    Err(
        ApiError::invalid("strangers can register only at a public app")
            .field("signUp")
            .hint("Make the site or the preview public, or invite guests one by one."),
    )
}

/// Refuses an audience that this server does not offer. `field` is where the request named it.
pub fn check_audience(
    config: &Config,
    app: AppKind,
    audience: Audience,
    field: &str,
) -> Result<(), ApiError> {
    if config.audience_choices(app).contains(&audience) {
        return Ok(());
    }

    let app = wire_name(app);
    let error = if config.is_path_mode() {
        ApiError::path_mode(StatusCode::CONFLICT).hint(format!(
            "Make the {app} public, or ask an administrator to set `preview.domain`."
        ))
    } else {
        let message = format!("on this server no {app} can be public (access.public_{app}s)");
        ApiError::new(StatusCode::FORBIDDEN, "public_forbidden", message)
    };
    Err(error.field(field))
}

/// Returns the audience that an app must have, if the server offers no other.
fn only_choice(config: &Config, app: AppKind) -> Option<Audience> {
    match config.audience_choices(app) {
        [only] => Some(*only),
        _ => None,
    }
}
