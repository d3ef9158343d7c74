//! Ends the runs that no worker is alive to take, and those whose starter has lost their rights.

use std::time::Duration;

use tokio::time::Instant;

use super::Queue;
use crate::limits;
use crate::protocol::log::StatusChange;
use crate::store::{CommitError, Effect, Fence, Job};

impl Queue {
    /// Ends stranded and unauthorized runs as they appear, and the rights that have expired. It
    /// never returns.
    ///
    /// Its polls are also how this node notices database outages, so every node must run it.
    pub async fn keep_reaping(&self) {
        tokio::join!(
            self.keep_reaping_stranded(),
            self.keep_cancelling_unauthorized()
        );
    }

    async fn keep_cancelling_unauthorized(&self) {
        loop {
            if let Ok(true) = self.store.delete_expired_rights().await {
                self.bus.announce_revocation();
            }
            let _ = self.outages.record(self.cancel_unauthorized_runs().await);
            tokio::time::sleep(limits::REVOCATION_INTERVAL).await;
        }
    }

    async fn keep_reaping_stranded(&self) {
        let started = Instant::now();
        loop {
            // The query runs even when reaping is off, so that outages are still noticed.
            let stranded = self
                .store
                .stranded_jobs(self.reap_after.unwrap_or_default())
                .await;

            if let Ok(jobs) = self.outages.record(stranded)
                && let Some(wait) = self.reap_after
                && started.elapsed() >= wait
                && self.outages.steady_for(wait)
            {
                let _ = self.outages.record(self.reap(jobs, wait).await);
            }

            tokio::time::sleep(limits::POLL_INTERVAL).await;
        }
    }

    /// Fails the runs of stranded jobs, unless a worker has claimed them meanwhile.
    async fn reap(&self, jobs: Vec<Job>, waited: Duration) -> Result<(), CommitError> {
        for job in jobs {
            let message = format!(
                "No worker has been running for {} seconds. \
                 Start one with `appkiln serve`, then send the message again.",
                waited.as_secs()
            );
            let end = Effect::End(StatusChange::failed("no_worker", message));

            match self.apply(&job.run, Fence::At(job.epoch), end).await {
                Ok(_) => {
                    let run = job.run;
                    tracing::warn!(run_id = %run, "ended a run that no worker is alive to take");
                }
                Err(CommitError::Refused(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
