//! What each release stored, in tests/releases, opens whole. Those folders are never changed.

use std::path::{Path, PathBuf};

use reqwest::Method;

use crate::support::*;

const DATA: &str = ".local/share/appkiln";
/// Apps' addresses are made from it.
const SETTINGS: &str = "public_url = 'http://localhost:7700'\n[credits]\nenabled = true\nquote_seconds = 4000000000\n\
    [retention]\nevent_days = 0\nversion_days = 0\n[channels]\nquiet_seconds = 4000000000\n";
const CHANNEL: &str = "job-1";

async fn server<const N: usize>(more: &str, replies: [Reply; N]) -> Kiln {
    Kiln::with(
        &format!("{SQLITE}realtime_secret = '{SECRET}'\n{SETTINGS}{more}"),
        replies,
    )
    .await
}

fn releases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

/// A later release may add fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then.iter().for_each(|(name, then)| {
            assert_holds(
                now.get(name)
                    .unwrap_or_else(|| panic!("{place} lost {name}")),
                then,
                &format!("{place}.{name}"),
            )
        }),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => now
            .iter()
            .zip(then)
            .for_each(|(now, then)| assert_holds(now, then, place)),
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// JSON, else the text.
async fn ask(kiln: &Kiln, token: &str, route: &str) -> Value {
    let request = match route.strip_prefix("http://") {
        Some(url) => url
            .split_once('/')
            .map(|(host, path)| {
                kiln.app(Method::GET, &format!("http://{host}"), &format!("/{path}"))
            })
            .unwrap(),
        None => kiln.holder(token).api(Method::GET, route),
    };

    let (status, body) = read(request.header("accept", "application/json")).await;
    assert_eq!(status, 200, "{route}: {body}");

    serde_json::from_str(&body).unwrap_or(body.into())
}

