//! The product's half of the ways into an app: the handoff, and a link to the preview. `apps/gate.rs` has the other.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Redirect;
use serde::Deserialize;
use url::{Position, Url};
use utoipa::IntoParams;

use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::protocol::sites::{AppKind, Audience, PreviewLink};
use crate::protocol::team::Access;
use crate::server::api::projects::manage;
use crate::server::auth::caller::{Caller, Credential, Identity, Viewer};
use crate::server::hosting::{self, ANY_BROWSER, Door, ENTER, LINK};
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};
use crate::store::{AppRow, Ticket, Venue};
use crate::{limits, token};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Asked {
    /// The page of an app to end on.
    #[param(value_type = String)]
    url: Url,
    /// As the app's origin gave it.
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

/// Send a visitor who may open an app on to it with a single-use ticket, and anyone else to sign in. It starts at the app's `/_auth/sign-in`.
#[utoipa::path(get, path = "/handoff", params(Asked), security(()),
    responses((status = 303), (status = "default", body = ErrorAnswer)))]
pub async fn hand_off(
    State(server): ServerState,
    viewer: Result<Viewer, ApiError>,
    Query(asked): Query<Asked>,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Redirect, ApiError> {
    if asked.state.len() != 64 || !asked.state.bytes().all(|c| c.is_ascii_hexdigit()) {
        return Err(ApiError::invalid("`state` is not one that an app gave").field("state"));
    }

    let query = uri.query().unwrap_or_default();
    let link_holders = if asked.link {
        link_holders(&server, &headers).await?
    } else {
        Vec::new()
    };

    // A stranger who has a link needs no sign-in, if the link is for this app.
    let viewer = match viewer {
        Err(error) if error.code() == "unauthorized" => {
            for holder in &link_holders {
                if let Some(onward) = admit(&server, holder, &asked).await? {
                    return Ok(onward);
                }
            }
            return if asked.again {
                Err(error)
            } else {
                Ok(Redirect::to(&format!("/open?{query}")))
            };
        }
        viewer => viewer?,
    };

    for candidate in [&viewer].into_iter().chain(&link_holders) {
        if let Some(onward) = admit(&server, candidate, &asked).await? {
            return Ok(onward);
        }
    }

    match viewer.credential {
        Credential::Session(_) => Ok(Redirect::to(&format!("/open?{query}&refused=true"))),
        _ => {
            Err(ApiError::forbidden("this app is not open to you")
                .hint("Ask its owner to share it."))
        }
    }
}

/// Make a link that lets one browser into the preview as the caller, without signing in. It works once, within 15 minutes.
#[utoipa::path(post, path = "/projects/{id}/preview-link", params(("id" = String, Path)),
    responses((status = 200, body = PreviewLink), (status = "default", body = ErrorAnswer)))]
pub async fn make_preview_link(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<Json<PreviewLink>, ApiError> {
    let project = caller.project(&server, &id, Access::View).await?;
    let url = manage::preview_url(&server, &project).ok_or_else(|| {
        ApiError::new(
            StatusCode::CONFLICT,
            "no_preview",
            "the project has no preview yet",
        )
    })?;

    let audience = server
        .config
        .audience(AppKind::Preview, project.preview_audience);
    if audience == Audience::Public || server.config.is_path_mode() {
        return Ok(Json(PreviewLink {
            url,
            expires_at: None,
        }));
    }

    let life = limits::PREVIEW_LINK_LIFE;
    let venue = Venue {
        project: id,
        origin: url.clone(),
    };
    let ticket = add_ticket(
        &server,
        &caller.credential,
        venue,
        Digest::of(ANY_BROWSER),
        life,
    )
    .await?;

    Ok(Json(PreviewLink {
        url: format!("{url}/{LINK}?ticket={ticket}"),
        expires_at: Some(now_millis() + life.as_millis() as i64),
    }))
}

/// The browser as the holder of each share link that it has opened, and that still works.
async fn link_holders(server: &Server, headers: &HeaderMap) -> Result<Vec<Viewer>, ApiError> {
    let mut holders = Vec::new();
    for link in cookies::SHARE.read_series(&server.config, headers) {
        if let Some(subject) = server.accounts.open_share(&link).await? {
            holders.push(Viewer {
                identity: Identity::Guest(subject),
                credential: Credential::Share(link),
            });
        }
    }

    Ok(holders)
}

/// The redirect that takes a ticket to the app, or `None` if the app is not open to this viewer.
async fn admit(
    server: &Server,
    viewer: &Viewer,
    asked: &Asked,
) -> Result<Option<Redirect>, ApiError> {
    let (door, app) = find_app(server, &asked.url).await?;
    if !viewer
        .identity
        .may_enter(&app, hosting::audience(server, &app))
    {
        return Ok(None);
    }

    let state = Digest::stored(asked.state.clone());
    let ticket = add_ticket(
        server,
        &viewer.credential,
        door.venue(server, &app),
        state,
        limits::TICKET_LIFE,
    )
    .await?;

    let next = &asked.url[Position::BeforePath..];
    let query = serde_urlencoded::to_string([
        ("ticket", &*ticket),
        ("state", &asked.state),
        ("next", next),
    ]);
    Ok(Some(Redirect::to(&format!(
        "{}/{ENTER}?{}",
        door.origin(&server.config),
        query.unwrap_or_default()
    ))))
}

async fn find_app(server: &Server, url: &Url) -> Result<(Door, AppRow), ApiError> {
    if server.config.is_path_mode() {
        return Err(ApiError::path_mode(StatusCode::FORBIDDEN));
    }

    let is_at_url = |door: &Door| {
        Url::parse(&door.origin(&server.config)).is_ok_and(|own| own.origin() == url.origin())
    };
    let door = Door::of_host(server, url.host_str().unwrap_or_default(), url.port()).await?;
    let door = door
        .filter(is_at_url)
        .ok_or_else(|| ApiError::not_found("app"))?;
    let app = door
        .app(server)
        .await?
        .ok_or_else(|| ApiError::not_found("app"))?;

    Ok((door, app))
}

/// Stores a ticket that ends with `credential`, and gives its secret.
async fn add_ticket(
    server: &Server,
    credential: &Credential,
    venue: Venue,
    state: Digest,
    life: std::time::Duration,
) -> Result<String, ApiError> {
    let secret = token::new_secret();
    let parent = credential
        .hash()
        .ok_or_else(|| ApiError::not_found("app"))?;

    server
        .store
        .add_ticket(&Ticket {
            hash: Digest::of(&secret),
            parent,
            venue,
            state,
            life,
        })
        .await?;
    Ok(secret)
}
