//! Interprets the lines of one journal.
//!
//! Each journal has its own steps: the same name in another journal is another step.

use std::path::PathBuf;

use serde_json::Value;

use super::lines::Piece;
use super::record::{Record, StepRecord};
use super::transcriber::Transcriber;
use crate::mirror::events::{EventSink, StepChange};
use crate::protocol::log::{EventBody, State};
use crate::protocol::runs::{Ending, Verdict};
use crate::protocol::text::shorten;
use crate::transcript::{Format, Medium, parse_timestamp};

/// The state of one journal, which may hold records, an agent's output and plain text.
pub struct Journal {
    /// Decodes the lines that are not records.
    pub transcriber: Transcriber,
    /// The step that stands for a child journal in its parent. The root journal has none.
    pub owner: Option<String>,
    /// What the journal's end record said.
    pub end_record: Option<Ending>,
    pub has_records: bool,
    pub invalid_records: Option<InvalidRecords>,
    /// The prefix that keeps this journal's step ids apart from those of other journals.
    id_prefix: String,
    /// False if the user named another format for the file.
    accepts_records: bool,
    /// Whether a line that is not blank has been read.
    has_content: bool,
    /// The id of the current stage.
    stage: Option<String>,
}

/// The lines that were meant as records but could not be parsed.
pub struct InvalidRecords {
    pub count: u64,
    /// The first such line and what is wrong with it, redacted.
    pub example: String,
}

/// A record that involves another file, and so is carried out by the journal's reader.
pub enum FileAction {
    UpdateStep(StepUpdate),
    /// Read a child journal, and show it as a new step.
    OpenChild {
        at: Option<i64>,
        path: PathBuf,
        change: StepChange,
    },
}

/// A change to a step that may have a transcript file.
pub struct StepUpdate {
    pub at: Option<i64>,
    pub id: String,
    pub change: StepChange,
    pub transcript: Option<PathBuf>,
}

impl Journal {
    /// Creates the journal that the mirror was started on.
    pub fn root(format: Option<Format>) -> Self {
        let has_records = format == Some(Format::Journal);

        Self {
            transcriber: Transcriber::new(None, format, Medium::File),
            owner: None,
            end_record: None,
            has_records,
            invalid_records: None,
            id_prefix: String::new(),
            accepts_records: has_records || format.is_none(),
            has_content: false,
            stage: None,
        }
    }

    /// Creates a child journal that is shown as `step`.
    pub fn child(step: String, id_prefix: String) -> Self {
        Self {
            transcriber: Transcriber::new(Some(step.clone()), None, Medium::File),
            owner: Some(step),
            id_prefix,
            ..Self::root(None)
        }
    }

    /// Interprets one line.
    ///
    /// Plain text is shown only if the file is `in_run_folder`. From a file anywhere else, only
    /// records and agents' lines are taken, so that a journal cannot publish arbitrary files.
    pub fn read_line(
        &mut self,
        piece: Piece,
        in_run_folder: bool,
        sink: &mut EventSink,
    ) -> Option<FileAction> {
        let is_blank = matches!(&piece, Piece::Line(line) if line.trim().is_empty());
        if is_blank && (self.has_records || (self.accepts_records && !self.has_content)) {
            return None;
        }
        self.has_content = true;

        let Some(line) = piece.parse() else {
            if in_run_folder {
                self.log_plain(piece, None, sink);
            }
            return None;
        };

        if self.accepts_records && Record::has_known_type(&line.value) {
            match Record::parse(&line.value) {
                Ok(record) => {
                    let at = parse_timestamp(&line.value["at"]);
                    self.has_records = true;
                    self.transcriber.decoder.log_omitted_values(line.omitted);

                    // Both are freed early because each may be many megabytes long.
                    drop((line, piece));
                    self.transcriber.forward_decoded(sink);
                    return self.apply(record, at, sink);
                }
                Err(error) => self.reject_record(&line.value, &error, in_run_folder),
            }
        }

        if self.transcriber.decoder.decode(&line.value) {
            self.transcriber.decoder.log_omitted_values(line.omitted);
        } else if in_run_folder {
            self.log_plain(piece, Some(&line.value), sink);
        }
        None
    }

