//! A worker's side of the queue: its heartbeats, its claims, and the leases that it holds.

use std::time::Duration;

use super::Queue;
use crate::bus::Bus;
use crate::events::Writer;
use crate::protocol::ids::{Epoch, WorkerId};
use crate::store::{Claimant, CommitError, Effect, Fence, Job, Lane, RunRow, WorkerInfo};
use crate::{limits, metrics};

/// A run that a worker holds, and the only way to write to it.
pub struct Lease {
    pub run: RunRow,
    pub log: Writer,
    length: Duration,
    bus: Bus,
}

impl Queue {
    /// Claims the next free job that is `wanted`, if there is one.
    ///
    /// `own_jobs` is how many jobs the worker already has. Those look free too, if their leases ran
    /// out during a database outage, so that many more are read.
    pub async fn claim(
        &self,
        worker: &WorkerId,
        lane: Lane,
        claimant: Claimant<'_>,
        own_jobs: usize,
        wanted: impl Fn(&Job) -> bool,
    ) -> Result<Option<Lease>, CommitError> {
        // A worker that is low on disk leaves jobs to any worker that is not.
        if self.disk.is_low()
            && self
                .outages
                .record(self.store.has_worker_with_room().await)?
        {
            return Ok(None);
        }

        let free_jobs = self
            .store
            .free_jobs(lane, claimant, limits::LIST_PAGE + own_jobs)
            .await;
        for job in self.outages.record(free_jobs)? {
            // After an outage, the job's worker gets one full lease to show that it is alive.
            let is_too_soon = job.held && !self.outages.steady_for(self.lease);
            if !wanted(&job) || is_too_soon {
                continue;
            }

            if let Some(lease) = self.try_claim(worker, &job).await? {
                return Ok(Some(lease));
            }
        }

        Ok(None)
    }

    /// Claims one job. Returns `None` if another worker was first, or if the run has ended.
    async fn try_claim(&self, worker: &WorkerId, job: &Job) -> Result<Option<Lease>, CommitError> {
        let claim = Effect::Claim {
            worker: worker.clone(),
            lease: self.lease,
        };
        let epoch = match self.apply(&job.run, Fence::At(job.epoch), claim).await {
            Ok(claimed) if !claimed.closed => claimed.epoch,
            Ok(_) | Err(CommitError::Refused(_)) => return Ok(None),
            Err(error) => return self.outages.record(Err(error)),
        };
        let Some(run) = self.store.run(&job.run).await? else {
            return Ok(None);
        };

        let is_first_claim = job.epoch == Epoch(0);
        if is_first_claim && let Some(started_at) = run.summary.started_at {
            let waited = Duration::from_millis((started_at - run.created_at).max(0) as u64);
            metrics::record_run_started(run.kind, waited);
        }

        let steps = run.summary.steps.iter().map(|timed| timed.step.clone());
        let log = Writer::new(self.events.clone(), (&run.id).into(), epoch, steps);
        Ok(Some(Lease {
            run,
            log,
            length: self.lease,
            bus: self.bus.clone(),
        }))
    }

    /// Waits until there may be something to claim.
    pub async fn wait_for_work(&self) {
        let _ = tokio::time::timeout(limits::POLL_INTERVAL, self.bus.work_announced()).await;
    }

    /// Reports again and again that a worker is alive. It never returns.
    pub async fn send_worker_heartbeats(&self, worker: &WorkerInfo) {
        let deadline = self.lease.min(self.reap_after.unwrap_or(Duration::MAX));

        loop {
            let recorded = self
                .store
                .record_worker(worker, self.lease, self.disk.is_low())
                .await;
            if let Err(error) = self.outages.record(recorded) {
                tracing::warn!(%error, "could not show that this worker is alive");
            }
            tokio::time::sleep(deadline / 3).await;
        }
    }

    /// Reports that a worker has stopped, so that no job is left waiting for it.
    pub async fn deregister_worker(&self, worker: &WorkerInfo) {
        let _ = self
            .store
            .record_worker(worker, Duration::ZERO, false)
            .await;
    }
}

impl Lease {
    /// Renews the lease again and again. It returns only when a renewal fails.
    pub async fn keep_renewing(&self) -> CommitError {
        loop {
            tokio::time::sleep(self.length / 3).await;
            if let Err(error) = self.log.commit(vec![Effect::RenewLease(self.length)]).await {
                return error;
            }
        }
    }

    /// Returns the run to the queue, for another worker to claim.
    pub async fn hand_back(&self) -> Result<(), CommitError> {
        self.log.commit(vec![Effect::HandBack]).await?;
        self.bus.announce_work();
        Ok(())
    }
}
