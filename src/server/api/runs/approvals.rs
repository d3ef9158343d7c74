//! Deciding on the quote that a run waits for.

use axum::Json;
use axum::extract::State;

use super::manage;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::billing::Decision;
use crate::protocol::ids::RunId;
use crate::protocol::runs::Run;
use crate::protocol::team::Access;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path};
use crate::server::state::{Server, ServerState};

type Decided = Result<Json<Run>, ApiError>;
type Given = Result<JsonBody<Decision>, ApiError>;

/// Let a waiting run spend what it has quoted. For whoever started it, who pays, and for the project's owner.
#[utoipa::path(post, path = "/runs/{id}/approve", params(("id" = String, Path)), request_body = Decision,
    responses((status = 200, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn approve_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
    given: Given,
) -> Decided {
    decide(&server, &caller, &id, given, true).await
}

/// Turn the quote down. The run goes on without its pictures and sounds, or ends if it had asked for more budget.
#[utoipa::path(post, path = "/runs/{id}/decline", params(("id" = String, Path)), request_body = Decision,
    responses((status = 200, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn decline_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
    given: Given,
) -> Decided {
    decide(&server, &caller, &id, given, false).await
}

async fn decide(
    server: &Server,
    caller: &Caller,
    id: &RunId,
    given: Given,
    approved: bool,
) -> Decided {
    let run = caller.run(server, id, Access::Edit).await?;
    if run.user != caller.user.id {
        caller.run(server, id, Access::Owner).await?;
    }

    // A run that was opened on its own gives no right to change its project.
    if let Some(project) = &run.project {
        caller.project(server, project, Access::Edit).await?;
    }

    server.queue.decide(id, given?.0.quote_id, approved).await?;
    manage::describe(server, &caller.viewer(), id).await
}
