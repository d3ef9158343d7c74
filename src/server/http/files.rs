//! Answers with a stored file: its type, its ETag, a range of it, or a compressed form.

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::error::ApiError;
use crate::files::{Encoding, Entry, Files};
use crate::protocol::ids::Digest;

/// `bytes` are not read for a client that has them. `tag` names them.
pub async fn respond(
    path: &str,
    tag: &str,
    request: &HeaderMap,
    bytes: impl Future<Output = Result<Bytes, ApiError>>,
) -> Result<Response, ApiError> {
    let tag = format!("\"{tag}\"");
    let mut known =
        listed(request, header::IF_NONE_MATCH).map(|known| known.trim_start_matches("W/"));
    if known.any(|known| known == tag || known == "*") {
        return Ok((StatusCode::NOT_MODIFIED, [(header::ETAG, tag)]).into_response());
    }

    let body = in_range(bytes.await?, &tag, request);
    let headers = [
        (header::ETAG, tag),
        (header::CONTENT_TYPE, content_type(path)),
        (header::ACCEPT_RANGES, "bytes".into()),
    ];
    Ok((headers, body).into_response())
}

pub async fn plain(
    files: &Files,
    path: &str,
    hash: &Digest,
    request: &HeaderMap,
) -> Result<Response, ApiError> {
    respond(path, hash.as_str(), request, async {
        Ok(files.served(hash).await?)
    })
    .await
}

/// A range is always one of the plain bytes.
pub async fn compressed(
    files: &Files,
    path: &str,
    entry: &Entry,
    request: &HeaderMap,
) -> Result<Response, ApiError> {
    let wanted = encoding(request)
        .filter(|_| Encoding::suits(path, entry) && !request.contains_key(header::RANGE));
    let Some(encoding) = wanted else {
        return plain(files, path, &entry.hash, request).await;
    };

    let tag = format!("{}-{}", entry.hash.as_str(), encoding.name());
    let response = respond(path, &tag, request, async {
        Ok(files.encoded(entry, encoding).await?)
    })
    .await?;
    Ok(([(header::CONTENT_ENCODING, encoding.name())], response).into_response())
}

/// The one that the client weighs highest, and brotli among equals.
fn encoding(request: &HeaderMap) -> Option<Encoding> {
    let weight = |wanted: &str| {
        listed(request, header::ACCEPT_ENCODING).find_map(|item| {
            let (name, weight) = item.split_once(';').unwrap_or((item, "q=1"));
            name.trim()
                .eq_ignore_ascii_case(wanted)
                .then(|| weight.trim().get(2..)?.parse::<f32>().ok())?
        })
    };

    let offers = [Encoding::Gzip, Encoding::Brotli]
        .map(|one| (one, weight(one.name()).or(weight("*")).unwrap_or(0.0)));
    offers
        .into_iter()
        .filter(|offer| offer.1 > 0.0)
        .max_by(|one, other| one.1.total_cmp(&other.1))
        .map(|offer| offer.0)
}

fn listed(request: &HeaderMap, name: header::HeaderName) -> impl Iterator<Item = &str> {
    request
        .get_all(name)
        .into_iter()
        .filter_map(|list| list.to_str().ok())
        .flat_map(|list| list.split(','))
        .map(str::trim)
}

/// Safari plays no sound or video without this. Several ranges, a malformed one, or one of an older file get the whole.
fn in_range(bytes: Bytes, tag: &str, request: &HeaderMap) -> Response {
    let range = request.get(header::RANGE).filter(|_| {
        request
            .get(header::IF_RANGE)
            .is_none_or(|known| known == tag)
    });
    let range = range.and_then(|range| {
        http_range_header::parse_range_header(
            range.to_str().ok().filter(|text| !text.contains(','))?,
        )
        .ok()
    });
    let (Some(range), size) = (range, bytes.len()) else {
        return bytes.into_response();
    };

    match range
        .validate(size as u64)
        .ok()
        .and_then(|mut ranges| ranges.pop())
    {
        Some(range) if *range.end() < size as u64 => {
            let first = *range.start() as usize;
            let last = *range.end() as usize;
            let place = [(
                header::CONTENT_RANGE,
                format!("bytes {first}-{last}/{size}"),
            )];

            (
                StatusCode::PARTIAL_CONTENT,
                place,
                bytes.slice(first..=last),
            )
                .into_response()
        }
        _ => (
            StatusCode::RANGE_NOT_SATISFIABLE,
            [(header::CONTENT_RANGE, format!("bytes */{size}"))],
        )
            .into_response(),
    }
}

pub fn content_type(path: &str) -> String {
    match mime_guess::from_path(path)
        .first_raw()
        .unwrap_or("application/octet-stream")
    {
        "application/javascript" => "text/javascript; charset=utf-8".to_owned(),
        text if text.starts_with("text/") => format!("{text}; charset=utf-8"),
        other => other.to_owned(),
    }
}
