//! A wrapped command is never harmed, and what it prints arrives once and redacted.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::support::*;

fn spooled(kiln: &Kiln) -> String {
    let runs = kiln
        .home
        .path(".local/state/appkiln/spool")
        .read_dir()
        .into_iter()
        .flatten();
    let files = runs.flat_map(|run| run.unwrap().path().read_dir().unwrap());
    files
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap_or_default())
        .collect()
}

fn counting(numbers: std::ops::RangeInclusive<u32>) -> String {
    numbers.map(|number| format!("{number}\n")).collect()
}

async fn say(mirror: &mut Mirroring, text: &str) {
    mirror
        .process
        .stdin
        .as_mut()
        .unwrap()
        .write_all(text.as_bytes())
        .await
        .unwrap();
}

async fn flush(kiln: &Kiln) -> String {
    Home::finish(&mut kiln.client(&["mirror", "--flush"]), "")
        .await
        .ok()
        .stderr
}

#[tokio::test]
async fn bytes_stdin_and_the_exit_code_pass_whatever_the_server_does() {
    let kiln = Kiln::start([]).await;
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let failing =
        host(axum::Router::new().fallback(async || axum::http::StatusCode::BAD_GATEWAY)).await;
    let [live, silent, failing] = [
        &kiln.address,
        &silent.local_addr().unwrap().to_string(),
        &failing,
    ]
    .map(|address| format!("http://{address}"));

    let cases = [
        (&*live, &*kiln.token),
        (&live, "kiln_wrong"),
        (&silent, "x"),
        (&failing, "x"),
        ("http://127.0.0.1:1", "x"),
        ("nonsense", ""),
    ];
    let passes = cases.map(async |(url, token)| {
        let mut command = kiln.script(
            &[],
            "cat; printf '\\377\\000\\r\\n\\033[1m'; printf 'to stderr\\n' >&2; exit 7",
        );
        let mut process = command
            .env("APPKILN_URL", url)
            .env("APPKILN_TOKEN", token)
            .spawn()
            .unwrap();
        process
            .stdin
            .take()
            .unwrap()
            .write_all(b"typed")
            .await
            .unwrap();

        let output = process.wait_with_output().await.unwrap();
        let (notes, own): (Vec<_>, Vec<_>) = std::str::from_utf8(&output.stderr)
            .unwrap()
            .lines()
            .partition(|line| line.starts_with("appkiln mirror: "));
        assert_eq!(
            (output.status.code(), &output.stdout[..], own),
            (Some(7), &b"typed\xff\0\r\n\x1b[1m"[..], vec!["to stderr"]),
            "{url}"
        );
        assert!((1..=3).contains(&notes.len()), "{notes:?}");
    });

    futures_util::future::join_all(passes).await;
    assert_eq!(
        kiln.newest().await.1.ended("failed", "exit_code").error(),
        "The command exited with code 7."
    );
    assert_eq!(
        Home::finish(&mut kiln.client(&["mirror", "--", "no-such-program"]), "")
            .await
            .code,
        127
    );
}

#[tokio::test]
async fn one_destination_keeps_the_order_a_closed_one_is_felt_and_a_daemon_is_not_waited_for() {
    let kiln = Kiln::start([]).await;
    let nested = |script: &str| {
        kiln.script(
            &[],
            &script.replace(
                "MIRROR",
                &format!("{} mirror -- sh -c", env!("CARGO_BIN_EXE_appkiln")),
            ),
        )
    };

    let mixed = Home::finish(
        &mut nested(
            "MIRROR 'for n in $(seq 200); do echo $n >&$((n % 2 + 1)); done' 2>&1 | grep -v mirror",
        ),
        "",
    )
    .await;
    assert_eq!(mixed.stdout, counting(1..=200));
    assert_eq!(
        Home::finish(&mut nested("MIRROR 'yes' | head -n 1"), "")
            .await
            .ok()
            .stdout,
        "y\n"
    );

    let mut mirror = Mirroring::start(
        &mut kiln.script(&[], "mkfifo gate; (read word <gate; echo $word) 2>&1 &"),
    )
    .await;
    assert!(mirror.process.wait().await.unwrap().success());

    std::fs::write(kiln.home.path("gate"), "later\n").unwrap();
    let mut rest = String::new();
    mirror
        .process
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut rest)
        .await
        .unwrap();
    assert_eq!(rest, "later\n");
}

