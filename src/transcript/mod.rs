//! Decodes what outside agents print, line by line.
//!
//! Each agent's format has a file that implements [`AgentFormat`]. No text is shortened here,
//! because a secret that was cut in half could no longer be redacted.

mod claude;
mod codex;
mod gemini;
mod json;
mod opencode;
mod parse;
mod recorder;
mod tools;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::recorder::{AgentFormat, Recorder};
use crate::protocol::ids::now_millis;
use crate::protocol::log::HISTORY_MILLIS;
use crate::protocol::runs::Ending;

pub use self::json::parse_timestamp;
pub use self::parse::{ParsedLine, parse_line};
pub use self::recorder::{Item, TimedItem};

/// The formats that a source can be in, by the names that `--format` takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[serde(alias = "claude")]
    ClaudeCode,
    /// The session files that Claude Code keeps under `~/.claude/projects`.
    #[serde(alias = "claude-history")]
    ClaudeCodeHistory,
    Codex,
    #[serde(alias = "gemini")]
    GeminiCli,
    Opencode,
    /// appkiln's own records, which the mirror interprets itself.
    Journal,
    /// Plain text.
    #[serde(alias = "plain")]
    Log,
}

/// Where a decoder's lines come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Pipe,
    /// A file, which unlike a pipe may be a Claude Code history.
    File,
}

/// Decodes the lines of one source, in which several agents may run one after another.
pub struct Decoder {
    /// The format that the user named. Without one, each line's format is detected.
    fixed_format: Option<Format>,
    medium: Medium,
    /// Whether the last timestamp was long past when it was read.
    is_recording: bool,
    /// The agent whose lines are being decoded.
    current: Option<(Format, Box<dyn AgentFormat>)>,
    recorder: Recorder,
}

impl Format {
    /// Returns the name of the step that shows a source in this format.
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::ClaudeCodeHistory => "Claude Code",
            Self::Codex => "Codex",
            Self::GeminiCli => "Gemini CLI",
            Self::Opencode => "opencode",
            Self::Journal | Self::Log => "Log",
        }
    }

    fn new_agent(self) -> Option<Box<dyn AgentFormat>> {
        match self {
            Self::ClaudeCode => Some(Box::new(claude::Claude::for_stream())),
            Self::ClaudeCodeHistory => Some(Box::new(claude::Claude::for_history())),
            Self::Codex => Some(Box::new(codex::Codex)),
            Self::GeminiCli => Some(Box::new(gemini::Gemini::default())),
            Self::Opencode => Some(Box::new(opencode::Opencode)),
            Self::Journal | Self::Log => None,
        }
    }
}

impl Decoder {
    /// Creates a decoder. With no `format`, it detects each line's format from its shape.
    pub fn new(format: Option<Format>, medium: Medium) -> Self {
        Self {
            fixed_format: format,
            medium,
            is_recording: false,
            current: None,
            recorder: Recorder::default(),
        }
    }

    /// Leaves the agent's own prompt out of the transcript.
    pub fn hide_prompt(&mut self) {
        self.recorder.hide_prompt = true;
    }

    /// Decodes a line, and returns whether it was an agent's.
    pub fn decode(&mut self, line: &Value) -> bool {
        if !line["type"].is_string() {
            return false;
        }

        let format = self.fixed_format.or_else(|| self.detect_format(line));
        let at = parse_timestamp(&line["timestamp"]).or(parse_timestamp(&line["written_at"]));
        if let Some(format) = format {
            self.switch_agent(format, at);
        }

        // A line of no known format belongs to the current agent, until that gives its verdict.
        if format.is_none() && self.recorder.is_finished {
            return false;
        }
        let Some((_, agent)) = &mut self.current else {
            return false;
        };

        // In a file or a recording, a line without a timestamp came right after the one before.
        if let Some(at) = at {
            self.is_recording = at < now_millis() - HISTORY_MILLIS;
        }
        let fill_gaps = self.medium == Medium::File || self.is_recording;
        self.recorder.start_line(at, fill_gaps);

        agent.decode(line, &mut self.recorder);
        true
    }

    /// Adds text that is not an agent's. In a history it is dropped, because that holds prompts and
    /// requests that were never meant to be shown.
    pub fn log(&mut self, text: String) {
        if self.format().or(self.fixed_format) != Some(Format::ClaudeCodeHistory) {
            self.recorder.plain_text(text);
        }
    }

    /// Logs how many values of a long line were not parsed, if there were any.
    pub fn log_omitted_values(&mut self, count: usize) {
        if count > 0 {
            self.log(format!("[{count} values of a long line are left out]\n"));
        }
    }

    /// Records which tool call started the subagent whose history has the id `agent_id`.
    pub fn register_subagent(&mut self, agent_id: &str, call_id: &str) {
        self.recorder
            .subagent_calls
            .insert(agent_id.to_owned(), call_id.to_owned());
    }

    /// Ends the current agent, if there is one.
    pub fn finish(&mut self) {
        if let Some((_, mut agent)) = self.current.take() {
            self.recorder.move_to_latest_line();
            agent.finish(&mut self.recorder);
            self.recorder.end_agent();
        }
    }

    /// Takes everything that has been decoded so far.
    pub fn drain(&mut self) -> Vec<TimedItem> {
        self.recorder.drain()
    }

    /// Returns the format of the current agent.
    pub fn format(&self) -> Option<Format> {
        self.current.as_ref().map(|(format, _)| *format)
    }

    /// Returns the agent's last verdict, unless it has resumed work since.
    pub fn ending(&self) -> Option<&Ending> {
        self.recorder.ending.as_ref()
    }

    /// Returns whether the agent has given its verdict and has no running subagent. It may still
    /// resume.
    pub fn seems_finished(&self) -> bool {
        self.recorder.is_finished && self.recorder.running_subagents.is_empty()
    }

    /// Ends the current agent and starts another, if `format` is that of another agent.
    fn switch_agent(&mut self, format: Format, at: Option<i64>) {
        if self.format() != Some(format)
            && let Some(agent) = format.new_agent()
        {
            self.finish();
            self.recorder.start_agent(format, at);
            self.current = Some((format, agent));
        }
    }

    fn detect_format(&self, line: &Value) -> Option<Format> {
        if self.format() == Some(Format::ClaudeCodeHistory) {
            // A history holds nothing else.
            self.format()
        } else if claude::is_stream_line(line) {
            Some(Format::ClaudeCode)
        } else if self.medium == Medium::File && claude::is_history_line(line) {
            Some(Format::ClaudeCodeHistory)
        } else if codex::recognizes(line) {
            Some(Format::Codex)
        } else if gemini::recognizes(line) {
            Some(Format::GeminiCli)
        } else if opencode::recognizes(line) {
            Some(Format::Opencode)
        } else {
            None
        }
    }
}
