//! Apple's list of an app's links. Apple takes it only as JSON with status 200, and keeps what it was given for long.

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde::de::IgnoredAny;

use super::proxy::Proxy;
use crate::limits;

pub const PATH: &str = "/.well-known/apple-app-site-association";

const NO_APPS: Bytes = Bytes::from_static(b"{}");

/// The origin's last answer, which stands in while the origin is down.
#[derive(Default)]
pub struct Association(Mutex<Option<Bytes>>);

impl Association {
    pub async fn answer(&self, proxy: &Proxy, asked: &HeaderMap) -> Response {
        // Anyone may cache the answer, so it must depend on no credential, range or encoding.
        let told = asked.iter().filter(|(name, _)| {
            name.as_str().starts_with("x-forwarded-") || *name == header::USER_AGENT
        });
        let told = told
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        let fresh = tokio::time::timeout(limits::FETCH_TIME, fetch(proxy, told))
            .await
            .ok()
            .flatten();
        let mut last = self.0.lock();
        *last = fresh.or(last.take());
        let headers = [
            (header::CONTENT_TYPE, "application/json"),
            (header::CACHE_CONTROL, "public, max-age=300"),
        ];

        (headers, last.clone().unwrap_or(NO_APPS)).into_response()
    }
}

async fn fetch(proxy: &Proxy, headers: HeaderMap) -> Option<Bytes> {
    let response = proxy
        .follow(
            Method::GET,
            proxy.origin.join(PATH).ok()?.into(),
            headers,
            Body::empty(),
        )
        .await
        .ok()?;
    if matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::GONE) {
        return Some(NO_APPS);
    }

    let response = Some(response).filter(|response| response.status().is_success())?;
    let body = axum::body::to_bytes(response.into_body(), limits::JSON_BODY_BYTES)
        .await
        .ok()?;
    serde_json::from_slice::<IgnoredAny>(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body))
        .is_ok()
        .then_some(body)
}
