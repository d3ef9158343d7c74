//! The WebSocket on which a client follows many runs at once.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};
use tokio_stream::StreamMap;
use utoipa::ToSchema;

use super::events::LoggedEvent;
use crate::limits;
use crate::protocol::ids::{RunId, Seq};
use crate::protocol::log::StoredEvent;
use crate::protocol::text::to_json;
use crate::server::auth::access::AccessRecheck;
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::state::{Server, ServerState};
use crate::store::StoreError;

const MAX_REQUEST_BYTES: usize = 4096;

#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum LiveRequest {
    /// Send this run's events after the seq `after`. It replaces an earlier request for the run.
    Follow {
        run: RunId,
        #[serde(default)]
        after: Seq,
    },
    Unfollow {
        run: RunId,
    },
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum LiveMessage {
    /// The run's next events, in order.
    Events {
        run: RunId,
        events: Vec<LoggedEvent>,
    },
    /// No more events will come for the run: it has ended, or was deleted.
    End { run: RunId },
    /// The run is not followed, for the reason in `code`: `not_found` or `too_many_runs`.
    Refused { run: RunId, code: &'static str },
    /// Sent when nothing else has been sent for 15 seconds.
    Heartbeat,
}

/// What a followed run's stream yields.
enum Update {
    Events(Result<Arc<[StoredEvent]>, StoreError>),
    End,
}

type FollowedRuns = StreamMap<RunId, BoxStream<'static, Update>>;

/// Follow many runs on one WebSocket.
///
/// The client sends `LiveRequest`s and gets `LiveMessage`s, as JSON text.
#[utoipa::path(get, path = "/live", responses((status = 101)))]
pub async fn follow_runs(
    State(server): ServerState,
    viewer: Viewer,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    let upgrade = upgrade.map_err(|rejection| {
        let reason = rejection.body_text();
        ApiError::invalid(format!("this route is a WebSocket: {reason}"))
    })?;

    let response = upgrade
        .max_message_size(MAX_REQUEST_BYTES)
        .max_frame_size(MAX_REQUEST_BYTES)
        .read_buffer_size(MAX_REQUEST_BYTES)
        .on_upgrade(async move |mut socket| {
            let serving = serve_socket(&server, &viewer, &mut socket);
            server.stop.run_until_cancelled(serving).await;
            let _ = socket.send(Message::Close(None)).await;
        });
    Ok(response)
}

/// Serves a socket until the client leaves. A run is read only as fast as the socket takes it.
///
/// It also returns on any error or loss of access. That needs no explanation, since the client then
/// resumes each run from its own cursor.
async fn serve_socket(server: &Server, viewer: &Viewer, socket: &mut WebSocket) -> Option<()> {
    let mut followed = FollowedRuns::new();
    let mut recheck = AccessRecheck::new(&server.bus);
    let mut heartbeat_due = Instant::now() + limits::HEARTBEAT_INTERVAL;

    loop {
        let outgoing = tokio::select! {
            () = recheck.next() => {
                let runs = followed.keys().cloned().collect();
                if !still_has_access(server, viewer, runs).await.ok()? {
                    return None;
                }
                continue;
            }
            received = socket.recv() => {
                let request = match received?.ok()? {
                    Message::Text(text) => serde_json::from_str(&text).ok()?,
                    Message::Ping(_) | Message::Pong(_) => continue,
                    Message::Binary(_) | Message::Close(_) => return None,
                };
                match apply_request(server, viewer, &mut followed, request).await.ok()? {
                    Some(refusal) => to_json(&refusal),
                    None => continue,
                }
            }
            Some((run, update)) = followed.next() => match update {
                Update::Events(events) => events_message(run, &events.ok()?),
                Update::End => to_json(&LiveMessage::End { run }),
            },
            () = sleep_until(heartbeat_due) => to_json(&LiveMessage::Heartbeat),
        };

        socket.send(Message::text(outgoing)).await.ok()?;
        heartbeat_due = Instant::now() + limits::HEARTBEAT_INTERVAL;
    }
}

/// Returns whether the viewer's credential is still valid, and still opens all of `runs`.
async fn still_has_access(
    server: &Server,
    viewer: &Viewer,
    runs: Vec<RunId>,
) -> Result<bool, StoreError> {
    let Some(identity) = viewer.credential.identify(server).await? else {
        return Ok(false);
    };

    for run in runs {
        if identity.find_run(&server.store, &run).await?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Follows or unfollows a run. Returns the refusal to send, if the run cannot be followed.
async fn apply_request(
    server: &Server,
    viewer: &Viewer,
    followed: &mut FollowedRuns,
    request: LiveRequest,
) -> Result<Option<LiveMessage>, StoreError> {
    let (LiveRequest::Follow { run, .. } | LiveRequest::Unfollow { run }) = &request;
    followed.remove(run);
    let LiveRequest::Follow { run, after } = request else {
        return Ok(None);
    };

    if followed.len() >= limits::FOLLOWED_RUNS {
        let code = "too_many_runs";
        return Ok(Some(LiveMessage::Refused { run, code }));
    }

    // PostgreSQL cannot compare text that holds a NUL.
    let identity = &viewer.identity;
    if run.as_str().contains('\0') || identity.find_run(&server.store, &run).await?.is_none() {
        let code = "not_found";
        return Ok(Some(LiveMessage::Refused { run, code }));
    }

    let batches = server.events.follow((&run).into(), after.max(Seq(0)));
    let updates = batches
        .map(Update::Events)
        .chain(stream::iter([Update::End]));
    followed.insert(run, updates.boxed());

    Ok(None)
}

/// Writes a [`LiveMessage::Events`]. The stored events are spliced in as text, so that their
/// numbers and escapes keep their spelling.
fn events_message(run: RunId, events: &[StoredEvent]) -> String {
    let empty = to_json(&LiveMessage::Events {
        run,
        events: Vec::new(),
    });
    let start = empty.trim_end_matches("[]}");

    format!("{start}{}}}", StoredEvent::to_wire_list(events))
}
