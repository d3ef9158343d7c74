//! One writer's side of a run's channel: its fence, its steps, and the merging of its text deltas.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Events;
use crate::limits;
use crate::protocol::ids::{ChannelId, Epoch};
use crate::protocol::log::{Event, EventBody, FileState, RawEvent, State, Step};
use crate::store::{Commit, CommitError, Committed, Effect, Fence, Hold};

/// Writes to one channel at one epoch. Once the channel has moved on, its commits are refused.
pub struct Writer {
    events: Events,
    channel: ChannelId,
    epoch: Epoch,
    /// The events that were pushed, and wait for the next commit.
    unsent: Mutex<Vec<Event>>,
    pushed: Notify,
    /// Held from taking the unsent events until they are stored, so that concurrent commits keep
    /// their order.
    committing: tokio::sync::Mutex<()>,
    steps: Mutex<HashMap<String, Step>>,
}

impl Writer {
    /// Returns the event log that this writes one channel of.
    pub fn events(&self) -> &Events {
        &self.events
    }

    /// Creates a writer. `steps` are those of earlier writers, whose attempts it counts on from.
    pub fn new(
        events: Events,
        channel: ChannelId,
        epoch: Epoch,
        steps: impl Iterator<Item = Step>,
    ) -> Self {
        let steps = steps.map(|step| (step.id.clone(), step)).collect();
        Self {
            events,
            channel,
            epoch,
            unsent: Mutex::default(),
            pushed: Notify::new(),
            committing: Default::default(),
            steps: Mutex::new(steps),
        }
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Queues an event for the next commit, or for [`Self::keep_flushing`]. Neighbouring text
    /// deltas are merged, and long ones are split.
    pub fn push(&self, event: impl Into<Event>) {
        let mut event = event.into();
        let mut unsent = self.unsent.lock();

        match delta_text(&mut event).map(std::mem::take) {
            Some(text) => push_delta(&mut unsent, &event, &text),
            None => unsent.push(event),
        }
        self.pushed.notify_one();
    }

    /// Starts a step, or its next attempt. `after` is the step that it depends on.
    pub fn start_step(&self, id: &str, name: &str, parent: Option<&str>, after: Option<&str>) {
        let mut steps = self.steps.lock();
        let mut step = Step::new(id, name, State::Running);
        step.attempt = steps.get(id).map_or(1, |earlier| earlier.attempt + 1);
        step.parent = parent.map(str::to_owned);
        if let Some(after) = after {
            step.depends_on.push(after.to_owned());
        }

        steps.insert(step.id.clone(), step.clone());
        self.push(EventBody::Step(step));
    }

    /// Ends a step in the given state. It does nothing to a step that is not running.
    pub fn end_step(&self, id: &str, state: State) {
        if let Some(step) = self.steps.lock().get_mut(id)
            && step.state == State::Running
        {
            step.state = state;
            self.push(EventBody::Step(step.clone()));
        }
    }

    /// Commits the pushed events together with `effects`.
    pub async fn commit(&self, effects: Vec<Effect>) -> Result<(), CommitError> {
        self.commit_events(Vec::new(), effects).await
    }

    /// Commits the pushed events, then `events`, together with `effects`. It is for events that are
    /// true only if the effects are applied.
    pub async fn commit_events(
        &self,
        events: Vec<Event>,
        effects: Vec<Effect>,
    ) -> Result<(), CommitError> {
        let events = events.into_iter().map(Into::into).collect();
        self.commit_raw(events, effects).await?;
        Ok(())
    }

    /// Does what [`Self::commit_events`] does, for events that are already serialized.
    pub async fn commit_raw(
        &self,
        events: Vec<RawEvent>,
        effects: Vec<Effect>,
    ) -> Result<Committed, CommitError> {
        let _committing = self.committing.lock().await;
        let mut all_events: Vec<RawEvent> = self.unsent.lock().drain(..).map(Into::into).collect();
        all_events.extend(events);

        self.commit_with_retries(all_events, effects).await
    }

    /// Places a hold, and returns the limit on output tokens that it pays for.
    pub async fn place_hold(&self, hold: &Hold) -> Result<i64, CommitError> {
        // The pushed events go first and apart, so that a refusal does not discard them.
        if self.has_unsent() {
            self.commit(Vec::new()).await?;
        }

        let _committing = self.committing.lock().await;
        let effects = vec![Effect::Hold(Box::new(hold.clone()))];
        let committed = self.commit_with_retries(Vec::new(), effects).await?;
        Ok(committed.output_limit)
    }

    /// Commits pushed events in the background. It returns only when events could not be stored,
    /// and then the writer must stop.
    pub async fn keep_flushing(&self) -> CommitError {
        loop {
            self.pushed.notified().await;
            tokio::time::sleep(limits::DELTA_WINDOW).await;

            if self.has_unsent()
                && let Err(error) = self.commit(Vec::new()).await
            {
                return error;
            }
        }
    }

    /// Waits until the run has been cancelled or taken over.
    pub async fn superseded(&self) {
        self.events.superseded(&self.channel, self.epoch).await;
    }

    fn has_unsent(&self) -> bool {
        !self.unsent.lock().is_empty()
    }

    /// Commits, and waits out a full disk or an unreachable database, so that a reply which was
    /// paid for is not lost. The fence keeps that safe however long it takes.
    async fn commit_with_retries(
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

        let mut has_logged = false;
        loop {
            let error = match self.events.commit(commit.clone()).await {
                Err(CommitError::Store(error)) if error.is_transient() => error,
                outcome => return outcome,
            };

            if !has_logged {
                tracing::error!(%error, "the run waits until the database can be written");
                has_logged = true;
            }
            tokio::time::sleep(limits::POLL_INTERVAL).await;
        }
    }
}

/// Returns the text of an event that carries a piece of a longer stream of text.
fn delta_text(event: &mut Event) -> Option<&mut String> {
    match &mut event.body {
        EventBody::Text { text } | EventBody::Thinking { text } | EventBody::Log { text } => {
            Some(text)
        }
        EventBody::File {
            state: FileState::Writing,
            text,
            ..
        } => text.as_mut(),
        _ => None,
    }
}

/// Adds `text` to the unsent events, as deltas like `template`, whose own text is empty.
fn push_delta(unsent: &mut Vec<Event>, template: &Event, mut text: &str) {
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(limits::DELTA_BYTES));
        text = rest;

        let merged = unsent
            .last_mut()
            .is_some_and(|last| try_extend(last, template, piece));
        if !merged {
            let mut event = template.clone();
            try_extend(&mut event, template, piece);
            unsent.push(event);
        }
    }
}

/// Appends `piece` to an event's text if there is room, and if the event equals `template` in all
/// but its text. Returns whether it did.
fn try_extend(event: &mut Event, template: &Event, piece: &str) -> bool {
    // The text is taken out for the comparison, and then put back.
    let Some(mut text) = delta_text(event).map(std::mem::take) else {
        return false;
    };

    let fits = event == template && text.len() + piece.len() <= limits::DELTA_BYTES;
    if fits {
        text.push_str(piece);
    }

    if let Some(slot) = delta_text(event) {
        *slot = text;
    }
    fits
}
