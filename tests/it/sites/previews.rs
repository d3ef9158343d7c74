//! Apps on their own hosts.

use reqwest::Method;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

/// The tag that the server adds to each page of a preview.
const BRIDGE: &str = "<script src=\"/__appkiln/bridge.js\"></script>";

/// Starts a server with a public preview in which each file holds its own path, and returns the
/// server, the project and the preview's address. The next message changes `script.js`.
async fn start_preview() -> (Kiln, String, String) {
    let paths = [
        "index.html",
        "docs/index.html",
        "about.html",
        "script.js",
        "data.json",
        "mod.mjs",
        ".env",
    ];
    let files: String = paths.iter().map(|path| file(path, path)).collect();
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::text(files),
            Reply::text(file("script.js", "changed")),
        ],
    )
    .await;
    let project = kiln.public_project("vanilla").await;
    let url = kiln.ask(&project).await.preview().to_owned();

    (kiln, project, url)
}

#[tokio::test]
async fn files_have_their_types_and_routes_get_the_index_but_a_missing_script_does_not() {
    let (kiln, project, url) = start_preview().await;

    // These are saved by hand, because a model's text is not accepted for such files.
    for path in ["a b/é.svg", "app.wasm"] {
        kiln.save(&project, path, path).await.preview();
    }

    let page = "text/html,*/*";
    let any = "*/*";
    let html = "text/html; charset=utf-8";

    for (path, accept, found) in [
        ("/", any, Some(("index.html", html))),
        (
            "/script.js?v=2",
            any,
            Some(("script.js", "text/javascript; charset=utf-8")),
        ),
        (
            "/mod.mjs",
            any,
            Some(("mod.mjs", "text/javascript; charset=utf-8")),
        ),
        (
            "/a%20b/%C3%A9.svg",
            any,
            Some(("a b/é.svg", "image/svg+xml")),
        ),
        ("/data.json", any, Some(("data.json", "application/json"))),
        ("/app.wasm", any, Some(("app.wasm", "application/wasm"))),
        ("/docs/", page, Some(("docs/index.html", html))),
        ("/about", page, Some(("about.html", html))),
        ("/users/42/", any, Some(("index.html", html))),
        ("/topics/node.js", page, Some(("index.html", html))),
        ("/api/v1/projects", any, Some(("index.html", html))),
        ("/.env", any, Some(("index.html", html))),
        ("/missing.js", any, None),
        ("/assets/gone", any, None),
        ("/assets/42", page, Some(("index.html", html))),
    ] {
        let response = kiln
            .app(Method::GET, &url, path)
            .header("accept", accept)
            .send()
            .await
            .unwrap();
        let status = response.status();
        let headers = response.headers().clone();
        assert_eq!(headers["x-content-type-options"], "nosniff");

        let content_type = headers["content-type"].to_str().unwrap();
        if let Some((expected_body, expected_type)) = found {
            let body = response.text().await.unwrap().replace(BRIDGE, "");
            assert_eq!(body, expected_body, "{path}");
            assert_eq!(content_type, expected_type, "{path}");
        } else {
            assert_eq!(status, 404, "{path}");
            assert_eq!(content_type, "text/plain; charset=utf-8", "{path}");
        }
    }

    let folder = kiln
        .app(Method::GET, &url, "//docs?x=1")
        .send()
        .await
        .unwrap();
    assert_eq!(location(&folder), "./docs/?x=1");

    let post = kiln.app(Method::POST, &url, "/").send().await.unwrap();
    assert_eq!(post.status(), 405);

    let head = kiln
        .app(Method::HEAD, &url.to_uppercase(), "/")
        .send()
        .await
        .unwrap();
    assert_eq!(head.headers()["content-length"], "10");
}

#[tokio::test]
async fn a_returning_visitor_gets_304_until_the_file_changes() {
    let (kiln, project, url) = start_preview().await;

    let first = kiln
        .app(Method::GET, &url, "/script.js")
        .send()
        .await
        .unwrap();
    assert_eq!(first.headers()["cache-control"], "no-cache");

    let again = || {
        kiln.app(Method::GET, &url, "/script.js")
            .header("if-none-match", &first.headers()["etag"])
            .send()
    };
    assert_eq!(again().await.unwrap().status(), 304);

    kiln.ask(&project).await;
    assert_eq!(again().await.unwrap().text().await.unwrap(), "changed");
}

#[tokio::test]
async fn a_name_owes_nothing_to_an_id_and_no_other_host_or_path_reaches_the_app() {
    let (kiln, project, url) = start_preview().await;
    let port = kiln.address.rsplit(':').next().unwrap();
    let name = url
        .strip_prefix("http://")
        .unwrap()
        .strip_suffix(&format!(".localhost:{port}"))
        .unwrap();
    let [_adjective, _animal, suffix] = name.split('-').collect::<Vec<_>>()[..] else {
        panic!("{name}")
    };
    assert_eq!(suffix.len(), 12);
    assert!(!project.contains(suffix));

    for host in [
        format!("http://{project}.localhost"),
        format!("http://x.{name}.localhost"),
    ] {
        let response = kiln
            .app(Method::GET, &host, "/healthz")
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), 404);
    }

    // An HTTP library would tidy these before sending them.
    for path in [
        "/../secret-key",
        "/%2e%2e/secret-key",
        "/a%5cb",
        "/a%00",
        "/%ff",
        "/%zz",
        "/a%",
        "/a\\b",
        "/a/..%2fb",
    ] {
        let mut socket = tokio::net::TcpStream::connect(&kiln.address).await.unwrap();
        let request =
            format!("GET {path} HTTP/1.1\r\nHost: {name}.localhost\r\nConnection: close\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();

        let mut response = String::new();
        socket.read_to_string(&mut response).await.unwrap();
        assert!(response.starts_with("HTTP/1.1 400"), "{path}: {response}");
    }
}

