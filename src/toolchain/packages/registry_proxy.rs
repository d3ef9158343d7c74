//! A read-only proxy to the npm registry, which is an install's only way out of its sandbox.
//!
//! Nothing of a request goes upstream but the name of a package and of its tarball. A registry's
//! token is added here, so it never enters the sandbox.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::registry::{ACCEPT_ABBREVIATED, Registry, is_package_name, is_safe_segment};
use super::upstream::tarball_name;
use crate::protocol::text::to_json;
use crate::{fetch, limits};

/// The port at which the proxy appears on a sandbox's own loopback.
pub const PORT: u16 = 4873;

/// A JSON object whose values are left unparsed.
type RawObject<'a> = IndexMap<String, &'a RawValue>;

struct Proxy {
    registry: Arc<Registry>,
    /// The registry at which packages' metadata says that their tarballs are.
    tarballs_url: String,
    /// The size of all tarballs so far.
    downloaded_bytes: AtomicU64,
}

/// Returns the proxy's address inside a sandbox.
pub fn url() -> String {
    format!("http://127.0.0.1:{PORT}/")
}

/// Returns the proxy for one install, with a download limit of its own.
pub fn router(registry: Arc<Registry>) -> Router {
    router_naming(registry, &url())
}

/// Works like [`router`], but tells clients that tarballs are under `tarballs_url`.
pub fn router_naming(registry: Arc<Registry>, tarballs_url: &str) -> Router {
    let proxy = Proxy {
        registry,
        tarballs_url: tarballs_url.to_owned(),
        downloaded_bytes: AtomicU64::new(0),
    };
    Router::new().fallback(forward).with_state(Arc::new(proxy))
}

/// Forwards a request for `/<package>` or `/<package>/-/<file>.tgz`, and refuses any other.
async fn forward(
    State(proxy): State<Arc<Proxy>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, StatusCode> {
    if !matches!(method, Method::GET | Method::HEAD) {
        return Err(StatusCode::METHOD_NOT_ALLOWED);
    }

    let path = percent_decode_str(uri.path().get(1..).unwrap_or_default()).decode_utf8_lossy();
    let (name, tarball) = parse_path(&path).ok_or(StatusCode::NOT_FOUND)?;
    if proxy.registry.is_blocked(name) {
        return Err(StatusCode::FORBIDDEN);
    }

    let server = proxy.registry.upstream(name);
    let upstream = match tarball {
        Some(file) => server.tarball(name, file).await,
        None => {
            let accept = upstream_accept(&headers);
            server.metadata(name).header(ACCEPT, accept).send().await
        }
    };
    let upstream = upstream.map_err(|_| StatusCode::BAD_GATEWAY)?;
    if !upstream.status().is_success() {
        return Err(upstream.status());
    }

    if tarball.is_some() {
        return Ok(tarball_response(proxy, upstream));
    }
    let response = metadata_response(proxy, name.to_owned(), upstream).await;
    response.ok_or(StatusCode::BAD_GATEWAY)
}

/// Splits a path into a package's name and perhaps a tarball's, if both are safe to send upstream.
fn parse_path(path: &str) -> Option<(&str, Option<&str>)> {
    let Some((name, file)) = path.split_once("/-/") else {
        return is_package_name(path).then_some((path, None));
    };

    let is_valid = is_package_name(name) && is_safe_segment(file) && file.ends_with(".tgz");
    is_valid.then_some((name, Some(file)))
}

/// Returns the `Accept` header to send, which asks for short metadata if the client did.
fn upstream_accept(headers: &HeaderMap) -> &'static str {
    match headers.get(ACCEPT).map(HeaderValue::to_str) {
        Some(Ok(accept)) if accept.contains("install-v1") => ACCEPT_ABBREVIATED,
        _ => "*/*",
    }
}

/// Streams a tarball to the client, and breaks off once the install is past its download limit.
fn tarball_response(proxy: Arc<Proxy>, upstream: reqwest::Response) -> Response {
    let chunks = upstream.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        let size = chunk.len() as u64;
        let before = proxy.downloaded_bytes.fetch_add(size, Ordering::Relaxed);
        if before > limits::INSTALL_DOWNLOAD_BYTES {
            return Err(io::Error::other("the install's download limit"));
        }
        Ok(chunk)
    });

    Body::from_stream(chunks).into_response()
}

/// Returns a package's metadata with its tarballs moved, or `None` if it cannot be read.
async fn metadata_response(
    proxy: Arc<Proxy>,
    name: String,
    upstream: reqwest::Response,
) -> Option<Response> {
    let content_type = match upstream.headers().get(CONTENT_TYPE) {
        Some(content_type) => content_type.clone(),
        None => HeaderValue::from_static("application/json"),
    };
    let body = fetch::read_body(upstream, limits::PACKUMENT_BYTES)
        .await
        .ok()??;

    let rewrite = tokio::task::spawn_blocking(move || {
        rewrite_tarball_urls(&name, &body, &proxy.tarballs_url)
    });
    let rewritten = rewrite.await.ok()??;
    Some(([(CONTENT_TYPE, content_type)], rewritten).into_response())
}

/// Points each tarball URL in a package's metadata at the registry `base_url`.
///
/// Releases are parsed one at a time, since those of a popular package would together take hundreds
/// of megabytes.
fn rewrite_tarball_urls(name: &str, packument: &[u8], base_url: &str) -> Option<String> {
    let mut packument: RawObject = serde_json::from_slice(packument).ok()?;
    let releases = packument
        .get("versions")
        .and_then(|versions| serde_json::from_str::<RawObject>(versions.get()).ok());
    let Some(releases) = releases else {
        return Some(to_json(&packument));
    };

    let mut rewritten = IndexMap::new();
    for (version, release) in releases {
        let mut release: Value = serde_json::from_str(release.get()).ok()?;
        if let Some(Value::String(url)) = release.pointer_mut("/dist/tarball") {
            let file = tarball_name(name, &version);
            *url = format!("{base_url}{name}/-/{file}");
        }
        rewritten.insert(version, to_raw_value(&release).ok()?);
    }

    let versions = to_raw_value(&rewritten).ok()?;
    drop(rewritten);
    packument.insert("versions".to_owned(), &versions);
    Some(to_json(&packument))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn packument(registry: &str) -> String {
        let dist = json!({"tarball": format!("{registry}/a/-/a-2.0.0.tgz"), "size": 7});
        let versions = json!({"2.0.0": {"dist": dist}, "1.0.0": null});
        json!({"name": "a", "versions": versions, "time": {"2.0.0": "then"}}).to_string()
    }

    #[test]
    fn only_the_addresses_of_tarballs_change() {
        let rewrite = |packument: &str| rewrite_tarball_urls("a", packument.as_bytes(), &url());

        assert_eq!(
            rewrite(&packument("https://example.com/npm")),
            Some(packument("http://127.0.0.1:4873"))
        );
        assert_eq!(rewrite(r#"{"name":"a"}"#).unwrap(), r#"{"name":"a"}"#);
        assert_eq!(rewrite("<html>"), None);
    }
}
