//! One member's builds cannot keep another's from running.

use crate::support::*;

#[tokio::test]
async fn a_save_is_built_while_another_members_hanging_builds_have_every_slot() {
    // The hanging builds outlast the test.
    let kiln = Kiln::without_browser(
        "[worker]\nbuilds = 1\nconcurrency = 4\n[sandbox]\nbuild_seconds = 3000",
        [],
    )
    .await;
    let script = "node -e \"console.log('hanging'); setInterval(() => {}, 1000)\"";
    let hanging = json!({"scripts": {"build": script}});
    let mut runs = Vec::new();

    for _ in 0..5 {
        let archive = zipped([("package.json", hanging.to_string())]);
        let (_, started) = send_json(kiln.importing(archive)).await;
        runs.push(text(&started["run"]["id"]).to_owned());
    }

    let is_hanging =
        |event: &Value| event["type"] == "log" && text(&event["text"]).contains("hanging\n");
    let streams = runs
        .iter()
        .map(|run| Box::pin(async { kiln.follow(run).await.until(is_hanging).await }));
    futures_util::future::select_all(streams).await;

    let other = kiln.member("other@example.com").await;
    let project = other.project().await;
    let saving = other.api(
        reqwest::Method::PUT,
        &format!("/projects/{project}/files/index.html"),
    );
    kiln.finish(saving.body("<!doctype html><h1>Saved</h1>"))
        .await
        .preview();

    let statuses = kiln.get("/runs").await;
    assert_eq!(
        each(&statuses, "status"),
        ["queued", "queued", "queued", "running", "running"]
    );
}
