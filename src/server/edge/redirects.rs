//! Follows the origin's redirects as a browser would, for clients that cannot.

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Method, header};
use axum::response::Response;
use cookie::Cookie;
use cookie::time::OffsetDateTime;
use url::{Position, Url};

use super::headers::{self, list_items};
use super::upstream::{Upstream, bad_redirect, is_redirect};
use crate::limits;
use crate::server::http::error::ApiError;

/// The only headers that a host in `edge.redirect_hosts` is sent. Any other may be a credential for
/// the origin.
const SAFE_HEADERS: [&str; 9] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "range",
    "user-agent",
    "cache-control",
];

impl Upstream {
    /// Sends a request, and follows redirects until another kind of response comes. Cookies that
    /// the origin sets on the way go with the later requests, and to the client.
    pub async fn follow_redirects(
        &self,
        method: Method,
        mut url: String,
        mut headers: HeaderMap,
        mut body: Body,
    ) -> Result<Response, ApiError> {
        let mut set_cookies = Vec::new();
        let mut is_at_origin = true;

        for _ in 0..=limits::PROXY_REDIRECTS {
            let sent_headers = headers::only(&headers, |name| {
                is_at_origin || SAFE_HEADERS.contains(&name)
            });
            let sent_body = std::mem::take(&mut body);
            let mut response = self
                .send(method.clone(), &url, sent_headers, sent_body)
                .await?;

            if is_at_origin {
                let new_cookies = response.headers().get_all(header::SET_COOKIE);
                set_cookies.extend(new_cookies.iter().cloned());
            }
            if !is_redirect(response.status()) {
                response.headers_mut().remove(header::SET_COOKIE);
                for cookie in set_cookies {
                    response.headers_mut().append(header::SET_COOKIE, cookie);
                }
                return Ok(response);
            }

            // Only the first request has the body.
            headers.remove(header::CONTENT_LENGTH);
            headers.remove(header::TRANSFER_ENCODING);

            let next = self.redirect_target(&url, response.headers(), &headers)?;
            for cookie in &set_cookies {
                apply_set_cookie(cookie, next.path(), &mut headers);
            }
            is_at_origin = next.origin() == self.origin.origin();
            url = at_origin_of(&next, &next);
        }

        let limit = limits::PROXY_REDIRECTS;
        Err(bad_redirect(&format!(
            "the origin redirected more than {limit} times"
        )))
    }

    /// Returns where a redirect from `url` leads, if that is the origin or a listed host.
    fn redirect_target(
        &self,
        url: &str,
        response: &HeaderMap,
        request: &HeaderMap,
    ) -> Result<Url, ApiError> {
        let Some(next) = resolve_location(url, response) else {
            return Err(bad_redirect("the origin redirected to no web address"));
        };

        // An application that honours X-Forwarded-Host names itself by the edge's name.
        if let Some(edge_host) = request.get("x-forwarded-host")
            && edge_host.to_str().is_ok_and(|host| has_host(&next, host))
        {
            let at_origin = Url::parse(&at_origin_of(&self.origin, &next));
            return Ok(at_origin.unwrap_or_else(|_| self.origin.clone()));
        }

        let listed_hosts = &self.config.edge.redirect_hosts;
        if next.origin() == self.origin.origin()
            || listed_hosts.iter().any(|host| has_host(&next, host))
        {
            return Ok(next);
        }

        tracing::warn!(
            host = host_and_port(&next),
            "the origin redirected to a host that is not in edge.redirect_hosts"
        );
        Err(bad_redirect(
            "the origin redirected to a host that is not listed",
        ))
    }
}

/// Resolves a response's `Location` against the request's URL. It must be an HTTP or HTTPS URL.
fn resolve_location(url: &str, response: &HeaderMap) -> Option<Url> {
    let location = String::from_utf8_lossy(response.get(header::LOCATION)?.as_bytes());
    let next = Url::parse(url).ok()?.join(&location).ok()?;

    matches!(next.scheme(), "http" | "https").then_some(next)
}

/// Returns whether `host` names a URL's host and port. It may leave out a default port.
fn has_host(url: &Url, host: &str) -> bool {
    let own = host_and_port(url);
    let with_default_port = format!("{own}:{}", url.port_or_known_default().unwrap_or(0));

    host.eq_ignore_ascii_case(own) || host.eq_ignore_ascii_case(&with_default_port)
}

/// Returns a URL's host, with its port unless that is the default.
fn host_and_port(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// Returns the path and query of `path` at the origin of `origin`, with no login or fragment.
fn at_origin_of(origin: &Url, path: &Url) -> String {
    origin.origin().ascii_serialization() + &path[Position::BeforePath..Position::AfterQuery]
}

/// Updates the `Cookie` header of a request for `path`, as a browser would after a `Set-Cookie`.
fn apply_set_cookie(set_cookie: &HeaderValue, path: &str, request: &mut HeaderMap) {
    let Ok(Ok(cookie)) = std::str::from_utf8(set_cookie.as_bytes()).map(Cookie::parse) else {
        return;
    };
    if !applies_to_path(&cookie, path) {
        return;
    }

    let mut pairs: Vec<_> = list_items(request, header::COOKIE, ';')
        .filter(|pair| pair.split('=').next() != Some(cookie.name()))
        .map(str::to_owned)
        .collect();
    if !has_expired(&cookie) {
        pairs.push(cookie.stripped().to_string());
    }

    request.remove(header::COOKIE);
    if !pairs.is_empty()
        && let Ok(line) = HeaderValue::from_bytes(pairs.join("; ").as_bytes())
    {
        request.insert(header::COOKIE, line);
    }
}

fn applies_to_path(cookie: &Cookie, path: &str) -> bool {
    let scope = cookie.path().unwrap_or_default().trim_end_matches('/');
    path.strip_prefix(scope)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn has_expired(cookie: &Cookie) -> bool {
    match cookie.max_age() {
        Some(max_age) => !max_age.is_positive(),
        None => cookie
            .expires_datetime()
            .is_some_and(|expiry| expiry <= OffsetDateTime::now_utc()),
    }
}
