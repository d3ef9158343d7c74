//! Decodes the output of an agent that runs in the server's own sandbox.
//!
//! It gets the same redaction and caps as a mirrored agent, but its events need no spool.

use super::command::STDOUT;
use super::events::{Clock, EventSink};
use super::sources::PipeDecoder;
use crate::limits;
use crate::protocol::log::{Event, State};
use crate::protocol::runs::Ending;
use crate::redact::Redactor;

/// Turns an agent's stdout and stderr into the events of one step.
pub struct AgentOutputDecoder {
    pipes: [PipeDecoder; 2],
    sink: EventSink,
}

impl AgentOutputDecoder {
    /// Creates a decoder whose events all belong to the transcript of `step`.
    pub fn new(step: &str) -> Self {
        let mut pipes = PipeDecoder::stdout_and_stderr(Some(step), None);
        pipes[STDOUT].hide_prompt();

        let transcript_bytes = limits::DEFAULT_TRANSCRIPT_KB * 1024;
        let sink = EventSink::new(Redactor::shared(), transcript_bytes, Clock::new(false));
        Self { pipes, sink }
    }

    /// Decodes more output, and returns the new events. `pipe` is 0 for stdout and 1 for stderr.
    pub fn decode(&mut self, pipe: usize, text: &str) -> Vec<Event> {
        self.pipes[pipe].push(text.as_bytes(), &mut self.sink);
        self.take_events()
    }

    /// Returns the remaining events, and the agent's last verdict.
    pub fn finish(mut self) -> (Vec<Event>, Ending) {
        for pipe in &mut self.pipes {
            pipe.read_last_line(&mut self.sink);
            pipe.finish(State::Cancelled, &mut self.sink);
        }
        self.sink.flush_transcripts();

        let mut ending = self.pipes[STDOUT].ending().cloned().unwrap_or_default();
        ending.error = ending
            .error
            .map(|error| self.sink.redactor.redact_terminal_output(&error));
        (self.take_events(), ending)
    }

    fn take_events(&mut self) -> Vec<Event> {
        self.sink
            .drain()
            .iter()
            .filter_map(|event| serde_json::from_str(&event.json).ok())
            .collect()
    }
}
