//! Visibility and share links. `api::routes` checks that every route respects them.

use futures_util::{SinkExt, StreamExt};
use reqwest::Method;
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

#[tokio::test]
async fn an_editor_builds_but_neither_shares_nor_deletes() {
    let kiln = Kiln::without_browser("", [page("Together")]).await;
    let owner = kiln.owner();
    let editor = kiln.member("editor@example.com").await;
    let project = owner.project().await;
    let path = format!("/projects/{project}");

    let output = kiln
        .cli(&format!("projects share {project} --members edit"))
        .await
        .ok();
    assert_has(&output.stdout, "Members  edit");

    let shared = editor.get("/projects?shared=true").await.1;
    assert_eq!(
        ["id", "access", "owner"].map(|field| each(&shared, field)),
        [[&*project], ["edit"], ["owner@example.com"]]
    );

    kiln.finish(editor.message(&project)).await.preview();
    assert_eq!(
        each(&owner.get("/runs?shared=true").await.1, "access"),
        ["owner"]
    );

    let change = json!({"name": "Mine", "visibility": "view"});
    assert_eq!(editor.patch(&path, change).await.0, 403);
    assert_eq!(
        editor.post(&format!("{path}/shares"), json!({})).await.0,
        403
    );
    assert_eq!(editor.delete(&path).await, 403);

    let (_, closed) = owner.patch(&path, json!({"visibility": "private"})).await;
    assert_eq!(closed["name"], "App");
    assert_eq!(editor.get(&path).await.0, 404);
    assert_eq!(send_json(editor.message(&project)).await.0, 404);
}

#[tokio::test]
async fn a_shared_run_shows_what_it_changed_and_nothing_else_of_its_project() {
    let kiln = Kiln::without_browser("", [page("Shown")]).await;
    let owner = kiln.owner();
    let member = kiln.member("a@example.com").await;
    let project = kiln.project("vanilla").await;
    kiln.save(&project, "notes.txt", "private").await;

    let build = kiln.ask(&project).await.each("build", "buildId")[0].to_owned();
    let runs = kiln.get("/runs").await;
    let [run, earlier] = each(&runs, "id")[..] else {
        panic!("expected two runs: {runs}")
    };

    let link = kiln
        .cli(&format!("runs share {run} --members view --link"))
        .await
        .ok()
        .stdout;
    let guest = kiln.with_token(secret(&link));
    assert_eq!(
        guest.get("/session").await.1["shared"],
        json!({"kind": "run", "id": run})
    );
    assert_eq!(each(&member.get("/runs?shared=true").await.1, "id"), [run]);

    for viewer in [&member, &guest] {
        for (path, status) in [
            (format!("/runs/{run}/events"), 200),
            (format!("/runs/{run}/files/index.html"), 200),
            (format!("/runs/{run}/files/notes.txt"), 404),
            (format!("/runs/{run}/recording"), 404),
            (format!("/runs/{earlier}"), 404),
            (format!("/builds/{build}/manifest"), 404),
            (format!("/projects/{project}"), 404),
        ] {
            assert_eq!(viewer.get(&path).await.0, status, "{path}");
        }
    }

    let by_query =
        || send_json(kiln.bare(Method::GET, &format!("/runs/{run}?share={}", secret(&link))));
    assert_eq!(by_query().await.1["access"], "view");
    assert!(!kiln.home.stored().contains(secret(&link)));

    owner.delete(&format!("/projects/{project}")).await;
    assert_eq!(by_query().await.0, 401);
}

#[tokio::test]
async fn taking_a_right_away_closes_the_streams_that_were_opened_with_it() {
    let kiln = Kiln::without_browser("", [page("Secret").held()]).await;
    let owner = kiln.owner();
    let member = kiln.member("a@example.com").await;
    let project = kiln.project("vanilla").await;
    let path = format!("/projects/{project}");

    let run = kiln.send(&project).await;
    owner.patch(&path, json!({"visibility": "view"})).await;
    let link = owner.post(&format!("{path}/shares"), json!({})).await.1;
    let token = owner.post("/tokens", json!({"name": "Lost"})).await.1;

    for (viewer, revocation) in [
        (
            kiln.with_token(secret(text(&link["url"]))),
            owner.api(Method::DELETE, &format!("/shares/{}", text(&link["id"]))),
        ),
        (
            kiln.with_token(text(&token["token"])),
            owner.api(Method::DELETE, &format!("/tokens/{}", text(&token["id"]))),
        ),
        (
            member,
            owner
                .api(Method::PATCH, &path)
                .json(&json!({"visibility": "private"})),
        ),
    ] {
        let events = viewer.api(Method::GET, &format!("/runs/{run}/events"));
        let mut stream = Stream::new(events.send().await.unwrap());
        stream.until(|event| event["type"] == "file").await;

        let mut socket = kiln
            .socket(&[(viewer.header.0, &viewer.header.1)])
            .await
            .unwrap();
        let follow = json!({"type": "follow", "run": run}).to_string();
        socket.send(Message::text(follow)).await.unwrap();
        assert_has(
            socket.next().await.unwrap().unwrap().to_text().unwrap(),
            "Build it",
        );

        revocation.send().await.unwrap().error_for_status().unwrap();
        let both_closed = futures_util::future::join(stream.rest(), socket.count());
        tokio::time::timeout(PATIENCE, both_closed).await.unwrap();
    }

    assert_eq!(kiln.get(&format!("/runs/{run}")).await["status"], "running");
}
