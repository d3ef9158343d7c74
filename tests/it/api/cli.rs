//! Tests of the commands, as a new user meets them.

use std::fs;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn with_no_model_build_says_so_and_the_example_becomes_a_page_that_chromium_renders() {
    let home = Home::new();
    let refused = home.run(&["build", "a pomodoro timer"]).await;
    assert_eq!(refused.code, 1);
    assert_eq!(refused.stdout, "");
    assert_has(&refused.stderr, "appkiln model add anthropic");
    assert_has(&refused.stderr, "--replay example");

    home.configure(&format!("listen = '{}'", free_address()));
    let replay = ["build", "--replay", "example", "--out", "app"];
    let built = home.run(&replay).await.ok();

    for expected in [
        "Replay of",
        "scripted",
        "Wrote src/App.tsx",
        "✓ Browser check",
        "a replay, with no model",
        "`appkiln serve` shows",
    ] {
        assert_has(&built.stderr, expected);
    }
    assert!(
        !built.stderr.contains("\n!"),
        "the example has a warning: {}",
        built.stderr
    );
    assert!(home.path("app/src/useTimer.ts").is_file());
    assert!(home.path("app/dist/index.html").is_file());

    let repeated = home.run(&replay).await;
    assert_has(&repeated.stderr, "not an empty folder");

    let _server = home.serve(&mut home.command(&["serve"])).await;
    assert_has(&render(built.stdout.trim()).await, ">25:00<");

    let runs = home.run(&["runs", "list", "--json"]).await.json();
    let [run] = &runs["items"].as_array().unwrap()[..] else {
        panic!("expected one run: {runs}")
    };
    assert_eq!(run["name"], "Replay: a pomodoro timer");
    assert_eq!(run["replay"], true);
}

#[tokio::test]
async fn serve_plays_the_example_on_its_first_start() {
    let home = Home::new();
    let mut serve = home.command(&["serve", "--listen", "127.0.0.1:0", "--example"]);
    let (mut server, _) = home.serve(&mut serve).await;

    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let first_line = tokio::time::timeout(PATIENCE, lines.next_line()).await;
    let url = first_line.unwrap().unwrap().unwrap();

    assert_has(&render(&url).await, "Pomodoro</h1>");
}

#[tokio::test]
async fn adding_a_model_tries_the_key_and_stores_it_sealed() {
    let home = Home::new();
    let model = Model::start([
        Reply::error(401, "invalid x-api-key"),
        Reply::text("OK"),
        page("Keyed"),
        Reply::text("OK"),
    ])
    .await;
    let add = || home.command(&["model", "add", &model.url, "--api", "anthropic"]);
    let list_models = async || home.run(&["model", "list", "--json"]).await.json();

    let refused = Home::finish(&mut add(), "made-up-wrong\n").await;
    assert_eq!(refused.code, 1, "{}", refused.stderr);
    assert_has(&refused.stderr, "refused the key");
    assert_eq!(list_models().await["items"], json!([]));

    Home::finish(&mut add(), "made-up-right\r\n").await.ok();
    let build = ["build", "a page", "--template", "vanilla", "--json"];
    let built = home.run(&build).await.json();
    assert_eq!(built["project"]["version"], 1);
    // The cost comes from the built-in price table, which must know the default model.
    assert_eq!(built["run"]["usage"]["costMicros"], 262);

    let (headers, request) = model.request(2);
    assert_eq!(headers["x-api-key"], "made-up-right");
    assert!(text(&request["model"]).starts_with("claude-"));

    for entry in fs::read_dir(home.path(".local/share/appkiln")).unwrap() {
        let bytes = fs::read(entry.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains("made-up-right"));
    }

    // A second model needs no key, and does not become the default.
    let base_url = format!("{}/v1/", model.url);
    home.run(&["model", "add", &base_url]).await.ok();
    let second = &list_models().await["items"][1];
    assert_eq!(second["id"], "listed-model");
    assert_eq!(second["default"], false);
    assert!(!model.request(3).0.contains_key("authorization"));
}

#[tokio::test]
async fn adding_a_model_explains_a_missing_key_and_an_unknown_provider() {
    let home = Home::new();

    let keyless = home.run(&["model", "add", "anthropic"]).await;
    assert_has(&keyless.stderr, "needs an API key");

    let misspelt = home.run(&["model", "add", "antropic"]).await;
    assert_has(&misspelt.stderr, "one of: anthropic, openai");
}