#[tokio::test]
async fn signals_reach_the_command_and_end_the_run_as_cancelled() {
    let kiln = Kiln::start([]).await;
    for (sent, trap, code, died_of) in [
        (Signal::INT, "INT", Some(0), None),
        (Signal::TERM, "INT", None, Some(15)),
    ] {
        let script = format!(
            "trap 'echo poked' USR1; trap 'echo bye; exit 0' {trap}; echo ready; while :; do sleep 0.05; done"
        );

        // A test that is run in the background inherits an ignored SIGINT, which a shell cannot trap.
        let mut mirror = Mirroring::start(&mut kiln.client(&[
            "mirror",
            "--",
            "env",
            "--default-signal",
            "sh",
            "-c",
            &script,
        ]))
        .await;
        let mut lines = BufReader::new(mirror.process.stdout.take().unwrap()).lines();

        for (heard, next) in [("ready", Signal::USR1), ("poked", sent)] {
            assert_eq!(lines.next_line().await.unwrap().unwrap(), heard);
            signal(&mirror.process, next);
        }

        let status = mirror.process.wait().await.unwrap();
        assert_eq!((status.code(), status.signal()), (code, died_of));

        let log = kiln.newest().await.1.ended("cancelled", "interrupted");
        assert_eq!(
            log.each("log", "text").concat().ends_with("bye\n"),
            code.is_some()
        );
    }
}

#[tokio::test]
async fn a_signal_to_the_whole_group_reaches_the_command_once() {
    let kiln = Kiln::start([]).await;
    let script = "process.on('SIGINT', () => console.log('int')).on('SIGUSR2', () => process.exit()); console.log('ready'); setInterval(() => {}, 1000)";
    let mut mirror = Mirroring::start(
        kiln.client(&["mirror", "--", "node", "-e", script])
            .process_group(0),
    )
    .await;
    let mut lines = BufReader::new(mirror.process.stdout.take().unwrap()).lines();
    let group = rustix::process::Pid::from_raw(mirror.process.id().unwrap() as i32);
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "ready");

    rustix::process::kill_process_group(group.unwrap(), Signal::INT).unwrap();
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "int");

    kiln.follow(&mirror.run)
        .await
        .until(|event| {
            event["text"]
                .as_str()
                .is_some_and(|text| text.ends_with("int\n"))
        })
        .await;

    signal(&mirror.process, Signal::USR2);
    assert_eq!(lines.next_line().await.unwrap(), None);
}

#[tokio::test]
async fn a_filter_on_its_output_a_used_journal_and_a_mistyped_link_or_end_mislead_nobody() {
    let kiln = Kiln::start([]).await;
    kiln.home.write(
        "used.jsonl",
        "{\"type\": \"end\", \"outcome\": \"failed\"}\n",
    );
    let flags = ["--journal", "used.jsonl", "--resumed-from", "typo"];
    let (_, log) = kiln
        .mirrored(&mut kiln.script(&flags, "(sleep 0.2; echo late) & true"))
        .await;
    assert_eq!(
        log.ended("succeeded", "completed").each("log", "text"),
        ["late\n"]
    );

    let mistyped = r#"echo '{"type": "end", "outcome": "failure"}' >>$APPKILN_JOURNAL"#;
    kiln.mirrored(&mut kiln.script(&flags[..2], mistyped))
        .await
        .1
        .ended("failed", "bad_journal");
}

#[tokio::test]
async fn cancelling_ends_the_mirror_and_the_command_only_if_asked() {
    let kiln = Kiln::start([]).await;
    for flags in [&[][..], &["--stop-on-cancel"]] {
        let mut mirror = Mirroring::start(&mut kiln.script(flags, "read word; exit 4")).await;
        kiln.post(&format!("/runs/{}/cancel", mirror.run), json!({}))
            .await;
        assert_has(
            &mirror.notes.next_line().await.unwrap().unwrap(),
            "cancelled on the server",
        );

        let _still_open = mirror.process.stdin.take().filter(|_| !flags.is_empty());
        let status = mirror.process.wait().await.unwrap();
        assert_eq!(
            (status.code(), status.signal()),
            if flags.is_empty() {
                (Some(4), None)
            } else {
                (None, Some(15))
            }
        );
        assert_eq!(spooled(&kiln), "");
    }
}

