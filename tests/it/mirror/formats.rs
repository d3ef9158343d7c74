//! What each agent's output becomes: recorded, written by hand, and from the real programs.

use crate::mirror::journal::{durations, mirror_in_little_memory, small_values};
use crate::support::*;

/// Each finished tool call, as `state detail (exit code)`.
fn tools(log: &Log) -> Vec<String> {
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

fn said(log: &Log) -> String {
    log.each("text", "text").concat()
}

async fn printed(kiln: &Kiln, lines: &[Value]) -> (Value, Log) {
    kiln.home.write("output", &jsonl(lines));
    kiln.mirrored(&mut kiln.script(&[], "cat output")).await
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "APPKILN_CORPUS is not set")]
async fn every_recorded_output_gives_its_steps_outcome_and_usage() {
    let kiln = Kiln::start([]).await;
    let corpus = std::path::PathBuf::from(std::env::var("APPKILN_CORPUS").unwrap()).join("agents");
    let claude = |calls: i64, output: i64, cost: i64| {
        json!([100 * calls, output, 1000 * calls, 200 * calls, cost])
    };
    let none = json!([0, 0, 0, 0, 0]);
    let expected = [
        (
            "claude-code/budget",
            "failed budget_exhausted",
            claude(1, 50, 2600),
            1,
        ),
        (
            "claude-code/cut",
            "succeeded completed",
            claude(2, 52, 4240),
            0,
        ),
        (
            "claude-code/denied",
            "succeeded completed",
            claude(2, 100, 5200),
            1,
        ),
        (
            "claude-code/edit",
            "succeeded completed",
            claude(5, 250, 13000),
            5,
        ),
        ("claude-code/http400", "failed api_error", none.clone(), 0),
        ("claude-code/http402", "failed api_error", none.clone(), 0),
        ("claude-code/http403", "failed api_error", none.clone(), 0),
        (
            "claude-code/maxturns",
            "failed max_turns",
            claude(1, 50, 2600),
            1,
        ),
        (
            "claude-code/midstream",
            "succeeded completed",
            claude(1, 50, 2600),
            0,
        ),
        (
            "claude-code/partial",
            "succeeded completed",
            claude(5, 250, 13000),
            5,
        ),
        (
            "claude-code/retry",
            "succeeded completed",
            claude(1, 50, 2600),
            0,
        ),
        (
            "claude-code/subagent",
            "succeeded completed",
            claude(4, 200, 10400),
            2,
        ),
        (
            "claude-code-history/edit",
            "succeeded completed",
            claude(5, 250, 13000),
            5,
        ),
        (
            "claude-code-history/subagent-child",
            "succeeded completed",
            json!([200, 100, 2000, 400, null]),
            1,
        ),
        (
            "claude-code-history/subagent",
            "succeeded completed",
            claude(4, 200, 10400),
            2,
        ),
        (
            "codex/edit",
            "succeeded completed",
            json!([1200, 200, 4000, 0, null]),
            3,
        ),
        ("codex/http400", "failed agent_failed", none.clone(), 0),
        ("codex/noreply", "failed agent_failed", none.clone(), 0),
        ("codex/quota429", "failed agent_failed", none.clone(), 0),
        (
            "gemini-cli/edit",
            "succeeded completed",
            json!([1500, 250, 5000, 0, null]),
            4,
        ),
        ("gemini-cli/sigterm", "failed agent_failed", none.clone(), 0),
        ("opencode/error", "failed agent_failed", none, 0),
        (
            "opencode/success",
            "succeeded completed",
            json!([22443, 118, 21415, 0, 1000]),
            1,
        ),
        (
            "opencode/success_no_reason",
            "succeeded completed",
            json!([12, 3, 0, 0, 2000]),
            0,
        ),
    ];

    let files = corpus
        .read_dir()
        .unwrap()
        .flat_map(|folder| folder.unwrap().path().read_dir().unwrap());
    assert_eq!(
        files
            .filter(|file| file.as_ref().unwrap().path().extension().unwrap() == "jsonl")
            .count(),
        expected.len()
    );

    let read = |name: &str| std::fs::read_to_string(corpus.join(name)).unwrap();
    let mut logs = std::collections::HashMap::new();

    for (name, outcome, usage, calls) in expected {
        kiln.home
            .write("session.jsonl", &read(&format!("{name}.jsonl")));
        if name == "claude-code-history/subagent" {
            for kind in ["jsonl", "meta.json"] {
                kiln.home.write(
                    &format!("session/subagents/agent-a5a16ab7641824f0b.{kind}"),
                    &read(&format!("{name}-child.{kind}")),
                );
            }
        }

        let history = name.contains("history");
        let mut command = if history {
            kiln.client(&["mirror", "--journal", "session.jsonl"])
        } else {
            kiln.script(&[], "cat session.jsonl")
        };
        let (run, log) = kiln.mirrored(&mut command).await;
        let root = format!(
            "agent:{}",
            name.split('/').next().unwrap().trim_end_matches("-history")
        );
        let mut all = vec![format!("{root} {}", text(&run["status"]))];
        all.extend(
            name.ends_with("/subagent")
                .then(|| format!("{root}/agent:toolu_mock1_1 succeeded")),
        );
        let got = format!("{} {}", text(&run["status"]), text(&run["reason"]));
        assert_eq!(
            (&*got, spent(&run), steps(&run), tools(&log).len()),
            (outcome, usage, all, calls),
            "{name}"
        );
        assert!(
            log.of("log").iter().all(|line| line["step"].is_string()),
            "{name} has a line that was not understood"
        );

        logs.insert(name, log);
    }

    let edit = [
        "succeeded Reading add.py",
        "failed Run the tests (3)",
        "succeeded Editing add.py",
        "succeeded Writing NOTES.md",
        "succeeded Run the tests again",
    ];

    let words =
        "I will read add.py.\n\nThe sign is wrong — fixing it ✓\n\nFixed add().\nTests pass.\n\n";
    for (name, prompt) in [
        ("claude-code/edit", ""),
        ("claude-code/partial", ""),
        ("claude-code-history/edit", "> Fix add.py\n\n"),
    ] {
        assert_eq!(
            (tools(&logs[name]), said(&logs[name])),
            (edit.map(String::from).into(), format!("{prompt}{words}")),
            "{name}"
        );
        assert_eq!(
            logs[name].each("thinking", "text").concat(),
            "Read the file first.\n\n"
        );
    }

    for name in ["claude-code/subagent", "claude-code-history/subagent"] {
        let read = logs[name]
            .of("tool")
            .into_iter()
            .find(|tool| tool["name"] == "Read")
            .unwrap();
        assert_eq!(read["step"], "agent:claude-code/agent:toolu_mock1_1");
    }
    assert_eq!(
        tools(&logs["codex/edit"])[..2],
        [
            "failed Running sh -c 'echo test_add FAILED >&2; exit 3' (3)",
            "succeeded Changing NOTES.md, add.py"
        ]
    );
    assert_eq!(
        logs["gemini-cli/edit"].each("progress", "text"),
        [
            "I will read add.py.",
            "Fixed add(). Tests pass.",
            "Finished"
        ]
    );
    assert_eq!(
        logs["claude-code/http402"].error(),
        "API Error: 402 mock: billing_error"
    );
}

