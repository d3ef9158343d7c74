//! Decodes the output of `codex exec --json`.

use serde_json::{Value, json};

use super::json::{count, exit_code, items, text};
use super::recorder::{AgentFormat, Recorder};
use super::tools::describe_call;
use crate::protocol::log::{State, Tokens};

/// The decoder, which needs no state.
pub struct Codex;

/// One of Codex's items, restated as a tool call.
struct ToolItem {
    input: Value,
    output: String,
}

/// Returns whether a line is certainly Codex's.
pub fn recognizes(line: &Value) -> bool {
    match text(&line["type"]) {
        "thread.started" => line["thread_id"].is_string(),
        "item.started" | "item.updated" | "item.completed" => line["item"]["type"].is_string(),
        "turn.started" | "turn.completed" | "turn.failed" => true,
        _ => false,
    }
}

impl AgentFormat for Codex {
    fn decode(&mut self, line: &Value, recorder: &mut Recorder) {
        match text(&line["type"]) {
            "thread.started" | "turn.started" => recorder.resume(),
            "item.started" => decode_item(&line["item"], false, recorder),
            "item.completed" => decode_item(&line["item"], true, recorder),
            // This is not a verdict. Often it only says "Reconnecting".
            "error" => recorder.warning(text(&line["message"])),
            "turn.failed" => recorder.failed(None, text(&line["error"]["message"])),
            "turn.completed" => {
                recorder.usage("codex", parse_tokens(&line["usage"]), None);
                recorder.succeeded(None);
            }
            _ => {}
        }
    }
}

/// Reads token counts. Codex's count of input includes what was read from and written to the cache.
fn parse_tokens(usage: &Value) -> Tokens {
    let cache_read = count(&usage["cached_input_tokens"]);
    let cache_write = count(&usage["cache_write_input_tokens"]);

    Tokens {
        input: (count(&usage["input_tokens"]) - cache_read - cache_write).max(0),
        output: count(&usage["output_tokens"]),
        cache_read,
        cache_write,
    }
}

fn decode_item(item: &Value, completed: bool, recorder: &mut Recorder) {
    let item_type = text(&item["type"]);
    let ToolItem { input, output } = match item_type {
        "agent_message" if completed => return recorder.message(text(&item["text"]), false),
        "reasoning" if completed => return recorder.thinking(text(&item["text"]), false),
        "error" => return recorder.warning(text(&item["message"])),
        "command_execution" => command_item(item),
        "file_change" => file_change_item(item),
        "mcp_tool_call" => mcp_item(item),
        "todo_list" => plan_item(item),
        "web_search" => ToolItem {
            input: json!({"query": item["query"]}),
            output: String::new(),
        },
        _ => return,
    };

    let mut tool = describe_call(text(&item["id"]), item_type, &input, "");
    tool.exit_code = exit_code(&item["exit_code"]);
    if completed {
        let failed = matches!(text(&item["status"]), "failed" | "declined");
        tool.state = State::from_success(!failed);
        tool.output = (!output.is_empty()).then_some(output);
    }
    recorder.tool(tool);
}

fn command_item(item: &Value) -> ToolItem {
    ToolItem {
        input: json!({"command": strip_shell_wrapper(text(&item["command"]))}),
        output: text(&item["aggregated_output"]).to_owned(),
    }
}

fn file_change_item(item: &Value) -> ToolItem {
    let mut file_names = Vec::new();
    let mut output = String::new();
    for change in items(&item["changes"]) {
        let path = text(&change["path"]);
        file_names.push(path.rsplit('/').next().unwrap_or_default());
        output += &format!("{} {path}\n", text(&change["kind"]));
    }

    let description = format!("Changing {}", file_names.join(", "));
    ToolItem {
        input: json!({"description": description}),
        output,
    }
}

fn mcp_item(item: &Value) -> ToolItem {
    let mut output = String::new();
    for block in items(&item["result"]["content"]) {
        output += text(&block["text"]);
    }
    output += text(&item["error"]["message"]);

    let description = format!("Using {} of {}", text(&item["tool"]), text(&item["server"]));
    ToolItem {
        input: json!({"description": description}),
        output,
    }
}

fn plan_item(item: &Value) -> ToolItem {
    let mut output = String::new();
    for task in items(&item["items"]) {
        let mark = if task["completed"] == true { 'x' } else { ' ' };
        output += &format!("[{mark}] {}\n", text(&task["text"]));
    }

    ToolItem {
        input: json!({"description": "Updating the plan"}),
        output,
    }
}

/// Returns the script of a command such as `/bin/bash -lc '…'`, as Codex wraps every command.
fn strip_shell_wrapper(command: &str) -> String {
    // A fourth word is enough to tell that this is another command, which may have millions.
    let mut lexer = shlex::Shlex::new(command);
    let words: Vec<_> = lexer.by_ref().take(4).collect();

    match &words[..] {
        [_, flag, script] if flag == "-lc" && !lexer.had_error => script.clone(),
        _ => command.to_owned(),
    }
}
