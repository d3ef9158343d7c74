//! The commands, as a new user meets them.

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn with_no_model_build_says_so_and_the_example_becomes_a_page_that_chromium_renders() {
    let home = Home::new();
    let refused = home.run(&["build", "a pomodoro timer"]).await;
    assert_eq!((refused.code, &*refused.stdout), (1, ""));
    assert!(
        refused.stderr.contains("appkiln model add anthropic")
            && refused.stderr.contains("--replay example")
    );

    home.configure(&format!("listen = '{}'", free_address()));
    let built = Home::finish(
        &mut home.command(&["build", "--replay", "example", "--out", "app"]),
        "",
    )
    .await
    .ok();

    for part in [
        "Replay of",
        "scripted",
        "Wrote src/App.tsx",
        "✓ Browser check",
        "a replay, with no model",
        "`appkiln serve` shows",
    ] {
        assert_has(&built.stderr, part);
    }
    assert!(
        !built.stderr.contains("\n!"),
        "the example has a warning: {}",
        built.stderr
    );
    assert!(
        home.path("app/src/useTimer.ts").is_file() && home.path("app/dist/index.html").is_file()
    );
    assert_has(
        &home
            .run(&["build", "--replay", "example", "--out", "app"])
            .await
            .stderr,
        "not an empty folder",
    );

    let _server = home.serve(&mut home.command(&["serve"])).await;
    assert_has(&render(built.stdout.trim()).await, ">25:00<");

    let runs = home.run(&["runs", "list", "--json"]).await.json();
    let [run] = &runs["items"].as_array().unwrap()[..] else {
        panic!("{runs}")
    };
    assert_eq!(
        (text(&run["name"]), &run["replay"]),
        ("Replay: a pomodoro timer", &json!(true))
    );
}

#[tokio::test]
async fn serve_plays_the_example_on_its_first_start() {
    let home = Home::new();
    let (mut server, _) = home
        .serve(&mut home.command(&["serve", "--listen", "127.0.0.1:0", "--example"]))
        .await;
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let url = tokio::time::timeout(PATIENCE, lines.next_line())
        .await
        .unwrap()
        .unwrap()
        .unwrap();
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
    let refused = Home::finish(&mut add(), "made-up-wrong\n").await;
    assert!(
        refused.code == 1 && refused.stderr.contains("refused the key"),
        "{}",
        refused.stderr
    );
    assert_eq!(
        home.run(&["model", "list", "--json"]).await.json()["items"],
        json!([])
    );

    Home::finish(&mut add(), "made-up-right\r\n").await.ok();
    let built = home
        .run(&["build", "a page", "--template", "vanilla", "--json"])
        .await
        .json();
    // By the built-in table, which must know the default model.
    assert_eq!(
        (
            &built["project"]["version"],
            &built["run"]["usage"]["costMicros"]
        ),
        (&json!(1), &json!(262))
    );

    let (headers, request) = model.request(2);
    assert!(
        headers["x-api-key"] == "made-up-right" && text(&request["model"]).starts_with("claude-")
    );

    for entry in std::fs::read_dir(home.path(".local/share/appkiln")).unwrap() {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap_or_default())
                .contains("made-up-right")
        );
    }

    home.run(&["model", "add", &format!("{}/v1/", model.url)])
        .await
        .ok();
    let listed = &home.run(&["model", "list", "--json"]).await.json()["items"][1];
    assert_eq!(
        (text(&listed["id"]), &listed["default"]),
        ("listed-model", &json!(false))
    );
    assert!(!model.request(3).0.contains_key("authorization"));
    assert_has(
        &home.run(&["model", "add", "anthropic"]).await.stderr,
        "needs an API key",
    );
    assert_has(
        &home.run(&["model", "add", "antropic"]).await.stderr,
        "one of: anthropic, openai",
    );
}

