//! Starting runs: from a message for a model, or from a recording.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::start;
use crate::limits;
use crate::meter::ModelError;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{Digest, ProjectId, RunId};
use crate::protocol::runs::{
    Attachment, ImageError, NewImage, NewMessage, Recording, Run, RunInput, Source,
};
use crate::protocol::team::Access;
use crate::queue::Request;
use crate::server::api::billing::credits;
use crate::server::api::models;
use crate::server::api::team::account;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{self, Path, RawBody, idempotency};
use crate::server::http::rate_limit::Scope;
use crate::server::state::{Server, ServerState};

/// Ask the agent for something. With `Accept: text/event-stream`, the answer is the run's stream.
#[utoipa::path(post, path = "/projects/{id}/messages", params(("id" = String, Path)), request_body = NewMessage, responses(
    (status = 202, body = Run), (status = 200, body = String, content_type = "text/event-stream"), (status = "default", body = ErrorAnswer)))]
pub async fn send_message(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    RawBody(body): RawBody<{ limits::MESSAGE_BODY_BYTES }>,
) -> Result<Response, ApiError> {
    let sent = match admit(&server, &caller, id, read(&body), &headers).await {
        Ok(run) => start::answer(&server, &caller, run, &headers).await,
        Err(refusal) => Err(refusal),
    };

    let Some(limit) = server.config.daily_runs() else {
        return sent;
    };

    // The run has been admitted or refused by now, and the answer must say which.
    let Ok(quota) = server.store.quota(&caller.user.id, Some(limit)).await else {
        return sent;
    };

    let mut left = account::quota_headers(&quota);
    if sent
        .as_ref()
        .is_err_and(|error| error.code() == "daily_quota")
    {
        // It replaces the refusal's own, so that the two headers agree to the second.
        left.insert(header::RETRY_AFTER, left["ratelimit-reset"].clone());
    }

    Ok((left, sent).into_response())
}

fn read(body: &[u8]) -> Result<NewMessage, ApiError> {
    let message: NewMessage = extract::json(body)?;
    if message.images.as_ref().is_none_or(Vec::is_empty) && body.len() > limits::JSON_BODY_BYTES {
        return Err(ApiError::too_large(
            "the request's body",
            limits::JSON_BODY_BYTES,
        ));
    }

    Ok(message)
}

/// Makes the run for a message. Only a caller who may edit the project is told that it could not be read.
pub async fn admit(
    server: &Server,
    caller: &Caller,
    id: ProjectId,
    message: Result<NewMessage, ApiError>,
    headers: &HeaderMap,
) -> Result<RunId, ApiError> {
    let project = caller.project(server, &id, Access::Edit).await?;
    let message = message?;
    let images = message.images.as_deref().unwrap_or_default();
    check_content(&message.content)?;
    let key = idempotency(headers, &(&id, &message))?;
    let asked = credits::budget(server, message.budget_usd)?;
    let user = &caller.user.id;
    let budgets = &server.config.budgets;
    let (source, budget) =
        match models::builder(server, message.builder.clone().or(project.builder))? {
            None => (
                Source::Model(server.models.choose(user, message.model.as_deref()).await?),
                asked.or(budgets.chosen_default()),
            ),
            Some(id) => {
                let named = message.model.as_deref().or(server
                    .config
                    .builders
                    .get(&id)
                    .and_then(|agent| agent.model.as_deref()));
                let model = match server.models.choose(user, named).await {
                    Err(ModelError::None | ModelError::NoDefault) if named.is_none() => None,
                    chosen => Some(chosen?),
                };

                (
                    Source::Builder { id, model },
                    asked.or(Some(budgets.default_budget())),
                )
            }
        };

    if let Source::Model(model)
    | Source::Builder {
        model: Some(model), ..
    } = &source
    {
        start::afford(server, caller, model, budget, key.as_ref()).await?;
    }

    let (images, blobs): (Vec<_>, _) = decode(images)?.into_iter().unzip();
    let scopes = if images.is_empty() {
        &[Scope::Messages][..]
    } else {
        &[Scope::Messages, Scope::Uploads]
    };
    start::count(server, caller, scopes, key.as_ref()).await?;
    let input = RunInput {
        images,
        budget,
        new_conversation: message.new_conversation,
        ..RunInput::new(message.content, source)
    };

    start::admit(server, caller, Request::new(id, input, key), blobs).await
}

fn decode(images: &[NewImage]) -> Result<Vec<(Attachment, Bytes)>, ApiError> {
    if images.len() > limits::IMAGES_PER_MESSAGE {
        return Err(ApiError::invalid(format!(
            "a message takes {} images at most",
            limits::IMAGES_PER_MESSAGE
        ))
        .field("images"));
    }

    let decode = |(index, image): (usize, &NewImage)| {
        image
            .decode()
            .map(|(attachment, bytes)| (attachment, bytes.into()))
            .map_err(|error| {
                let (status, code) = match error {
                    ImageError::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
                    _ => (StatusCode::BAD_REQUEST, "bad_image"),
                };
                ApiError::new(status, code, format!("image {} {error}", index + 1))
                    .field(format!("images[{index}]"))
            })
    };

    images.iter().enumerate().map(decode).collect()
}

/// Feed a recording's replies through the parser, the sandbox and the build. No model is called.
#[utoipa::path(post, path = "/projects/{id}/replays", params(("id" = String, Path)),
    request_body(content = String, content_type = "application/jsonl"), responses(
    (status = 202, body = Run), (status = 200, body = String, content_type = "text/event-stream"), (status = "default", body = ErrorAnswer)))]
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
    let key = idempotency(&headers, &(&id, &digest))?;
    start::count(&server, &caller, &[Scope::Messages], key.as_ref()).await?;
    let input = RunInput::new(recording.header.prompt, Source::Recording(digest));

    start::run(
        &server,
        &caller,
        Request::new(id, input, key),
        vec![lines.into()],
        &headers,
    )
    .await
}

/// The bundled example, as a recording for the template `vite-react`. Its reply is scripted.
#[utoipa::path(get, path = "/example",
    responses((status = 200, body = String, content_type = "application/jsonl"), (status = "default", body = ErrorAnswer)))]
pub async fn get_example(_: Caller) -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "application/jsonl")],
        crate::agent::example().to_lines(),
    )
}

pub fn check_content(content: &str) -> Result<(), ApiError> {
    match content.len() {
        _ if content.trim().is_empty() => Err(ApiError::invalid(
            "the message is empty; say what to build or change",
        )),
        length if length > limits::MESSAGE_BYTES => {
            Err(ApiError::too_large("the message", limits::MESSAGE_BYTES))
        }
        _ => Ok(()),
    }
    .map_err(|error| error.field("content"))
}
