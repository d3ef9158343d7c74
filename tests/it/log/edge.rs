//! The edge in front of another application.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use axum::body::{Body, Bytes};
use axum::extract::{Request, WebSocketUpgrade};
use axum::http::{Method, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::any;
use axum::{Json, Router};
use futures_util::SinkExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

const ASSOCIATION: &str = "/.well-known/apple-app-site-association";

/// Responds with status 418 and a description of the request.
async fn describe(request: Request) -> impl IntoResponse {
    let (parts, body) = request.into_parts();
    let mut headers = serde_json::Map::new();
    for (name, value) in &parts.headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        headers.insert(name.to_string(), value.into());
    }

    let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let body = String::from_utf8(bytes.into()).unwrap();
    let response_headers = [
        ("set-cookie", "a=1"),
        ("set-cookie", "b=2"),
        ("connection", "x-hop"),
        ("x-hop", "1"),
        ("x-kept", "1"),
    ];

    let described = json!({
        "method": parts.method.as_str(),
        "uri": parts.uri.to_string(),
        "headers": headers,
        "body": body,
    });
    (
        StatusCode::IM_A_TEAPOT,
        axum::response::AppendHeaders(response_headers),
        Json(described),
    )
}

/// Returns the application behind the edge. `/go/STATUS?LOCATION` redirects, and any path that is
/// not named here describes its request.
fn application() -> Router {
    let go = async |axum::extract::Path(status): axum::extract::Path<u16>, uri: Uri| {
        let headers = [
            ("location", uri.query().unwrap().to_owned()),
            ("set-cookie", "session=new; Path=/".to_owned()),
        ];
        (StatusCode::from_u16(status).unwrap(), headers)
    };

    let socket = async |upgrade: WebSocketUpgrade| {
        upgrade.protocols(["chat"]).on_upgrade(async |mut socket| {
            while let Some(Ok(message)) = socket.recv().await {
                socket.send(message).await.ok();
            }
        })
    };

    Router::new()
        .route("/go/{status}", any(go))
        .route("/loop", any(async || axum::response::Redirect::to("/loop")))
        .route("/echo", any(async |body: Body| body))
        .route("/socket", any(socket))
        .route(
            "/packed",
            any(async || ([("content-encoding", "gzip")], "not really gzip")),
        )
        .fallback(describe)
}

/// Starts an edge in front of the application. Also returns the application's address.
async fn start_edge(application: Router, settings: &str) -> (Edge, String) {
    let origin = host(application).await;
    (
        Edge::start(settings, &["--origin", &format!("http://{origin}")]).await,
        origin,
    )
}

/// Sends a request exactly as written, which no client library would, and returns the whole
/// response.
async fn send_raw(edge: &Edge, request: &str) -> String {
    let mut socket = tokio::net::TcpStream::connect(&edge.rt.0).await.unwrap();
    let request = request.replace('\n', "\r\n");
    socket.write_all(request.as_bytes()).await.unwrap();

    let mut response = String::new();
    socket.read_to_string(&mut response).await.unwrap();
    response
}

