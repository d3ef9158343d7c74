//! Serves Apple's list of an app's links. Apple takes it only as JSON with status 200, and keeps
//! what it was given for a long time.

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde::de::IgnoredAny;

use super::headers;
use super::upstream::Upstream;
use crate::limits;

pub const PATH: &str = "/.well-known/apple-app-site-association";

const NO_APPS: Bytes = Bytes::from_static(b"{}");
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The origin's last valid file, which is served while the origin is down.
#[derive(Default)]
pub struct AssociationCache(Mutex<Option<Bytes>>);

impl AssociationCache {
    /// Responds with the origin's file, or else the last valid one, or else an empty list.
    pub async fn serve(&self, upstream: &Upstream, request: &HeaderMap) -> Response {
        // Anyone may cache the response, so it must depend on no credential, range or encoding.
        let forwarded = headers::only(request, |name| {
            name.starts_with("x-forwarded-") || name == "user-agent"
        });
        let fetched = tokio::time::timeout(limits::FETCH_TIMEOUT, fetch(upstream, forwarded)).await;

        let mut cached = self.0.lock();
        if let Ok(Some(file)) = fetched {
            *cached = Some(file);
        }

        let headers = [
            (header::CONTENT_TYPE, "application/json"),
            (header::CACHE_CONTROL, "public, max-age=300"),
        ];
        (headers, cached.clone().unwrap_or(NO_APPS)).into_response()
    }
}

/// Fetches the file from the origin. Returns `None` if that fails, or if it is not JSON.
async fn fetch(upstream: &Upstream, headers: HeaderMap) -> Option<Bytes> {
    let url = upstream.origin.join(PATH).ok()?.into();
    let response = upstream
        .follow_redirects(Method::GET, url, headers, Body::empty())
        .await
        .ok()?;

    if matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::GONE) {
        return Some(NO_APPS);
    }
    if !response.status().is_success() {
        return None;
    }

    let body = axum::body::to_bytes(response.into_body(), limits::JSON_BODY_BYTES)
        .await
        .ok()?;
    let json = body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&body);
    serde_json::from_slice::<IgnoredAny>(json).ok()?;

    Some(body)
}
