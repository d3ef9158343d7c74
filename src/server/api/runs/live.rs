//! One WebSocket that follows many runs.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_stream::StreamMap;
use utoipa::ToSchema;

use super::manage::LoggedEvent;
use crate::limits;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{RunId, Seq};
use crate::protocol::log::StoredEvent;
use crate::protocol::text::to_json;
use crate::server::auth::access::AccessRecheck;
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::state::{Server, ServerState};
use crate::store::StoreError;

const REQUEST_BYTES: usize = 4096;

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
    /// No more will come for the run: it has ended, or was deleted.
    End { run: RunId },
    /// The run is not followed, for the reason in `code`: `not_found` or `too_many_runs`.
    Refused { run: RunId, code: &'static str },
    /// Sent when nothing else has been for 15 seconds.
    Heartbeat,
}

/// None marks the end of a run.
type Followed =
    StreamMap<RunId, BoxStream<'static, Option<Result<Arc<[StoredEvent]>, StoreError>>>>;

/// A WebSocket for many runs at once. The client sends `LiveRequest`s and gets `LiveMessage`s, as JSON text.
#[utoipa::path(get, path = "/live", responses((status = 101), (status = "default", body = ErrorAnswer)))]
pub async fn follow_runs(
    State(server): ServerState,
    viewer: Viewer,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    let upgrade = upgrade.map_err(|rejection| {
        ApiError::invalid(format!(
            "this route is a WebSocket: {}",
            rejection.body_text()
        ))
    })?;
    let upgrade = upgrade
        .max_message_size(REQUEST_BYTES)
        .max_frame_size(REQUEST_BYTES)
        .read_buffer_size(REQUEST_BYTES);
    Ok(upgrade.on_upgrade(async move |mut socket| {
        server
            .stop
            .run_until_cancelled(converse(&server, &viewer, &mut socket))
            .await;
        let _ = socket.send(Message::Close(None)).await;
    }))
}

/// Ends on any fault or lost right, since the client then resumes each run from its own cursor.
/// A run is read only as fast as the socket takes it.
async fn converse(server: &Server, viewer: &Viewer, socket: &mut WebSocket) -> Option<()> {
    let mut followed = Followed::new();
    let mut recheck = AccessRecheck::new(&server.bus);
    let mut quiet_since = Instant::now();

    loop {
        let answer = tokio::select! {
            () = recheck.next() => {
                let identity = viewer.credential.identify(server).await.ok()??;
                for run in followed.keys().cloned().collect::<Vec<_>>() {
                    identity.find_run(&server.store, &run).await.ok()??;
                }
                continue;
            }
            received = socket.recv() => match received?.ok()? {
                Message::Text(text) => match obey(server, viewer, &mut followed, serde_json::from_str(&text).ok()?).await.ok()? {
                    Some(refusal) => to_json(&refusal),
                    None => continue,
                },
                Message::Ping(_) | Message::Pong(_) => continue,
                Message::Binary(_) | Message::Close(_) => return None,
            },
            Some((run, batch)) = followed.next() => match batch {
                Some(events) => {
                    let empty = to_json(&LiveMessage::Events { run, events: Vec::new() });
                    format!("{}{}}}", empty.strip_suffix("[]}")?, StoredEvent::wire_list(&events.ok()?))
                }
                None => to_json(&LiveMessage::End { run }),
            },
            () = tokio::time::sleep_until(quiet_since + limits::HEARTBEAT) => to_json(&LiveMessage::Heartbeat),
        };

        socket.send(Message::text(answer)).await.ok()?;
        quiet_since = Instant::now();
    }
}

async fn obey(
    server: &Server,
    viewer: &Viewer,
    followed: &mut Followed,
    request: LiveRequest,
) -> Result<Option<LiveMessage>, StoreError> {
    let (LiveRequest::Follow { run, .. } | LiveRequest::Unfollow { run }) = &request;
    followed.remove(run);
    let LiveRequest::Follow { run, after } = request else {
        return Ok(None);
    };

    if followed.len() >= limits::FOLLOWED_RUNS {
        return Ok(Some(LiveMessage::Refused {
            run,
            code: "too_many_runs",
        }));
    }

    if run.as_str().contains('\0')
        || viewer
            .identity
            .find_run(&server.store, &run)
            .await?
            .is_none()
    {
        return Ok(Some(LiveMessage::Refused {
            run,
            code: "not_found",
        }));
    }

    let events = server.events.follow((&run).into(), after.max(Seq(0)));
    followed.insert(run, events.map(Some).chain(stream::iter([None])).boxed());
    Ok(None)
}
