//! The point where all sources meet. It tracks steps, caps transcripts, and serializes events.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::clock::Clock;
use super::size::{can_merge, serialize_to_fit};
use super::throttle::{TextDelta, TextKind, Throttle};
use crate::limits;
use crate::protocol::ids::Digest;
use crate::protocol::log::{Event, EventBody, State, Step};
use crate::protocol::runs::Labels;
use crate::redact::Redactor;

/// A step whose id would be longer than this gets a hash for an id.
const STEP_ID_BYTES: usize = 120;

/// Collects the events of one run until [`Self::drain`] takes them.
///
/// Methods take `at`, the timestamp that the source gave, if it gave one. A transcript is
/// identified by its step's id, and `None` stands for the run's own log.
pub struct EventSink {
    pub redactor: Redactor,
    pub clock: Clock,
    /// The size cap on each transcript.
    pub transcript_bytes: usize,
    /// How many step events were dropped because the run had too many steps.
    pub omitted: u64,
    steps: IndexMap<String, Step>,
    throttles: HashMap<Option<String>, Throttle>,
    /// The newest text and its step. It is not an event yet, since more text may be merged into it.
    pending_text: Option<(Option<String>, TextDelta)>,
    /// The events that wait for the clock's first timestamp.
    undated: Vec<Event>,
    ready: Vec<SerializedEvent>,
}

/// An event that is ready to be spooled.
pub struct SerializedEvent {
    pub json: String,
    /// Whether it is spooled even when there is no room left for transcripts.
    pub essential: bool,
}

/// An update to a step. Whatever it leaves out stays as it was.
#[derive(Clone, Default)]
pub struct StepChange {
    /// Applies only to a new step.
    pub name: Option<String>,
    /// Applies only to a new step.
    pub parent: Option<String>,
    pub state: Option<State>,
    pub attempt: Option<u32>,
    pub depends_on: Vec<String>,
    pub labels: Labels,
}

impl StepChange {
    /// Returns a change of only the state.
    pub fn to_state(state: State) -> Self {
        Self {
            state: Some(state),
            ..Self::default()
        }
    }
}

impl EventSink {
    /// Creates a sink for a run with no steps yet.
    pub fn new(redactor: Redactor, transcript_bytes: usize, clock: Clock) -> Self {
        Self {
            redactor,
            clock,
            transcript_bytes,
            omitted: 0,
            steps: IndexMap::new(),
            throttles: HashMap::new(),
            pending_text: None,
            undated: Vec::new(),
            ready: Vec::new(),
        }
    }

    /// Returns the id for the step called `name` under `prefix`. No two such pairs share an id, and
    /// no id reveals a secret.
    pub fn step_id(&self, prefix: &str, name: &str) -> String {
        let id = format!("{prefix}{name}");
        let is_plain = !name.contains(|c: char| c.is_control() || "/:#\"\\".contains(c));
        if is_plain && id.len() <= STEP_ID_BYTES && self.redactor.redact(name) == name {
            return id;
        }

        let digest = Digest::of(format!("{prefix}\0{name}"));
        format!("#{}", &digest.as_str()[..20])
    }

