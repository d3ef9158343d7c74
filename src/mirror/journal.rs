//! What one journal's lines mean. Its steps are its own: the same name in another journal is another step.

use std::path::PathBuf;

use serde_json::Value;

use super::feed::Feed;
use super::lines::Piece;
use super::outlet::{Change, Outlet};
use super::record::{self, Record, StepRecord};
use crate::protocol::log::{Body, State, Tokens, Usage, UsageSource};
use crate::protocol::runs::{Ending, Verdict};
use crate::protocol::text::shorten;
use crate::transcript::{self, Format};

pub struct Journal {
    /// For the lines that are no records.
    pub feed: Feed,
    /// A child's own step.
    pub owner: Option<String>,
    pub ending: Option<Ending>,
    prefix: String,
    may_have_records: bool,
    pub has_records: bool,
    /// How many lines were meant as records and are none, and what is wrong with the first.
    pub slips: Option<(u64, String)>,
    /// A line that is not blank has come.
    begun: bool,
    stage: Option<String>,
}

/// What takes other files.
pub enum Wish {
    Step {
        at: Option<i64>,
        id: String,
        change: Change,
        transcript: Option<PathBuf>,
    },
    Child {
        at: Option<i64>,
        path: PathBuf,
        change: Change,
    },
}

impl Journal {
    pub fn root(format: Option<Format>) -> Self {
        let feed = Feed::new(None, format, true);
        let has_records = format == Some(Format::Journal);
        Self {
            feed,
            owner: None,
            ending: None,
            prefix: String::new(),
            may_have_records: has_records || format.is_none(),
            has_records,
            slips: None,
            begun: false,
            stage: None,
        }
    }

    pub fn child(step: String, prefix: String) -> Self {
        Self {
            feed: Feed::new(Some(step.clone()), None, true),
            owner: Some(step),
            prefix,
            ..Self::root(None)
        }
    }

    /// `own` says that the file is in the run's folder. Of any other, only records and agents' lines are taken.
    pub fn take(&mut self, piece: Piece, own: bool, outlet: &mut Outlet) -> Option<Wish> {
        let is_blank = matches!(&piece, Piece::Line(line) if line.trim().is_empty());
        if is_blank && (self.has_records || self.may_have_records && !self.begun) {
            return None;
        }

        self.begun = true;
        let parsed = piece.parse();
        let omitted = parsed.as_ref().map_or(0, |parsed| parsed.omitted);
        let line = parsed.map(|parsed| parsed.value);
        let allowed = self.may_have_records;
        let is_record =
            |line: &&Value| allowed && record::TYPES.iter().any(|kind| line["type"] == *kind);

        match line
            .as_ref()
            .filter(is_record)
            .map(|line| (Record::read(line), transcript::time(&line["at"])))
        {
            Some((Ok(record), at)) => {
                // Each may be many megabytes long.
                drop((line, piece));
                self.has_records = true;
                self.feed.decoder.note_omitted(omitted);
                self.feed.pass(outlet);
                return self.apply(record, at, outlet);
            }
            Some((Err(fault), _)) if own => self
                .feed
                .decoder
                .log(format!("[the next line is no journal record: {fault}]\n")),
            _ => {}
        }

        // An end that cannot be read proves no success.
        if line.as_ref().filter(is_record).is_some_and(|line| {
            line["type"] == "end" && (self.has_records || !line["outcome"].is_null())
        }) {
            let error = Some("The journal's end record is not valid.".to_owned());
            self.ending = Some(Ending {
                verdict: Some(Verdict::Failed),
                reason: Some("bad_journal".to_owned()),
                error,
                ..Ending::default()
            });
        }

        match (line, piece) {
            (Some(line), _) if self.feed.decoder.take(&line) => {
                self.feed.decoder.note_omitted(omitted)
            }
            (line, piece) if own => {
                self.note_slip(line.as_ref(), &piece, outlet);
                self.feed.plain(piece);
            }
            _ => {}
        }

        None
    }

    /// Plain text is welcome in a journal, but what names a `type` was meant as a record.
    fn note_slip(&mut self, line: Option<&Value>, piece: &Piece, outlet: &Outlet) {
        let Piece::Line(text) = piece else { return };
        if self.may_have_records
            && self.feed.decoder.format().is_none()
            && text.contains("\"type\"")
        {
            let fault = line
                .and_then(|line| Record::read(line).err())
                .map(|fault| fault.to_string());
            let fault =
                fault.unwrap_or("it is not one JSON object on a line of its own".to_owned());
            let quote = |text: &str, chars| shorten(&outlet.redactor.whole(text.trim()), chars);
            self.slips
                .get_or_insert_with(|| {
                    (0, format!("`{}`: {}", quote(text, 80), quote(&fault, 200)))
                })
                .0 += 1;
        }
    }

    /// Its end record, else its agent's last verdict.
    pub fn verdict(&self) -> Option<Ending> {
        self.ending.as_ref().or(self.feed.decoder.ending()).cloned()
    }

