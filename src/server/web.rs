//! The web app's files, which `build.rs` made.

use axum::extract::State;
use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};

use super::http::error::ApiError;
use super::http::files;
use super::state::ServerState;

static FILES: Dir<'static> = include_dir!("$OUT_DIR/web");

/// First segments that are the server's own, now or later, and never a screen's.
const RESERVED: [&str; 6] = ["api", "assets", "llm", "metrics", "readyz", "rt"];

/// Any other path is a screen, which the app's own router finds.
pub async fn serve(
    State(server): ServerState,
    method: Method,
    uri: Uri,
) -> Result<Response, ApiError> {
    let path = uri.path().trim_start_matches('/');
    // The handoff to an app passes through this screen inside the editor's frame.
    let (ancestors, framing) = if path == "open" {
        ("'self'", "SAMEORIGIN")
    } else {
        ("'none'", "DENY")
    };

    let is_screen =
        !RESERVED.contains(&path.split('/').next().unwrap_or_default()) && !path.contains('.');
    let path = if is_screen { "index.html" } else { path };
    let file = FILES
        .get_file(path)
        .filter(|_| matches!(method, Method::GET | Method::HEAD))
        .ok_or_else(|| ApiError::not_found("route"))?;

    // CodeMirror and Radix write style elements. No script runs but our own files.
    let policy = format!(
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-src 'self' {}; frame-ancestors {ancestors}; base-uri 'none'; form-action 'self'; object-src 'none'",
        server.config.apps_source()
    );
    let cache = if path.starts_with("assets/") {
        "public, max-age=31536000, immutable"
    } else {
        "no-cache"
    };

    let headers = [
        (header::CONTENT_TYPE, files::content_type(path)),
        (header::CACHE_CONTROL, cache.to_owned()),
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_FRAME_OPTIONS, framing.to_owned()),
        (header::REFERRER_POLICY, "same-origin".to_owned()),
    ];
    Ok((headers, file.contents()).into_response())
}
