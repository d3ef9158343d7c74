//! Protections that apply to every route: the redirect to HTTPS, security headers and a URL check.
//!
//! They are plain functions, because axum copies a route's whole stack of layers once for each layer
//! that a request passes.

use axum::http::{HeaderMap, HeaderName, HeaderValue, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};

use super::client::{Peer, is_trusted_proxy};
use super::error::ApiError;
use crate::config::Config;

/// Headers of every response on the product's host, unless the route has set its own.
static PRODUCT_HEADERS: [(HeaderName, HeaderValue); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static("default-src 'none'; frame-ancestors 'none'"),
    ),
    (header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY")),
    (
        header::REFERRER_POLICY,
        HeaderValue::from_static("no-referrer"),
    ),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    // The browser sends the cookie when an app loads an image or a script from the product. This
    // keeps the app from using the response.
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        HeaderValue::from_static("same-origin"),
    ),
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

/// Refuses a URL with a NUL in it, since PostgreSQL cannot even compare such text.
pub fn reject_nul(uri: &Uri) -> Result<(), ApiError> {
    let path = uri.path_and_query();
    if path.is_some_and(|path| path.as_str().contains("%00")) {
        return Err(ApiError::invalid("the URL holds a NUL"));
    }

    Ok(())
}

/// Adds [`PRODUCT_HEADERS`].
pub fn add_product_headers(headers: &mut HeaderMap) {
    headers.reserve(PRODUCT_HEADERS.len());
    for (name, value) in &PRODUCT_HEADERS {
        headers.entry(name).or_insert(value.clone());
    }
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
