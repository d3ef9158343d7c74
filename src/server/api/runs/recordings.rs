//! Routes that record a run's replies, and replay a recording.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};

use super::messages::check_content;
use crate::protocol::ids::{Digest, ProjectId, RunId};
use crate::protocol::runs::{Recording, Run, RunInput, RunSource};
use crate::protocol::team::Access;
use crate::queue::RunRequest;
use crate::server::api::common::admission::{
    admit_with_blobs, check_rate_limits, respond_with_run,
};
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, RawBody, idempotency_key};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::ServerState;
use crate::toolchain::Template;
use crate::{agent, limits};

const CONTENT_TYPE: &str = "application/jsonl";

/// Get a run's replies, as a recording that can be replayed.
#[utoipa::path(
    get, path = "/runs/{id}/recording",
    params(("id" = String, Path)),
    responses((status = 200, body = String, content_type = "application/jsonl")),
)]
pub async fn get_recording(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Response, ApiError> {
    let run = viewer.run(&server, &id).await?.run;
    let Some(project) = &run.project else {
        return Err(ApiError::not_found("project"));
    };
    let project = viewer.project(&server, project).await?;
    let Some(template) = Template::find(&project.template) else {
        return Err(ApiError::not_found("template"));
    };

    let recording = agent::record(&server.store, &server.files, &run, template).await?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], recording).into_response())
}

/// Get the bundled example, as a recording for the template `vite-react`. Its reply is scripted.
#[utoipa::path(
    get, path = "/example",
    responses((status = 200, body = String, content_type = "application/jsonl")),
)]
pub async fn get_example(_: Caller) -> impl IntoResponse {
    let recording = agent::example().to_lines();
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], recording)
}

/// Feed a recording's replies through the parser, the sandbox and the build. No model is called.
#[utoipa::path(
    post, path = "/projects/{id}/replays",
    params(("id" = String, Path)),
    request_body(content = String, content_type = "application/jsonl"),
    responses(
        (status = 202, body = Run),
        (status = 200, body = String, content_type = "text/event-stream"),
    ),
)]
pub async fn start_replay(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    RawBody(body): RawBody<{ limits::RECORDING_BYTES }>,
) -> Result<Response, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let recording = Recording::parse(&body)?;
    check_content(&recording.header.prompt)?;
    if recording.header.template != project.template {
        return Err(ApiError::invalid(format!(
            "the recording is for another template than this project's, which is {}",
            project.template
        )));
    }

    let lines = recording.to_lines();
    let digest = Digest::of(&lines);
    let idempotency = idempotency_key(&headers, &(&id, &digest))?;
    check_rate_limits(
        &server,
        &caller,
        &[RateScope::Messages],
        idempotency.as_ref(),
    )
    .await?;

    let input = RunInput::new(recording.header.prompt, RunSource::Recording(digest));
    let request = RunRequest::new(id, input, idempotency);
    let run = admit_with_blobs(&server, &caller, request, vec![lines.into()]).await?;

    respond_with_run(&server, &caller, run, &headers).await
}