#[tokio::test]
async fn a_recording_of_a_follow_up_replays_elsewhere_to_the_same_files() {
    let create = Reply::text(file("index.html", "<h1>One</h1>") + "<delete path=\"script.js\"/>");
    let edit = Reply::text("Editing.").call(
        "edit_file",
        json!({"path": "index.html", "find": "One", "replace": "Two"}),
    );
    let kiln = Kiln::start([create, edit, Reply::text("Done.")]).await;

    let build = ["build", "a heading", "--template", "vanilla", "--json"];
    let first = kiln.home.run(&build).await.json();
    let project = text(&first["project"]["id"]);

    let follow_up = [
        "build",
        "count up",
        "--project",
        project,
        "--model",
        "anthropic",
        "--json",
    ];
    let second = kiln.home.run(&follow_up).await.json();

    let make_public = ["projects", "access", project, "--preview", "public"];
    kiln.home.run(&make_public).await.ok();
    let preview = kiln.visit(text(&second["project"]["previewUrl"])).await;
    assert_has(&preview, "Two");

    let record = ["runs", "record", text(&second["run"]["id"])];
    let recording = kiln.home.run(&record).await.ok().stdout;
    let elsewhere = Home::new();
    fs::write(elsewhere.path("run.jsonl"), recording).unwrap();

    let replay = ["build", "--replay", "run.jsonl", "--out", "app", "--json"];
    let replayed = elsewhere.run(&replay).await.json();
    assert_eq!(replayed["run"]["name"], "Replay: count up");
    assert_eq!(replayed["run"]["usage"]["output"], 0);

    let html = fs::read_to_string(elsewhere.path("app/index.html")).unwrap();
    assert_eq!(html, "<h1>Two</h1>");
    assert!(!elsewhere.path("app/script.js").exists());
    assert_eq!(kiln.model.calls(), 3);
}

#[tokio::test]
async fn a_remote_run_is_listed_logged_watched_and_cancelled_with_its_text_sanitized() {
    let kiln = Kiln::start([
        Reply::text("Hi \x1b]0;owned\x07there<command>ls</command>"),
        page("Slow").held(),
    ])
    .await;
    let run = kiln.send(&kiln.project("vanilla").await).await;
    kiln.follow(&run)
        .await
        .until(|event| event["type"] == "file")
        .await;

    let laptop = Home::new();
    let remote = async |args: &[&str]| {
        let mut command = laptop.command(args);
        command.env("APPKILN_URL", format!("http://{}", kiln.address));
        command.env("APPKILN_TOKEN", &kiln.token);
        Home::finish(&mut command, "").await
    };

    let listed = remote(&["runs", "list"]).await.ok();
    assert_has(&listed.stdout, &format!("{run}  running"));

    let logs = remote(&["runs", "logs", &run, "--step", "turn-1"]).await;
    let logs = logs.ok().stdout;
    assert_has(&logs, "Hi ]0;ownedthere");
    assert_has(&logs, "style.css");
    assert!(!logs.contains("turn-2"), "{logs}");

    let unknown_step = remote(&["runs", "logs", &run, "--step", "nope"]).await;
    assert_has(&unknown_step.stderr, "its steps are: turn-1, turn-2");

    let watch = ["runs", "watch", &run];
    let follow = ["runs", "logs", &run, "--follow"];
    let cancel = ["runs", "cancel", &run, "--json"];
    let (watched, followed, cancelled) =
        tokio::join!(remote(&watch), remote(&follow), remote(&cancel));

    assert_eq!(cancelled.json()["status"], "cancelled");
    assert_eq!(watched.code, 1);
    assert_has(&watched.stderr, "Cancelled after");
    assert!(!watched.stderr.contains('\x1b'));
    assert_eq!(followed.code, 1);
    assert!(followed.stdout.ends_with("[cancelled]\n"));

    let shown = remote(&["runs", "show", &run]).await.ok();
    assert_has(&shown.stdout, "turn-2  cancelled");

    let unknown_run = remote(&["runs", "show", "run_none"]).await;
    assert_has(&unknown_run.stderr, "no such run");
    assert!(!laptop.path(".local").exists(), "a client keeps no data");
}

#[tokio::test]
async fn build_outlasts_a_restart_of_the_server_and_ctrl_c_cancels_its_run() {
    let mut kiln = Kiln::start([page("First").held(), page("Second").held()]).await;
    let args = ["build", "a page", "--template", "vanilla"];
    let mut build = kiln.home.command(&args).spawn().unwrap();

    let mut lines = BufReader::new(build.stderr.take().unwrap()).lines();
    let mut wait_until_writing = async || {
        while lines.next_line().await.unwrap().unwrap() != "· Writing index.html" {}
    };

    wait_until_writing().await;
    kiln.restart(Signal::TERM).await;
    wait_until_writing().await;

    signal(&build, Signal::INT);
    assert_eq!(build.wait().await.unwrap().code(), Some(1));

    let runs = kiln.home.run(&["runs", "list", "--json"]).await.json();
    assert_eq!(runs["items"][0]["status"], "cancelled");
}

