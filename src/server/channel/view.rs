//! Sends a viewer a channel: a snapshot and then each event, on a WebSocket or as server-sent
//! events.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream};
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use tokio_util::task::AbortOnDropHandle;

use super::RealtimeState;
use crate::config::seconds;
use crate::limits;
use crate::protocol::ids::{ChannelId, Seq};
use crate::protocol::log::{RunScope, StoredEvent};
use crate::server::auth::access::AccessRecheck;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query, bearer_token, event_cursor};
use crate::server::http::sse;
use crate::server::state::Realtime;
use crate::store::{Channel, StoreError};
use crate::token::Holder;

/// The event types that a snapshot holds, which are those that a progress card shows. A run's text
/// would crowd them out.
const SNAPSHOT_TYPES: [&str; 5] = ["progress", "tool", "status", "build", "assets"];
const SOCKET_BUFFER: usize = 4096;
const PING: &str = r#"{"type":"ping"}"#;
const PONG: &str = r#"{"type":"pong"}"#;

#[derive(Deserialize)]
pub struct ViewParams {
    token: Option<String>,
    after: Option<u64>,
}

/// What one viewer is to be sent.
struct Subscription {
    is_foreign: bool,
    /// `None` for a viewer who resumes from a cursor.
    snapshot: Option<Snapshot>,
    events: BoxStream<'static, Result<Arc<[StoredEvent]>, StoreError>>,
    /// Resolves when the viewer must be disconnected, although the channel goes on.
    disconnect: AbortOnDropHandle<CloseReason>,
}

struct Snapshot {
    /// The seq of the channel's last event when the snapshot was taken.
    head: Seq,
    json: String,
}

/// Why the server closes a viewer's WebSocket.
#[derive(Clone, Copy)]
enum CloseReason {
    RunEnded,
    ChannelExpired,
    AccessEnded,
    ServerStopping,
    StoreUnavailable,
}

impl CloseReason {
    fn frame(self) -> CloseFrame {
        let (code, reason) = match self {
            Self::RunEnded => (close_code::NORMAL, "run ended"),
            Self::ChannelExpired => (close_code::NORMAL, "run expired"),
            Self::AccessEnded => (close_code::POLICY, "access ended"),
            Self::ServerStopping => (close_code::AWAY, "server stopping"),
            Self::StoreUnavailable => (close_code::ERROR, "try again"),
        };

        CloseFrame {
            code,
            reason: reason.into(),
        }
    }
}