fn claude(mut line: Value) -> Value {
    line.as_object_mut().unwrap().extend([
        ("session_id".into(), json!("s")),
        ("uuid".into(), json!("u")),
    ]);
    line
}

fn reply(id: &str, parent: Option<&str>, block: Value) -> Value {
    let usage = json!({"input_tokens": 10, "output_tokens": 1});
    claude(
        json!({"type": "assistant", "parent_tool_use_id": parent, "message": {"id": id, "model": "m", "content": [block], "usage": usage}}),
    )
}

#[tokio::test]
async fn claude_codes_background_subagent_outlives_the_first_result_and_totals_are_not_added() {
    let kiln = Kiln::start([]).await;
    let result = |failed: bool, tokens: i64| {
        let usage = json!({"m": {"inputTokens": tokens, "outputTokens": 5, "costUSD": tokens as f64 / 1000.0}});
        claude(
            json!({"type": "result", "subtype": "success", "is_error": failed, "result": "Oops", "modelUsage": usage}),
        )
    };

    let delta = |text: &str| {
        claude(
            json!({"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": text}}}),
        )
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
            json!({"type": "tool_use", "id": "t", "name": "Task", "input": {"description": "Look"}}),
        ),
        claude(
            json!({"type": "system", "subtype": "task_started", "task_id": "k", "tool_use_id": "t", "is_backgrounded": true}),
        ),
        claude(
            json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": long}]}}),
        ),
        claude(json!({"type": "novel"})),
        result(false, 20),
        reply("2", Some("t"), json!({"type": "text", "text": long})),
        claude(
            json!({"type": "system", "subtype": "task_updated", "task_id": "k", "patch": {"status": "failed"}}),
        ),
        claude(json!({"type": "system", "subtype": "init"})),
        result(true, 30),
    ];
    let (run, log) = printed(&kiln, &lines).await;
    assert_eq!(
        steps(&run),
        [
            "agent:claude-code failed",
            "agent:claude-code/agent:t failed"
        ]
    );
    assert_eq!(
        (spent(&run), log.error(), said(&log)),
        (
            json!([30, 5, 0, 0, 30000]),
            "Oops",
            format!("Hello\n\n{long}\n\n")
        )
    );
    assert!(text(&log.of("tool")[1]["output"]).ends_with("more characters left out]"));

    // Killed before any result: the exit code alone decides, and each message counts once.
    let (run, _) = printed(&kiln, &lines[..5]).await;
    assert_eq!(
        (&run["status"], spent(&run), &run["usage"]["estimated"]),
        (
            &json!("succeeded"),
            json!([10, 1, 0, 0, null]),
            &json!(true)
        )
    );

    let (run, log) = kiln
        .mirrored(&mut kiln.script(&["--format", "log"], "cat output"))
        .await;
    assert_eq!(
        (steps(&run).len(), log.each("log", "text").concat()),
        (0, jsonl(&lines[..5]))
    );
}

