//! Serves the web app's files, which `build.rs` embeds in the binary.

use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};

use super::http::error::ApiError;
use super::http::files::{content_type, preferred_encoding};
use super::state::ServerState;
use crate::config::Config;

/// The built files. Beside each text file are its compressed forms, named after their encodings.
static FILES: Dir<'static> = include_dir!("$OUT_DIR/web");

/// First path segments that are the server's own, now or later, and never a screen's.
const RESERVED_SEGMENTS: [&str; 6] = ["api", "assets", "llm", "metrics", "readyz", "rt"];

/// Serves one of the web app's files. The path of a screen gets `index.html`, whose script routes
/// it.
pub async fn serve(
    State(server): ServerState,
    method: Method,
    uri: Uri,
    request_headers: HeaderMap,
) -> Result<Response, ApiError> {
    let requested = uri.path().trim_start_matches('/');
    let path = if is_screen(requested) {
        "index.html"
    } else {
        requested
    };
    let file = match FILES.get_file(path) {
        Some(file) if matches!(method, Method::GET | Method::HEAD) => file,
        _ => return Err(ApiError::not_found("route")),
    };

    // The handoff to an app passes through this screen, inside the editor's frame.
    let (frame_ancestors, frame_options) = match requested {
        "open" => ("'self'", "SAMEORIGIN"),
        _ => ("'none'", "DENY"),
    };
    let cache_control = if path.starts_with("assets/") {
        "public, max-age=31536000, immutable"
    } else {
        "no-cache"
    };
    let policy = content_security_policy(&server.config, frame_ancestors);
    let headers = [
        (header::CONTENT_TYPE, content_type(path)),
        (header::CACHE_CONTROL, cache_control.to_owned()),
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_FRAME_OPTIONS, frame_options.to_owned()),
        (header::REFERRER_POLICY, "same-origin".to_owned()),
        (header::VARY, "Accept-Encoding".to_owned()),
    ];

    if let Some(encoding) = preferred_encoding(&request_headers)
        && let Some(compressed) = FILES.get_file(format!("{path}.{}", encoding.name()))
    {
        let content_encoding = [(header::CONTENT_ENCODING, encoding.name())];
        return Ok((headers, content_encoding, compressed.contents()).into_response());
    }
    Ok((headers, file.contents()).into_response())
}

fn is_screen(path: &str) -> bool {
    let first_segment = path.split('/').next().unwrap_or_default();
    !RESERVED_SEGMENTS.contains(&first_segment) && !path.contains('.')
}

/// No script runs but our own files. Inline styles are allowed because CodeMirror and Radix write
/// style elements.
fn content_security_policy(config: &Config, frame_ancestors: &str) -> String {
    format!(
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; \
         frame-src 'self' {}; frame-ancestors {frame_ancestors}; base-uri 'none'; \
         form-action 'self'; object-src 'none'",
        config.apps_source()
    )
}
