//! Who may open a project's preview and its site.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::publish;
use crate::config::Config;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::ProjectId;
use crate::protocol::sites::{AppKind, Audience, AudienceChange, Audiences};
use crate::protocol::team::Access;
use crate::protocol::text::word;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path};
use crate::server::state::ServerState;

/// Who may open the preview and the site.
#[utoipa::path(get, path = "/projects/{id}/audience", params(("id" = String, Path)),
    responses((status = 200, body = Audiences), (status = "default", body = ErrorAnswer)))]
pub async fn get_audience(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
) -> Result<Json<Audiences>, ApiError> {
    let config = &server.config;
    let project = viewer.project(&server, &id).await?;
    Ok(Json(Audiences {
        preview: config.audience(AppKind::Preview, project.preview_audience),
        site: config.audience(AppKind::Site, project.site_audience),
        preview_only: only_choice(config, AppKind::Preview),
        site_only: only_choice(config, AppKind::Site),
        preview_choices: config.audience_choices(AppKind::Preview).to_vec(),
        site_choices: config.audience_choices(AppKind::Site).to_vec(),
    }))
}

/// Open either to those who may see the project, to all members, or to the public. It holds at once.
#[utoipa::path(patch, path = "/projects/{id}/audience", params(("id" = String, Path)), request_body = AudienceChange,
    responses((status = 200, body = Audiences), (status = "default", body = ErrorAnswer)))]
pub async fn change_audience(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    change: Result<JsonBody<AudienceChange>, ApiError>,
) -> Result<Json<Audiences>, ApiError> {
    let _ = caller.project(&server, &id, Access::Owner).await?;
    let change = change?.0;
    if let Some(audience) = change.preview {
        check(&server.config, AppKind::Preview, audience)
            .map_err(|error| error.field("preview"))?;
    }

    if let Some(audience) = change.site {
        check(&server.config, AppKind::Site, audience).map_err(|error| error.field("site"))?;
        publish::settled(&server, &caller, &id).await?;
    }

    server.store.set_audiences(&id, &change).await?;
    server.bus.announce_revocation();
    get_audience(State(server), caller.viewer(), Path(id)).await
}

/// Refuses an audience that this server does not offer.
pub fn check(config: &Config, app: AppKind, wanted: Audience) -> Result<(), ApiError> {
    if config.audience_choices(app).contains(&wanted) {
        return Ok(());
    }

    if config.is_path_mode() {
        let hint = format!(
            "Make the {} public, or ask an administrator to set `preview.domain`.",
            word(app)
        );
        return Err(ApiError::path_mode(StatusCode::CONFLICT).hint(hint));
    }

    let message = format!(
        "on this server no {0} can be public (access.public_{0}s)",
        word(app)
    );
    Err(ApiError::new(
        StatusCode::FORBIDDEN,
        "public_forbidden",
        message,
    ))
}

fn only_choice(config: &Config, app: AppKind) -> Option<Audience> {
    if let [only] = config.audience_choices(app) {
        Some(*only)
    } else {
        None
    }
}