#[tokio::test]
async fn a_server_that_is_killed_in_mid_run_has_every_line_once_afterwards() {
    let mut kiln = Kiln::start([]).await;
    let mut mirror = Mirroring::start(&mut kiln.script(&[], "cat >&2 2>/dev/null")).await;
    let mut stdin = mirror.process.stdin.take().unwrap();
    let mut notes = mirror.notes;
    tokio::spawn(async move { while let Ok(Some(_)) = notes.next_line().await {} });
    let mut stream = kiln.follow(&mirror.run).await;
    stdin.write_all(b"1\n").await.unwrap();
    stream.until(|event| event["text"] == "1\n").await;
    let talk = async {
        for number in 2..=600 {
            stdin
                .write_all(format!("{number}\n").as_bytes())
                .await
                .unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    };

    tokio::join!(talk, async {
        for pause in [300, 700] {
            tokio::time::sleep(std::time::Duration::from_millis(pause)).await;
            kiln.restart(Signal::KILL).await;
        }
    });

    kiln.server.kill().await.unwrap();
    stdin
        .write_all(counting(601..=700).as_bytes())
        .await
        .unwrap();
    drop(stdin);
    assert!(mirror.process.wait().await.unwrap().success());
    assert!(spooled(&kiln).contains("700") && !spooled(&kiln).contains(&kiln.token));

    // As if every answer had been lost: all that is left is delivered, and then put back.
    let copy = async |from: &str, to: &str| {
        let mut command = tokio::process::Command::new("cp");
        assert!(
            command
                .arg("-aT")
                .args([kiln.home.path(from), kiln.home.path(to)])
                .status()
                .await
                .unwrap()
                .success()
        );
    };

    let _server = kiln
        .home
        .serve(&mut kiln.home.command(&["serve", "--listen", &kiln.address]))
        .await;
    copy(".local/state", "again").await;
    assert_has(&flush(&kiln).await, &mirror.run);

    copy("again", ".local/state").await;
    flush(&kiln).await;
    assert_eq!(
        (
            kiln.get("/runs").await["items"].as_array().unwrap().len(),
            spooled(&kiln)
        ),
        (1, String::new())
    );
    assert_eq!(
        kiln.newest()
            .await
            .1
            .ended("succeeded", "completed")
            .each("log", "text")
            .concat(),
        counting(1..=700)
    );
}

#[tokio::test]
async fn the_next_mirror_delivers_a_run_that_began_with_the_server_down_but_not_to_another_server()
{
    let mut kiln = Kiln::start([]).await;
    let other = Kiln::start([]).await;
    kiln.server.kill().await.unwrap();
    assert_has(
        &Home::finish(&mut kiln.script(&["--name", "First"], "echo one"), "")
            .await
            .ok()
            .stderr,
        "--flush",
    );

    let mut elsewhere = other.client(&["mirror", "--flush"]);
    assert_has(
        &Home::finish(elsewhere.env("HOME", kiln.home.path("")), "")
            .await
            .stderr,
        "is kept for",
    );
    assert_eq!(other.get("/runs").await["items"], json!([]));

    let _server = kiln
        .home
        .serve(&mut kiln.home.command(&["serve", "--listen", &kiln.address]))
        .await;
    Home::finish(&mut kiln.script(&["--name", "Second"], "echo two"), "")
        .await
        .ok();
    let runs = kiln.get("/runs?q=First").await;
    assert_eq!(
        (
            each(&runs, "status"),
            kiln.transcript(&runs["items"][0], None).await
        ),
        (vec!["succeeded"], "one\n".into())
    );
    assert_has(&flush(&kiln).await, "nothing is waiting");
}

#[tokio::test]
async fn a_silent_mirror_goes_stale_and_is_ended_and_its_rest_becomes_a_resumed_run() {
    let kiln = Kiln::with("[mirror]\nheartbeat_seconds = 1\nabandon_seconds = 7", []).await;
    let mut mirror = Mirroring::start(&mut kiln.script(&[], "cat")).await;
    let path = format!("/runs/{}", mirror.run);
    let mut stream = kiln.follow(&mirror.run).await;
    let alive = Mirroring::start(&mut kiln.script(&[], "cat")).await;
    say(&mut mirror, "before\n").await;
    stream.until(|event| event["text"] == "before\n").await;
    signal(&mirror.process, Signal::STOP);
    let mut states = Vec::new();

    while states.last().is_none_or(|(status, _)| status == "running") {
        let run = kiln.get(&path).await;
        states.push((text(&run["status"]).to_owned(), run["stale"] == true));
        states.dedup();
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert_eq!(
        states,
        [
            ("running".into(), false),
            ("running".into(), true),
            ("failed".into(), false)
        ]
    );
    assert_eq!(
        kiln.get(&format!("/runs/{}", alive.run)).await["status"],
        "running"
    );
    assert_eq!(
        stream
            .log()
            .await
            .ended("failed", "abandoned")
            .each("log", "text"),
        ["before\n"]
    );

    signal(&mirror.process, Signal::CONT);
    say(&mut mirror, "after\n").await;
    assert!(mirror.process.wait().await.unwrap().success());

    let (run, log) = kiln.newest().await;
    assert_eq!(
        (
            text(&run["resumedFrom"]),
            log.ended("succeeded", "completed").each("log", "text")
        ),
        (&*mirror.run, vec!["after\n"])
    );
}

#[tokio::test]
async fn a_mirror_that_was_killed_is_ended_by_the_next_flush() {
    let kiln = Kiln::start([]).await;
    let mut mirror = Mirroring::start(&mut kiln.script(&[], "cat")).await;
    assert_has(&flush(&kiln).await, "nothing is waiting");
    mirror.process.kill().await.unwrap();
    flush(&kiln).await;
    kiln.newest().await.1.ended("failed", "mirror_lost");
}

#[tokio::test]
async fn secrets_reach_neither_the_spool_nor_the_server_but_the_terminal_has_them() {
    let mut kiln = Kiln::start([]).await;
    kiln.server.kill().await.unwrap();
    let key = format!("sk-ant-{}", "a1B".repeat(12));
    let delta = |text: &str| json!({"type": "message", "role": "assistant", "delta": true, "timestamp": "", "content": text});
    let command = json!({"command": format!("{} {key}", "x".repeat(175))});
    let lines = [
        delta(&key[..30]),
        delta(&key[30..]),
        json!({"type": "tool_use", "timestamp": "", "tool_id": "1", "tool_name": "shell", "parameters": command}),
        json!({"type": "result", "status": "error", "error": {"message": "bad \"pass\" word"}}),
        json!({"told": "bad \"pass\" word"}),
    ];
    kiln.home.write("output", &jsonl(&lines));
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
        assert!(
            kept.contains("[redacted]")
                && !["a1B", "sk-ant", "pass\\", "kiln_"]
                    .iter()
                    .any(|part| kept.contains(part)),
            "{kept}"
        );
    }
    assert_has(
        &kiln.transcript(&run, None).await,
        "{\"told\":\"[redacted]\"}\n",
    );
    assert_eq!(
        run["labels"],
        json!({"repository": "team/app", "commit": "c0ffee", "job": "https://git.example/team/app/actions/runs/7"})
    );
}

#[tokio::test]
async fn a_flood_takes_bounded_memory_and_the_log_keeps_its_end() {
    let kiln = Kiln::start([]).await;
    let script = "head -c 300000000 /dev/zero; echo; seq 500000; touch done; read word";
    let mut mirror =
        Mirroring::start(kiln.script(&[], script).stdout(std::process::Stdio::null())).await;
    until("it has all been printed", || {
        kiln.home.path("done").exists()
    })
    .await;
    let peak = peak_memory(mirror.process.id().unwrap());
    assert!(peak < 200, "{peak} MiB");

    // The end comes when the flood has passed, and not only when the command does.
    kiln.follow(&mirror.run)
        .await
        .until(|event| {
            event["text"]
                .as_str()
                .is_some_and(|text| text.ends_with("500000\n"))
        })
        .await;

    mirror.process.wait().await.unwrap();
    let (run, log) = kiln.newest().await;
    assert!(log.each("log", "text").concat().len() < 34 << 20);

    let transcript = kiln.transcript(&run, None).await;
    let (_, end) = transcript
        .rsplit_once(" bytes are left out here]\n")
        .unwrap();
    assert!(
        (1_000_000..=1 << 20).contains(&transcript.len()),
        "{}",
        transcript.len()
    );
    assert!(
        end == counting(end.lines().next().unwrap().parse().unwrap()..=500_000)
            && end.len() > 1_000_000
    );
}

#[tokio::test]
async fn output_of_our_own_commands_passes_the_same_redactor() {
    let print = "<command>node -e \"process.stdout.write('key ghp_'); setTimeout(() => console.log('a1B'.repeat(12)), 200)\"</command>";
    let kiln = Kiln::start([Reply::text(print), Reply::text("Seen")]).await;
    let log = kiln.ask(&kiln.project("vanilla").await).await;
    assert_eq!(
        (log.each("log", "text").concat(), log.each("tool", "output")),
        ("key [redacted]\n".into(), vec!["key [redacted]\n"])
    );
}