    /// Returns what the journal's end record said, or else its agent's last verdict.
    pub fn ending(&self) -> Option<&Ending> {
        self.end_record
            .as_ref()
            .or(self.transcriber.decoder.ending())
    }

    /// Ends the journal's open steps. The root's end in `run_state`. A child's end as the child
    /// said, and a child that did not say is not assumed to have succeeded.
    pub fn finish(&mut self, run_state: State, sink: &mut EventSink) {
        let state = if self.owner.is_some() {
            let verdict = self.ending().and_then(|ending| ending.verdict);
            verdict.map_or(State::Cancelled, Verdict::state)
        } else {
            run_state
        };

        self.transcriber.finish(state, sink);
        self.end_stage_and_owner(None, state, sink);
    }

    /// Handles a line that has a record's type but not its fields.
    fn reject_record(&mut self, line: &Value, error: &serde_json::Error, in_run_folder: bool) {
        if in_run_folder {
            let note = format!("[the next line is no journal record: {error}]\n");
            self.transcriber.decoder.log(note);
        }

        // An end record that cannot be parsed must not pass for a success.
        if line["type"] == "end" && (self.has_records || !line["outcome"].is_null()) {
            self.end_record = Some(Ending {
                verdict: Some(Verdict::Failed),
                reason: Some("bad_journal".to_owned()),
                error: Some("The journal's end record is not valid.".to_owned()),
                ..Ending::default()
            });
        }
    }

    /// Logs a line as plain text. That is allowed in a journal, but a line that mentions a `type`
    /// was meant as a record, and is counted as an invalid one.
    fn log_plain(&mut self, piece: Piece, json: Option<&Value>, sink: &EventSink) {
        if let Piece::Line(text) = &piece
            && self.accepts_records
            && self.transcriber.decoder.format().is_none()
            && text.contains("\"type\"")
        {
            let invalid = self.invalid_records.get_or_insert_with(|| InvalidRecords {
                count: 0,
                example: describe_invalid_record(text, json, sink),
            });
            invalid.count += 1;
        }

        self.transcriber.log_plain(piece);
    }

    fn apply(
        &mut self,
        record: Record,
        at: Option<i64>,
        sink: &mut EventSink,
    ) -> Option<FileAction> {
        match record {
            Record::Step(record) => {
                return Some(FileAction::UpdateStep(self.step_update(record, at, sink)));
            }
            Record::Child { path, name, step } => {
                let parent = match step {
                    Some(step) => Some(self.ensure_step(at, step, sink)),
                    None => self.default_parent(),
                };
                let name = name.unwrap_or_else(|| path.display().to_string());
                let change = StepChange {
                    name: Some(name),
                    parent,
                    ..StepChange::default()
                };
                return Some(FileAction::OpenChild { at, path, change });
            }

            Record::Stage { name, state } => self.update_stage(at, name, state, sink),
            Record::Progress { text, step } => {
                self.emit(at, step, EventBody::Progress { text }, sink)
            }
            Record::Log { mut text, step } => {
                if !text.ends_with('\n') {
                    text.push('\n');
                }
                self.emit(at, step, EventBody::Log { text }, sink);
            }
            Record::Usage(mut record) => {
                let step = record.step.take();
                self.emit(at, step, EventBody::Usage(record.into_usage()), sink);
            }
            Record::End {
                outcome,
                reason,
                error,
                pull_request_url,
            } => {
                self.end_record = Some(Ending {
                    verdict: Some(outcome),
                    reason,
                    error,
                    pull_request_url,
                    ..Ending::default()
                });
                self.end_stage_and_owner(at, outcome.state(), sink);
            }
        }
        None
    }

    /// Emits an event for the step with the given name, or else for the journal itself.
    fn emit(
        &mut self,
        at: Option<i64>,
        step_name: Option<String>,
        body: EventBody,
        sink: &mut EventSink,
    ) {
        let step = match step_name {
            Some(name) => Some(self.ensure_step(at, name, sink)),
            None => self.owner.clone(),
        };
        self.transcriber.emit(at, step, body, sink);
    }