#[tokio::test]
async fn a_history_gives_its_subagents_and_nothing_that_is_not_a_message() {
    let kiln = Kiln::start([]).await;
    let row = |id: &str, agent: Option<&str>, stop: &str, block: Value| {
        let message = json!({"id": id, "model": "m", "stop_reason": stop, "content": [block], "usage": {"output_tokens": 7}});
        json!({"type": "assistant", "isSidechain": agent.is_some(), "agentId": agent, "timestamp": "2026-01-02T03:04:05Z", "message": message})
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
                json!({"type": "tool_use", "id": "t", "name": "Agent", "input": {"description": "Look"}}),
            ),
            row("2", None, "end_turn", json!({"type": "text", "text": "Done"})),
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
            json!({"id": "p", "tool": "edit", "state": {"status": "error", "error": "No", "input": {"filePath": "a.py"}}}),
        ),
        part(
            "step_finish",
            json!({"cost": 0.5, "tokens": {"input": 1, "output": 2, "reasoning": 3, "cache": {"read": 4, "write": 5}}}),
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
        (steps(&run), spent(&run)),
        (
            vec![
                "agent:opencode succeeded".into(),
                "agent:codex succeeded".into()
            ],
            json!([11, 5, 24, 5, null])
        )
    );
    assert_eq!(tools(&log), ["failed Editing a.py"]);
    assert_eq!(
        kiln.transcript(&run, None).await,
        jsonl(&[lines[0].clone(), lines[3].clone()])
    );
    assert_eq!(
        kiln.transcript(&run, Some("agent:codex")).await,
        "[attempt 1]\nReconnecting \u{fffd}\n"
    );
}

async fn mirror_real(
    kiln: &Kiln,
    agent: &str,
    args: &[&str],
    variables: &[(&str, &str)],
) -> (Value, Log) {
    quieten(&kiln.home);
    let mut command = kiln.client(&["mirror", "--"]);
    command
        .args(cut_off(&kiln.home, &kiln.model.url, agent))
        .args(args)
        .envs(variables.iter().copied());
    let printed = Home::finish(&mut command, "").await.ok().stdout;
    assert!(
        printed.lines().all(|line| line.parse::<Value>().is_ok()),
        "{printed}"
    );
    assert_eq!(
        std::fs::read_to_string(kiln.home.path("made.txt")).unwrap(),
        "hi\n"
    );

    kiln.newest().await
}

