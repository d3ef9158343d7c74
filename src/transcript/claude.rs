//! Claude Code: its `stream-json` output and its history files, which hold the same messages.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use super::{Agent, Heard, count, text, tools};
use crate::protocol::ids::Micros;
use crate::protocol::log::{Body, State, Tokens};

/// The lines of one message are never far apart.
const RECENT_MESSAGES: usize = 256;

#[derive(Default)]
pub struct Claude {
    history: bool,
    session: String,
    folder: String,
    /// Subagents by their task's id, with whether they run in the background.
    tasks: HashMap<String, (String, bool)>,
    /// Whose current block has come in deltas, and must not be shown again.
    streaming: Vec<Option<String>>,
    /// Each block's line repeats its message's usage.
    messages: IndexMap<String, Tokens>,
    models: BTreeMap<String, Spending>,
}

#[derive(Default)]
struct Spending {
    /// What the messages add up to. It counts only if no total comes.
    seen: Tokens,
    told: Tokens,
    told_micros: i64,
}

pub fn is_stream(line: &Value) -> bool {
    let marked = match text(&line["type"]) {
        "system" | "result" => line["subtype"].is_string(),
        "assistant" | "user" => line["message"].is_object(),
        kind => matches!(kind, "stream_event" | "rate_limit_event"),
    };
    marked && line["session_id"].is_string()
}

pub fn is_history(line: &Value) -> bool {
    let kind = text(&line["type"]);
    let known = [
        "queue-operation",
        "permission-mode",
        "last-prompt",
        "tools-used",
        "cost-state",
        "api-request",
    ]
    .iter()
    .any(|start| kind.starts_with(start));
    known && line["sessionId"].is_string()
        || kind == "file-history-snapshot"
        || line["leafUuid"].is_string()
        || line["isSidechain"].is_boolean()
}

impl Claude {
    pub fn new(history: bool) -> Self {
        Self {
            history,
            ..Self::default()
        }
    }

    fn system(&mut self, line: &Value, heard: &mut Heard) {
        let task = text(&line["task_id"]);
        let call = text(&line["tool_use_id"]);

        match text(&line["subtype"]) {
            "init" => heard.go_on(),
            "api_retry" => heard.remark(&format!(
                "The model did not answer ({}); trying again, {} of {}",
                text(&line["error"]),
                line["attempt"],
                line["max_retries"]
            )),
            "model_fallback" => heard.remark(text(&line["content"])),
            "task_started" if heard.subagents.contains(call) => {
                self.tasks.insert(
                    task.to_owned(),
                    (call.to_owned(), line["is_backgrounded"] == true),
                );
            }
            "task_updated" | "task_notification" => {
                let state = match line["status"].as_str().or(line["patch"]["status"].as_str()) {
                    Some("completed") => State::Succeeded,
                    Some("failed") => State::Failed,
                    Some("killed" | "stopped") => State::Cancelled,
                    _ => return,
                };

                let call = self
                    .tasks
                    .remove(task)
                    .map_or(call.to_owned(), |task| task.0);
                if heard.subagents.contains(&call) {
                    heard.subagent(&call, None, state);
                }
            }
            _ => {}
        }
    }

    fn delta(&mut self, delta: &Value, heard: &mut Heard) {
        heard.event(match (delta["text"].as_str(), delta["thinking"].as_str()) {
            (Some(text), _) => Body::Text {
                text: text.to_owned(),
            },
            (_, Some(text)) => Body::Thinking {
                text: text.to_owned(),
            },
            _ => return,
        });
        if !self.streaming.contains(&heard.subagent) {
            self.streaming.push(heard.subagent.clone());
        }
    }

