//! Journals: their steps, their transcripts, and the files that are left alone.

use std::io::Write;

use rustix::process::Signal;

use crate::support::*;

fn step(name: &str, state: &str) -> Value {
    json!({"type": "step", "name": name, "state": state})
}

fn with(mut record: Value, more: Value) -> Value {
    record
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    record
}

fn end() -> Value {
    json!({"type": "end", "outcome": "succeeded"})
}

fn append(kiln: &Kiln, name: &str, text: &str) {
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
            with(step("test", "succeeded"), json!({"transcript": "test.log"})),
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
        assert_eq!(
            (
                log.each("progress", "text"),
                kiln.transcript(&run, None).await
            ),
            (vec!["Check", "Review"], String::new())
        );

        log.ended("succeeded", "Ready for review");
    }
    assert_has(
        &Home::finish(&mut kiln.client(&["runs", "list"]), "")
            .await
            .stdout,
        "Ready for review https://git.example.com/team/app/pull/7",
    );
}

#[tokio::test]
async fn numbers_and_times_are_read_as_scripts_write_them_and_the_command_names_what_is_no_record()
{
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
        with(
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
        let said = mirror(&text).await;
        assert_has(&said, &format!(": {count} of the journal's lines"));
        assert_has(&said, cause);
    }
}

