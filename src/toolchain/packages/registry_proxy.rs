//! An install's only way out: a read-only door to the registry that passes package paths and nothing else.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::registry::{ABBREVIATED, Registry, is_package_name, is_segment};
use crate::protocol::text::to_json;
use crate::{fetch, limits};

/// Where the forwarder appears, on the sandbox's own loopback.
pub const PORT: u16 = 4873;

struct Forwarder {
    registry: Arc<Registry>,
    downloaded: AtomicU64,
}

/// A router for one install.
pub fn router(registry: Arc<Registry>) -> Router {
    Router::new()
        .fallback(forward)
        .with_state(Arc::new(Forwarder {
            registry,
            downloaded: AtomicU64::new(0),
        }))
}

/// Nothing of the request goes upstream but the package's name and the tarball's.
async fn forward(
    State(forwarder): State<Arc<Forwarder>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, StatusCode> {
    if !matches!(method, Method::GET | Method::HEAD) {
        return Err(StatusCode::METHOD_NOT_ALLOWED);
    }

    let path = percent_encoding::percent_decode_str(uri.path().get(1..).unwrap_or_default())
        .decode_utf8_lossy();
    let (name, tarball) = path
        .split_once("/-/")
        .map_or((&*path, None), |(name, file)| (name, Some(file)));
    if !is_package_name(name)
        || tarball.is_some_and(|file| !is_segment(file) || !file.ends_with(".tgz"))
    {
        return Err(StatusCode::NOT_FOUND);
    }

    if forwarder.registry.blocks(name) {
        return Err(StatusCode::FORBIDDEN);
    }

    let short = headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains("install-v1"));
    let request = forwarder
        .registry
        .get(name, tarball)
        .header(header::ACCEPT, if short { ABBREVIATED } else { "*/*" });
    let upstream = request.send().await.map_err(|_| StatusCode::BAD_GATEWAY)?;
    if !upstream.status().is_success() {
        return Err(upstream.status());
    }

    if tarball.is_some() {
        let counted = upstream.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(std::io::Error::other)?;
            let before = forwarder
                .downloaded
                .fetch_add(chunk.len() as u64, Ordering::Relaxed);
            if before > limits::INSTALL_DOWNLOAD_BYTES {
                Err(std::io::Error::other("the install's download limit"))
            } else {
                Ok(chunk)
            }
        });
        return Ok(Body::from_stream(counted).into_response());
    }

    let kind = upstream
        .headers()
        .get(header::CONTENT_TYPE)
        .cloned()
        .unwrap_or(header::HeaderValue::from_static("application/json"));
    let body = fetch::body(upstream, limits::PACKUMENT_BYTES)
        .await
        .ok()
        .flatten()
        .ok_or(StatusCode::BAD_GATEWAY)?;
    let name = name.to_owned();
    let rewritten = tokio::task::spawn_blocking(move || point_tarballs_here(&name, &body)).await;

    Ok((
        [(header::CONTENT_TYPE, kind)],
        rewritten.ok().flatten().ok_or(StatusCode::BAD_GATEWAY)?,
    )
        .into_response())
}

/// One release at a time is parsed, since a popular package's whole list would take hundreds of megabytes.
fn point_tarballs_here(name: &str, packument: &[u8]) -> Option<String> {
    let mut packument: IndexMap<String, &RawValue> = serde_json::from_slice(packument).ok()?;
    let releases = packument
        .get("versions")
        .and_then(|versions| serde_json::from_str(versions.get()).ok());
    let Some::<IndexMap<String, &RawValue>>(releases) = releases else {
        return Some(to_json(&packument));
    };

    let pointed = releases.into_iter().map(|(version, release)| {
        let mut release: Value = serde_json::from_str(release.get()).ok()?;
        if let Some(Value::String(url)) = release.pointer_mut("/dist/tarball") {
            *url = format!(
                "http://127.0.0.1:{PORT}/{name}/-/{}",
                url.rsplit('/').next()?
            );
        }

        Some((version, to_raw_value(&release).ok()?))
    });

    let pointed = to_raw_value(&pointed.collect::<Option<IndexMap<_, _>>>()?).ok()?;
    packument.insert("versions".to_owned(), &pointed);
    Some(to_json(&packument))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_addresses_of_tarballs_change() {
        let packument = |host: &str| {
            let versions = format!(
                r#""2.0.0":{{"dist":{{"tarball":"{host}/a/-/a-2.0.0.tgz","size":7}}}},"1.0.0":null"#
            );
            format!(r#"{{"name":"a","versions":{{{versions}}},"time":{{"2.0.0":"then"}}}}"#)
        };
        let pointed = |packument: &str| point_tarballs_here("a", packument.as_bytes());
        assert_eq!(
            pointed(&packument("https://example.com/npm")),
            Some(packument("http://127.0.0.1:4873"))
        );
        assert_eq!(pointed(r#"{"name":"a"}"#).unwrap(), r#"{"name":"a"}"#);
        assert_eq!(pointed("<html>"), None);
    }
}
