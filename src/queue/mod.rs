//! A run's way through the queue: admission, claims under a lease, cancelling and reaping.

mod admission;
mod disk;
mod lease;
mod mirrors;
mod outage;
mod reaping;

use std::sync::Arc;
use std::time::Duration;

use self::outage::OutageTracker;
use crate::bus::Bus;
use crate::config::{self, Config};
use crate::events::Events;
use crate::protocol::ids::{Micros, QuoteId, RunId};
use crate::protocol::log::{Status, StatusChange};
use crate::store::{Actor, Caps, Commit, CommitError, Committed, Effect, Fence, Refusal, Store};

pub use self::admission::RunRequest;
pub use self::disk::Disk;
pub use self::lease::Lease;

/// A handle to the queue of runs. It is cheap to clone.
#[derive(Clone)]
pub struct Queue {
    store: Store,
    events: Events,
    bus: Bus,
    /// Every cap in the settings. Each kind of run is under only some of them.
    caps: Caps,
    default_budget: Micros,
    lease: Duration,
    /// How long runs wait while no worker is alive. With `None`, they wait for ever.
    reap_after: Option<Duration>,
    outages: Arc<OutageTracker>,
    disk: Arc<Disk>,
}

impl Queue {
    pub fn new(store: Store, events: Events, bus: Bus, disk: Arc<Disk>, config: &Config) -> Self {
        let caps = Caps {
            all: config.limits.active_runs.get(),
            per_user: config.limits.active_runs_per_user.get(),
            per_day: config.daily_runs(),
            mirrors: config.limits.active_mirrors_per_user.get(),
            storage: config.storage.quota_mb.bytes(),
            disk_low: false,
        };

        Self {
            store,
            events,
            bus,
            caps,
            default_budget: config.budgets.default_budget(),
            lease: config::seconds(config.worker.lease_seconds),
            reap_after: config.worker.reap_seconds.get().map(config::seconds),
            outages: Arc::default(),
            disk,
        }
    }

    /// Cancels a run, unless it has ended. This needs no worker: the commit ends the run, and
    /// fences whichever worker had it.
    pub async fn cancel(&self, run: &RunId) -> Result<(), CommitError> {
        self.end_run(
            run,
            StatusChange::with_reason(Status::Cancelled, "cancelled"),
        )
        .await
    }

    /// Cancels a run whose starter has lost the credential or the right that they started it with.
    pub async fn cancel_unauthorized(&self, run: &RunId) -> Result<(), CommitError> {
        self.end_run(
            run,
            StatusChange::with_reason(Status::Cancelled, "access_revoked"),
        )
        .await
    }

    /// Cancels every run whose starter has lost the credential or the right that they started it
    /// with.
    pub async fn cancel_unauthorized_runs(&self) -> Result<(), CommitError> {
        for run in self.store.unauthorized_runs().await? {
            self.cancel_unauthorized(&run).await?;
        }
        Ok(())
    }

    /// Approves or declines the quote that a run waits for, which queues the run again.
    pub async fn decide_quote(
        &self,
        by: Actor,
        run: &RunId,
        quote: Option<QuoteId>,
        approved: bool,
    ) -> Result<(), CommitError> {
        match self
            .apply(
                run,
                Fence::Open,
                Effect::Decide {
                    by,
                    quote,
                    approved,
                },
            )
            .await
        {
            Ok(_) => {
                self.bus.announce_work();
                Ok(())
            }
            Err(CommitError::Refused(Refusal::Fenced)) => Err(Refusal::NotWaiting.into()),
            Err(error) => Err(error),
        }
    }

    /// Ends a run, unless it has ended already.
    async fn end_run(&self, run: &RunId, change: StatusChange) -> Result<(), CommitError> {
        ignore_if_ended(self.apply(run, Fence::Open, Effect::End(change)).await)
    }

    /// Commits one effect to a run's channel.
    async fn apply(
        &self,
        run: &RunId,
        fence: Fence,
        effect: Effect,
    ) -> Result<Committed, CommitError> {
        let commit = Commit {
            channel: run.into(),
            fence,
            events: Vec::new(),
            effects: vec![effect],
        };
        self.events.commit(commit).await
    }
}

/// Treats a commit that found its run ended as a success.
fn ignore_if_ended(outcome: Result<Committed, CommitError>) -> Result<(), CommitError> {
    match outcome {
        Ok(_) | Err(CommitError::Refused(Refusal::Fenced)) => Ok(()),
        Err(error) => Err(error),
    }
}