/// Streams a channel to the holder of a `subscribe` token.
pub async fn view_channel(
    State(realtime): RealtimeState,
    Path(id): Path<String>,
    Query(params): Query<ViewParams>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let token = params.token.as_deref().or(bearer_token(&headers));
    let (id, grant) = realtime.verify_token(&id, token, &[RunScope::Subscribe])?;
    let after = event_cursor(&headers, params.after)?;
    let holder = grant.holder.filter(|_| id.may_be_a_run());
    realtime.check_holder(&id, holder.as_ref()).await?;

    // An EventSource whose channel has expired would otherwise come back, and create it again.
    if upgrade.is_err()
        && headers.contains_key("last-event-id")
        && realtime.store.channel(&id).await?.is_none()
    {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }

    let life = seconds(realtime.config.channels.quiet_seconds);
    let channel = realtime.store.find_or_create_channel(&id, life).await?;

    match upgrade {
        Ok(upgrade) => {
            let subscription = Subscription::new(realtime, channel, after, holder).await?;
            Ok(upgrade
                .max_message_size(SOCKET_BUFFER)
                .max_frame_size(SOCKET_BUFFER)
                .read_buffer_size(SOCKET_BUFFER)
                .on_upgrade(|socket| subscription.serve_socket(socket)))
        }
        Err(rejection) if asks_for_websocket(&headers) => {
            let reason = rejection.body_text();
            Err(ApiError::invalid(format!(
                "the WebSocket handshake is not valid: {reason}"
            )))
        }
        Err(_) if channel.closed && after >= Some(channel.head) => {
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        Err(_) => {
            let subscription = Subscription::new(realtime, channel, after, holder).await?;
            Ok(subscription.into_event_stream())
        }
    }
}

fn asks_for_websocket(headers: &HeaderMap) -> bool {
    headers
        .get(header::UPGRADE)
        .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

impl Subscription {
    async fn new(
        realtime: Arc<Realtime>,
        channel: Channel,
        after: Option<Seq>,
        holder: Option<Holder>,
    ) -> Result<Self, StoreError> {
        // A cursor past the head is from an expired channel of the same id, so its viewer needs a
        // new snapshot.
        let after = after.filter(|after| *after <= channel.head);
        let snapshot = match after {
            Some(_) => None,
            None => Some(take_snapshot(&realtime, &channel).await?),
        };

        let after = after.unwrap_or(channel.head);
        let events = realtime.events.follow(channel.id.clone(), after).boxed();

        // The check has a task of its own. Otherwise a viewer who stalls in the middle of it would
        // keep one of the store's connections.
        let disconnect = tokio::spawn(wait_for_disconnect(realtime, channel.id, holder));

        Ok(Self {
            is_foreign: channel.foreign,
            snapshot,
            events,
            disconnect: AbortOnDropHandle::new(disconnect),
        })
    }

    fn into_event_stream(self) -> Response {
        let snapshot = self.snapshot.map(|Snapshot { head, json }| {
            Bytes::from(format!("id: {}\ndata: {json}\n\n", head.0))
        });
        let frames = stream::iter(snapshot).chain(sse::frames(self.events));

        sse::stream(frames, self.disconnect)
    }

    async fn serve_socket(mut self, mut socket: WebSocket) {
        if let Ok(Some(reason)) = self.send_events(&mut socket).await {
            let _ = socket.send(Message::Close(Some(reason.frame()))).await;
        }
        drop(self);

        // Closing with a ping unread would reset the connection, and the viewer could lose the last
        // events.
        let drain = async { while let Some(Ok(_)) = socket.recv().await {} };
        let _ = tokio::time::timeout(limits::HEARTBEAT_INTERVAL, drain).await;
    }

    /// Sends events until there is a reason to close the socket, or `None` if the viewer has left.
    /// The channel is read only as fast as the socket takes it.
    async fn send_events(
        &mut self,
        socket: &mut WebSocket,
    ) -> Result<Option<CloseReason>, axum::Error> {
        if let Some(snapshot) = self.snapshot.take() {
            socket.send(Message::text(snapshot.json)).await?;
        }

        // A viewer who has fallen behind gets all that waits in one write. Otherwise it would never
        // catch up on a busy server.
        let mut backlogs = self.events.as_mut().ready_chunks(limits::LIVE_BACKLOG);
        loop {
            tokio::select! {
                received = socket.recv() => match received.transpose()? {
                    Some(Message::Text(text)) if text == PING => {
                        socket.send(Message::text(PONG)).await?;
                    }
                    None | Some(Message::Close(_)) => return Ok(None),
                    Some(_) => {}
                },
                backlog = backlogs.next() => match backlog {
                    Some(batches) => {
                        for batch in batches {
                            let Ok(events) = batch else {
                                return Ok(Some(CloseReason::StoreUnavailable));
                            };
                            for event in events.iter() {
                                socket.feed(Message::text(event.to_wire())).await?;
                            }
                        }
                        socket.flush().await?;
                    }
                    None if self.is_foreign => return Ok(Some(CloseReason::ChannelExpired)),
                    None => return Ok(Some(CloseReason::RunEnded)),
                },
                reason = &mut self.disconnect => return Ok(reason.ok()),
                // Proxies close a connection that is silent. No script ever sees this frame.
                () = tokio::time::sleep(limits::HEARTBEAT_INTERVAL) => {
                    socket.send(Message::Ping(Bytes::new())).await?;
                }
            }
        }
    }
}

async fn take_snapshot(realtime: &Realtime, channel: &Channel) -> Result<Snapshot, StoreError> {
    let events = realtime
        .store
        .newest_events(channel, SNAPSHOT_TYPES, limits::SNAPSHOT_EVENTS)
        .await?;
    let events = StoredEvent::to_wire_list(&events);

    Ok(Snapshot {
        head: channel.head,
        json: format!(r#"{{"type":"snapshot","events":{events}}}"#),
    })
}

/// Waits until the token's holder loses access to the channel, or the server stops.
async fn wait_for_disconnect(
    realtime: Arc<Realtime>,
    channel: ChannelId,
    holder: Option<Holder>,
) -> CloseReason {
    let access_lost = async {
        let mut recheck = AccessRecheck::new(&realtime.bus);
        loop {
            recheck.next().await;
            match realtime.check_holder(&channel, holder.as_ref()).await {
                Ok(()) => {}
                Err(error) if error.code() == "forbidden" => return CloseReason::AccessEnded,
                Err(_) => return CloseReason::StoreUnavailable,
            }
        }
    };

    tokio::select! {
        // Boxed, so that an idle viewer's task stays small.
        reason = Box::pin(access_lost), if holder.is_some() => reason,
        () = realtime.stop.cancelled() => CloseReason::ServerStopping,
    }
}
