//! Serves the web app's files, which `build.rs` embeds in the binary.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, File, include_dir};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::http::error::ApiError;
use super::http::files::{content_type, preferred_encoding};
use super::state::ServerState;
use crate::config::Config;
use crate::files::{Effort, Encoding};

static FILES: Dir<'static> = include_dir!("$OUT_DIR/web");

/// Each file's compressed forms, made when they are first asked for. Nothing is ever evicted, since
/// the embedded files bound its size.
static COMPRESSED: LazyLock<Mutex<CompressedFiles>> = LazyLock::new(Mutex::default);

type CompressedFiles = HashMap<(&'static Path, Encoding), Arc<OnceCell<Bytes>>>;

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
        && Encoding::is_worthwhile(path, file.contents().len() as u64)
    {
        let content_encoding = [(header::CONTENT_ENCODING, encoding.name())];
        return Ok((headers, content_encoding, compressed(file, encoding).await).into_response());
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

/// Returns a file's compressed form. Requests that come while it is being made wait for it.
async fn compressed(file: &'static File<'static>, encoding: Encoding) -> Bytes {
    let key = (file.path(), encoding);
    let cell = COMPRESSED.lock().entry(key).or_default().clone();

    let compress = || encoding.compress(Bytes::from_static(file.contents()), Effort::Thorough);
    cell.get_or_init(compress).await.clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_file_is_compressed_only_once() {
        let file = FILES.get_file("index.html").unwrap();

        let (first, concurrent) = tokio::join!(
            compressed(file, Encoding::Brotli),
            compressed(file, Encoding::Brotli)
        );
        let later = compressed(file, Encoding::Brotli).await;

        assert_eq!([concurrent.as_ptr(), later.as_ptr()], [first.as_ptr(); 2]);
    }
}
