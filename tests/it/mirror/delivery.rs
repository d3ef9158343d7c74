//! A mirror's output reaches the server exactly once, whichever of them fails meanwhile.

use std::cell::Cell;
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::AsyncWriteExt;

use super::command::{flush, number_lines, spooled};
use crate::support::*;

/// Writes to the stdin of the mirrored command.
async fn write_stdin(mirror: &mut Mirroring, text: &str) {
    mirror
        .process
        .stdin
        .as_mut()
        .unwrap()
        .write_all(text.as_bytes())
        .await
        .unwrap();
}

/// Waits until the run's log has a line with a number of at least `minimum`.
async fn wait_for_number(kiln: &Kiln, run: &str, minimum: u32) {
    let has_number = |event: &Value| {
        let output = event["text"].as_str().unwrap_or_default();
        output
            .lines()
            .any(|line| line.parse::<u32>().is_ok_and(|number| number >= minimum))
    };

    kiln.follow(run).await.until(has_number).await;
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

    // Lines flow at a steady pace until the last kill, so that each kill meets some on their way.
    let written = Cell::new(1);
    let write_lines = async {
        loop {
            let line = format!("{}\n", written.get() + 1);
            stdin.write_all(line.as_bytes()).await.unwrap();
            written.set(written.get() + 1);
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let kill_three_times = async {
        for _ in 0..2 {
            wait_for_number(&kiln, &mirror.run, written.get() + 50).await;
            kiln.restart(Signal::KILL).await;
        }

        wait_for_number(&kiln, &mirror.run, written.get() + 50).await;
        kiln.server.kill().await.unwrap();
    };
    tokio::select! {
        _ = write_lines => {}
        () = kill_three_times => {}
    }

    let last = written.get() + 100;
    let rest = number_lines(written.get() + 1..=last);
    stdin.write_all(rest.as_bytes()).await.unwrap();
    drop(stdin);
    assert!(mirror.process.wait().await.unwrap().success());
    assert_has(&spooled(&kiln), &last.to_string());
    assert!(!spooled(&kiln).contains(&kiln.token));

    // Deliver the spool, put it back and deliver it again, as if every response had been lost.
    let copy = async |from: &str, to: &str| {
        let mut command = tokio::process::Command::new("cp");
        command
            .arg("-aT")
            .args([kiln.home.path(from), kiln.home.path(to)]);
        assert!(command.status().await.unwrap().success());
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
        kiln.get("/runs").await["items"].as_array().unwrap().len(),
        1
    );
    assert_eq!(spooled(&kiln), String::new());

    let log = kiln.newest().await.1.ended("succeeded", "completed");
    assert_eq!(log.each("log", "text").concat(), number_lines(1..=last));
}

#[tokio::test]
async fn the_next_mirror_delivers_a_run_that_began_with_the_server_down_but_not_to_another_server()
{
    let mut kiln = Kiln::start([]).await;
    let other = Kiln::start([]).await;
    kiln.server.kill().await.unwrap();

    let output = Home::finish(&mut kiln.script(&["--name", "First"], "echo one"), "").await;
    assert_has(&output.ok().stderr, "--flush");

    let mut elsewhere = other.client(&["mirror", "--flush"]);
    let output = Home::finish(elsewhere.env("HOME", kiln.home.path("")), "").await;
    assert_has(&output.stderr, "is kept for");
    assert_eq!(other.get("/runs").await["items"], json!([]));

    let _server = kiln
        .home
        .serve(&mut kiln.home.command(&["serve", "--listen", &kiln.address]))
        .await;
    Home::finish(&mut kiln.script(&["--name", "Second"], "echo two"), "")
        .await
        .ok();
    let runs = kiln.get("/runs?q=First").await;
    assert_eq!(each(&runs, "status"), vec!["succeeded"]);
    assert_eq!(kiln.transcript(&runs["items"][0], None).await, "one\n");
    assert_has(&flush(&kiln).await, "nothing is waiting");
}

#[tokio::test]
async fn a_silent_mirror_goes_stale_and_is_ended_and_its_rest_becomes_a_resumed_run() {
    let kiln = Kiln::with("[mirror]\nheartbeat_seconds = 1\nabandon_seconds = 7", []).await;
    let mut mirror = Mirroring::start(&mut kiln.script(&[], "cat")).await;
    let path = format!("/runs/{}", mirror.run);
    let mut stream = kiln.follow(&mirror.run).await;
    let alive = Mirroring::start(&mut kiln.script(&[], "cat")).await;
    write_stdin(&mut mirror, "before\n").await;
    stream.until(|event| event["text"] == "before\n").await;

    // Record each change of status and staleness until the server ends the run.
    signal(&mirror.process, Signal::STOP);
    let mut states = Vec::new();
    while states.last().is_none_or(|(status, _)| status == "running") {
        let run = kiln.get(&path).await;
        states.push((text(&run["status"]).to_owned(), run["stale"] == true));
        states.dedup();
        tokio::time::sleep(Duration::from_millis(100)).await;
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

    let log = stream.log().await.ended("failed", "abandoned");
    assert_eq!(log.each("log", "text"), ["before\n"]);

    signal(&mirror.process, Signal::CONT);
    write_stdin(&mut mirror, "after\n").await;
    assert!(mirror.process.wait().await.unwrap().success());

    let (run, log) = kiln.newest().await;
    assert_eq!(text(&run["resumedFrom"]), &*mirror.run);
    assert_eq!(
        log.ended("succeeded", "completed").each("log", "text"),
        vec!["after\n"]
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