#[tokio::test]
async fn a_recording_of_a_follow_up_replays_elsewhere_to_the_same_files() {
    let edit = Reply::text("Editing.").call(
        "edit_file",
        json!({"path": "index.html", "find": "One", "replace": "Two"}),
    );
    let kiln = Kiln::start([
        Reply::text(file("index.html", "<h1>One</h1>") + "<delete path=\"script.js\"/>"),
        edit,
        Reply::text("Done."),
    ])
    .await;
    let first = kiln
        .home
        .run(&["build", "a heading", "--template", "vanilla", "--json"])
        .await
        .json();
    let project = text(&first["project"]["id"]);
    let second = kiln
        .home
        .run(&[
            "build",
            "count up",
            "--project",
            project,
            "--model",
            "anthropic",
            "--json",
        ])
        .await
        .json();

    kiln.home
        .run(&["projects", "access", project, "--preview", "public"])
        .await
        .ok();
    assert_has(
        &kiln.visit(text(&second["project"]["previewUrl"])).await,
        "Two",
    );

    let elsewhere = Home::new();
    std::fs::write(
        elsewhere.path("run.jsonl"),
        kiln.home
            .run(&["runs", "record", text(&second["run"]["id"])])
            .await
            .ok()
            .stdout,
    )
    .unwrap();

    let replayed = elsewhere
        .run(&["build", "--replay", "run.jsonl", "--out", "app", "--json"])
        .await
        .json();
    assert_eq!(
        (
            text(&replayed["run"]["name"]),
            &replayed["run"]["usage"]["output"]
        ),
        ("Replay: count up", &json!(0))
    );
    assert_eq!(
        std::fs::read_to_string(elsewhere.path("app/index.html")).unwrap(),
        "<h1>Two</h1>"
    );
    assert!(!elsewhere.path("app/script.js").exists() && kiln.model.calls() == 3);
}

#[tokio::test]
async fn runs_are_shown_logged_watched_and_cancelled_on_a_remote_server_and_a_models_text_stays_text()
 {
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
        Home::finish(
            laptop
                .command(args)
                .env("APPKILN_URL", format!("http://{}", kiln.address))
                .env("APPKILN_TOKEN", &kiln.token),
            "",
        )
        .await
    };

    assert_has(
        &remote(&["runs", "list"]).await.ok().stdout,
        &format!("{run}  running"),
    );
    let logs = remote(&["runs", "logs", &run, "--step", "turn-1"])
        .await
        .ok()
        .stdout;
    assert!(
        logs.contains("Hi ]0;ownedthere") && logs.contains("style.css") && !logs.contains("turn-2"),
        "{logs}"
    );
    assert_has(
        &remote(&["runs", "logs", &run, "--step", "nope"])
            .await
            .stderr,
        "its steps are: turn-1, turn-2",
    );

    let watch = ["runs", "watch", &run];
    let follow = ["runs", "logs", &run, "--follow"];
    let cancel = ["runs", "cancel", &run, "--json"];
    let (watched, followed, cancelled) =
        tokio::join!(remote(&watch), remote(&follow), remote(&cancel));
    assert_eq!(
        (watched.code, &cancelled.json()["status"]),
        (1, &json!("cancelled"))
    );
    assert!(watched.stderr.contains("Cancelled after") && !watched.stderr.contains('\x1b'));
    assert!(followed.code == 1 && followed.stdout.ends_with("[cancelled]\n"));
    assert_has(
        &remote(&["runs", "show", &run]).await.ok().stdout,
        "turn-2  cancelled",
    );
    assert_has(
        &remote(&["runs", "show", "run_none"]).await.stderr,
        "no such run",
    );
    assert!(!laptop.path(".local").exists(), "a client keeps no data");
}

