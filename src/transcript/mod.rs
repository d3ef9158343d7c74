//! Decodes what outside agents print, line by line. It cuts no text short, since a cut secret could no longer be redacted.

mod claude;
mod codex;
mod gemini;
mod heard;
mod opencode;
mod parse;
mod tools;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::heard::Heard;
use crate::protocol::ids::now_millis;
use crate::protocol::log::{Body, HISTORY_MILLIS};
use crate::protocol::runs::Ending;

pub use self::heard::{Said, What};
pub use self::parse::{Parsed, parse};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[serde(alias = "claude")]
    ClaudeCode,
    #[serde(alias = "claude-history")]
    ClaudeCodeHistory,
    Codex,
    #[serde(alias = "gemini")]
    GeminiCli,
    Opencode,
    Journal,
    #[serde(alias = "plain")]
    Log,
}

/// One agent's format. It is given every typed line while it is the one that speaks, and skips what it does not know.
trait Agent: Send {
    fn take(&mut self, line: &Value, heard: &mut Heard);
    fn finish(&mut self, _heard: &mut Heard) {}
}

pub struct Decoder {
    named: Option<Format>,
    /// Only a file can be a history.
    is_file: bool,
    /// Whether the last time that a line named was long past when it was read.
    is_recording: bool,
    speaker: Option<(Format, Box<dyn Agent>)>,
    heard: Heard,
}

impl Format {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::ClaudeCodeHistory => "Claude Code",
            Self::Codex => "Codex",
            Self::GeminiCli => "Gemini CLI",
            Self::Opencode => "opencode",
            Self::Journal | Self::Log => "Log",
        }
    }

    fn agent(self) -> Option<Box<dyn Agent>> {
        Some(match self {
            Self::ClaudeCode | Self::ClaudeCodeHistory => {
                Box::new(claude::Claude::new(self == Self::ClaudeCodeHistory))
            }
            Self::Codex => Box::new(codex::Codex),
            Self::GeminiCli => Box::new(gemini::Gemini::default()),
            Self::Opencode => Box::new(opencode::Opencode),
            Self::Journal | Self::Log => return None,
        })
    }
}

impl Decoder {
    /// With no format named, each line's own shape says whose it is, so a script may run one agent after another.
    pub fn new(named: Option<Format>, is_file: bool) -> Self {
        Self {
            named,
            is_file,
            is_recording: false,
            speaker: None,
            heard: Heard::default(),
        }
    }

    pub fn hide_prompt(&mut self) {
        self.heard.briefed = true;
    }

    /// False for a line that is no agent's.
    pub fn take(&mut self, line: &Value) -> bool {
        if !line["type"].is_string() {
            return false;
        }

        let format = self.named.or_else(|| self.recognise(line));
        let at = time(&line["timestamp"]).or(time(&line["written_at"]));

        if let Some((format, agent)) = format
            .filter(|_| format != self.format())
            .and_then(|format| Some((format, format.agent()?)))
        {
            self.finish();
            self.heard.at = at;
            self.heard.latest = None;
            self.heard.begin(format);
            self.speaker = Some((format, agent));
        }

        let Some((_, agent)) = self
            .speaker
            .as_mut()
            .filter(|_| format.is_some() || !self.heard.over)
        else {
            return false;
        };

        // In a file or a recording, a line with no time of its own came right after the one before.
        self.is_recording = at.map_or(self.is_recording, |at| at < now_millis() - HISTORY_MILLIS);
        self.heard.set_time(at, self.is_file || self.is_recording);
        self.heard.subagent = None;
        agent.take(line, &mut self.heard);

        true
    }

    /// Text that is no agent's. A history has none to show: it holds prompts and requests that were never meant to be read.
    pub fn log(&mut self, text: impl Into<String>) {
        if self.format().or(self.named) != Some(Format::ClaudeCodeHistory) {
            self.heard.other(Body::Log { text: text.into() });
        }
    }

    /// Says in the log how much of a line was not read, if any.
    pub fn note_omitted(&mut self, count: usize) {
        if count > 0 {
            self.log(format!("[{count} values of a long line are left out]\n"));
        }
    }

    /// Says that the subagent whose history has this id was started by that tool call.
    pub fn introduce(&mut self, agent_id: &str, tool_use_id: &str) {
        self.heard
            .aliases
            .insert(agent_id.to_owned(), tool_use_id.to_owned());
    }

    /// No more will come of the agent that was speaking.
    pub fn finish(&mut self) {
        if let Some((_, mut agent)) = self.speaker.take() {
            self.heard.subagent = None;
            // Its last line need not be its latest: a subagent's history is read after the agent's own.
            self.heard.at = self.heard.at.and(self.heard.latest);
            agent.finish(&mut self.heard);
            self.heard.end();
        }
    }

    pub fn drain(&mut self) -> Vec<Said> {
        std::mem::take(&mut self.heard.said)
    }

    pub fn format(&self) -> Option<Format> {
        self.speaker.as_ref().map(|speaker| speaker.0)
    }

    /// The last verdict, unless the agent has gone on working since.
    pub fn ending(&self) -> Option<&Ending> {
        self.heard.ending.as_ref()
    }

    /// It has given its verdict and has no subagent at work. It may still speak again.
    pub fn seems_over(&self) -> bool {
        self.heard.over && self.heard.subagents.is_empty()
    }

    fn recognise(&self, line: &Value) -> Option<Format> {
        match () {
            () if self.format() == Some(Format::ClaudeCodeHistory) => self.format(),
            () if claude::is_stream(line) => Some(Format::ClaudeCode),
            () if self.is_file && claude::is_history(line) => Some(Format::ClaudeCodeHistory),
            () if codex::is_its(line) => Some(Format::Codex),
            () if gemini::is_its(line) => Some(Format::GeminiCli),
            () if opencode::is_its(line) => Some(Format::Opencode),
            () => None,
        }
    }
}

/// From Unix milliseconds or RFC 3339, whose offset may lack its colon, as `date +%z` writes it.
pub fn time(value: &Value) -> Option<i64> {
    let written = || {
        value
            .as_str()?
            .parse::<chrono::DateTime<chrono::FixedOffset>>()
            .ok()
    };
    value
        .as_i64()
        .or_else(|| Some(written()?.timestamp_millis()))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).clamp(0, 1 << 50)
}
