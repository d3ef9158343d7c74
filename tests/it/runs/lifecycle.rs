//! A run's life: its log, its stream, cancelling, and outliving its server.

use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

/// A command that starts a detached process, prints a line, and keeps running.
const LONG_COMMAND: &str = "<command>node -e 'child_process.spawn(`sleep`, [`100`], \
                            {detached: true}); console.log(`started`); \
                            setTimeout(() => {}, 1e5)'</command>";

async fn a_message_becomes_a_preview(settings: &str) {
    let kiln = Kiln::with(
        settings,
        [Reply::text(format!(
            "<think>Plan.</think>On it.\n{}",
            file("index.html", "<h1>Hé\0</h1>\n")
        ))],
    )
    .await;
    let project = kiln.project("vanilla").await;
    let log = kiln
        .ask_with(&project, json!({"content": "A page\0\nplease"}))
        .await;

    assert_eq!(log.0[0]["status"], "queued");
    assert_eq!(log.0[1]["content"], "A page\0\nplease");
    assert_eq!(
        log.each("status", "status"),
        ["queued", "running", "succeeded"]
    );
    assert_eq!(log.each("thinking", "text").concat(), "Plan.");
    assert_eq!(log.each("text", "text").concat(), "On it.\n");
    assert_eq!(log.file_states("index.html"), vec!["writing", "written"]);
    assert_eq!(log.file_text("index.html"), "<h1>Hé\0</h1>\n");

    let builds = log.of("build");
    assert_eq!(builds[0]["draft"], true);
    assert_eq!(builds[0]["version"], Value::Null);
    assert_eq!(builds[0]["previewUrl"], Value::Null);
    assert_eq!(builds[1]["buildId"], builds[0]["buildId"]);
    assert_eq!(builds[1]["version"], 1);
    assert_eq!(kiln.visit(log.preview()).await, "<h1>Hé\0</h1>\n");

    let (_, manifest_path) = text(&builds[1]["manifestUrl"])
        .split_once("/api/v1")
        .unwrap();
    let manifest = kiln.get(manifest_path).await;
    assert_eq!(manifest["items"][1]["path"], "index.html");
    assert_eq!(manifest["items"][1]["size"], 14);

    let run = &kiln.get("/runs").await["items"][0];
    assert_eq!(text(&run["kind"]), "agent");
    assert_eq!(text(&run["name"]), "A page please");
    assert_eq!(text(&run["projectId"]), &*project);
    assert_eq!(
        run["usage"],
        json!({
            "input": 80,
            "output": 10,
            "cacheRead": 20,
            "cacheWrite": 0,
            "costMicros": 396,
            "estimated": false,
        })
    );

    let steps: Vec<_> = run["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| (text(&step["id"]), text(&step["state"])))
        .collect();
    assert_eq!(
        steps,
        ["turn-1", "check-1", "build-1", "browser-1", "thumbnail-1"].map(|id| (id, "succeeded"))
    );

    let project = kiln.get(&format!("/projects/{project}")).await;
    assert_eq!(project["version"], 1);
    assert_eq!(project["previewVersion"], 1);
    assert_eq!(text(&project["previewUrl"]), log.preview());
}

#[tokio::test]
async fn a_message_becomes_a_preview_on_sqlite() {
    a_message_becomes_a_preview("").await;
}

#[tokio::test]
async fn a_message_becomes_a_preview_on_postgres() {
    let postgres = Postgres::start();
    a_message_becomes_a_preview(&postgres.settings()).await;
}

#[tokio::test]
async fn leaving_does_not_cancel_and_a_stream_resumes_where_it_was() {
    let kiln = Kiln::without_browser("", [page("One").held()]).await;
    let run = kiln.send(&kiln.project("vanilla").await).await;
    let mut first = kiln.follow(&run).await;
    first.until(|event| event["type"] == "file").await;
    let seen = std::mem::take(&mut first.events);
    drop(first);

    let events = |query: &str| kiln.api(Method::GET, &format!("/runs/{run}/events{query}"));
    let resumed = Stream::new(
        events("?after=1")
            .header("last-event-id", seen.len())
            .send()
            .await
            .unwrap(),
    );

    kiln.model.release();
    let rest = resumed.rest().await;
    let whole = kiln
        .follow(&run)
        .await
        .log()
        .await
        .ended("succeeded", "built")
        .0;
    assert_eq!([seen, rest].concat(), whole);

    assert_eq!(
        Stream::new(events("?after=3").send().await.unwrap())
            .rest()
            .await,
        whole[3..]
    );
    assert_eq!(
        kiln.get(&format!("/runs/{run}/events?after=3")).await,
        json!({"items": whole[3..], "next": null})
    );

    for (last_id, status) in [(whole.len().to_string(), 204), ("x".to_owned(), 400)] {
        let response = events("").header("last-event-id", last_id).send().await;
        assert_eq!(response.unwrap().status(), status);
    }
}

#[tokio::test]
async fn cancel_closes_the_models_connection_and_frees_the_project_at_once() {
    let unfinished = Reply::text("<file path=\"index.html\"><h1>Hal").held();
    let kiln = Kiln::without_browser("", [unfinished, page("Whole")]).await;
    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let mut stream = kiln.follow(&run).await;
    stream.until(|event| event["type"] == "file").await;

    let (status, cancelled) = kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    assert_eq!(status, 200);
    assert_eq!(text(&cancelled["status"]), "cancelled");
    assert_eq!(cancelled["usage"]["estimated"], true);

    let next = kiln.ask(&project).await;
    until("the provider's connection closes", || {
        kiln.model.open_streams() == 0
    })
    .await;
    assert_has(&kiln.visit(next.preview()).await, "Whole");

    let log = stream.log().await.ended("cancelled", "cancelled");
    assert_eq!(log.each("step", "state"), ["running", "cancelled"]);
    assert_eq!(
        kiln.post(&format!("/runs/{run}/cancel"), json!({})).await,
        (200, cancelled)
    );
}

#[tokio::test]
async fn cancel_kills_every_process_and_keeps_the_draft_for_the_next_message() {
    let kiln = Kiln::start([
        Reply::text(file("kept.txt", "kept") + LONG_COMMAND),
        Reply::text("It is complete."),
    ])
    .await;
    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "log")
        .await;

    // Find the command's whole sandbox. A warm checker may also be running, and stays for the next
    // message.
    let sleeps = |pid: &u32| {
        std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.starts_with(b"sleep\0"))
    };
    let mut trees = kiln
        .processes()
        .into_iter()
        .map(|pid| [vec![pid], Kiln::processes_under(pid)].concat());
    let processes = trees.find(|tree| tree.iter().any(sleeps)).unwrap();
    assert!(processes.len() >= 5, "{processes:?}");

    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    until("all of them end", || {
        !processes.iter().any(|&pid| Kiln::is_alive(pid))
    })
    .await;
    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["version"],
        Value::Null
    );

    kiln.ask(&project).await.ended("succeeded", "built");
    assert_has(&kiln.model.last_message(1), "unfinished work");
    assert_eq!(kiln.source(&project, "kept.txt").await.unwrap(), "kept");
}

