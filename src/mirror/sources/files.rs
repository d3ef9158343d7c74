//! Follows every file of a mirrored run: the root journal, the child journals that it names, and
//! the steps' transcripts, which must lie in the run's own folder.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::journal::{FileAction, Journal, StepUpdate};
use super::lines::Piece;
use super::tail::{Tail, open_regular_file};
use super::transcriber::Transcriber;
use crate::limits;
use crate::mirror::events::{EventSink, StepChange};
use crate::protocol::log::{EventBody, State};
use crate::protocol::runs::Ending;
use crate::transcript::{Format, Medium};

/// How often the files of finished steps and journals are read again, in case a writer was late.
const FULL_SCAN_INTERVAL: Duration = Duration::from_secs(5);
/// The most that is read of a subagent's metadata file.
const SUBAGENT_METADATA_BYTES: u64 = 64 * 1024;
/// A journal is read whole, however far behind its reader is.
const UNLIMITED_BACKLOG: u64 = u64::MAX;

/// The files of one run, and how far each has been read.
pub struct SourceFiles {
    /// The folder of the root journal.
    run_folder: PathBuf,
    /// The root comes first. A child is added at the end, and so is read in the same pass.
    journals: Vec<JournalFile>,
    /// The canonical paths of all journals, so that none is read twice or is its own child.
    journal_paths: HashSet<PathBuf>,
    /// How many child journals were ignored because there were too many.
    omitted_children: u64,
    /// The transcript files, by their step's id.
    transcripts: HashMap<String, TranscriptFile>,
    last_full_scan: Instant,
}

struct JournalFile {
    /// The journal's own file. For a Claude Code history, its subagents' files follow.
    tails: Vec<Tail>,
    journal: Journal,
}

struct TranscriptFile {
    tail: Tail,
    transcriber: Transcriber,
}

impl SourceFiles {
    /// Prepares to read the root journal. What it holds before `offset` is an earlier run's.
    pub fn new(root: &Path, offset: u64, mut format: Option<Format>) -> Self {
        let root = std::path::absolute(root).unwrap_or(root.to_owned());
        if format.is_none() && root.to_string_lossy().contains("/.claude/projects/") {
            format = Some(Format::ClaudeCodeHistory);
        }

        let tail = Tail::new(root.clone(), None, UNLIMITED_BACKLOG).starting_at(offset);
        Self {
            run_folder: root.parent().unwrap_or(&root).to_owned(),
            journals: vec![JournalFile {
                tails: vec![tail],
                journal: Journal::root(format),
            }],
            journal_paths: HashSet::from([canonical_path(&root)]),
            omitted_children: 0,
            transcripts: HashMap::new(),
            last_full_scan: Instant::now(),
        }
    }

    /// Reads each active file once, and returns whether any had changed. With `full_scan`, it also
    /// reads the files of what has finished. A read that fails is tried again in the next pass.
    pub fn read(&mut self, full_scan: bool, sink: &mut EventSink) -> bool {
        let full_scan = full_scan || self.last_full_scan.elapsed() > FULL_SCAN_INTERVAL;
        if full_scan {
            self.last_full_scan = Instant::now();
        }

        let mut found = false;
        let mut index = 0;
        while index < self.journals.len() {
            if full_scan || self.journals[index].journal.end_record.is_none() {
                found |= self.read_journal(index, false, sink);
            }
            index += 1;
        }

        for (step, transcript) in &mut self.transcripts {
            if (full_scan || sink.is_step_open(step))
                && let Ok(Some(pieces)) = transcript.tail.read()
            {
                transcript.transcriber.read(pieces, sink);
                found = true;
            }
        }

        found
    }

    /// Reads the journals' last lines even if they have no line end. They may name more files.
    pub fn read_last_lines(&mut self, sink: &mut EventSink) {
        let mut index = 0;
        while index < self.journals.len() {
            self.read_journal(index, true, sink);
            index += 1;
        }
    }

    /// Returns whether the root journal has an end record.
    pub fn has_end_record(&self) -> bool {
        self.root().end_record.is_some()
    }

    /// Returns whether the root journal is only an agent's output, and that agent seems finished.
    pub fn has_agent_finished(&self) -> bool {
        !self.root().has_records && self.root().transcriber.decoder.seems_finished()
    }

    /// Returns how the root journal says that the run ended.
    pub fn ending(&self) -> Option<&Ending> {
        self.root().ending()
    }

    /// Returns a warning for the journals' author, if any line was meant as a record and is none.
    pub fn invalid_records_warning(&self) -> Option<String> {
        let invalid: Vec<_> = self
            .journals
            .iter()
            .filter_map(|file| file.journal.invalid_records.as_ref())
            .collect();
        let example = &invalid.first()?.example;
        let count: u64 = invalid.iter().map(|records| records.count).sum();

        Some(format!(
            "{count} of the journal's lines could not be read as records, and went to the log. \
             One is {example}"
        ))
    }

