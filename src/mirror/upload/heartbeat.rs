//! Tells the server that a mirror is alive, and learns from it whether the run was cancelled.

use crate::client::Client;
use crate::config::seconds;
use crate::limits;
use crate::protocol::ids::RunId;

/// Sends heartbeats, and returns only if the run is cancelled on the server.
///
/// The server holds each heartbeat until the run is cancelled or the next one is due.
pub async fn heartbeat_until_cancelled(client: &Client, run: &RunId) {
    let mut interval = limits::HEARTBEAT_INTERVAL;

    loop {
        // This timer runs during the request, so it delays only after a quick response or failure.
        let min_delay = tokio::time::sleep(limits::POLL_INTERVAL);
        let timeout = interval + limits::MIRROR_REQUEST_TIMEOUT;

        if let Ok(Ok(state)) = tokio::time::timeout(timeout, client.heartbeat(run, true)).await {
            if state.reason.as_deref() == Some("cancelled") {
                return;
            }
            if state.status.is_terminal() {
                return std::future::pending().await;
            }
            interval = seconds(state.heartbeat_seconds);
        }

        min_delay.await;
    }
}
