//! The routes that `useChat` of Vercel's AI SDK calls.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{messages, stream};
use crate::limits;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{ProjectId, RunId, Seq};
use crate::protocol::runs::{NewImage, NewMessage};
use crate::server::api::runs::chat_stream::Chat;
use crate::server::auth::caller::{Caller, Credential, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{self, Path, RawBody};
use crate::server::http::sse;
use crate::server::state::{Server, ServerState};
use crate::store::RunFilter;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatRequest {
    /// Only the last one of the user's is read: the server keeps the conversation.
    #[schema(min_items = 1)]
    messages: Vec<ChatMessage>,
    /// These three are as in a message, and come from the transport's `body`.
    model: Option<String>,
    budget_usd: Option<f64>,
    builder: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct ChatMessage {
    role: String,
    parts: Vec<ChatPart>,
}

/// A `text`, or a `file` whose `url` is an image's `data:` URL. Others are passed over.
#[derive(Deserialize, ToSchema)]
struct ChatPart {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    url: Option<String>,
    filename: Option<String>,
}

/// Ask the agent for something, and get the run as a UI message stream of Vercel's AI SDK.
#[utoipa::path(post, path = "/projects/{id}/chat", params(("id" = String, Path)), request_body = ChatRequest,
    responses((status = 200, body = String, content_type = "text/event-stream"), (status = "default", body = ErrorAnswer)))]
pub async fn send_chat(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    RawBody(body): RawBody<{ limits::MESSAGE_BODY_BYTES }>,
) -> Result<Response, ApiError> {
    let run = messages::admit(&server, &caller, id, last_message(&body), &headers).await?;
    Ok(respond(&server, caller.credential, run))
}

fn last_message(body: &[u8]) -> Result<NewMessage, ApiError> {
    let ChatRequest {
        messages,
        model,
        budget_usd,
        builder,
    } = extract::json(body)?;
    let last = messages.into_iter().rfind(|message| message.role == "user");
    let parts = last
        .ok_or_else(|| ApiError::invalid("none of the messages is the user's").field("messages"))?
        .parts;
    let texts = parts
        .iter()
        .filter(|part| part.kind == "text")
        .filter_map(|part| part.text.as_deref());
    let content = Vec::from_iter(texts).join("\n\n");
    let files = parts.into_iter().filter(|part| part.kind == "file");
    let images = files.map(|part| NewImage::Named {
        name: part.filename,
        data: part.url.unwrap_or_default(),
    });

    Ok(NewMessage {
        content,
        model,
        images: Some(images.collect()),
        budget_usd,
        builder,
        new_conversation: false,
    })
}

/// The project's active run from its start, as a UI message stream. `chat` is the SDK's own id, and may be anything.
#[utoipa::path(get, path = "/projects/{id}/chat/{chat}/stream", params(("id" = String, Path), ("chat" = String, Path)), responses(
    (status = 200, body = String, content_type = "text/event-stream"), (status = 204, description = "No run is active"),
    (status = "default", body = ErrorAnswer)))]
pub async fn resume_chat(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, _)): Path<(ProjectId, String)>,
) -> Result<Response, ApiError> {
    viewer.project(&server, &id).await?;
    let newest = server
        .store
        .runs(
            None,
            &RunFilter {
                project: Some(&id),
                ..RunFilter::default()
            },
            1,
        )
        .await?
        .pop();
    Ok(
        match newest.filter(|run| !run.summary.status.is_terminal()) {
            Some(run) => respond(&server, viewer.credential, run.id),
            None => StatusCode::NO_CONTENT.into_response(),
        },
    )
}

/// Any run from its start, as a UI message stream.
#[utoipa::path(get, path = "/runs/{id}/chat", params(("id" = String, Path)),
    responses((status = 200, body = String, content_type = "text/event-stream"), (status = "default", body = ErrorAnswer)))]
pub async fn get_chat(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Response, ApiError> {
    viewer.run(&server, &id).await?;
    Ok(respond(&server, viewer.credential, id))
}

fn respond(server: &Arc<Server>, credential: Credential, run: RunId) -> Response {
    let mut chat = Chat::new(&run);
    let batches = sse::until_fault(server.events.follow((&run).into(), Seq(0)));
    let frames = batches.map(move |batch| chat.tell(&batch).into());

    (
        [("x-vercel-ai-ui-message-stream", "v1")],
        stream::stream_frames(server, credential, run, frames),
    )
        .into_response()
}
