//! A wrapped command is never harmed: its input, output, signals and exit code pass through.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::support::*;

/// Returns everything that is waiting in the mirror's spool.
pub fn spooled(kiln: &Kiln) -> String {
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

/// Returns the numbers, one to a line.
pub fn number_lines(numbers: std::ops::RangeInclusive<u32>) -> String {
    numbers.map(|number| format!("{number}\n")).collect()
}

/// Runs `mirror --flush`, and returns what it reported.
pub async fn flush(kiln: &Kiln) -> String {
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
        assert_eq!(output.status.code(), Some(7), "{url}");
        assert_eq!(output.stdout[..], b"typed\xff\0\r\n\x1b[1m"[..], "{url}");
        assert_eq!(own, vec!["to stderr"], "{url}");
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
    assert_eq!(mixed.stdout, number_lines(1..=200));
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
            "trap 'echo poked' USR1; trap 'echo bye; exit 0' {trap}; echo ready; \
             while :; do sleep 0.05; done"
        );

        // A test that runs in the background inherits an ignored SIGINT, which a shell cannot trap.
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

        for (expected, next) in [("ready", Signal::USR1), ("poked", sent)] {
            assert_eq!(lines.next_line().await.unwrap().unwrap(), expected);
            signal(&mirror.process, next);
        }

        let status = mirror.process.wait().await.unwrap();
        assert_eq!(status.code(), code);
        assert_eq!(status.signal(), died_of);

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
    let script = "process.on('SIGINT', () => console.log('int'))\
                  .on('SIGUSR2', () => process.exit()); \
                  console.log('ready'); setInterval(() => {}, 1000)";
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

    // The delay is the stimulus: the line comes from a child after the command itself has exited.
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

        // Closing stdin ends the command, so it stays open where the mirror must stop the command.
        let stdin = mirror.process.stdin.take();
        let expected = if flags.is_empty() {
            drop(stdin);
            (Some(4), None)
        } else {
            (None, Some(15))
        };

        let status = mirror.process.wait().await.unwrap();
        assert_eq!((status.code(), status.signal()), expected);
        assert_eq!(spooled(&kiln), "");
    }
}
