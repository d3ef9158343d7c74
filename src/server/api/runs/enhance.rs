//! Improving a prompt, which is a short run with no project.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use futures_util::TryStreamExt;

use super::{manage, messages, start};
use crate::limits;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{RunId, Seq};
use crate::protocol::log::{Body, State as StepState, Status};
use crate::protocol::runs::{Enhancement, NewEnhancement, RunInput, Source};
use crate::queue::Request;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, idempotency};
use crate::server::http::rate_limit::Scope;
use crate::server::state::{Server, ServerState};
use crate::store::{Precondition, StoreError};

/// Have a model rewrite a rough prompt into a fuller one. It answers when the model has.
#[utoipa::path(post, path = "/enhance", request_body = NewEnhancement,
    responses((status = 200, body = Enhancement), (status = "default", body = ErrorAnswer)))]
pub async fn enhance_prompt(
    State(server): ServerState,
    caller: Caller,
    headers: HeaderMap,
    JsonBody(new): JsonBody<NewEnhancement>,
) -> Result<Json<Enhancement>, ApiError> {
    messages::check_content(&new.content)?;
    if new.content.len() > limits::ENHANCED_BYTES {
        return Err(ApiError::too_large("the prompt", limits::ENHANCED_BYTES)
            .hint("One of that length can be sent as it is.")
            .field("content"));
    }

    let idempotency = idempotency(&headers, &new)?;
    let model = server
        .models
        .choose(&caller.user.id, new.model.as_deref())
        .await?;
    let budget = server.config.budgets.chosen_default();
    start::afford(&server, &caller, &model, budget, idempotency.as_ref()).await?;
    let input = RunInput {
        budget,
        ..RunInput::new(new.content, Source::Enhance(model))
    };

    let request = Request {
        project: None,
        input,
        idempotency,
        precondition: Precondition::None,
    };

    start::count(
        &server,
        &caller,
        &[Scope::Enhancements],
        request.idempotency.as_ref(),
    )
    .await?;

    let id = server.queue.admit(caller.actor(), request).await?;
    let waiting =
        tokio::time::timeout(limits::ENHANCE_TIME + limits::HEARTBEAT, said(&server, &id));
    let content = match server.stop.run_until_cancelled(waiting).await {
        Some(Ok(content)) => content,
        late => {
            server.queue.cancel(&id).await?;
            let why = if late.is_some() {
                "no worker improved the prompt in time"
            } else {
                "the server is shutting down"
            };

            return Err(
                ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", why)
                    .hint("Try again in a moment."),
            );
        }
    };

    let Json(run) = manage::describe(&server, &caller.viewer(), &id).await?;
    if run.status != Status::Succeeded {
        let why = run.error.as_deref().unwrap_or("it was cancelled");
        return Err(ApiError::new(
            StatusCode::BAD_GATEWAY,
            run.reason.as_deref().unwrap_or("model_error"),
            why,
        ));
    }

    Ok(Json(Enhancement {
        content: content?,
        run,
    }))
}

/// The text of the run's last attempt, once it has ended.
async fn said(server: &Server, run: &RunId) -> Result<String, StoreError> {
    let mut batches = std::pin::pin!(server.events.follow(run.into(), Seq(0)));
    let mut said = String::new();

    while let Some(batch) = batches.try_next().await? {
        for event in batch.iter().filter_map(|event| event.typed()) {
            match event.body {
                Body::Text { text } => said.push_str(&text),
                Body::Step(step) if step.state == StepState::Running => said.clear(),
                _ => {}
            }
        }
    }

    Ok(said)
}
