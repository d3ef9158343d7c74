//! The HTTP side of documents' files, for an app's own routes and its owner's.
//!
//! A file is whatever a visitor uploaded, and is served on an origin that holds other visitors'
//! passes. So a browser is only ever told a type that it cannot run.

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::apps::{DataPermissions, StoredFile};
use crate::protocol::data::{DownloadParams, FileInfo, UploadParams};
use crate::server::http::error::ApiError;
use crate::server::http::files::{not_modified, serve_range};

const PDF: &str = "application/pdf";

/// The types that a browser may show. Any other file is a download of no particular type.
const SHOWN_TYPES: [&str; 16] = [
    "image/png",
    "image/jpeg",
    "image/gif",
    "image/webp",
    "image/avif",
    "image/bmp",
    "audio/mpeg",
    "audio/m4a",
    "audio/ogg",
    "audio/wav",
    "video/mp4",
    "video/webm",
    "video/ogg",
    "video/quicktime",
    "text/plain",
    PDF,
];

/// Stores a request's body as a file.
pub async fn upload(
    permissions: &DataPermissions,
    params: UploadParams,
    body: Body,
) -> Result<Response, ApiError> {
    let size = body.size_hint().exact();
    let file = permissions
        .upload_file(&params.name, size, body.into_data_stream())
        .await?;
    Ok((StatusCode::CREATED, Json(file)).into_response())
}

/// Responds with a file, or the range of it that was asked for.
pub fn download(file: StoredFile, params: DownloadParams, request: &HeaderMap) -> Response {
    let FileInfo {
        id,
        name,
        size,
        r#type,
    } = file.info.clone();
    let etag = format!("\"{id}\"");
    // A cache asks again each time, so a lost right ends at once.
    let caching = [(header::CACHE_CONTROL, "private, no-cache")];
    if let Some(response) = not_modified(request, &etag) {
        return (caching, response).into_response();
    }

    let is_shown = SHOWN_TYPES.contains(&r#type.as_str());
    let content_type = match r#type.as_str() {
        "text/plain" => "text/plain; charset=utf-8",
        shown if is_shown => shown,
        _ => "application/octet-stream",
    };
    let disposition = if is_shown && params.download.is_none() {
        "inline"
    } else {
        "attachment"
    };
    let encoded_name = utf8_percent_encode(&name, NON_ALPHANUMERIC)
        .to_string()
        .replace("%2E", ".");

    // Browsers show no PDF in a sandbox, and their players load no sound or video there.
    let policy = if r#type == PDF || r#type.starts_with("audio/") || r#type.starts_with("video/") {
        "script-src 'none'"
    } else {
        "default-src 'none'; style-src 'unsafe-inline'; sandbox"
    };

    let body = serve_range(request, &etag, size as usize, |range| {
        Body::from_stream(file.read(range))
    });
    let headers = [
        (header::ETAG, etag),
        (header::CONTENT_TYPE, content_type.to_owned()),
        (
            header::CONTENT_DISPOSITION,
            format!("{disposition}; filename*=UTF-8''{encoded_name}"),
        ),
        (header::CONTENT_SECURITY_POLICY, policy.to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ];
    (caching, headers, body).into_response()
}
