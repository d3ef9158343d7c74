//! Storage that nothing refers to.

use sha2::{Digest, Sha256};

use crate::support::*;

async fn what_only_a_deleted_project_used_is_collected_and_all_else_stays(settings: &str) {
    let draft = Reply::text(file("draft.txt", "a kept draft") + &reading("index.html"));
    let replies = [
        page("Shared"),
        page("Doomed"),
        page("Later"),
        draft,
        Reply::error(400, "No"),
        Reply::text("<done/>"),
    ];

    let kiln = Kiln::with(
        &format!("{settings}\n[storage]\ncollect_seconds = 4"),
        replies,
    )
    .await;
    let doomed = kiln.project("vanilla").await;
    let kept = kiln.project("vanilla").await;
    kiln.ask(&doomed).await;
    let run = kiln.send(&doomed).await;
    kiln.follow(&run).await.log().await;
    let fork = kiln
        .cli(&format!("projects fork {doomed} --version 1 --json"))
        .await
        .json();
    kiln.open_preview(text(&fork["id"])).await;
    kiln.ask_with(&kept, json!({"content": "Go", "images": [PNG]}))
        .await;
    kiln.save(&kept, "long.txt", &"compressible ".repeat(500))
        .await;
    let site = kiln.site(&kept, "kept").await;
    kiln.ask(&kept).await.ended("failed", "model_error");

    let name = hex::encode(Sha256::digest("<!doctype html><h1>Doomed</h1>\n"));
    let stored = || {
        walkdir::WalkDir::new(kiln.home.path(""))
            .into_iter()
            .flatten()
            .any(|entry| entry.path().to_string_lossy().ends_with(&name[4..]))
    };
    assert!(stored());

    kiln.owner().delete(&format!("/projects/{doomed}")).await;
    assert_eq!(kiln.owner().get(&format!("/runs/{run}")).await.0, 404);

    until("it is collected", || {
        kiln.home.log().contains("collected unused files") && !stored()
    })
    .await;

    // Another server has nothing in memory.
    let mut kiln = kiln;
    kiln.replace(&[]).await;
    assert_has(&kiln.visit(text(&fork["previewUrl"])).await, "Shared");
    assert_has(
        &read(kiln.app(reqwest::Method::GET, &site, "/long.txt"))
            .await
            .1,
        "compressible",
    );

    kiln.export(&kept, "?format=git").await;
    kiln.ask(&kept).await.preview();
    assert_eq!(
        kiln.source(&kept, "draft.txt").await.unwrap(),
        "a kept draft"
    );
}

#[tokio::test]
async fn collecting_on_sqlite() {
    what_only_a_deleted_project_used_is_collected_and_all_else_stays("").await;
}

#[tokio::test]
async fn collecting_on_postgres() {
    let postgres = Postgres::start();
    what_only_a_deleted_project_used_is_collected_and_all_else_stays(&postgres.settings()).await;
}
