//! `codex exec --json`.

use serde_json::{Value, json};

use super::{Agent, Heard, count, text, tools};
use crate::protocol::log::{State, Tokens, ToolUse};

pub struct Codex;

pub fn is_its(line: &Value) -> bool {
    match text(&line["type"]) {
        "thread.started" => line["thread_id"].is_string(),
        "item.started" | "item.updated" | "item.completed" => line["item"]["type"].is_string(),
        kind => matches!(kind, "turn.started" | "turn.completed" | "turn.failed"),
    }
}

impl Agent for Codex {
    fn take(&mut self, line: &Value, heard: &mut Heard) {
        match text(&line["type"]) {
            "thread.started" | "turn.started" => heard.go_on(),
            "item.started" => item(&line["item"], false, heard),
            "item.completed" => item(&line["item"], true, heard),
            // Often only "Reconnecting".
            "error" => heard.remark(text(&line["message"])),
            "turn.failed" => heard.verdict(None, Some(text(&line["error"]["message"]))),
            "turn.completed" => {
                let [all, cache_read, cache_write, output] = [
                    "input_tokens",
                    "cached_input_tokens",
                    "cache_write_input_tokens",
                    "output_tokens",
                ]
                .map(|field| count(&line["usage"][field]));

                heard.usage(
                    "codex",
                    Tokens {
                        input: (all - cache_read - cache_write).max(0),
                        output,
                        cache_read,
                        cache_write,
                    },
                    None,
                    false,
                );

                heard.verdict(None, None);
            }
            _ => {}
        }
    }
}

fn item(item: &Value, completed: bool, heard: &mut Heard) {
    let id = text(&item["id"]);
    let kind = text(&item["type"]);
    let list = |field: &str| item[field].as_array().into_iter().flatten();
    let (input, output) = match kind {
        "agent_message" if completed => return heard.message(text(&item["text"]), false),
        "reasoning" if completed => return heard.thought(text(&item["text"]), false),
        "error" => return heard.remark(text(&item["message"])),
        "command_execution" => (
            json!({"command": unwrapped(text(&item["command"]))}),
            text(&item["aggregated_output"]).to_owned(),
        ),
        "file_change" => {
            let names: Vec<_> = list("changes")
                .map(|change| text(&change["path"]).rsplit('/').next().unwrap_or_default())
                .collect();
            let changes = list("changes")
                .map(|change| format!("{} {}\n", text(&change["kind"]), text(&change["path"])));
            (
                json!({"description": format!("Changing {}", names.join(", "))}),
                changes.collect(),
            )
        }
        "mcp_tool_call" => {
            let description = format!("Using {} of {}", text(&item["tool"]), text(&item["server"]));
            let result = item["result"]["content"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|block| text(&block["text"]));
            (
                json!({"description": description}),
                result.chain(item["error"]["message"].as_str()).collect(),
            )
        }
        "todo_list" => {
            let plan = list("items").map(|task| {
                format!(
                    "[{}] {}\n",
                    if task["completed"] == true { 'x' } else { ' ' },
                    text(&task["text"])
                )
            });
            (json!({"description": "Updating the plan"}), plan.collect())
        }
        "web_search" => (json!({"query": item["query"]}), String::new()),
        _ => return,
    };

    let state = if completed {
        State::ended(!matches!(text(&item["status"]), "failed" | "declined"))
    } else {
        State::Running
    };

    let exit_code = item["exit_code"]
        .as_i64()
        .and_then(|code| code.try_into().ok());
    let output = Some(output).filter(|output| completed && !output.is_empty());
    heard.tool(ToolUse {
        state,
        output,
        exit_code,
        ..tools::call(id, kind, &input, "")
    });
}

/// Every command comes as `/bin/bash -lc '…'`.
fn unwrapped(command: &str) -> String {
    let mut lexer = shlex::Shlex::new(command);
    // A fourth word is enough to tell that it is another command, which may have millions.
    let words: Vec<_> = lexer.by_ref().take(4).collect();
    match &words[..] {
        [_, flag, script] if flag == "-lc" && !lexer.had_error => script.clone(),
        _ => command.to_owned(),
    }
}