    fn assistant(&mut self, message: &Value, heard: &mut Heard) {
        let shown = self.streaming.contains(&heard.subagent);
        self.streaming.retain(|whose| *whose != heard.subagent);

        for block in blocks(message) {
            match text(&block["type"]) {
                "text" => heard.message(text(&block["text"]), shown),
                "thinking" => heard.thought(text(&block["thinking"]), shown),
                "tool_use" => {
                    let id = text(&block["id"]);
                    let name = text(&block["name"]);
                    heard.tool(tools::call(id, name, &block["input"], &self.folder));

                    if matches!(name, "Agent" | "Task") {
                        heard.subagent(
                            id,
                            Some(block["input"]["description"].as_str().unwrap_or("Subagent")),
                            State::Running,
                        );
                    }
                }
                _ => {}
            }
        }

        let model = text(&message["model"]);
        let fields = [
            "input_tokens",
            "output_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ];
        let tokens = buckets(&message["usage"], fields);
        self.messages
            .drain(..self.messages.len().saturating_sub(RECENT_MESSAGES));
        let known = self
            .messages
            .entry(text(&message["id"]).to_owned())
            .or_default();
        let spending = self.models.entry(model.to_owned()).or_default();
        let more = tokens.beyond(*known);
        (spending.seen, *known) = (spending.seen.plus(more), known.plus(more));

        // A history has no `result`, so the way that each reply ends is all there is to go by.
        if self.history {
            let last_words = blocks(message)
                .last()
                .filter(|block| block["type"] == "text")
                .map(|block| text(&block["text"]));
            let failure = last_words.filter(|_| {
                model == "<synthetic>"
                    && last_words.is_some_and(|words| words.starts_with("API Error"))
            });

            let done =
                failure.is_some() || last_words.is_some() && message["stop_reason"] == "end_turn";
            match heard.subagent.clone() {
                Some(id) if done => heard.subagent(&id, None, State::ended(failure.is_none())),
                None if done => heard.verdict(failure.map(|_| "api_error"), failure),
                None if model != "<synthetic>" => heard.go_on(),
                _ => {}
            }

            // Its user may always say more.
            heard.over = false;
        }
    }

    fn user(&mut self, line: &Value, heard: &mut Heard) {
        let message = &line["message"];
        let detail = if self.history {
            &line["toolUseResult"]
        } else {
            &line["tool_use_result"]
        };

        for block in blocks(message)
            .iter()
            .filter(|block| block["type"] == "tool_result")
        {
            let id = text(&block["tool_use_id"]);
            let succeeded = block["is_error"] != true;
            let delegated = heard.subagents.contains(id);

            // A subagent's report comes wrapped in instructions to its caller.
            let output = prose(
                if detail["agentId"].is_string() && detail["content"].is_array() {
                    detail
                } else {
                    block
                },
            );
            let exit_code = output
                .strip_prefix("Exit code ")
                .and_then(|rest| rest.lines().next()?.parse().ok());
            heard.result(id, succeeded, &output, exit_code.filter(|_| !succeeded));
            let background = detail["status"] == "async_launched"
                || self
                    .tasks
                    .values()
                    .any(|(call, background)| call == id && *background);
            if delegated && !(background && succeeded) {
                heard.subagent(id, None, State::ended(succeeded));
            }
        }

        // Claude Code adds rows of its own, which hold files and reminders.
        let said = prose(message);
        if line["isMeta"] != true
            && line["isSynthetic"] != true
            && !said.trim_start().starts_with('<')
            && !said.is_empty()
        {
            heard.prompt(&said);
            if heard.subagent.is_none() && self.history {
                heard.go_on();
            }
        }
    }

    /// Only `modelUsage` counts subagents and a call that was cut off. It is a running total.
    fn totals(&mut self, line: &Value, heard: &mut Heard) {
        for (model, total) in line["modelUsage"].as_object().into_iter().flatten() {
            let spending = self.models.entry(model.clone()).or_default();
            let tokens = buckets(
                total,
                [
                    "inputTokens",
                    "outputTokens",
                    "cacheReadInputTokens",
                    "cacheCreationInputTokens",
                ],
            );
            let more = tokens.beyond(spending.told);
            let cost = total["costUSD"]
                .as_f64()
                .map(|usd| (Micros::of_usd(usd).0.max(0) - spending.told_micros).max(0));
            (spending.told, spending.told_micros) = (
                spending.told.plus(more),
                spending.told_micros + cost.unwrap_or(0),
            );
            heard.usage(model, more, cost.map(Micros), false);
        }
    }
}

impl Agent for Claude {
    fn take(&mut self, line: &Value, heard: &mut Heard) {
        if let Some(session) = line["session_id"]
            .as_str()
            .filter(|session| *session != self.session && line["subtype"] == "init")
        {
            self.finish(heard);
            *self = Self {
                session: session.to_owned(),
                ..Self::new(self.history)
            };
        }

        if let Some(folder) = line["cwd"].as_str() {
            folder.clone_into(&mut self.folder);
        }

        let sidechain = line["agentId"]
            .as_str()
            .and_then(|id| heard.aliases.get(id))
            .map(String::as_str);
        heard.subagent = line["parent_tool_use_id"]
            .as_str()
            .or(sidechain)
            .map(str::to_owned);

        match text(&line["type"]) {
            "system" => self.system(line, heard),
            "stream_event" => self.delta(&line["event"]["delta"], heard),
            "assistant" => self.assistant(&line["message"], heard),
            "user" => self.user(line, heard),
            "cost-state" => self.totals(line, heard),
            "result" => {
                self.totals(line, heard);
                // An API failure has the subtype `success`.
                let failed =
                    line["is_error"] == true || text(&line["subtype"]).starts_with("error");
                let error = line["errors"][0]
                    .as_str()
                    .or(line["result"].as_str())
                    .unwrap_or(text(&line["subtype"]));
                heard.verdict(line["terminal_reason"].as_str(), failed.then_some(error));
            }
            _ => {}
        }
    }

    /// In a stream, a message's count of output is only a placeholder.
    fn finish(&mut self, heard: &mut Heard) {
        for (model, spending) in &self.models {
            heard.usage(
                model,
                spending.seen.beyond(spending.told),
                None,
                !self.history,
            );
        }
    }
}

fn blocks(message: &Value) -> &[Value] {
    message["content"].as_array().map_or(&[], Vec::as_slice)
}

/// `content` is a text or a list of blocks.
fn prose(holder: &Value) -> String {
    let texts = blocks(holder)
        .iter()
        .filter(|block| block["type"] == "text")
        .map(|block| text(&block["text"]));
    holder["content"]
        .as_str()
        .into_iter()
        .chain(texts)
        .collect::<Vec<_>>()
        .join("\n")
}

fn buckets(usage: &Value, fields: [&str; 4]) -> Tokens {
    let [input, output, cache_read, cache_write] = fields.map(|field| count(&usage[field]));
    Tokens {
        input,
        output,
        cache_read,
        cache_write,
    }
}
