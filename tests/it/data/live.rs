//! Live changes to an app's data.

use futures_util::{StreamExt, stream};
use reqwest::Method;

use crate::support::*;

fn told(events: &[Value]) -> Vec<String> {
    events
        .iter()
        .map(|event| {
            format!(
                "{} {} {}",
                text(&event["collection"]),
                text(&event["change"]),
                event["document"]["n"]
            )
        })
        .collect()
}

#[tokio::test]
async fn rules_hold_on_live_changes_and_a_stream_resumes() {
    let kiln = Kiln::start([]).await;
    let (project, app) = kiln
        .ruled(json!({"form": {"write": "anyone"}, "notes": "creator", "wall": "anyone"}))
        .await;
    let maker = kiln.owner().enter(&app).await;
    let other = kiln.member("other@example.com").await.enter(&app).await;
    let stranger = kiln.stranger(&app);
    let past = maker.create("wall", json!({"n": 0})).await;
    let refused = stranger
        .request(Method::GET, "/_data/form")
        .header("accept", "text/event-stream");
    assert_eq!(refusal(refused).await.0, 401);

    let mut streams = [
        maker.follow("").await,
        other.follow("").await,
        stranger.follow("").await,
        maker.follow("wall").await,
    ];

    maker.create("notes", json!({"n": 1})).await;
    stranger.create("form", json!({"n": 2})).await;
    maker
        .send(&format!("PATCH wall/{past}"), json!({"n": 3}))
        .await;
    let all = ["notes created 1", "form created 2", "wall updated 3"];

    for (stream, from) in streams.iter_mut().zip([0, 1, 2, 2]) {
        stream.until(|event| event["collection"] == "wall").await;
        assert_eq!(told(&stream.events), all[from..]);
    }
    assert!(!streams[2].events[0].to_string().contains("example.com"));

    // What was deleted meanwhile is not sent again.
    maker.status(&format!("DELETE wall/{past}")).await;
    let resuming = other
        .request(Method::GET, "/_data/")
        .header("accept", "text/event-stream")
        .header("last-event-id", "1");
    let mut resumed = Stream::new(resuming.send().await.unwrap());
    resumed.until(|event| event["change"] == "deleted").await;
    assert_eq!(
        told(&resumed.events),
        ["form created 2", "wall updated null", "wall deleted null"]
    );

    // Rules and the audience hold from the moment that they change.
    let one = stranger.follow("wall").await;
    let mut every = stranger.follow("").await;
    kiln.save(&project, "data.json", r#"{"open": "anyone"}"#)
        .await
        .preview();
    maker.create("wall", json!({"n": 4})).await;
    kiln.owner()
        .delete(&format!("/projects/{project}/data/preview/open"))
        .await;
    every.until(|event| event["type"] == "reset").await;
    kiln.owner()
        .patch(
            &format!("/projects/{project}/audience"),
            json!({"preview": "members"}),
        )
        .await;

    maker.create("open", json!({"n": 5})).await;
    assert_eq!(
        (one.rest().await, every.rest().await),
        (
            vec![],
            vec![json!({"type": "reset", "collection": "open", "seq": 7})]
        )
    );
}

#[tokio::test]
async fn a_change_on_one_node_reaches_a_reader_on_another() {
    let postgres = Postgres::start();
    let kiln = Kiln::with(
        &format!(
            "{}public_url = 'http://localhost:7700'",
            postgres.settings()
        ),
        [],
    )
    .await;
    let writer = kiln.owner().enter(&kiln.ruled(json!({})).await.1).await;
    let (_node, address) = kiln
        .home
        .serve(
            &mut kiln
                .home
                .command(&["serve", "--role", "api", "--listen", "127.0.0.1:0"]),
        )
        .await;
    let mut stream = writer.through(&address).follow("tasks").await;
    writer.create("tasks", json!({"n": 1})).await;
    stream.until(|event| event["document"]["n"] == 1).await;
}

#[tokio::test]
async fn a_reader_whose_place_is_no_longer_in_the_log_is_told_to_start_over() {
    let kiln = Kiln::start([]).await;
    let (project, app) = kiln.ruled(json!({"a": "anyone"})).await;
    let clear = format!(
        "http://{}/api/v1/projects/{project}/data/preview/b",
        kiln.address
    );
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let clearing = stream::iter(0..10_100).for_each_concurrent(64, async |_| {
        assert_eq!(
            client
                .delete(&clear)
                .bearer_auth(&kiln.token)
                .send()
                .await
                .unwrap()
                .status(),
            204
        );
    });

    clearing.await;
    let visitor = kiln.stranger(&app);
    visitor.create("a", json!({})).await;

    for (after, first) in [
        (99, ("reset", 100)),
        (100, ("document", 10_101)),
        (20_000, ("reset", 10_101)),
    ] {
        let mut stream = visitor.follow(&format!("a?after={after}")).await;
        stream.until(|_| true).await;
        assert_eq!(
            (
                text(&stream.events[0]["type"]),
                stream.events[0]["seq"].as_i64().unwrap()
            ),
            first
        );
    }
}
