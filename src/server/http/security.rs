//! Protections that apply to every route: the redirect to HTTPS, security headers and a URL check.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::client::{Peer, is_trusted_proxy};
use super::error::ApiError;
use crate::config::Config;

/// Headers of every response on the product's host, unless the route has set its own.
const PRODUCT_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    // The browser sends the cookie when an app loads an image or a script from the product. This
    // keeps the app from using the response.
    ("cross-origin-resource-policy", "same-origin"),
];

/// Returns whether a request reached a trusted proxy over plain HTTP, where HTTPS is expected.
pub fn needs_https(config: &Config, peer: Peer, headers: &HeaderMap) -> bool {
    if !config.is_https() || !is_trusted_proxy(config, peer.0) {
        return false;
    }

    headers
        .get("x-forwarded-proto")
        .and_then(|schemes| schemes.to_str().ok())
        .and_then(|schemes| schemes.split(',').next())
        .is_some_and(|scheme| scheme.trim().eq_ignore_ascii_case("http"))
}

/// Redirects permanently to the same path and query at `origin`.
pub fn redirect_to(origin: &str, uri: &Uri) -> Response {
    let path = match uri.path_and_query() {
        Some(path) if path.as_str().starts_with('/') => path.as_str(),
        _ => "/",
    };
    Redirect::permanent(&format!("{origin}{path}")).into_response()
}

/// Middleware that refuses a URL with a NUL in it, since PostgreSQL cannot even compare such text.
pub async fn reject_nul(request: Request, next: Next) -> Response {
    let path = request.uri().path_and_query();
    if path.is_some_and(|path| path.as_str().contains("%00")) {
        return ApiError::invalid("the URL holds a NUL").into_response();
    }

    next.run(request).await
}

/// Middleware that adds [`PRODUCT_HEADERS`].
pub async fn add_product_headers(mut response: Response) -> Response {
    for (name, value) in PRODUCT_HEADERS {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }

    response
}

/// Adds the headers that every response has, an app's too.
pub fn add_common_headers(config: &Config, headers: &mut HeaderMap) {
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );

    if config.is_https() {
        headers.insert(
            header::STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=31536000"),
        );
    }
}
