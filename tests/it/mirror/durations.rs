//! A mirrored run takes its times from its records, not from when they were uploaded.

use super::formats::mirror_output;
use super::journal::{end, step, with_fields};
use crate::support::*;

/// Returns how many milliseconds a run took, and then each of its steps.
fn durations(run: &Value) -> Vec<i64> {
    let timed = std::iter::once(run).chain(run["steps"].as_array().unwrap());
    timed
        .map(|timed| timed["endedAt"].as_i64().unwrap() - timed["startedAt"].as_i64().unwrap())
        .collect()
}

#[tokio::test]
async fn a_label_on_a_finished_step_does_not_move_its_end() {
    let kiln = Kiln::start([]).await;
    let start = 1000 * (now() - 600);
    let (run, _) = kiln
        .journal(&[
            with_fields(step("test", "running"), json!({"at": start})),
            with_fields(step("test", "succeeded"), json!({"at": start + 4000})),
            json!({
                "type": "step",
                "name": "test",
                "labels": {"flaky": "no"},
                "at": start + 60_000,
            }),
            end(),
        ])
        .await;

    assert_eq!(run["steps"][0]["labels"], json!({"flaky": "no"}));
    assert_eq!(durations(&run), [4000, 4000]);
}

#[tokio::test]
async fn an_old_journal_keeps_its_durations_despite_untimed_records_and_an_unfinished_step() {
    let kiln = Kiln::start([]).await;
    let start = 1000 * (now() - 161 * 3600);
    let (run, _) = kiln
        .journal(&[
            json!({"type": "stage", "name": "Check"}),
            with_fields(step("lint", "running"), json!({"at": start})),
            with_fields(step("test", "running"), json!({"at": start + 1000})),
            with_fields(step("lint", "succeeded"), json!({"at": start + 5000})),
            json!({"type": "usage", "model": "m", "input": 1}),
            end(),
        ])
        .await;

    assert_eq!(
        steps(&run),
        ["stage:Check succeeded", "lint succeeded", "test cancelled"]
    );
    assert_eq!(durations(&run), [5000, 5000, 5000, 4000]);
}

#[tokio::test]
async fn an_old_recording_of_claude_code_has_its_own_durations_from_a_file_and_from_a_pipe() {
    let kiln = Kiln::start([]).await;
    let message_at = |time: &str, text: &str| {
        json!({
            "type": "assistant",
            "session_id": "s",
            "timestamp": format!("2025-03-04T10:{time}Z"),
            "message": {"id": time, "model": "m", "content": [{"type": "text", "text": text}]},
        })
    };

    let lines = [
        json!({"type": "system", "subtype": "init", "session_id": "s"}),
        message_at("00:00", "Looking"),
        message_at("01:30", "Done"),
        json!({
            "type": "result",
            "subtype": "success",
            "session_id": "s",
            "modelUsage": {"m": {"inputTokens": 5}},
        }),
    ];

    for (run, _) in [
        kiln.journal(&lines).await,
        mirror_output(&kiln, &lines).await,
    ] {
        assert_eq!(durations(&run), [90_000, 90_000]);

        let id = text(&run["id"]);
        let shown = kiln.cli(&format!("runs show {id}")).await;
        assert_has(&shown.stdout, " 90.0 s");

        let watched = kiln.cli(&format!("runs watch {id}")).await;
        assert_has(&watched.stderr, "Succeeded in 90.0 s");
    }
}