#[tokio::test]
async fn the_real_codex_is_mirrored() {
    let call = Reply::text("Making it.").call(
        "exec_command",
        json!({"cmd": "echo hi | tee made.txt; exit 3"}),
    );
    let kiln = Kiln::start([call, Reply::text("It is made.")]).await;
    let provider = format!(
        "model_providers.own={{name='own',base_url='{}/v1',env_key='TEST_KEY',wire_api='responses'}}",
        kiln.model.url
    );
    let own = [
        "-c",
        &provider,
        "-c",
        "model_provider=own",
        "-c",
        "model=scripted",
    ];

    let args = [
        own,
        [
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--sandbox",
            "danger-full-access",
            "Make a file",
        ],
    ]
    .concat();
    let (run, log) = mirror_real(&kiln, "codex", &args, &[]).await;
    assert_eq!(
        (steps(&run), spent(&run)),
        (
            vec!["agent:codex succeeded".into()],
            json!([160, 20, 40, 0, null])
        )
    );
    assert_eq!(
        tools(&log),
        ["failed Running echo hi | tee made.txt; exit 3 (3)"]
    );
    assert_eq!(
        said(&log.ended("succeeded", "completed")),
        "Making it.\n\nIt is made.\n\n"
    );
}

#[tokio::test]
async fn the_real_gemini_cli_is_mirrored() {
    let call = Reply::text("Making it.").call(
        "write_file",
        json!({"file_path": "made.txt", "content": "hi\n"}),
    );
    let kiln = Kiln::start([call, Reply::text("It is made.")]).await;
    let variables = [
        ("GOOGLE_GEMINI_BASE_URL", &*kiln.model.url),
        ("GEMINI_API_KEY", "made-up"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    ];
    let args = [
        "-p",
        "Make a file",
        "-m",
        "scripted",
        "--approval-mode",
        "auto_edit",
        "--output-format",
        "stream-json",
    ];
    let (run, log) = mirror_real(&kiln, "gemini", &args, &variables).await;
    assert_eq!(
        (steps(&run), spent(&run)),
        (
            vec!["agent:gemini-cli succeeded".into()],
            json!([160, 20, 40, 0, null])
        )
    );
    assert_eq!(tools(&log), ["succeeded Writing made.txt"]);
    assert_eq!(
        said(&log.ended("succeeded", "completed")),
        "> Make a file\n\nMaking it.\n\nIt is made.\n\n"
    );
}

#[tokio::test]
async fn an_old_recording_of_claude_code_has_its_own_durations_from_a_file_and_from_a_pipe() {
    let kiln = Kiln::start([]).await;
    let says = |time: &str, text: &str| {
        json!({"type": "assistant", "session_id": "s", "timestamp": format!("2025-03-04T10:{time}Z"),
               "message": {"id": time, "model": "m", "content": [{"type": "text", "text": text}]}})
    };

    let lines = [
        json!({"type": "system", "subtype": "init", "session_id": "s"}),
        says("00:00", "Looking"),
        says("01:30", "Done"),
        json!({"type": "result", "subtype": "success", "session_id": "s", "modelUsage": {"m": {"inputTokens": 5}}}),
    ];

    for (run, _) in [kiln.journal(&lines).await, printed(&kiln, &lines).await] {
        assert_eq!(durations(&run), [90_000, 90_000]);
        assert_has(
            &kiln
                .cli(&format!("runs show {}", text(&run["id"])))
                .await
                .stdout,
            " 90.0 s",
        );
        assert_has(
            &kiln
                .cli(&format!("runs watch {}", text(&run["id"])))
                .await
                .stderr,
            "Succeeded in 90.0 s",
        );
    }
}

#[tokio::test]
async fn each_agents_line_with_15_mb_of_small_values_takes_little_memory() {
    let kiln = Kiln::start([]).await;
    let result = json!({"type": "tool_result", "tool_use_id": "1", "content": "Read"});
    let lines = [
        json!({"tool_use_result": "VALUES", "type": "user", "session_id": "s", "message": {"content": [result]}}),
        json!({"type": "item.completed", "item": {"id": "1", "type": "command_execution", "command": "WORDS"}}),
        json!({"type": "tool_result", "tool_id": "1", "timestamp": "", "status": "success", "output": "\"VALUES\""}),
        json!({"type": "tool_use", "sessionID": "s", "part": {"state": {"input": "VALUES"}, "tool": "read"}}),
    ];

    let values = small_values("[0]");
    for line in lines {
        let line = line
            .to_string()
            .replace(r#"\"VALUES\""#, &values)
            .replace(r#""VALUES""#, &values);
        let (_, log) =
            mirror_in_little_memory(&kiln, &line.replace("WORDS", &"a ".repeat(7_500_000)), "")
                .await;
        assert_eq!(log.each("tool", "state"), ["succeeded"], "{line:.60}");
    }
}
