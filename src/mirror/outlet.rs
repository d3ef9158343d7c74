//! Where all sources meet: it keeps the steps and the transcripts' caps, and turns what is new into events to publish.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::clock::Clock;
use super::fit::fit;
use super::flow::{Delta, Flow, Voice};
use crate::limits;
use crate::protocol::ids::Digest;
use crate::protocol::log::{Body, Event, State, Step};
use crate::protocol::runs::Labels;
use crate::redact::Redactor;

const ID_BYTES: usize = 120;

pub struct Outlet {
    pub redactor: Redactor,
    /// Of one transcript.
    pub cap: usize,
    steps: IndexMap<String, Step>,
    flows: HashMap<Option<String>, Flow>,
    /// The newest delta, which the next may still join.
    open: Option<(Option<String>, Delta)>,
    pub clock: Clock,
    /// The events that wait for the clock's first time, each with whether it is vital.
    undated: Vec<(Event, bool)>,
    ready: Vec<Ready>,
    pub omitted: u64,
}

pub struct Ready {
    pub json: String,
    /// It is spooled even when there is no room for more text.
    pub vital: bool,
}

/// What a record says of a step. Whatever it leaves out stays as it was.
#[derive(Clone, Default)]
pub struct Change {
    pub name: Option<String>,
    pub state: Option<State>,
    pub attempt: Option<u32>,
    pub parent: Option<String>,
    pub depends_on: Vec<String>,
    pub labels: Labels,
}

impl Change {
    pub fn to(state: State) -> Self {
        Self {
            state: Some(state),
            ..Self::default()
        }
    }
}

impl Outlet {
    pub fn new(redactor: Redactor, cap: usize, clock: Clock) -> Self {
        Self {
            redactor,
            cap,
            steps: IndexMap::new(),
            flows: HashMap::new(),
            open: None,
            clock,
            undated: Vec::new(),
            ready: Vec::new(),
            omitted: 0,
        }
    }

    /// The id of the step with that name under a prefix. No two pairs share one, and none shows a secret.
    pub fn id(&self, prefix: &str, name: &str) -> String {
        let plain = !name.contains(|c: char| c.is_control() || "/:#\"\\".contains(c));
        let id = format!("{prefix}{name}");
        if plain && id.len() <= ID_BYTES && self.redactor.text(name) == name {
            return id;
        }

        format!(
            "#{}",
            &Digest::of(format!("{prefix}\0{name}")).as_str()[..20]
        )
    }

    pub fn known(&self, id: &str) -> Option<&Step> {
        self.steps.get(id)
    }

    /// Sends nothing if nothing has changed. A record of an earlier attempt, or one that would reopen its own, moves no state.
    pub fn step(&mut self, at: Option<i64>, id: &str, change: Change) {
        let known = self.steps.get(id).cloned();
        if known.is_none() && self.steps.len() >= limits::MIRROR_STEPS {
            self.omitted += 1;
            return;
        }

        let name = || self.redactor.text(change.name.as_deref().unwrap_or(id));
        let mut step = known.clone().unwrap_or_else(|| Step {
            parent: change.parent,
            ..Step::new(id, &name(), State::Running)
        });
        let attempt = change.attempt.unwrap_or(step.attempt);

        match change.state {
            state if attempt > step.attempt || known.is_none() => {
                (step.attempt, step.state) = (attempt.max(1), state.unwrap_or(State::Running))
            }
            Some(state)
                if attempt == step.attempt
                    && (!state.is_open() || step.state == State::Pending) =>
            {
                step.state = state
            }
            _ => {}
        }

        for (name, value) in change.labels {
            step.labels
                .insert(self.redactor.text(&name), self.redactor.text(&value));
        }

        let depends_on: IndexSet<_> = step.depends_on.drain(..).chain(change.depends_on).collect();
        step.depends_on.extend(depends_on);

        if known.as_ref() == Some(&step) {
            return;
        }
        if !step.state.is_open() || known.is_some_and(|known| known.attempt != step.attempt) {
            self.release(&Some(id.to_owned()));
        }

        self.steps.insert(id.to_owned(), step.clone());
        self.send(at, Body::Step(step).into(), true);
    }

