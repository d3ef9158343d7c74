//! What recorded output of the real agents becomes.

use std::collections::HashMap;

use super::formats::{agent_text, finished_tools};
use crate::support::*;

/// Returns each recording's name, its run's status and reason, its usage, and its number of tool
/// calls.
fn expected_results() -> Vec<(&'static str, &'static str, Value, usize)> {
    let claude = |calls: i64, output: i64, cost: i64| {
        json!([100 * calls, output, 1000 * calls, 200 * calls, cost])
    };
    let none = json!([0, 0, 0, 0, 0]);

    vec![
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
    ]
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "APPKILN_CORPUS is not set")]
async fn every_recorded_output_gives_its_steps_outcome_and_usage() {
    let kiln = Kiln::start([]).await;
    let corpus = std::path::PathBuf::from(std::env::var("APPKILN_CORPUS").unwrap()).join("agents");
    let expected = expected_results();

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
    let mut logs = HashMap::new();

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

        let mut command = if name.contains("history") {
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
        if name.ends_with("/subagent") {
            all.push(format!("{root}/agent:toolu_mock1_1 succeeded"));
        }

        let ending = format!("{} {}", text(&run["status"]), text(&run["reason"]));
        assert_eq!(&*ending, outcome, "{name}");
        assert_eq!(spent(&run), usage, "{name}");
        assert_eq!(steps(&run), all, "{name}");
        assert_eq!(finished_tools(&log).len(), calls, "{name}");
        assert!(
            log.of("log").iter().all(|line| line["step"].is_string()),
            "{name} has a line that was not understood"
        );

        logs.insert(name, log);
    }

    assert_recorded_details(&logs);
}

/// Checks the tool calls, text and errors of particular recordings.
fn assert_recorded_details(logs: &HashMap<&str, Log>) {
    let edit = [
        "succeeded Reading add.py",
        "failed Run the tests (3)",
        "succeeded Editing add.py",
        "succeeded Writing NOTES.md",
        "succeeded Run the tests again",
    ];

    let words = "I will read add.py.\n\nThe sign is wrong — fixing it ✓\n\n\
                 Fixed add().\nTests pass.\n\n";
    for (name, prompt) in [
        ("claude-code/edit", ""),
        ("claude-code/partial", ""),
        ("claude-code-history/edit", "> Fix add.py\n\n"),
    ] {
        assert_eq!(
            (finished_tools(&logs[name]), agent_text(&logs[name])),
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
        finished_tools(&logs["codex/edit"])[..2],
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
