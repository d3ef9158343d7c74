//! Routes that read a run's log: as events, or as a transcript.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::ids::{ChannelId, RunId, Seq};
use crate::protocol::log::{Event, StoredEvent, Transcript};
use crate::protocol::text::to_json;
use crate::server::api::common::stream::stream_events;
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query, accepts, event_cursor};
use crate::server::state::ServerState;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventParams {
    /// The seq of the last event that the caller has. `Last-Event-ID` takes precedence.
    #[param(value_type = Option<usize>)]
    after: Option<u64>,
    /// The `next` of the previous page.
    #[param(value_type = Option<usize>)]
    cursor: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TranscriptParams {
    /// A step's id. Without it, the transcript has what belongs to no step: the run's own log.
    step: Option<String>,
}

/// An event of a run's log. Any release may add types and fields, so skip those you do not know.
#[derive(Serialize, ToSchema)]
pub struct LoggedEvent {
    seq: Seq,
    at: i64,
    #[serde(flatten)]
    event: Event,
}

/// Get a run's events, oldest first.
///
/// The response is a stream that closes after the terminal event or, with
/// `Accept: application/json`, a page.
#[utoipa::path(
    get, path = "/runs/{id}/events",
    params(("id" = String, Path), EventParams),
    responses(
        (status = 200, content(
            (String = "text/event-stream"),
            (Page<LoggedEvent> = "application/json"),
        )),
        (status = 204, description = "The stream was asked for from past the terminal event"),
    ),
)]
pub async fn get_events(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
    Query(params): Query<EventParams>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    viewer.run(&server, &id).await?;
    let after = event_cursor(&headers, params.cursor.or(params.after))?.unwrap_or_default();
    let Some(channel) = server.store.channel(&ChannelId::from(&id)).await? else {
        return Err(ApiError::not_found("run"));
    };

    if accepts(&headers, "text/event-stream") || !accepts(&headers, "application/json") {
        if channel.closed && after >= channel.head {
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        return Ok(stream_events(&server, viewer.credential, id, after));
    }

    let events = server
        .store
        .events(&channel.id, after, limits::EVENT_PAGE)
        .await?;
    let next = match events.last() {
        Some(last) if last.seq < channel.head => Some(last.seq.0.to_string()),
        _ => None,
    };

    // The events are never parsed, so that their numbers and escapes keep their spelling.
    let items = StoredEvent::to_wire_list(&events);
    let body = format!(r#"{{"items":{items},"next":{}}}"#, to_json(&next));
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

/// Get a transcript as it stands, with each attempt marked.
///
/// To stay under its cap it keeps the newest attempts, and is cut at a whole line.
#[utoipa::path(
    get, path = "/runs/{id}/transcript",
    params(("id" = String, Path), TranscriptParams),
    responses((status = 200, body = String, content_type = "text/plain")),
)]
pub async fn get_transcript(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
    Query(params): Query<TranscriptParams>,
) -> Result<Response, ApiError> {
    let run = viewer.run(&server, &id).await?.run;
    let cap_kb = match run.input.mirror_settings() {
        Some(mirrored) => mirrored.transcript_kb,
        None => limits::DEFAULT_TRANSCRIPT_KB,
    };
    let channel = ChannelId::from(&id);
    let head = match server.store.channel(&channel).await? {
        Some(channel) => channel.head,
        None => Seq(0),
    };

    let mut transcript = Transcript::new(params.step, cap_kb * 1024);
    let mut after = Seq(0);
    while after < head {
        let page = server
            .store
            .events(&channel, after, limits::EVENT_PAGE)
            .await?;
        for event in page.iter().filter_map(StoredEvent::parse) {
            transcript.apply(&event);
        }

        let Some(last) = page.last() else { break };
        after = last.seq;
    }

    let text = transcript
        .finish()
        .ok_or_else(|| ApiError::not_found("step"))?;
    let headers = [
        (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, "sandbox"),
    ];
    Ok((headers, text).into_response())
}
