//! Journals: their steps, their transcripts, and the files that are left alone.

use std::io::Write;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

/// Returns a journal record for a step.
pub fn step(name: &str, state: &str) -> Value {
    json!({"type": "step", "name": name, "state": state})
}

/// Returns `record` with the fields of `more` added.
pub fn with_fields(mut record: Value, more: Value) -> Value {
    record
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    record
}

/// Returns the journal record that ends a run successfully.
pub fn end() -> Value {
    json!({"type": "end", "outcome": "succeeded"})
}

/// Appends to a file in the home folder, creating it if needed.
pub fn append(kiln: &Kiln, name: &str, text: &str) {
    std::fs::File::options()
        .append(true)
        .create(true)
        .open(kiln.home.path(name))
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

#[tokio::test]
async fn the_journal_in_the_docs_gives_its_graph_however_it_was_saved() {
    let kiln = Kiln::start([]).await;
    let example = include_str!("../../../docs/journal.md")
        .split("```jsonl\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();

    kiln.home.write(
        "review/journal.jsonl",
        &jsonl(&[
            with_fields(step("test", "succeeded"), json!({"transcript": "test.log"})),
            end(),
        ]),
    );
    for (file, text) in [
        ("test-1.log", "one failed\n"),
        ("test-2.log", "all passed"),
        ("review/test.log", "the child's\n"),
    ] {
        kiln.home.write(file, text);
    }

    let windows = format!("\u{feff}{}", example.trim_end().replace('\n', "\r\n\r\n"));
    for saved in [
        example.into(),
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        std::fs::write(kiln.home.path("journal.jsonl"), saved).unwrap();
        let (run, log) = kiln
            .mirrored(&mut kiln.client(&["mirror", "--journal", "journal.jsonl"]))
            .await;
        let all = [
            "stage:Check",
            "lint",
            "test",
            "stage:Review",
            "journal:1",
            "1/test",
        ];
        assert_eq!(steps(&run), all.map(|id| format!("{id} succeeded")));

        let test = &run["steps"][2];
        assert_eq!(
            json!([
                test["attempt"],
                test["parent"],
                test["dependsOn"],
                test["labels"]
            ]),
            json!([2, "stage:Check", ["lint"], {"runner": "linux"}])
        );
        assert_eq!(
            kiln.transcript(&run, Some("test")).await,
            "[attempt 1]\none failed\n[attempt 2]\nall passed"
        );
        assert_eq!(
            kiln.transcript(&run, Some("1/test")).await,
            "[attempt 1]\nthe child's\n"
        );
        assert_eq!(log.each("progress", "text"), vec!["Check", "Review"]);
        assert_eq!(kiln.transcript(&run, None).await, String::new());

        log.ended("succeeded", "Ready for review");
    }

    assert_has(
        &kiln.cli("runs list").await.stdout,
        "Ready for review https://git.example.com/team/app/pull/7",
    );
}

#[tokio::test]
async fn numbers_and_times_are_read_as_scripts_write_them_and_bad_lines_are_reported() {
    let kiln = Kiln::start([]).await;
    let mirror = async |text: &str| {
        kiln.home.write("journal.jsonl", text);
        Home::finish(
            &mut kiln.client(&["mirror", "--journal", "journal.jsonl"]),
            "",
        )
        .await
        .stderr
    };

    let good = jsonl(&[
        with_fields(
            step("lint", "succeeded"),
            json!({"at": "2026-03-04T11:00:00+0100"}),
        ),
        json!({"type": "usage", "model": "m", "input": 1200.0}),
        end(),
    ]);
    assert_eq!(mirror(&format!("Plain words\n{good}")).await, "");

    let run = kiln.newest().await.0;
    assert_eq!(
        json!([run["steps"][0]["startedAt"], run["usage"]["input"]]),
        json!([1_772_618_400_000_i64, 1200])
    );

    for (text, count, cause) in [
        (
            good.replace("\"step\"", "\"Step\""),
            1,
            "unknown variant `Step`",
        ),
        (
            good.replace("1200.0", "\"1200\""),
            1,
            "invalid type: string",
        ),
        (good.replace("}\n", "},\n"), 3, "on a line of its own"),
        (good.replace('\n', "\r"), 1, "on a line of its own"),
    ] {
        let stderr = mirror(&text).await;
        assert_has(&stderr, &format!(": {count} of the journal's lines"));
        assert_has(&stderr, cause);
    }
}

#[tokio::test]
async fn a_followed_journal_may_be_missing_half_written_or_written_anew() {
    let kiln = Kiln::start([]).await;
    let mut mirror = kiln
        .client(&["mirror", "--journal", "j.jsonl", "--follow"])
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(mirror.stdout.take().unwrap()).lines();
    let url = lines.next_line().await.unwrap().unwrap();
    let mut stream = kiln.follow(url.rsplit('/').next().unwrap()).await;

    let log = |text: &str| json!({"type": "log", "text": text});
    let start = jsonl(&[
        with_fields(step("a", "running"), json!({"transcript": "a.log"})),
        log("first"),
    ]);
    append(
        &kiln,
        "j.jsonl",
        &format!("{start}{{\"type\": \"log\", \"te"),
    );
    stream.until(|event| event["text"] == "first\n").await;
    append(&kiln, "a.log", "live\n");
    stream
        .until(|event| event["text"] == "live\n" && event["step"] == "a")
        .await;
    append(&kiln, "j.jsonl", "xt\": \"second\"}\n");
    stream.until(|event| event["text"] == "second\n").await;

    // A writer that empties the file and repeats itself, and then one that starts afresh.
    kiln.home.write("j.jsonl", "");
    append(&kiln, "a.log", "meanwhile\n");
    stream.until(|event| event["text"] == "meanwhile\n").await;
    kiln.home.write(
        "j.jsonl",
        &format!(
            "{start}{{\"type\": \"log\", \"text\": \"second\"}}\n{}\n",
            log("third")
        ),
    );

    stream.until(|event| event["type"] == "log").await;
    kiln.home.write(
        "j.jsonl",
        &jsonl(&[
            step("a", "done"),
            step("a", "running"),
            step("a", "failed"),
            end(),
        ]),
    );
    assert!(mirror.wait().await.unwrap().success());

    let (run, log) = kiln.newest().await;
    assert_eq!(log.each("step", "state"), ["running", "failed"]);

    let transcript = kiln.transcript(&run, None).await;
    assert!(
        transcript.starts_with(
            "first\nsecond\nthird\n[the next line is no journal record: unknown variant `done`"
        ),
        "{transcript}"
    );

    let missing = Home::finish(&mut kiln.client(&["mirror", "--journal", "typo.jsonl"]), "").await;
    assert_eq!(missing.code, 1);
    assert!(missing.stderr.contains("cannot read typo.jsonl"));
}

#[tokio::test]
async fn nothing_outside_the_runs_folder_is_uploaded_but_a_named_childs_records() {
    let kiln = Kiln::start([]).await;
    kiln.home.write("secret.txt", "private\n");
    kiln.home.write("run/inside.log", "shown\n");
    kiln.home.write("run/unnamed.log", "private\n");
    kiln.home.write(
        "sibling.jsonl",
        &format!(
            "private\n{}",
            jsonl(&[with_fields(
                step("far", "succeeded"),
                json!({"transcript": "secret.txt"})
            )])
        ),
    );

    for (link, to) in [
        ("run/out.log", "../secret.txt"),
        ("run/up", ".."),
        ("run/in.log", "inside.log"),
    ] {
        std::os::unix::fs::symlink(to, kiln.home.path(link)).unwrap();
    }
    assert!(
        std::process::Command::new("mkfifo")
            .arg(kiln.home.path("run/pipe"))
            .status()
            .unwrap()
            .success()
    );

    let absolute = kiln.home.path("secret.txt").display().to_string();
    let names = [
        "../secret.txt",
        &absolute,
        "out.log",
        "up/secret.txt",
        "pipe",
        ".",
        "missing.log",
        "in.log",
    ];

    let mut records: Vec<_> = (0..)
        .zip(names)
        .map(|(n, path)| {
            with_fields(
                step(&format!("s{n}"), "succeeded"),
                json!({"transcript": path}),
            )
        })
        .collect();
    records.extend(
        ["../sibling.jsonl", "../secret.txt", "journal.jsonl", "pipe"]
            .map(|path| json!({"type": "child", "path": path})),
    );
    let (run, log) = kiln.journal(&records).await;
    assert!(!json!(log.0).to_string().contains("private"));

    for (n, cause) in (0..).zip([
        "outside",
        "outside",
        "outside",
        "outside",
        "not a regular file",
        "not a regular file",
        "No such file",
        "shown",
    ]) {
        assert_has(&kiln.transcript(&run, Some(&format!("s{n}"))).await, cause);
    }
    assert_eq!(
        steps(&run)[8..],
        [
            "journal:1 cancelled",
            "journal:2 cancelled",
            "journal:3 cancelled",
            "1/far succeeded"
        ]
    );

    log.ended("failed", "no_verdict");
}

#[tokio::test]
async fn a_relay_needs_only_a_publish_token_and_leaves_the_end_to_the_runs_owner() {
    let kiln = Kiln::with(&format!("realtime_secret = '{SECRET}'"), []).await;
    let made = kiln.post("/runs", json!({"name": "Job"})).await.1;
    let relay = |run: &str, token: &str| {
        let mut command = kiln.client(&["relay", "--run", run, "out.jsonl"]);
        command.env("APPKILN_TOKEN", token);
        command
    };

    let run = text(&made["run"]["id"]);
    let publish = text(&made["tokens"]["publish"]);
    let mut following = relay(run, publish).spawn().unwrap();
    let records: Vec<_> = (0..250)
        .map(|n| json!({"type": "progress", "text": n.to_string()}))
        .collect();
    kiln.home.write("out.jsonl", &jsonl(&records));

    kiln.follow(run)
        .await
        .until(|event| event["text"] == "249")
        .await;
    signal(&following, Signal::TERM);
    assert!(following.wait().await.unwrap().success());
    assert_eq!(kiln.get(&format!("/runs/{run}")).await["status"], "running");

    kiln.home
        .write("out.jsonl", &jsonl(&[json!({"type": "turn.completed"})]));
    Home::finish(&mut relay("foreign", &token("foreign", "publish")), "")
        .await
        .ok();
    assert_eq!(
        ChannelClient(kiln.address.clone())
            .snapshot("foreign")
            .await[2]["state"],
        "succeeded"
    );

    let output = Home::finish(&mut relay("foreign", publish), "").await;
    assert_has(&output.stderr, "for another run");
}
