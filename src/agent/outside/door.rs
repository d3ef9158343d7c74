//! All that an outside agent can reach of the server: its own run's meter and channel.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::routing::{any, post};
use axum::{Json, Router};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use crate::limits;
use crate::llm::Refusal;
use crate::meter::{Gateway, Pass};
use crate::protocol::log::{Batch, RawEvent};

/// A batch for the run's writer, and how to say that it is stored.
pub type Published = (Vec<RawEvent>, oneshot::Sender<()>);

/// Only this run's sandbox has the socket, and it goes when the agent does. So being here is the proof, and no token can expire on it.
pub fn router(gateway: Gateway, pass: Pass, writer: mpsc::Sender<Published>) -> Router {
    let run = pass.channel.as_str().to_owned();
    let size = Arc::new(AtomicUsize::new(0));
    let meter = async move |Path(path): Path<String>, request: Request| {
        gateway
            .answer(&path, request, |_| Ok::<_, Refusal>(pass.clone()))
            .await
    };

    let publish = async move |body: Bytes| {
        let refuse = |status, why: String| {
            (
                status,
                Json(json!({"error": {"code": "refused", "message": why, "hint": null}})),
            )
        };

        if size.fetch_add(body.len(), Ordering::Relaxed) > limits::AGENT_OUTPUT_BYTES {
            return refuse(
                StatusCode::PAYLOAD_TOO_LARGE,
                "The agent has published all that it may.".into(),
            );
        }

        let (events, (stored, is_stored)) = match Batch::parse(&body).and_then(Batch::for_run) {
            Ok(batch) => (batch.into_events(), oneshot::channel()),
            Err(error) => {
                return refuse(
                    StatusCode::from_u16(error.status()).unwrap_or_default(),
                    error.to_string(),
                );
            }
        };

        let accepted = events.len();
        match writer.send((events, stored)).await.is_ok() && is_stored.await.is_ok() {
            true => (
                StatusCode::OK,
                Json(json!({"ok": true, "accepted": accepted, "subscribers": 0})),
            ),
            false => refuse(StatusCode::CONFLICT, "The run has ended.".into()),
        }
    };

    Router::new()
        .route(&format!("/llm/{run}/{{*path}}"), any(meter))
        .route(&format!("/rt/runs/{run}/events"), post(publish))
}
