//! Decodes Claude Code's `stream-json` output and its history files, which hold the same messages.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use super::json::{count, items, text};
use super::recorder::{AgentFormat, Recorder};
use super::tools::describe_call;
use crate::protocol::ids::Micros;
use crate::protocol::log::{EventBody, State, Tokens};

/// How many messages' usage is remembered. The lines of one message are never far apart.
const RECENT_MESSAGES: usize = 256;
/// The model name on messages that Claude Code wrote itself.
const SYNTHETIC_MODEL: &str = "<synthetic>";
/// The prefixes of the line types that appear only in history files.
const HISTORY_TYPES: [&str; 6] = [
    "queue-operation",
    "permission-mode",
    "last-prompt",
    "tools-used",
    "cost-state",
    "api-request",
];

/// The state of one Claude Code session.
#[derive(Default)]
pub struct Claude {
    is_history: bool,
    session_id: String,
    working_dir: String,
    /// The subagents' tasks, by task id.
    tasks: HashMap<String, Task>,
    /// The subagents, or `None` for the agent, whose current block was shown already in deltas.
    streaming: Vec<Option<String>>,
    /// The usage counted so far for each recent message, whose every line repeats that usage.
    message_usage: IndexMap<String, Tokens>,
    model_usage: BTreeMap<String, ModelUsage>,
}

struct Task {
    /// The tool call that started the subagent.
    call_id: String,
    in_background: bool,
}

#[derive(Default)]
struct ModelUsage {
    /// The sum over all messages. It is used only as far as no total covers it.
    from_messages: Tokens,
    /// The totals that have been recorded so far.
    recorded: Tokens,
    recorded_micros: i64,
}

/// Returns whether a line is certainly from Claude Code's `stream-json` output.
pub fn is_stream_line(line: &Value) -> bool {
    let has_known_shape = match text(&line["type"]) {
        "system" | "result" => line["subtype"].is_string(),
        "assistant" | "user" => line["message"].is_object(),
        "stream_event" | "rate_limit_event" => true,
        _ => false,
    };
    has_known_shape && line["session_id"].is_string()
}

/// Returns whether a line is certainly from one of Claude Code's history files.
pub fn is_history_line(line: &Value) -> bool {
    let line_type = text(&line["type"]);
    let has_known_type = HISTORY_TYPES
        .iter()
        .any(|prefix| line_type.starts_with(prefix));

    (has_known_type && line["sessionId"].is_string())
        || line_type == "file-history-snapshot"
        || line["leafUuid"].is_string()
        || line["isSidechain"].is_boolean()
}

impl AgentFormat for Claude {
    fn decode(&mut self, line: &Value, recorder: &mut Recorder) {
        if line["subtype"] == "init"
            && let Some(session_id) = line["session_id"].as_str()
            && session_id != self.session_id
        {
            self.finish(recorder);
            *self = Self {
                is_history: self.is_history,
                session_id: session_id.to_owned(),
                ..Self::default()
            };
        }

        if let Some(working_dir) = line["cwd"].as_str() {
            working_dir.clone_into(&mut self.working_dir);
        }
        recorder.current_subagent = subagent_of(line, recorder);

        match text(&line["type"]) {
            "system" => self.decode_system(line, recorder),
            "stream_event" => self.decode_delta(&line["event"]["delta"], recorder),
            "assistant" => self.decode_assistant(&line["message"], recorder),
            "user" => self.decode_user(line, recorder),
            "cost-state" => self.record_totals(line, recorder),
            "result" => {
                self.record_totals(line, recorder);
                record_result(line, recorder);
            }
            _ => {}
        }
    }

    /// Records the messages' usage that no total has covered.
    fn finish(&mut self, recorder: &mut Recorder) {
        for (model, usage) in &self.model_usage {
            let unrecorded = usage.from_messages.excess_over(usage.recorded);
            if self.is_history {
                recorder.usage(model, unrecorded, None);
            } else {
                // In a stream, a message's count of output tokens is only a placeholder.
                recorder.estimated_usage(model, unrecorded);
            }
        }
    }
}

impl Claude {
    /// Creates a decoder for `stream-json` output.
    pub fn for_stream() -> Self {
        Self::default()
    }

    /// Creates a decoder for a history file.
    pub fn for_history() -> Self {
        Self {
            is_history: true,
            ..Self::default()
        }
    }