#[tokio::test]
async fn build_outlasts_a_restart_of_the_server_and_ctrl_c_cancels_its_run() {
    let mut kiln = Kiln::start([page("First").held(), page("Second").held()]).await;
    let mut build = kiln
        .home
        .command(&["build", "a page", "--template", "vanilla"])
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(build.stderr.take().unwrap()).lines();
    while lines.next_line().await.unwrap().unwrap() != "· Writing index.html" {}

    kiln.restart(Signal::TERM).await;
    while lines.next_line().await.unwrap().unwrap() != "· Writing index.html" {}

    signal(&build, Signal::INT);
    assert_eq!(build.wait().await.unwrap().code(), Some(1));
    assert_eq!(
        kiln.home.run(&["runs", "list", "--json"]).await.json()["items"][0]["status"],
        "cancelled"
    );
}

#[tokio::test]
async fn every_documented_setting_and_flag_is_accepted_and_a_flag_beats_a_variable() {
    let home = Home::new();
    let example = include_str!("../../../docs/settings.md")
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let local: Vec<_> = example
        .lines()
        .filter(|line| !line.starts_with("database_url"))
        .collect();
    std::fs::write(home.path("all.toml"), local.join("\n")).unwrap();
    let mut serve = home.command(&[
        "serve",
        "--config",
        "all.toml",
        "--data-dir",
        "data",
        "--cache-dir",
        "cache",
        "--role",
        "all",
        "--listen",
        "127.0.0.1:0",
    ]);
    serve.env("APPKILN_LISTEN", "127.0.0.1:1").env(
        "APPKILN_STORAGE_URL",
        format!("file://{}", home.path("blobs").display()),
    );
    let (_server, address) = home.serve(&mut serve).await;
    assert_ne!(address, "127.0.0.1:1");

    let health = Kiln::start([])
        .await
        .http
        .get(format!("http://{address}/healthz"))
        .send()
        .await
        .unwrap();
    assert_eq!(health.json::<Value>().await.unwrap(), json!({"ok": true}));
    assert!(home.path("data/appkiln.db").is_file() && home.path("blobs").is_dir());
}

#[tokio::test]
async fn wrong_usage_is_2_and_a_wrong_setting_is_1() {
    let home = Home::new();
    for args in [
        &["build"][..],
        &["user", "add", "nobody"],
        &["serve", "--role", "chef"],
        &["frobnicate"],
    ] {
        assert_eq!(home.run(args).await.code, 2, "{args:?}");
    }
    assert_eq!(home.run(&["doctor", "--json"]).await.json()["ok"], true);

    home.configure("[worker]\nconcurency = 4");
    let refused = home.run(&["serve"]).await;
    assert_eq!(
        (refused.code, &*refused.stderr),
        (
            1,
            "error: unknown setting `worker.concurency`; the nearest known one is `worker.concurrency`\n"
        )
    );
}

#[tokio::test]
async fn a_server_inside_one_command_leaves_an_older_run_alone() {
    let mut kiln = Kiln::custom("", [page("Mine")], |serve| {
        _ = serve.args(["--role", "api"])
    })
    .await;
    let older = kiln.send(&kiln.project("vanilla").await).await;
    kiln.server.kill().await.unwrap();
    kiln.home
        .run(&["build", "a page", "--template", "vanilla"])
        .await
        .ok();
    let shown = Home::finish(
        kiln.home
            .command(&["runs", "show", &older, "--json"])
            .env("APPKILN_TOKEN", &kiln.token),
        "",
    )
    .await;
    assert_eq!(
        (&shown.json()["startedAt"], kiln.model.calls()),
        (&Value::Null, 1)
    );
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let home = Home::new();
    home.write(
        "completions",
        &home.run(&["completions", "bash"]).await.ok().stdout,
    );
    let script = r#". ./completions; COMP_WORDS=(appkiln "$1" "$2"); COMP_CWORD=2
        _appkiln appkiln "$2" "$1"; echo "${COMPREPLY[@]}""#;

    for (command, start, whole) in [
        ("projects", "pu", "publish\n"),
        ("build", "--rep", "--replay\n"),
    ] {
        let mut bash = home.program("bash", &["-c", script, "bash", command, start]);
        assert_eq!(Home::finish(&mut bash, "").await.stdout, whole);
    }
}
