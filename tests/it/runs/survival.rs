//! Crashes, frozen workers, no workers, a full disk, and a database that goes away.

use std::io::Write;
use std::time::Duration;

use futures_util::future::join_all;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

fn turn_of(request: &Value) -> usize {
    1 + request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "assistant")
        .count()
}

/// Doing any of its actions twice would show in the files.
fn by_turn(request: &Value) -> Reply {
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

/// The steps whose reply was stored. A call that a kill cut short is settled by estimate.
fn answered(log: &Log) -> Vec<&str> {
    log.of("usage")
        .into_iter()
        .filter(|usage| usage["estimated"] != true)
        .map(|usage| text(&usage["step"]))
        .collect()
}

/// Kills the server at each of `points`: a delay after the event with that seq.
/// Gives the files, the log's length, and how many of the kills cost a lease.
async fn run_killed(points: Vec<(u64, Duration)>) -> (Value, u64, usize) {
    let mut kiln = Kiln::with("[worker]\nlease_seconds = 1", []).await;
    kiln.model.rule(by_turn);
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
        tokio::time::sleep(delay).await;
        kiln.server.start_kill().unwrap();
        let seen = Log(stream.rest().await);
        finished.extend(
            answered(&seen)
                .into_iter()
                .map(|step| (step.to_owned(), calls(&kiln.model, step))),
        );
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
    assert_eq!(answered(&log), ["turn-1", "turn-2", "turn-3", "turn-4"]);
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
    (
        kiln.get(&format!("/projects/{project}/files")).await,
        log.0.len() as u64,
        claims - 1,
    )
}

#[tokio::test]
async fn a_run_killed_at_many_points_ends_as_an_undisturbed_one_does() {
    let (files, length, _) = run_killed(Vec::new()).await;
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32]);
    let mut takeovers = 0;

    for _ in 0..3 {
        let runs = (0..4).map(|_| {
            let point = |_| {
                (
                    1 + random.next_u64() % length,
                    Duration::from_micros(random.next_u64() % 20_000),
                )
            };
            let mut points: Vec<_> = (0..3).map(point).collect();
            points.sort();

            run_killed(points)
        });
        for (found, _, lost) in join_all(runs).await {
            assert_eq!(found, files);
            takeovers += lost;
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
    let settings = postgres.settings() + "[worker]\nlease_seconds = 1";
    let kiln = Kiln::custom(&settings, [stale, page("Fresh")], |serve| {
        _ = serve.args(["--role", "api"])
    })
    .await;
    let mut frozen = kiln.worker().await;
    let project = kiln.public_project("vanilla").await;
    let pid = Pid::from_raw(frozen.id().unwrap() as i32).unwrap();
    let run = kiln.send(&project).await;
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "file")
        .await;
    kill_process(pid, Signal::STOP).unwrap();
    kiln.model.release();

    let _heir = kiln.worker().await;
    let log = kiln.follow(&run).await.log().await;
    kill_process(pid, Signal::CONT).unwrap();

    // It has the whole reply in its socket, and tries to commit before it stops.
    kill_process(pid, Signal::TERM).unwrap();
    assert!(frozen.wait().await.unwrap().success());
    assert_eq!(
        (kiln.follow(&run).await.log().await.0, kiln.model.calls()),
        (log.0.clone(), 2)
    );
    assert_has(&kiln.visit(log.preview()).await, "Fresh");
}

#[tokio::test]
async fn a_queued_run_is_reaped_only_while_no_worker_is_alive() {
    let settings = "[worker]\nconcurrency = 1\nreap_seconds = 5";
    let kiln = Kiln::custom(settings, [page("Long").held(), page("Late")], |serve| {
        _ = serve.args(["--role", "api"])
    })
    .await;
    let project = kiln.project("vanilla").await;
    assert_has(
        kiln.ask(&project)
            .await
            .ended("failed", "no_worker")
            .error(),
        "appkiln serve",
    );

    let _worker = kiln.worker().await;
    kiln.send(&project).await;
    let waiting = kiln.send(&kiln.project("vanilla").await).await;
    tokio::time::sleep(Duration::from_secs(7)).await;
    kiln.model.release();
    kiln.follow(&waiting).await.log().await.preview();
}