    /// For text that has been redacted as a stream.
    pub fn delta(&mut self, at: Option<i64>, step: &Option<String>, voice: Voice, text: &str) {
        if !text.is_empty() {
            self.date_waiting(at);
            let flow = self
                .flows
                .entry(step.clone())
                .or_insert_with(|| Flow::new(self.cap));
            let going = flow.add(self.clock.time(at), voice, text);
            self.pass(step, going);
        }
    }

    /// For anything but steps and deltas.
    pub fn event(&mut self, at: Option<i64>, step: Option<String>, mut body: Body) {
        let texts = match &mut body {
            Body::Progress { text } => vec![text],
            Body::Usage(usage) => vec![&mut usage.model],
            Body::Tool(tool) => [&mut tool.id, &mut tool.name, &mut tool.detail]
                .into_iter()
                .chain(&mut tool.output)
                .chain(&mut tool.command)
                .collect(),
            _ => return,
        };

        texts
            .into_iter()
            .for_each(|text| *text = self.redactor.whole(text));
        let vital = matches!(body, Body::Usage(_));
        self.send(at, Event { body, step }, vital);
    }

    /// What is ready to be spooled.
    pub fn drain(&mut self) -> Vec<Ready> {
        let mut held = 0;
        for step in Vec::from_iter(
            self.flows
                .iter()
                .filter(|(_, flow)| flow.held_bytes() > 0)
                .map(|(step, _)| step.clone()),
        ) {
            let Some(flow) = self.flows.get_mut(&step) else {
                continue;
            };

            held += flow.held_bytes();
            let going = if held > limits::MIRROR_HELD_BYTES && step.is_some() {
                flow.release()
            } else {
                flow.settled()
            };
            self.pass(&step, going);
        }

        self.close_delta();
        self.send_undated(None);
        std::mem::take(&mut self.ready)
    }

    /// The log's end, and then the transcripts'.
    pub fn release_all(&mut self) {
        self.release(&None);
        Vec::from_iter(self.flows.keys().cloned())
            .iter()
            .for_each(|step| self.release(step));
    }

    fn release(&mut self, step: &Option<String>) {
        let going = self
            .flows
            .remove(step)
            .map(|mut flow| flow.release())
            .unwrap_or_default();
        self.pass(step, going);
    }

    fn pass(&mut self, step: &Option<String>, going: Vec<Delta>) {
        for delta in going {
            match &mut self.open {
                Some((whose, open))
                    if whose == step
                        && open.voice == delta.voice
                        && (open.text.len() + delta.text.len()) * 8 < limits::PUBLISHED_BYTES =>
                {
                    open.text.push_str(&delta.text);
                }
                _ => {
                    self.close_delta();
                    self.open = Some((step.clone(), delta));
                }
            }
        }
    }

    fn close_delta(&mut self) {
        if let Some((step, Delta { at, voice, text })) = self.open.take() {
            let vital = step.is_none();
            self.queue(
                at,
                Event {
                    body: voice.saying(text),
                    step,
                },
                vital,
            );
        }
    }

    fn send(&mut self, at: Option<i64>, event: Event, vital: bool) {
        self.close_delta();
        self.date_waiting(at);

        let time = self.clock.time(at);
        self.queue(time, event, vital);
    }

    fn queue(&mut self, at: i64, event: Event, vital: bool) {
        if self.clock.awaits_first_time() {
            self.undated.push((event, vital));
        } else {
            self.ready.push(Ready {
                json: fit(at, event),
                vital,
            });
        }
    }

    /// If `at` is the first time that a replayed source names, the events that came before it get it too.
    fn date_waiting(&mut self, at: Option<i64>) {
        if at.is_some() && self.clock.awaits_first_time() {
            self.close_delta();
            self.send_undated(at);
        }
    }

    fn send_undated(&mut self, at: Option<i64>) {
        let time = self.clock.time(at);
        for (event, vital) in self.undated.drain(..) {
            self.ready.push(Ready {
                json: fit(time, event),
                vital,
            });
        }
    }
}
