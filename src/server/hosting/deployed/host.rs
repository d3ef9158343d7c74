//! From a request's host to the app that it names.

use std::sync::Arc;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri, header};
use tokio::time::Instant;
use url::Url;

use crate::accounts::addresses::{self, PreviewNames};
use crate::apps;
use crate::config::Config;
use crate::protocol::sites::{AppKind, Audience, ViewAs};
use crate::server::hosting::{names, path};
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::{AppAddress, AppOrigin, AppRow, StoreError};

/// A host that belongs to apps, and not to the product.
#[derive(Clone)]
pub enum AppHost {
    /// A host under the preview domain, with the app's name.
    Named(String),
    /// The host of `preview.origin`, where the path names the app.
    Shared,
    /// A verified custom domain.
    Domain(String),
}

impl AppHost {
    /// Returns the host of a request, or `None` if it is the product's, which is matched first.
    pub async fn of_request(
        server: &Server,
        headers: &HeaderMap,
        uri: &Uri,
    ) -> Result<Option<Self>, ApiError> {
        let authority = headers
            .get(header::HOST)
            .and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let Some(authority) = authority else {
            return Ok(None);
        };
        Self::resolve(server, authority.host(), authority.port_u16(), Some(uri)).await
    }

    /// Returns the app that is served at exactly the origin of `url`, and its host. It never trusts
    /// the cache.
    pub async fn find_at(server: &Server, url: &Url) -> Result<Option<(Self, AppRow)>, ApiError> {
        let host = url.host_str().unwrap_or_default();

        if let Some(app_host) = Self::resolve(server, host, url.port(), None).await?
            && let Ok(app_url) = Url::parse(&app_host.origin(&server.config))
            && app_url.origin() == url.origin()
            && let Some(app) = app_host.find_app(server).await?
        {
            return Ok(Some((app_host, app)));
        }
        Ok(None)
    }

    async fn resolve(
        server: &Server,
        host: &str,
        port: Option<u16>,
        uri: Option<&Uri>,
    ) -> Result<Option<Self>, ApiError> {
        let config = &server.config;
        let host = host.trim_end_matches('.').to_ascii_lowercase();

        if let Some(origin) = &config.preview.origin
            && is_shared_host(config, origin, &host, port)
        {
            return Ok(Some(Self::Shared));
        }
        if let Some(name) = config.app_name(&host) {
            return Ok(Some(Self::Named(name.to_owned())));
        }
        if names::check_domain(config, &host).is_ok() && is_verified(server, &host, uri).await? {
            return Ok(Some(Self::Domain(host)));
        }
        Ok(None)
    }

    /// Reads the host's app from the store. The shared host has none, since only a path tells its
    /// apps apart.
    pub async fn find_app(&self, server: &Server) -> Result<Option<AppRow>, ApiError> {
        match self {
            Self::Named(name) if !server.config.is_path_mode() => find_named(server, name).await,
            Self::Domain(host) => Ok(server.store.app(AppAddress::Domain(host)).await?),
            Self::Named(_) | Self::Shared => Ok(None),
        }
    }

    /// Finds the host's app for a request of `path`. The app cache answers for a hashed file.
    pub(super) async fn find_app_cached(
        &self,
        server: &Server,
        path: &str,
    ) -> Result<Option<Arc<AppRow>>, ApiError> {
        let cache = &server.app_cache;
        let origin = self.origin(&server.config);
        let cached = cache.get_for_hashed_file(&server.files, &origin, path);
        if let Some(app) = cached.await? {
            return Ok(Some(app));
        }

        let read_at = Instant::now();
        let app = self.find_app(server).await?.map(Arc::new);
        match &app {
            Some(app) if apps::audience(&server.config, app) == Audience::Public => {
                cache.insert(origin, app.clone(), read_at);
            }
            _ => cache.remove(&origin),
        }
        Ok(app)
    }

    /// Returns the host's origin, as a browser sees it.
    pub fn origin(&self, config: &Config) -> String {
        match self {
            Self::Named(name) => config.app_origin(name),
            Self::Shared => config.app_origin(""),
            Self::Domain(host) => config.origin_of(host),
        }
    }

    /// Returns what a ticket or a pass for `app` at this host is bound to.
    pub fn app_origin(&self, server: &Server, app: &AppRow) -> AppOrigin {
        AppOrigin {
            project: app.set.project.clone(),
            origin: self.origin(&server.config),
        }
    }
}

/// Returns the app at a host under the preview domain.
///
/// A "View as" name is tried first, so that no site can take an address which editors are sent to.
async fn find_named(server: &Server, name: &str) -> Result<Option<AppRow>, ApiError> {
    if let Some(preview_name) = ViewAs::claimed_preview(name)
        && let Some(mut preview) = server.store.app(AppAddress::Name(preview_name)).await?
        && preview.set.app == AppKind::Preview
    {
        let project = &preview.set.project;
        let choices = apps::view_as_choices(&server.store, &server.files, project).await?;
        preview.view_as = choices
            .into_iter()
            .find(|choice| choice.app_name(preview_name) == name);
        return Ok(preview.view_as.is_some().then_some(preview));
    }

    Ok(find_by_name(server, name).await?)
}

/// Returns the preview, site or version that a name opens.
pub async fn find_by_name(server: &Server, name: &str) -> Result<Option<AppRow>, StoreError> {
    let build = addresses::claimed_build(name);
    let address = match &build {
        Some(build) => AppAddress::Build(build),
        None => AppAddress::Name(name),
    };
    let mut app = server.store.app(address).await?;

    // In path mode, a private preview's address is its name and a mark.
    if app.is_none()
        && server.config.is_path_mode()
        && let Some((plain_name, _mark)) = name.rsplit_once('-')
    {
        app = server.store.app(AppAddress::Name(plain_name)).await?;
    }
    let Some(app) = app else {
        return Ok(None);
    };

    let is_its_name = match app.set.app {
        AppKind::Site => app.name == name,
        AppKind::Preview => {
            let names = PreviewNames {
                config: &server.config,
                vault: &server.models.vault,
                plain: &app.name,
                audience: app.audience,
                epoch: app.address_epoch,
            };
            names.accepts(name, build.as_ref())
        }
    };
    Ok(is_its_name.then_some(app))
}

/// Returns whether a host and port are those of `origin`, which all apps share in path mode.
fn is_shared_host(config: &Config, origin: &Url, host: &str, port: Option<u16>) -> bool {
    // Where only the port tells it from the product's host, the port must be there.
    let differs_from_product = config.public_url.is_some() && host != config.public_host();
    origin.host_str() == Some(host) && (origin.port() == port || differs_from_product)
}

/// Returns whether `host` is a verified custom domain. The app cache answers for a hashed file.
async fn is_verified(server: &Server, host: &str, uri: Option<&Uri>) -> Result<bool, ApiError> {
    let cache = &server.app_cache;
    let origin = server.config.origin_of(host);

    if let Some(path) = uri.and_then(|uri| path::decode(uri.path())) {
        let cached = cache.get_for_hashed_file(&server.files, &origin, &path);
        if cached.await?.is_some() {
            return Ok(true);
        }
    }

    let is_verified = server.store.is_verified_domain(host).await?;
    if !is_verified {
        cache.remove(&origin);
    }
    Ok(is_verified)
}
