//! Streams the changes to an app's data, as server-sent events. The visitor's rights are checked
//! again for every batch.

use std::pin::pin;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;

use super::app::HostedApp;
use crate::apps::{DataError, DataPermissions};
use crate::limits;
use crate::protocol::data::{Collection, DataEvent, DataStreamEvent};
use crate::protocol::ids::Seq;
use crate::protocol::log::StoredEvent;
use crate::protocol::text::to_json;
use crate::server::auth::access::AccessRecheck;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{event_cursor, parse_query};
use crate::server::http::sse;

/// Tells a client that it has missed changes, and must list everything again.
const RESET: DataStreamEvent = DataStreamEvent::Reset { collection: None };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StreamParams {
    after: Option<u64>,
}

/// The data of one event of the stream.
#[derive(Serialize)]
struct Frame {
    #[serde(flatten)]
    change: DataStreamEvent,
    seq: i64,
}

/// The task behind one open stream.
struct ChangeStream {
    app: Arc<dyn HostedApp>,
    /// The visitor's permissions, as they were last checked.
    permissions: DataPermissions,
    /// The log's head when the stream was opened.
    opened_at: Seq,
    /// The collection that is followed, or `None` for all of them.
    collection: Option<Collection>,
    frames: mpsc::Sender<Bytes>,
}

/// Opens a stream of the changes after the visitor's cursor or, with none, from now on.
pub async fn respond(
    app: Arc<dyn HostedApp>,
    permissions: DataPermissions,
    collection: Option<Collection>,
    request: &Parts,
) -> Result<Response, ApiError> {
    let storage = &permissions.storage;
    let channel = permissions.set.channel();
    if !permissions.requester.is_trusted()
        && storage.events.reader_count(&channel) >= limits::DATA_READERS
    {
        return Err(too_many_readers());
    }

    let params: StreamParams = parse_query(&request.uri)?;
    let after = event_cursor(&request.headers, params.after)?;
    let Some(state) = storage.store.channel(&channel).await? else {
        return Err(ApiError::not_found("project"));
    };

    let (sender, receiver) = mpsc::channel(1);
    let mut stream = ChangeStream {
        app,
        permissions,
        opened_at: state.head,
        collection,
        frames: sender,
    };

    // It is a task of its own, or a visitor who stalls in mid-query would keep one of the store's
    // connections.
    let task = tokio::spawn(async move {
        let stop = stream.app.stop().clone();
        stop.run_until_cancelled(stream.run(after)).await
    });
    let frames = ReceiverStream::new(receiver);
    Ok(sse::stream(frames, AbortOnDropHandle::new(task)))
}

fn too_many_readers() -> ApiError {
    let limit = limits::DATA_READERS;
    let message = format!("{limit} visitors are following this app's data already");
    ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message)
        .header("ratelimit-scope", "rate_limited")
        .header("retry-after", 30)
}

impl ChangeStream {
    /// Sends changes until the visitor leaves or loses the right, or the store fails. A client then
    /// asks again, and learns which it was.
    async fn run(&mut self, after: Option<Seq>) -> Option<()> {
        let head = self.opened_at;
        let mut cursor = after.unwrap_or(head).min(head);
        let is_from_future = after > Some(head);
        // An id alone dispatches nothing, but lets a client resume that has had no event yet.
        self.send(cursor, is_from_future.then_some(RESET)).await?;

        let DataPermissions { storage, set, .. } = &self.permissions;
        let mut batches = pin!(storage.events.follow(set.channel(), cursor));
        let mut recheck = AccessRecheck::new(self.app.bus());
        loop {
            let batch = tokio::select! {
                batch = batches.next() => batch?.ok()?,
                () = recheck.next() => Arc::default(),
            };
            self.check_permissions(cursor).await?;
            let mut checked_at = Instant::now();

            for event in batch.iter() {
                // A reader can take as long over a batch as it likes.
                if checked_at.elapsed() > limits::POLL_INTERVAL {
                    self.check_permissions(cursor).await?;
                    checked_at = Instant::now();
                }

                // The events in a gap have been trimmed from the log.
                if event.seq.0 > cursor.0 + 1 {
                    self.send(Seq(event.seq.0 - 1), Some(RESET)).await?;
                }

                if let Some(change) = self.describe(event).await.ok()? {
                    self.send(event.seq, Some(change)).await?;
                }
                cursor = event.seq;
            }
        }
    }

    /// Brings the visitor's permissions up to date, and has them list again if those have changed.
    /// Returns `None` if they may no longer read this stream.
    async fn check_permissions(&mut self, cursor: Seq) -> Option<()> {
        let current = self
            .permissions
            .recheck(self.app.recheck_data_permissions())
            .await?;
        if let Some(collection) = &self.collection {
            current.open(collection.clone()).require_read().ok()?;
        }

        if !current.shows_the_same_as(&self.permissions) {
            self.permissions = current;
            self.send(cursor, Some(RESET)).await?;
        }
        Some(())
    }

    /// Returns what this stream's reader is told of an event, if anything.
    async fn describe(&self, stored: &StoredEvent) -> Result<Option<DataStreamEvent>, DataError> {
        let Ok(event) = serde_json::from_slice(&stored.raw.json) else {
            return Ok(None);
        };

        let (DataEvent::Document { collection, .. } | DataEvent::Reset { collection }) = &event;
        if let Some(followed) = &self.collection
            && followed != collection
        {
            return Ok(None);
        }

        let live_seq = (stored.seq > self.opened_at).then_some(stored.seq);
        let collection = self.permissions.open(collection.clone());
        collection.describe_change(&event, live_seq).await
    }

    /// Sends one event. Returns `None` if the visitor has left.
    async fn send(&self, Seq(seq): Seq, change: Option<DataStreamEvent>) -> Option<()> {
        let frame = match change {
            Some(change) => format!("id: {seq}\ndata: {}\n\n", to_json(&Frame { change, seq })),
            None => format!("id: {seq}\n\n"),
        };
        self.frames.send(frame.into()).await.ok()
    }
}
