//! Huge output, journals and lines take bounded memory.

use tokio::io::AsyncWriteExt;

use super::command::number_lines;
use super::journal::{append, end, step, with_fields};
use crate::support::*;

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

    // The tail is uploaded once the flood has passed, while the command is still running.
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
    let first: u32 = end.lines().next().unwrap().parse().unwrap();
    assert!(end == number_lines(first..=500_000));
    assert!(end.len() > 1_000_000);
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
        with_fields(
            step("a", "failed"),
            json!({"attempt": n, "transcript": format!("{n}.log")}),
        )
    };
    let (run, _) = kiln.journal(&[attempt(1), attempt(2), attempt(1)]).await;
    let transcript = kiln.transcript(&run, Some("a")).await;
    let lines: Vec<_> = transcript.lines().collect();
    assert_eq!(lines[0], "[attempt 1: omitted]");
    assert!(lines[1].starts_with("[attempt 2: cut"), "{}", lines[1]);
    assert!(lines[2].starts_with("line 1"), "{}", lines[2]);
    assert_eq!(lines.last(), Some(&"line 199999"));
    assert!(transcript.len() <= 1 << 20);
    assert!(lines.len() > 80_000);
}

/// Mirrors 10,000 steps, of which 10 are still running and 100 never start.
async fn ten_thousand_steps(settings: &str) {
    let kiln = Kiln::with(settings, []).await;
    let mut records = Vec::new();
    for (numbers, state) in [
        (0..10_000, "pending"),
        (5000..5010, "running"),
        (0..5000, "succeeded"),
        (5010..9900, "succeeded"),
    ] {
        for number in numbers {
            records.push(step(&format!("s{number}"), state));
        }
    }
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
    assert_eq!(steps(&run).len(), 500);
    assert_eq!(running, 10);
    assert_eq!(run["stepsOmitted"], 9500);

    mirror.process.wait().await.unwrap();
    let (run, log) = kiln.newest().await;
    let last: std::collections::HashMap<_, _> = log
        .each("step", "id")
        .into_iter()
        .zip(log.each("step", "state"))
        .collect();
    let count = |state| last.values().filter(|last| **last == state).count();
    assert_eq!(count("succeeded"), 9890);
    assert_eq!(count("cancelled"), 110);
    assert_eq!(run["stepsOmitted"], 9500);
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
    let child = jsonl(&[step("same", "succeeded"), end()]);
    let mut records = Vec::new();
    for number in 0..4100 {
        kiln.home.write(&format!("run/{number}.jsonl"), &child);
        records.push(json!({"type": "child", "path": format!("{number}.jsonl")}));
    }
    records.push(end());

    let (run, _) = kiln.journal(&records).await;

    assert_eq!(run["stepsOmitted"], json!(2 * 4096 - 500));
    assert_eq!(
        kiln.transcript(&run, None).await,
        "[4 more child journals are left out]\n"
    );
}

/// Mirrors `lines`, and asserts that this takes only tens of megabytes. They are the command's
/// output, unless `redirect` sends them to its journal.
async fn mirror_in_little_memory(kiln: &Kiln, lines: &str, redirect: &str) -> (Value, Log) {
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

    let stdin = mirror.process.stdin.as_mut().unwrap();
    stdin.write_all(b"\n").await.unwrap();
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

/// Returns a JSON list of 15 MB that repeats `value`.
fn small_values(value: &str) -> String {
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

#[tokio::test]
async fn each_agents_line_with_15_mb_of_small_values_takes_little_memory() {
    let kiln = Kiln::start([]).await;
    let result = json!({"type": "tool_result", "tool_use_id": "1", "content": "Read"});
    let lines = [
        json!({
            "tool_use_result": "VALUES",
            "type": "user",
            "session_id": "s",
            "message": {"content": [result]},
        }),
        json!({
            "type": "item.completed",
            "item": {"id": "1", "type": "command_execution", "command": "WORDS"},
        }),
        json!({
            "type": "tool_result",
            "tool_id": "1",
            "timestamp": "",
            "status": "success",
            "output": "\"VALUES\"",
        }),
        json!({
            "type": "tool_use",
            "sessionID": "s",
            "part": {"state": {"input": "VALUES"}, "tool": "read"},
        }),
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
