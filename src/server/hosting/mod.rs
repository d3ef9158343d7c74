//! The router for apps: from a request's host and path to one preview or site.

mod bridge;
mod changes;
mod data;
pub mod documents;
mod gate;
pub mod names;
mod pages;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::FutureExt;
use tokio::time::Instant;
use url::Url;

use self::gate::Arrival;
use super::http::client::ClientAddress;
use super::http::error::{ApiError, PATH_MODE};
use super::http::extract::accepts;
use super::http::rate_limit::Scope;
use super::state::Server;
use crate::accounts::addresses::{self, PreviewNames};
use crate::config::Config;
use crate::protocol::projects::{PathError, ProjectPath};
use crate::protocol::sites::{AppKind, Audience};
use crate::store::{AppAddress, AppRow, StoreError};

pub use self::gate::{ANY_BROWSER, ENTER, LINK, audience};

/// How a request came to be an app's.
#[derive(Clone)]
pub enum Door {
    /// A host under the preview domain.
    Named(String),
    /// `preview.origin`, where the path names the app.
    Shared,
    Domain(String),
}

/// A request that has found its app.
struct Visit<'a> {
    server: &'a Arc<Server>,
    arrival: Arrival,
    address: ClientAddress,
    app: Arc<AppRow>,
    /// The path that the app is being served under. For a preview, it may not be the one that it was built for.
    base: String,
    /// Within the app, decoded, and without slashes at its ends.
    path: &'a str,
    request: &'a Parts,
}

impl Door {
    /// None for the product, whose host is matched first.
    pub async fn of(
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

    /// As [`Self::of`], for a host that no request names. It never trusts the cache.
    pub async fn of_host(
        server: &Server,
        host: &str,
        port: Option<u16>,
    ) -> Result<Option<Self>, ApiError> {
        Self::resolve(server, host, port, None).await
    }

    async fn resolve(
        server: &Server,
        host: &str,
        port: Option<u16>,
        uri: Option<&Uri>,
    ) -> Result<Option<Self>, ApiError> {
        let config = &server.config;
        let host = host.trim_end_matches('.').to_ascii_lowercase();

        // Where only the port tells the two apart, it must be there.
        let is_shared = |origin: &Url| {
            origin.host_str() == Some(&host)
                && (origin.port() == port
                    || config.public_url.is_some() && host != config.public_host())
        };

        Ok(match config.app_name(&host) {
            _ if config.preview.origin.as_ref().is_some_and(is_shared) => Some(Self::Shared),
            Some(name) => Some(Self::Named(name.to_owned())),
            None if names::check_domain(config, &host).is_err() => None,
            None => is_custom_domain(server, &host, uri)
                .await?
                .then_some(Self::Domain(host)),
        })
    }

    /// None also for the shared one, behind which only a path tells apps apart.
    pub async fn app(&self, server: &Server) -> Result<Option<AppRow>, StoreError> {
        match self {
            Self::Named(name) if server.config.preview.origin.is_none() => {
                named(server, name).await
            }
            Self::Domain(host) => server.store.app(AppAddress::Domain(host)).await,
            Self::Named(_) | Self::Shared => Ok(None),
        }
    }

    pub fn origin(&self, config: &Config) -> String {
        match self {
            Self::Named(name) => config.app_origin(name),
            Self::Shared => config.app_origin(""),
            Self::Domain(host) => config.origin_of(host),
        }
    }
}

/// Returns whether `host` is a verified custom domain. The app cache answers for a hashed file.
async fn is_custom_domain(
    server: &Server,
    host: &str,
    uri: Option<&Uri>,
) -> Result<bool, ApiError> {
    let cache = &server.app_cache;
    let origin = server.config.origin_of(host);

    if let Some(path) = uri.and_then(|uri| decode(uri.path()))
        && cache
            .get_for_hashed_file(&server.files, &origin, &path)
            .await?
            .is_some()
    {
        return Ok(true);
    }

    let is_verified = server.store.is_verified_domain(host).await?;
    if !is_verified {
        cache.remove(&origin);
    }

    Ok(is_verified)
}

/// Returns the app at a name's host or a custom domain. The app cache answers for a hashed file.
async fn find_app(
    server: &Server,
    door: &Door,
    path: &str,
) -> Result<Option<Arc<AppRow>>, ApiError> {
    let cache = &server.app_cache;
    let origin = door.origin(&server.config);

    if let Some(app) = cache
        .get_for_hashed_file(&server.files, &origin, path)
        .await?
    {
        return Ok(Some(app));
    }

    let read_at = Instant::now();
    let app = door.app(server).await?.map(Arc::new);
    match &app {
        Some(app) if !gate::is_private(server, app) => cache.insert(origin, app.clone(), read_at),
        _ => cache.remove(&origin),
    }

    Ok(app)
}

pub async fn serve(
    server: &Arc<Server>,
    door: Door,
    visitor: ClientAddress,
    request: Request,
) -> Response {
    let (request, body) = request.into_parts();
    let path = decode(request.uri.path());
    let shared = server.config.preview.origin.is_some();

    // In path mode an app may ask from the root, or from under its own name.
    let inner = path
        .as_deref()
        .and_then(|path| path.split_once('/'))
        .filter(|_| shared)
        .map(|(_, inner)| inner);
    let paths = || path.as_deref().into_iter().chain(inner);
    let for_data = paths().any(|path| data::route(path).is_some());
    let ours = for_data
        || paths()
            .any(|path| [gate::VISITOR, gate::SIGN_IN, gate::ENTER, gate::LINK].contains(&path));
    let mut response = match &path {
        _ if ours && shared => ApiError::path_mode(StatusCode::FORBIDDEN).into_response(),
        _ if !for_data && !matches!(request.method, Method::GET | Method::HEAD) => (
            StatusCode::METHOD_NOT_ALLOWED,
            [(header::ALLOW, "GET, HEAD")],
        )
            .into_response(),
        None => (StatusCode::BAD_REQUEST, "This address is not valid.\n").into_response(),
        Some(path) => enter(server, door, visitor, path, &request, body)
            .await
            .into_response(),
    };

    if ours {
        keep_private(response.headers_mut(), "no-store");
    }

    with_policies(server, response)
}

fn with_policies(server: &Server, mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, server.framing.clone());

