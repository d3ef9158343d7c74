//! The route that improves a prompt, which is a short run with no project.

use std::pin::pin;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use futures_util::TryStreamExt;

use super::messages::check_content;
use crate::limits;
use crate::protocol::ids::{RunId, Seq};
use crate::protocol::log::{EventBody, State as StepState, Status, StoredEvent};
use crate::protocol::runs::{Enhancement, NewEnhancement, RunInput, RunSource};
use crate::queue::RunRequest;
use crate::server::api::common::admission::{check_funds, check_rate_limits};
use crate::server::api::common::runs::describe_run;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, idempotency_key};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{Precondition, StoreError};

/// Have a model rewrite a rough prompt into a fuller one. The response waits for the model.
#[utoipa::path(
    post, path = "/enhance",
    request_body = NewEnhancement,
    responses((status = 200, body = Enhancement)),
)]
pub async fn enhance_prompt(
    State(server): ServerState,
    caller: Caller,
    headers: HeaderMap,
    JsonBody(body): JsonBody<NewEnhancement>,
) -> Result<Json<Enhancement>, ApiError> {
    let id = admit_enhancement(&server, &caller, &headers, body).await?;

    let timeout = limits::ENHANCE_TIMEOUT + limits::HEARTBEAT_INTERVAL;
    let reply = tokio::time::timeout(timeout, wait_for_reply(&server, &id));
    let content = match server.stop.run_until_cancelled(reply).await {
        Some(Ok(content)) => content,
        Some(Err(_)) => {
            return give_up(&server, &id, "no worker improved the prompt in time").await;
        }
        None => return give_up(&server, &id, "the server is shutting down").await,
    };

    let run = describe_run(&server, &caller.viewer(), &id).await?;
    if run.status != Status::Succeeded {
        let code = run.reason.as_deref().unwrap_or("model_error");
        let message = run.error.as_deref().unwrap_or("it was cancelled");
        return Err(ApiError::new(StatusCode::BAD_GATEWAY, code, message));
    }

    Ok(Json(Enhancement {
        content: content?,
        run,
    }))
}

async fn admit_enhancement(
    server: &Server,
    caller: &Caller,
    headers: &HeaderMap,
    body: NewEnhancement,
) -> Result<RunId, ApiError> {
    check_content(&body.content)?;
    if body.content.len() > limits::ENHANCE_PROMPT_BYTES {
        return Err(
            ApiError::too_large("the prompt", limits::ENHANCE_PROMPT_BYTES)
                .hint("One of that length can be sent as it is.")
                .field("content"),
        );
    }

    let idempotency = idempotency_key(headers, &body)?;
    let model = server
        .models
        .choose(&caller.user.id, body.model.as_deref())
        .await?;
    let budget = server.config.budgets.explicit_default();
    check_funds(server, caller, &model, budget, idempotency.as_ref()).await?;
    check_rate_limits(
        server,
        caller,
        &[RateScope::Enhancements],
        idempotency.as_ref(),
    )
    .await?;

    let request = RunRequest {
        project: None,
        input: RunInput {
            budget,
            ..RunInput::new(body.content, RunSource::Enhance(model))
        },
        idempotency,
        precondition: Precondition::None,
    };
    Ok(server.queue.admit(caller.actor(), request).await?)
}

/// Waits for the run to end, and returns the text of its last attempt.
async fn wait_for_reply(server: &Server, run: &RunId) -> Result<String, StoreError> {
    let mut batches = pin!(server.events.follow(run.into(), Seq(0)));
    let mut reply = String::new();

    while let Some(batch) = batches.try_next().await? {
        for event in batch.iter().filter_map(StoredEvent::parse) {
            match event.body {
                EventBody::Text { text } => reply.push_str(&text),
                EventBody::Step(step) if step.state == StepState::Running => reply.clear(),
                _ => {}
            }
        }
    }

    Ok(reply)
}

/// Cancels a run that nobody will wait for any longer, and fails the request.
async fn give_up<T>(server: &Server, run: &RunId, reason: &str) -> Result<T, ApiError> {
    server.queue.cancel(run).await?;

    Err(ApiError::unavailable(reason).hint("Try again in a moment."))
}