#[tokio::test]
async fn any_method_path_and_body_pass_with_their_end_to_end_headers() {
    let (edge, origin) = start_edge(application(), "").await;
    for method in [
        "GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND",
    ] {
        let (status, described) = send_json(
            http()
                .request(method.parse().unwrap(), edge.rt.url("/a"))
                .body("é"),
        )
        .await;
        assert_eq!(status, 418);
        assert_eq!(described["method"], json!(method));
        assert_eq!(described["body"], "é");
    }

    let request = "GET http://elsewhere.test//a/../%2e%00?q='%20' HTTP/1.1\n\
                   Host: app.example\n\
                   Authorization: Bearer x\n\
                   Connection: close, X-Private\n\
                   X-Private: 1\n\
                   Keep-Alive: 5\n\
                   Proxy-Authorization: y\n\
                   X-Forwarded-For: 192.0.2.1\n\n";
    let response = send_raw(&edge, request).await;

    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    let headers = json!({
        "host": origin,
        "authorization": "Bearer x",
        "x-forwarded-for": "127.0.0.1",
        "x-forwarded-host": "app.example",
        "x-forwarded-proto": "http",
    });
    assert_eq!(
        body.parse::<Value>().unwrap(),
        json!({"method": "GET", "uri": "//a/../%2e%00?q='%20'", "headers": headers, "body": ""})
    );

    let mut names: Vec<_> = head
        .lines()
        .skip(1)
        .map(|line| line.split(':').next().unwrap())
        .collect();
    names.sort();
    assert_eq!(
        names,
        [
            "connection",
            "content-length",
            "content-type",
            "date",
            "set-cookie",
            "set-cookie",
            "x-kept"
        ]
    );

    let get = "GET /packed HTTP/1.1\nHost: a\nConnection: close\n\n";
    assert_has(&send_raw(&edge, get).await, "not really gzip");

    let head = "HEAD /packed HTTP/1.1\nHost: a\nConnection: close\n\n";
    assert_has(&send_raw(&edge, head).await, "content-length: 15");

    let chunked =
        "GET /a HTTP/1.1\nHost: a\nConnection: close\nTransfer-Encoding: chunked\n\n2\nhi\n0\n\n";
    assert_has(&send_raw(&edge, chunked).await, r#""body":"hi""#);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_early_response_arrives_although_the_origin_then_disconnects() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let edge = Edge::start("", &["--origin", &origin]).await;

    tokio::spawn(async move {
        let response = b"HTTP/1.1 413 Too Large\r\nConnection: close\r\n\
                         Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n";
        while let Ok((mut socket, _)) = listener.accept().await {
            socket.read_exact(&mut [0; 4]).await.unwrap();
            socket.write_all(response).await.unwrap();
        }
    });

    let upload = format!(
        "POST / HTTP/1.1\nHost: a\nConnection: close\nContent-Length: {}\n\n{}",
        8 << 20,
        "x".repeat(8 << 20)
    );
    for _ in 0..10 {
        assert_has(&send_raw(&edge, &upload).await, " 413 ");
    }

    let response = send_raw(&edge, "HEAD / HTTP/1.1\nHost: a\nConnection: close\n\n").await;
    assert!(!response.contains("content-length"));
}

#[tokio::test]
async fn rt_and_llm_are_kept_and_a_dead_origin_is_502() {
    let (edge, _) = start_edge(application(), "").await;
    for (path, status) in [
        ("/rt/health", 200),
        ("/rt", 404),
        ("/rt/x", 404),
        ("/llm", 404),
        ("/llm/a", 404),
        ("/rtx", 418),
        ("/healthz", 418),
        ("/a/rt", 418),
    ] {
        assert_eq!(
            send_json(http().get(edge.rt.url(path))).await.0,
            status,
            "{path}"
        );
    }

    let orphan = Edge::start("[edge]\norigin = 'http://127.0.0.1:1'", &[]).await;
    assert_eq!(
        refusal(http().get(orphan.rt.url("/"))).await,
        (502, "bad_gateway".into())
    );

    let args = ["edge", "--origin", "http://127.0.0.1:1/path"];
    assert_eq!(orphan.home.run(&args).await.code, 2);
}

#[tokio::test]
async fn bodies_and_upgrades_flow_both_ways_as_the_bytes_come() {
    let (edge, _) = start_edge(application(), "").await;
    let (sender, chunks) = tokio::sync::mpsc::channel::<Result<Bytes, String>>(1);
    let body = reqwest::Body::wrap_stream(tokio_stream::wrappers::ReceiverStream::new(chunks));
    let talk = async {
        let mut echo = http()
            .post(edge.rt.url("/echo"))
            .body(body)
            .send()
            .await
            .unwrap();
        for word in ["one", "two"] {
            sender.send(Ok(word.into())).await.unwrap();
            assert_eq!(echo.chunk().await.unwrap().unwrap(), word);
        }
    };

    tokio::time::timeout(PATIENCE, talk).await.unwrap();

    for path in ["/socket", "/go/302?/socket"] {
        let url = format!("ws://{}{path}", edge.rt.0);
        let mut socket = Watcher(
            connect(&url, &[("sec-websocket-protocol", "chat")])
                .await
                .unwrap(),
        );
        socket.0.send("hello".into()).await.unwrap();
        assert_eq!(socket.text().await.unwrap(), "hello");
    }
}

#[tokio::test]
async fn redirects_are_followed_for_reads_and_only_to_the_origin_or_a_listed_host() {
    let listed = host(application()).await;
    let unlisted = host(application()).await;
    let (edge, origin) = start_edge(
        application(),
        &format!("[edge]\nredirect_hosts = ['{listed}']"),
    )
    .await;
    let request_to = |method: Method, path: &str| {
        let request = http()
            .request(method, edge.rt.url(path))
            .bearer_auth("x")
            .header("x-api-key", "y");
        request.header("cookie", "session=old; theme=dárk".as_bytes())
    };

    for status in [301, 302, 303, 307, 308] {
        let path = format!("/go/{status}?../end");
        assert_eq!(
            send_json(request_to(Method::GET, &path)).await.1["uri"],
            "/end"
        );
        assert_eq!(send_json(request_to(Method::HEAD, &path)).await.0, 418);

        for method in [Method::POST, Method::DELETE] {
            assert_eq!(
                refusal(request_to(method, &path)).await,
                (502, "origin_redirected".into())
            );
        }
    }

    for method in [Method::GET, Method::PUT] {
        assert_eq!(send_json(request_to(method, "/go/304?/end")).await.0, 304);
    }

    for itself in [&origin, &edge.rt.0] {
        let response = request_to(Method::GET, &format!("/go/302?http://{itself}/end"))
            .send()
            .await
            .unwrap();
        assert_eq!(
            Vec::from_iter(response.headers().get_all("set-cookie")),
            ["session=new; Path=/", "a=1", "b=2"]
        );

        let described = &response.json::<Value>().await.unwrap()["headers"];
        assert_eq!(
            [
                &described["host"],
                &described["cookie"],
                &described["authorization"]
            ],
            [&*origin, "theme=dárk; session=new", "Bearer x"]
        );
    }

    let response = request_to(Method::GET, &format!("/go/302?http://{listed}/end"))
        .send()
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(response.headers().get_all("set-cookie")),
        ["session=new; Path=/"]
    );
    assert_eq!(
        response.json::<Value>().await.unwrap()["headers"],
        json!({"host": listed, "accept": "*/*", "accept-encoding": "gzip"})
    );

    let five_hops = format!("{}/end", "/go/302?".repeat(5));
    assert_eq!(send_json(request_to(Method::GET, &five_hops)).await.0, 418);

    for path in [
        format!("/go/302?http://{unlisted}/"),
        format!("/go/302?//{origin}@{unlisted}/"),
        "/go/302?file:///x".into(),
        "/loop".into(),
    ] {
        assert_eq!(
            refusal(request_to(Method::GET, &path)).await,
            (502, "origin_redirected".into()),
            "{path}"
        );
    }
}