#[tokio::test]
async fn a_cancel_reaches_a_worker_that_hears_no_hints() {
    let kiln = Kiln::custom(
        &format!("{SQLITE}[worker]\nlease_seconds = 6000"),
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
async fn a_drain_answers_who_waits_for_an_improved_prompt() {
    let kiln = Kiln::start([Reply::text("A shop").held()]).await;
    let drain = async {
        until("it is under way", || kiln.model.calls() == 1).await;
        signal(&kiln.server, Signal::TERM);
    };

    let ((status, body), ()) =
        tokio::join!(kiln.post("/enhance", json!({"content": "shop"})), drain);
    assert_eq!(
        (status, text(&body["error"]["message"])),
        (503, "The server is shutting down.")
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

/// `break_it` comes while a reply is under way, and what it gives is dropped to mend the fault.
async fn refuses_clearly_loses_nothing_and_heals<Fault>(
    kiln: &Kiln,
    cause: &str,
    break_it: impl FnOnce() -> Fault,
) {
    let owner = kiln.owner();
    let project = kiln.project("vanilla").await;
    let spare = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let mut stream = kiln.follow(&run).await;
    stream.until(|event| event["type"] == "file").await;
    let fault = break_it();
    let upload = kiln
        .api(Method::PUT, &format!("/projects/{spare}/files/a.txt"))
        .body("new");

    for (status, body) in join_all(
        [
            owner.message(&spare),
            kiln.api(Method::POST, "/projects"),
            upload,
        ]
        .map(answer),
    )
    .await
    {
        assert_eq!((status, text(&body["error"]["message"])), (503, cause));
    }

    kiln.model.release();
    until("the worker notices", || {
        kiln.home
            .log()
            .contains("the run waits until the database can be written")
    })
    .await;

    drop(fault);

    let log = kiln.follow(&run).await.log().await;
    assert!(log.0.starts_with(&stream.events));
    assert_has(&kiln.visit(log.preview()).await, "Paid for");
    assert_eq!(
        (kiln.model.calls(), each(&kiln.get("/runs").await, "id")),
        (1, vec![&*run])
    );

    kiln.save(&spare, "index.html", "<h1>Healed</h1>")
        .await
        .preview();
}

#[tokio::test]
async fn a_full_disk_refuses_clearly_loses_nothing_and_heals() {
    let mut kiln = Kiln::with(
        &format!("{SQLITE}[worker]\nlease_seconds = 600"),
        [page("Paid for").held()],
    )
    .await;
    kiln.server.kill().await.unwrap();
    let disk = kiln.home.path("disk");
    let plain = kiln.home.command(&[]);
    std::fs::create_dir(&disk).unwrap();
    let script = r#"cp -r .local/share/appkiln/appkiln.db* disk; echo $$ > pid; exec "$0" serve --data-dir disk --listen 127.0.0.1:0"#;
    let mut command = tokio::process::Command::new("bwrap");
    command
        .args([
            "--dev-bind",
            "/",
            "/",
            "--die-with-parent",
            "--size",
            "32000000",
            "--tmpfs",
        ])
        .arg(&disk);

    command
        .args(["sh", "-c", script])
        .arg(plain.as_std().get_program())
        .current_dir(kiln.home.path(""));
    command.env_clear().envs(
        plain
            .as_std()
            .get_envs()
            .map(|(name, value)| (name, value.unwrap())),
    );

    (kiln.server, kiln.address) = kiln
        .home
        .serve(
            command
                .stderr(std::process::Stdio::piped())
                .kill_on_drop(true),
        )
        .await;

    let pid = std::fs::read_to_string(kiln.home.path("pid")).unwrap();
    let fill = || {
        let mut filler =
            tempfile::NamedTempFile::new_in(format!("/proc/{}/root{}", pid.trim(), disk.display()))
                .unwrap();
        assert_eq!(
            filler.write_all(&vec![0; 32 << 20]).unwrap_err().kind(),
            std::io::ErrorKind::StorageFull
        );

        filler
    };

    refuses_clearly_loses_nothing_and_heals(&kiln, "The server's disk is full.", fill).await;

    // Now the log has room, and a large file has none.
    let filler = fill();
    filler
        .as_file()
        .set_len(filler.as_file().metadata().unwrap().len() - (4 << 20))
        .unwrap();
    let large = "<command>node -e 'fs.writeFileSync(`large.txt`, `x`.repeat(6e6))'</command>";
    kiln.model.add([Reply::text(large), page("Roomy")]);
    let run = kiln.send(&kiln.project("vanilla").await).await;
    until("the worker notices", || {
        kiln.home
            .log()
            .contains("the run waits until the disk has room")
    })
    .await;

    drop(filler);
    kiln.follow(&run).await.log().await.preview();
}

#[tokio::test]
async fn a_database_that_goes_away_refuses_clearly_loses_nothing_and_heals() {
    let postgres = Postgres::start();
    let cable = Cable::to(&postgres).await;
    let kiln = Kiln::with(
        &(cable.settings.clone() + "[worker]\nlease_seconds = 600"),
        [page("Paid for").held()],
    )
    .await;
    refuses_clearly_loses_nothing_and_heals(&kiln, "The server cannot use its database.", || {
        cable.cut()
    })
    .await;
}

#[tokio::test]
async fn after_an_outage_longer_than_any_lease_no_run_is_reaped_or_taken_from_its_worker() {
    let postgres = Postgres::start();
    let cable = Cable::to(&postgres).await;
    let settings = "[limits]\nactive_runs_per_user = 0\n[worker]\nlease_seconds = 6\nreap_seconds = 6\nconcurrency = 3";
    let kiln = Kiln::with(
        &(cable.settings.clone() + settings),
        vec![Reply::text("Hello.").held(); 3],
    )
    .await;
    let mut runs = Vec::new();

    for _ in 0..3 {
        runs.push(kiln.send(&kiln.project("vanilla").await).await);
    }

    until("all are under way", || kiln.model.calls() == 3).await;
    let _idle = kiln.worker().await;
    let cut = cable.cut();
    tokio::time::sleep(Duration::from_secs(8)).await;
    drop(cut);
    tokio::time::sleep(Duration::from_secs(2)).await;
    runs.iter().for_each(|_| kiln.model.release());

    for run in runs {
        assert_eq!(
            kiln.follow(&run).await.log().await.each("status", "status"),
            ["queued", "running", "succeeded"]
        );
    }
}

#[tokio::test]
async fn a_server_that_was_paused_does_not_reap_its_own_run() {
    let kiln = Kiln::with(
        "[worker]\nlease_seconds = 1\nreap_seconds = 4",
        [page("Awake").held()],
    )
    .await;
    let run = kiln.send(&kiln.project("vanilla").await).await;
    let pid = Pid::from_raw(kiln.server.id().unwrap() as i32).unwrap();
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "file")
        .await;

    for (signal, seconds) in [(Signal::STOP, 6), (Signal::CONT, 2)] {
        kill_process(pid, signal).unwrap();
        tokio::time::sleep(Duration::from_secs(seconds)).await;
    }

    kiln.model.release();
    kiln.follow(&run).await.log().await.preview();
}

#[tokio::test]
async fn a_connection_that_falls_silent_fails_its_commit_and_holds_up_no_later_one() {
    let postgres = Postgres::start();
    let cable = Cable::to(&postgres).await;
    let kiln = Kiln::custom(&cable.settings, [], |serve| {
        _ = serve.args(["--role", "api"])
    })
    .await;
    let owner = kiln.owner();
    let project = kiln.project("vanilla").await;
    cable.fall_silent_at("COMMIT");
    let send = || {
        answer(
            owner
                .message(&project)
                .header("idempotency-key", "1")
                .timeout(PATIENCE),
        )
    };
    assert_eq!([send().await.0, send().await.0], [503, 202]);
}
