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

async fn describe(request: Request) -> impl IntoResponse {
    let (asked, body) = request.into_parts();
    let headers: serde_json::Map<_, _> = asked
        .headers
        .iter()
        .map(|(name, value)| {
            (
                name.to_string(),
                String::from_utf8_lossy(value.as_bytes()).into(),
            )
        })
        .collect();

    let body =
        String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
    let set = [
        ("set-cookie", "a=1"),
        ("set-cookie", "b=2"),
        ("connection", "x-hop"),
        ("x-hop", "1"),
        ("x-kept", "1"),
    ];

    let told = json!({"method": asked.method.as_str(), "uri": asked.uri.to_string(), "headers": headers, "body": body});
    (
        StatusCode::IM_A_TEAPOT,
        axum::response::AppendHeaders(set),
        Json(told),
    )
}

/// `/go/STATUS?LOCATION` redirects, and any path that is not named here describes its request.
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

async fn before(application: Router, settings: &str) -> (Edge, String) {
    let origin = host(application).await;
    (
        Edge::start(settings, &["--origin", &format!("http://{origin}")]).await,
        origin,
    )
}

/// The whole answer to a request that no client library would send as it is.
async fn raw(edge: &Edge, request: &str) -> String {
    let mut socket = tokio::net::TcpStream::connect(&edge.rt.0).await.unwrap();
    let mut answer = String::new();
    socket
        .write_all(request.replace('\n', "\r\n").as_bytes())
        .await
        .unwrap();
    socket.read_to_string(&mut answer).await.unwrap();

    answer
}

#[tokio::test]
async fn any_method_path_and_body_pass_with_their_end_to_end_headers() {
    let (edge, origin) = before(application(), "").await;
    for method in [
        "GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND",
    ] {
        let (status, told) = answer(
            http()
                .request(method.parse().unwrap(), edge.rt.url("/a"))
                .body("é"),
        )
        .await;
        assert_eq!(
            (status, &told["method"], &told["body"]),
            (418, &json!(method), &json!("é"))
        );
    }

    let request = "GET http://elsewhere.test//a/../%2e%00?q='%20' HTTP/1.1\nHost: app.example\nAuthorization: Bearer x\n\
        Connection: close, X-Private\nX-Private: 1\nKeep-Alive: 5\nProxy-Authorization: y\nX-Forwarded-For: 192.0.2.1\n\n";
    let answered = raw(&edge, request).await;
    let (head, body) = answered.split_once("\r\n\r\n").unwrap();
    let headers = json!({"host": origin, "authorization": "Bearer x", "x-forwarded-for": "127.0.0.1",
        "x-forwarded-host": "app.example", "x-forwarded-proto": "http"});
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

    assert_has(
        &raw(
            &edge,
            "GET /packed HTTP/1.1\nHost: a\nConnection: close\n\n",
        )
        .await,
        "not really gzip",
    );
    assert_has(
        &raw(
            &edge,
            "HEAD /packed HTTP/1.1\nHost: a\nConnection: close\n\n",
        )
        .await,
        "content-length: 15",
    );

    let chunked =
        "GET /a HTTP/1.1\nHost: a\nConnection: close\nTransfer-Encoding: chunked\n\n2\nhi\n0\n\n";
    assert_has(&raw(&edge, chunked).await, r#""body":"hi""#);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_origin_that_answers_early_and_hangs_up_is_heard() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let edge = Edge::start(
        "",
        &[
            "--origin",
            &format!("http://{}", listener.local_addr().unwrap()),
        ],
    )
    .await;

    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            socket.read_exact(&mut [0; 4]).await.unwrap();
            socket
                .write_all(
                    b"HTTP/1.1 413 Too Large\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                )
                .await
                .unwrap();
        }
    });

    let upload = format!(
        "POST / HTTP/1.1\nHost: a\nContent-Length: {}\n\n{}",
        8 << 20,
        "x".repeat(8 << 20)
    );
    for _ in 0..10 {
        assert_has(
            &raw(
                &edge,
                &upload.replace("Host: a", "Host: a\nConnection: close"),
            )
            .await,
            " 413 ",
        );
    }
    assert!(
        !raw(&edge, "HEAD / HTTP/1.1\nHost: a\nConnection: close\n\n")
            .await
            .contains("content-length")
    );
}

