//! What is refused, and in which form.

use reqwest::Method;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

#[tokio::test]
async fn bad_input_is_refused_with_a_code_and_starts_nothing() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;
    let messages = format!("/projects/{project}/messages");
    let replays = format!("/projects/{project}/replays");

    for (path, body, status, code) in [
        ("/projects", "{".to_owned(), 400, "invalid_request"),
        ("/projects", json!({"template": "cobol"}).to_string(), 400, "unknown_template"),
        ("/projects", json!({"name": "x".repeat(101)}).to_string(), 400, "invalid_request"),
        (&messages, json!({"content": 4}).to_string(), 400, "invalid_request"),
        (&messages, json!({"content": " \n"}).to_string(), 400, "invalid_request"),
        (&messages, json!({"content": "x".repeat(100 * 1024 + 1)}).to_string(), 413, "too_large"),
        (&messages, json!({"content": "x", "model": "other"}).to_string(), 400, "unknown_model"),
        (&messages, json!({"content": "x", "budgetUsd": 0}).to_string(), 400, "invalid_request"),
        (&messages, json!({"content": "x", "images": [PNG, PNG, PNG, PNG]}).to_string(), 400, "invalid_request"),
        (
            &messages,
            json!({"content": "x", "images": ["data:image/png;base64,PHN2Zz48L3N2Zz4gICAgICAgICA="]}).to_string(),
            400,
            "bad_image",
        ),
        (&messages, json!({"content": "x", "images": ["https://example.com/a.png"]}).to_string(), 400, "bad_image"),
        (
            &messages,
            json!({"content": "x", "images": ["AAAA".repeat((5 << 20) / 3 + 1)]}).to_string(),
            413,
            "too_large",
        ),
        (&format!("/projects/{project}/draft/show"), String::new(), 409, "no_draft"),
        (&format!("/projects/{project}/builds"), String::new(), 409, "no_version"),
        ("/enhance", json!({"content": " "}).to_string(), 400, "invalid_request"),
        (&replays, "hello".to_owned(), 400, "bad_recording"),
        ("/projects/%00/messages", "{}".to_owned(), 400, "invalid_request"),
        ("/models", json!({"provider": "ollama"}).to_string(), 403, "forbidden"),
        ("/runs", "{}".to_owned(), 400, "invalid_request"),
        ("/quota", "{}".to_owned(), 405, "method_not_allowed"),
        ("/nothing", "{}".to_owned(), 404, "not_found"),
    ] {
        assert_eq!(refusal(kiln.api(Method::POST, path).body(body)).await, (status, code.into()), "{path}");
    }
    assert_eq!(
        (&kiln.get("/runs").await["items"], kiln.model.calls()),
        (&json!([]), 0)
    );
}

#[tokio::test]
async fn a_body_that_breaks_off_is_told_from_one_that_is_too_large() {
    let kiln = Kiln::start([]).await;
    let large = format!("100001\r\n{}\r\n0\r\n\r\n", " ".repeat(0x10_0001));

    for (chunks, status, words) in [
        ("2\r\n{}\r\nno length\r\n", 400, "broke off"),
        (&large, 413, "too_large"),
    ] {
        let head = "POST /api/v1/projects HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked";
        let mut socket = tokio::net::TcpStream::connect(&kiln.address).await.unwrap();
        let mut answer = String::new();
        let request = format!(
            "{head}\r\nAuthorization: Bearer {}\r\n\r\n{chunks}",
            kiln.token
        );
        socket.write_all(request.as_bytes()).await.unwrap();
        socket.read_to_string(&mut answer).await.unwrap();
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(words),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn a_busy_project_and_a_full_user_are_refused_but_a_repeated_request_is_not() {
    let kiln = Kiln::start([page("A").held(), page("B").held()]).await;
    let [a, b, c] = [
        kiln.project("vanilla").await,
        kiln.project("vanilla").await,
        kiln.project("vanilla").await,
    ];
    let message = |project: &str, key: &str| {
        kiln.api(Method::POST, &format!("/projects/{project}/messages"))
            .header("idempotency-key", key)
            .json(&json!({"content": "Go"}))
    };

    let id = async |request: reqwest::RequestBuilder| {
        request
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .json::<Value>()
            .await
            .unwrap()["id"]
            .clone()
    };
    assert_eq!(id(message(&a, "1")).await, id(message(&a, "1")).await);
    assert_eq!(
        refusal(message(&b, "1")).await,
        (422, "idempotency_key_reused".into())
    );
    assert_eq!(
        refusal(message(&a, "2")).await,
        (409, "project_busy".into())
    );

    kiln.send(&b).await;
    assert_eq!(
        refusal(message(&c, "3")).await,
        (429, "active_runs_per_user".into())
    );

    let create = || {
        kiln.api(Method::POST, "/projects")
            .header("idempotency-key", "1")
    };
    assert_eq!(id(create()).await, id(create()).await);
}

#[tokio::test]
async fn lists_page_newest_first() {
    let kiln = Kiln::start([]).await;
    let mut made = Vec::new();

    for _ in 0..52 {
        made.insert(0, kiln.project("vanilla").await);
    }

    let first = kiln.get("/projects").await;
    let second = kiln
        .get(&format!("/projects?cursor={}", text(&first["next"])))
        .await;
    let listed: Vec<_> = [&first, &second]
        .iter()
        .flat_map(|page| page["items"].as_array().unwrap())
        .map(|project| text(&project["id"]))
        .collect();
    assert_eq!(
        (listed, &second["next"]),
        (made.iter().map(String::as_str).collect(), &Value::Null)
    );
}
