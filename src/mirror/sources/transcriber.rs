//! Decodes one source's lines, redacts their text, and assigns the result to steps.

use std::collections::HashMap;

use super::lines::Piece;
use crate::mirror::events::{EventSink, StepChange, TextKind};
use crate::protocol::log::{EventBody, State};
use crate::protocol::runs::Verdict;
use crate::protocol::text::wire_name;
use crate::redact::RedactingStream;
use crate::transcript::{Decoder, Format, Item, Medium, TimedItem};

/// Turns the lines of one pipe or file into events.
pub struct Transcriber {
    pub decoder: Decoder,
    /// The step whose transcript this source is. If there is none, each agent gets a step of its
    /// own, and all other text goes to the run's log.
    owner: Option<String>,
    /// The step that the current agent's events belong to.
    agent_step: Option<String>,
    /// The redaction streams that are holding text back, because it may be the start of a secret.
    redactions: HashMap<(Option<String>, TextKind), RedactingStream>,
    /// The state in which an agent's step ends if the agent gave no verdict.
    default_state: State,
}

impl Transcriber {
    /// Creates a transcriber. With no `format`, it is detected from the lines.
    pub fn new(owner: Option<String>, format: Option<Format>, medium: Medium) -> Self {
        Self {
            decoder: Decoder::new(format, medium),
            agent_step: owner.clone(),
            owner,
            redactions: HashMap::new(),
            default_state: State::Cancelled,
        }
    }

    /// Decodes pieces, and sends the resulting events to the sink.
    pub fn read(&mut self, pieces: Vec<Piece>, sink: &mut EventSink) {
        for piece in pieces {
            if let Some(line) = piece.parse()
                && self.decoder.decode(&line.value)
            {
                self.decoder.log_omitted_values(line.omitted);
            } else {
                self.log_plain(piece);
            }
        }
        self.forward_decoded(sink);
    }

    /// Logs a piece that is not in any agent's format.
    pub fn log_plain(&mut self, piece: Piece) {
        self.decoder.log(match piece {
            Piece::Line(text) | Piece::Fragment(text) => text,
            Piece::Gap(count) => format!("[{count} bytes are left out here]\n"),
        });
    }

    /// Sends everything that the decoder has produced to the sink.
    pub fn forward_decoded(&mut self, sink: &mut EventSink) {
        for TimedItem { at, item } in self.decoder.drain() {
            match item {
                Item::AgentStarted(format) => self.start_agent_step(at, format, sink),
                Item::AgentEnded(verdict) => self.end_agent_step(at, verdict, sink),
                Item::Event { subagent, body } => {
                    let step = self.step_for(subagent, sink);
                    self.emit(at, step, body, sink);
                }
                Item::PlainText(text) => {
                    self.emit(at, self.owner.clone(), EventBody::Log { text }, sink)
                }
                Item::Subagent {
                    id,
                    name,
                    parent,
                    state,
                } => {
                    let id = self.step_for(Some(id), sink);
                    self.flush_redactions(sink, |step, _| *step == id);

                    let change = StepChange {
                        name,
                        parent: self.step_for(parent, sink),
                        ..StepChange::to_state(state)
                    };
                    sink.update_step(at, &id.unwrap_or_default(), change);
                }
            }
        }
    }

    /// Sends one event to the sink. Text is redacted as a stream, since a secret may span events.
    pub fn emit(
        &mut self,
        at: Option<i64>,
        step: Option<String>,
        body: EventBody,
        sink: &mut EventSink,
    ) {
        let Some((kind, text)) = TextKind::of(&body) else {
            return sink.add_event(at, step, body);
        };

        let key = (step, kind);
        let mut redaction = match self.redactions.remove(&key) {
            Some(redaction) => redaction,
            None => RedactingStream::new(sink.redactor.clone()),
        };
        let redacted = redaction.push(text);

        // The original is freed early because it may be many megabytes long.
        drop(body);
        sink.add_text(at, &key.0, kind, &redacted);

        if redaction.holds_any() {
            self.redactions.insert(key, redaction);
        }
    }

    /// Ends the current agent and flushes all text. More lines can still be read afterwards.
    pub fn finish(&mut self, default_state: State, sink: &mut EventSink) {
        self.default_state = default_state;
        self.decoder.finish();
        self.forward_decoded(sink);
        self.flush_redactions(sink, |_, _| true);
    }

    /// Gives an agent a step. If the same agent has ended before, this is its next attempt.
    fn start_agent_step(&mut self, at: Option<i64>, format: Format, sink: &mut EventSink) {
        if self.owner.is_some() {
            return;
        }

        let id = sink.step_id("agent:", wire_name(format).trim_end_matches("-history"));
        let attempt = match sink.step(&id) {
            Some(earlier) if earlier.state.is_open() => Some(earlier.attempt),
            Some(earlier) => Some(earlier.attempt + 1),
            None => None,
        };

        let change = StepChange {
            name: Some(format.title().to_owned()),
            attempt,
            ..StepChange::default()
        };
        sink.update_step(at, &id, change);
        self.agent_step = Some(id);
    }

    fn end_agent_step(&mut self, at: Option<i64>, verdict: Option<Verdict>, sink: &mut EventSink) {
        self.flush_redactions(sink, |_, kind| kind != TextKind::Log);

        if self.owner.is_none()
            && let Some(id) = &self.agent_step
        {
            let state = verdict.map_or(self.default_state, Verdict::state);
            sink.update_step(at, id, StepChange::to_state(state));
        }
    }

    /// Sends the text that the selected redaction streams are holding back.
    fn flush_redactions(
        &mut self,
        sink: &mut EventSink,
        is_selected: impl Fn(&Option<String>, TextKind) -> bool,
    ) {
        let selected = self
            .redactions
            .extract_if(|(step, kind), _| is_selected(step, *kind));
        for ((step, kind), mut redaction) in selected {
            sink.add_text(None, &step, kind, &redaction.finish());
        }
    }

    /// Returns the step of a subagent, or that of the agent itself.
    fn step_for(&self, subagent: Option<String>, sink: &EventSink) -> Option<String> {
        let agent_step = self.agent_step.as_deref()?;

        match subagent {
            Some(id) => Some(sink.step_id(&format!("{agent_step}/agent:"), &id)),
            None => Some(agent_step.to_owned()),
        }
    }
}
