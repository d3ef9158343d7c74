//! Routes for files that the preview does not show: drop a kept draft, show it anyway, or build the
//! head version again.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;

use crate::protocol::ids::ProjectId;
use crate::protocol::runs::{NewBuildRun, Run, RunInput, RunSource};
use crate::protocol::team::Access;
use crate::queue::RunRequest;
use crate::server::api::common::admission::{is_repeated, start_run};
use crate::server::api::common::projects::find_version_or_head;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, idempotency_key};
use crate::server::state::ServerState;

/// Discard the draft that a failed or stopped run left, if there is one.
#[utoipa::path(
    delete, path = "/projects/{id}/draft",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn drop_draft(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Edit).await?;
    server.store.drop_draft(&id).await?;

    Ok(StatusCode::NO_CONTENT)
}

/// Make the kept draft a version and preview it, whatever its checks say.
///
/// The run fails only if the draft does not build.
#[utoipa::path(
    post, path = "/projects/{id}/draft/show",
    params(("id" = String, Path)),
    responses((status = 202, body = Run)),
)]
pub async fn show_draft(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let idempotency = idempotency_key(&headers, &(&id, "show"))?;

    // A repeated request finds the draft gone, and must still get its first run.
    if project.draft.is_none() && !is_repeated(&server, &caller, idempotency.as_ref()).await? {
        return Err(ApiError::conflict(
            "no_draft",
            "the project has no kept draft",
        ));
    }

    let input = RunInput::new("Show the draft anyway".to_owned(), RunSource::ShowDraft);
    let request = RunRequest::new(id, input, idempotency);
    start_run(&server, &caller, request, &headers).await
}

/// Check and build the head version again, and preview it.
#[utoipa::path(
    post, path = "/projects/{id}/builds",
    operation_id = "rebuild",
    params(("id" = String, Path)),
    request_body = NewBuildRun,
    responses((status = 202, body = Run)),
)]
pub async fn rebuild_head(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    JsonBody(NewBuildRun { anyway }): JsonBody<NewBuildRun>,
) -> Result<Response, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let version = find_version_or_head(&server, &project, None).await?.number;
    let idempotency = idempotency_key(&headers, &(&id, anyway))?;

    let run_name = if anyway {
        format!("Show version {version} anyway")
    } else {
        format!("Build version {version} again")
    };
    let input = RunInput::new(run_name, RunSource::Rebuild { anyway });
    let request = RunRequest::new(id, input, idempotency);
    start_run(&server, &caller, request, &headers).await
}
