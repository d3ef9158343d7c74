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

use super::view_as::view_as_url;
use crate::apps::{self, Entry};
use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::protocol::sites::{AppKind, Audience, NewPreviewLink, PreviewLink};
use crate::protocol::team::{Access, Subject};
use crate::server::api::common::projects::preview_url;
use crate::server::auth::caller::{Caller, Credential, Identity, Viewer};
use crate::server::hosting::{ANY_BROWSER, AppHost, ENTER_PATH, LINK_PATH};
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path, Query};
use crate::server::state::{Server, ServerState};
use crate::store::{AppOrigin, AppRow, PassHolder, Ticket};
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

/// Someone whom a browser or a script can show itself to be.
struct Candidate {
    holder: PassHolder,
    /// The hash of the session, API token or share link that shows it.
    credential: Digest,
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

    if server.config.is_path_mode() {
        return Err(viewer
            .err()
            .unwrap_or_else(|| ApiError::path_mode(StatusCode::FORBIDDEN)));
    }
    let found = AppHost::find_at(&server, &params.url).await?;
    if found.is_none() && viewer.is_ok() {
        return Err(ApiError::not_found("app"));
    }

    let mut is_guest = false;
    if let Some((app_host, app)) = found {
        // A guest's session comes first, because it was begun for this very app.
        let mut candidates = Vec::from_iter(guest_candidate(&server, &app, &headers).await?);
        is_guest = !candidates.is_empty();
        candidates.extend(viewer.as_ref().ok().and_then(viewer_candidate));
        if params.link {
            candidates.extend(share_link_candidates(&server, &headers).await?);
        }

        for candidate in candidates {
            let entry = apps::admit(&server.store, &server.config, &app, &candidate.holder).await?;
            if !matches!(entry, Entry::Refused) {
                return redirect_with_ticket(&server, &app_host, &app, candidate, &params).await;
            }
        }
    }

    let sign_in_screen = format!("/open?{}", uri.query().unwrap_or_default());
    match viewer {
        Err(_) if is_guest => Ok(Redirect::to(&format!("{sign_in_screen}&refused=true"))),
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
/// The link works once, within 15 minutes. With `as`, it shows the preview as a made-up person.
#[utoipa::path(
    post, path = "/projects/{id}/preview-link",
    params(("id" = String, Path)),
    request_body = NewPreviewLink,
    responses((status = 200, body = PreviewLink)),
)]
pub async fn make_preview_link(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    request: DeferredJson<NewPreviewLink>,
) -> Result<Json<PreviewLink>, ApiError> {
    let config = &server.config;
    let project = caller.project(&server, &id, Access::View).await?;
    let JsonBody(request) = request?;
    let Some(mut url) = preview_url(&server, &project) else {
        return Err(ApiError::conflict(
            "no_preview",
            "the project has no preview yet",
        ));
    };

    let audience = config.effective_audience(AppKind::Preview, project.preview_audience);
    if let Some(view_as) = &request.view_as {
        caller.project(&server, &id, Access::Edit).await?;
        url = view_as_url(&server, &project, view_as).await?;
    } else if audience == Audience::Public || config.is_path_mode() {
        // Such a preview opens to anyone who has its address.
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
    let parent = caller
        .credential
        .hash()
        .ok_or_else(|| ApiError::not_found("app"))?;
    let ticket = create_ticket(&server, parent, app_origin, state, life).await?;

    Ok(Json(PreviewLink {
        url: format!("{url}/{LINK_PATH}?ticket={ticket}"),
        expires_at: Some(now_millis() + life.as_millis() as i64),
    }))
}

/// Returns the guest who is signed in to this app in the browser, if one is.
async fn guest_candidate(
    server: &Server,
    app: &AppRow,
    headers: &HeaderMap,
) -> Result<Option<Candidate>, ApiError> {
    let Some(secret) = cookies::GUEST.read_for(&server.config, app.set.project.as_str(), headers)
    else {
        return Ok(None);
    };

    let credential = Digest::of(secret);
    let guest = server.store.guest_of_session(&credential).await?;
    Ok(guest.map(|guest| Candidate {
        holder: PassHolder::Guest(guest),
        credential,
    }))
}

/// Returns the member or the project's share link that a request came with. A run's link opens no
/// app.
fn viewer_candidate(viewer: &Viewer) -> Option<Candidate> {
    let holder = match &viewer.identity {
        Identity::Member(user, _) => PassHolder::Member(user.clone()),
        Identity::ShareLink(Subject::Project(project)) => PassHolder::ShareLink(project.clone()),
        Identity::ShareLink(Subject::Run(_)) => return None,
    };

    Some(Candidate {
        holder,
        credential: viewer.credential.hash()?,
    })
}

/// Returns each project's share link that the browser has opened, and that still works.
async fn share_link_candidates(
    server: &Server,
    headers: &HeaderMap,
) -> Result<Vec<Candidate>, ApiError> {
    let mut candidates = Vec::new();
    for link in cookies::SHARE.read_series(&server.config, headers) {
        if let Some(Subject::Project(project)) = server.accounts.open_share(&link).await? {
            candidates.push(Candidate {
                holder: PassHolder::ShareLink(project),
                credential: Digest::of(link),
            });
        }
    }

    Ok(candidates)
}

/// Returns the redirect that takes a new ticket to the app.
async fn redirect_with_ticket(
    server: &Server,
    app_host: &AppHost,
    app: &AppRow,
    candidate: Candidate,
    params: &HandoffParams,
) -> Result<Redirect, ApiError> {
    let app_origin = app_host.app_origin(server, app);
    let state = Digest::from_stored(params.state.clone());
    let life = limits::TICKET_TTL;
    let ticket = create_ticket(server, candidate.credential, app_origin, state, life).await?;

    let query = serde_urlencoded::to_string([
        ("ticket", ticket.as_str()),
        ("state", &params.state),
        ("next", &params.url[Position::BeforePath..]),
    ])
    .unwrap_or_default();
    let origin = app_host.origin(&server.config);

    Ok(Redirect::to(&format!("{origin}/{ENTER_PATH}?{query}")))
}

/// Stores a ticket that ends with the credential whose hash is `parent`, and returns its secret.
async fn create_ticket(
    server: &Server,
    parent: Digest,
    app_origin: AppOrigin,
    state: Digest,
    life: Duration,
) -> Result<String, ApiError> {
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
