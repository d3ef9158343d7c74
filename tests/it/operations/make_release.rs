//! Makes the fixture of a new release in `tests/releases`.

use std::fs::File;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use reqwest::Method;
use rustix::process::Signal;

use super::releases::{CHANNEL, DATA_FOLDER, fetch, releases_folder, start_server};
use crate::support::*;

/// Run it as `APPKILN_RELEASE=0.2.0 cargo test --test it -- --ignored make_a_release`.
#[tokio::test]
#[ignore = "it writes to the source tree"]
async fn make_a_release() {
    let folder = releases_folder().join(std::env::var("APPKILN_RELEASE").unwrap());
    std::fs::create_dir(&folder).unwrap();

    let mut kiln = start_server("[checks]\nrepairs = 0", model_replies()).await;
    make_owner_an_administrator(&kiln).await;
    let project = kiln.public_project("vanilla").await;

    let mut routes = build_and_publish(&kiln, &project).await;
    add_other_runs(&kiln).await;
    let waiting_run = start_waiting_run(&kiln, &project).await;
    add_settings(&kiln, &project).await;
    let (_, share) = kiln
        .post(&format!("/projects/{project}/shares"), json!({}))
        .await;

    let mut recorded = json!({
        "token": kiln.token,
        "project": project,
        "share": secret(text(&share["url"])),
        "waiting": waiting_run,
    });
    routes.extend(api_routes(&kiln, &project, &waiting_run).await);
    for route in routes {
        recorded["answers"][&route] = fetch(&kiln, &kiln.token, &route).await;
    }
    recorded["channel"] = fill_channel(&kiln).await.into();

    kiln.home.run(&["backup", "backup.tar.gz"]).await.ok();
    signal(&kiln.server, Signal::TERM);
    kiln.server.wait().await.unwrap();
    let mirror = [
        "mirror",
        "--name",
        "Spooled",
        "--",
        "echo",
        "With no server",
    ];
    kiln.home.run(&mirror).await.ok();

    archive_home(&kiln.home, &folder.join("home.tar.gz"));
    std::fs::write(folder.join("answers.json"), format!("{recorded:#}\n")).unwrap();
}

/// Returns the replies for a good build, a broken one, and the tests of two keys.
fn model_replies() -> [Reply; 4] {
    let rules = file(
        "data.json",
        r#"{"tasks": {"read": "anyone", "write": "anyone"}}"#,
    );
    let good_page = file("index.html", "<!doctype html><h1>Un café</h1>\n");
    let broken_page = file(
        "index.html",
        "<!doctype html><script src=\"missing.js\"></script>\n",
    );

    [
        Reply::text(format!("Voilà.\n{rules}{good_page}")).thinking("Hm"),
        Reply::text(broken_page),
        Reply::text("OK"),
        Reply::text("OK"),
    ]
}

async fn make_owner_an_administrator(kiln: &Kiln) {
    kiln.home
        .run(&["user", "add", "owner@example.com", "--admin"])
        .await
        .ok();
    let mut set_password = kiln
        .home
        .command(&["user", "password", "owner@example.com"]);
    Home::finish(&mut set_password, PASSWORD).await.ok();
    kiln.owner().grant(5.0).await;
}

/// Gives the project two versions, a recording, a site and documents. Returns the routes that read
/// its builds.
async fn build_and_publish(kiln: &Kiln, project: &str) -> Vec<String> {
    let built = kiln
        .ask_with(project, json!({"content": "Un café", "images": [PNG]}))
        .await;
    let runs = kiln.get("/runs").await;
    let mut record = kiln.client(&["runs", "record", text(&runs["items"][0]["id"])]);
    let recording = record.output().await.unwrap().stdout;
    kiln.home
        .write("recording.jsonl", &String::from_utf8(recording).unwrap());

    kiln.save(project, "notes.txt", "Written by hand\n")
        .await
        .preview();
    let publish = kiln.api(Method::POST, &format!("/projects/{project}/publish"));
    kiln.finish(publish.json(&json!({"name": "cafe", "audience": "public"})))
        .await;

    let details = kiln.get(&format!("/projects/{project}")).await;
    let site = text(&details["siteUrl"]);
    for app in [built.preview(), site] {
        let task = json!({"title": "Moudre", "grams": 18.5, "tags": ["é"]});
        kiln.stranger(app).create("tasks", task).await;
    }

    vec![
        format!("{}/index.html", built.preview()),
        format!("{site}/notes.txt"),
        format!("{site}/_data/tasks?order=grams"),
        format!("/builds/{}/manifest", built.each("build", "buildId")[0]),
    ]
}

