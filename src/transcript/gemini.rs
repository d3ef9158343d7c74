//! Decodes the output of `gemini --output-format stream-json`.

use serde_json::Value;

use super::json::{count, text};
use super::recorder::{AgentFormat, Recorder};
use super::tools::describe_call;
use crate::protocol::log::{EventBody, Tokens};

/// How much of a message is kept for its progress line. Only the start is shown, but any secret in
/// that start must stay whole until it has been redacted.
const REMEMBERED_BYTES: usize = 16 * 1024;

/// The state of one Gemini CLI session.
#[derive(Default)]
pub struct Gemini {
    model: String,
    /// The start of the current message, which comes only in deltas and ends at any other line.
    current_message: String,
}

/// Returns whether a line is certainly Gemini CLI's.
pub fn recognizes(line: &Value) -> bool {
    let has_known_shape = match text(&line["type"]) {
        "init" => line["session_id"].is_string() && line["model"].is_string(),
        "message" => line["role"] == "assistant" && line["delta"] == true,
        "tool_use" | "tool_result" => line["tool_id"].is_string(),
        "result" => line["stats"]["total_tokens"].is_number(),
        _ => false,
    };
    has_known_shape && line["timestamp"].is_string()
}

impl AgentFormat for Gemini {
    fn decode(&mut self, line: &Value, recorder: &mut Recorder) {
        let line_type = text(&line["type"]);
        let content = text(&line["content"]);
        if line_type == "message" && line["role"] == "assistant" {
            return self.add_delta(content, recorder);
        }
        self.end_message(recorder);

        let tool_id = text(&line["tool_id"]);
        let succeeded = line["status"] == "success";
        let error = line["error"]["message"].as_str();

        match line_type {
            "init" => {
                self.model = text(&line["model"]).to_owned();
                recorder.resume();
            }
            "message" => recorder.prompt(content),
            "tool_use" => {
                let name = text(&line["tool_name"]);
                recorder.tool(describe_call(tool_id, name, &line["parameters"], ""));
            }
            // Gemini calls a command a success whatever its exit code, and does not give the code.
            "tool_result" => {
                let output = error.unwrap_or(text(&line["output"]));
                recorder.tool_result(tool_id, succeeded, output, None);
            }
            "error" => recorder.warning(text(&line["message"])),
            "result" => {
                self.record_usage(&line["stats"], recorder);
                if succeeded {
                    recorder.succeeded(None);
                } else {
                    recorder.failed(None, error.unwrap_or("it gave no cause"));
                }
            }
            _ => {}
        }
    }

    fn finish(&mut self, recorder: &mut Recorder) {
        self.end_message(recorder);
    }
}

impl Gemini {
    fn add_delta(&mut self, delta: &str, recorder: &mut Recorder) {
        if self.current_message.len() < REMEMBERED_BYTES {
            self.current_message.push_str(delta);
        }
        recorder.event(EventBody::Text {
            text: delta.to_owned(),
        });
    }

    fn end_message(&mut self, recorder: &mut Recorder) {
        recorder.message(&std::mem::take(&mut self.current_message), true);
    }

    /// Records usage for each model if `stats` lists them, and otherwise for the session's model.
    fn record_usage(&self, stats: &Value, recorder: &mut Recorder) {
        let Some(models) = stats["models"].as_object() else {
            return recorder.usage(&self.model, parse_tokens(stats), None);
        };

        for (model, stats) in models {
            recorder.usage(model, parse_tokens(stats), None);
        }
    }
}

/// Reads token counts. Thinking is billed as output, but appears only in the total.
fn parse_tokens(stats: &Value) -> Tokens {
    let all_input = count(&stats["input_tokens"]);
    let cache_read = count(&stats["cached"]);
    let all_output = count(&stats["total_tokens"]) - all_input;

    Tokens {
        input: (all_input - cache_read).max(0),
        output: count(&stats["output_tokens"]).max(all_output),
        cache_read,
        cache_write: 0,
    }
}
