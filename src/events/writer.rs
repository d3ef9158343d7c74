//! One writer's side of a channel: its fence, its steps, and the merging of its deltas.

use std::collections::HashMap;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::Events;
use crate::limits;
use crate::protocol::ids::{ChannelId, Epoch};
use crate::protocol::log::{Body, Event, FileState, RawEvent, State, Step};
use crate::store::{Commit, CommitError, Committed, Effect, Fence, Hold};

pub struct Writer {
    events: Events,
    channel: ChannelId,
    epoch: Epoch,
    unsent: Mutex<Vec<Event>>,
    pushed: Notify,
    /// Held from taking the unsent events until they are stored, so that concurrent commits keep their order.
    committing: tokio::sync::Mutex<()>,
    steps: Mutex<HashMap<String, Step>>,
}

impl Writer {
    /// `steps` are those of earlier writers, whose attempts this one counts on from.
    pub fn new(
        events: Events,
        channel: ChannelId,
        epoch: Epoch,
        steps: impl Iterator<Item = Step>,
    ) -> Self {
        let steps = Mutex::new(steps.map(|step| (step.id.clone(), step)).collect());
        Self {
            events,
            channel,
            epoch,
            unsent: Mutex::default(),
            pushed: Notify::new(),
            committing: Default::default(),
            steps,
        }
    }

    /// Goes out with the next commit, or by [`Self::keep_flushing`]. Neighbouring deltas are merged, and long ones split.
    pub fn push(&self, event: impl Into<Event>) {
        let mut event = event.into();
        let mut unsent = lock(&self.unsent);

        match delta(&mut event).map(std::mem::take) {
            None => unsent.push(event),
            Some(text) => {
                let mut rest = text.as_str();
                while !rest.is_empty() {
                    let (part, more) = rest.split_at(rest.floor_char_boundary(limits::DELTA_BYTES));
                    if !unsent
                        .last_mut()
                        .is_some_and(|last| extend(last, &event, part))
                    {
                        let mut next = event.clone();
                        extend(&mut next, &event, part);
                        unsent.push(next);
                    }

                    rest = more;
                }
            }
        }

        self.pushed.notify_one();
    }

    /// Starts a step, or its next attempt.
    pub fn start_step(&self, id: &str, name: &str, parent: Option<&str>, after: Option<&str>) {
        let mut steps = lock(&self.steps);
        let step = Step {
            attempt: steps.get(id).map_or(1, |earlier| earlier.attempt + 1),
            parent: parent.map(str::to_owned),
            depends_on: after.map(str::to_owned).into_iter().collect(),
            ..Step::new(id, name, State::Running)
        };
        steps.insert(step.id.clone(), step.clone());
        self.push(Body::Step(step));
    }

    /// Does nothing to a step that is not running.
    pub fn end_step(&self, id: &str, state: State) {
        if let Some(step) = lock(&self.steps)
            .get_mut(id)
            .filter(|step| step.state == State::Running)
        {
            step.state = state;
            self.push(Body::Step(step.clone()));
        }
    }

    pub async fn commit(&self, effects: Vec<Effect>) -> Result<(), CommitError> {
        self.commit_events(Vec::new(), effects).await
    }

    /// For events that are true only together with the effects. It waits out a full disk or a database that is away,
    /// so that a reply which was paid for is not lost. The fence keeps that safe however long it takes.
    pub async fn commit_events(
        &self,
        events: Vec<Event>,
        effects: Vec<Effect>,
    ) -> Result<(), CommitError> {
        self.send(events.into_iter().map(Into::into).collect(), effects)
            .await
            .map(drop)
    }

    /// Gives the output limit that it bought. What was pushed goes first, so that a refusal takes none of it along.
    pub async fn hold(&self, hold: &Hold) -> Result<i64, CommitError> {
        if !lock(&self.unsent).is_empty() {
            self.commit(Vec::new()).await?;
        }

        let _alone = self.committing.lock().await;
        Ok(self
            .persist(Vec::new(), vec![Effect::Hold(Box::new(hold.clone()))])
            .await?
            .output)
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// After what was pushed.
    pub async fn send(
        &self,
        events: Vec<RawEvent>,
        effects: Vec<Effect>,
    ) -> Result<Committed, CommitError> {
        let _alone = self.committing.lock().await;
        let events = lock(&self.unsent)
            .drain(..)
            .map(Into::into)
            .chain(events)
            .collect();
        self.persist(events, effects).await
    }

    async fn persist(
        &self,
        events: Vec<RawEvent>,
        effects: Vec<Effect>,
    ) -> Result<Committed, CommitError> {
        let commit = Commit {
            channel: self.channel.clone(),
            fence: Fence::At(self.epoch),
            events,
            effects,
        };

        let mut told = false;
        loop {
            match self.events.commit(commit.clone()).await {
                Err(CommitError::Store(error)) if error.may_pass() => {
                    if !std::mem::replace(&mut told, true) {
                        tracing::error!(%error, "the run waits until the database can be written");
                    }
                    tokio::time::sleep(limits::POLL).await;
                }
                done => return done,
            }
        }
    }

    /// Commits pushed events in the background. It returns only when events were not stored, and then the writer must stop.
    pub async fn keep_flushing(&self) -> CommitError {
        loop {
            self.pushed.notified().await;
            tokio::time::sleep(limits::DELTA_WINDOW).await;
            let idle = lock(&self.unsent).is_empty();
            if !idle && let Err(error) = self.commit(Vec::new()).await {
                return error;
            }
        }
    }

    /// Returns when the run was cancelled or taken over.
    pub async fn superseded(&self) {
        self.events.superseded(&self.channel, self.epoch).await;
    }
}

fn delta(event: &mut Event) -> Option<&mut String> {
    match &mut event.body {
        Body::Text { text } | Body::Thinking { text } | Body::Log { text } => Some(text),
        Body::File {
            state: FileState::Writing,
            text,
            ..
        } => text.as_mut(),
        _ => None,
    }
}

/// Adds `part` to `event` if there is room, and if but for its text it equals `blank`.
fn extend(event: &mut Event, blank: &Event, part: &str) -> bool {
    let Some(mut text) = delta(event).map(std::mem::take) else {
        return false;
    };

    let fits = event == blank && text.len() + part.len() <= limits::DELTA_BYTES;
    if fits {
        text.push_str(part);
    }

    delta(event)
        .into_iter()
        .for_each(|slot| *slot = std::mem::take(&mut text));
    fits
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock()
}