#[tokio::test]
async fn on_the_products_origin_an_apps_bytes_cannot_run() {
    let (kiln, project, _) = start_preview().await;

    let response = kiln
        .api(
            Method::GET,
            &format!("/projects/{project}/files/docs/index.html"),
        )
        .send()
        .await
        .unwrap();
    let header = |name: &str| response.headers()[name].to_str().unwrap();
    assert_eq!(
        header("content-security-policy"),
        "sandbox; frame-ancestors 'none'"
    );
    assert_eq!(header("content-disposition"), "attachment");
    assert_eq!(header("x-content-type-options"), "nosniff");
    assert_eq!(header("etag").len(), 66);
}

#[tokio::test]
async fn one_range_of_a_file_is_served_unless_the_file_has_changed() {
    let (kiln, _, url) = start_preview().await;
    let get = |range: &str| {
        kiln.app(Method::GET, &url, "/data.json")
            .header("range", range)
    };

    for (range, status, content_range, body) in [
        ("bytes=0-3", 206, Some("bytes 0-3/9"), "data"),
        ("bytes=5-", 206, Some("bytes 5-8/9"), "json"),
        ("bytes=-2", 206, Some("bytes 7-8/9"), "on"),
        ("bytes=8-99", 206, Some("bytes 8-8/9"), "n"),
        ("bytes=9-", 416, Some("bytes */9"), ""),
        ("bytes=0-1,3-4", 200, None, "data.json"),
        ("lines=1-2", 200, None, "data.json"),
    ] {
        let response = get(range).send().await.unwrap();
        let found = response
            .headers()
            .get("content-range")
            .map(|content_range| content_range.to_str().unwrap());
        assert_eq!(response.status().as_u16(), status, "{range}");
        assert_eq!(found, content_range, "{range}");
        assert_eq!(response.text().await.unwrap(), body);
    }

    let tag = get("bytes=0-3").send().await.unwrap().headers()["etag"].clone();
    assert_eq!(
        read(get("bytes=0-3").header("if-range", tag)).await.1,
        "data"
    );
    assert_eq!(
        read(get("bytes=0-3").header("if-range", "\"older\""))
            .await
            .1,
        "data.json"
    );
}

#[tokio::test]
async fn a_visitor_and_an_app_each_have_a_rate_limit_that_spares_the_others() {
    let settings = "trusted_proxies = ['127.0.0.1']\n\
        [preview]\n\
        requests_per_minute = 3\n\
        visitor_requests_per_minute = 2";
    let kiln = Kiln::without_browser(settings, [page("One"), page("Two")]).await;

    let one = kiln.ask(&kiln.public_project("vanilla").await).await;
    let two = kiln.ask(&kiln.public_project("vanilla").await).await;
    let mut outcomes = Vec::new();

    for (app, visitor) in [
        (&one, 1),
        (&one, 1),
        (&one, 1),
        (&one, 2),
        (&one, 2),
        (&two, 1),
    ] {
        let request = kiln
            .app(Method::GET, app.preview(), "/")
            .header("x-forwarded-for", format!("192.0.2.{visitor}"));
        let headers = request.send().await.unwrap().headers().clone();
        let outcome = match (headers.get("retry-after"), headers.get("ratelimit-scope")) {
            (Some(_), Some(scope)) => scope.to_str().unwrap(),
            _ => "served",
        };
        outcomes.push(outcome.to_owned());
    }

    assert_eq!(
        outcomes,
        [
            "served",
            "served",
            "visitor_requests",
            "served",
            "requests",
            "served"
        ]
    );
}

#[tokio::test]
async fn an_apps_own_404_page_answers_for_unknown_pages_and_never_for_a_script() {
    let kiln = Kiln::without_browser(
        "",
        [Reply::text(
            file("index.html", "<h1>Home</h1>") + &file("404.html", "<h1>Lost</h1>"),
        )],
    )
    .await;

    let log = kiln.ask(&kiln.public_project("vanilla").await).await;

    let (status, body) = read(
        kiln.app(Method::GET, log.preview(), "/no/page")
            .header("accept", "text/html")
            .header("range", "bytes=0-1"),
    )
    .await;
    assert_eq!(status, 404);
    assert_eq!(body.replace(BRIDGE, ""), "<h1>Lost</h1>");
    assert_eq!(
        read(kiln.app(Method::GET, log.preview(), "/no.js")).await,
        (404, "There is no such file in this app.\n".into())
    );
}