    /// Returns a step's current state, if the step exists.
    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.get(id)
    }

    /// Returns whether a step exists and has not ended.
    pub fn is_step_open(&self, id: &str) -> bool {
        self.step(id).is_some_and(|step| step.state.is_open())
    }

    /// Creates or updates a step, and emits an event if anything has changed.
    pub fn update_step(&mut self, at: Option<i64>, id: &str, change: StepChange) {
        let previous = self.steps.get(id);
        if previous.is_none() && self.steps.len() >= limits::MIRROR_STEPS {
            self.omitted += 1;
            return;
        }

        let step = self.apply_change(id, previous, change);
        if previous == Some(&step) {
            return;
        }

        // Text that is held back must come before the end of the attempt that wrote it.
        let is_retry = previous.is_some_and(|previous| previous.attempt != step.attempt);
        if is_retry || !step.state.is_open() {
            self.flush_transcript(&Some(id.to_owned()));
        }

        self.steps.insert(id.to_owned(), step.clone());
        self.emit(at, EventBody::Step(step).into());
    }

    /// Adds text to a transcript. The caller must have redacted it as a stream.
    pub fn add_text(&mut self, at: Option<i64>, step: &Option<String>, kind: TextKind, text: &str) {
        if text.is_empty() {
            return;
        }
        self.backdate_if_first_timestamp(at);

        let throttle = self
            .throttles
            .entry(step.clone())
            .or_insert_with(|| Throttle::new(self.transcript_bytes));
        let released = throttle.push(self.clock.resolve(at), kind, text);
        self.merge_text(step, released);
    }

    /// Redacts and emits a progress, usage or tool event. Any other kind is ignored.
    pub fn add_event(&mut self, at: Option<i64>, step: Option<String>, mut body: EventBody) {
        let redact = |text: &mut String| *text = self.redactor.redact_terminal_output(text);

        match &mut body {
            EventBody::Progress { text } => redact(text),
            EventBody::Usage(usage) => redact(&mut usage.model),
            EventBody::Tool(tool) => {
                redact(&mut tool.id);
                redact(&mut tool.name);
                redact(&mut tool.detail);
                for text in [&mut tool.output, &mut tool.command].into_iter().flatten() {
                    redact(text);
                }
            }
            _ => return,
        }

        self.emit(at, Event { body, step });
    }

    /// Takes the events that are ready to be spooled.
    pub fn drain(&mut self) -> Vec<SerializedEvent> {
        let mut total_held = 0;
        let mut released = Vec::new();

        for (step, throttle) in &mut self.throttles {
            if throttle.held_bytes() == 0 {
                continue;
            }

            // Many steps that each hold a full cap would take too much memory together.
            total_held += throttle.held_bytes();
            let deltas = if total_held > limits::MIRROR_HELD_BYTES && step.is_some() {
                throttle.release()
            } else {
                throttle.poll()
            };
            released.push((step.clone(), deltas));
        }

        for (step, deltas) in released {
            self.merge_text(&step, deltas);
        }
        self.emit_pending_text();
        self.emit_undated(None);
        std::mem::take(&mut self.ready)
    }

    /// Releases all text that is held back: first the run's log, and then the steps' transcripts.
    pub fn flush_transcripts(&mut self) {
        self.flush_transcript(&None);

        let steps: Vec<_> = self.throttles.keys().cloned().collect();
        for step in &steps {
            self.flush_transcript(step);
        }
    }

    /// Returns the step as it is after a change. The state stays as it is if the change belongs to
    /// an earlier attempt, or would reopen the current one.
    fn apply_change(&self, id: &str, previous: Option<&Step>, change: StepChange) -> Step {
        let mut step = match previous {
            Some(previous) => previous.clone(),
            None => {
                let name = self.redactor.redact(change.name.as_deref().unwrap_or(id));
                Step {
                    parent: change.parent,
                    ..Step::new(id, &name, State::Running)
                }
            }
        };

        let attempt = change.attempt.unwrap_or(step.attempt);
        if previous.is_none() || attempt > step.attempt {
            step.attempt = attempt.max(1);
            step.state = change.state.unwrap_or(State::Running);
        } else if let Some(state) = change.state
            && attempt == step.attempt
            && (!state.is_open() || step.state == State::Pending)
        {
            step.state = state;
        }

        for (name, value) in change.labels {
            step.labels
                .insert(self.redactor.redact(&name), self.redactor.redact(&value));
        }

        let unique: IndexSet<_> = step.depends_on.drain(..).chain(change.depends_on).collect();
        step.depends_on.extend(unique);
        step
    }

    fn flush_transcript(&mut self, step: &Option<String>) {
        if let Some(mut throttle) = self.throttles.remove(step) {
            self.merge_text(step, throttle.release());
        }
    }

    /// Appends released text to the pending text where it fits, so that events are few.
    fn merge_text(&mut self, step: &Option<String>, deltas: Vec<TextDelta>) {
        for delta in deltas {
            if let Some((pending_step, pending)) = &mut self.pending_text
                && pending_step == step
                && pending.kind == delta.kind
                && can_merge(&pending.text, &delta.text)
            {
                pending.text.push_str(&delta.text);
            } else {
                self.emit_pending_text();
                self.pending_text = Some((step.clone(), delta));
            }
        }
    }

    fn emit_pending_text(&mut self) {
        if let Some((step, delta)) = self.pending_text.take() {
            let body = delta.kind.into_body(delta.text);
            self.enqueue(delta.at, Event { body, step });
        }
    }

    fn emit(&mut self, at: Option<i64>, event: Event) {
        self.emit_pending_text();
        self.backdate_if_first_timestamp(at);

        let at = self.clock.resolve(at);
        self.enqueue(at, event);
    }

    fn enqueue(&mut self, at: i64, event: Event) {
        if self.clock.awaits_first_timestamp() {
            self.undated.push(event);
        } else {
            self.ready.push(SerializedEvent::new(at, event));
        }
    }

    /// If `at` is a replayed source's first timestamp, gives it to the events that came before.
    fn backdate_if_first_timestamp(&mut self, at: Option<i64>) {
        if at.is_some() && self.clock.awaits_first_timestamp() {
            self.emit_pending_text();
            self.emit_undated(at);
        }
    }

    fn emit_undated(&mut self, at: Option<i64>) {
        let at = self.clock.resolve(at);
        for event in self.undated.drain(..) {
            self.ready.push(SerializedEvent::new(at, event));
        }
    }
}

impl SerializedEvent {
    /// Serializes an event. Steps, usage and the run's own log are essential.
    fn new(at: i64, event: Event) -> Self {
        let essential = match &event.body {
            EventBody::Step(_) | EventBody::Usage(_) => true,
            EventBody::Text { .. } | EventBody::Thinking { .. } | EventBody::Log { .. } => {
                event.step.is_none()
            }
            _ => false,
        };

        Self {
            json: serialize_to_fit(at, event),
            essential,
        }
    }
}
