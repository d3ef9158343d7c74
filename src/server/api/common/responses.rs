//! Responses that several features send: to a deletion, and with a user's file.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::files::Tree;
use crate::protocol::ids::Digest;
use crate::server::http::error::ApiError;
use crate::server::http::files;
use crate::server::state::Server;

/// These are sent as text, because the table of media types takes `.ts` for video.
const SOURCE_EXTENSIONS: [&str; 5] = [".ts", ".tsx", ".jsx", ".mts", ".cts"];

/// Returns the status of a deletion: 204 if there was a `resource` to delete, and 404 otherwise.
pub fn deletion_status(found: bool, resource: &str) -> Result<StatusCode, ApiError> {
    if found {
        Ok(StatusCode::NO_CONTENT)
    } else {
        Err(ApiError::not_found(resource))
    }
}

/// Serves the file at `path` in a tree, as [`serve_user_file`] does.
pub async fn serve_tree_file(
    server: &Server,
    tree: &Tree,
    path: &str,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    let entry = tree.get(path).ok_or_else(|| ApiError::not_found("file"))?;
    serve_user_file(server, path, &entry.hash, headers).await
}

/// Serves a stored file in a sandbox and, unless it is a picture, as an attachment. An app's bytes
/// must never run on the product's origin.
pub async fn serve_user_file(
    server: &Server,
    path: &str,
    hash: &Digest,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    let disposition = match mime_guess::from_path(path).first_raw() {
        Some("image/png" | "image/jpeg" | "image/webp") => "inline",
        _ => "attachment",
    };
    let protections = [
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; frame-ancestors 'none'",
        ),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CACHE_CONTROL, "private, no-cache"),
    ];
    let is_source = SOURCE_EXTENSIONS.iter().any(|end| path.ends_with(end));
    let content_type = is_source.then_some([(header::CONTENT_TYPE, "text/plain; charset=utf-8")]);

    let file = files::serve_uncompressed(&server.files, path, hash, headers).await?;
    Ok((protections, content_type, file).into_response())
}