    fn decode_system(&mut self, line: &Value, recorder: &mut Recorder) {
        let call_id = text(&line["tool_use_id"]);

        match text(&line["subtype"]) {
            "init" => recorder.resume(),
            "api_retry" => recorder.warning(&format!(
                "The model did not answer ({}); trying again, {} of {}",
                text(&line["error"]),
                line["attempt"],
                line["max_retries"]
            )),
            "model_fallback" => recorder.warning(text(&line["content"])),
            "task_started" if recorder.running_subagents.contains(call_id) => {
                let task = Task {
                    call_id: call_id.to_owned(),
                    in_background: line["is_backgrounded"] == true,
                };
                self.tasks.insert(text(&line["task_id"]).to_owned(), task);
            }
            "task_updated" | "task_notification" => self.update_task(line, recorder),
            _ => {}
        }
    }

    /// Ends a subagent if the line says that its task has ended.
    fn update_task(&mut self, line: &Value, recorder: &mut Recorder) {
        let state = match line["status"].as_str().or(line["patch"]["status"].as_str()) {
            Some("completed") => State::Succeeded,
            Some("failed") => State::Failed,
            Some("killed" | "stopped") => State::Cancelled,
            _ => return,
        };

        let call_id = match self.tasks.remove(text(&line["task_id"])) {
            Some(task) => task.call_id,
            None => text(&line["tool_use_id"]).to_owned(),
        };
        if recorder.running_subagents.contains(&call_id) {
            recorder.subagent(&call_id, None, state);
        }
    }

    fn decode_delta(&mut self, delta: &Value, recorder: &mut Recorder) {
        if let Some(text) = delta["text"].as_str() {
            recorder.event(EventBody::Text { text: text.into() });
        } else if let Some(text) = delta["thinking"].as_str() {
            recorder.event(EventBody::Thinking { text: text.into() });
        } else {
            return;
        }

        if !self.streaming.contains(&recorder.current_subagent) {
            self.streaming.push(recorder.current_subagent.clone());
        }
    }

    fn decode_assistant(&mut self, message: &Value, recorder: &mut Recorder) {
        let streamed = self.streaming.contains(&recorder.current_subagent);
        self.streaming
            .retain(|agent| *agent != recorder.current_subagent);

        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "text" => recorder.message(text(&block["text"]), streamed),
                "thinking" => recorder.thinking(text(&block["thinking"]), streamed),
                "tool_use" => self.start_tool_call(block, recorder),
                _ => {}
            }
        }

        self.count_message_usage(message);
        if self.is_history {
            infer_verdict(message, recorder);
        }
    }

    fn start_tool_call(&self, block: &Value, recorder: &mut Recorder) {
        let id = text(&block["id"]);
        let name = text(&block["name"]);
        let input = &block["input"];
        recorder.tool(describe_call(id, name, input, &self.working_dir));

        if matches!(name, "Agent" | "Task") {
            let description = input["description"].as_str().unwrap_or("Subagent");
            recorder.subagent(id, Some(description), State::Running);
        }
    }

    /// Adds the part of a message's usage that its earlier lines have not added.
    fn count_message_usage(&mut self, message: &Value) {
        let usage = &message["usage"];
        let tokens = Tokens {
            input: count(&usage["input_tokens"]),
            output: count(&usage["output_tokens"]),
            cache_read: count(&usage["cache_read_input_tokens"]),
            cache_write: count(&usage["cache_creation_input_tokens"]),
        };

        let excess = self.message_usage.len().saturating_sub(RECENT_MESSAGES);
        self.message_usage.drain(..excess);

        let message_id = text(&message["id"]).to_owned();
        let counted = self.message_usage.entry(message_id).or_default();
        let added = tokens.excess_over(*counted);
        *counted = counted.plus(added);

        let model = text(&message["model"]).to_owned();
        let total = self.model_usage.entry(model).or_default();
        total.from_messages = total.from_messages.plus(added);
    }

    /// Decodes a `user` line, which holds tool results or a prompt.
    fn decode_user(&self, line: &Value, recorder: &mut Recorder) {
        let message = &line["message"];
        let details = if self.is_history {
            &line["toolUseResult"]
        } else {
            &line["tool_use_result"]
        };

        for block in items(&message["content"]) {
            if block["type"] == "tool_result" {
                self.end_tool_call(block, details, recorder);
            }
        }

        // Claude Code adds user messages of its own, which hold files and reminders.
        let prompt = content_text(message);
        let is_generated = line["isMeta"] == true
            || line["isSynthetic"] == true
            || prompt.trim_start().starts_with('<');
        if is_generated || prompt.is_empty() {
            return;
        }

        recorder.prompt(&prompt);
        if self.is_history && recorder.current_subagent.is_none() {
            recorder.resume();
        }
    }

    fn end_tool_call(&self, block: &Value, details: &Value, recorder: &mut Recorder) {
        let id = text(&block["tool_use_id"]);
        let succeeded = block["is_error"] != true;

        // In the block, a subagent's report is wrapped in instructions to its caller.
        let has_plain_report = details["agentId"].is_string() && details["content"].is_array();
        let output = content_text(if has_plain_report { details } else { block });
        let exit_code = if succeeded {
            None
        } else {
            parse_exit_code(&output)
        };
        recorder.tool_result(id, succeeded, &output, exit_code);

        // The call of a background subagent returns as soon as the subagent has started.
        let in_background = details["status"] == "async_launched"
            || self
                .tasks
                .values()
                .any(|task| task.call_id == id && task.in_background);
        if recorder.running_subagents.contains(id) && !(in_background && succeeded) {
            recorder.subagent(id, None, State::from_success(succeeded));
        }
    }

    /// Records the growth of `modelUsage`. It is a running total, and the only count that includes
    /// subagents and calls that were cut off.
    fn record_totals(&mut self, line: &Value, recorder: &mut Recorder) {
        let Some(totals) = line["modelUsage"].as_object() else {
            return;
        };

        for (model, total) in totals {
            let usage = self.model_usage.entry(model.clone()).or_default();
            let tokens = Tokens {
                input: count(&total["inputTokens"]),
                output: count(&total["outputTokens"]),
                cache_read: count(&total["cacheReadInputTokens"]),
                cache_write: count(&total["cacheCreationInputTokens"]),
            };
            let added = tokens.excess_over(usage.recorded);
            usage.recorded = usage.recorded.plus(added);

            let mut added_cost = None;
            if let Some(usd) = total["costUSD"].as_f64() {
                let total_micros = Micros::from_usd(usd).0.max(usage.recorded_micros);
                added_cost = Some(Micros(total_micros - usage.recorded_micros));
                usage.recorded_micros = total_micros;
            }

            recorder.usage(model, added, added_cost);
        }
    }
}

