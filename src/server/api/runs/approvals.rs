//! Routes that approve or decline the quote that a run is waiting on.

use axum::Json;
use axum::extract::State;

use crate::protocol::billing::Decision;
use crate::protocol::ids::RunId;
use crate::protocol::runs::Run;
use crate::protocol::team::Access;
use crate::server::api::common::runs::describe_run;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path};
use crate::server::state::{Server, ServerState};

/// Let a waiting run spend what it has quoted.
///
/// The member who started the run, and who pays for it, can approve. So can the project's owner.
#[utoipa::path(
    post, path = "/runs/{id}/approve",
    params(("id" = String, Path)),
    request_body = Decision,
    responses((status = 200, body = Run)),
)]
pub async fn approve_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
    decision: DeferredJson<Decision>,
) -> Result<Json<Run>, ApiError> {
    require_right_to_decide(&server, &caller, &id).await?;
    let JsonBody(decision) = decision?;

    server
        .queue
        .decide_quote(caller.actor(), &id, decision.quote_id, true)
        .await?;

    Ok(Json(describe_run(&server, &caller.viewer(), &id).await?))
}

/// Decline a waiting run's quote.
///
/// The run goes on without its pictures and sounds, or ends if it had asked for more budget.
#[utoipa::path(
    post, path = "/runs/{id}/decline",
    params(("id" = String, Path)),
    request_body = Decision,
    responses((status = 200, body = Run)),
)]
pub async fn decline_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
    decision: DeferredJson<Decision>,
) -> Result<Json<Run>, ApiError> {
    require_right_to_decide(&server, &caller, &id).await?;
    let JsonBody(decision) = decision?;

    server
        .queue
        .decide_quote(caller.actor(), &id, decision.quote_id, false)
        .await?;

    Ok(Json(describe_run(&server, &caller.viewer(), &id).await?))
}

/// Refuses anyone but the run's owner and the member who started it.
async fn require_right_to_decide(
    server: &Server,
    caller: &Caller,
    id: &RunId,
) -> Result<(), ApiError> {
    let run = caller.run(server, id, Access::Edit).await?;
    if run.user != caller.user.id {
        caller.run(server, id, Access::Owner).await?;
    }

    // A run that was opened on its own gives no right to change its project.
    if let Some(project) = &run.project {
        caller.project(server, project, Access::Edit).await?;
    }

    Ok(())
}
