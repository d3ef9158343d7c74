//! The routes that `useChat` of Vercel's AI SDK calls.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde::Deserialize;
use utoipa::ToSchema;

use super::chat_stream::ChatEncoder;
use super::messages::admit_message;
use crate::limits;
use crate::protocol::ids::{ProjectId, RunId, Seq};
use crate::protocol::models::Effort;
use crate::protocol::runs::{NewFile, NewImage, NewMessage};
use crate::server::api::common::stream::stream_frames;
use crate::server::auth::caller::{Caller, Credential, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, RawBody, parse_json};
use crate::server::http::sse;
use crate::server::state::{Server, ServerState};
use crate::store::RunFilter;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatRequest {
    /// Only the user's last message is read, because the server keeps the conversation.
    #[schema(min_items = 1)]
    messages: Vec<ChatMessage>,
    /// This and the fields below are as in `NewMessage`. Set them in the transport's `body`.
    model: Option<String>,
    effort: Option<Effort>,
    budget_usd: Option<f64>,
    builder: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct ChatMessage {
    role: String,
    parts: Vec<ChatPart>,
}

/// A `text` part, or a `file` part whose `url` is an image's `data:` URL. Others are ignored.
#[derive(Deserialize, ToSchema)]
struct ChatPart {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    url: Option<String>,
    filename: Option<String>,
}

/// Ask the agent for something, and get the run as a UI message stream of Vercel's AI SDK.
#[utoipa::path(
    post, path = "/projects/{id}/chat",
    params(("id" = String, Path)),
    request_body = ChatRequest,
    responses((status = 200, body = String, content_type = "text/event-stream")),
)]
pub async fn send_chat(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    RawBody(body): RawBody<{ limits::MESSAGE_BODY_BYTES }>,
) -> Result<Response, ApiError> {
    let message = parse_last_message(&body);
    let run = admit_message(&server, &caller, id, message, &headers).await?;

    Ok(stream_chat(&server, caller.credential, run))
}

/// Get a project's active run from its start, as a UI message stream.
///
/// `chat` is the SDK's own id, and may be anything.
#[utoipa::path(
    get, path = "/projects/{id}/chat/{chat}/stream",
    params(("id" = String, Path), ("chat" = String, Path)),
    responses(
        (status = 200, body = String, content_type = "text/event-stream"),
        (status = 204, description = "No run is active"),
    ),
)]
pub async fn resume_chat(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, _chat)): Path<(ProjectId, String)>,
) -> Result<Response, ApiError> {
    viewer.project(&server, &id).await?;
    let filter = RunFilter {
        project: Some(&id),
        ..RunFilter::default()
    };

    match server.store.runs(None, &filter, 1).await?.pop() {
        Some(newest) if !newest.summary.status.is_terminal() => {
            Ok(stream_chat(&server, viewer.credential, newest.id))
        }
        _ => Ok(StatusCode::NO_CONTENT.into_response()),
    }
}

/// Get any run from its start, as a UI message stream.
#[utoipa::path(
    get, path = "/runs/{id}/chat",
    params(("id" = String, Path)),
    responses((status = 200, body = String, content_type = "text/event-stream")),
)]
pub async fn get_chat(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Response, ApiError> {
    viewer.run(&server, &id).await?;

    Ok(stream_chat(&server, viewer.credential, id))
}

/// Converts the user's last message in a [`ChatRequest`] to a message of our own.
fn parse_last_message(body: &[u8]) -> Result<NewMessage, ApiError> {
    let request: ChatRequest = parse_json(body)?;
    let mut messages = request.messages.into_iter();
    let Some(last) = messages.rfind(|message| message.role == "user") else {
        return Err(ApiError::invalid("none of the messages is the user's").field("messages"));
    };

    let mut texts = Vec::new();
    let mut images = Vec::new();
    let mut files = Vec::new();
    for part in last.parts {
        let media_type = part
            .url
            .as_deref()
            .and_then(|url| url.strip_prefix("data:"));
        let is_image = media_type.is_none_or(|media_type| media_type.starts_with("image/"));

        match part.kind.as_str() {
            "text" => texts.extend(part.text),
            "file" if !is_image => files.push(NewFile {
                name: part
                    .filename
                    .unwrap_or_else(|| format!("file-{}", files.len() + 1)),
                data: part.url.unwrap_or_default(),
            }),
            "file" => images.push(NewImage::Named {
                name: part.filename,
                data: part.url.unwrap_or_default(),
            }),
            _ => {}
        }
    }

    Ok(NewMessage {
        content: texts.join("\n\n"),
        model: request.model,
        effort: request.effort,
        images: Some(images),
        files: (!files.is_empty()).then_some(files),
        budget_usd: request.budget_usd,
        builder: request.builder,
        new_conversation: false,
    })
}

fn stream_chat(server: &Arc<Server>, credential: Credential, run: RunId) -> Response {
    let mut encoder = ChatEncoder::new(&run);
    let batches = sse::until_error(server.events.follow((&run).into(), Seq(0)));
    let frames = batches.map(move |batch| encoder.encode(&batch).into());

    let headers = [("x-vercel-ai-ui-message-stream", "v1")];
    (headers, stream_frames(server, credential, run, frames)).into_response()
}