    // An app's address may be all that protects it, so it must not travel on in a Referer.
    for (name, value) in [
        (header::CACHE_CONTROL, "no-cache"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::VARY, "Accept, Accept-Encoding"),
    ] {
        headers
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }

    response
}

/// The policy that lets only the web app frame an app.
pub fn framing(config: &Config) -> HeaderValue {
    let policy = HeaderValue::try_from(format!(
        "frame-ancestors 'self' {}",
        config.editor_sources().join(" ")
    ));
    policy.unwrap_or(HeaderValue::from_static("frame-ancestors 'self'"))
}

async fn enter(
    server: &Arc<Server>,
    door: Door,
    visitor: ClientAddress,
    path: &str,
    request: &Parts,
    body: Body,
) -> Result<Response, ApiError> {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let (app, name) = match &door {
        Door::Shared => (named(server, first).boxed().await?.map(Arc::new), first),
        Door::Named(name) => (find_app(server, &door, path).await?, name.as_str()),
        Door::Domain(_) => (find_app(server, &door, path).await?, ""),
    };

    // A folder of one app's may have another app's name.
    if matches!(door, Door::Shared)
        && (app.is_none() || !accepts(&request.headers, "text/html"))
        && let Some(base) = referring_base(server, request, first).boxed().await?
    {
        return Ok(moved_under(&base, request));
    }

    let Some(app) = app else {
        return Ok(missing("There is no app at this address.\n"));
    };

    count(server, &app, visitor).await?;
    // A preview can be moved from one path to another, but not between a path and the root.
    let fits = match app.set.app {
        AppKind::Preview => app.base.is_empty() != server.config.is_path_mode(),
        AppKind::Site => app.base == server.config.app_base(&app.name),
    };
    if !fits {
        return Ok(missing(
            "This app was built for another address. Its owner must build or publish it again.\n",
        ));
    }

    let base = server
        .config
        .app_base(if name.is_empty() { &app.name } else { name });
    if !base.is_empty() && first != &base[1..] {
        return Ok(moved_under(&base, request));
    }

    let private = gate::is_private(server, &app);
    let path = if base.is_empty() { path } else { rest };

    // In path mode such a preview has a secret address, which the visitor has shown.
    let by_address =
        !base.is_empty() && app.set.app == AppKind::Preview && app.audience == Audience::Project;
    if private && !base.is_empty() && !by_address {
        return Ok((
            StatusCode::FORBIDDEN,
            format!("This app is for members only, but {PATH_MODE}.\n"),
        )
            .into_response());
    }

    let arrival = Arrival::new(server, door, &request.headers);
    let visit = Visit {
        server,
        arrival,
        address: visitor,
        app,
        path,
        base,
        request,
    };

    match (data::route(path), path) {
        (Some(route), _) => visit.data(route, body).boxed().await,
        (_, gate::VISITOR) => visit.tell_visitor().boxed().await,
        (_, gate::SIGN_IN) => visit.sign_in(),
        (_, gate::ENTER) => visit.redeem().boxed().await,
        (_, gate::LINK) => visit.follow_link().boxed().await,
        _ if private => {
            let answer = if by_address {
                visit.answer().boxed()
            } else {
                visit.guarded().boxed()
            };
            let mut response = answer.await.into_response();
            keep_private(response.headers_mut(), "no-cache");

            Ok(response)
        }
        _ => visit.answer().await,
    }
}

