//! Claims runs and keeps their leases while the agent works.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{self, JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::agent::Agent;
use crate::protocol::ids::{RunId, UserId, WorkerId};
use crate::queue::{Lease, Queue};
use crate::store::{Claimant, CommitError, Job, Lane, Presence};
use crate::toolchain;

/// With the database away, a run is left to its lease rather than holding up the shutdown.
const HAND_BACK_TIME: Duration = Duration::from_secs(5);

/// A project's sandbox is gone sooner, but its packages and files are likely to be in the cache still.
const WARM_TIME: Duration = Duration::from_secs(24 * 3600);

/// A run that this worker is working on.
struct Held {
    run: RunId,
    user: UserId,
    lane: Lane,
}

/// After `stop`, hands back the runs that it has and returns. With `after`, it leaves alone runs that are not newer,
/// and so does not count as a worker that others may wait for.
pub async fn run(queue: Queue, agent: Arc<Agent>, after: Option<RunId>, stop: CancellationToken) {
    agent.toolchain.clear_orphans();
    let id = WorkerId::generate();
    let config = &agent.config;
    let host = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned();
    let presence = Presence {
        id: id.clone(),
        host,
        concurrency: config.worker.concurrency,
    };

    let claimant = after.as_ref().map_or(
        Claimant::Worker {
            id: &id,
            warm: WARM_TIME,
        },
        Claimant::After,
    );

    let mut tasks = JoinSet::new();
    let mut held: HashMap<task::Id, Held> = HashMap::new();
    let claim = async {
        while !stop.is_cancelled() {
            let before = held.len();
            for lane in [Lane::Edit, Lane::Model] {
                let room = config.worker.concurrency as usize;
                let in_lane: Vec<_> = held.values().filter(|held| held.lane == lane).collect();
                if in_lane.len() >= room {
                    continue;
                }

                // No cap bounds a member's saves, so those that hang could otherwise fill the lane.
                let wanted = |job: &Job| {
                    let of_same_member =
                        in_lane.iter().filter(|held| held.user == job.user).count();
                    let is_own = in_lane.iter().any(|held| held.run == job.run);
                    !is_own && (lane == Lane::Model || of_same_member < room.div_ceil(2))
                };

                // A claim is never abandoned half-way: that would cost the run a lease.
                match queue
                    .claim(&id, lane, claimant, in_lane.len(), wanted)
                    .await
                {
                    Ok(Some(lease)) => {
                        let (run, span) = (
                            lease.run.id.clone(),
                            tracing::error_span!("run", run_id = %lease.run.id),
                        );
                        let user = lease.run.user.clone();
                        let task = tasks
                            .spawn(attend(lease, agent.clone(), stop.clone()).instrument(span));
                        held.insert(task.id(), Held { run, user, lane });
                    }
                    Ok(None) => {}
                    Err(error) => {
                        tracing::warn!(%error, "could not claim a run");
                        break;
                    }
                }
            }

            if held.len() == before {
                tokio::select! {
                    Some(ended) = tasks.join_next_with_id() => {
                        held.remove(&ended.map_or_else(|error| error.id(), |ended| ended.0));
                    }
                    () = queue.wait_for_work() => {}
                    () = stop.cancelled() => {}
                }
            }
        }
        while tasks.join_next().await.is_some() {}
    };

    tokio::select! {
        () = claim => {}
        () = queue.keep_present(&presence), if after.is_none() => {}
        () = agent.toolchain.reap() => {}
    }

    if after.is_none() {
        let _ = tokio::time::timeout(HAND_BACK_TIME, queue.leave(&presence)).await;
    }
}

/// Whichever branch ends first drops the agent's work, and with it the model's connection and any process.
async fn attend(lease: Lease, agent: Arc<Agent>, stop: CancellationToken) {
    tracing::info!(kind = lease.run.kind.as_str(), "claimed a run");
    let draining = tokio::select! {
        ended = toolchain::on_behalf_of(lease.run.user.clone(), agent.run(&lease.run, &lease.log)) => ended.map(|()| false),
        error = lease.keep() => Err(error),
        error = lease.log.keep_flushing() => Err(error),
        () = lease.log.superseded() => Ok(false),
        () = stop.cancelled() => Ok(true),
    };
    let result = match draining {
        Ok(true) => tokio::time::timeout(HAND_BACK_TIME, lease.hand_back())
            .await
            .unwrap_or(Err(CommitError::Stopped)),
        other => other.map(drop),
    };
    if let Err(error @ (CommitError::Store(_) | CommitError::Stopped)) = result {
        tracing::error!(%error, "left a run; it goes on when its lease has run out");
        return;
    }

    if let Ok(Some(run)) = agent.store.run(&lease.run.id).await {
        tracing::info!(
            status = run.summary.status.as_str(),
            reason = run.summary.reason,
            "let go of a run"
        );
    }

    if let Some(project) = lease
        .run
        .project
        .as_ref()
        .filter(|_| agent.config.storage.quota_mb.get().is_some())
        && let Some(Err(error)) = stop
            .run_until_cancelled(agent.files.measure(&agent.store, project))
            .await
    {
        tracing::warn!(%error, "could not measure the run's project");
    }
}
