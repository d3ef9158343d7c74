//! Nothing that a person or a failed run wrote is thrown away unasked.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;

use crate::support::*;

/// Returns a page whose heading and footer are far enough apart to be merged separately.
fn page_with(first: &str, last: &str) -> String {
    format!(
        "<!doctype html>\n\
         <h1>{first}</h1>\n\
         <p>One</p>\n\
         <p>Two</p>\n\
         <p>Three</p>\n\
         <footer>{last}</footer>\n"
    )
}

/// Starts a server with a project whose kept draft has changed the heading of index.html.
async fn with_draft(later_replies: impl IntoIterator<Item = Reply>) -> (Kiln, String) {
    let unfinished = file("index.html", &page_with("Draft", "Old")) + &reading("index.html");
    let kiln =
        Kiln::without_browser("", [Reply::text(unfinished), Reply::error(400, "No more")]).await;
    kiln.model.add(later_replies);

    let project = kiln.project("vanilla").await;
    kiln.save(&project, "index.html", &page_with("Old", "Old"))
        .await
        .preview();
    kiln.ask(&project).await.ended("failed", "model_error");

    (kiln, project)
}

#[tokio::test]
async fn a_save_by_hand_is_merged_into_the_kept_draft() {
    let (kiln, project) = with_draft([]).await;
    let saved = kiln
        .save(&project, "index.html", &page_with("Old", "By hand"))
        .await;
    assert_eq!(saved.codes(), [""; 0]);

    kiln.finish(kiln.api(Method::POST, &format!("/projects/{project}/draft/show")))
        .await
        .preview();
    assert_eq!(
        kiln.source(&project, "index.html").await.unwrap(),
        page_with("Draft", "By hand")
    );
}

#[tokio::test]
async fn a_draft_keeps_both_sides_of_a_conflict_and_is_not_previewed_until_it_is_resolved() {
    let resolved = Reply::text(file("index.html", &page_with("Both", "Old")));
    let (kiln, project) = with_draft([Reply::text("<done/>"), resolved]).await;
    let saved = kiln
        .save(&project, "index.html", &page_with("By hand", "Old"))
        .await;
    assert_eq!(saved.problem("merge_conflict")["path"], "index.html");
    assert_eq!(
        kiln.source(&project, "index.html").await.unwrap(),
        page_with("By hand", "Old")
    );

    let log = kiln.ask(&project).await;
    assert_eq!(log.problem("merge_conflict")["severity"], "error");
    assert_has(&kiln.model.last_message(2), "<h1>By hand</h1>");
    assert_has(&kiln.model.last_message(2), "<h1>Draft</h1>");
    assert_has(&kiln.visit(log.preview()).await, "<h1>Both</h1>");
}

#[tokio::test]
async fn text_does_not_replace_a_picture() {
    let pictures_as_text = file("banner.png", "A sunny banner")
        + &file("banner.png", &format!("data:image/png;base64,{PNG}"))
        + &file("logo.svg", "A logo");
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::text(pictures_as_text),
            page("Done"),
            Reply::text("<done/>"),
            Reply::text("<done/>"),
        ],
    )
    .await;

    let project = kiln.project("vanilla").await;
    let route = format!("/projects/{project}/files/banner.png");
    let picture = BASE64_STANDARD.decode(PNG).unwrap();
    kiln.finish(kiln.api(Method::PUT, &route).body(picture.clone()))
        .await
        .preview();

    let log = kiln.ask(&project).await;

    assert_eq!(log.codes(), ["binary_file"; 3]);
    assert_has(&kiln.model.last_message(1), "The file is unchanged");
    assert_has(&kiln.visit(log.preview()).await, "Done");

    let response = kiln.api(Method::GET, &route).send().await.unwrap();
    assert_eq!(response.bytes().await.unwrap(), picture);
}

#[tokio::test]
async fn what_a_person_writes_in_package_json_is_kept_also_after_the_agent_rewrites_it() {
    let rewritten = file(
        "package.json",
        r#"{"name": "renamed", "scripts": {"build": "other"}}"#,
    );
    let kiln =
        Kiln::without_browser("", [Reply::text(rewritten + &app("", "<h1>Hello</h1>"))]).await;
    let project = kiln.project("vite-react").await;
    let source = async || kiln.source(&project, "package.json").await.unwrap();
    let mut manifest: Value = source().await.parse().unwrap();
    manifest["scripts"]["lint"] = "eslint .".into();
    manifest["license"] = "MIT".into();
    let by_hand = format!("{manifest:#}\n").replace("  ", "\t");

    kiln.save(&project, "package.json", &by_hand)
        .await
        .preview();
    assert_eq!(source().await, by_hand);

    kiln.ask(&project).await.preview();
    let after: Value = source().await.parse().unwrap();
    assert_eq!(after["scripts"], manifest["scripts"]);
    assert_eq!(after["license"], manifest["license"]);
}

#[tokio::test]
async fn the_cap_on_files_stops_the_stream_of_a_reply() {
    let flood: String = (0..5000)
        .map(|number| file(&format!("{number}.txt"), "x"))
        .collect();
    let kiln =
        Kiln::without_browser("[limits]\nfile_calls_per_run = 20", [Reply::text(flood)]).await;

    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("failed", "tool_limit");

    assert!(log.0.len() < 200, "{} events", log.0.len());
}
