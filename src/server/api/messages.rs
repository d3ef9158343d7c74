//! Starting runs: from a message for a model, or from a recording.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::{projects, runs};
use crate::limits;
use crate::protocol::{
    Attachment, ErrorAnswer, ImageError, NewImage, NewMessage, ProjectId, Recording, Run, RunInput, Seq, Source,
};
use crate::queue::Request;
use crate::server::caller::Caller;
use crate::server::error::ApiError;
use crate::server::extract::{JsonBody, Path, RawBody, accepts, idempotency};
use crate::server::{Server, Shared, sse};

/// Ask the agent for something. With `Accept: text/event-stream`, the answer is the run's stream.
#[utoipa::path(post, path = "/projects/{id}/messages", params(("id" = String, Path)), request_body = NewMessage, responses(
    (status = 202, body = Run), (status = 200, body = String, content_type = "text/event-stream"), (status = "default", body = ErrorAnswer)))]
pub async fn send_message(
    State(server): Shared,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    JsonBody(message): JsonBody<NewMessage, { limits::MESSAGE_BODY_BYTES }>,
) -> Result<Response, ApiError> {
    projects::visible(&server, &caller, &id).await?;
    check_content(&message.content)?;
    if message.budget_usd.is_some() {
        let why = "this release does not take `budgetUsd`: it records spending, and cannot cap it";
        return Err(ApiError::new(StatusCode::BAD_REQUEST, "unsupported", why));
    }
    let key = idempotency(&headers, &(&id, &message))?;
    let source = Source::Model(server.models.choose(message.model.as_deref()).await?);
    let images = store_images(&server, message.images.unwrap_or_default()).await?;
    let input =
        RunInput { images, new_conversation: message.new_conversation, ..RunInput::new(message.content, source) };
    start(&server, &caller, Request::new(id, input, key), &headers).await
}

/// None is stored unless all are good.
async fn store_images(server: &Server, images: Vec<NewImage>) -> Result<Vec<Attachment>, ApiError> {
    if images.len() > limits::IMAGES_PER_MESSAGE {
        return Err(ApiError::invalid(format!("a message takes {} images at most", limits::IMAGES_PER_MESSAGE)));
    }
    let decode = |(number, image): (usize, &NewImage)| {
        image.decode().map_err(|error| match error {
            ImageError::TooLarge => {
                ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", format!("image {number} {error}"))
            }
            _ => ApiError::new(StatusCode::BAD_REQUEST, "bad_image", format!("image {number} {error}")),
        })
    };
    let mut attachments = Vec::new();
    for (attachment, bytes) in (1..).zip(&images).map(decode).collect::<Result<Vec<_>, _>>()? {
        server.files.put(bytes.into()).await?;
        attachments.push(attachment);
    }
    Ok(attachments)
}

/// Feed a recording's replies through the parser, the sandbox and the build. No model is called.
#[utoipa::path(post, path = "/projects/{id}/replays", params(("id" = String, Path)),
    request_body(content = String, content_type = "application/jsonl"), responses(
    (status = 202, body = Run), (status = 200, body = String, content_type = "text/event-stream"), (status = "default", body = ErrorAnswer)))]
pub async fn start_replay(
    State(server): Shared,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    RawBody(body): RawBody<{ limits::RECORDING_BYTES }>,
) -> Result<Response, ApiError> {
    let project = projects::visible(&server, &caller, &id).await?;
    let recording = Recording::parse(&body)?;
    check_content(&recording.header.prompt)?;
    if recording.header.template != project.template {
        return Err(ApiError::invalid(format!(
            "the recording is for another template than this project's, which is {}",
            project.template
        )));
    }
    let digest = server.files.put(recording.to_lines().into()).await?;
    let key = idempotency(&headers, &(&id, &digest))?;
    let input = RunInput::new(recording.header.prompt, Source::Recording(digest));
    start(&server, &caller, Request::new(id, input, key), &headers).await
}

/// The bundled example, as a recording for the template `vite-react`. Its reply is scripted.
#[utoipa::path(get, path = "/example",
    responses((status = 200, body = String, content_type = "application/jsonl"), (status = "default", body = ErrorAnswer)))]
pub async fn get_example(_: Caller) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/jsonl")], crate::agent::example().to_lines())
}

pub fn check_content(content: &str) -> Result<(), ApiError> {
    match content.len() {
        _ if content.trim().is_empty() => Err(ApiError::invalid("the message is empty; say what to build or change")),
        length if length > limits::MESSAGE_BYTES => Err(ApiError::too_large("the message", limits::MESSAGE_BYTES)),
        _ => Ok(()),
    }
}

pub async fn start(
    server: &Server,
    caller: &Caller,
    request: Request,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    let id = server.queue.admit(caller.0.id.clone(), request).await?;
    let location = [(header::LOCATION, format!("/api/v1/runs/{id}"))];
    if accepts(headers, "text/event-stream") {
        return Ok((location, sse::respond(server, (&id).into(), Seq(0))).into_response());
    }
    Ok((StatusCode::ACCEPTED, location, runs::describe(server, caller, &id).await?).into_response())
}
