//! What unusual output of each agent becomes, from lines that are written for the test.

use crate::support::*;

/// Returns each finished tool call as `state detail (exit code)`.
pub fn finished_tools(log: &Log) -> Vec<String> {
    let line = |tool: &&Value| {
        let code = tool["exitCode"]
            .as_i64()
            .map(|code| format!(" ({code})"))
            .unwrap_or_default();
        format!("{} {}{code}", text(&tool["state"]), text(&tool["detail"]))
    };
    log.of("tool")
        .iter()
        .filter(|tool| tool["state"] != "running")
        .map(line)
        .collect()
}

/// Returns the agent's text.
pub fn agent_text(log: &Log) -> String {
    log.each("text", "text").concat()
}

/// Mirrors a command that prints these lines.
pub async fn mirror_output(kiln: &Kiln, lines: &[Value]) -> (Value, Log) {
    kiln.home.write("output", &jsonl(lines));
    kiln.mirrored(&mut kiln.script(&[], "cat output")).await
}

/// Adds the ids that mark a line as Claude Code's.
fn claude(mut line: Value) -> Value {
    line.as_object_mut().unwrap().extend([
        ("session_id".into(), json!("s")),
        ("uuid".into(), json!("u")),
    ]);
    line
}

/// Returns a line of Claude Code's output with an assistant message of one block.
fn reply(id: &str, parent: Option<&str>, block: Value) -> Value {
    let usage = json!({"input_tokens": 10, "output_tokens": 1});
    claude(json!({
        "type": "assistant",
        "parent_tool_use_id": parent,
        "message": {"id": id, "model": "m", "content": [block], "usage": usage},
    }))
}

#[tokio::test]
async fn claude_codes_background_subagent_outlives_the_first_result_and_totals_are_not_added() {
    let kiln = Kiln::start([]).await;
    let result = |failed: bool, tokens: i64| {
        let usage = json!({
            "m": {"inputTokens": tokens, "outputTokens": 5, "costUSD": tokens as f64 / 1000.0},
        });
        claude(json!({
            "type": "result",
            "subtype": "success",
            "is_error": failed,
            "result": "Oops",
            "modelUsage": usage,
        }))
    };

    let delta = |text: &str| {
        claude(json!({
            "type": "stream_event",
            "event": {"delta": {"type": "text_delta", "text": text}},
        }))
    };

    let long = "long \"é\" ".repeat(3000);
    let lines = [
        claude(json!({"type": "system", "subtype": "init"})),
        delta("Hel"),
        delta("lo"),
        reply("1", None, json!({"type": "text", "text": "Hello"})),
        reply(
            "1",
            None,
            json!({
                "type": "tool_use",
                "id": "t",
                "name": "Task",
                "input": {"description": "Look"},
            }),
        ),
        claude(json!({
            "type": "system",
            "subtype": "task_started",
            "task_id": "k",
            "tool_use_id": "t",
            "is_backgrounded": true,
        })),
        claude(json!({
            "type": "user",
            "message": {
                "content": [{"type": "tool_result", "tool_use_id": "t", "content": long}],
            },
        })),
        claude(json!({"type": "novel"})),
        result(false, 20),
        reply("2", Some("t"), json!({"type": "text", "text": long})),
        claude(json!({
            "type": "system",
            "subtype": "task_updated",
            "task_id": "k",
            "patch": {"status": "failed"},
        })),
        claude(json!({"type": "system", "subtype": "init"})),
        result(true, 30),
    ];
    let (run, log) = mirror_output(&kiln, &lines).await;
    assert_eq!(
        steps(&run),
        [
            "agent:claude-code failed",
            "agent:claude-code/agent:t failed"
        ]
    );
    assert_eq!(spent(&run), json!([30, 5, 0, 0, 30000]));
    assert_eq!(log.error(), "Oops");
    assert_eq!(agent_text(&log), format!("Hello\n\n{long}\n\n"));
    assert!(text(&log.of("tool")[1]["output"]).ends_with("more characters left out]"));

    // Killed before any result: the exit code alone decides, and each message counts once.
    let (run, _) = mirror_output(&kiln, &lines[..5]).await;
    assert_eq!(run["status"], "succeeded");
    assert_eq!(spent(&run), json!([10, 1, 0, 0, null]));
    assert_eq!(run["usage"]["estimated"], true);

    let (run, log) = kiln
        .mirrored(&mut kiln.script(&["--format", "log"], "cat output"))
        .await;
    assert_eq!(steps(&run).len(), 0);
    assert_eq!(log.each("log", "text").concat(), jsonl(&lines[..5]));
}

