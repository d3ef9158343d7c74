//! Responds with a stream of server-sent events.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, Stream, StreamExt};

use crate::limits;
use crate::protocol::log::StoredEvent;
use crate::store::StoreError;

const HEARTBEAT_FRAME: Bytes = Bytes::from_static(b": heartbeat\n\n");

/// Responds with `frames`, and with heartbeats between them, until they run out or `end` resolves.
pub fn stream(
    frames: impl Stream<Item = Bytes> + Send + 'static,
    end: impl Future + Send + 'static,
) -> Response {
    let body = with_heartbeat(frames)
        .take_until(end.map(drop))
        .map(Ok::<_, Infallible>);
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache, no-transform"),
        // This turns off nginx's buffering.
        ("x-accel-buffering", "no"),
    ];

    (headers, Body::from_stream(body)).into_response()
}

/// Encodes batches of a channel's events as frames, with each event's seq as its id.
pub fn frames(
    batches: impl Stream<Item = Result<Arc<[StoredEvent]>, StoreError>>,
) -> impl Stream<Item = Bytes> {
    until_error(batches).map(|batch| encode_batch(&batch))
}

/// Unwraps a reader's batches. A reader's stream ends with its first error, which is only logged.
pub fn until_error<T>(batches: impl Stream<Item = Result<T, StoreError>>) -> impl Stream<Item = T> {
    batches.filter_map(async |batch| {
        batch
            .inspect_err(|error| tracing::warn!(%error, "a stream was cut short"))
            .ok()
    })
}

fn encode_batch(events: &[StoredEvent]) -> Bytes {
    let mut frames = Vec::new();
    for event in events {
        frames.extend_from_slice(format!("id: {}\ndata: ", event.seq.0).as_bytes());
        event.write_wire(&mut frames);
        frames.extend_from_slice(b"\n\n");
    }

    frames.into()
}

/// Adds a comment frame whenever the stream has been quiet for a while, so that proxies keep it
/// open.
fn with_heartbeat(frames: impl Stream<Item = Bytes>) -> impl Stream<Item = Bytes> {
    futures_util::stream::unfold(Box::pin(frames), async |mut frames| {
        let frame = match tokio::time::timeout(limits::HEARTBEAT_INTERVAL, frames.next()).await {
            Ok(next) => next?,
            Err(_) => HEARTBEAT_FRAME,
        };
        Some((frame, frames))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_quiet_stream_beats_every_fifteen_seconds_and_loses_no_frame() {
        let late = futures_util::stream::once(async {
            tokio::time::sleep(Duration::from_secs(40)).await;
            Bytes::from("frame")
        });

        let start = tokio::time::Instant::now();
        let sent: Vec<_> = with_heartbeat(late)
            .map(|bytes| (start.elapsed().as_secs(), bytes))
            .collect()
            .await;
        assert_eq!(
            sent,
            [
                (15, ": heartbeat\n\n".into()),
                (30, ": heartbeat\n\n".into()),
                (40, "frame".into())
            ]
        );
    }
}
