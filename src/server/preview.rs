//! Serves an app's previewed build on the app's own host, and an earlier one on that build's.

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};

use super::error::ApiError;
use super::extract::accepts;
use super::rate::Scope;
use super::transport::Address;
use super::{Server, bridge, names};

use crate::build::HASHED;
use crate::limits;
use crate::protocol::{Digest, PathError, ProjectPath};

pub async fn serve(server: &Server, name: &str, visitor: Address, request: Parts) -> Response {
    if !matches!(request.method, Method::GET | Method::HEAD) {
        return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response();
    }
    let Some(path) = decode(request.uri.path()) else {
        return (StatusCode::BAD_REQUEST, "This address is not valid.\n").into_response();
    };
    // An app's address is all that protects it, so it must not travel on in a Referer.
    let headers =
        [(header::CACHE_CONTROL, "no-cache"), (header::REFERRER_POLICY, "same-origin"), (header::VARY, "Accept")];
    (headers, find(server, name, visitor, &path, &request).await).into_response()
}

/// The stored bytes with their type and ETag, or 304. A page gets the editor's bridge if `bridged`.
pub async fn file_response(
    server: &Server,
    path: &str,
    hash: &Digest,
    bridged: bool,
    request: &HeaderMap,
) -> Result<Response, ApiError> {
    let kind = content_type(path);
    let bridged = bridged && kind.starts_with("text/html");
    let tag = format!("\"{}{}\"", hash.as_str(), if bridged { "-bridged" } else { "" });
    let known = request
        .get_all(header::IF_NONE_MATCH)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','));
    if known.map(|known| known.trim().trim_start_matches("W/")).any(|known| known == tag || known == "*") {
        return Ok((StatusCode::NOT_MODIFIED, [(header::ETAG, tag)]).into_response());
    }
    let bytes = server.files.get(hash).await?;
    let bytes = if bridged { bridge::inject(&bytes).into() } else { bytes };
    let body = in_range(bytes, &tag, request);
    Ok(([(header::ETAG, tag), (header::CONTENT_TYPE, kind), (header::ACCEPT_RANGES, "bytes".into())], body)
        .into_response())
}

/// Safari plays no sound or video without this. Several ranges, a malformed one, or one of an older file get the whole.
fn in_range(bytes: Bytes, tag: &str, request: &HeaderMap) -> Response {
    let range = request.get(header::RANGE).filter(|_| request.get(header::IF_RANGE).is_none_or(|known| known == tag));
    let range = range.and_then(|range| {
        http_range_header::parse_range_header(range.to_str().ok().filter(|text| !text.contains(','))?).ok()
    });
    let (Some(range), size) = (range, bytes.len()) else {
        return bytes.into_response();
    };
    match range.validate(size as u64).ok().and_then(|mut ranges| ranges.pop()) {
        Some(range) if *range.end() < size as u64 => {
            let (first, last) = (*range.start() as usize, *range.end() as usize);
            let place = [(header::CONTENT_RANGE, format!("bytes {first}-{last}/{size}"))];
            (StatusCode::PARTIAL_CONTENT, place, bytes.slice(first..=last)).into_response()
        }
        _ => (StatusCode::RANGE_NOT_SATISFIABLE, [(header::CONTENT_RANGE, format!("bytes */{size}"))]).into_response(),
    }
}

async fn find(
    server: &Server,
    name: &str,
    visitor: Address,
    path: &str,
    request: &Parts,
) -> Result<Response, ApiError> {
    let missing = |text| Ok((StatusCode::NOT_FOUND, text).into_response());
    let output = match names::build(&server.models.vault, name) {
        Some(build) => server.store.build(&build).await?.map(|(_, output)| output),
        None => server.store.preview_output(name).await?,
    };
    let Some(output) = output else {
        return missing("There is no app at this address.\n");
    };
    // The visitor comes first, so that one who is refused uses up nothing of the others' share.
    server.rates.take(Scope::VisitorRequests, &format!("{name} {visitor}"))?;
    server.rates.take(Scope::AppRequests, &name)?;
    if path == bridge::PATH {
        return Ok(bridge::script(&server.config));
    }
    let site = server.files.tree(&output).await?;
    let index = format!("{path}/index.html").trim_start_matches('/').to_owned();
    if site.get(&index).is_some() && !request.uri.path().ends_with('/') {
        // The page's relative links need the slash. A relative target cannot lead to another host.
        let folder = request.uri.path().rsplit('/').next().unwrap_or_default();
        let query = request.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        return Ok(Redirect::temporary(&format!("./{folder}/{query}")).into_response());
    }
    // A browser asks for HTML only when it loads a page, so a missing script is never answered with one.
    let is_page = accepts(&request.headers, "text/html");
    let is_hashed = HASHED.iter().any(|folder| path.starts_with(folder));
    let is_route = is_page || !is_hashed && mime_guess::from_path(path).is_empty();
    for candidate in [path, &index, &format!("{path}.html")].into_iter().chain(is_route.then_some("index.html")) {
        if let Some(entry) = site.get(candidate) {
            return file_response(server, candidate, &entry.hash, is_page, &request.headers).await;
        }
    }
    // A tab that was opened before the latest build still asks for its own chunks.
    if is_hashed {
        for output in server.store.recent_preview_outputs(name, limits::OLD_BUILDS).await? {
            if let Some(entry) = server.files.tree(&output).await?.get(path) {
                return file_response(server, path, &entry.hash, false, &request.headers).await;
            }
        }
    }
    missing("There is no such file in this app.\n")
}

/// Without slashes at its ends; empty for the root.
fn decode(path: &str) -> Option<String> {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
    let trimmed = decoded.trim_matches('/');
    match ProjectPath::new(trimmed) {
        Ok(path) => Some(path.to_string()),
        Err(PathError::Parent | PathError::Character) => None,
        // No file has such a name, but a client-side route may.
        Err(PathError::NoFile | PathError::TooLong | PathError::Absolute) => Some(trimmed.to_owned()),
    }
}

pub fn content_type(path: &str) -> String {
    match mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream") {
        "application/javascript" => "text/javascript; charset=utf-8".to_owned(),
        text if text.starts_with("text/") => format!("{text}; charset=utf-8"),
        other => other.to_owned(),
    }
}
