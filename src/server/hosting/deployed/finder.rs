//! Finds the preview or site that a request is for, and counts the request.

use std::sync::Arc;

use async_trait::async_trait;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use url::Url;

use super::app::DeployedApp;
use super::host::{AppHost, find_by_name};
use super::visit::{Visit, audience};
use crate::config::Config;
use crate::protocol::sites::{AppKind, Audience};
use crate::server::hosting::app::{AppFinder, Lookup};
use crate::server::hosting::pages::wants_page;
use crate::server::hosting::path::{self, Route};
use crate::server::hosting::router;
use crate::server::http::client::ClientAddress;
use crate::server::http::error::{ApiError, PATH_MODE_MESSAGE};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::Server;
use crate::store::{AppRow, StoreError};

/// Answers a request that came to one of the apps' hosts.
pub async fn serve(
    server: &Arc<Server>,
    host: AppHost,
    client: ClientAddress,
    request: Request,
) -> Response {
    let finder = Finder {
        server,
        host,
        client,
    };
    router::respond(&server.config, &server.framing, &finder, request).await
}

struct Finder<'a> {
    server: &'a Arc<Server>,
    host: AppHost,
    client: ClientAddress,
}

#[async_trait]
impl AppFinder for Finder<'_> {
    async fn find(&self, path: &str, request: &Parts) -> Result<Lookup, ApiError> {
        let server = self.server;
        let (first_segment, _) = path::split_first(path);
        let is_shared_host = matches!(self.host, AppHost::Shared);
        let app = if is_shared_host {
            find_by_name(server, first_segment).await?.map(Arc::new)
        } else {
            self.host.find_app_cached(server, path).await?
        };

        // A folder of one app may have another app's name, so only a page goes by its path alone.
        if is_shared_host
            && (app.is_none() || !wants_page(request))
            && let Some(base) = referring_base(server, request, first_segment).await?
        {
            return Ok(Lookup::Answered(path::redirect_under(&base, request)));
        }

        let Some(app) = app else {
            return Ok(not_found("There is no app at this address.\n"));
        };
        // A request for data is counted once its visitor is known.
        if !matches!(Route::of(path), Route::Data(_) | Route::Upload) {
            self.count_request(&app).await?;
        }
        Ok(self.open(app, path, request))
    }
}

impl Finder<'_> {
    /// Counts a request against the rate limits. The visitor's comes first, so that one who is
    /// refused uses up nothing of the others' share.
    async fn count_request(&self, app: &AppRow) -> Result<(), ApiError> {
        let rates = &self.server.rates;
        let visitor = format!("{} {}", app.name, self.client);
        rates.take(RateScope::VisitorRequests, &visitor).await?;
        rates.take(RateScope::AppRequests, &app.name).await
    }

    /// Returns the app, unless it cannot be served at the request's address.
    fn open(&self, app: Arc<AppRow>, path: &str, request: &Parts) -> Lookup {
        let config = &self.server.config;
        if !fits_its_address(config, &app) {
            return not_found(
                "This app was built for another address. \
                 Its owner must build or publish it again.\n",
            );
        }

        let base = config.app_base(match &self.host {
            AppHost::Shared => path::split_first(path).0,
            AppHost::Named(name) => name,
            AppHost::Domain(_) => &app.name,
        });
        if !path::is_under(&base, path) {
            return Lookup::Answered(path::redirect_under(&base, request));
        }

        // In path mode nobody can sign in. A private preview has a secret address there instead.
        let has_secret_address = config.is_path_mode()
            && app.set.app == AppKind::Preview
            && app.audience == Audience::Project;
        let is_public = audience(self.server, &app) == Audience::Public;
        if config.is_path_mode() && !is_public && !has_secret_address {
            let message = format!("This app is for members only, but {PATH_MODE_MESSAGE}.\n");
            return Lookup::Answered((StatusCode::FORBIDDEN, message).into_response());
        }

        Lookup::Found(Arc::new(DeployedApp {
            visit: Visit::new(self.server, self.host.clone(), app, &request.headers),
            client: self.client,
            base,
            has_secret_address,
        }))
    }
}

/// Returns whether an app's build works under the server's present settings for addresses.
fn fits_its_address(config: &Config, app: &AppRow) -> bool {
    match app.set.app {
        // A preview can be moved from one path to another, but not between a path and the root.
        AppKind::Preview => app.base.is_empty() != config.is_path_mode(),
        AppKind::Site => app.base == config.app_base(&app.name),
    }
}

/// Returns the base path of the app whose page made the request, if that is not `requested_name`.
/// In path mode, an app that asks for `/logo.png` means its own.
async fn referring_base(
    server: &Server,
    request: &Parts,
    requested_name: &str,
) -> Result<Option<String>, StoreError> {
    let referer = request.headers.get(header::REFERER);
    let Some(referer) = referer.and_then(|url| Url::parse(url.to_str().ok()?).ok()) else {
        return Ok(None);
    };
    let Some(name) = referer.path_segments().and_then(|mut path| path.next()) else {
        return Ok(None);
    };
    if !server.config.is_app_url(&referer) || name == requested_name {
        return Ok(None);
    }

    let app = find_by_name(server, name).await?;
    Ok(app.map(|_| server.config.app_base(name)))
}

fn not_found(message: &'static str) -> Lookup {
    Lookup::Answered((StatusCode::NOT_FOUND, message).into_response())
}
