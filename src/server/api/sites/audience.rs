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
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path};
use crate::server::state::ServerState;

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

    Ok(Json(Audiences {
        preview: config.effective_audience(AppKind::Preview, project.preview_audience),
        site: config.effective_audience(AppKind::Site, project.site_audience),
        preview_only: only_choice(config, AppKind::Preview),
        site_only: only_choice(config, AppKind::Site),
        preview_choices: config.audience_choices(AppKind::Preview).to_vec(),
        site_choices: config.audience_choices(AppKind::Site).to_vec(),
    }))
}

/// Open the preview or the site to those who may see the project, to all members, or to the public.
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
    caller.project(&server, &id, Access::Owner).await?;
    let JsonBody(change) = change?;

    if let Some(audience) = change.preview {
        check_audience(&server.config, AppKind::Preview, audience, "preview")?;
    }
    if let Some(audience) = change.site {
        check_audience(&server.config, AppKind::Site, audience, "site")?;
        require_no_publication(&server, &id).await?;
    }

    server.store.set_audiences(&id, &change).await?;
    server.bus.announce_revocation();

    get_audience(State(server), caller.viewer(), Path(id)).await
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
