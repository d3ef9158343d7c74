//! The WebSocket that follows many runs.

use futures_util::{SinkExt, StreamExt};

use crate::support::*;

async fn send_message(socket: &mut Socket, request: Value) {
    socket.send(request.to_string().into()).await.unwrap();
}

async fn next_message(socket: &mut Socket) -> Value {
    let message = tokio::time::timeout(PATIENCE, socket.next())
        .await
        .unwrap()
        .unwrap()
        .unwrap();
    serde_json::from_str(message.to_text().unwrap()).unwrap()
}

#[tokio::test]
async fn one_socket_carries_an_ended_run_from_a_cursor_and_a_live_one_to_its_end() {
    let kiln = Kiln::without_browser("", [page("Old"), page("New").held()]).await;
    let project = kiln.project("vanilla").await;
    let old = kiln.send(&project).await;
    let old_log = kiln.follow(&old).await.log().await;
    let new = kiln.send(&project).await;

    let mut socket = kiln
        .socket(&[("authorization", &format!("Bearer {}", kiln.token))])
        .await
        .unwrap();
    send_message(&mut socket, json!({"type": "follow", "run": new})).await;
    send_message(
        &mut socket,
        json!({"type": "follow", "run": old, "after": 4}),
    )
    .await;

    let mut old_events = Vec::new();
    let mut new_events = Vec::new();
    let mut ended = Vec::new();
    while ended.len() < 2 {
        let message = next_message(&mut socket).await;
        if message["type"] == "end" {
            ended.push(text(&message["run"]).to_owned());
            kiln.model.release();
        }

        let events = message["events"].as_array().cloned().unwrap_or_default();
        if message["run"] == new {
            new_events.extend(events);
        } else {
            old_events.extend(events);
        }
    }

    assert_eq!(old_events, old_log.0[4..]);
    assert_eq!(new_events, kiln.follow(&new).await.log().await.0);
    assert_eq!(ended, [old, new]);
}

#[tokio::test]
async fn anothers_run_is_not_found_and_nonsense_closes_the_socket() {
    let kiln = Kiln::without_browser("", [page("Private")]).await;
    let run = kiln.send(&kiln.project("vanilla").await).await;
    let other = kiln
        .home
        .run(&["user", "add", "other@example.com"])
        .await
        .ok()
        .stdout;

    let mut socket = kiln
        .socket(&[("authorization", &format!("Bearer {}", other.trim()))])
        .await
        .unwrap();
    send_message(&mut socket, json!({"type": "follow", "run": run})).await;
    assert_eq!(
        next_message(&mut socket).await,
        json!({"type": "refused", "run": run, "code": "not_found"})
    );

    send_message(&mut socket, json!("nonsense")).await;
    assert!(socket.next().await.unwrap().unwrap().is_close());
}
