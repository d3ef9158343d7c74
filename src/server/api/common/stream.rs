//! Streams of a run's events, which last only for as long as the reader may see the run.

use std::sync::Arc;

use axum::body::Bytes;
use axum::response::Response;
use futures_util::Stream;
use tokio_util::task::AbortOnDropHandle;

use crate::protocol::ids::{RunId, Seq};
use crate::server::auth::access;
use crate::server::auth::caller::Credential;
use crate::server::http::sse;
use crate::server::state::Server;

/// Streams the run's events that follow `after`, up to its terminal event.
///
/// The stream ends sooner at shutdown, on a store error, or when the reader loses access. The
/// client then reconnects.
pub fn stream_events(
    server: &Arc<Server>,
    credential: Credential,
    run: RunId,
    after: Seq,
) -> Response {
    let frames = sse::frames(server.events.follow((&run).into(), after));
    stream_frames(server, credential, run, frames)
}

/// Streams `frames` for as long as `credential` gives the right to read the run.
pub fn stream_frames(
    server: &Arc<Server>,
    credential: Credential,
    run: RunId,
    frames: impl Stream<Item = Bytes> + Send + 'static,
) -> Response {
    // The check has a task of its own. Otherwise a reader who stalls in the middle of it would keep
    // one of the store's connections.
    let server = server.clone();
    let end = tokio::spawn(async move {
        let access_lost = access::wait_until_lost(&server, &credential, &run);
        server.stop.run_until_cancelled(access_lost).await
    });

    sse::stream(frames, AbortOnDropHandle::new(end))
}
