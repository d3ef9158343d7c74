//! Turns a user's request into a run, under the caps that apply to its kind.

use super::Queue;
use crate::limits;
use crate::protocol::ids::{ProjectId, RunId};
use crate::protocol::runs::{RunInput, RunSource};
use crate::protocol::text::single_line;
use crate::store::{
    Actor, Caps, CommitError, Effect, Fence, Idempotency, NewRun, Precondition, Refusal,
};

/// What a user asks to have run.
#[derive(Clone)]
pub struct RunRequest {
    pub project: Option<ProjectId>,
    pub input: RunInput,
    pub idempotency: Option<Idempotency>,
    pub precondition: Precondition,
}

impl RunRequest {
    /// Returns a request for a run in a project, with no precondition.
    pub fn new(project: ProjectId, input: RunInput, idempotency: Option<Idempotency>) -> Self {
        Self {
            project: Some(project),
            input,
            idempotency,
            precondition: Precondition::None,
        }
    }
}

impl Queue {
    /// Returns the refusal that [`Self::admit`] would give now. It is for a caller that has files
    /// to store first.
    pub async fn would_admit(&self, by: Actor, request: RunRequest) -> Result<(), CommitError> {
        match self.store.would_admit(&self.new_run(by, request)).await {
            Err(CommitError::Refused(Refusal::Repeated(_))) => Ok(()),
            verdict => verdict,
        }
    }

    /// Creates a run, with its job and its first events, in the commit that checks the caps. A
    /// repeated request returns the run that it created the first time.
    pub async fn admit(&self, by: Actor, request: RunRequest) -> Result<RunId, CommitError> {
        let id = RunId::generate();
        let admit = Effect::Admit(Box::new(self.new_run(by, request)));

        match self.apply(&id, Fence::New, admit).await {
            Ok(_) => {
                tracing::info!(run_id = %id, "admitted a run");
                self.bus.announce_work();
                Ok(id)
            }
            Err(CommitError::Refused(Refusal::Repeated(earlier))) => Ok(earlier),
            Err(error) => Err(error),
        }
    }

    fn new_run(&self, by: Actor, request: RunRequest) -> NewRun {
        let input = request.input;
        let prefix = match input.source {
            RunSource::Recording(_) => "Replay: ",
            RunSource::Enhance(_) => "Improving: ",
            _ => "",
        };
        let budget = match input.source {
            RunSource::Model(_) | RunSource::Enhance(_) => {
                Some(input.budget.unwrap_or(self.default_budget))
            }
            _ => input.budget,
        };

        NewRun {
            name: single_line(&format!("{prefix}{}", input.content), limits::NAME_CHARS),
            by,
            project: request.project,
            caps: self.caps_for(&input),
            input,
            idempotency: request.idempotency,
            budget,
            precondition: request.precondition,
        }
    }

    /// Returns the caps that apply to a run with this input.
    fn caps_for(&self, input: &RunInput) -> Caps {
        let mut caps = Caps {
            storage: self.caps.storage,
            disk_low: self.disk.is_low(),
            ..Caps::default()
        };

        match input.source {
            RunSource::Model(_) | RunSource::Builder { .. } => {
                caps.all = self.caps.all;
                caps.per_user = self.caps.per_user;
                caps.per_day = self.caps.per_day;
            }
            RunSource::Recording(_) | RunSource::Enhance(_) => {
                caps.all = self.caps.all;
                caps.per_user = self.caps.per_user;
            }
            RunSource::Mirror(_) => {
                caps.mirrors = self.caps.mirrors;
                // Only a mirror with a budget can call models through the meter.
                if input.budget.is_some() {
                    caps.per_day = self.caps.per_day;
                }
            }
            // The other caps bound model calls, which an edit does not make.
            _ => {}
        }

        caps
    }
}
