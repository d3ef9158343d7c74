//! Secrets in output are redacted before they are stored.

use super::command::{flush, spooled};
use crate::support::*;

#[tokio::test]
async fn secrets_reach_neither_the_spool_nor_the_server_but_the_terminal_has_them() {
    let mut kiln = Kiln::start([]).await;
    kiln.server.kill().await.unwrap();
    let key = format!("sk-ant-{}", "a1B".repeat(12));
    let delta = |text: &str| {
        json!({
            "type": "message",
            "role": "assistant",
            "delta": true,
            "timestamp": "",
            "content": text,
        })
    };
    let command = json!({"command": format!("{} {key}", "x".repeat(175))});
    let lines = [
        delta(&key[..30]),
        delta(&key[30..]),
        json!({
            "type": "tool_use",
            "timestamp": "",
            "tool_id": "1",
            "tool_name": "shell",
            "parameters": command,
        }),
        json!({"type": "result", "status": "error", "error": {"message": "bad \"pass\" word"}}),
        json!({"told": "bad \"pass\" word"}),
    ];
    kiln.home.write("output", &jsonl(&lines));

    // The pause splits the key across two reads of the pipe.
    let script = format!(
        "cat output; printf {} >&2; sleep 0.3; echo {} >&2; echo $APPKILN_TOKEN # {key}",
        &key[..9],
        "a1B".repeat(12).split_off(2)
    );
    let mut mirror = kiln.script(&["--name", &key], &script);
    mirror.envs([
        ("MY_PASSWORD", "bad \"pass\" word"),
        ("GITHUB_REPOSITORY", "team/app"),
        ("GITHUB_SHA", "c0ffee"),
        ("GITHUB_RUN_ID", "7"),
    ]);

    let output = Home::finish(mirror.env("GITHUB_SERVER_URL", "https://git.example"), "")
        .await
        .ok();
    assert!(output.stdout.contains(&kiln.token) && output.stdout.starts_with(&jsonl(&lines)));

    let waiting = spooled(&kiln);
    let _server = kiln
        .home
        .serve(&mut kiln.home.command(&["serve", "--listen", &kiln.address]))
        .await;
    flush(&kiln).await;
    let (run, log) = kiln.newest().await;

    for kept in [waiting, json!([run, log.0]).to_string()] {
        assert_has(&kept, "[redacted]");
        for part in ["a1B", "sk-ant", "pass\\", "kiln_"] {
            assert!(!kept.contains(part), "{kept}");
        }
    }
    assert_has(
        &kiln.transcript(&run, None).await,
        "{\"told\":\"[redacted]\"}\n",
    );
    assert_eq!(
        run["labels"],
        json!({
            "repository": "team/app",
            "commit": "c0ffee",
            "job": "https://git.example/team/app/actions/runs/7",
        })
    );
}

#[tokio::test]
async fn output_of_our_own_commands_passes_the_same_redactor() {
    // The pause splits the key across two reads of the pipe.
    let print = "<command>node -e \"process.stdout.write('key ghp_'); \
                 setTimeout(() => console.log('a1B'.repeat(12)), 200)\"</command>";
    let kiln = Kiln::without_browser("", [Reply::text(print), Reply::text("Seen")]).await;

    let log = kiln.ask(&kiln.project("vanilla").await).await;

    assert_eq!(log.each("log", "text").concat(), "key [redacted]\n");
    assert_eq!(log.each("tool", "output"), vec!["key [redacted]\n"]);
}
