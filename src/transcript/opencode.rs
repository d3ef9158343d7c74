//! Decodes the output of `opencode run --format json`.

use serde_json::Value;

use super::json::{count, exit_code, text};
use super::recorder::{AgentFormat, Recorder};
use super::tools::describe_call;
use crate::protocol::ids::Micros;
use crate::protocol::log::{State, Tokens, ToolUse};

/// The decoder, which needs no state.
pub struct Opencode;

/// Returns whether a line is certainly opencode's.
pub fn recognizes(line: &Value) -> bool {
    let is_error = line["type"] == "error" && line["error"].is_object();
    line["sessionID"].is_string() && (line["part"].is_object() || is_error)
}

impl AgentFormat for Opencode {
    fn decode(&mut self, line: &Value, recorder: &mut Recorder) {
        let part = &line["part"];

        match text(&line["type"]) {
            "step_start" => recorder.resume(),
            "text" => recorder.message(text(&part["text"]), false),
            "reasoning" => recorder.thinking(text(&part["text"]), false),
            "tool_use" => recorder.tool(finished_call(part)),
            "step_finish" => finish_step(part, recorder),
            "error" => {
                let error = &line["error"];
                let message = error["data"]["message"].as_str();
                recorder.failed(None, message.unwrap_or(text(&error["name"])));
            }
            _ => {}
        }
    }
}

/// Describes a tool call, which opencode reports only once it has ended.
fn finished_call(part: &Value) -> ToolUse {
    let id = part["callID"].as_str().unwrap_or(text(&part["id"]));
    let state = &part["state"];
    let exit_code = exit_code(&state["metadata"]["exit"]);
    let succeeded = state["status"] != "error" && exit_code.is_none_or(|code| code == 0);
    let output = state["error"].as_str().or(state["output"].as_str());

    ToolUse {
        state: State::from_success(succeeded),
        output: output.map(str::to_owned),
        exit_code,
        ..describe_call(id, text(&part["tool"]), &state["input"], "")
    }
}

fn finish_step(part: &Value, recorder: &mut Recorder) {
    let used = &part["tokens"];
    let tokens = Tokens {
        input: count(&used["input"]),
        output: count(&used["output"]) + count(&used["reasoning"]),
        cache_read: count(&used["cache"]["read"]),
        cache_write: count(&used["cache"]["write"]),
    };
    let cost = part["cost"].as_f64().map(Micros::from_usd);
    recorder.usage("opencode", tokens, cost);

    // opencode prints no closing line. A step that calls no tool is its last, and may give no
    // reason.
    let is_last = matches!(part["reason"].as_str(), None | Some("stop"));
    if is_last && recorder.ending.is_none() {
        recorder.succeeded(None);
    }
}
