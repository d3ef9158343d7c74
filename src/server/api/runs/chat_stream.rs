//! Encodes a run's events as one assistant message, in the UI message stream of Vercel's AI SDK.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use crate::protocol::ids::{RunId, Seq};
use crate::protocol::log::{Event, EventBody, State, Status, StatusChange, StoredEvent, ToolUse};
use crate::protocol::text::to_json;

/// Turns one run's events into the frames of a UI message stream.
pub struct ChatEncoder {
    /// The current attempt of each open step, by the step's id.
    attempts: HashMap<String, u32>,
    /// The part that further text is added to.
    open_part: Option<TextPart>,
    /// The ids of the tool calls that have begun and not ended.
    open_tools: BTreeSet<String>,
    /// The frames that [`Self::encode`] has yet to return.
    frames: String,
}

struct TextPart {
    id: String,
    /// `text` or `reasoning`.
    kind: &'static str,
    step: Option<String>,
}

impl ChatEncoder {
    pub fn new(run: &RunId) -> Self {
        let mut encoder = Self {
            attempts: HashMap::new(),
            open_part: None,
            open_tools: BTreeSet::new(),
            frames: String::new(),
        };
        encoder
            .write(json!({"type": "start", "messageId": run, "messageMetadata": {"runId": run}}));
        encoder
    }

    /// Returns the frames for the run's next events. The same log gives the same frames, however it
    /// is split into batches.
    pub fn encode(&mut self, events: &[StoredEvent]) -> String {
        for stored in events {
            if let Some(event) = stored.parse() {
                self.encode_event(stored.seq, event);
            }
        }

        std::mem::take(&mut self.frames)
    }

    fn encode_event(&mut self, Seq(seq): Seq, Event { body, step }: Event) {
        match body {
            EventBody::Text { text } => self.write_text("text", seq, step, &text),
            EventBody::Thinking { text } => self.write_text("reasoning", seq, step, &text),
            EventBody::Tool(tool) => self.write_tool_use(seq, step, tool),
            EventBody::Progress { text } => {
                let data = json!({"text": text});
                self.write(json!({"type": "data-progress", "data": data, "transient": true}));
            }
            EventBody::File {
                path,
                state,
                text: None,
            } => self.write_data("file", &path, json!({"path": path, "state": state})),
            EventBody::Step(step) => {
                if step.state.is_open() {
                    self.attempts.insert(step.id.clone(), step.attempt);
                } else {
                    self.attempts.remove(&step.id);
                }
                self.write_data("step", &step.id, json!(step));
            }
            EventBody::Build(build) if !build.draft => {
                self.write_data("build", "build", json!(build))
            }
            EventBody::Site(site) => self.write_data("site", "site", json!(site)),
            EventBody::Access { collections } => {
                self.write_data("access", "access", json!({"collections": collections}))
            }
            EventBody::Assets { quote } => {
                self.write_data("quote", quote.id.as_str(), json!(quote))
            }
            EventBody::Problem(problem) => {
                self.write_data("problem", &seq.to_string(), json!(problem))
            }
            EventBody::Usage(usage) => self.write_data("usage", &seq.to_string(), json!(usage)),
            EventBody::Status(change) => self.write_status(change),
            _ => {}
        }
    }

    /// Adds text to the open part, or to a new one if that is of another kind or step.
    fn write_text(&mut self, kind: &'static str, seq: i64, step: Option<String>, text: &str) {
        let id = match &self.open_part {
            Some(part) if part.kind == kind && part.step == step => part.id.clone(),
            _ => self.start_part(kind, seq, step),
        };

        self.write(json!({"type": format!("{kind}-delta"), "id": id, "delta": text}));
    }

    /// Starts a part, and returns its id.
    ///
    /// The stream cannot take text back. So a part names its step and attempt, by which a page can
    /// hide one that was superseded.
    fn start_part(&mut self, kind: &'static str, seq: i64, step: Option<String>) -> String {
        self.close_part();

        let id = seq.to_string();
        let attempt = self.attempt_of(step.as_deref());
        self.write(json!({
            "type": format!("{kind}-start"),
            "id": id,
            "providerMetadata": {"appkiln": {"step": step, "attempt": attempt}},
        }));

        self.open_part = Some(TextPart {
            id: id.clone(),
            kind,
            step,
        });
        id
    }

    fn close_part(&mut self) {
        if let Some(TextPart { id, kind, .. }) = self.open_part.take() {
            self.write(json!({"type": format!("{kind}-end"), "id": id}));
        }
    }

    /// Writes a tool call's input when it is first seen, and its output when it has ended.
    fn write_tool_use(&mut self, seq: i64, step: Option<String>, tool: ToolUse) {
        self.close_part();

        let id = if tool.id.is_empty() {
            seq.to_string()
        } else {
            let attempt = self.attempt_of(step.as_deref());
            format!("{}/{attempt}/{}", step.unwrap_or_default(), tool.id)
        };

        if self.open_tools.insert(id.clone()) {
            let input = json!({"detail": tool.detail, "command": tool.command});
            let chunk = json!({"toolName": tool.name, "title": tool.detail, "input": input});
            self.write_tool_chunk("tool-input-available", &id, chunk);
        }
        if tool.state.is_open() {
            return;
        }

        self.open_tools.remove(&id);
        if tool.state == State::Succeeded {
            let output =
                json!({"detail": tool.detail, "output": tool.output, "exitCode": tool.exit_code});
            self.write_tool_chunk("tool-output-available", &id, json!({"output": output}));
        } else {
            self.write_tool_error(&id, &tool.output.unwrap_or(tool.detail));
        }
    }

    fn write_tool_error(&mut self, id: &str, message: &str) {
        self.write_tool_chunk("tool-output-error", id, json!({"errorText": message}));
    }

    fn write_tool_chunk(&mut self, kind: &str, id: &str, mut chunk: Value) {
        chunk["type"] = kind.into();
        chunk["toolCallId"] = id.into();
        chunk["dynamic"] = true.into();
        // This tells the SDK that the page is not to run the tool.
        chunk["providerExecuted"] = true.into();

        self.write(chunk);
    }

    /// Writes a change of status. A terminal one also ends the message and the stream.
    fn write_status(&mut self, change: StatusChange) {
        self.write_data("status", "status", json!(change));
        if !change.status.is_terminal() {
            return;
        }

        for id in std::mem::take(&mut self.open_tools) {
            self.write_tool_error(&id, "The run ended first.");
        }

        match change.status {
            Status::Succeeded => self.write(json!({"type": "finish", "finishReason": "stop"})),
            Status::Cancelled => self.write(json!({"type": "abort"})),
            _ => {
                let reason = change.error.or(change.reason);
                let reason = reason.as_deref().unwrap_or("The run failed.");
                self.write(json!({"type": "error", "errorText": reason}));
                self.write(json!({"type": "finish", "finishReason": "error"}));
            }
        }
        self.frames.push_str("data: [DONE]\n\n");
    }

    /// Writes a data part, which replaces any earlier one with the same name and id.
    fn write_data(&mut self, name: &str, id: &str, data: Value) {
        self.close_part();
        self.write(json!({"type": format!("data-{name}"), "id": id, "data": data}));
    }

    fn attempt_of(&self, step: Option<&str>) -> u32 {
        step.and_then(|step| self.attempts.get(step))
            .copied()
            .unwrap_or(1)
    }

    fn write(&mut self, chunk: Value) {
        self.frames.extend(["data: ", &to_json(&chunk), "\n\n"]);
    }
}