    /// `outcome` is the run's, which stands for the root's own. A child that did not say how it went is not taken to have succeeded.
    pub fn finish(&mut self, outcome: State, outlet: &mut Outlet) {
        let own = self
            .verdict()
            .and_then(|ending| ending.verdict)
            .map_or(State::Cancelled, Verdict::state);
        let state = if self.owner.is_some() { own } else { outcome };
        self.feed.finish(state, outlet);
        self.close(None, state, outlet);
    }

    fn close(&self, at: Option<i64>, state: State, outlet: &mut Outlet) {
        self.stage
            .iter()
            .chain(&self.owner)
            .for_each(|id| end_if_open(at, id, state, outlet));
    }

    fn apply(&mut self, record: Record, at: Option<i64>, outlet: &mut Outlet) -> Option<Wish> {
        let (step, body) = match record {
            Record::Stage { name, state } => {
                self.stage(at, name, state, outlet);
                return None;
            }
            Record::Step(StepRecord {
                name,
                state,
                attempt,
                stage,
                labels,
                depends_on,
                transcript,
            }) => {
                let stage = stage
                    .map(|stage| self.declare(at, "stage:", stage, self.owner.clone(), outlet));
                let labels = labels
                    .into_iter()
                    .flatten()
                    .filter(|(_, value)| !value.is_null() && value != "");
                let labels = labels
                    .map(|(name, value)| {
                        (
                            name,
                            value
                                .as_str()
                                .map_or_else(|| value.to_string(), str::to_owned),
                        )
                    })
                    .collect();

                let depends_on = depends_on
                    .iter()
                    .flatten()
                    .map(|other| outlet.id(&self.prefix, other))
                    .collect();
                let id = outlet.id(&self.prefix, &name);
                let change = Change {
                    name: Some(name),
                    state,
                    attempt,
                    parent: stage.or(self.parent()),
                    depends_on,
                    labels,
                };

                return Some(Wish::Step {
                    at,
                    id,
                    change,
                    transcript,
                });
            }
            Record::Child { path, name, step } => {
                let parent = step
                    .map(|step| self.declare(at, "", step, self.parent(), outlet))
                    .or(self.parent());
                let name = name.or(Some(path.display().to_string()));
                return Some(Wish::Child {
                    at,
                    path,
                    change: Change {
                        name,
                        parent,
                        ..Change::default()
                    },
                });
            }
            Record::End {
                outcome,
                reason,
                error,
                pull_request_url,
            } => {
                self.ending = Some(Ending {
                    verdict: Some(outcome),
                    reason,
                    error,
                    pull_request_url,
                    ..Ending::default()
                });

                self.close(at, outcome.state(), outlet);
                return None;
            }
            Record::Progress { text, step } => (step, Body::Progress { text }),
            Record::Log { text, step } => (
                step,
                Body::Log {
                    text: format!("{}\n", text.strip_suffix('\n').unwrap_or(&text)),
                },
            ),
            Record::Usage {
                model,
                input,
                output,
                cache_read,
                cache_write,
                cost_micros,
                step,
            } => {
                let [input, output, cache_read, cache_write] =
                    [input, output, cache_read, cache_write].map(|count| count.unwrap_or(0).into());
                let tokens = Tokens {
                    input,
                    output,
                    cache_read,
                    cache_write,
                };

                let purpose = "work".to_owned();
                (
                    step,
                    Body::Usage(Usage {
                        model,
                        purpose,
                        tokens,
                        cost_micros,
                        source: UsageSource::Agent,
                        estimated: false,
                    }),
                )
            }
        };

        let step = step
            .map(|step| self.declare(at, "", step, self.parent(), outlet))
            .or(self.owner.clone());
        self.feed.say(at, step, body, outlet);
        None
    }

    /// Stages follow one another: starting one finishes the one before.
    fn stage(&mut self, at: Option<i64>, name: String, state: Option<State>, outlet: &mut Outlet) {
        let id = outlet.id(&format!("{}stage:", self.prefix), &name);
        let state = state.unwrap_or(State::Running);
        let mut change = Change {
            name: Some(name.clone()),
            parent: self.owner.clone(),
            ..Change::to(state)
        };

        if state == State::Running
            && self.stage.as_ref() != Some(&id)
            && outlet.known(&id).is_none_or(|known| known.state.is_open())
        {
            change.depends_on.extend(self.stage.replace(id.clone()));
            change
                .depends_on
                .iter()
                .for_each(|earlier| end_if_open(at, earlier, State::Succeeded, outlet));
            outlet.event(at, None, Body::Progress { text: name });
        }

        outlet.step(at, &id, change);
    }

    /// The id of a step that a record refers to, which is made if it is new, so that no reference dangles.
    fn declare(
        &self,
        at: Option<i64>,
        kind: &str,
        name: String,
        parent: Option<String>,
        outlet: &mut Outlet,
    ) -> String {
        let id = outlet.id(&format!("{}{kind}", self.prefix), &name);
        outlet.step(
            at,
            &id,
            Change {
                name: Some(name),
                parent,
                ..Change::default()
            },
        );
        id
    }

    fn parent(&self) -> Option<String> {
        self.stage.clone().or(self.owner.clone())
    }
}

fn end_if_open(at: Option<i64>, id: &str, state: State, outlet: &mut Outlet) {
    if outlet.known(id).is_some_and(|step| step.state.is_open()) {
        outlet.step(at, id, Change::to(state));
    }
}
