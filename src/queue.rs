//! A run's way through the queue: admission, claims under a lease, and cancelling.

use std::time::Duration;

use crate::bus::Bus;
use crate::config::{self, Config};
use crate::events::{Events, Writer};
use crate::limits;
use crate::protocol::{ProjectId, RunId, RunInput, Source, Status, StatusChange, UserId, WorkerId, title};
use crate::store::{
    Caps, Commit, CommitError, Effect, Fence, Idempotency, Job, NewRun, Precondition, Refusal, RunRow, Store,
};

#[derive(Clone)]
pub struct Queue {
    store: Store,
    events: Events,
    bus: Bus,
    caps: Caps,
    lease: Duration,
}

/// What a user asks to have run.
pub struct Request {
    pub project: Option<ProjectId>,
    pub input: RunInput,
    pub idempotency: Option<Idempotency>,
    pub precondition: Precondition,
}

impl Request {
    pub fn new(project: ProjectId, input: RunInput, idempotency: Option<Idempotency>) -> Self {
        Self { project: Some(project), input, idempotency, precondition: Precondition::None }
    }
}

/// A run that a worker holds, and the only way to write to it.
pub struct Lease {
    pub run: RunRow,
    pub log: Writer,
    length: Duration,
}

impl Queue {
    pub fn new(store: Store, events: Events, config: &Config) -> Self {
        let caps = Caps { all: config.limits.active_runs.get(), per_user: config.limits.active_runs_per_user.get() };
        Self { store, events, bus: Bus::default(), caps, lease: config::seconds(config.worker.lease_seconds) }
    }

    /// The caps, the run, its job and its first events are one commit. A repeated request gives its first run.
    pub async fn admit(
        &self,
        user: UserId,
        Request { project, input, idempotency, precondition }: Request,
    ) -> Result<RunId, CommitError> {
        let id = RunId::generate();
        let label = match input.source {
            Source::Recording(_) => "Replay: ",
            Source::Enhance(_) => "Improving: ",
            _ => "",
        };
        let name = title(&format!("{label}{}", input.content), limits::NAME_CHARS);
        // The caps bound model calls, which an edit does not make.
        let caps = if input.kind() == "edit" { Caps::default() } else { self.caps };
        let admit = Effect::Admit(Box::new(NewRun { name, user, project, input, idempotency, caps, precondition }));
        match self.events.commit(commit(&id, Fence::New, admit)).await {
            Ok(_) => {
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
        match self.events.commit(commit(run, Fence::Open, end)).await {
            Ok(_) | Err(CommitError::Refused(Refusal::Fenced)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// The oldest job that is free, if there is one.
    pub async fn claim(&self, worker: &WorkerId, after: Option<&RunId>) -> Result<Option<Lease>, CommitError> {
        for Job { run, epoch } in self.store.free_jobs(after, limits::LIST_PAGE).await? {
            let claim = Effect::Claim { worker: worker.clone(), lease: self.lease };
            let claimed = match self.events.commit(commit(&run, Fence::At(epoch), claim)).await {
                Ok(claimed) if !claimed.closed => claimed,
                Ok(_) | Err(CommitError::Refused(_)) => continue,
                Err(error) => return Err(error),
            };
            let Some(run) = self.store.run(&run).await? else { continue };
            let steps = run.summary.steps.iter().map(|timed| timed.step.clone());
            let log = Writer::new(self.events.clone(), (&run.id).into(), claimed.epoch, steps);
            return Ok(Some(Lease { run, log, length: self.lease }));
        }
        Ok(None)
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
        self.log.commit(vec![Effect::HandBack]).await
    }
}

fn commit(run: &RunId, fence: Fence, effect: Effect) -> Commit {
    Commit { channel: run.into(), fence, events: Vec::new(), effects: vec![effect] }
}
