//! Records what an agent does, in terms that are common to all formats.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use super::Format;
use super::tools::describe_call;
use crate::protocol::ids::Micros;
use crate::protocol::log::{EventBody, State, Tokens, ToolUse, Usage, UsageSource};
use crate::protocol::runs::{Ending, Verdict};

/// How many unfinished tool calls are remembered. An agent that never reports results must not
/// fill the memory with them.
const MAX_OPEN_CALLS: usize = 256;

/// The decoder for one agent's format.
pub trait AgentFormat: Send {
    /// Decodes a line. It gets every line with a `type` while its agent is the current one, and
    /// ignores those that it does not know.
    fn decode(&mut self, line: &Value, recorder: &mut Recorder);

    /// Records whatever it has held back, since no more lines will come.
    fn finish(&mut self, _recorder: &mut Recorder) {}
}

/// A decoded item, and the time that its line gives.
pub struct TimedItem {
    pub at: Option<i64>,
    pub item: Item,
}

/// One thing that a source says.
pub enum Item {
    AgentStarted(Format),
    /// An event of a subagent, or with `None` of the agent itself.
    Event {
        subagent: Option<String>,
        body: EventBody,
    },
    /// Text that came between the agent's lines.
    PlainText(String),
    /// A subagent started or ended. Its id is that of the tool call that started it.
    Subagent {
        id: String,
        name: Option<String>,
        parent: Option<String>,
        state: State,
    },
    /// The agent's output ended, with its last verdict if it gave one.
    AgentEnded(Option<Verdict>),
}

/// The decoded items that have not been taken yet, and the state of the current agent.
#[derive(Default)]
pub struct Recorder {
    /// The subagent that the current line belongs to.
    pub current_subagent: Option<String>,
    pub running_subagents: BTreeSet<String>,
    /// The tool call that started each subagent, by the id in the subagent's history.
    pub subagent_calls: HashMap<String, String>,
    /// The agent's last verdict, unless it has resumed work since.
    pub ending: Option<Ending>,
    /// Whether the agent is expected to say no more.
    pub is_finished: bool,
    /// Whether to leave out the agent's own prompt, which is not worth showing if appkiln wrote it.
    pub hide_prompt: bool,
    items: Vec<TimedItem>,
    /// The time of the current line.
    line_time: Option<i64>,
    /// The latest timestamp in any line of this agent.
    latest_time: Option<i64>,
    /// The tool calls that have no result yet, by id and oldest first.
    open_calls: IndexMap<String, OpenCall>,
}

struct OpenCall {
    subagent: Option<String>,
    tool: ToolUse,
}

impl Recorder {
    /// Takes the items that have been recorded so far.
    pub fn drain(&mut self) -> Vec<TimedItem> {
        std::mem::take(&mut self.items)
    }

    /// Records the start of an agent's output.
    pub fn start_agent(&mut self, format: Format, at: Option<i64>) {
        self.line_time = at;
        self.latest_time = None;
        self.resume();
        self.push(Item::AgentStarted(format));
    }

    /// Prepares for a line with the given timestamp.
    ///
    /// With `fill_gaps`, a line without a timestamp gets that of the line before it, and the
    /// agent's first lines get the first timestamp that appears.
    pub fn start_line(&mut self, timestamp: Option<i64>, fill_gaps: bool) {
        if fill_gaps && timestamp.is_some() && self.latest_time.is_none() {
            let is_start = |timed: &TimedItem| matches!(timed.item, Item::AgentStarted(_));
            let start = self.items.iter().rposition(is_start).unwrap_or(0);
            for timed in &mut self.items[start..] {
                timed.at = timed.at.or(timestamp);
            }
        }

        if timestamp.is_some() || !fill_gaps {
            self.line_time = timestamp;
        }
        self.latest_time = self.latest_time.max(timestamp);
        self.current_subagent = None;
    }

    /// Prepares for the agent's closing items, which get its latest timestamp. That need not be its
    /// last line's, because a subagent's history is read after the agent's own.
    pub fn move_to_latest_line(&mut self) {
        self.current_subagent = None;
        if self.line_time.is_some() {
            self.line_time = self.latest_time;
        }
    }

    /// Records the end of an agent's output, cancelling its open tool calls and subagents.
    pub fn end_agent(&mut self) {
        for OpenCall { subagent, mut tool } in std::mem::take(&mut self.open_calls).into_values() {
            tool.state = State::Cancelled;
            let body = EventBody::Tool(tool);
            self.push(Item::Event { subagent, body });
        }

        for id in std::mem::take(&mut self.running_subagents) {
            self.subagent(&id, None, State::Cancelled);
        }

        let verdict = self.ending.as_ref().and_then(|ending| ending.verdict);
        self.push(Item::AgentEnded(verdict));
    }

    /// Records an event of the agent or subagent that the current line belongs to.
    pub fn event(&mut self, body: EventBody) {
        let subagent = self.current_subagent.clone();
        self.push(Item::Event { subagent, body });
    }

    /// Records text that is not the agent's.
    pub fn plain_text(&mut self, text: String) {
        if let Some(last) = self.items.last_mut()
            && let Item::PlainText(earlier) = &mut last.item
        {
            earlier.push_str(&text);
        } else {
            let item = Item::PlainText(text);
            self.items.push(TimedItem { at: None, item });
        }
    }

