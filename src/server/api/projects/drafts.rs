//! What an editor can do with files that are not previewed: drop a kept draft, show it anyway, or build the head again.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;

use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::ProjectId;
use crate::protocol::runs::{NewBuildRun, Run, RunInput, Source};
use crate::protocol::team::Access;
use crate::queue::Request;
use crate::server::api::runs::start;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, idempotency};
use crate::server::state::ServerState;

/// Throw away the draft that a failed or stopped run left, if there is one.
#[utoipa::path(delete, path = "/projects/{id}/draft", params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn drop_draft(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Edit).await?;
    server.store.drop_draft(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Make the kept draft a version and preview it, whatever its checks say. The run fails only if it does not build.
#[utoipa::path(post, path = "/projects/{id}/draft/show", params(("id" = String, Path)),
    responses((status = 202, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn show_draft(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let key = idempotency(&headers, &(&id, "show"))?;

    // A repeated request finds the draft gone, and must still get its first run.
    if project.draft.is_none() && !start::is_repeated(&server, &caller, key.as_ref()).await? {
        return Err(ApiError::new(
            StatusCode::CONFLICT,
            "no_draft",
            "the project has no kept draft",
        ));
    }

    let input = RunInput::new("Show the draft anyway".to_owned(), Source::ShowDraft);
    start::run(
        &server,
        &caller,
        Request::new(id, input, key),
        Vec::new(),
        &headers,
    )
    .await
}

/// Check and build the head version again, and preview it.
#[utoipa::path(post, path = "/projects/{id}/builds", params(("id" = String, Path)), request_body = NewBuildRun,
    responses((status = 202, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn rebuild(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    JsonBody(NewBuildRun { anyway }): JsonBody<NewBuildRun>,
) -> Result<Response, ApiError> {
    let version = super::versions::chosen(
        &server,
        &caller.project(&server, &id, Access::Edit).await?,
        None,
    )
    .await?
    .number;

    let key = idempotency(&headers, &(&id, anyway))?;
    let words = if anyway {
        format!("Show version {version} anyway")
    } else {
        format!("Build version {version} again")
    };

    start::run(
        &server,
        &caller,
        Request::new(id, RunInput::new(words, Source::Rebuild { anyway }), key),
        Vec::new(),
        &headers,
    )
    .await
}
