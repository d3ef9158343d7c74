//! Finds a guest's app, and starts their session.
//!
//! That session has a cookie of its own, which only the handoff reads. So no other route can take a
//! guest for a member.

use axum::http::StatusCode;
use url::Url;

use super::projects::{preview_url, site_url};
use super::sign_in::wrong_password_error;
use crate::apps;
use crate::config::Config;
use crate::protocol::ids::ProjectId;
use crate::protocol::people::GuestApp;
use crate::protocol::sites::AppKind;
use crate::server::hosting::{AppHost, SIGN_IN_PATH};
use crate::server::http::cookies::{self, SetCookie};
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::{AppRow, Client, Guest};

/// Returns the app that has a page at `url`, if it lets any guest in.
pub async fn find_guest_app(
    server: &Server,
    url: Option<&str>,
) -> Result<Option<AppRow>, ApiError> {
    let Some(Ok(url)) = url.map(Url::parse) else {
        return Ok(None);
    };

    let app = AppHost::find_at(server, &url).await?.map(|(_, app)| app);
    Ok(app.filter(|app| apps::takes_guests(&server.config, app)))
}

/// Describes a project's app to one of its guests. They are sent to its site if they can be.
pub async fn describe_guest_app(server: &Server, id: &ProjectId) -> Result<GuestApp, ApiError> {
    let config = &server.config;
    let Some(project) = server.store.project(id).await? else {
        return Err(ApiError::not_found("app"));
    };

    let admits = |app, chosen| config.effective_audience(app, chosen).admits_guests();
    let site = site_url(server, &project).filter(|_| admits(AppKind::Site, project.site_audience));
    let preview = preview_url(server, &project)
        .filter(|_| admits(AppKind::Preview, project.preview_audience));

    Ok(GuestApp {
        name: project.name,
        url: site
            .or(preview)
            .map(|origin| format!("{origin}/{SIGN_IN_PATH}")),
    })
}

/// Starts a guest's session, and returns the header that sets its cookie. `checked_password` is the
/// hash that their password was checked against, if it was.
pub async fn start_guest_session(
    server: &Server,
    guest: &Guest,
    client: &Client,
    checked_password: Option<&str>,
) -> Result<SetCookie, ApiError> {
    let secret = server
        .accounts
        .start_guest_session(guest, client, checked_password)
        .await?;
    let secret = secret.ok_or_else(wrong_password_error)?;

    Ok(cookies::GUEST.set_for(&server.config, guest.project.as_str(), secret))
}

/// Refuses what would give an app a guest, on a server that allows none.
pub fn require_guests_allowed(config: &Config) -> Result<(), ApiError> {
    if config.is_path_mode() {
        return Err(ApiError::path_mode(StatusCode::CONFLICT));
    }
    if !config.allows_guests() {
        let message =
            "on this server apps are for members only, and have no guests (access.guests)";
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "guests_forbidden",
            message,
        ));
    }

    Ok(())
}
