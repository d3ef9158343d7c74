//! The route that saves a file by hand, which is a run of kind `edit`.

use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;

use crate::files::Entry;
use crate::limits;
use crate::protocol::ids::{Digest, ProjectId};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Run, RunInput, RunSource};
use crate::protocol::team::Access;
use crate::queue::RunRequest;
use crate::server::api::common::admission::{admit_with_blobs, respond_with_run};
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, RawBody, idempotency_key};
use crate::server::state::ServerState;
use crate::store::Precondition;
use crate::toolchain::Template;

/// Save a file as a new version, and build it.
///
/// To avoid overwriting a newer file, send `If-Match` with the file's ETag, or `If-None-Match: *`.
#[utoipa::path(
    put, path = "/projects/{id}/files/{*path}",
    params(("id" = String, Path), ("path" = String, Path)),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 202, body = Run)),
)]
pub async fn put_file(
    State(server): ServerState,
    caller: Caller,
    Path((id, path)): Path<(ProjectId, String)>,
    headers: HeaderMap,
    RawBody(bytes): RawBody<{ limits::FILE_BYTES as usize }>,
) -> Result<Response, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let path = ProjectPath::new(&path).map_err(ApiError::invalid)?;
    if Template::find(&project.template).is_none_or(|template| template.protects(&path)) {
        let message = "this file belongs to the toolchain, and cannot be changed";
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "protected_file",
            message,
        ));
    }

    let head = server.files.tree(&project.tree).await?;
    head.check_room_for(&path, bytes.len() as u64)
        .map_err(ApiError::invalid)?;
    let precondition = evaluate_conditions(&headers, head.get(path.as_str()), project.tree);

    let content = Digest::of(&bytes);
    let idempotency = idempotency_key(&headers, &(&id, &path, &content))?;
    let input = RunInput::new(format!("Edited {path}"), RunSource::Edit { path, content });
    let request = RunRequest {
        precondition,
        ..RunRequest::new(id, input, idempotency)
    };

    let run = admit_with_blobs(&server, &caller, request, vec![bytes]).await?;
    respond_with_run(&server, &caller, run, &headers).await
}

/// Evaluates `If-Match` and `If-None-Match` against the file as it is in the tree `head`.
fn evaluate_conditions(headers: &HeaderMap, file: Option<&Entry>, head: Digest) -> Precondition {
    let if_match = headers.get(header::IF_MATCH);
    let if_none_match = headers.get(header::IF_NONE_MATCH);
    if if_match.is_none() && if_none_match.is_none() {
        return Precondition::None;
    }

    if if_match.is_none_or(|tags| matches_file(tags, file))
        && if_none_match.is_none_or(|tags| !matches_file(tags, file))
    {
        Precondition::HeldAt(head)
    } else {
        Precondition::Failed
    }
}

/// Returns whether the file exists, and one of a header's ETags is its own or `*`.
fn matches_file(tags: &HeaderValue, file: Option<&Entry>) -> bool {
    let Some(file) = file else {
        return false;
    };

    tags.to_str()
        .unwrap_or_default()
        .split(',')
        .map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"'))
        .any(|tag| tag == "*" || tag == file.hash.as_str())
}
