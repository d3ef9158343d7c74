//! Serves the site that a browser check is loading, through the router that serves every app.
//!
//! The site is the only app that a check can reach, whatever host it names. Its data is a throwaway
//! set, and nothing is counted against a rate limit. This server has no access to the real store.
//!
//! The check's visitor is the project's owner, and holds every role that data.json names. So an app
//! for members passes as well as a public one, and the pages of its roles are seen. As on a real
//! site, a request that leaves its cookies out is a stranger's.
//!
//! `guest/visitor/site/site.ts` is the client, and uses the names below.

use std::sync::Arc;

use async_trait::async_trait;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cookie::Cookie;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::app::{AppFinder, HostedApp, Lookup};
use super::pages::{Fallback, Pages, ServedFile};
use super::path::{self, SignInRoute};
use super::{headers, router};
use crate::apps::{
    DataPermissions, ParsedPolicy, ThrowawayData, ThrowawayDataSets, ThrowawayError,
    owner_permissions,
};
use crate::bus::Bus;
use crate::config::Config;
use crate::files::Files;
use crate::protocol::data::{Policy, Renames};
use crate::protocol::sites::Visitor;
use crate::server::http::error::ApiError;
use crate::server::http::security;
use crate::toolchain::{SiteServer, SiteUnderTest};

/// The cookie that makes a request the member's.
const MEMBER_COOKIE: &str = "appkiln_check_member";
/// The response header that names the file which was served, percent-encoded.
const FILE_HEADER: &str = "x-appkiln-file";
/// The response header that holds a [`Fallback`].
const FALLBACK_HEADER: &str = "x-appkiln-fallback";
/// The host under which the build's source maps are served.
const SOURCE_MAP_HOST: &str = "source-maps";

/// Serves the sites of all of a worker's browser checks.
#[derive(Clone)]
pub struct CheckServer {
    config: Arc<Config>,
    files: Files,
    framing: HeaderValue,
    data_sets: Arc<ThrowawayDataSets>,
}

/// The state of one check.
struct Check {
    server: CheckServer,
    site: SiteUnderTest,
    /// Made on first use, since most apps keep no data.
    data: OnceCell<Arc<ThrowawayData>>,
    /// It stays silent, since no right is taken away during a check.
    bus: Bus,
}

/// The site under test, as one request finds it.
struct AppUnderTest {
    check: Arc<Check>,
    is_member: bool,
}

impl CheckServer {
    pub fn new(config: Arc<Config>, files: Files) -> Self {
        Self {
            framing: headers::framing(&config),
            data_sets: Arc::new(ThrowawayDataSets::new(config.clone())),
            config,
            files,
        }
    }
}

impl SiteServer for CheckServer {
    fn router(&self, site: SiteUnderTest) -> Router {
        let check = Check {
            server: self.clone(),
            site,
            data: OnceCell::new(),
            bus: Bus::default(),
        };
        Router::new().fallback(respond).with_state(Arc::new(check))
    }
}

async fn respond(State(check): State<Arc<Check>>, request: Request) -> Response {
    let CheckServer {
        config, framing, ..
    } = &check.server;

    let host = request.headers().get(header::HOST);
    let wants_source_map = host.is_some_and(|host| host == SOURCE_MAP_HOST);
    let mut response = if wants_source_map {
        let path = path::decode(request.uri().path()).unwrap_or_default();
        check.source_map(&path).await.into_response()
    } else {
        router::respond(config, framing, &check, request).await
    };
    security::add_common_headers(config, response.headers_mut());

    if response.status().is_server_error() {
        check.site.server_failed.cancel();
    }
    response
}

impl Check {
    /// Answers with one of the build's source maps, or with one that the project brought along.
    async fn source_map(&self, path: &str) -> Result<Response, ApiError> {
        let built = &self.site.source_maps;
        if let Some((_, map)) = built.iter().find(|(name, _)| name.as_str() == path) {
            return Ok(map.clone().into_response());
        }

        let files = &self.server.files;
        match files.read_screened(&self.site.files, path).await? {
            Some(map) => Ok(map.into_response()),
            None => Err(ApiError::not_found("source map")),
        }
    }

