//! Responds with a stored file: its type, its ETag, a range of it, or a compressed form.

use std::ops::Range;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_range_header::{ParsedRanges, parse_range_header};

use super::error::ApiError;
use crate::files::{Encoding, Entry, Files};
use crate::protocol::ids::Digest;

/// Responds with a file's `bytes`, or the range of them that was asked for. `tag` is their ETag,
/// without quotes. They are not even read for a client that has them already.
pub async fn serve_bytes(
    path: &str,
    tag: &str,
    request: &HeaderMap,
    bytes: impl Future<Output = Result<Bytes, ApiError>>,
) -> Result<Response, ApiError> {
    let etag = format!("\"{tag}\"");
    if let Some(response) = not_modified(request, &etag) {
        return Ok(response);
    }

    let bytes = bytes.await?;
    let body = serve_range(request, &etag, bytes.len(), |range| {
        bytes.slice(range).into()
    });

    let headers = [
        (header::ETAG, etag),
        (header::CONTENT_TYPE, content_type(path)),
    ];
    Ok((headers, body).into_response())
}

/// Returns the response for a client that has the file with this ETag already, if it does.
pub fn not_modified(request: &HeaderMap, etag: &str) -> Option<Response> {
    let is_cached = list_items(request, header::IF_NONE_MATCH)
        .map(|cached| cached.trim_start_matches("W/"))
        .any(|cached| cached == etag || cached == "*");
    is_cached.then(|| (StatusCode::NOT_MODIFIED, [(header::ETAG, etag)]).into_response())
}

/// Responds with a stored file as it is.
pub async fn serve_uncompressed(
    files: &Files,
    path: &str,
    hash: &Digest,
    request: &HeaderMap,
) -> Result<Response, ApiError> {
    let bytes = async { Ok(files.get_cached(hash).await?) };
    serve_bytes(path, hash.as_str(), request, bytes).await
}

/// Responds with a stored file, compressed if the client accepts that and it is worthwhile. A range
/// is always one of the uncompressed bytes.
pub async fn serve_compressed(
    files: &Files,
    path: &str,
    entry: &Entry,
    request: &HeaderMap,
) -> Result<Response, ApiError> {
    let may_compress =
        Encoding::is_worthwhile(path, entry.size) && !request.contains_key(header::RANGE);
    let encoding = match preferred_encoding(request) {
        Some(encoding) if may_compress => encoding,
        _ => return serve_uncompressed(files, path, &entry.hash, request).await,
    };

    let tag = format!("{}-{}", entry.hash.as_str(), encoding.name());
    let bytes = async { Ok(files.get_compressed(entry, encoding).await?) };
    let response = serve_bytes(path, &tag, request, bytes).await?;

    Ok(([(header::CONTENT_ENCODING, encoding.name())], response).into_response())
}

/// Returns the encoding that `Accept-Encoding` weighs highest, and brotli among equals.
pub fn preferred_encoding(request: &HeaderMap) -> Option<Encoding> {
    let weight_of = |encoding: Encoding| {
        encoding_weight(request, encoding.name())
            .or_else(|| encoding_weight(request, "*"))
            .unwrap_or(0.0)
    };
    let brotli = weight_of(Encoding::Brotli);
    let gzip = weight_of(Encoding::Gzip);

    if brotli > 0.0 && brotli >= gzip {
        Some(Encoding::Brotli)
    } else if gzip > 0.0 {
        Some(Encoding::Gzip)
    } else {
        None
    }
}

/// Returns the `q` value that `Accept-Encoding` gives a name, if it lists the name.
fn encoding_weight(request: &HeaderMap, wanted: &str) -> Option<f32> {
    for item in list_items(request, header::ACCEPT_ENCODING) {
        let (name, parameter) = item.split_once(';').unwrap_or((item, "q=1"));
        if name.trim().eq_ignore_ascii_case(wanted)
            && let Some(weight) = parameter.trim().get("q=".len()..)
            && let Ok(weight) = weight.parse()
        {
            return Some(weight);
        }
    }

    None
}

/// Returns the items of a header that is a comma-separated list.
fn list_items(request: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    request
        .get_all(name)
        .into_iter()
        .filter_map(|list| list.to_str().ok())
        .flat_map(|list| list.split(','))
        .map(str::trim)
}

/// Returns the one range that a request asks for. Safari plays no sound or video without ranges.
///
/// A request for several ranges, a malformed one, or one of an older file gets the whole file.
fn requested_range(request: &HeaderMap, etag: &str) -> Option<ParsedRanges> {
    let range = request.get(header::RANGE)?.to_str().ok()?;
    let is_for_older_file = request
        .get(header::IF_RANGE)
        .is_some_and(|cached| cached != etag);
    if is_for_older_file || range.contains(',') {
        return None;
    }

    parse_range_header(range).ok()
}

/// Responds with the range that was asked for of a file of `size` bytes, or with all of it. `read`
/// gives the bytes of a range.
pub fn serve_range(
    request: &HeaderMap,
    etag: &str,
    size: usize,
    read: impl FnOnce(Range<usize>) -> Body,
) -> Response {
    let headers = |length: usize| {
        [
            (header::ACCEPT_RANGES, "bytes".to_owned()),
            (header::CONTENT_LENGTH, length.to_string()),
        ]
    };
    let Some(requested) = requested_range(request, etag) else {
        return (headers(size), read(0..size)).into_response();
    };

    match requested.validate(size as u64).as_deref() {
        Ok([range]) if *range.end() < size as u64 => {
            let first = *range.start() as usize;
            let last = *range.end() as usize;
            let place = [(
                header::CONTENT_RANGE,
                format!("bytes {first}-{last}/{size}"),
            )];
            let body = read(first..last + 1);
            (
                StatusCode::PARTIAL_CONTENT,
                place,
                headers(last + 1 - first),
                body,
            )
                .into_response()
        }
        _ => {
            let place = [(header::CONTENT_RANGE, format!("bytes */{size}"))];
            (StatusCode::RANGE_NOT_SATISFIABLE, place, headers(0)).into_response()
        }
    }
}

/// Returns the `Content-Type` for a file's name. Text is declared to be UTF-8.
pub fn content_type(path: &str) -> String {
    // Next.js takes a page's payload only with this type.
    if path.ends_with(".rsc") {
        return "text/x-component".to_owned();
    }

    match mime_guess::from_path(path).first_raw() {
        Some("application/javascript") => "text/javascript; charset=utf-8".to_owned(),
        Some(text) if text.starts_with("text/") => format!("{text}; charset=utf-8"),
        Some(other) => other.to_owned(),
        None => "application/octet-stream".to_owned(),
    }
}
