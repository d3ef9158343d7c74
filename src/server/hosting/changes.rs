//! Live changes to an app's data, as server-sent events. The visitor's rights are judged anew for every batch.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;

use super::Visit;
use super::data::Standing;
use super::gate::Arrival;
use crate::limits;
use crate::protocol::data::{Collection, DataEvent, DataNews, DataSet};
use crate::protocol::ids::Seq;
use crate::protocol::log::StoredEvent;
use crate::protocol::text::to_json;
use crate::server::auth::access::AccessRecheck;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{cursor, query};
use crate::server::http::sse;
use crate::server::state::Server;

const RESET: DataNews = DataNews::Reset { collection: None };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    after: Option<u64>,
}

/// What one frame of the stream holds.
#[derive(Serialize)]
struct Frame {
    #[serde(flatten)]
    news: DataNews,
    seq: i64,
}

struct Reader {
    server: Arc<Server>,
    arrival: Arrival,
    set: DataSet,
    only: Option<Collection>,
    frames: mpsc::Sender<Bytes>,
}

/// From the visitor's cursor or, with none, from now.
pub(super) async fn respond(
    visit: &Visit<'_>,
    standing: Standing,
    only: Option<Collection>,
) -> Result<Response, ApiError> {
    let server = visit.server;
    let channel = standing.set.channel();
    if standing.member.is_none() && server.events.readers(&channel) >= limits::DATA_READERS {
        let message = format!(
            "{} visitors are following this app's data already",
            limits::DATA_READERS
        );
        let refusal = ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message);
        return Err(refusal
            .header("ratelimit-scope", "rate_limited")
            .header("retry-after", 30));
    }

    let after = cursor(
        &visit.request.headers,
        query::<Asked>(&visit.request.uri)?.after,
    )?;
    let head = server
        .store
        .channel(&channel)
        .await?
        .ok_or_else(|| ApiError::not_found("project"))?
        .head;

    let (frames, sent) = mpsc::channel(1);
    let reader = Reader {
        server: server.clone(),
        arrival: visit.arrival.clone(),
        set: standing.set,
        only,
        frames,
    };

    // A task of its own, or a visitor who stalls in mid-query would keep one of the store's connections.
    let task = tokio::spawn(async move {
        reader
            .server
            .stop
            .run_until_cancelled(reader.run(after, head))
            .await
    });

    Ok(sse::stream(
        ReceiverStream::new(sent),
        AbortOnDropHandle::new(task),
    ))
}

impl Reader {
    /// Until the visitor leaves or loses the right, or the store fails. A client then asks again, and learns which.
    async fn run(&self, after: Option<Seq>, head: Seq) -> Option<()> {
        let mut cursor = after.unwrap_or(head).min(head);
        // An id alone dispatches nothing, but lets a client resume that has had no event yet.
        self.send(cursor, (after > Some(head)).then_some(RESET))
            .await?;
        let mut batches = std::pin::pin!(self.server.events.follow(self.set.channel(), cursor));
        let mut recheck = AccessRecheck::new(&self.server.bus);

        loop {
            let batch = tokio::select! {
                batch = batches.next() => batch?.ok()?,
                () = recheck.next() => Arc::default(),
            };

            let mut standing = self.standing().await?;
            let mut judged = Instant::now();

            for event in batch.iter() {
                // A reader can take as long over a batch as it likes.
                if judged.elapsed() > limits::POLL {
                    (standing, judged) = (self.standing().await?, Instant::now());
                }

                if event.seq.0 > cursor.0 + 1 {
                    // What lay between has been trimmed from the log.
                    self.send(Seq(event.seq.0 - 1), Some(RESET)).await?;
                }

                if let Some(told) = self.tell(&standing, event).await.ok()? {
                    self.send(event.seq, Some(told)).await?;
                }

                cursor = event.seq;
            }
        }
    }

    async fn standing(&self) -> Option<Standing> {
        let app = self
            .arrival
            .door
            .app(&self.server)
            .await
            .ok()?
            .filter(|app| app.set == self.set)?;
        let standing = Standing::of(&self.server, &self.arrival, &app).await.ok()?;
        let closed = self
            .only
            .clone()
            .is_some_and(|only| standing.open(&self.server, only).may_read().is_err());

        (!closed).then_some(standing)
    }

    /// A document is sent as it is now, and as null if it is gone.
    async fn tell(
        &self,
        standing: &Standing,
        event: &StoredEvent,
    ) -> Result<Option<DataNews>, ApiError> {
        let Ok(event) = serde_json::from_slice(&event.raw.json) else {
            return Ok(None);
        };

        let (DataEvent::Document { collection, .. } | DataEvent::Reset { collection }) = &event;
        let opened = standing.open(&self.server, collection.clone());
        Ok(match &event {
            _ if self.only.as_ref().is_some_and(|only| only != collection)
                || opened.may_read().is_err() =>
            {
                None
            }
            DataEvent::Reset { .. } => Some(DataNews::Reset {
                collection: Some(collection.clone()),
            }),
            DataEvent::Document { creator, .. } if !opened.rights.read.covers(creator.as_ref()) => {
                None
            }
            DataEvent::Document { id, change, .. } => Some(DataNews::Document {
                collection: collection.clone(),
                id: id.clone(),
                change: *change,
                document: opened.find(id).await?.map(Box::new),
            }),
        })
    }

    async fn send(&self, Seq(seq): Seq, event: Option<DataNews>) -> Option<()> {
        let data = event.map(|news| format!("data: {}\n", to_json(&Frame { news, seq })));
        self.frames
            .send(format!("id: {seq}\n{}\n", data.unwrap_or_default()).into())
            .await
            .ok()
    }
}