    async fn data(&self) -> Result<&Arc<ThrowawayData>, ApiError> {
        let Self { server, site, .. } = self;
        let create = || async {
            let data = server.data_sets.create(&site.data_folder).await?;

            // The static check has reported any seed that is refused here.
            if let Ok(rules) = site.rules.clone() {
                let owner = owner_permissions(data.storage.clone(), &data.set, rules, None).await?;
                owner.store_seeds(&server.files, &site.source).await?;
            }
            Ok(Arc::new(data))
        };
        self.data.get_or_try_init(create).await
    }
}

#[async_trait]
impl AppFinder for Arc<Check> {
    async fn find(&self, path: &str, request: &Parts) -> Result<Lookup, ApiError> {
        if !path::is_under(&self.site.base, path) {
            let redirect = path::redirect_under(&self.site.base, request);
            return Ok(Lookup::Answered(redirect));
        }

        Ok(Lookup::Found(Arc::new(AppUnderTest {
            check: self.clone(),
            is_member: has_member_cookie(&request.headers),
        })))
    }
}

#[async_trait]
impl HostedApp for AppUnderTest {
    fn origin(&self) -> String {
        self.check.site.origin.clone()
    }

    fn base(&self) -> &str {
        &self.check.site.base
    }

    async fn serve_file(&self, path: &str, request: &Parts) -> Result<Response, ApiError> {
        let Check { server, site, .. } = &*self.check;
        let pages = Pages {
            config: &server.config,
            files: &server.files,
            output: &site.files,
            template: Some(site.template),
            base: &site.base,
            built_base: &site.base,
            // The bridge works only in the editor's frame, and would shift the places of errors.
            has_bridge: false,
            history: None,
        };

        let mut response = pages.respond(path, request).await?;
        add_file_headers(&mut response);
        Ok(response)
    }

    /// The visitor is signed in already, and this status leaves the browser on its page.
    async fn sign_in(&self, _: SignInRoute, _: &Parts) -> Result<Response, ApiError> {
        Ok(StatusCode::NO_CONTENT.into_response())
    }

    async fn visitor(&self) -> Result<Option<Visitor>, ApiError> {
        if !self.is_member {
            return Ok(None);
        }

        let mut member = self.check.data().await?.member.clone();
        if let Ok(rules) = &self.check.site.rules {
            member.roles = rules.access.roles().into_iter().collect();
        }
        Ok(Some(member))
    }

    async fn data_permissions(&self) -> Result<DataPermissions, ApiError> {
        let member = self.visitor().await?;
        let data = self.check.data().await?;
        let rules = self.check.site.rules.clone();
        let policy = ParsedPolicy {
            policy: Policy::new(rules.clone().unwrap_or_default(), Renames::default()),
            mistake: rules.err(),
        };
        Ok(DataPermissions::for_visitor(
            data.storage.clone(),
            data.set.clone(),
            member,
            policy,
        )?)
    }

    async fn recheck_data_permissions(&self) -> Option<DataPermissions> {
        self.data_permissions().await.ok()
    }

    /// A check is bounded by its time and by the size limits of its data set, and not by a rate.
    async fn count_write(&self, _: Option<&Visitor>) -> Result<(), ApiError> {
        Ok(())
    }

    fn bus(&self) -> &Bus {
        &self.check.bus
    }

    fn stop(&self) -> &CancellationToken {
        &self.check.site.server_failed
    }
}

impl From<ThrowawayError> for ApiError {
    fn from(error: ThrowawayError) -> Self {
        tracing::error!(%error, "could not make the browser check's data set");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", error)
    }
}

fn has_member_cookie(headers: &HeaderMap) -> bool {
    let cookies = headers.get(header::COOKIE).map(HeaderValue::as_bytes);
    let cookies = String::from_utf8_lossy(cookies.unwrap_or_default());
    Cookie::split_parse(cookies)
        .flatten()
        .any(|cookie| cookie.name() == MEMBER_COOKIE)
}

/// Tells the check which file it got, so that it need not know the rules for finding one.
fn add_file_headers(response: &mut Response) {
    if let Some(ServedFile(path)) = response.extensions_mut().remove() {
        let encoded = utf8_percent_encode(&path, NON_ALPHANUMERIC).to_string();
        if let Ok(value) = HeaderValue::try_from(encoded) {
            response.headers_mut().insert(FILE_HEADER, value);
        }
    }

    let fallback = match response.extensions().get() {
        Some(Fallback::Route) => "route",
        Some(Fallback::Missing) => "missing",
        None => return,
    };
    let value = HeaderValue::from_static(fallback);
    response.headers_mut().insert(FALLBACK_HEADER, value);
}
