//! The product's half of the two ways into a private app: the handoff, and a link to the preview.
//! The app's half is in `hosting`.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Redirect;
use serde::Deserialize;
use url::{Position, Url};
use utoipa::IntoParams;

use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::protocol::sites::{AppKind, Audience, PreviewLink};
use crate::protocol::team::Access;
use crate::server::api::common::projects::preview_url;
use crate::server::auth::caller::{Caller, Credential, Identity, Viewer};
use crate::server::hosting::{self, ANY_BROWSER, AppHost, ENTER_PATH, LINK_PATH};
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};
use crate::store::{AppOrigin, AppRow, Ticket};
use crate::{limits, token};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HandoffParams {
    /// The page of an app to end on.
    #[param(value_type = String)]
    url: Url,
    /// The state, as the app's origin gave it.
    state: String,
    /// The visitor has been to the sign-in screen, so another visit there would be a loop.
    #[serde(default)]
    #[param(required = false)]
    again: bool,
    /// A share link that this browser has opened will do.
    #[serde(default)]
    #[param(required = false)]
    link: bool,
}

/// Send a visitor who may open an app on to it with a single-use ticket.
///
/// Anyone else is sent to sign in. The handoff starts at the app's `/_auth/sign-in`.
#[utoipa::path(
    get, path = "/handoff",
    security(()),
    params(HandoffParams),
    responses((status = 303)),
)]
pub async fn hand_off(
    State(server): ServerState,
    viewer: Result<Viewer, ApiError>,
    Query(params): Query<HandoffParams>,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Redirect, ApiError> {
    if params.state.len() != 64 || !params.state.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(ApiError::invalid("`state` is not one that an app gave").field("state"));
    }

    // A stranger is not refused yet, since they may hold a share link that opens this app.
    let viewer = match viewer {
        Err(error) if error.code() != "unauthorized" => return Err(error),
        viewer => viewer,
    };

    let mut candidates = Vec::new();
    if let Ok(viewer) = &viewer {
        candidates.push(viewer.clone());
    }
    if params.link {
        candidates.extend(share_link_viewers(&server, &headers).await?);
    }

    for candidate in &candidates {
        if let Some(redirect) = redirect_with_ticket(&server, candidate, &params).await? {
            return Ok(redirect);
        }
    }

    let sign_in_screen = format!("/open?{}", uri.query().unwrap_or_default());
    match viewer {
        Err(error) if params.again => Err(error),
        Err(_) => Ok(Redirect::to(&sign_in_screen)),
        Ok(viewer) if matches!(viewer.credential, Credential::Session(_)) => {
            Ok(Redirect::to(&format!("{sign_in_screen}&refused=true")))
        }
        Ok(_) => {
            Err(ApiError::forbidden("this app is not open to you")
                .hint("Ask its owner to share it."))
        }
    }
}

/// Create a link that lets one browser into the preview as the caller, without signing in.
///
/// The link works once, within 15 minutes.
#[utoipa::path(
    post, path = "/projects/{id}/preview-link",
    params(("id" = String, Path)),
    responses((status = 200, body = PreviewLink)),
)]
pub async fn make_preview_link(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<Json<PreviewLink>, ApiError> {
    let config = &server.config;
    let project = caller.project(&server, &id, Access::View).await?;
    let Some(url) = preview_url(&server, &project) else {
        return Err(ApiError::conflict(
            "no_preview",
            "the project has no preview yet",
        ));
    };

    // Such a preview opens to anyone who has its address.
    let audience = config.effective_audience(AppKind::Preview, project.preview_audience);
    if audience == Audience::Public || config.is_path_mode() {
        return Ok(Json(PreviewLink {
            url,
            expires_at: None,
        }));
    }

    let app_origin = AppOrigin {
        project: id,
        origin: url.clone(),
    };
    let state = Digest::of(ANY_BROWSER);
    let life = limits::PREVIEW_LINK_TTL;
    let ticket = create_ticket(&server, &caller.credential, app_origin, state, life).await?;

    Ok(Json(PreviewLink {
        url: format!("{url}/{LINK_PATH}?ticket={ticket}"),
        expires_at: Some(now_millis() + life.as_millis() as i64),
    }))
}

/// Returns a viewer for each share link that the browser has opened, and that still works.
async fn share_link_viewers(server: &Server, headers: &HeaderMap) -> Result<Vec<Viewer>, ApiError> {
    let mut viewers = Vec::new();
    for link in cookies::SHARE.read_series(&server.config, headers) {
        if let Some(subject) = server.accounts.open_share(&link).await? {
            viewers.push(Viewer {
                identity: Identity::Guest(subject),
                credential: Credential::Share(link),
            });
        }
    }

    Ok(viewers)
}

/// Returns the redirect that takes a new ticket to the app, or `None` if the viewer may not enter.
async fn redirect_with_ticket(
    server: &Server,
    viewer: &Viewer,
    params: &HandoffParams,
) -> Result<Option<Redirect>, ApiError> {
    let (app_host, app) = find_app(server, &params.url).await?;
    let audience = hosting::audience(server, &app);
    if !viewer.identity.may_enter(&app, audience) {
        return Ok(None);
    }

    let app_origin = app_host.app_origin(server, &app);
    let state = Digest::from_stored(params.state.clone());
    let life = limits::TICKET_TTL;
    let ticket = create_ticket(server, &viewer.credential, app_origin, state, life).await?;

    let query = serde_urlencoded::to_string([
        ("ticket", ticket.as_str()),
        ("state", &params.state),
        ("next", &params.url[Position::BeforePath..]),
    ])
    .unwrap_or_default();
    let origin = app_host.origin(&server.config);

    Ok(Some(Redirect::to(&format!(
        "{origin}/{ENTER_PATH}?{query}"
    ))))
}

/// Returns the app that is served at exactly the origin of `url`, and its host.
async fn find_app(server: &Server, url: &Url) -> Result<(AppHost, AppRow), ApiError> {
    if server.config.is_path_mode() {
        return Err(ApiError::path_mode(StatusCode::FORBIDDEN));
    }

    let host = url.host_str().unwrap_or_default();
    if let Some(app_host) = AppHost::of_host(server, host, url.port()).await?
        && let Ok(app_url) = Url::parse(&app_host.origin(&server.config))
        && app_url.origin() == url.origin()
        && let Some(app) = app_host.find_app(server).await?
    {
        return Ok((app_host, app));
    }

    Err(ApiError::not_found("app"))
}

/// Stores a ticket that ends when `credential` does, and returns its secret.
async fn create_ticket(
    server: &Server,
    credential: &Credential,
    app_origin: AppOrigin,
    state: Digest,
    life: Duration,
) -> Result<String, ApiError> {
    let Some(parent) = credential.hash() else {
        return Err(ApiError::not_found("app"));
    };

    let secret = token::new_secret();
    let ticket = Ticket {
        hash: Digest::of(&secret),
        parent,
        app: app_origin,
        state,
        life,
    };
    server.store.add_ticket(&ticket).await?;

    Ok(secret)
}
