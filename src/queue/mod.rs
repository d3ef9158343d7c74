//! A run's way through the queue: admission, claims under a lease, cancelling and reaping.

mod contact;
mod disk;
mod mirrors;

use std::sync::Arc;
use std::time::Duration;

use self::contact::Contact;
use crate::bus::Bus;
use crate::config::{self, Config};
use crate::events::{Events, Writer};
use crate::protocol::ids::{Epoch, Micros, ProjectId, QuoteId, RunId, WorkerId};
use crate::protocol::log::{Status, StatusChange};
use crate::protocol::runs::{RunInput, Source};
use crate::protocol::text::title;
use crate::store::{
    Actor, Caps, Claimant, Commit, CommitError, Effect, Fence, Idempotency, Job, Lane, NewRun,
    Precondition, Presence, Refusal, RunRow, Store,
};
use crate::{limits, metrics};

pub use self::disk::Disk;

#[derive(Clone)]
pub struct Queue {
    store: Store,
    events: Events,
    bus: Bus,
    caps: Caps,
    mirrors: Option<u32>,
    default_budget: Micros,
    lease: Duration,
    /// How long runs wait while no worker is alive.
    patience: Option<Duration>,
    contact: Arc<Contact>,
    disk: Arc<Disk>,
}

/// What a user asks to have run.
#[derive(Clone)]
pub struct Request {
    pub project: Option<ProjectId>,
    pub input: RunInput,
    pub idempotency: Option<Idempotency>,
    pub precondition: Precondition,
}

impl Request {
    pub fn new(project: ProjectId, input: RunInput, idempotency: Option<Idempotency>) -> Self {
        Self {
            project: Some(project),
            input,
            idempotency,
            precondition: Precondition::None,
        }
    }
}

/// A run that a worker holds, and the only way to write to it.
pub struct Lease {
    pub run: RunRow,
    pub log: Writer,
    length: Duration,
    bus: Bus,
}

impl Queue {
    pub fn new(store: Store, events: Events, bus: Bus, disk: Arc<Disk>, config: &Config) -> Self {
        let caps = Caps {
            all: config.limits.active_runs.get(),
            per_user: config.limits.active_runs_per_user.get(),
            per_day: config.daily_runs(),
            storage: config.storage.quota_mb.bytes(),
            ..Caps::default()
        };

        let patience = config.worker.reap_seconds.get().map(config::seconds);
        Self {
            store,
            events,
            bus,
            caps,
            mirrors: config.limits.active_mirrors_per_user.get(),
            default_budget: config.budgets.default_budget(),
            lease: config::seconds(config.worker.lease_seconds),
            patience,
            contact: Arc::default(),
            disk,
        }
    }

    fn new_run(
        &self,
        by: Actor,
        Request {
            project,
            input,
            idempotency,
            precondition,
        }: Request,
    ) -> NewRun {
        let (label, caps) = match input.source {
            Source::Model(_) | Source::Builder { .. } => ("", self.caps),
            Source::Recording(_) => (
                "Replay: ",
                Caps {
                    per_day: None,
                    ..self.caps
                },
            ),
            Source::Enhance(_) => (
                "Improving: ",
                Caps {
                    per_day: None,
                    ..self.caps
                },
            ),
            Source::Mirror(_) => (
                "",
                Caps {
                    mirrors: self.mirrors,
                    per_day: input.budget.and(self.caps.per_day),
                    ..Caps::default()
                },
            ),
            // The caps bound model calls, which an edit does not make.
            _ => ("", Caps::default()),
        };

        let caps = Caps {
            storage: self.caps.storage,
            disk_low: self.disk.is_low(),
            ..caps
        };

        let name = title(&format!("{label}{}", input.content), limits::NAME_CHARS);
        let calls_a_model = matches!(input.source, Source::Model(_) | Source::Enhance(_));
        let budget = input
            .budget
            .or(calls_a_model.then_some(self.default_budget));

        NewRun {
            name,
            by,
            project,
            input,
            idempotency,
            budget,
            caps,
            precondition,
        }
    }

    /// Gives the refusal that [`Self::admit`] would give now, for a caller who has files to store first.
    pub async fn would_admit(&self, by: Actor, request: Request) -> Result<(), CommitError> {
        match self.store.would_admit(&self.new_run(by, request)).await {
            Err(CommitError::Refused(Refusal::Repeated(_))) => Ok(()),
            verdict => verdict,
        }
    }

    /// The caps, the run, its job and its first events are one commit. A repeated request gives its first run.
    pub async fn admit(&self, by: Actor, request: Request) -> Result<RunId, CommitError> {
        let id = RunId::generate();
        let admit = Effect::Admit(Box::new(self.new_run(by, request)));
        match self.events.commit(commit(&id, Fence::New, admit)).await {
            Ok(_) => {
                tracing::info!(run_id = %id, "admitted a run");
                self.bus.announce_work();
                Ok(id)
            }
            Err(CommitError::Refused(Refusal::Repeated(earlier))) => Ok(earlier),
            Err(error) => Err(error),
        }
    }

    /// Needs no worker: this commit ends the run and fences whoever had it. An ended run is left as it is.
    pub async fn cancel(&self, run: &RunId) -> Result<(), CommitError> {
        let end = Effect::End(StatusChange::because(Status::Cancelled, "cancelled"));
        self.end(commit(run, Fence::Open, end)).await
    }

    /// Cancels a run whose starter has lost the credential or the right that they started it with.
    pub async fn revoke(&self, run: &RunId) -> Result<(), CommitError> {
        let end = Effect::End(StatusChange::because(Status::Cancelled, "access_revoked"));
        self.end(commit(run, Fence::Open, end)).await
    }

