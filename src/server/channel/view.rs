//! A channel as a viewer gets it: a snapshot and then each event, over a WebSocket or as server-sent events.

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
use crate::server::http::extract::{Path, Query, bearer, cursor};
use crate::server::http::sse;
use crate::server::state::Realtime;
use crate::store::{Channel, StoreError};
use crate::token::Holder;

/// What a building card shows. A run's deltas would crowd them out of its snapshot.
const CARD_TYPES: [&str; 5] = ["progress", "tool", "status", "build", "assets"];
const SOCKET_BUFFER: usize = 4096;

#[derive(Deserialize)]
pub struct Asked {
    token: Option<String>,
    after: Option<u64>,
}

struct Feed {
    foreign: bool,
    snapshot: Option<(Seq, String)>,
    events: BoxStream<'static, Result<Arc<[StoredEvent]>, StoreError>>,
    /// Resolves when the viewer must go although the channel goes on.
    dismissal: AbortOnDropHandle<(u16, &'static str)>,
}

pub async fn view(
    State(realtime): RealtimeState,
    Path(id): Path<String>,
    Query(Asked { token, after }): Query<Asked>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let (channel, grant) = realtime.admit(
        &id,
        token.as_deref().or(bearer(&headers)),
        &[RunScope::Subscribe],
    )?;
    let after = cursor(&headers, after)?;
    let holder = grant.holder.filter(|_| channel.may_be_a_run());
    realtime.check_holder(&channel, holder.as_ref()).await?;

    // An EventSource whose channel has expired would otherwise come back, and make it anew.
    if upgrade.is_err()
        && headers.contains_key("last-event-id")
        && realtime.store.channel(&channel).await?.is_none()
    {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }

    let state = realtime
        .store
        .find_or_open(&channel, seconds(realtime.config.channels.quiet_seconds))
        .await?;
    match upgrade {
        Ok(upgrade) => {
            let feed = Feed::new(realtime, state, after, holder).await?;
            let upgrade = upgrade
                .max_message_size(SOCKET_BUFFER)
                .max_frame_size(SOCKET_BUFFER);
            Ok(upgrade
                .read_buffer_size(SOCKET_BUFFER)
                .on_upgrade(|socket| feed.send(socket)))
        }
        Err(fault)
            if headers
                .get(header::UPGRADE)
                .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) =>
        {
            Err(ApiError::invalid(format!(
                "the WebSocket handshake is not valid: {}",
                fault.body_text()
            )))
        }
        Err(_) if state.closed && after >= Some(state.head) => {
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        Err(_) => {
            let Feed {
                snapshot,
                events,
                dismissal,
                ..
            } = Feed::new(realtime, state, after, holder).await?;
            let snapshot = snapshot
                .map(|(head, json)| Bytes::from(format!("id: {}\ndata: {json}\n\n", head.0)));
            Ok(sse::stream(
                stream::iter(snapshot).chain(sse::frames(events)),
                dismissal,
            ))
        }
    }
}

impl Realtime {
    async fn dismissal(
        self: Arc<Self>,
        channel: ChannelId,
        holder: Option<Holder>,
    ) -> (u16, &'static str) {
        let shut_out = async {
            let mut recheck = AccessRecheck::new(&self.bus);
            loop {
                recheck.next().await;
                match self.check_holder(&channel, holder.as_ref()).await {
                    Ok(()) => {}
                    Err(error) if error.code() == "forbidden" => {
                        return (close_code::POLICY, "access ended");
                    }
                    Err(_) => return UNAVAILABLE,
                }
            }
        };
        tokio::select! {
            // Boxed, so that an idle viewer's task stays small.
            reason = Box::pin(shut_out), if holder.is_some() => reason,
            () = self.stop.cancelled() => (close_code::AWAY, "server stopping"),
        }
    }
}

const UNAVAILABLE: (u16, &str) = (close_code::ERROR, "try again");

impl Feed {
    async fn new(
        realtime: Arc<Realtime>,
        state: Channel,
        after: Option<Seq>,
        holder: Option<Holder>,
    ) -> Result<Self, StoreError> {
        // A cursor past the head is from a channel that has expired since, so its viewer needs a new list.
        let after = after.filter(|after| *after <= state.head);
        let snapshot = if after.is_none() {
            let events = realtime
                .store
                .newest_events(&state, CARD_TYPES, limits::SNAPSHOT_EVENTS)
                .await?;
            Some((
                state.head,
                format!(
                    r#"{{"type":"snapshot","events":{}}}"#,
                    StoredEvent::wire_list(&events)
                ),
            ))
        } else {
            None
        };

        let events = realtime
            .events
            .follow(state.id.clone(), after.unwrap_or(state.head))
            .boxed();

        // A task of its own, or a viewer who stalls in mid-check would keep one of the store's connections.
        let dismissal = AbortOnDropHandle::new(tokio::spawn(realtime.dismissal(state.id, holder)));
        Ok(Self {
            foreign: state.foreign,
            snapshot,
            events,
            dismissal,
        })
    }

    async fn send(mut self, mut socket: WebSocket) {
        if let Ok(Some((code, reason))) = self.converse(&mut socket).await {
            let _ = socket
                .send(Message::Close(Some(CloseFrame {
                    code,
                    reason: reason.into(),
                })))
                .await;
        }

        drop(self);
        // Closing with a ping unread would reset the connection, and the viewer could lose the last events.
        let _ = tokio::time::timeout(limits::HEARTBEAT, async {
            while let Some(Ok(_)) = socket.recv().await {}
        })
        .await;
    }

    /// Gives the reason to close, unless the viewer has left. The channel is read only as fast as the socket takes it.
    async fn converse(
        &mut self,
        socket: &mut WebSocket,
    ) -> Result<Option<(u16, &'static str)>, axum::Error> {
        if let Some((_, snapshot)) = self.snapshot.take() {
            socket.send(Message::text(snapshot)).await?;
        }

        // A viewer who has fallen behind gets all that waits in one write, or a busy server would never catch up.
        let mut events = self.events.as_mut().ready_chunks(limits::LIVE_BACKLOG);
        loop {
            tokio::select! {
                received = socket.recv() => match received.transpose()? {
                    Some(Message::Text(text)) if text == r#"{"type":"ping"}"# => socket.send(Message::text(r#"{"type":"pong"}"#)).await?,
                    None | Some(Message::Close(_)) => return Ok(None),
                    Some(_) => {}
                },
                batches = events.next() => match batches {
                    Some(batches) => {
                        for batch in batches {
                            let Ok(events) = batch else { return Ok(Some(UNAVAILABLE)) };
                            for event in events.iter() {
                                socket.feed(Message::text(event.wire())).await?;
                            }
                        }
                        socket.flush().await?;
                    }
                    None => return Ok(Some((close_code::NORMAL, if self.foreign { "run expired" } else { "run ended" }))),
                },
                reason = &mut self.dismissal => return Ok(reason.ok()),
                // Proxies close a connection that is silent. No script ever sees this frame.
                () = tokio::time::sleep(limits::HEARTBEAT) => socket.send(Message::Ping(Bytes::new())).await?,
            }
        }
    }
}
