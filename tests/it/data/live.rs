//! Live changes to an app's data.

use futures_util::{StreamExt, stream};
use reqwest::Method;

use crate::support::*;

/// Describes each change as its collection, its kind and its document's `n`.
fn describe(events: &[Value]) -> Vec<String> {
    let describe_one = |event: &Value| {
        let collection = text(&event["collection"]);
        let change = text(&event["change"]);
        format!("{collection} {change} {}", event["document"]["n"])
    };
    events.iter().map(describe_one).collect()
}

#[tokio::test]
async fn rules_hold_on_live_changes_and_a_stream_resumes() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln
        .project_with_rules(
            json!({"form": {"write": "anyone"}, "notes": "creator", "wall": "anyone"}),
        )
        .await;
    let author = kiln.owner().enter(&app).await;
    let other = kiln.member("other@example.com").await.enter(&app).await;
    let stranger = kiln.stranger(&app);
    let earlier_id = author.create("wall", json!({"n": 0})).await;
    let refused = stranger
        .request(Method::GET, "/_data/form")
        .header("accept", "text/event-stream");
    assert_eq!(refusal(refused).await.0, 401);

    let mut streams = [
        author.follow("").await,
        other.follow("").await,
        stranger.follow("").await,
        author.follow("wall").await,
    ];

    author.create("notes", json!({"n": 1})).await;
    stranger.create("form", json!({"n": 2})).await;
    author
        .send(&format!("PATCH wall/{earlier_id}"), json!({"n": 3}))
        .await;
    let changes = ["notes created 1", "form created 2", "wall updated 3"];

    for (stream, first_visible) in streams.iter_mut().zip([0, 1, 2, 2]) {
        stream.until(|event| event["collection"] == "wall").await;
        assert_eq!(describe(&stream.events), changes[first_visible..]);
    }
    assert!(!streams[2].events[0].to_string().contains("example.com"));

    // What was deleted meanwhile is not sent again.
    author.status(&format!("DELETE wall/{earlier_id}")).await;
    let resuming = other
        .request(Method::GET, "/_data/")
        .header("accept", "text/event-stream")
        .header("last-event-id", "1");
    let mut resumed = Stream::new(resuming.send().await.unwrap());
    resumed.until(|event| event["change"] == "deleted").await;
    assert_eq!(
        describe(&resumed.events),
        ["form created 2", "wall updated null", "wall deleted null"]
    );

    // Rules and the audience hold from the moment that they change.
    let wall_stream = stranger.follow("wall").await;
    let mut all_stream = stranger.follow("").await;
    kiln.save(&project, "data.json", r#"{"open": "anyone"}"#)
        .await
        .preview();
    author.create("wall", json!({"n": 4})).await;
    kiln.owner()
        .delete(&format!("/projects/{project}/data/preview/open"))
        .await;
    all_stream
        .until(|event| event["collection"] == "open")
        .await;
    kiln.owner()
        .patch(
            &format!("/projects/{project}/audience"),
            json!({"preview": "members"}),
        )
        .await;

    author.create("open", json!({"n": 5})).await;
    assert!(wall_stream.rest().await.is_empty());
    let new_rules = json!({"type": "reset", "seq": 5});
    let emptied = json!({"type": "reset", "collection": "open", "seq": 7});
    assert_eq!(all_stream.rest().await, [new_rules, emptied]);
}

#[tokio::test]
async fn a_change_on_one_node_reaches_a_reader_on_another() {
    let postgres = Postgres::start();
    let settings = postgres.settings() + "public_url = 'http://localhost:7700'";
    let kiln = Kiln::without_browser(&settings, []).await;
    let (_, app) = kiln.project_with_rules(json!({})).await;
    let writer = kiln.owner().enter(&app).await;

    let args = ["serve", "--role", "api", "--listen", "127.0.0.1:0"];
    let (_node, address) = kiln.home.serve(&mut kiln.home.command(&args)).await;

    let mut stream = writer.through(&address).follow("tasks").await;
    writer.create("tasks", json!({"n": 1})).await;
    stream.until(|event| event["document"]["n"] == 1).await;
}

#[tokio::test]
async fn a_reader_whose_place_is_no_longer_in_the_log_is_told_to_start_over() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln.project_with_rules(json!({"a": "anyone"})).await;
    let clear_url = format!(
        "http://{}/api/v1/projects/{project}/data/preview/b",
        kiln.address
    );
    let client = reqwest::Client::builder().no_proxy().build().unwrap();

    // Each of these is one event, and the log keeps the last 10,000.
    stream::iter(0..10_100)
        .for_each_concurrent(64, async |_| {
            let request = client.delete(&clear_url).bearer_auth(&kiln.token);
            assert_eq!(request.send().await.unwrap().status(), 204);
        })
        .await;
    let visitor = kiln.stranger(&app);
    visitor.create("a", json!({})).await;

    for (after, kind, seq) in [
        (99, "reset", 100),
        (100, "document", 10_101),
        (20_000, "reset", 10_101),
    ] {
        let mut stream = visitor.follow(&format!("a?after={after}")).await;
        stream.until(|_| true).await;
        assert_eq!(stream.events[0]["type"], kind);
        assert_eq!(stream.events[0]["seq"], seq);
    }
}
