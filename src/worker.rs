//! Claims runs and keeps their leases while the agent works.

use std::sync::Arc;

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::agent::Agent;
use crate::protocol::{RunId, WorkerId};
use crate::queue::{Lease, Queue};
use crate::store::CommitError;

/// After `stop`, hands back the runs that it has and returns. It leaves alone runs that are not newer than `after`.
pub async fn run(queue: Queue, agent: Arc<Agent>, after: Option<RunId>, stop: CancellationToken) {
    let id = WorkerId::generate();
    let mut runs = JoinSet::new();
    let claim = async {
        while !stop.is_cancelled() {
            let has_room = runs.len() < agent.config.worker.concurrency as usize;
            // A claim is never abandoned half-way: that would cost the run a lease.
            match if has_room { queue.claim(&id, after.as_ref()).await } else { Ok(None) } {
                Ok(Some(lease)) => {
                    let span = tracing::info_span!("run", id = %lease.run.id);
                    runs.spawn(attend(lease, agent.clone(), stop.clone()).instrument(span));
                    continue;
                }
                Ok(None) => {}
                Err(error) => tracing::warn!(%error, "could not claim a run"),
            }
            tokio::select! {
                Some(_) = runs.join_next() => {}
                () = queue.wait_for_work() => {}
                () = stop.cancelled() => {}
            }
        }
        while runs.join_next().await.is_some() {}
    };
    tokio::select! {
        () = claim => {}
        () = agent.builder.reap() => {}
    }
}

/// Whichever branch ends first drops the agent's work, and with it the model's connection and any process.
async fn attend(lease: Lease, agent: Arc<Agent>, stop: CancellationToken) {
    let draining = tokio::select! {
        ended = agent.run(&lease.run, &lease.log) => ended.map(|()| false),
        error = lease.keep() => Err(error),
        error = lease.log.keep_flushing() => Err(error),
        () = lease.log.superseded() => Ok(false),
        () = stop.cancelled() => Ok(true),
    };
    let result = match draining {
        Ok(true) => lease.hand_back().await,
        other => other.map(drop),
    };
    if let Err(error @ (CommitError::Store(_) | CommitError::Stopped)) = result {
        tracing::error!(%error, "left a run; it goes on when its lease has run out");
    }
}