    /// Reads the transcripts to their ends, and then ends the journals, children first.
    pub fn finish(&mut self, run_state: State, sink: &mut EventSink) {
        let mut transcripts: Vec<_> = self.transcripts.iter_mut().collect();
        transcripts.sort_by_key(|(step, _)| *step);
        for (_, transcript) in transcripts {
            transcript.close(sink);
        }

        let omitted = self.omitted_children;
        if omitted > 0 {
            let text = format!("[{omitted} more child journals are left out]\n");
            let root = &mut self.journals[0].journal;
            root.transcriber
                .emit(None, None, EventBody::Log { text }, sink);
        }

        for JournalFile { tails, journal } in self.journals.iter_mut().rev() {
            if journal.owner.is_some()
                && let Some(note) = describe_unreadable(&mut tails[0], "journal")
            {
                journal.transcriber.decoder.log(note);
            }
            journal.finish(run_state, sink);
        }
    }

    fn root(&self) -> &Journal {
        &self.journals[0].journal
    }

    /// Reads what is new in one journal's files, and returns whether there was anything.
    fn read_journal(&mut self, index: usize, is_last_read: bool, sink: &mut EventSink) -> bool {
        let mut found = false;
        let mut tail_index = 0;

        while let Some(tail) = self.journals[index].tails.get_mut(tail_index) {
            let path = tail.path.clone();
            let mut pieces = Vec::new();
            if let Ok(Some(new_pieces)) = tail.read() {
                pieces = new_pieces;
                found = true;
            }
            if is_last_read {
                pieces.extend(tail.finish());
            }

            if !pieces.is_empty() {
                let in_run_folder = index == 0 || self.is_in_run_folder(&path);
                for piece in pieces {
                    let journal = &mut self.journals[index].journal;
                    if let Some(action) = journal.read_line(piece, in_run_folder, sink) {
                        self.apply(action, path.parent().unwrap_or(&path), sink);
                    }
                }
            }

            let transcriber = &mut self.journals[index].journal.transcriber;
            transcriber.forward_decoded(sink);

            // A subagent's lines must come after the call that started it, so its file is looked
            // for only when the history itself has been read to its end.
            let is_history = transcriber.decoder.format() == Some(Format::ClaudeCodeHistory);
            if is_history && tail_index == 0 && !found {
                self.find_subagents(index, &path);
            }

            tail_index += 1;
        }

        found
    }

    fn is_in_run_folder(&self, path: &Path) -> bool {
        canonical_path(path).starts_with(canonical_path(&self.run_folder))
    }

    /// Carries out a record whose paths are relative to `folder`.
    fn apply(&mut self, action: FileAction, folder: &Path, sink: &mut EventSink) {
        match action {
            FileAction::UpdateStep(update) => self.update_step(update, folder, sink),
            FileAction::OpenChild { at, path, change } => {
                let path = folder.join(path);
                if !self.register_journal(&path) {
                    return;
                }

                let number = self.journals.len();
                let id = format!("journal:{number}");
                sink.update_step(at, &id, change);
                self.journals.push(JournalFile {
                    tails: vec![Tail::new(path, None, UNLIMITED_BACKLOG)],
                    journal: Journal::child(id, format!("{number}/")),
                });
            }
        }
    }

    /// Updates a step, and keeps its transcript between the step's start and its end.
    fn update_step(&mut self, update: StepUpdate, folder: &Path, sink: &mut EventSink) {
        let StepUpdate {
            at,
            id,
            change,
            transcript,
        } = update;

        let known_attempt = sink.step(&id).map(|step| step.attempt);
        let is_new = known_attempt.is_none();
        let is_retry = !is_new && change.attempt > known_attempt;
        let is_outdated = change.attempt.is_some() && change.attempt < known_attempt;
        let ends_step = !is_outdated && change.state.is_some_and(|state| !state.is_open());

        let current_path = self.transcripts.get(&id).map(|file| &file.tail.path);
        let new_path = transcript
            .map(|path| folder.join(path))
            .filter(|path| !is_outdated && Some(path) != current_path);

        if new_path.is_some()
            && let Some(replaced) = self.transcripts.get_mut(&id)
        {
            replaced.close(sink);
        }

        if !ends_step {
            sink.update_step(at, &id, change.clone());
        } else if is_retry || (is_new && new_path.is_some()) {
            // This one record both starts and ends the attempt, whose transcript comes between.
            let start = StepChange {
                state: None,
                ..change.clone()
            };
            sink.update_step(at, &id, start);
        }

        if let Some(path) = new_path
            && sink.step(&id).is_some()
        {
            let max_backlog = sink.transcript_bytes as u64;
            let file = TranscriptFile {
                tail: Tail::new(path, Some(self.run_folder.clone()), max_backlog),
                transcriber: Transcriber::new(Some(id.clone()), None, Medium::File),
            };
            self.transcripts.insert(id.clone(), file);
        } else if is_retry && let Some(file) = self.transcripts.get_mut(&id) {
            file.tail.expect_retry();
        }

        if ends_step {
            if let Some(file) = self.transcripts.get_mut(&id) {
                file.end_attempt(sink);
            }
            sink.update_step(at, &id, change);
        }
    }

