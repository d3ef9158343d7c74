//! Decodes a program's stdout or stderr as its bytes arrive.

use super::lines::LineSplitter;
use super::transcriber::Transcriber;
use crate::mirror::events::EventSink;
use crate::protocol::log::State;
use crate::protocol::runs::Ending;
use crate::transcript::{Format, Medium};

/// The decoding state of one pipe.
pub struct PipeDecoder {
    lines: LineSplitter,
    transcriber: Transcriber,
}

impl PipeDecoder {
    /// Creates the decoders for stdout, which may be in an agent's `format`, and for stderr, which
    /// is always plain text. With a `step`, all output becomes that step's transcript.
    pub fn stdout_and_stderr(step: Option<&str>, format: Option<Format>) -> [Self; 2] {
        [format, Some(Format::Log)].map(|format| Self {
            lines: LineSplitter::new(),
            transcriber: Transcriber::new(step.map(str::to_owned), format, Medium::Pipe),
        })
    }

    /// Leaves the agent's own prompt out of the transcript.
    pub fn hide_prompt(&mut self) {
        self.transcriber.decoder.hide_prompt();
    }

    /// Records that `count` bytes were lost before the next ones.
    pub fn skip(&mut self, count: u64) {
        if count > 0 {
            self.lines.skip(count);
        }
    }

    /// Decodes more bytes. Plain text is passed on without waiting for the end of its line.
    pub fn push(&mut self, bytes: &[u8], sink: &mut EventSink) {
        let mut pieces = self.lines.push(bytes);
        pieces.extend(self.lines.take_plain_fragment());
        self.transcriber.read(pieces, sink);
    }

    /// Decodes the last line, if it has no line end.
    pub fn read_last_line(&mut self, sink: &mut EventSink) {
        self.transcriber.read(self.lines.finish(), sink);
    }

    /// Ends the agent's step, in `default_state` if the agent gave no verdict.
    pub fn finish(&mut self, default_state: State, sink: &mut EventSink) {
        self.transcriber.finish(default_state, sink);
    }

    /// Returns the agent's last verdict.
    pub fn ending(&self) -> Option<&Ending> {
        self.transcriber.decoder.ending()
    }
}
