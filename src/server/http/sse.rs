//! A channel as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, Stream, StreamExt};

use crate::limits;
use crate::protocol::log::StoredEvent;
use crate::store::StoreError;

pub fn stream(
    frames: impl Stream<Item = Bytes> + Send + 'static,
    over: impl Future + Send + 'static,
) -> Response {
    let body = with_heartbeat(frames)
        .take_until(over.map(drop))
        .map(Ok::<_, Infallible>);

    // The last one turns off nginx's buffering.
    let headers = [
        (header::CONTENT_TYPE.as_str(), "text/event-stream"),
        ("cache-control", "no-cache, no-transform"),
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(body)).into_response()
}

pub fn frames(
    batches: impl Stream<Item = Result<Arc<[StoredEvent]>, StoreError>>,
) -> impl Stream<Item = Bytes> {
    until_fault(batches).map(|batch| frame(&batch))
}

/// A reader's stream ends with its first fault.
pub fn until_fault<T>(batches: impl Stream<Item = Result<T, StoreError>>) -> impl Stream<Item = T> {
    batches.filter_map(async |batch| {
        batch
            .inspect_err(|error| tracing::warn!(%error, "a stream was cut short"))
            .ok()
    })
}

fn frame(events: &[StoredEvent]) -> Bytes {
    let mut out = Vec::new();
    for event in events {
        out.extend_from_slice(format!("id: {}\ndata: ", event.seq.0).as_bytes());
        event.write_wire(&mut out);
        out.extend_from_slice(b"\n\n");
    }
    out.into()
}

fn with_heartbeat(frames: impl Stream<Item = Bytes>) -> impl Stream<Item = Bytes> {
    futures_util::stream::unfold(Box::pin(frames), async |mut frames| {
        let next = tokio::time::timeout(limits::HEARTBEAT, frames.next()).await;
        Some((
            next.unwrap_or(Some(Bytes::from_static(b": heartbeat\n\n")))?,
            frames,
        ))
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
