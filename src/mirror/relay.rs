//! Delivers a spool to a run that exists already, with only its publish token.

use std::time::Duration;

use super::courier::keep_beating;
use super::push::{Push, PushError};
use super::spool::Spool;
use crate::client::{Client, ClientError};
use crate::limits;
use crate::protocol::ids::{ChannelId, RunId};

const RENEWAL: Duration = Duration::from_secs(600);

/// Gives the count of events that were left out. The run's end is for its owner to report.
pub async fn relay(
    client: &Client,
    run: &ChannelId,
    spool: &Spool,
    note: &dyn Fn(&str),
) -> Result<u64, PushError> {
    let push = Push::new(note);
    let producer = spool.id();
    tokio::select! {
        sent = push.batches(spool, async |number, body| client.publish(&["rt"], run.as_str(), &producer, number, body).await) => sent?,
        () = stay_alive(client, run) => {}
    }
    Ok(push.refused.get() + spool.ending().map_or(0, |ending| ending.omitted_events))
}

/// Renews the token, which only a run of that server allows, and beats for a mirror. Never returns.
async fn stay_alive(client: &Client, run: &ChannelId) {
    let id = RunId::from(run.as_str().to_owned());
    loop {
        match tokio::time::timeout(limits::MIRROR_REQUEST_TIME, client.renew(run)).await {
            Ok(Ok(())) => {
                let beat = async {
                    if !matches!(
                        client.heartbeat(&id, false).await,
                        Err(ClientError::Refused(..))
                    ) {
                        keep_beating(client, &id).await;
                    }
                    std::future::pending::<()>().await
                };
                let _ = tokio::time::timeout(RENEWAL, beat).await;
            }
            Ok(Err(ClientError::Refused(status, _))) if status.is_client_error() => {
                std::future::pending().await
            }
            _ => tokio::time::sleep(limits::HEARTBEAT).await,
        }
    }
}