#[tokio::test]
async fn rt_and_llm_are_kept_and_a_dead_origin_is_502() {
    let (edge, _) = before(application(), "").await;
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
            answer(http().get(edge.rt.url(path))).await.0,
            status,
            "{path}"
        );
    }

    let orphan = Edge::start("[edge]\norigin = 'http://127.0.0.1:1'", &[]).await;
    assert_eq!(
        refusal(http().get(orphan.rt.url("/"))).await,
        (502, "bad_gateway".into())
    );
    assert_eq!(
        orphan
            .home
            .run(&["edge", "--origin", "http://127.0.0.1:1/path"])
            .await
            .code,
        2
    );
}

#[tokio::test]
async fn bodies_and_upgrades_flow_both_ways_as_the_bytes_come() {
    let (edge, _) = before(application(), "").await;
    let (say, said) = tokio::sync::mpsc::channel::<Result<Bytes, String>>(1);
    let body = reqwest::Body::wrap_stream(tokio_stream::wrappers::ReceiverStream::new(said));
    let talk = async {
        let mut echo = http()
            .post(edge.rt.url("/echo"))
            .body(body)
            .send()
            .await
            .unwrap();
        for word in ["one", "two"] {
            say.send(Ok(word.into())).await.unwrap();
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
    let (edge, origin) = before(
        application(),
        &format!("[edge]\nredirect_hosts = ['{listed}']"),
    )
    .await;
    let ask = |method: Method, path: &str| {
        let request = http()
            .request(method, edge.rt.url(path))
            .bearer_auth("x")
            .header("x-api-key", "y");
        request.header("cookie", "session=old; theme=dárk".as_bytes())
    };

    for status in [301, 302, 303, 307, 308] {
        let path = format!("/go/{status}?../end");
        assert_eq!(answer(ask(Method::GET, &path)).await.1["uri"], "/end");
        assert_eq!(answer(ask(Method::HEAD, &path)).await.0, 418);

        for method in [Method::POST, Method::DELETE] {
            assert_eq!(
                refusal(ask(method, &path)).await,
                (502, "origin_redirected".into())
            );
        }
    }

    for method in [Method::GET, Method::PUT] {
        assert_eq!(answer(ask(method, "/go/304?/end")).await.0, 304);
    }

    for itself in [&origin, &edge.rt.0] {
        let response = ask(Method::GET, &format!("/go/302?http://{itself}/end"))
            .send()
            .await
            .unwrap();
        assert_eq!(
            Vec::from_iter(response.headers().get_all("set-cookie")),
            ["session=new; Path=/", "a=1", "b=2"]
        );

        let told = &response.json::<Value>().await.unwrap()["headers"];
        assert_eq!(
            [&told["host"], &told["cookie"], &told["authorization"]],
            [&*origin, "theme=dárk; session=new", "Bearer x"]
        );
    }

    let response = ask(Method::GET, &format!("/go/302?http://{listed}/end"))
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

    assert_eq!(
        answer(ask(Method::GET, &format!("{}/end", "/go/302?".repeat(5))))
            .await
            .0,
        418
    );
    for path in [
        format!("/go/302?http://{unlisted}/"),
        format!("/go/302?//{origin}@{unlisted}/"),
        "/go/302?file:///x".into(),
        "/loop".into(),
    ] {
        assert_eq!(
            refusal(ask(Method::GET, &path)).await,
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

    let (edge, _) = before(
        Router::new()
            .route(ASSOCIATION, any(file))
            .route("/moved", any(moved)),
        "",
    )
    .await;
    for (origin_says, body) in [
        (404, "{}"),
        (308, r#"{"applinks":{}}"#),
        (503, r#"{"applinks":{}}"#),
        (429, r#"{"applinks":{}}"#),
        (200, r#"{"applinks":{}}"#),
        (404, "{}"),
    ] {
        status.store(origin_says, Ordering::SeqCst);
        let response = http()
            .get(edge.rt.url(ASSOCIATION))
            .header("if-none-match", "*")
            .send()
            .await
            .unwrap();

        let headers = ["content-type", "cache-control"]
            .map(|name| response.headers()[name].to_str().unwrap());
        assert_eq!(
            (response.status().as_u16(), headers),
            (200, ["application/json", "public, max-age=300"])
        );
        assert_eq!(response.text().await.unwrap(), body);
    }
}
