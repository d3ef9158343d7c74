//! `gemini --output-format stream-json`.

use serde_json::Value;

use super::{Agent, Heard, count, text, tools};
use crate::protocol::log::{Body, Tokens};

/// A progress line needs only a message's start, with room for any secret in it to be whole.
const REMEMBERED_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Gemini {
    model: String,
    /// A message comes only as deltas, and ends where anything else begins.
    saying: String,
}

pub fn is_its(line: &Value) -> bool {
    let marked = match text(&line["type"]) {
        "init" => line["session_id"].is_string() && line["model"].is_string(),
        "message" => line["role"] == "assistant" && line["delta"] == true,
        "tool_use" | "tool_result" => line["tool_id"].is_string(),
        "result" => line["stats"]["total_tokens"].is_number(),
        _ => false,
    };
    marked && line["timestamp"].is_string()
}

impl Agent for Gemini {
    fn take(&mut self, line: &Value, heard: &mut Heard) {
        let kind = text(&line["type"]);
        let id = text(&line["tool_id"]);
        let content = text(&line["content"]);

        if kind == "message" && line["role"] == "assistant" {
            self.saying
                .extend((self.saying.len() < REMEMBERED_BYTES).then_some(content));
            return heard.event(Body::Text {
                text: content.to_owned(),
            });
        }

        self.finish(heard);
        let error = line["error"]["message"].as_str();

        match kind {
            "init" => {
                self.model = text(&line["model"]).to_owned();
                heard.go_on();
            }
            "message" => heard.prompt(content),
            "tool_use" => heard.tool(tools::call(
                id,
                text(&line["tool_name"]),
                &line["parameters"],
                "",
            )),
            // It calls a command a success whatever its exit code, and does not give the code.
            "tool_result" => heard.result(
                id,
                line["status"] == "success",
                error.unwrap_or(text(&line["output"])),
                None,
            ),
            "error" => heard.remark(text(&line["message"])),
            "result" => {
                match line["stats"]["models"].as_object() {
                    Some(models) => models
                        .iter()
                        .for_each(|(model, stats)| heard.usage(model, tokens(stats), None, false)),
                    None => heard.usage(&self.model, tokens(&line["stats"]), None, false),
                }
                heard.verdict(
                    None,
                    (line["status"] != "success").then(|| error.unwrap_or("it gave no cause")),
                );
            }
            _ => {}
        }
    }

    fn finish(&mut self, heard: &mut Heard) {
        heard.message(&std::mem::take(&mut self.saying), true);
    }
}

/// Thinking is paid as output, and shows only in the total.
fn tokens(stats: &Value) -> Tokens {
    let [total, all_input, cache_read, output] =
        ["total_tokens", "input_tokens", "cached", "output_tokens"]
            .map(|field| count(&stats[field]));
    Tokens {
        input: (all_input - cache_read).max(0),
        output: output.max(total - all_input),
        cache_read,
        cache_write: 0,
    }
}