#[tokio::test]
async fn a_followed_journal_may_be_missing_half_written_or_written_anew() {
    let kiln = Kiln::start([]).await;
    let mut mirror = kiln
        .client(&["mirror", "--journal", "j.jsonl", "--follow"])
        .spawn()
        .unwrap();
    let mut lines =
        tokio::io::AsyncBufReadExt::lines(tokio::io::BufReader::new(mirror.stdout.take().unwrap()));
    let url = lines.next_line().await.unwrap().unwrap();
    let mut stream = kiln.follow(url.rsplit('/').next().unwrap()).await;
    let log = |text: &str| json!({"type": "log", "text": text});
    let start = jsonl(&[
        with(step("a", "running"), json!({"transcript": "a.log"})),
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
    assert_eq!(
        (
            missing.code,
            missing.stderr.contains("cannot read typo.jsonl")
        ),
        (1, true)
    );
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
            jsonl(&[with(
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
            with(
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
async fn a_huge_transcript_is_read_from_its_tail_and_older_attempts_are_marked() {
    let kiln = Kiln::start([]).await;
    kiln.home.write("run/1.log", "the first attempt\n");
    kiln.home.write("run/2.log", "");
    let huge = std::fs::File::options()
        .write(true)
        .open(kiln.home.path("run/2.log"))
        .unwrap();
    huge.set_len(50 << 30).unwrap();
    append(
        &kiln,
        "run/2.log",
        &(0..200_000)
            .map(|n| format!("line {n}\n"))
            .collect::<String>(),
    );

    let attempt = |n: u32| {
        with(
            step("a", "failed"),
            json!({"attempt": n, "transcript": format!("{n}.log")}),
        )
    };
    let (run, _) = kiln.journal(&[attempt(1), attempt(2), attempt(1)]).await;
    let transcript = kiln.transcript(&run, Some("a")).await;
    let lines: Vec<_> = transcript.lines().collect();
    assert!(
        lines[0] == "[attempt 1: omitted]"
            && lines[1].starts_with("[attempt 2: cut")
            && lines[2].starts_with("line 1"),
        "{:?}",
        &lines[..3]
    );
    assert_eq!(
        (
            lines.last(),
            transcript.len() <= 1 << 20,
            lines.len() > 80_000
        ),
        (Some(&"line 199999"), true, true)
    );
}

async fn ten_thousand_steps(settings: &str) {
    let kiln = Kiln::with(settings, []).await;
    let named = |state: &'static str| move |n: usize| step(&format!("s{n}"), state);
    let mut records: Vec<_> = (0..10_000).map(named("pending")).collect();
    records.extend(
        (5000..5010)
            .map(named("running"))
            .chain((0..5000).chain(5010..9900).map(named("succeeded"))),
    );
    records.push(json!({"type": "progress", "text": "Written"}));
    kiln.home.write("records", &jsonl(&records));
    let mut mirror =
        Mirroring::start(&mut kiln.script(&[], "cat records >$APPKILN_JOURNAL; read word; true"))
            .await;
    kiln.follow(&mirror.run)
        .await
        .until(|event| event["text"] == "Written")
        .await;
    let run = kiln.get(&format!("/runs/{}", mirror.run)).await;
    let running = steps(&run)
        .iter()
        .filter(|step| step.ends_with("running"))
        .count();
    assert_eq!(
        (steps(&run).len(), running, &run["stepsOmitted"]),
        (500, 10, &json!(9500))
    );

    mirror.process.wait().await.unwrap();
    let (run, log) = kiln.newest().await;
    let last: std::collections::HashMap<_, _> = log
        .each("step", "id")
        .into_iter()
        .zip(log.each("step", "state"))
        .collect();
    let count = |state| last.values().filter(|last| **last == state).count();
    assert_eq!(
        (count("succeeded"), count("cancelled"), &run["stepsOmitted"]),
        (9890, 110, &json!(9500))
    );
}

#[tokio::test]
async fn a_run_of_ten_thousand_steps_lists_the_running_and_counts_the_rest_on_sqlite() {
    ten_thousand_steps("").await;
}

#[tokio::test]
async fn a_run_of_ten_thousand_steps_lists_the_running_and_counts_the_rest_on_postgres() {
    ten_thousand_steps(&Postgres::start().settings()).await;
}

#[tokio::test]
async fn children_are_read_in_the_same_pass_up_to_their_limit() {
    let kiln = Kiln::start([]).await;
    let children = (0..4100).map(|n| {
        kiln.home.write(
            &format!("run/{n}.jsonl"),
            &jsonl(&[step("same", "succeeded"), end()]),
        );
        json!({"type": "child", "path": format!("{n}.jsonl")})
    });

    let (run, _) = kiln
        .journal(&children.chain([end()]).collect::<Vec<_>>())
        .await;
    assert_eq!(
        (&run["stepsOmitted"], kiln.transcript(&run, None).await),
        (
            &json!(2 * 4096 - 500),
            "[4 more child journals are left out]\n".into()
        )
    );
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
    kiln.home.write(
        "out.jsonl",
        &jsonl(
            &(0..250)
                .map(|n| json!({"type": "progress", "text": n.to_string()}))
                .collect::<Vec<_>>(),
        ),
    );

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
        Rt(kiln.address.clone()).snapshot("foreign").await[2]["state"],
        "succeeded"
    );
    assert_has(
        &Home::finish(&mut relay("foreign", publish), "")
            .await
            .stderr,
        "for another run",
    );
}

/// The milliseconds that a run took, and then each of its steps.
pub fn durations(run: &Value) -> Vec<i64> {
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
            with(step("test", "running"), json!({"at": start})),
            with(step("test", "succeeded"), json!({"at": start + 4000})),
            json!({"type": "step", "name": "test", "labels": {"flaky": "no"}, "at": start + 60_000}),
            end(),
        ])
        .await;

    assert_eq!(run["steps"][0]["labels"], json!({"flaky": "no"}));
    assert_eq!(durations(&run), [4000, 4000]);
}

#[tokio::test]
async fn an_old_journal_has_its_own_durations_though_some_records_have_no_time_and_a_step_never_ends()
 {
    let kiln = Kiln::start([]).await;
    let start = 1000 * (now() - 161 * 3600);
    let (run, _) = kiln
        .journal(&[
            json!({"type": "stage", "name": "Check"}),
            with(step("lint", "running"), json!({"at": start})),
            with(step("test", "running"), json!({"at": start + 1000})),
            with(step("lint", "succeeded"), json!({"at": start + 5000})),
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

/// Mirrors `lines` as a command's output or its journal, as `redirect` says. They must take tens of megabytes at most.
pub async fn mirror_in_little_memory(kiln: &Kiln, lines: &str, redirect: &str) -> (Value, Log) {
    let last = match redirect {
        "" => {
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": "All read"}})
        }
        _ => json!({"type": "progress", "text": "All read"}),
    };
    kiln.home.write("lines", &format!("{lines}\n{last}\n"));

    let script = format!("read start; cat lines {redirect}; read stop; true");
    let mut mirror = Mirroring::start(
        kiln.script(&[], &script)
            .stdout(std::process::Stdio::null()),
    )
    .await;
    let pid = mirror.process.id().unwrap();
    let idle = peak_memory(pid);

    tokio::io::AsyncWriteExt::write_all(mirror.process.stdin.as_mut().unwrap(), b"\n")
        .await
        .unwrap();
    kiln.follow(&mirror.run)
        .await
        .until(|event| event["type"] == "progress" && event["text"] == "All read")
        .await;
    let used = peak_memory(pid) - idle;
    println!("{used} MiB for {lines:.60}");
    assert!(used < 90, "{used} MiB");

    mirror.process.wait().await.unwrap();
    kiln.newest().await
}

/// A JSON list of 15 MB.
pub fn small_values(value: &str) -> String {
    format!(
        "[{}{value}]",
        format!("{value},").repeat(15_000_000 / (value.len() + 1))
    )
}

#[tokio::test]
async fn a_record_with_15_mb_of_small_values_takes_little_memory_and_still_counts() {
    let kiln = Kiln::start([]).await;
    let record = format!(
        r#"{{"data":{},"type":"step","name":"big","state":"succeeded"}}"#,
        small_values("1")
    );
    let (run, _) = mirror_in_little_memory(&kiln, &record, ">$APPKILN_JOURNAL").await;

    assert_eq!(steps(&run), ["big succeeded"]);
    assert_has(
        &kiln.transcript(&run, None).await,
        "values of a long line are left out",
    );
}

#[tokio::test]
async fn a_line_of_15_mb_that_is_no_record_takes_little_memory_and_is_still_redacted() {
    let kiln = Kiln::start([]).await;
    let line = format!(
        r#"{{"type":"dump","data":{},"authorization":"made up"}}"#,
        small_values(r#"{"a":1}"#)
    );
    let (run, _) = mirror_in_little_memory(&kiln, &line, ">$APPKILN_JOURNAL").await;

    assert_has(
        &kiln.transcript(&run, None).await,
        r#"{"a":1}],"authorization":"[redacted]"}"#,
    );
}