#[tokio::test]
async fn the_apple_association_is_always_json_with_status_200() {
    let status = Arc::new(AtomicU16::new(0));
    let shown = status.clone();
    let file = async move || {
        (
            StatusCode::from_u16(shown.load(Ordering::SeqCst)).unwrap(),
            [("location", "/moved")],
            "<h1>Not here</h1>",
        )
    };

    let moved = async || {
        (
            [
                ("content-type", "application/octet-stream"),
                ("cache-control", "no-store"),
            ],
            r#"{"applinks":{}}"#,
        )
    };

    let (edge, _) = start_edge(
        Router::new()
            .route(ASSOCIATION, any(file))
            .route("/moved", any(moved)),
        "",
    )
    .await;
    for (origin_status, body) in [
        (404, "{}"),
        (308, r#"{"applinks":{}}"#),
        (503, r#"{"applinks":{}}"#),
        (429, r#"{"applinks":{}}"#),
        (200, r#"{"applinks":{}}"#),
        (404, "{}"),
    ] {
        status.store(origin_status, Ordering::SeqCst);
        let response = http()
            .get(edge.rt.url(ASSOCIATION))
            .header("if-none-match", "*")
            .send()
            .await
            .unwrap();

        let headers = ["content-type", "cache-control"]
            .map(|name| response.headers()[name].to_str().unwrap());
        assert_eq!(response.status().as_u16(), 200);
        assert_eq!(headers, ["application/json", "public, max-age=300"]);
        assert_eq!(response.text().await.unwrap(), body);
    }
}
