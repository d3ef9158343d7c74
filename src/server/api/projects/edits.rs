//! Saving a file by hand, which is a run of kind `edit`.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;

use crate::files::Entry;
use crate::limits;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{Digest, ProjectId};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Run, RunInput, Source};
use crate::protocol::team::Access;
use crate::queue::Request;
use crate::server::api::runs::start;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, RawBody, idempotency};
use crate::server::state::ServerState;
use crate::store::Precondition;
use crate::toolchain::Template;

/// Save a file as a new version, and build it. `If-Match` with the file's ETag, or `If-None-Match: *`, guards against a newer one.
#[utoipa::path(put, path = "/projects/{id}/files/{*path}", params(("id" = String, Path), ("path" = String, Path)),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 202, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn put_file(
    State(server): ServerState,
    caller: Caller,
    Path((id, path)): Path<(ProjectId, String)>,
    headers: HeaderMap,
    RawBody(bytes): RawBody<{ limits::FILE_BYTES as usize }>,
) -> Result<Response, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let path = ProjectPath::new(&path).map_err(ApiError::invalid)?;
    if Template::stored(&project.template).is_none_or(|template| template.protects(&path)) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "protected_file",
            "this file belongs to the toolchain, and cannot be changed",
        ));
    }

    let head = server.files.tree(&project.tree).await?;
    head.make_room(&path, bytes.len() as u64)
        .map_err(ApiError::invalid)?;
    let precondition = match conditions_hold(&headers, head.get(path.as_str())) {
        None => Precondition::None,
        Some(true) => Precondition::HeldAt(project.tree),
        Some(false) => Precondition::Failed,
    };

    let content = Digest::of(&bytes);
    let idempotency = idempotency(&headers, &(&id, &path, &content))?;
    let input = RunInput::new(format!("Edited {path}"), Source::Edit { path, content });

    start::run(
        &server,
        &caller,
        Request {
            precondition,
            ..Request::new(id, input, idempotency)
        },
        vec![bytes],
        &headers,
    )
    .await
}

/// None if the request sets no condition.
fn conditions_hold(headers: &HeaderMap, current: Option<&Entry>) -> Option<bool> {
    let names_it = |name| {
        let tags = headers.get(name)?.to_str().unwrap_or_default().split(',');
        let mut tags = tags.map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"'));
        Some(current.is_some_and(|entry| tags.any(|tag| tag == "*" || tag == entry.hash.as_str())))
    };
    [
        names_it(header::IF_MATCH),
        names_it(header::IF_NONE_MATCH).map(|named| !named),
    ]
    .into_iter()
    .flatten()
    .reduce(|a, b| a && b)
}