#[tokio::test]
async fn a_history_gives_its_subagents_and_nothing_that_is_not_a_message() {
    let kiln = Kiln::start([]).await;
    let row = |id: &str, agent: Option<&str>, stop: &str, block: Value| {
        let message = json!({
            "id": id,
            "model": "m",
            "stop_reason": stop,
            "content": [block],
            "usage": {"output_tokens": 7},
        });
        json!({
            "type": "assistant",
            "isSidechain": agent.is_some(),
            "agentId": agent,
            "timestamp": "2026-01-02T03:04:05Z",
            "message": message,
        })
    };

    kiln.home.write(
        "run/journal/subagents/agent-a.meta.json",
        r#"{"toolUseId": "t"}"#,
    );
    kiln.home.write(
        "run/journal/subagents/agent-a.jsonl",
        &jsonl(&[row(
            "3",
            Some("a"),
            "end_turn",
            json!({"type": "text", "text": "Found"}),
        )]),
    );

    let (run, log) = kiln
        .journal(&[
            json!({"type": "file-history-snapshot", "snapshot": "private"}),
            json!({"type": "api-request", "body": "private"}),
            json!("private"),
            json!({"type": "user", "isMeta": true, "message": {"content": "private"}}),
            row(
                "1",
                None,
                "tool_use",
                json!({
                    "type": "tool_use",
                    "id": "t",
                    "name": "Agent",
                    "input": {"description": "Look"},
                }),
            ),
            row(
                "2",
                None,
                "end_turn",
                json!({"type": "text", "text": "Done"}),
            ),
        ])
        .await;
    assert_eq!(
        steps(&run),
        [
            "agent:claude-code succeeded",
            "agent:claude-code/agent:t succeeded"
        ]
    );
    assert_eq!(spent(&run), json!([0, 21, 0, 0, null]));
    assert_eq!(run["steps"][1]["startedAt"], 1_767_323_045_000i64);
    assert_eq!(
        kiln.transcript(&run, Some("agent:claude-code/agent:t"))
            .await,
        "[attempt 1]\nFound\n\n"
    );
    assert!(!json!(log.0).to_string().contains("private"));
}

#[tokio::test]
async fn a_script_may_run_several_agents_between_its_own_lines() {
    let kiln = Kiln::start([]).await;
    let part = |kind: &str, part: Value| json!({"type": kind, "sessionID": "s", "part": part});
    let lines = [
        json!({"type": "audit", "subtype": "login", "session_id": "s"}),
        part(
            "tool_use",
            json!({
                "id": "p",
                "tool": "edit",
                "state": {"status": "error", "error": "No", "input": {"filePath": "a.py"}},
            }),
        ),
        part(
            "step_finish",
            json!({
                "cost": 0.5,
                "tokens": {
                    "input": 1,
                    "output": 2,
                    "reasoning": 3,
                    "cache": {"read": 4, "write": 5},
                },
            }),
        ),
        json!({"type": "note", "between": true}),
        json!({"type": "turn.started"}),
        json!({"type": "error", "message": "Reconnecting HALF"}),
        json!({"type": "turn.completed", "usage": {"input_tokens": 30, "cached_input_tokens": 20}}),
    ];

    kiln.home
        .write("output", &jsonl(&lines).replace("HALF", "\\ud83d"));
    let (run, log) = kiln.mirrored(&mut kiln.script(&[], "cat output")).await;
    assert_eq!(
        steps(&run),
        vec!["agent:opencode succeeded", "agent:codex succeeded"]
    );
    assert_eq!(spent(&run), json!([11, 5, 24, 5, null]));
    assert_eq!(finished_tools(&log), ["failed Editing a.py"]);
    assert_eq!(
        kiln.transcript(&run, None).await,
        jsonl(&[lines[0].clone(), lines[3].clone()])
    );
    assert_eq!(
        kiln.transcript(&run, Some("agent:codex")).await,
        "[attempt 1]\nReconnecting \u{fffd}\n"
    );
}