    /// Resolves the names in a step record to ids.
    fn step_update(
        &self,
        mut record: StepRecord,
        at: Option<i64>,
        sink: &mut EventSink,
    ) -> StepUpdate {
        let labels = record.take_labels();
        let parent = match record.stage {
            Some(stage) => Some(self.ensure_stage(at, stage, sink)),
            None => self.default_parent(),
        };

        let dependencies = record.depends_on.unwrap_or_default();
        let depends_on = dependencies
            .iter()
            .map(|name| sink.step_id(&self.id_prefix, name))
            .collect();

        StepUpdate {
            at,
            id: sink.step_id(&self.id_prefix, &record.name),
            change: StepChange {
                name: Some(record.name),
                parent,
                state: record.state,
                attempt: record.attempt,
                depends_on,
                labels,
            },
            transcript: record.transcript,
        }
    }

    /// Applies a stage record. Stages follow one another, so starting one ends the one before.
    fn update_stage(
        &mut self,
        at: Option<i64>,
        name: String,
        state: Option<State>,
        sink: &mut EventSink,
    ) {
        let id = self.stage_id(&name, sink);
        let state = state.unwrap_or(State::Running);
        let mut change = StepChange {
            name: Some(name.clone()),
            parent: self.owner.clone(),
            ..StepChange::to_state(state)
        };

        let is_current = self.stage.as_ref() == Some(&id);
        let has_ended = sink.step(&id).is_some_and(|step| !step.state.is_open());
        if state == State::Running && !is_current && !has_ended {
            if let Some(previous) = self.stage.replace(id.clone()) {
                end_if_open(at, &previous, State::Succeeded, sink);
                change.depends_on.push(previous);
            }
            sink.add_event(at, None, EventBody::Progress { text: name });
        }

        sink.update_step(at, &id, change);
    }

    /// Returns the id of a step that a record refers to, creating the step if it is new.
    fn ensure_step(&self, at: Option<i64>, name: String, sink: &mut EventSink) -> String {
        let id = sink.step_id(&self.id_prefix, &name);
        create_if_new(at, &id, name, self.default_parent(), sink);
        id
    }

    /// Returns the id of a stage that a record refers to, creating the stage if it is new.
    fn ensure_stage(&self, at: Option<i64>, name: String, sink: &mut EventSink) -> String {
        let id = self.stage_id(&name, sink);
        create_if_new(at, &id, name, self.owner.clone(), sink);
        id
    }

    fn stage_id(&self, name: &str, sink: &EventSink) -> String {
        sink.step_id(&format!("{}stage:", self.id_prefix), name)
    }

    fn default_parent(&self) -> Option<String> {
        self.stage.clone().or(self.owner.clone())
    }

    fn end_stage_and_owner(&self, at: Option<i64>, state: State, sink: &mut EventSink) {
        if let Some(stage) = &self.stage {
            end_if_open(at, stage, state, sink);
        }
        if let Some(owner) = &self.owner {
            end_if_open(at, owner, state, sink);
        }
    }
}

fn create_if_new(
    at: Option<i64>,
    id: &str,
    name: String,
    parent: Option<String>,
    sink: &mut EventSink,
) {
    let change = StepChange {
        name: Some(name),
        parent,
        ..StepChange::default()
    };
    sink.update_step(at, id, change);
}

fn end_if_open(at: Option<i64>, id: &str, state: State, sink: &mut EventSink) {
    if sink.is_step_open(id) {
        sink.update_step(at, id, StepChange::to_state(state));
    }
}

/// Quotes the start of a line, and says why it is not a record.
fn describe_invalid_record(text: &str, json: Option<&Value>, sink: &EventSink) -> String {
    let reason = match json.map(Record::parse) {
        Some(Err(error)) => error.to_string(),
        _ => "it is not one JSON object on a line of its own".to_owned(),
    };

    let text = shorten(&sink.redactor.redact_terminal_output(text.trim()), 80);
    let reason = shorten(&sink.redactor.redact_terminal_output(reason.trim()), 200);
    format!("`{text}`: {reason}")
}
