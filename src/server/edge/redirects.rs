//! Follows the origin's redirects for clients that cannot, as a browser would have.

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Method, header};
use axum::response::Response;
use cookie::Cookie;
use cookie::time::OffsetDateTime;
use url::{Position, Url};

use super::headers::values;
use super::proxy::{Proxy, bad_gateway, is_redirect};
use crate::limits;
use crate::server::http::error::ApiError;

/// All that a listed host is told. Any other header may be a credential of the origin's.
const HARMLESS: [&str; 9] = [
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

impl Proxy {
    /// Cookies that the origin sets on the way go with the later requests, and to the client.
    pub(super) async fn follow(
        &self,
        method: Method,
        mut target: String,
        mut headers: HeaderMap,
        mut body: Body,
    ) -> Result<Response, ApiError> {
        let mut cookies = Vec::new();
        let mut at_origin = true;

        for _ in 0..=limits::PROXY_REDIRECTS {
            let told = headers
                .iter()
                .filter(|(name, _)| at_origin || HARMLESS.contains(&name.as_str()));
            let told = told
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect();
            let mut response = self
                .send(method.clone(), &target, told, std::mem::take(&mut body))
                .await?;
            cookies.extend(
                response
                    .headers()
                    .get_all(header::SET_COOKIE)
                    .iter()
                    .filter(|_| at_origin)
                    .cloned(),
            );

            if !is_redirect(response.status()) {
                response.headers_mut().remove(header::SET_COOKIE);
                cookies.into_iter().for_each(|cookie| {
                    _ = response.headers_mut().append(header::SET_COOKIE, cookie)
                });
                return Ok(response);
            }

            headers.remove(header::CONTENT_LENGTH);
            headers.remove(header::TRANSFER_ENCODING);
            let next = self.next(&target, response.headers(), &headers)?;
            cookies
                .iter()
                .for_each(|cookie| remember(cookie, next.path(), &mut headers));
            (at_origin, target) = (next.origin() == self.origin.origin(), address(&next, &next));
        }

        Err(bad_gateway(
            "origin_redirected",
            format!(
                "the origin redirected more than {} times",
                limits::PROXY_REDIRECTS
            ),
        ))
    }

    fn next(&self, from: &str, answer: &HeaderMap, asked: &HeaderMap) -> Result<Url, ApiError> {
        let location = answer
            .get(header::LOCATION)
            .map(|location| String::from_utf8_lossy(location.as_bytes()));
        let next = location.and_then(|location| Url::parse(from).ok()?.join(&location).ok());
        let next = next.filter(|next| matches!(next.scheme(), "http" | "https"));
        let next = next.ok_or_else(|| {
            bad_gateway(
                "origin_redirected",
                "the origin redirected to no web address",
            )
        })?;
        let host = &next[Position::BeforeHost..Position::AfterPort];
        let is = |name: &str| {
            name.eq_ignore_ascii_case(host)
                || name.eq_ignore_ascii_case(&format!(
                    "{host}:{}",
                    next.port_or_known_default().unwrap_or(0)
                ))
        };

        // An application that honours X-Forwarded-Host names itself by the edge's name.
        if asked
            .get("x-forwarded-host")
            .and_then(|name| name.to_str().ok())
            .is_some_and(is)
        {
            return Ok(
                Url::parse(&address(&self.origin, &next)).unwrap_or_else(|_| self.origin.clone())
            );
        }

        if next.origin() == self.origin.origin()
            || self.config.edge.redirect_hosts.iter().any(|name| is(name))
        {
            return Ok(next);
        }

        tracing::warn!(
            host,
            "the origin redirected to a host that is not in edge.redirect_hosts"
        );
        Err(bad_gateway(
            "origin_redirected",
            "the origin redirected to a host that is not listed",
        ))
    }
}

/// The path and query of one URL, at the origin of another.
fn address(origin: &Url, path: &Url) -> String {
    origin.origin().ascii_serialization() + &path[Position::BeforePath..Position::AfterQuery]
}

fn remember(set: &HeaderValue, path: &str, asked: &mut HeaderMap) {
    let Some(cookie) = std::str::from_utf8(set.as_bytes())
        .ok()
        .and_then(|set| Cookie::parse(set).ok())
    else {
        return;
    };

    let below = path.strip_prefix(cookie.path().unwrap_or_default().trim_end_matches('/'));
    if !below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) {
        return;
    }

    let past = cookie
        .expires_datetime()
        .is_some_and(|time| time <= OffsetDateTime::now_utc());
    let removed = cookie.max_age().map_or(past, |age| !age.is_positive());
    let others = values(asked, header::COOKIE, ';')
        .filter(|pair| pair.split('=').next() != Some(cookie.name()));
    let pairs: Vec<_> = others
        .map(str::to_owned)
        .chain((!removed).then(|| cookie.stripped().to_string()))
        .collect();
    asked.remove(header::COOKIE);
    asked.extend(
        HeaderValue::from_bytes(pairs.join("; ").as_bytes())
            .ok()
            .filter(|_| !pairs.is_empty())
            .map(|line| (header::COOKIE, line)),
    );
}