    /// Registers a journal's path. Returns false if it is known already or there are too many.
    fn register_journal(&mut self, path: &Path) -> bool {
        let path = canonical_path(path);
        if self.journal_paths.contains(&path) {
            return false;
        }
        if self.journal_paths.len() > limits::CHILD_JOURNALS {
            self.omitted_children += 1;
            return false;
        }

        self.journal_paths.insert(path)
    }

    /// Starts to follow a Claude Code session's subagents, whose histories are at
    /// `<session>/subagents/agent-<id>.jsonl`.
    fn find_subagents(&mut self, index: usize, history: &Path) {
        let within = history.parent();
        let Ok(entries) = history.with_extension("").join("subagents").read_dir() else {
            return;
        };
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();

        for path in paths {
            if let Some(agent_id) = subagent_id(&path)
                && !self.journal_paths.contains(&canonical_path(&path))
                && let Some(call_id) = read_starting_call(&path, within)
                && self.register_journal(&path)
            {
                let JournalFile { tails, journal } = &mut self.journals[index];
                let decoder = &mut journal.transcriber.decoder;
                decoder.register_subagent(agent_id, &call_id);

                let within = within.map(Path::to_owned);
                tails.push(Tail::new(path.clone(), within, UNLIMITED_BACKLOG));
            }
        }
    }
}

impl TranscriptFile {
    /// Reads the rest of an attempt's output. A file that has been rewritten more likely belongs to
    /// the next attempt, and is left for the next pass.
    fn end_attempt(&mut self, sink: &mut EventSink) {
        self.read_to_end(Tail::read_appended, sink);
        self.transcriber.finish(State::Cancelled, sink);
    }

    /// Reads the file for the last time, and logs a note if it could never be read.
    fn close(&mut self, sink: &mut EventSink) {
        self.read_to_end(Tail::read, sink);
        if let Some(note) = describe_unreadable(&mut self.tail, "transcript") {
            self.transcriber.decoder.log(note);
        }
        self.transcriber.finish(State::Cancelled, sink);
    }

    /// Reads to the end of the file. The reads are limited to what the largest cap needs, because
    /// the file's writer may never stop.
    fn read_to_end(
        &mut self,
        read: fn(&mut Tail) -> io::Result<Option<Vec<Piece>>>,
        sink: &mut EventSink,
    ) {
        let max_reads = limits::TRANSCRIPT_KB_RANGE.end() / 1024 + 1;
        for _ in 0..max_reads {
            let Ok(Some(pieces)) = read(&mut self.tail) else {
                break;
            };
            self.transcriber.read(pieces, sink);
        }

        self.transcriber.read(self.tail.finish(), sink);
    }
}

fn subagent_id(history: &Path) -> Option<&str> {
    let name = history.file_name()?.to_str()?;
    name.strip_prefix("agent-")?.strip_suffix(".jsonl")
}

/// Returns the id of the tool call that started a subagent, from the file beside its history.
fn read_starting_call(history: &Path, within: Option<&Path>) -> Option<String> {
    let file = open_regular_file(&history.with_extension("meta.json"), within).ok()?;
    let reader = BufReader::new(file.take(SUBAGENT_METADATA_BYTES));
    let metadata: Value = serde_json::from_reader(reader).ok()?;

    metadata["toolUseId"].as_str().map(str::to_owned)
}

/// Resolves links in a path as far as possible, even if the file does not exist yet.
fn canonical_path(path: &Path) -> PathBuf {
    if let Ok(canonical) = path.canonicalize() {
        return canonical;
    }

    match (path.parent().map(Path::canonicalize), path.file_name()) {
        (Some(Ok(folder)), Some(name)) => folder.join(name),
        _ => path.to_owned(),
    }
}

/// Returns a log line that says why a file cannot be read, if nothing of it ever was.
fn describe_unreadable(tail: &mut Tail, kind: &str) -> Option<String> {
    if !tail.is_unread() {
        return None;
    }

    let error = tail.read().err()?;
    let name = tail.path.file_name()?.display();
    Some(format!("[the {kind} {name} was not read: {error}]\n"))
}
