//! `opencode run --format json`.

use serde_json::Value;

use super::{Agent, Heard, count, text, tools};
use crate::protocol::ids::Micros;
use crate::protocol::log::{State, Tokens, ToolUse};

pub struct Opencode;

pub fn is_its(line: &Value) -> bool {
    line["sessionID"].is_string()
        && (line["part"].is_object() || line["type"] == "error" && line["error"].is_object())
}

impl Agent for Opencode {
    fn take(&mut self, line: &Value, heard: &mut Heard) {
        let part = &line["part"];
        match text(&line["type"]) {
            "step_start" => heard.go_on(),
            "text" => heard.message(text(&part["text"]), false),
            "reasoning" => heard.thought(text(&part["text"]), false),
            "tool_use" => {
                let id = part["callID"].as_str().unwrap_or(text(&part["id"]));
                let state = &part["state"];
                let exit_code = state["metadata"]["exit"]
                    .as_i64()
                    .and_then(|code| code.try_into().ok());
                heard.tool(ToolUse {
                    state: State::ended(
                        state["status"] != "error" && exit_code.is_none_or(|code| code == 0),
                    ),
                    output: state["error"]
                        .as_str()
                        .or(state["output"].as_str())
                        .map(str::to_owned),
                    exit_code,
                    ..tools::call(id, text(&part["tool"]), &state["input"], "")
                });
            }
            "step_finish" => {
                let used = &part["tokens"];
                let cache = &part["tokens"]["cache"];
                let input = count(&used["input"]);
                let output = count(&used["output"]) + count(&used["reasoning"]);
                let tokens = Tokens {
                    input,
                    output,
                    cache_read: count(&cache["read"]),
                    cache_write: count(&cache["write"]),
                };

                heard.usage(
                    "opencode",
                    tokens,
                    part["cost"].as_f64().map(Micros::of_usd),
                    false,
                );

                // It has no closing line. A step that calls no tool is its last, and may give no reason.
                if matches!(part["reason"].as_str(), None | Some("stop")) && heard.ending.is_none()
                {
                    heard.verdict(None, None);
                }
            }
            "error" => heard.verdict(
                None,
                Some(
                    line["error"]["data"]["message"]
                        .as_str()
                        .unwrap_or(text(&line["error"]["name"])),
                ),
            ),
            _ => {}
        }
    }
}
