//! The one way that a request becomes a run.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::runs;
use crate::protocol::Seq;
use crate::queue::Request;
use crate::server::caller::Caller;
use crate::server::error::ApiError;
use crate::server::extract::accepts;
use crate::server::{Server, sse};

/// `blobs` are what the request's digests stand for. They must be stored before a worker can see the run, and so
/// admission is asked first, to leave nothing behind of a request that it refuses.
pub async fn run(
    server: &Arc<Server>,
    caller: &Caller,
    request: Request,
    blobs: Vec<Bytes>,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    if !blobs.is_empty() {
        server.queue.would_admit(caller.user.id.clone(), request.clone()).await?;
    }
    for bytes in blobs {
        server.files.put(bytes).await?;
    }
    let id = server.queue.admit(caller.user.id.clone(), request).await?;
    let location = [(header::LOCATION, format!("/api/v1/runs/{id}"))];
    if accepts(headers, "text/event-stream") {
        return Ok((location, sse::respond(server, caller.proof.clone(), id, Seq(0))).into_response());
    }
    Ok((StatusCode::ACCEPTED, location, runs::describe(server, &caller.viewer(), &id).await?).into_response())
}