    pub async fn cancel_runs_without_right(&self) -> Result<(), CommitError> {
        for run in self.store.runs_without_right().await? {
            self.revoke(&run).await?;
        }
        Ok(())
    }

    pub async fn decide(
        &self,
        run: &RunId,
        quote: Option<QuoteId>,
        approved: bool,
    ) -> Result<(), CommitError> {
        match self
            .events
            .commit(commit(run, Fence::Open, Effect::Decide { quote, approved }))
            .await
        {
            Err(CommitError::Refused(Refusal::Fenced)) => Err(Refusal::NotWaiting.into()),
            decided => decided.map(|_| self.bus.announce_work()),
        }
    }

    async fn end(&self, commit: Commit) -> Result<(), CommitError> {
        match self.events.commit(commit).await {
            Ok(_) | Err(CommitError::Refused(Refusal::Fenced)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// The next free job that is `wanted`, if there is one. The worker has `held` jobs already, which look free too if their leases ran
    /// out while the database was away.
    pub async fn claim(
        &self,
        worker: &WorkerId,
        lane: Lane,
        claimant: Claimant<'_>,
        held: usize,
        wanted: impl Fn(&Job) -> bool,
    ) -> Result<Option<Lease>, CommitError> {
        if self.disk.is_low() && self.contact.note(self.store.has_worker_with_room().await)? {
            return Ok(None);
        }

        let free = self.contact.note(
            self.store
                .free_jobs(lane, claimant, limits::LIST_PAGE + held)
                .await,
        )?;
        for Job {
            run, epoch, held, ..
        } in free.into_iter().filter(wanted)
        {
            if held && !self.contact.steady_for(self.lease) {
                continue;
            }

            let claim = Effect::Claim {
                worker: worker.clone(),
                lease: self.lease,
            };

            let claimed = match self
                .events
                .commit(commit(&run, Fence::At(epoch), claim))
                .await
            {
                Ok(claimed) if !claimed.closed => claimed,
                Ok(_) | Err(CommitError::Refused(_)) => continue,
                Err(error) => return self.contact.note(Err(error)),
            };

            let Some(run) = self.store.run(&run).await? else {
                continue;
            };

            if let (Epoch(0), Some(started)) = (epoch, run.summary.started_at) {
                metrics::run_started(
                    run.kind,
                    Duration::from_millis((started - run.created_at).max(0) as u64),
                );
            }

            let steps = run.summary.steps.iter().map(|timed| timed.step.clone());
            let log = Writer::new(self.events.clone(), (&run.id).into(), claimed.epoch, steps);
            return Ok(Some(Lease {
                run,
                log,
                length: self.lease,
                bus: self.bus.clone(),
            }));
        }

        Ok(None)
    }

    /// Shows that the worker is alive. Never returns.
    pub async fn keep_present(&self, worker: &Presence) {
        loop {
            if let Err(error) = self.contact.note(
                self.store
                    .note_worker(worker, self.lease, self.disk.is_low())
                    .await,
            ) {
                tracing::warn!(%error, "could not show that this worker is alive");
            }
            tokio::time::sleep(
                self.patience
                    .map_or(self.lease, |patience| patience.min(self.lease))
                    / 3,
            )
            .await;
        }
    }

    /// So that no job is left waiting for it.
    pub async fn leave(&self, worker: &Presence) {
        let _ = self.store.note_worker(worker, Duration::ZERO, false).await;
    }

    /// Ends the runs that no worker is alive to take or that have lost their right, and keeps up the contact. Never returns.
    pub async fn keep_reaping(&self) {
        tokio::join!(self.keep_reaping_stranded(), self.keep_revoking());
    }

    async fn keep_revoking(&self) {
        loop {
            let _ = self.contact.note(self.cancel_runs_without_right().await);
            tokio::time::sleep(limits::REVOCATION_PAUSE).await;
        }
    }

    async fn keep_reaping_stranded(&self) {
        let started = tokio::time::Instant::now();
        loop {
            let patience = self.patience.unwrap_or_default();
            if let Ok(stranded) = self.contact.note(self.store.stranded_jobs(patience).await)
                && self.patience.is_some()
                && started.elapsed() >= patience
                && self.contact.steady_for(patience)
            {
                let _ = self.contact.note(self.reap(stranded, patience).await);
            }

            tokio::time::sleep(limits::POLL).await;
        }
    }

    async fn reap(&self, stranded: Vec<Job>, patience: Duration) -> Result<(), CommitError> {
        for Job { run, epoch, .. } in stranded {
            let error = format!(
                "No worker has been running for {} seconds. Start one with `appkiln serve`, then send the message again.",
                patience.as_secs()
            );
            let end = Effect::End(StatusChange::failed("no_worker", error));

            match self
                .events
                .commit(commit(&run, Fence::At(epoch), end))
                .await
            {
                Ok(_) => {
                    tracing::warn!(run_id = %run, "ended a run that no worker is alive to take")
                }
                Err(CommitError::Refused(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Returns when there may be something to claim.
    pub async fn wait_for_work(&self) {
        let _ = tokio::time::timeout(limits::POLL, self.bus.work_announced()).await;
    }
}

impl Lease {
    /// Returns only when the lease could not be renewed.
    pub async fn keep(&self) -> CommitError {
        loop {
            tokio::time::sleep(self.length / 3).await;
            if let Err(error) = self.log.commit(vec![Effect::RenewLease(self.length)]).await {
                return error;
            }
        }
    }

    pub async fn hand_back(&self) -> Result<(), CommitError> {
        self.log
            .commit(vec![Effect::HandBack])
            .await
            .inspect(|()| self.bus.announce_work())
    }
}

fn commit(run: &RunId, fence: Fence, effect: Effect) -> Commit {
    Commit {
        channel: run.into(),
        fence,
        events: Vec::new(),
        effects: vec![effect],
    }
}