/// Adds a failed run in another project, and a mirrored journal.
async fn add_other_runs(kiln: &Kiln) {
    let project = kiln.project("vanilla").await;
    kiln.ask(&project).await.ended("failed", "checks_failed");

    let lines = include_str!("../../samples/journal.jsonl").lines();
    let entries: Vec<_> = lines.map(|line| line.parse().unwrap()).collect();
    kiln.journal(&entries).await;
}

async fn start_waiting_run(kiln: &Kiln, project: &str) -> String {
    let message = json!({"content": "More", "budgetUsd": 0.001});
    let (_, run) = kiln
        .post(&format!("/projects/{project}/messages"), message)
        .await;

    let mut stream = kiln.follow(text(&run["id"])).await;
    stream.until(|event| event["status"] == "waiting").await;
    text(&run["id"]).to_owned()
}

/// Adds one of each kind of sealed secret, and a domain.
async fn add_settings(kiln: &Kiln, project: &str) {
    let provider = format!("{}/v1", kiln.model.url);
    let model = json!({"provider": provider, "name": "added", "apiKey": "made-up"});
    let key = json!({"model": "added", "apiKey": "made-up"});
    let git_credential = json!({"url": "https://git.example.com", "token": "made-up"});
    let webhook = json!({"url": "http://127.0.0.1:9/", "events": ["run.cancelled"]});
    let domain = json!({"name": "cafe.example.com"});

    for (route, body) in [
        ("/models", model),
        ("/keys", key),
        ("/git/credentials", git_credential),
        ("/webhooks", webhook),
        (&format!("/projects/{project}/domains"), domain),
    ] {
        assert_eq!(kiln.post(route, body).await.0, 201, "{route}");
    }
}

/// Returns the API routes whose answers a later release must still give.
async fn api_routes(kiln: &Kiln, project: &str, waiting_run: &str) -> Vec<String> {
    let lists = [
        "/projects",
        "/users",
        "/keys",
        "/git/credentials",
        "/webhooks",
        "/credits/ledger",
    ];
    let mut routes = lists.map(String::from).to_vec();

    for part in [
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
    ] {
        routes.push(format!("/projects/{project}{part}"));
    }

    for run in kiln.get("/runs").await["items"].as_array().unwrap() {
        let id = text(&run["id"]);
        for part in ["events", "receipt", "transcript"] {
            routes.push(format!("/runs/{id}/{part}"));
        }

        // An active run has a fresh token in every answer.
        if id != waiting_run {
            routes.push(format!("/runs/{id}"));
        }
        if !run["projectId"].is_null() {
            routes.push(format!("/runs/{id}/changes"));
        }
    }

    routes
}

/// Publishes plain batches and a numbered one to the foreign channel, and returns its events.
async fn fill_channel(kiln: &Kiln) -> Vec<Value> {
    let rt = ChannelClient(kiln.address.clone());
    for n in 0..40 {
        let size = if n % 10 == 0 { 2 } else { 1 };
        let mut batch = rt.batch(CHANNEL, vec![json!({"type": "étape", "n": n}); size]);
        if n == 5 {
            batch = batch.header("producer-id", "p").header("producer-seq", 0);
        }
        assert_eq!(send_json(batch).await.0, 200);
    }

    rt.snapshot(CHANNEL).await
}

fn archive_home(home: &Home, path: &Path) {
    std::fs::remove_dir_all(home.path(DATA_FOLDER).join("nodes")).unwrap();

    let file = File::create(path).unwrap();
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::best()));
    archive.mode(tar::HeaderMode::Deterministic);
    archive
        .append_dir_all(".local", home.path(".local"))
        .unwrap();
    for name in ["backup.tar.gz", "recording.jsonl"] {
        archive
            .append_path_with_name(home.path(name), name)
            .unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap();
}
