//! Delivers a spool to a run that exists already, with only that run's publish token.

use std::time::Duration;

use super::heartbeat::heartbeat_until_cancelled;
use super::sender::{BatchSender, UploadError};
use crate::client::{CHANNEL_ROOT, Client, ClientError};
use crate::limits;
use crate::mirror::spool::Spool;
use crate::protocol::ids::{ChannelId, RunId};

const TOKEN_RENEWAL_INTERVAL: Duration = Duration::from_secs(600);

/// Sends every batch of the spool, and returns how many events were left out. It does not end the
/// run, which is for the run's owner to do.
pub async fn relay(
    client: &Client,
    run: &ChannelId,
    spool: &Spool,
    warn: &dyn Fn(&str),
) -> Result<u64, UploadError> {
    let sender = BatchSender::new(client, warn);
    tokio::select! {
        result = sender.send_batches(spool, CHANNEL_ROOT, run.as_str()) => result?,
        () = keep_alive(client, run) => {}
    }

    let never_spooled = spool.ending().map_or(0, |ending| ending.omitted_events);
    Ok(sender.rejected_events() + never_spooled)
}

/// Keeps renewing the token and sending heartbeats, and never returns.
async fn keep_alive(client: &Client, run: &ChannelId) {
    let run_id = RunId::from(run.as_str().to_owned());

    loop {
        match tokio::time::timeout(limits::MIRROR_REQUEST_TIMEOUT, client.renew_token(run)).await {
            Ok(Ok(())) => {
                let heartbeats = send_heartbeats(client, &run_id);
                let _ = tokio::time::timeout(TOKEN_RENEWAL_INTERVAL, heartbeats).await;
            }
            // Only the tokens of the server's own runs can be renewed, not a foreign channel's.
            Ok(Err(ClientError::Api(status, _))) if status.is_client_error() => {
                std::future::pending().await
            }
            _ => tokio::time::sleep(limits::HEARTBEAT_INTERVAL).await,
        }
    }
}

/// Sends heartbeats if the run accepts them, as only a mirror does. Never returns.
async fn send_heartbeats(client: &Client, run: &RunId) {
    let first = client.heartbeat(run, false).await;
    if !matches!(first, Err(ClientError::Api(..))) {
        heartbeat_until_cancelled(client, run).await;
    }

    std::future::pending().await
}
