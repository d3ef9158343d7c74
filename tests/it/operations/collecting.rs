//! The collection of stored files that nothing refers to.

use reqwest::Method;
use sha2::{Digest, Sha256};

use crate::support::*;

/// Returns whether a file with this content is in storage, or has been set aside there.
fn is_stored(home: &Home, content: &str) -> bool {
    let digest = hex::encode(Sha256::digest(content));
    let mut entries = walkdir::WalkDir::new(home.path("")).into_iter().flatten();
    entries.any(|entry| entry.path().to_string_lossy().ends_with(&digest[4..]))
}

/// Checks that what only a deleted project used is collected, and that all else stays.
async fn check_collecting(settings: &str) {
    let draft = Reply::text(file("draft.txt", "a kept draft") + &reading("index.html"));
    let replies = [
        page("Shared"),
        page("Doomed"),
        page("Later"),
        draft,
        Reply::error(400, "No"),
        Reply::text("<done/>"),
    ];
    let settings = format!("{settings}\n[storage]\ncollect_seconds = 4");
    let mut kiln = Kiln::with(&settings, replies).await;

    // The project that will be deleted shares its first version with a fork.
    let doomed = kiln.project("vanilla").await;
    kiln.ask(&doomed).await;
    let run = kiln.send(&doomed).await;
    kiln.follow(&run).await.log().await;
    let fork = kiln
        .cli(&format!("projects fork {doomed} --version 1 --json"))
        .await
        .json();
    kiln.open_preview(text(&fork["id"])).await;

    // Another project has an image, a compressed file, a site and a kept draft.
    let kept = kiln.project("vanilla").await;
    let files = [json!({"name": "note.txt", "data": "YXR0YWNoZWQ="})];
    kiln.ask_with(
        &kept,
        json!({"content": "Go", "images": [PNG], "files": files}),
    )
    .await;
    let attaching_run = kiln.get("/runs").await["items"][0]["id"].clone();
    kiln.save(&kept, "long.txt", &"compressible ".repeat(500))
        .await;
    let site = kiln.site(&kept, "kept").await;
    kiln.ask(&kept).await.ended("failed", "model_error");

    let doomed_page = "<!doctype html><h1>Doomed</h1>\n";
    assert!(is_stored(&kiln.home, doomed_page));

    kiln.owner().delete(&format!("/projects/{doomed}")).await;
    assert_eq!(kiln.owner().get(&format!("/runs/{run}")).await.0, 404);

    until("it is collected", || {
        kiln.home.log().contains("collected unused files") && !is_stored(&kiln.home, doomed_page)
    })
    .await;

    // A new server has nothing cached, so all that follows comes from storage.
    kiln.replace(&[]).await;
    assert_has(&kiln.visit(text(&fork["previewUrl"])).await, "Shared");
    let (_, site_file) = read(kiln.app(Method::GET, &site, "/long.txt")).await;
    assert_has(&site_file, "compressible");

    let attachment = format!("/runs/{}/attachments/1", text(&attaching_run));
    assert_eq!(read(kiln.api(Method::GET, &attachment)).await.1, "attached");

    kiln.export(&kept, "?format=git").await;
    kiln.ask(&kept).await.preview();
    let draft = kiln.source(&kept, "draft.txt").await;
    assert_eq!(draft.unwrap(), "a kept draft");
}

#[tokio::test]
async fn collecting_on_sqlite() {
    check_collecting("").await;
}

#[tokio::test]
async fn collecting_on_postgres() {
    let postgres = Postgres::start();
    check_collecting(&postgres.settings()).await;
}

#[tokio::test]
async fn an_apps_file_is_collected_only_when_nothing_refers_to_it() {
    let kiln = Kiln::without_browser("[storage]\ncollect_seconds = 1", []).await;
    let rule = json!({"fields": {"scan": "file?"}});
    let (project, app) = kiln
        .project_with_rules(json!({"live": rule, "emptied": rule}))
        .await;
    let data = format!("/projects/{project}/data/preview");
    let visitor = kiln.owner().enter(&app).await;
    let attach = async |collection, content: &'static str| {
        let scan = visitor.upload("scan.txt", content).await;
        (
            visitor.create(collection, json!({"scan": scan})).await,
            scan,
        )
    };

    let (first, shared) = attach("live", "In two documents").await;
    let second = visitor.create("live", json!({"scan": shared})).await;
    let (emptied, _) = attach("emptied", "Can be brought back").await;
    let (replaced, _) = attach("live", "Replaced").await;
    let waiting = visitor.upload("scan.txt", "Not attached yet").await;
    assert!(is_stored(&kiln.home, "Replaced"));

    visitor.status(&format!("DELETE live/{first}")).await;
    kiln.owner().delete(&format!("{data}/emptied")).await;
    visitor
        .send(&format!("PATCH live/{replaced}"), json!({"scan": null}))
        .await;
    until("it is collected", || {
        kiln.home.log().contains("collected unused files") && !is_stored(&kiln.home, "Replaced")
    })
    .await;

    let change = kiln.get(&data).await["undoable"][0]["id"].clone();
    let undo = format!("{data}/emptied/changes/{}/undo", text(&change));
    kiln.owner().post(&undo, json!({})).await;
    let late = visitor.create("live", json!({"scan": waiting})).await;

    for (path, content) in [
        (format!("live/{second}"), "In two documents"),
        (format!("emptied/{emptied}"), "Can be brought back"),
        (format!("live/{late}"), "Not attached yet"),
    ] {
        let request = visitor.request(Method::GET, &format!("/_data/{path}/scan"));
        assert_eq!(read(request).await.1, content);
    }
}
