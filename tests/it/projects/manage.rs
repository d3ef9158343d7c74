//! Finding, renaming, picturing and deleting projects, and a run's place in the queue.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn a_project_has_a_thumbnail_and_can_be_renamed_searched_and_deleted_in_mid_run() {
    let kiln = Kiln::start([page("Needle"), page("Never").held()]).await;
    let project = kiln.project("vanilla").await;
    let _other = kiln.project("vanilla").await;
    let route = format!("/projects/{project}");

    let log = kiln.ask(&project).await;

    let (_, renamed) = kiln
        .owner()
        .patch(&route, json!({"name": " Tip\ncalculator"}))
        .await;
    assert_eq!(
        each(&kiln.get("/projects?q=tip+CALC").await, "id"),
        [&project]
    );

    let thumbnail = text(&renamed["thumbnailUrl"])
        .strip_prefix("/api/v1")
        .unwrap();
    let picture = kiln.api(Method::GET, thumbnail).send().await.unwrap();
    assert_eq!(picture.headers()["content-type"], "image/jpeg");
    assert!(picture.bytes().await.unwrap().starts_with(b"\xff\xd8"));

    let found = json!({
        "items": [{"path": "index.html", "line": 1, "text": "<!doctype html><h1>Needle</h1>"}],
        "omitted": 0,
    });
    assert_eq!(kiln.get(&format!("{route}/search?q=needle")).await, found);

    let mut stream = kiln.follow(&kiln.send(&project).await).await;
    stream.until(|event| event["type"] == "file").await;
    assert_eq!(kiln.owner().delete(&route).await, 204);

    stream.rest().await;
    until("the provider's connection closes", || {
        kiln.model.open_streams() == 0
    })
    .await;
    assert_eq!(refusal(kiln.api(Method::GET, &route)).await.0, 404);
    assert_eq!(kiln.get("/runs").await["items"], json!([]));

    let preview = kiln
        .app(Method::GET, log.preview(), "/")
        .send()
        .await
        .unwrap();
    assert_eq!(preview.status(), 404);
}

#[tokio::test]
async fn a_save_is_not_capped_and_has_its_place_in_a_queue_of_its_own() {
    let kiln = Kiln::custom("", [], |serve| {
        serve.args(["--role", "api"]);
    })
    .await;

    for _ in 0..2 {
        kiln.send(&kiln.project("vanilla").await).await;
    }

    for place in 1..=2 {
        let save = kiln.api(
            Method::PUT,
            &format!("/projects/{}/files/a.txt", kiln.project("vanilla").await),
        );
        assert_eq!(send_json(save).await.1["queuePosition"], place);
    }
}
