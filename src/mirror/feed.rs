//! One source's lines, on their way through its decoder and its redaction to the step that they belong to.

use std::collections::HashMap;

use super::flow::Voice;
use super::lines::Piece;
use super::outlet::{Change, Outlet};
use crate::protocol::log::{Body, State};
use crate::protocol::runs::Verdict;
use crate::protocol::text::word;
use crate::redact::Stream;
use crate::transcript::{Decoder, Format, Said, What};

pub struct Feed {
    pub decoder: Decoder,
    /// The step whose transcript this is. With none, an agent gets a step of its own and the rest is the run's log.
    owner: Option<String>,
    speaker: Option<String>,
    /// What the redaction holds back.
    streams: HashMap<(Option<String>, Voice), Stream>,
    /// For an agent that ends with no verdict.
    unproven: State,
}

impl Feed {
    pub fn new(owner: Option<String>, format: Option<Format>, is_file: bool) -> Self {
        let decoder = Decoder::new(format, is_file);
        Self {
            decoder,
            speaker: owner.clone(),
            owner,
            streams: HashMap::new(),
            unproven: State::Cancelled,
        }
    }

    pub fn read(&mut self, pieces: Vec<Piece>, outlet: &mut Outlet) {
        for piece in pieces {
            match piece.parse() {
                Some(line) if self.decoder.take(&line.value) => {
                    self.decoder.note_omitted(line.omitted)
                }
                _ => self.plain(piece),
            }
        }
        self.pass(outlet);
    }

    /// For what is no agent's.
    pub fn plain(&mut self, piece: Piece) {
        match piece {
            Piece::Line(text) | Piece::Fragment(text) => self.decoder.log(text),
            Piece::Gap(count) => self
                .decoder
                .log(format!("[{count} bytes are left out here]\n")),
        }
    }

    /// Hands on what the decoder has heard.
    pub fn pass(&mut self, outlet: &mut Outlet) {
        for Said { at, what } in self.decoder.drain() {
            match what {
                What::Begin(format) if self.owner.is_none() => {
                    let id = outlet.id("agent:", word(format).trim_end_matches("-history"));
                    let attempt = outlet
                        .known(&id)
                        .map(|earlier| earlier.attempt + u32::from(!earlier.state.is_open()));
                    outlet.step(
                        at,
                        &id,
                        Change {
                            name: Some(format.title().to_owned()),
                            attempt,
                            ..Change::default()
                        },
                    );

                    self.speaker = Some(id);
                }
                What::Begin(_) => {}
                What::Event(subagent, body) => {
                    self.say(at, self.step_of(subagent, outlet), body, outlet)
                }
                What::Other(body) => self.say(at, self.owner.clone(), body, outlet),
                What::Subagent {
                    id,
                    name,
                    parent,
                    state,
                } => {
                    let id = self.step_of(Some(id), outlet);
                    let parent = self.step_of(parent, outlet);
                    self.flush(outlet, |step, _| *step == id);
                    outlet.step(
                        at,
                        &id.unwrap_or_default(),
                        Change {
                            name,
                            parent,
                            ..Change::to(state)
                        },
                    );
                }
                What::End(verdict) => {
                    self.flush(outlet, |_, voice| voice != Voice::Log);
                    if let Some(id) = self.speaker.as_ref().filter(|_| self.owner.is_none()) {
                        outlet.step(
                            at,
                            id,
                            Change::to(verdict.map_or(self.unproven, Verdict::state)),
                        );
                    }
                }
            }
        }
    }

    pub fn say(&mut self, at: Option<i64>, step: Option<String>, body: Body, outlet: &mut Outlet) {
        let Some((voice, text)) = Voice::of(&body) else {
            return outlet.event(at, step, body);
        };

        let key = (step, voice);
        let mut stream = self
            .streams
            .remove(&key)
            .unwrap_or_else(|| Stream::new(outlet.redactor.clone()));
        let clean = stream.push(text);

        // The text may be many megabytes long.
        drop(body);
        outlet.delta(at, &key.0, voice, &clean);
        self.streams
            .extend(stream.holds_any().then_some((key, stream)));
    }

    /// It can go on afterwards, should more come.
    pub fn finish(&mut self, unproven: State, outlet: &mut Outlet) {
        self.unproven = unproven;
        self.decoder.finish();
        self.pass(outlet);
        self.flush(outlet, |_, _| true);
    }

    fn flush(&mut self, outlet: &mut Outlet, chosen: impl Fn(&Option<String>, Voice) -> bool) {
        for ((step, voice), mut stream) in self
            .streams
            .extract_if(|(step, voice), _| chosen(step, *voice))
        {
            outlet.delta(None, &step, voice, &stream.finish());
        }
    }

    fn step_of(&self, subagent: Option<String>, outlet: &Outlet) -> Option<String> {
        let speaker = self.speaker.as_deref()?;
        Some(subagent.map_or_else(
            || speaker.to_owned(),
            |id| outlet.id(&format!("{speaker}/agent:"), &id),
        ))
    }
}
