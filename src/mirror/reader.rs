//! Reads all of a run's sources into one sink, and works out how the run ended.

use std::path::PathBuf;

use super::command::{OutputBuffer, STDOUT};
use super::events::{Clock, EventSink};
use super::sources::{PipeDecoder, SourceFiles};
use crate::limits;
use crate::protocol::log::{State, Status};
use crate::protocol::runs::{Ending, Verdict};
use crate::protocol::text::excerpt;
use crate::redact::Redactor;
use crate::transcript::Format;

/// How many chunks of output one pass decodes, so that the files get their turn.
const CHUNKS_PER_PASS: usize = 16;

/// What a mirror reads, and for how long.
pub struct Sources {
    /// The wrapped command's output, if there is a command.
    pub output: Option<OutputBuffer>,
    pub journal: PathBuf,
    /// How many bytes of the journal were there before the command started.
    pub journal_offset: u64,
    /// The format of the output or, if there is no command, of the journal. `None` detects it.
    pub format: Option<Format>,
    /// The size cap on each transcript.
    pub transcript_bytes: usize,
    pub until: Until,
}

/// When a mirror stops reading, unless it is stopped earlier.
#[derive(Clone, Copy)]
pub enum Until {
    /// Only when it is told to stop.
    Stopped,
    /// When it has read all that the journal holds now.
    EndOfFile,
    /// When the journal says that the run has ended.
    JournalEnds,
}

/// The sources of a run, and the events that have been made from them so far.
pub struct SourceReader {
    pub sink: EventSink,
    pub files: SourceFiles,
    output: OutputBuffer,
    pipes: [PipeDecoder; 2],
    /// Whether a pass has found nothing. Anything after that was written while the mirror ran.
    caught_up: bool,
}

impl SourceReader {
    /// Creates a reader that has read nothing yet.
    pub fn new(sources: Sources) -> Self {
        let has_command = sources.output.is_some();
        let journal_format = if has_command { None } else { sources.format };
        let clock = Clock::new(!has_command);

        Self {
            sink: EventSink::new(Redactor::shared(), sources.transcript_bytes, clock),
            files: SourceFiles::new(&sources.journal, sources.journal_offset, journal_format),
            output: sources.output.unwrap_or_default(),
            pipes: PipeDecoder::stdout_and_stderr(None, sources.format),
            caught_up: false,
        }
    }

    /// Reads from every source once, and returns whether any had something new. With `full_scan`,
    /// it also reads the files of steps and journals that have finished.
    pub fn read_pass(&mut self, full_scan: bool) -> bool {
        let was_replaying = self.sink.clock.is_replaying;
        self.sink.clock.is_replaying = was_replaying && !self.caught_up;

        let found_output = self.read_output(CHUNKS_PER_PASS);
        let found_in_files = self.files.read(full_scan, &mut self.sink);
        if found_output || found_in_files {
            return true;
        }

        // A journal that never grows counts as a replay to its end.
        self.sink.clock.is_replaying = was_replaying;
        self.caught_up = true;
        false
    }

    /// Emits the rest of the log and the transcripts, ends the open steps, and returns how the run
    /// ended. `known` is what only the caller knows: the exit code, or that it was interrupted.
    pub fn finish(&mut self, known: Ending) -> Ending {
        self.output.keep_tail(self.sink.transcript_bytes);
        self.read_output(usize::MAX);

        for (index, pipe) in self.pipes.iter_mut().enumerate() {
            pipe.skip(self.output.dropped_at_end(index));
            pipe.read_last_line(&mut self.sink);
        }
        self.files.read_last_lines(&mut self.sink);

        let mut ending = self.combine_endings(&known);
        let run_state = match ending.final_status().status {
            Status::Succeeded => State::Succeeded,
            Status::Cancelled => State::Cancelled,
            _ => State::Failed,
        };

        self.sink.flush_transcripts();
        for pipe in &mut self.pipes {
            pipe.finish(run_state, &mut self.sink);
        }
        self.files.finish(run_state, &mut self.sink);
        self.sink.flush_transcripts();

        ending.omitted_events = self.sink.omitted;
        ending
    }

    fn read_output(&mut self, max_chunks: usize) -> bool {
        let mut found = false;
        for _ in 0..max_chunks {
            let Some(chunk) = self.output.pop() else {
                break;
            };

            let pipe = &mut self.pipes[chunk.pipe];
            pipe.skip(chunk.dropped_before);
            pipe.push(&chunk.bytes, &mut self.sink);
            found = true;
        }
        found
    }

    /// Combines the verdicts of the caller, the journal and the agent, in that order of precedence.
    /// A success never overrides another verdict, so a journal cannot hide an agent's failure.
    fn combine_endings(&self, known: &Ending) -> Ending {
        let journal = self.files.ending();
        let mut candidates = Vec::new();
        if known.verdict.is_some() {
            candidates.push(known);
        }
        candidates.extend(journal);
        candidates.extend(self.pipes[STDOUT].ending());

        let mut combined = Ending {
            exit_code: known.exit_code,
            ..Ending::default()
        };
        let failure = candidates
            .iter()
            .find(|ending| ending.verdict != Some(Verdict::Succeeded));
        if let Some(chosen) = failure.or(candidates.first()) {
            combined.verdict = chosen.verdict;
            combined.reason = self.redact_and_shorten(&chosen.reason);
            combined.error = self.redact_and_shorten(&chosen.error);
        }
        if let Some(journal) = journal {
            combined.pull_request_url = self.redact_and_shorten(&journal.pull_request_url);
        }
        combined
    }

    fn redact_and_shorten(&self, text: &Option<String>) -> Option<String> {
        let redacted = self.sink.redactor.redact_terminal_output(text.as_ref()?);
        Some(excerpt(&redacted, limits::PROBLEM_CHARS - 50))
    }
}