/// Returns the tool call that started the subagent that a line belongs to.
fn subagent_of(line: &Value, recorder: &Recorder) -> Option<String> {
    if let Some(call_id) = line["parent_tool_use_id"].as_str() {
        return Some(call_id.to_owned());
    }

    let agent_id = line["agentId"].as_str()?;
    recorder.subagent_calls.get(agent_id).cloned()
}

/// Records the verdict in a stream's `result` line.
fn record_result(line: &Value, recorder: &mut Recorder) {
    let subtype = text(&line["subtype"]);
    let reason = line["terminal_reason"].as_str();

    // The subtype is not enough, because an API failure has the subtype `success`.
    if line["is_error"] == true || subtype.starts_with("error") {
        let error = line["errors"][0].as_str().or(line["result"].as_str());
        recorder.failed(reason, error.unwrap_or(subtype));
    } else {
        recorder.succeeded(reason);
    }
}

/// Works out a verdict from the way that a reply ends, because a history has no `result` line.
fn infer_verdict(message: &Value, recorder: &mut Recorder) {
    let is_synthetic = message["model"] == SYNTHETIC_MODEL;
    let closing_text = match items(&message["content"]).last() {
        Some(block) if block["type"] == "text" => Some(text(&block["text"])),
        _ => None,
    };
    let api_error = closing_text.filter(|text| is_synthetic && text.starts_with("API Error"));
    let ends_turn = closing_text.is_some() && message["stop_reason"] == "end_turn";

    match (recorder.current_subagent.clone(), api_error) {
        (Some(id), Some(_)) => recorder.subagent(&id, None, State::from_success(false)),
        (Some(id), None) if ends_turn => recorder.subagent(&id, None, State::from_success(true)),
        (None, Some(error)) => recorder.failed(Some("api_error"), error),
        (None, None) if ends_turn => recorder.succeeded(None),
        (None, None) if !is_synthetic => recorder.resume(),
        _ => {}
    }

    // The session's user may always say more.
    recorder.is_finished = false;
}

/// Returns the text of a `content` field, which is either a string or a list of blocks.
fn content_text(parent: &Value) -> String {
    let content = &parent["content"];
    if let Some(text) = content.as_str() {
        return text.to_owned();
    }

    let texts: Vec<_> = items(content)
        .iter()
        .filter(|block| block["type"] == "text")
        .map(|block| text(&block["text"]))
        .collect();
    texts.join("\n")
}

/// Reads the exit code with which the output of a failed command starts.
fn parse_exit_code(output: &str) -> Option<i32> {
    let rest = output.strip_prefix("Exit code ")?;
    rest.lines().next()?.parse().ok()
}