/// The visitor comes first, so that one who is refused uses up nothing of the others' share.
async fn count(server: &Server, app: &AppRow, visitor: ClientAddress) -> Result<(), ApiError> {
    server
        .rates
        .take(Scope::VisitorRequests, &format!("{} {visitor}", app.name))
        .await?;
    server.rates.take(Scope::AppRequests, &app.name).await
}

/// From shared caches, and from other apps, whose pages are sent the cookie with a script or an image that they load from here.
fn keep_private(headers: &mut HeaderMap, unless_set: &str) {
    let set = headers
        .get(header::CACHE_CONTROL)
        .and_then(|value| value.to_str().ok())
        .unwrap_or(unless_set);
    let caching = HeaderValue::try_from(format!("private, {}", set.trim_start_matches("public, ")));
    headers.insert(
        header::CACHE_CONTROL,
        caching.unwrap_or(HeaderValue::from_static("no-store")),
    );
    headers.insert(
        "cross-origin-resource-policy",
        HeaderValue::from_static("same-origin"),
    );
}

/// The preview, site or version that a name opens.
async fn named(server: &Server, name: &str) -> Result<Option<AppRow>, StoreError> {
    let build = addresses::claimed_build(name);
    let mut app = server
        .store
        .app(
            build
                .as_ref()
                .map_or(AppAddress::Name(name), AppAddress::Build),
        )
        .await?;
    if app.is_none()
        && server.config.is_path_mode()
        && let Some((plain, _mark)) = name.rsplit_once('-')
    {
        app = server.store.app(AppAddress::Name(plain)).await?;
    }

    Ok(app.filter(|app| match app.set.app {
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
    }))
}

/// In path mode, an app that asks for `/logo.png` means its own.
async fn referring_base(
    server: &Server,
    request: &Parts,
    asked: &str,
) -> Result<Option<String>, StoreError> {
    let referer = request
        .headers
        .get(header::REFERER)
        .and_then(|url| Url::parse(url.to_str().ok()?).ok());
    let referer = referer.filter(|url| server.config.is_app_url(url));
    let Some(name) = referer
        .as_ref()
        .and_then(|url| url.path_segments()?.next())
        .filter(|name| *name != asked)
    else {
        return Ok(None);
    };

    Ok(named(server, name)
        .await?
        .map(|_| server.config.app_base(name)))
}

fn moved_under(base: &str, request: &Parts) -> Response {
    let path = request
        .uri
        .path_and_query()
        .map_or("/", |path| path.as_str());
    (
        [(header::CACHE_CONTROL, "no-store")],
        Redirect::temporary(&format!("{base}{path}")),
    )
        .into_response()
}

fn missing(text: &'static str) -> Response {
    (StatusCode::NOT_FOUND, text).into_response()
}

/// Without slashes at its ends; empty for the root.
fn decode(path: &str) -> Option<String> {
    let is_escape = |rest: &str| {
        rest.as_bytes()
            .first_chunk::<2>()
            .is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit))
    };

    let decoded = percent_encoding::percent_decode_str(path)
        .decode_utf8()
        .ok()
        .filter(|path| !path.contains('\0'))?;
    let names = decoded.split('/').filter(|name| !matches!(*name, "" | "."));

    // No file has a name that is too long or like a drive's, but a client-side route may.
    let sound = |name: &str| {
        !matches!(
            ProjectPath::new(name),
            Err(PathError::Parent | PathError::Character)
        )
    };
    (path.split('%').skip(1).all(is_escape) && names.clone().all(sound))
        .then(|| names.collect::<Vec<_>>().join("/"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz;

    const PARTS: &[&str] = &[
        "/", ".", "..", "a", "./", "~/", "C:/", "é", " ", "\\", "%", "%2e", "%2F", "%5c", "%00",
        "%0a", "%25", "%c3", "%a9", "%c0%af", "%2",
    ];

    proptest! {
        #![proptest_config(fuzz::config(5000))]

        #[test]
        fn a_request_names_only_what_is_inside_the_app(path in fuzz::joined(PARTS), long: bool) {
            let Some(inner) = decode(&(path + &"x".repeat(if long { 300 } else { 0 }))).filter(|inner| !inner.is_empty()) else { return Ok(()) };
            prop_assert!(inner.split('/').all(|name| !matches!(name, "" | "." | "..")));
            prop_assert!(!inner.contains(|c: char| c == '\\' || c.is_control()));
        }

        #[test]
        fn a_path_that_is_taken_is_read_back_from_a_manifest_and_found_by_its_address(path in fuzz::joined(PARTS)) {
            let Ok(path) = ProjectPath::new(&path) else { return Ok(()) };
            prop_assert_eq!(serde_json::from_value(path.as_str().into()).ok(), Some(path.clone()));
            let address = percent_encoding::utf8_percent_encode(path.as_str(), percent_encoding::NON_ALPHANUMERIC);
            prop_assert_eq!(decode(&format!("/{address}")), Some(path.to_string()));
        }
    }
}