#[tokio::test]
async fn the_data_folder_and_the_backup_of_every_release_open_whole_and_go_on() {
    let folders = Vec::from_iter(
        releases()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    assert!(!folders.is_empty());

    for (folder, from_backup) in folders
        .iter()
        .flat_map(|folder| [(folder, false), (folder, true)])
    {
        let kept: Value =
            serde_json::from_slice(&std::fs::read(folder.join("answers.json")).unwrap()).unwrap();
        let mut kiln = server("", [page("Went on")]).await;
        kiln.server.kill().await.unwrap();
        std::fs::remove_dir_all(kiln.home.path(DATA)).unwrap();
        let home = std::fs::File::open(folder.join("home.tar.gz")).unwrap();
        tar::Archive::new(flate2::read::GzDecoder::new(home))
            .unpack(kiln.home.path(""))
            .unwrap();

        if from_backup {
            std::fs::remove_dir_all(kiln.home.path(DATA)).unwrap();
            kiln.home.run(&["restore", "backup.tar.gz"]).await.ok();
        }

        (kiln.server, kiln.address) = kiln
            .home
            .serve(&mut kiln.home.command(&["serve", "--listen", "127.0.0.1:0"]))
            .await;
        kiln.token = text(&kept["token"]).to_owned();

        // The upgrade closes every preview, and the changelog's command opens one again.
        let project = text(&kept["project"]);
        let preview = kiln.get(&format!("/projects/{project}")).await["previewUrl"].clone();

        if folder
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .starts_with("0.1.0")
        {
            assert_eq!(
                read(kiln.app(Method::GET, text(&preview), "/")).await.0,
                401
            );
            kiln.cli(&format!("projects access {project} --preview public"))
                .await
                .ok();
        }

        for (route, then) in kept["answers"].as_object().unwrap() {
            assert_holds(&ask(&kiln, &kiln.token, route).await, then, route);
        }

        if let Some(then) = kept["channel"].as_array() {
            let rt = Rt(kiln.address.clone());
            rt.publish(CHANNEL, [json!({"type": "later"})]).await;
            let mut viewer = rt.watch(CHANNEL, "&after=0").await;

            for event in then {
                assert_holds(&viewer.next().await, event, CHANNEL);
            }
            assert_holds(
                &viewer.next().await,
                &json!({"type": "later", "seq": then.len() + 1}),
                CHANNEL,
            );
        }

        let shared = format!("/projects/{}", text(&kept["project"]));
        assert_eq!(
            ask(&kiln, text(&kept["share"]), &shared).await["version"],
            2
        );

        let sign_in = kiln
            .bare(Method::POST, "/session")
            .header("origin", "http://localhost:7700")
            .json(&json!({"email": "owner@example.com", "password": PASSWORD}));
        assert_eq!(answer(sign_in).await.0, 200);
        assert_has(
            &kiln.home.run(&["keys", "rotate"]).await.ok().stderr,
            "secret_key: 4",
        );

        let waiting = text(&kept["waiting"]);
        assert_eq!(
            kiln.post(&format!("/runs/{waiting}/approve"), json!({}))
                .await
                .0,
            200
        );
        assert_has(
            &kiln
                .visit(kiln.follow(waiting).await.log().await.preview())
                .await,
            "Went on",
        );
        assert_has(&kiln.model.sent(0), "Un café");

        let replayed = Home::finish(
            &mut kiln.client(&["build", "--replay", "recording.jsonl"]),
            "",
        )
        .await
        .ok()
        .stdout;
        assert_has(
            &kiln.visit(replayed.split("/_auth/").next().unwrap()).await,
            "Un café",
        );

        kiln.home.run(&["mirror", "--flush"]).await.ok();
        assert_has(
            &kiln.home.run(&["runs", "list"]).await.ok().stdout,
            "Spooled",
        );
    }
}

/// Adds the folder of a new release: `APPKILN_RELEASE=0.2.0 cargo test --test it -- --ignored make_a_release`.
#[tokio::test]
#[ignore = "it writes to the source tree"]
async fn make_a_release() {
    let folder = releases().join(std::env::var("APPKILN_RELEASE").unwrap());
    std::fs::create_dir_all(releases())
        .and_then(|()| std::fs::create_dir(&folder))
        .unwrap();
    let rules = file(
        "data.json",
        r#"{"tasks": {"read": "anyone", "write": "anyone"}}"#,
    );
    let first = Reply::text(format!(
        "Voilà.\n{rules}{}",
        file("index.html", "<!doctype html><h1>Un café</h1>\n")
    ));
    let broken = Reply::text(file(
        "index.html",
        "<!doctype html><script src=\"missing.js\"></script>\n",
    ));
    let replies = [
        first.thinking("Hm"),
        broken,
        Reply::text("OK"),
        Reply::text("OK"),
    ];
    let mut kiln = server("[checks]\nrepairs = 0", replies).await;
    kiln.home
        .run(&["user", "add", "owner@example.com", "--admin"])
        .await
        .ok();
    Home::finish(
        &mut kiln
            .home
            .command(&["user", "password", "owner@example.com"]),
        PASSWORD,
    )
    .await
    .ok();

    kiln.owner().grant(5.0).await;
    let project = kiln.public_project("vanilla").await;
    let other = kiln.project("vanilla").await;
    let at = |rest: &str| format!("/projects/{project}{rest}");
    let built = kiln
        .ask_with(&project, json!({"content": "Un café", "images": [PNG]}))
        .await;
    let recorded = kiln.get("/runs").await["items"][0]["id"].clone();
    kiln.home.write(
        "recording.jsonl",
        &kiln
            .client(&["runs", "record", text(&recorded)])
            .output()
            .await
            .map(|out| String::from_utf8(out.stdout).unwrap())
            .unwrap(),
    );

    kiln.save(&project, "notes.txt", "Written by hand\n")
        .await
        .preview();
    kiln.finish(
        kiln.api(Method::POST, &at("/publish"))
            .json(&json!({"name": "cafe", "audience": "public"})),
    )
    .await;
    kiln.ask(&other).await.ended("failed", "checks_failed");
    let site = text(&kiln.get(&at("")).await["siteUrl"]).to_owned();

    for app in [built.preview(), &site] {
        kiln.stranger(app)
            .create(
                "tasks",
                json!({"title": "Moudre", "grams": 18.5, "tags": ["é"]}),
            )
            .await;
    }

    kiln.journal(&Vec::from_iter(
        include_str!("../../samples/journal.jsonl")
            .lines()
            .map(|line| line.parse().unwrap()),
    ))
    .await;

    let waiting = kiln
        .post(
            &at("/messages"),
            json!({"content": "More", "budgetUsd": 0.001}),
        )
        .await
        .1["id"]
        .clone();
    kiln.follow(text(&waiting))
        .await
        .until(|event| event["status"] == "waiting")
        .await;

    for (route, body) in [
        (
            "/models",
            json!({"provider": format!("{}/v1", kiln.model.url), "name": "added", "apiKey": "made-up"}),
        ),
        ("/keys", json!({"model": "added", "apiKey": "made-up"})),
        (
            "/git/credentials",
            json!({"url": "https://git.example.com", "token": "made-up"}),
        ),
        (
            "/webhooks",
            json!({"url": "http://127.0.0.1:9/", "events": ["run.cancelled"]}),
        ),
        (&at("/domains"), json!({"name": "cafe.example.com"})),
    ] {
        assert_eq!(kiln.post(route, body).await.0, 201, "{route}");
    }

    let share = kiln.post(&at("/shares"), json!({})).await.1;

    let mut routes = Vec::from_iter(
        [
            "/projects",
            "/users",
            "/keys",
            "/git/credentials",
            "/webhooks",
            "/credits/ledger",
        ]
        .map(String::from),
    );
    routes.extend(
        [
            "/versions",
            "/versions/1",
            "/versions/2",
            "/site",
            "/audience",
            "/shares",
            "/files",
            "/files/notes.txt",
            "/files/index.html?version=1",
            "/data/preview/tasks",
            "/data/site",
        ]
        .map(at),
    );

    routes.extend([
        format!("{}/index.html", built.preview()),
        format!("{site}/notes.txt"),
        format!("{site}/_data/tasks?order=grams"),
    ]);
    routes.push(format!(
        "/builds/{}/manifest",
        built.each("build", "buildId")[0]
    ));

    for run in kiln.get("/runs").await["items"].as_array().unwrap() {
        // An active run has a fresh token in every answer.
        let whole = (run["id"] != waiting).then_some("");
        let parts = whole
            .into_iter()
            .chain(["/events", "/receipt", "/transcript"])
            .chain((!run["projectId"].is_null()).then_some("/changes"));
        routes.extend(parts.map(|part| format!("/runs/{}{part}", text(&run["id"]))));
    }

    let mut kept = json!({"token": kiln.token, "project": project, "share": secret(text(&share["url"])), "waiting": waiting});
    for route in routes {
        kept["answers"][&route] = ask(&kiln, &kiln.token, &route).await;
    }

    // Enough for a marked pack, with one batch between that is no pack.
    let rt = Rt(kiln.address.clone());
    for n in 0..40 {
        let batch = rt.batch(
            CHANNEL,
            vec![json!({"type": "étape", "n": n}); if n % 10 == 0 { 2 } else { 1 }],
        );
        let batch = if n == 5 {
            batch.header("producer-id", "p").header("producer-seq", 0)
        } else {
            batch
        };
        assert_eq!(answer(batch).await.0, 200);
    }

    kept["channel"] = rt.snapshot(CHANNEL).await.into();

    kiln.home.run(&["backup", "backup.tar.gz"]).await.ok();
    signal(&kiln.server, rustix::process::Signal::TERM);
    kiln.server.wait().await.unwrap();
    kiln.home
        .run(&[
            "mirror",
            "--name",
            "Spooled",
            "--",
            "echo",
            "With no server",
        ])
        .await
        .ok();

    let file = std::fs::File::create(folder.join("home.tar.gz")).unwrap();
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        file,
        flate2::Compression::best(),
    ));
    archive.mode(tar::HeaderMode::Deterministic);
    std::fs::remove_dir_all(kiln.home.path(DATA).join("nodes")).unwrap();
    archive
        .append_dir_all(".local", kiln.home.path(".local"))
        .unwrap();

    for name in ["backup.tar.gz", "recording.jsonl"] {
        archive
            .append_path_with_name(kiln.home.path(name), name)
            .unwrap();
    }

    archive.into_inner().unwrap().finish().unwrap();
    std::fs::write(folder.join("answers.json"), format!("{kept:#}\n")).unwrap();
}
