//! Runs as UI message streams, read by Vercel's AI SDK itself.

use reqwest::Method;

use crate::support::*;

/// Returns the parts of a UI message that have this type.
fn parts<'a>(message: &'a Value, kind: &str) -> Vec<&'a Value> {
    message["parts"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|part| part["type"] == kind)
        .collect()
}

/// Returns the text of a UI message.
fn message_text(message: &Value) -> String {
    parts(message, "text")
        .iter()
        .map(|part| text(&part["text"]))
        .collect::<String>()
        .trim()
        .to_owned()
}

#[tokio::test]
async fn use_chat_sends_shows_resumes_and_reports_a_failure() {
    let changing = format!(
        "Changing it.\n{}",
        file("index.html", "<!doctype html><h1>Two</h1>\n")
    );
    let first = Reply::text(format!("Let me look.\n{}", reading("index.html"))).thinking("Hm");
    let replies = [
        first,
        page("One"),
        Reply::text(changing).held(),
        Reply::error(400, "No such model"),
    ];
    let kiln = Kiln::without_browser("", replies).await;
    let project = kiln.project("vanilla").await;
    let api = format!("http://{}/api/v1/projects/{project}/chat", kiln.address);
    let args = [
        &api[..],
        &kiln.token,
        &format!("data:image/png;base64,{PNG}"),
    ];
    let mut client = Script::start(&mut outside_client(&kiln.home, "chat.mjs", &args));

    let built = client.next().await;
    let message = &built["messages"][1];
    let run = kiln.get("/runs").await["items"]
        .as_array()
        .unwrap()
        .last()
        .cloned();
    assert_eq!(text(&built["status"]), "ready");
    assert_eq!(message["id"], run.unwrap()["id"]);
    assert_eq!(message_text(message), "Let me look.");
    assert_eq!(text(&parts(message, "reasoning")[0]["text"]), "Hm");

    let tool = parts(message, "dynamic-tool")[0];
    assert_eq!(text(&tool["toolName"]), "read");
    assert_eq!(text(&tool["state"]), "output-available");
    assert_eq!(
        parts(message, "data-file")[0]["data"],
        json!({"path": "index.html", "state": "written"})
    );

    let preview = text(&parts(message, "data-build")[0]["data"]["previewUrl"]);
    assert_has(&kiln.model.sent(0), PNG);

    assert_eq!(client.next().await["status"], "streaming");
    assert_has(&kiln.visit(preview).await, "One");

    kiln.model.release();
    let resumed = client.next().await;
    let message = &resumed["messages"][3];
    assert_eq!(message_text(message), "Changing it.");
    assert_eq!(parts(message, "data-build")[0]["data"]["version"], 2);

    let failed = client.next().await;
    assert_eq!(text(&failed["status"]), "error");
    assert_eq!(failed["messages"].as_array().unwrap().len(), 6);
    assert_has(text(&failed["error"]), "No such model");
    assert_eq!(kiln.model.calls(), 4);
}

#[tokio::test]
async fn a_cancelled_run_aborts_its_stream_and_a_chat_with_nothing_to_ask_starts_none() {
    let kiln = Kiln::without_browser("", [page("Never").held()]).await;
    let project = kiln.project("vanilla").await;

    for messages in [
        json!([]),
        json!([{"role": "user", "parts": []}]),
        json!([{"role": "user", "content": "Hi"}]),
    ] {
        let (status, body) = kiln
            .post(
                &format!("/projects/{project}/chat"),
                json!({"messages": messages}),
            )
            .await;
        assert_eq!(status, 400);
        assert_eq!(text(&body["error"]["code"]), "invalid_request");
    }

    let run = kiln.send(&project).await;
    let live = kiln
        .api(Method::GET, &format!("/projects/{project}/chat/any/stream"))
        .send()
        .await
        .unwrap();
    assert_eq!(live.headers()["x-vercel-ai-ui-message-stream"], "v1");

    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    let live = live.text().await.unwrap();
    assert!(
        live.ends_with("data: {\"type\":\"abort\"}\n\ndata: [DONE]\n\n"),
        "{live}"
    );

    let (_, replayed) = read(kiln.api(Method::GET, &format!("/runs/{run}/chat"))).await;
    assert_eq!(replayed, live);
}