#[tokio::test]
async fn after_a_kill_or_a_drain_the_run_goes_on_and_repeats_no_finished_call() {
    for (signal, statuses) in [
        (Signal::KILL, &["queued", "running", "running"][..]),
        (Signal::TERM, &["queued", "running", "queued", "running"]),
    ] {
        let first = Reply::text(file("a.txt", "A") + "<read path=\"a.txt\"/>");
        let mut kiln = Kiln::with(
            &format!("{NO_BROWSER}[worker]\nlease_seconds = 3"),
            [first, page("Lost").held(), page("Found")],
        )
        .await;
        let project = kiln.project("vanilla").await;
        let run = kiln.send(&project).await;
        let mut stream = kiln.follow(&run).await;
        stream.until(|event| event["path"] == "index.html").await;

        kiln.restart(signal).await;

        let log = kiln.follow(&run).await.log().await;
        let acknowledged = stream.rest().await;
        assert_eq!(log.0[..acknowledged.len()], acknowledged);
        assert_eq!(
            log.each("status", "status"),
            [statuses, &["succeeded"]].concat()
        );
        assert_eq!(kiln.model.calls(), 3);
        assert_eq!(kiln.model.request(2).1, kiln.model.request(1).1);
        assert_eq!(
            kiln.get(&format!("/runs/{run}")).await["steps"][1]["attempt"],
            2
        );
        assert_has(&kiln.visit(log.preview()).await, "Found");
        assert_eq!(kiln.source(&project, "a.txt").await.unwrap(), "A");
    }
}

#[tokio::test]
async fn a_sandbox_dies_with_its_server() {
    let mut kiln = Kiln::start([Reply::text(LONG_COMMAND)]).await;
    kiln.follow(&kiln.send(&kiln.project("vanilla").await).await)
        .await
        .until(|event| event["type"] == "log")
        .await;
    let processes = kiln.processes();
    assert!(processes.len() >= 4, "{processes:?}");

    kiln.server.kill().await.unwrap();
    until("all of them end", || {
        !processes.iter().any(|&pid| Kiln::is_alive(pid))
    })
    .await;
}

#[tokio::test]
async fn a_worker_in_another_process_takes_runs_and_hears_of_a_cancel() {
    let kiln = Kiln::custom(
        NO_BROWSER,
        [page("Stopped").held(), page("Made")],
        |serve| _ = serve.args(["--role", "api"]),
    )
    .await;
    let project = kiln.public_project("vanilla").await;
    let unclaimed = kiln.send(&project).await;
    kiln.post(&format!("/runs/{unclaimed}/cancel"), json!({}))
        .await;
    let log = kiln.follow(&unclaimed).await.log().await;
    assert_eq!(log.each("status", "status"), ["queued", "cancelled"]);

    let args = ["serve", "--role", "worker", "--listen", "127.0.0.1:0"];
    let (_worker, address) = kiln.home.serve(&mut kiln.home.command(&args)).await;
    for (path, status) in [("healthz", 200), ("api/v1/runs", 404)] {
        let request = kiln.http.get(format!("http://{address}/{path}"));
        assert_eq!(request.send().await.unwrap().status(), status);
    }

    let run = kiln.send(&project).await;
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "file")
        .await;
    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    until("the provider's connection closes", || {
        kiln.model.open_streams() == 0
    })
    .await;

    assert_has(
        &kiln.visit(kiln.ask(&project).await.preview()).await,
        "Made",
    );
}

#[tokio::test]
async fn a_run_that_takes_too_long_fails_with_that_reason() {
    let kiln = Kiln::without_browser("[limits]\nrun_seconds = 1", [page("Slow").held()]).await;

    kiln.ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "time_limit");
    until("the provider's connection closes", || {
        kiln.model.open_streams() == 0
    })
    .await;
}
