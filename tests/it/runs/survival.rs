//! Runs survive crashes, frozen workers, and having no worker.

use std::time::Duration;

use futures_util::future::join_all;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;

use crate::support::*;

/// Returns the number of the turn that a request is for, counting from 1.
fn turn_of(request: &Value) -> usize {
    1 + request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "assistant")
        .count()
}

/// Returns the reply for a request's turn. Repeating any of its actions would show in the files.
fn reply_for_turn(request: &Value) -> Reply {
    let append = "<command>node -e 'fs.appendFileSync(`count.txt`, `x`)'</command>";
    let grow = "<edit path=\"a.txt\"><find>A</find><replace>AB</replace></edit>";
    match turn_of(request) {
        1 => Reply::text(file("a.txt", "A\n") + append),
        2 => Reply::text(format!("{grow}{append}{}", file("b.txt", "B"))),
        3 => Reply::text(format!(
            "<delete path=\"b.txt\"/>{grow}{}",
            reading("a.txt")
        )),
        _ => page("Whole"),
    }
    .slow()
}

/// Returns the steps whose reply was stored. A call that a kill cut short is settled by estimate,
/// and is left out.
fn completed_turns(log: &Log) -> Vec<&str> {
    log.of("usage")
        .into_iter()
        .filter(|usage| usage["estimated"] != true)
        .map(|usage| text(&usage["step"]))
        .collect()
}

/// What a run left behind after it was killed and resumed.
struct Outcome {
    files: Value,
    event_count: u64,
    /// How many kills met the run while a worker held it.
    takeovers: usize,
}

/// Runs one build, and kills the server at each of `points`: a delay after the event with that seq.
///
/// The browser check is on, because some kills must land in the middle of it.
async fn run_killed(points: Vec<(u64, Duration)>) -> Outcome {
    let mut kiln = Kiln::with("[worker]\nlease_seconds = 1", []).await;
    kiln.model.rule(reply_for_turn);
    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let calls = |model: &Model, step: &str| {
        (0..model.calls())
            .filter(|&call| format!("turn-{}", turn_of(&model.request(call).1)) == step)
            .count()
    };

    let mut acknowledged = Vec::new();
    let mut finished = Vec::new();

    for (seq, delay) in points {
        let mut stream = kiln.follow(&run).await;
        stream
            .until(|event| event["seq"].as_u64() >= Some(seq) || event["status"] == "succeeded")
            .await;
        // The delay moves the kill to a point between two events.
        tokio::time::sleep(delay).await;
        kiln.server.start_kill().unwrap();

        let seen = Log(stream.rest().await);
        for step in completed_turns(&seen) {
            finished.push((step.to_owned(), calls(&kiln.model, step)));
        }
        acknowledged.push(seen.0);

        kiln.replace(&[]).await;
    }

    let log = kiln.follow(&run).await.log().await;
    assert_has(&kiln.visit(log.preview()).await, "Whole");
    assert!(acknowledged.iter().all(|seen| log.0.starts_with(seen)));
    assert!(
        finished
            .iter()
            .all(|(step, then)| calls(&kiln.model, step) == *then),
        "{finished:?}"
    );
    assert_eq!(
        completed_turns(&log),
        ["turn-1", "turn-2", "turn-3", "turn-4"]
    );
    assert!(
        kiln.model.calls() <= log.of("usage").len(),
        "a call had no hold"
    );
    assert_eq!(kiln.source(&project, "count.txt").await.unwrap(), "xx");
    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["version"],
        1
    );

    let claims = log
        .each("status", "status")
        .into_iter()
        .filter(|status| *status == "running")
        .count();
    Outcome {
        files: kiln.get(&format!("/projects/{project}/files")).await,
        event_count: log.0.len() as u64,
        takeovers: claims - 1,
    }
}

#[tokio::test]
async fn a_run_killed_at_many_points_ends_as_an_undisturbed_one_does() {
    let undisturbed = run_killed(Vec::new()).await;
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32]);
    let mut random_points = || {
        let mut points = Vec::new();
        for _ in 0..3 {
            let seq = 1 + random.next_u64() % undisturbed.event_count;
            let delay = Duration::from_micros(random.next_u64() % 20_000);
            points.push((seq, delay));
        }

        points.sort();
        points
    };

    let mut takeovers = 0;
    for _ in 0..3 {
        let runs = (0..4).map(|_| run_killed(random_points()));
        for outcome in join_all(runs).await {
            assert_eq!(outcome.files, undisturbed.files);
            takeovers += outcome.takeovers;
        }
    }

    assert!(
        takeovers >= 12,
        "only {takeovers} of 36 kills met a run under way"
    );
}