    /// Records a warning, which is not a verdict.
    pub fn warning(&mut self, text: &str) {
        self.event(EventBody::Log {
            text: format!("{text}\n"),
        });
        self.progress(text);
    }

    /// Records a complete message. If it was `streamed` in deltas, only its end is added.
    pub fn message(&mut self, text: &str, streamed: bool) {
        if let Some(paragraph) = end_paragraph(text, streamed) {
            self.event(EventBody::Text { text: paragraph });
            self.progress(text);
        }
    }

    /// Records a complete thought. If it was `streamed` in deltas, only its end is added.
    pub fn thinking(&mut self, text: &str, streamed: bool) {
        if let Some(paragraph) = end_paragraph(text, streamed) {
            self.event(EventBody::Thinking { text: paragraph });
        }
    }

    /// Records what the agent or a subagent was asked, as a Markdown quotation.
    pub fn prompt(&mut self, text: &str) {
        let is_hidden = self.hide_prompt && self.current_subagent.is_none();
        if is_hidden || text.trim().is_empty() {
            return;
        }

        let mut quoted = String::new();
        for line in text.trim().lines() {
            quoted.extend(["> ", line, "\n"]);
        }
        self.event(EventBody::Text {
            text: quoted + "\n",
        });
    }

    /// Records the start or the end of a tool call.
    pub fn tool(&mut self, tool: ToolUse) {
        self.open_calls.shift_remove(&tool.id);

        if tool.state == State::Running {
            let excess = self.open_calls.len().saturating_sub(MAX_OPEN_CALLS);
            self.open_calls.drain(..excess);

            let call = OpenCall {
                subagent: self.current_subagent.clone(),
                tool: tool.clone(),
            };
            self.open_calls.insert(tool.id.clone(), call);
        }

        self.event(EventBody::Tool(tool));
    }

    /// Records a tool call's result. The call may be unknown, as in the tail of a long file.
    pub fn tool_result(&mut self, id: &str, succeeded: bool, output: &str, exit_code: Option<i32>) {
        let mut tool = match self.open_calls.get(id) {
            Some(call) => call.tool.clone(),
            None => describe_call(id, "a tool", &Value::Null, ""),
        };

        tool.state = State::from_success(succeeded);
        tool.output = (!output.is_empty()).then(|| output.to_owned());
        tool.exit_code = exit_code;
        self.tool(tool);
    }

    /// Records the start or the end of the subagent that the tool call `id` started.
    pub fn subagent(&mut self, id: &str, name: Option<&str>, state: State) {
        if state.is_open() {
            self.running_subagents.insert(id.to_owned());
        } else {
            self.running_subagents.remove(id);
        }

        self.push(Item::Subagent {
            id: id.to_owned(),
            name: name.map(str::to_owned),
            parent: self.current_subagent.clone().filter(|parent| parent != id),
            state,
        });
    }

    /// Records usage that the agent reported, unless it is zero.
    pub fn usage(&mut self, model: &str, tokens: Tokens, cost: Option<Micros>) {
        self.push_usage(model, tokens, cost, false);
    }

    /// Records usage that the agent reported only roughly, unless it is zero.
    pub fn estimated_usage(&mut self, model: &str, tokens: Tokens) {
        self.push_usage(model, tokens, None, true);
    }

    /// Records that the agent has finished its work.
    pub fn succeeded(&mut self, reason: Option<&str>) {
        self.progress("Finished");
        self.set_ending(Verdict::Succeeded, reason, None);
    }

    /// Records that the agent has given up.
    pub fn failed(&mut self, reason: Option<&str>, error: &str) {
        self.progress(&format!("Failed: {error}"));
        self.set_ending(Verdict::Failed, reason, Some(error));
    }

    /// Records that the agent is at work again, so that an earlier verdict was not its last.
    pub fn resume(&mut self) {
        self.ending = None;
        self.is_finished = false;
    }

    fn progress(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.event(EventBody::Progress {
                text: text.to_owned(),
            });
        }
    }

    fn push_usage(&mut self, model: &str, tokens: Tokens, cost: Option<Micros>, estimated: bool) {
        let has_cost = cost.is_some_and(|Micros(micros)| micros > 0);
        if tokens == Tokens::default() && !has_cost {
            return;
        }

        self.event(EventBody::Usage(Usage {
            model: model.to_owned(),
            purpose: "work".to_owned(),
            tokens,
            cost_micros: cost,
            source: UsageSource::Agent,
            estimated,
        }));
    }

    fn set_ending(&mut self, verdict: Verdict, reason: Option<&str>, error: Option<&str>) {
        self.ending = Some(Ending {
            verdict: Some(verdict),
            reason: reason.map(str::to_owned),
            error: error.map(str::to_owned),
            ..Ending::default()
        });
        self.is_finished = true;
    }

    fn push(&mut self, item: Item) {
        let at = self.line_time;
        self.items.push(TimedItem { at, item });
    }
}

/// Returns the text that completes a paragraph in the transcript, or `None` if `text` is blank.
fn end_paragraph(text: &str, streamed: bool) -> Option<String> {
    if text.trim().is_empty() {
        None
    } else if streamed {
        Some("\n\n".to_owned())
    } else {
        Some(format!("{text}\n\n"))
    }
}
