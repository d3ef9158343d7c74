//! The headers that keep an app's responses from other sites and from shared caches.

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};

use crate::config::Config;
use crate::server::http::error::ApiError;

/// Returns the content security policy that lets only the web app frame an app.
pub fn framing(config: &Config) -> HeaderValue {
    let editors = config.editor_sources().join(" ");
    HeaderValue::try_from(format!("frame-ancestors 'self' {editors}"))
        .unwrap_or(HeaderValue::from_static("frame-ancestors 'self'"))
}

/// Adds the headers that every response of an app has.
pub fn add_policies(headers: &mut HeaderMap, framing: &HeaderValue) {
    // An uploaded file has a policy of its own, and a browser applies both.
    headers.append(header::CONTENT_SECURITY_POLICY, framing.clone());

    let defaults = [
        (header::CACHE_CONTROL, "no-cache"),
        // An app's address may be all that protects it, so it must not travel on in a Referer.
        (header::REFERRER_POLICY, "same-origin"),
        (header::VARY, "Accept, Accept-Encoding"),
    ];
    for (name, value) in defaults {
        let value = HeaderValue::from_static(value);
        headers.entry(name).or_insert(value);
    }
}

/// Keeps a response from shared caches, and from other apps. Their pages would be sent the
/// visitor's cookie along with a script or an image that they load from here.
pub fn mark_private(headers: &mut HeaderMap, default_caching: &str) {
    let caching = headers
        .get(header::CACHE_CONTROL)
        .and_then(|value| value.to_str().ok())
        .unwrap_or(default_caching)
        .trim_start_matches("public, ")
        .trim_start_matches("private, ");
    let caching = HeaderValue::try_from(format!("private, {caching}"))
        .unwrap_or(HeaderValue::from_static("no-store"));

    headers.insert(header::CACHE_CONTROL, caching);
    headers.insert(
        "cross-origin-resource-policy",
        HeaderValue::from_static("same-origin"),
    );
}

/// Refuses a write that a page of another origin sent.
///
/// Apps are each other's siblings, so SameSite protects nothing. A browser names the origin of
/// every write, while a script need not.
pub fn require_same_origin(headers: &HeaderMap, origin: &str) -> Result<(), ApiError> {
    let is_absent_or =
        |name: &str, expected: &str| headers.get(name).is_none_or(|value| value == expected);
    if is_absent_or("origin", origin) && is_absent_or("sec-fetch-site", "same-origin") {
        return Ok(());
    }

    Err(ApiError::new(
        StatusCode::FORBIDDEN,
        "wrong_origin",
        "only an app's own pages can write to it",
    ))
}
