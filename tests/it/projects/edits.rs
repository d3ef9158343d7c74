//! Files saved by hand.

use reqwest::Method;

use crate::support::*;

/// Returns a request that saves a file.
fn put(kiln: &Kiln, project: &str, path: &str, content: &str) -> reqwest::RequestBuilder {
    kiln.api(Method::PUT, &format!("/projects/{project}/files/{path}"))
        .body(content.to_owned())
}

#[tokio::test]
async fn a_save_is_a_version_with_a_diff_and_saving_over_a_newer_one_is_a_conflict() {
    let kiln = Kiln::without_browser("", [page("One")]).await;
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await;
    let request = kiln.api(
        Method::GET,
        &format!("/projects/{project}/files/index.html"),
    );
    let tag = request.send().await.unwrap().headers()["etag"].clone();

    let save_request = || {
        put(&kiln, &project, "index.html", "```\r\n&lt;mine&gt;\r\n```")
            .header("if-match", &tag)
            .header("idempotency-key", "1")
    };
    let log = kiln.finish(save_request()).await;
    assert_eq!(
        kiln.visit(log.preview()).await,
        "```\r\n&lt;mine&gt;\r\n```",
        "no rule changes what a person typed"
    );
    assert_eq!(kiln.finish(save_request()).await.0, log.0);

    let stale = || put(&kiln, &project, "index.html", "stale");
    for request in [
        stale().header("if-match", &tag),
        stale()
            .header("if-match", &tag)
            .header("idempotency-key", "2"),
        stale().header("if-none-match", "*"),
    ] {
        assert_eq!(refusal(request).await, (412, "stale".into()));
    }

    assert_eq!(
        refusal(put(&kiln, &project, "index.html/x", "")).await.0,
        400
    );

    let runs = kiln.get("/runs?kind=edit").await;
    assert_eq!(each(&runs, "name"), ["Edited index.html"]);
    assert_eq!(kiln.model.calls(), 1);

    let run = each(&runs, "id")[0];
    assert_eq!(
        each(&kiln.get(&format!("/runs/{run}/changes")).await, "path"),
        ["index.html"]
    );

    let before = kiln
        .api(
            Method::GET,
            &format!("/runs/{run}/files/index.html?side=before"),
        )
        .send()
        .await
        .unwrap();
    assert_has(&before.text().await.unwrap(), "One");
}

#[tokio::test]
async fn a_save_that_does_not_build_is_still_a_version_and_the_preview_stays() {
    let kiln = Kiln::without_browser("", []).await;
    let project = kiln.public_project("vite-react").await;
    let source = "export default () =>\n  <h1>Good</h1>";
    let good = kiln.save(&project, "src/App.tsx", source).await;

    let bad = kiln
        .save(&project, "src/App.tsx", "export default <")
        .await
        .ended("failed", "checks_failed");
    assert_has(bad.error(), "saved as version 2");

    let state = kiln.get(&format!("/projects/{project}")).await;
    assert_eq!(state["version"], 2);
    assert_eq!(state["previewVersion"], 1);
    assert_has(
        &render(good.preview()).await,
        "<h1 data-kiln-source=\"src/App.tsx:2\">Good",
    );

    assert_eq!(
        refusal(put(&kiln, &project, "vite.config.ts", "")).await,
        (403, "protected_file".into())
    );

    kiln.save(&project, "package.json", "{")
        .await
        .ended("failed", "edit_refused");
}

#[tokio::test]
async fn a_kept_draft_is_carried_over_a_save_of_another_file() {
    let unfinished = Reply::text(file("a.txt", "draft") + "<read path=\"a.txt\"/>");
    let kiln = Kiln::without_browser(
        "",
        [unfinished, Reply::error(400, "No"), Reply::text("<done/>")],
    )
    .await;
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await.ended("failed", "model_error");
    kiln.save(&project, "b.txt", "mine")
        .await
        .ended("succeeded", "built");
    assert_eq!(kiln.source(&project, "a.txt").await, None);

    kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(kiln.source(&project, "a.txt").await.unwrap(), "draft");
    assert_eq!(kiln.source(&project, "b.txt").await.unwrap(), "mine");
}