/// Returns the example file in docs/settings.md, without its PostgreSQL.
fn documented_settings() -> String {
    let page = include_str!("../../../docs/settings.md");
    let (_, rest) = page.split_once("```toml\n").unwrap();
    let (example, _) = rest.split_once("```").unwrap();

    let lines: Vec<_> = example
        .lines()
        .filter(|line| !line.starts_with("database_url"))
        .collect();
    lines.join("\n")
}

#[tokio::test]
async fn every_documented_setting_and_flag_is_accepted_and_a_flag_beats_a_variable() {
    let home = Home::new();
    fs::write(home.path("all.toml"), documented_settings()).unwrap();
    let storage_url = format!("file://{}", home.path("blobs").display());

    let mut serve = home.command(&["serve"]);
    serve
        .args(["--config", "all.toml"])
        .args(["--data-dir", "data"])
        .args(["--cache-dir", "cache"])
        .args(["--role", "all"])
        .args(["--listen", "127.0.0.1:0"])
        .env("APPKILN_LISTEN", "127.0.0.1:1")
        .env("APPKILN_STORAGE_URL", storage_url);
    let (_server, address) = home.serve(&mut serve).await;
    assert_ne!(address, "127.0.0.1:1");

    let kiln = Kiln::start([]).await;
    let request = kiln.http.get(format!("http://{address}/healthz"));
    let health: Value = request.send().await.unwrap().json().await.unwrap();

    assert_eq!(health, json!({"ok": true}));
    assert!(home.path("data/appkiln.db").is_file());
    assert!(home.path("blobs").is_dir());
}

#[tokio::test]
async fn wrong_usage_exits_with_2() {
    let home = Home::new();

    for args in [
        &["build"][..],
        &["user", "add", "nobody"],
        &["serve", "--role", "chef"],
        &["frobnicate"],
    ] {
        assert_eq!(home.run(args).await.code, 2, "{args:?}");
    }
}

#[tokio::test]
async fn doctor_accepts_the_default_settings() {
    let report = Home::new().run(&["doctor", "--json"]).await.json();

    assert_eq!(report["ok"], true, "{report}");
}

#[tokio::test]
async fn a_misspelt_setting_exits_with_1_and_names_the_nearest_one() {
    let home = Home::new();
    home.configure("[worker]\nconcurency = 4");

    let refused = home.run(&["serve"]).await;
    assert_eq!(refused.code, 1);
    assert_eq!(
        refused.stderr,
        "error: unknown setting `worker.concurency`; the nearest known one is \
         `worker.concurrency`\n"
    );
}

#[tokio::test]
async fn an_empty_list_suggests_build_only_for_what_build_creates() {
    let home = Home::new();

    let projects = home.run(&["projects", "list"]).await.ok();
    assert_has(&projects.stderr, "`appkiln build PROMPT` makes the first");

    let names = home.run(&["names", "list"]).await.ok();
    assert_eq!(names.stderr, "There are no reserved-names yet.\n");
}

#[tokio::test]
async fn a_server_inside_one_command_leaves_an_older_run_alone() {
    let mut kiln = Kiln::custom("", [page("Mine")], |serve| {
        serve.args(["--role", "api"]);
    })
    .await;
    let older = kiln.send(&kiln.project("vanilla").await).await;
    kiln.server.kill().await.unwrap();

    let build = ["build", "a page", "--template", "vanilla"];
    kiln.home.run(&build).await.ok();

    let mut show = kiln.home.command(&["runs", "show", &older, "--json"]);
    show.env("APPKILN_TOKEN", &kiln.token);
    let shown = Home::finish(&mut show, "").await.json();

    assert_eq!(shown["startedAt"], Value::Null);
    assert_eq!(kiln.model.calls(), 1);
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let home = Home::new();
    let completions = home.run(&["completions", "bash"]).await.ok();
    home.write("completions", &completions.stdout);

    let script = r#". ./completions; COMP_WORDS=(appkiln "$1" "$2"); COMP_CWORD=2
        _appkiln appkiln "$2" "$1"; echo "${COMPREPLY[@]}""#;

    for (command, typed, completed) in [
        ("projects", "pu", "publish\n"),
        ("build", "--rep", "--replay\n"),
    ] {
        let mut bash = home.program("bash", &["-c", script, "bash", command, typed]);
        assert_eq!(Home::finish(&mut bash, "").await.stdout, completed);
    }
}