#[tokio::test]
async fn a_frozen_worker_that_wakes_up_can_neither_append_nor_spend_nor_move_the_preview() {
    let postgres = Postgres::start();
    let stale = Reply::text(file("index.html", "<h1>Stale</h1>") + &reading("index.html")).held();
    let settings = format!(
        "{NO_BROWSER}{}[worker]\nlease_seconds = 1",
        postgres.settings()
    );
    let kiln = Kiln::custom(&settings, [stale, page("Fresh")], |serve| {
        _ = serve.args(["--role", "api"])
    })
    .await;
    let mut frozen = kiln.worker().await;
    let project = kiln.public_project("vanilla").await;

    let run = kiln.send(&project).await;
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "file")
        .await;
    signal(&frozen, Signal::STOP);
    kiln.model.release();

    let _successor = kiln.worker().await;
    let log = kiln.follow(&run).await.log().await;
    signal(&frozen, Signal::CONT);

    // It has the whole reply in its socket, and tries to commit before it stops.
    signal(&frozen, Signal::TERM);
    assert!(frozen.wait().await.unwrap().success());
    assert_eq!(kiln.follow(&run).await.log().await.0, log.0.clone());
    assert_eq!(kiln.model.calls(), 2);
    assert_has(&kiln.visit(log.preview()).await, "Fresh");
}

#[tokio::test]
async fn a_queued_run_is_reaped_only_while_no_worker_is_alive() {
    let settings = format!("{NO_BROWSER}[worker]\nconcurrency = 1\nreap_seconds = 5");
    let kiln = Kiln::custom(&settings, [page("Long").held(), page("Late")], |serve| {
        _ = serve.args(["--role", "api"])
    })
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("failed", "no_worker");
    assert_has(log.error(), "appkiln serve");

    let _worker = kiln.worker().await;
    kiln.send(&project).await;
    let waiting = kiln.send(&kiln.project("vanilla").await).await;

    // The time is the stimulus: the run stays queued for longer than `reap_seconds`.
    tokio::time::sleep(Duration::from_secs(7)).await;
    kiln.model.release();
    kiln.follow(&waiting).await.log().await.preview();
}

#[tokio::test]
async fn a_cancel_reaches_a_worker_that_hears_no_hints() {
    let kiln = Kiln::custom(
        &format!("{SQLITE}{NO_BROWSER}[worker]\nlease_seconds = 6000"),
        [page("Stopped").held()],
        |serve| _ = serve.args(["--role", "api"]),
    )
    .await;
    let _worker = kiln.worker().await;
    let sockets = kiln.home.path(".local/share/appkiln/nodes");
    until("both listen", || {
        sockets.read_dir().is_ok_and(|nodes| nodes.count() == 2)
    })
    .await;
    std::fs::remove_dir_all(sockets).unwrap();

    let run = kiln.send(&kiln.project("vanilla").await).await;
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "file")
        .await;

    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    until("the provider's connection closes", || {
        kiln.model.open_streams() == 0
    })
    .await;
}

#[tokio::test]
async fn a_drain_responds_to_a_client_that_waits_for_an_improved_prompt() {
    let kiln = Kiln::start([Reply::text("A shop").held()]).await;
    let drain = async {
        until("it is under way", || kiln.model.calls() == 1).await;
        signal(&kiln.server, Signal::TERM);
    };

    let ((status, body), ()) =
        tokio::join!(kiln.post("/enhance", json!({"content": "shop"})), drain);
    assert_eq!(status, 503);
    assert_eq!(
        text(&body["error"]["message"]),
        "The server is shutting down."
    );
}

#[tokio::test]
async fn what_a_crash_left_of_an_install_is_cleared_at_start() {
    let home = Home::new();
    let cache = tempfile::tempdir().unwrap();
    let orphan = cache.path().join("packages/work/install-left");
    std::fs::create_dir_all(orphan.join("node_modules")).unwrap();
    let _server = home
        .serve(
            home.command(&["serve", "--listen", "127.0.0.1:0"])
                .env("APPKILN_CACHE_DIR", cache.path()),
        )
        .await;

    until("it is gone", || !orphan.exists()).await;
}

#[tokio::test]
async fn a_server_that_was_paused_does_not_reap_its_own_run() {
    let kiln = Kiln::without_browser(
        "[worker]\nlease_seconds = 1\nreap_seconds = 4",
        [page("Awake").held()],
    )
    .await;
    let run = kiln.send(&kiln.project("vanilla").await).await;
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "file")
        .await;

    // The time is the stimulus: the pause outlasts `reap_seconds`. After it, the server gets time
    // in which it could wrongly reap the run.
    signal(&kiln.server, Signal::STOP);
    tokio::time::sleep(Duration::from_secs(6)).await;
    signal(&kiln.server, Signal::CONT);
    tokio::time::sleep(Duration::from_secs(2)).await;

    kiln.model.release();
    kiln.follow(&run).await.log().await.preview();
}
