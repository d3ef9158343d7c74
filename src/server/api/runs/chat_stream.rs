//! A run's events as the chunks of one assistant message, in the UI message stream of Vercel's AI SDK.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use crate::protocol::ids::{RunId, Seq};
use crate::protocol::log::{Body, Event, State, Status, StatusChange, StoredEvent, ToolUse};
use crate::protocol::text::to_json;

pub struct Chat {
    /// The attempt of each step that is open.
    attempts: HashMap<String, u32>,
    /// The part that deltas go on with.
    open: Option<Part>,
    /// Those that have begun and not ended.
    tools: BTreeSet<String>,
    frames: String,
}

struct Part {
    id: String,
    /// `text` or `reasoning`.
    kind: &'static str,
    step: Option<String>,
}

impl Chat {
    pub fn new(run: &RunId) -> Self {
        let mut chat = Self {
            attempts: HashMap::new(),
            open: None,
            tools: BTreeSet::new(),
            frames: String::new(),
        };
        chat.send(json!({"type": "start", "messageId": run, "messageMetadata": {"runId": run}}));
        chat
    }

    /// The frames for the run's next events. The same log gives the same frames, however it is split.
    pub fn tell(&mut self, events: &[StoredEvent]) -> String {
        for (seq, event) in events
            .iter()
            .filter_map(|event| Some((event.seq, event.typed()?)))
        {
            self.add(seq, event);
        }
        std::mem::take(&mut self.frames)
    }

    fn add(&mut self, Seq(seq): Seq, Event { body, step }: Event) {
        match body {
            Body::Text { text } => self.delta("text", seq, step, &text),
            Body::Thinking { text } => self.delta("reasoning", seq, step, &text),
            Body::Tool(tool) => self.tool(seq, step, tool),
            Body::Progress { text } => self
                .send(json!({"type": "data-progress", "data": {"text": text}, "transient": true})),
            Body::File {
                path,
                state,
                text: None,
            } => self.data("file", &path, json!({"path": path, "state": state})),
            Body::Step(step) => {
                match step.state.is_open() {
                    true => self.attempts.insert(step.id.clone(), step.attempt),
                    false => self.attempts.remove(&step.id),
                };
                self.data("step", &step.id, json!(step))
            }
            Body::Build(build) if !build.draft => self.data("build", "build", json!(build)),
            Body::Site(site) => self.data("site", "site", json!(site)),
            Body::Assets { quote } => self.data("quote", quote.id.as_str(), json!(quote)),
            Body::Problem(problem) => self.data("problem", &seq.to_string(), json!(problem)),
            Body::Usage(usage) => self.data("usage", &seq.to_string(), json!(usage)),
            Body::Status(change) => self.status(change),
            _ => {}
        }
    }

    /// The stream cannot take text back. So a part names its step and attempt, by which a page can hide a superseded one.
    fn delta(&mut self, kind: &'static str, seq: i64, step: Option<String>, text: &str) {
        let id = match self
            .open
            .as_ref()
            .filter(|part| part.kind == kind && part.step == step)
        {
            Some(part) => part.id.clone(),
            None => {
                self.close_part();
                let origin =
                    json!({"appkiln": {"step": step, "attempt": self.attempt(step.as_deref())}});
                self.send(json!({"type": format!("{kind}-start"), "id": seq.to_string(), "providerMetadata": origin}));

                self.open
                    .insert(Part {
                        id: seq.to_string(),
                        kind,
                        step,
                    })
                    .id
                    .clone()
            }
        };
        self.send(json!({"type": format!("{kind}-delta"), "id": id, "delta": text}));
    }

    /// `providerExecuted` tells the SDK that the page is not to run it.
    fn tool(&mut self, seq: i64, step: Option<String>, tool: ToolUse) {
        self.close_part();
        let id = match tool.id.as_str() {
            "" => seq.to_string(),
            id => format!(
                "{}/{}/{id}",
                step.as_deref().unwrap_or_default(),
                self.attempt(step.as_deref())
            ),
        };
        if self.tools.insert(id.clone()) {
            let input = json!({"detail": tool.detail, "command": tool.command});
            let fields = json!({"toolName": tool.name, "title": tool.detail, "input": input});
            self.of_tool("tool-input-available", &id, fields);
        }

        if tool.state.is_open() {
            return;
        }

        self.tools.remove(&id);
        if tool.state == State::Succeeded {
            let output =
                json!({"detail": tool.detail, "output": tool.output, "exitCode": tool.exit_code});
            self.of_tool("tool-output-available", &id, json!({"output": output}));
        } else {
            self.of_tool(
                "tool-output-error",
                &id,
                json!({"errorText": tool.output.unwrap_or(tool.detail)}),
            );
        }
    }

    fn of_tool(&mut self, kind: &str, id: &str, mut chunk: Value) {
        (chunk["type"], chunk["toolCallId"]) = (kind.into(), id.into());
        (chunk["dynamic"], chunk["providerExecuted"]) = (true.into(), true.into());
        self.send(chunk);
    }

    fn status(&mut self, change: StatusChange) {
        self.data("status", "status", json!(change));
        if !change.status.is_terminal() {
            return;
        }

        for id in std::mem::take(&mut self.tools) {
            self.of_tool(
                "tool-output-error",
                &id,
                json!({"errorText": "The run ended first."}),
            );
        }

        match change.status {
            Status::Succeeded => self.send(json!({"type": "finish", "finishReason": "stop"})),
            Status::Cancelled => self.send(json!({"type": "abort"})),
            _ => {
                let why = change
                    .error
                    .or(change.reason)
                    .unwrap_or_else(|| "The run failed.".to_owned());
                self.send(json!({"type": "error", "errorText": why}));
                self.send(json!({"type": "finish", "finishReason": "error"}));
            }
        }

        self.frames.push_str("data: [DONE]\n\n");
    }

    /// It replaces an earlier part of that name and id.
    fn data(&mut self, name: &str, id: &str, data: Value) {
        self.close_part();
        self.send(json!({"type": format!("data-{name}"), "id": id, "data": data}));
    }

    fn close_part(&mut self) {
        if let Some(Part { id, kind, .. }) = self.open.take() {
            self.send(json!({"type": format!("{kind}-end"), "id": id}));
        }
    }

    fn attempt(&self, step: Option<&str>) -> u32 {
        step.and_then(|step| self.attempts.get(step))
            .copied()
            .unwrap_or(1)
    }

    fn send(&mut self, chunk: Value) {
        self.frames.extend(["data: ", &to_json(&chunk), "\n\n"]);
    }
}
