//! What the API refuses, and in which form.

use reqwest::{Method, RequestBuilder};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

/// Posts a body, and asserts the status and the code of the error.
async fn assert_refused(kiln: &Kiln, path: &str, body: impl ToString, status: u16, code: &str) {
    let request = kiln.api(Method::POST, path).body(body.to_string());
    assert_eq!(refusal(request).await, (status, code.into()), "{path}");
}

/// Sends a request that must succeed, and returns the id in its response.
async fn created_id(request: RequestBuilder) -> Value {
    let response = request.send().await.unwrap().error_for_status().unwrap();
    response.json::<Value>().await.unwrap()["id"].clone()
}

#[tokio::test]
async fn bad_input_is_refused_with_a_code_and_starts_nothing() {
    let kiln = Kiln::start([]).await;
    let project = format!("/projects/{}", kiln.project("vanilla").await);

    let long_text = "x".repeat(100 * 1024 + 1);
    let svg_called_png = "data:image/png;base64,PHN2Zz48L3N2Zz4gICAgICAgICA=";
    let large_image = "AAAA".repeat((5 << 20) / 3 + 1);
    let with_images = |images: &[&str]| json!({"content": "x", "images": images});
    for (message, status, code) in [
        (json!({"content": 4}), 400, "invalid_request"),
        (json!({"content": " \n"}), 400, "invalid_request"),
        (json!({"content": long_text}), 413, "too_large"),
        (
            json!({"content": "x", "model": "other"}),
            400,
            "unknown_model",
        ),
        (
            json!({"content": "x", "budgetUsd": 0}),
            400,
            "invalid_request",
        ),
        (with_images(&[PNG; 4]), 400, "invalid_request"),
        (with_images(&[svg_called_png]), 400, "bad_image"),
        (
            with_images(&["https://example.com/a.png"]),
            400,
            "bad_image",
        ),
        (with_images(&[&large_image]), 413, "too_large"),
    ] {
        assert_refused(&kiln, &format!("{project}/messages"), message, status, code).await;
    }

    for (route, body, status, code) in [
        ("draft/show", "", 409, "no_draft"),
        ("builds", "", 409, "no_version"),
        ("replays", "hello", 400, "bad_recording"),
    ] {
        assert_refused(&kiln, &format!("{project}/{route}"), body, status, code).await;
    }

    let long_name = json!({"name": "x".repeat(101)}).to_string();
    for (path, body, status, code) in [
        ("/projects", "{", 400, "invalid_request"),
        (
            "/projects",
            r#"{"template": "cobol"}"#,
            400,
            "unknown_template",
        ),
        ("/projects", &long_name, 400, "invalid_request"),
        ("/enhance", r#"{"content": " "}"#, 400, "invalid_request"),
        ("/projects/%00/messages", "{}", 400, "invalid_request"),
        ("/models", r#"{"provider": "ollama"}"#, 403, "forbidden"),
        ("/runs", "{}", 400, "invalid_request"),
        ("/quota", "{}", 405, "method_not_allowed"),
        ("/nothing", "{}", 404, "not_found"),
    ] {
        assert_refused(&kiln, path, body, status, code).await;
    }

    assert_eq!(kiln.get("/runs").await["items"], json!([]));
    assert_eq!(kiln.model.calls(), 0);
}

#[tokio::test]
async fn a_bad_value_names_its_field() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();
    let messages = format!("/projects/{}/messages", kiln.project("vanilla").await);

    for (path, body, field) in [
        (&*messages, json!({}), "content"),
        (&messages, json!({"content": " "}), "content"),
        (
            &messages,
            json!({"content": "x", "newConversation": "yes"}),
            "newConversation",
        ),
        (
            &messages,
            json!({"content": "x", "images": [PNG, "AAAA"]}),
            "images[1]",
        ),
        (&messages, json!({"content": "x", "model": "none"}), "model"),
        ("/projects", json!({"template": "cobol"}), "template"),
        ("/tokens", json!({"name": "x", "scope": "root"}), "scope"),
        ("/tokens", json!({"name": "\0"}), "name"),
        (
            "/account/password",
            json!({"password": "short"}),
            "password",
        ),
    ] {
        let (status, response) = owner.post(path, body).await;
        assert_eq!(status, 400, "{response}");
        assert_eq!(response["error"]["field"], field, "{response}");
    }

    let (_, response) = owner.get("/runs?status=asleep").await;
    assert_eq!(response["error"]["field"], "status");
}

#[tokio::test]
async fn a_json_body_may_have_a_mebibyte_at_most() {
    let kiln = Kiln::start([]).await;
    let messages = format!("/projects/{}/messages", kiln.project("vanilla").await);
    let body = json!({"content": "x", "padding": "x".repeat(1 << 20)});

    for path in ["/projects", &messages] {
        assert_refused(&kiln, path, &body, 413, "too_large").await;
    }
}

#[tokio::test]
async fn a_body_that_breaks_off_is_told_from_one_that_is_too_large() {
    let kiln = Kiln::start([]).await;
    let too_large = format!("100001\r\n{}\r\n0\r\n\r\n", " ".repeat(0x10_0001));

    for (chunks, status, words) in [
        ("2\r\n{}\r\nno length\r\n", 400, "broke off"),
        (&too_large, 413, "too_large"),
    ] {
        let request = format!(
            "POST /api/v1/projects HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\
             Transfer-Encoding: chunked\r\nAuthorization: Bearer {}\r\n\r\n{chunks}",
            kiln.token
        );
        let mut socket = TcpStream::connect(&kiln.address).await.unwrap();
        socket.write_all(request.as_bytes()).await.unwrap();

        let mut response = String::new();
        socket.read_to_string(&mut response).await.unwrap();
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")),
            "{response}"
        );
        assert_has(&response, words);
    }
}

#[tokio::test]
async fn a_busy_project_and_a_full_user_are_refused_but_a_repeated_request_is_not() {
    let kiln = Kiln::start([page("A").held(), page("B").held()]).await;
    let first = kiln.project("vanilla").await;
    let second = kiln.project("vanilla").await;
    let third = kiln.project("vanilla").await;
    let message = |project: &str, key: &str| {
        kiln.api(Method::POST, &format!("/projects/{project}/messages"))
            .header("idempotency-key", key)
            .json(&json!({"content": "Go"}))
    };

    let run = created_id(message(&first, "1")).await;
    assert_eq!(created_id(message(&first, "1")).await, run);
    assert_eq!(
        refusal(message(&second, "1")).await,
        (422, "idempotency_key_reused".into())
    );
    assert_eq!(
        refusal(message(&first, "2")).await,
        (409, "project_busy".into())
    );

    kiln.send(&second).await;
    assert_eq!(
        refusal(message(&third, "3")).await,
        (429, "active_runs_per_user".into())
    );

    let create_project = || {
        kiln.api(Method::POST, "/projects")
            .header("idempotency-key", "1")
    };
    let project = created_id(create_project()).await;
    assert_eq!(created_id(create_project()).await, project);
}

#[tokio::test]
async fn lists_page_newest_first() {
    let kiln = Kiln::start([]).await;
    let mut newest_first = Vec::new();
    for _ in 0..52 {
        newest_first.insert(0, kiln.project("vanilla").await);
    }

    let first_page = kiln.get("/projects").await;
    let cursor = text(&first_page["next"]);
    let second_page = kiln.get(&format!("/projects?cursor={cursor}")).await;

    let listed = [each(&first_page, "id"), each(&second_page, "id")].concat();
    assert_eq!(listed, newest_first);
    assert_eq!(second_page["next"], Value::Null);
}
