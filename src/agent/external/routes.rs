//! The only routes that an outside agent can reach: its own run's meter and channel.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::routing::{any, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::limits;
use crate::llm::GatewayError;
use crate::meter::{Gateway, MeterGrant};
use crate::protocol::log::{Batch, RawEvent};

/// Events that the agent has published, on their way to the run's writer.
pub struct PublishedBatch {
    pub events: Vec<RawEvent>,
    /// Lets the agent's request be answered, once the events are stored.
    pub on_stored: oneshot::Sender<()>,
}

/// Returns the router for the socket in the agent's sandbox.
///
/// Only that sandbox has the socket, and it closes when the agent exits. So a request needs no
/// other credential, and no token can expire in the middle of a run.
pub fn router(gateway: Gateway, pass: MeterGrant, writer: mpsc::Sender<PublishedBatch>) -> Router {
    let run = pass.channel.as_str().to_owned();
    let bytes_published = Arc::new(AtomicUsize::new(0));

    let call_model = async move |Path(path): Path<String>, request: Request| {
        gateway
            .handle(&path, request, |_| Ok::<_, GatewayError>(pass.clone()))
            .await
    };
    let publish = async move |body: Bytes| publish_events(&writer, &bytes_published, &body).await;

    Router::new()
        .route(&format!("/llm/{run}/{{*path}}"), any(call_model))
        .route(&format!("/rt/runs/{run}/events"), post(publish))
}

/// Hands a batch to the run's writer, and answers once it is stored.
async fn publish_events(
    writer: &mpsc::Sender<PublishedBatch>,
    bytes_published: &AtomicUsize,
    body: &Bytes,
) -> (StatusCode, Json<Value>) {
    if bytes_published.fetch_add(body.len(), Ordering::Relaxed) > limits::AGENT_OUTPUT_BYTES {
        let message = "The agent has published all that it may.";
        return error_response(StatusCode::PAYLOAD_TOO_LARGE, message);
    }

    let events = match Batch::parse(body).and_then(Batch::for_run) {
        Ok(batch) => batch.into_events(),
        Err(error) => {
            let status = StatusCode::from_u16(error.status()).unwrap_or_default();
            return error_response(status, &error.to_string());
        }
    };

    let accepted = events.len();
    let (on_stored, stored) = oneshot::channel();
    let sent = writer.send(PublishedBatch { events, on_stored }).await;
    if sent.is_err() || stored.await.is_err() {
        return error_response(StatusCode::CONFLICT, "The run has ended.");
    }

    let body = json!({"ok": true, "accepted": accepted, "subscribers": 0});
    (StatusCode::OK, Json(body))
}

fn error_response(status: StatusCode, message: &str) -> (StatusCode, Json<Value>) {
    let body = json!({"error": {"code": "refused", "message": message, "hint": null}});
    (status, Json(body))
}
