//! Claims runs from the queue, and keeps their leases while they are worked on.

mod dispatch;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{self, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::agent::Agent;
use crate::protocol::ids::{RunId, UserId, WorkerId};
use crate::queue::{Lease, Queue};
use crate::store::{Claimant, CommitError, Job, Lane, WorkerInfo};
use crate::toolchain;

/// How long a shutdown waits to hand a run back. If the database is unreachable, the run is left
/// until its lease expires.
const HAND_BACK_TIME: Duration = Duration::from_secs(5);

/// How long a project's runs prefer the worker that had the last one. Its sandbox is gone sooner,
/// but its packages and files are likely to be cached still.
const AFFINITY_TIME: Duration = Duration::from_secs(24 * 3600);

/// The state of the claim loop.
struct Worker<'a> {
    id: &'a WorkerId,
    queue: &'a Queue,
    agent: &'a Arc<Agent>,
    claimant: Claimant<'a>,
    stop: &'a CancellationToken,
    tasks: JoinSet<()>,
    active: HashMap<task::Id, ActiveRun>,
}

/// A run that this worker is working on.
struct ActiveRun {
    run: RunId,
    user: UserId,
    lane: Lane,
}

/// Works on runs until `stop` is cancelled, then hands back those that are unfinished.
///
/// With `after`, it claims only runs that are newer than that id, and so does not register as a
/// worker that others may wait for.
pub async fn run(queue: Queue, agent: Arc<Agent>, after: Option<RunId>, stop: CancellationToken) {
    agent.toolchain.clear_orphans();

    let id = WorkerId::generate();
    let host = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned();
    let presence = WorkerInfo {
        id: id.clone(),
        host,
        concurrency: agent.config.worker.concurrency,
    };
    let is_registered = after.is_none();

    let claimant = match &after {
        Some(run) => Claimant::After(run),
        None => Claimant::Worker {
            id: &id,
            warm: AFFINITY_TIME,
        },
    };
    let mut worker = Worker {
        id: &id,
        queue: &queue,
        agent: &agent,
        claimant,
        stop: &stop,
        tasks: JoinSet::new(),
        active: HashMap::new(),
    };

    tokio::select! {
        () = worker.claim_until_stopped() => {}
        () = queue.send_worker_heartbeats(&presence), if is_registered => {}
        () = agent.toolchain.reap_sandboxes() => {}
    }

    if is_registered {
        let _ = timeout(HAND_BACK_TIME, queue.deregister_worker(&presence)).await;
    }
    let _ = timeout(HAND_BACK_TIME, agent.toolchain.shut_down()).await;
}

impl Worker<'_> {
    async fn claim_until_stopped(&mut self) {
        while !self.stop.is_cancelled() {
            if !self.claim_in_each_lane().await {
                self.wait_for_change().await;
            }
        }

        while self.tasks.join_next().await.is_some() {}
    }

    /// Claims at most one run in each lane that has room. Returns whether it claimed any.
    async fn claim_in_each_lane(&mut self) -> bool {
        let capacity = self.agent.config.worker.concurrency as usize;
        let mut claimed_any = false;

        for lane in [Lane::Edit, Lane::Model] {
            let in_lane: Vec<_> = self
                .active
                .values()
                .filter(|active| active.lane == lane)
                .collect();
            if in_lane.len() >= capacity {
                continue;
            }

            // No cap bounds a member's saves, so saves that hang could otherwise fill the lane.
            let is_wanted = |job: &Job| {
                let from_same_user = in_lane
                    .iter()
                    .filter(|active| active.user == job.user)
                    .count();
                let is_active = in_lane.iter().any(|active| active.run == job.run);
                !is_active && (lane == Lane::Model || from_same_user < capacity.div_ceil(2))
            };

            // A claim is never cancelled half-way, since the run would then have to wait out a
            // lease.
            let claim = self
                .queue
                .claim(self.id, lane, self.claimant, in_lane.len(), is_wanted)
                .await;
            match claim {
                Ok(Some(lease)) => {
                    self.spawn(lease, lane);
                    claimed_any = true;
                }
                Ok(None) => {}
                Err(error) => {
                    tracing::warn!(%error, "could not claim a run");
                    break;
                }
            }
        }

        claimed_any
    }

    fn spawn(&mut self, lease: Lease, lane: Lane) {
        let active = ActiveRun {
            run: lease.run.id.clone(),
            user: lease.run.user.clone(),
            lane,
        };
        let span = tracing::error_span!("run", run_id = %lease.run.id);
        let work = work_on(lease, self.agent.clone(), self.stop.clone());

        let task = self.tasks.spawn(work.instrument(span));
        self.active.insert(task.id(), active);
    }

    /// Waits until a run ends, the queue may have new work, or the worker is told to stop.
    async fn wait_for_change(&mut self) {
        tokio::select! {
            Some(result) = self.tasks.join_next_with_id() => {
                let task_id = match result {
                    Ok((id, ())) => id,
                    Err(error) => error.id(),
                };
                self.active.remove(&task_id);
            }
            () = self.queue.wait_for_work() => {}
            () = self.stop.cancelled() => {}
        }
    }
}

/// Works on one run, then measures its project's storage if there is a quota.
async fn work_on(lease: Lease, agent: Arc<Agent>, stop: CancellationToken) {
    tracing::info!(kind = lease.run.kind.as_str(), "claimed a run");

    let result = execute_under_lease(&lease, &agent, &stop).await;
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

    if agent.config.storage.quota_mb.get().is_some()
        && let Some(project) = &lease.run.project
    {
        let measure = agent.files.measure_project(&agent.store, project);
        if let Some(Err(error)) = stop.run_until_cancelled(measure).await {
            tracing::warn!(%error, "could not measure the run's project");
        }
    }
}

/// Executes a run for as long as its lease holds, and hands it back if the worker is told to stop.
async fn execute_under_lease(
    lease: &Lease,
    agent: &Agent,
    stop: &CancellationToken,
) -> Result<(), CommitError> {
    let work = dispatch::execute(agent, &lease.run, &lease.log);

    // Any other branch drops the work, and with it the model's connection and any process.
    tokio::select! {
        result = toolchain::on_behalf_of(lease.run.user.clone(), work) => return result,
        error = lease.keep_renewing() => return Err(error),
        error = lease.log.keep_flushing() => return Err(error),
        () = lease.log.superseded() => return Ok(()),
        () = stop.cancelled() => {}
    }

    timeout(HAND_BACK_TIME, lease.hand_back())
        .await
        .unwrap_or(Err(CommitError::Stopped))
}
