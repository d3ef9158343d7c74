//! Headers, redirects and CORS.

use reqwest::{Method, Response};

use crate::support::*;

const HTTPS: &str =
    "public_url = 'https://build.example.com'\n[preview]\ndomain = 'apps.example.com'";

fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response
        .headers()
        .get(name)
        .map_or("", |value| value.to_str().unwrap())
}

#[tokio::test]
async fn https_is_pinned_and_only_a_trusted_proxy_can_say_that_it_was_not_used() {
    let trusting = Kiln::with(&format!("trusted_proxies = ['127.0.0.0/8']\n{HTTPS}"), []).await;
    let wary = Kiln::with(HTTPS, []).await;
    let plain = Kiln::with("trusted_proxies = ['127.0.0.1']", []).await;

    for (kiln, scheme, host, path, location) in [
        (
            &trusting,
            "http",
            "other.example",
            "//x/y?z=1",
            "https://build.example.com//x/y?z=1",
        ),
        (
            &trusting,
            "http",
            "shop.apps.example.com",
            "/healthz",
            "https://shop.apps.example.com/healthz",
        ),
        (&trusting, "http", "build.example.com", "/healthz", ""),
        (&trusting, "https", "build.example.com", "/", ""),
        (&wary, "http", "build.example.com", "/", ""),
        (&plain, "http", "localhost", "/", ""),
    ] {
        let request = kiln
            .app(Method::GET, &format!("http://{host}"), path)
            .header("x-forwarded-proto", scheme);
        let response = request.send().await.unwrap();
        let status = if location.is_empty() { 200 } else { 308 };
        assert_eq!(
            (response.status().as_u16(), header(&response, "location")),
            (status, location)
        );
        assert_eq!(
            header(&response, "strict-transport-security"),
            if host == "localhost" {
                ""
            } else {
                "max-age=31536000"
            }
        );
    }
}

#[tokio::test]
async fn every_answer_is_guarded_and_has_an_id_that_the_log_repeats() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;

    for path in [
        "/",
        "/api/v1/projects",
        "/api/v1/nothing",
        "/healthz",
        &format!("/api/v1/projects/{project}/files/index.html"),
    ] {
        let request = kiln
            .app(Method::GET, "http://localhost", path)
            .header("x-request-id", "no \"plain\" id");
        let response = request.bearer_auth(&kiln.token).send().await.unwrap();
        assert_has(
            header(&response, "content-security-policy"),
            "frame-ancestors 'none'",
        );
        assert_eq!(
            ["x-frame-options", "x-content-type-options"].map(|name| header(&response, name)),
            ["DENY", "nosniff"]
        );
        assert!(
            header(&response, "x-request-id").starts_with("req_"),
            "{path}"
        );
    }

    let response = kiln
        .signing_in("owner@example.com", "wrong")
        .header("x-request-id", "mine-1")
        .send()
        .await
        .unwrap();
    assert_eq!(header(&response, "x-request-id"), "mine-1");

    until("it is logged", || {
        kiln.home
            .log()
            .lines()
            .any(|line| line.contains("id=mine-1") && line.contains("wrong_password"))
    })
    .await;
}

#[tokio::test]
async fn only_listed_origins_get_cors_and_never_for_the_cookie() {
    let kiln = Kiln::with("cors_origins = ['https://Tools.example.com/']", []).await;
    for (origin, listed) in [
        ("https://tools.example.com", true),
        ("https://tools.example.com.example.org", false),
        ("null", false),
    ] {
        for request in [
            kiln.bare(Method::OPTIONS, "/projects"),
            kiln.api(Method::GET, "/projects"),
            kiln.bare(Method::GET, "/runs"),
        ] {
            let response = request.header("origin", origin).send().await.unwrap();
            let allowed = [
                "access-control-allow-origin",
                "access-control-allow-credentials",
                "vary",
            ]
            .map(|name| header(&response, name));
            assert_eq!(allowed, [if listed { origin } else { "" }, "", "origin"]);
        }
    }

    let preflight = kiln
        .bare(Method::OPTIONS, "/projects")
        .header("origin", "https://tools.example.com")
        .send()
        .await
        .unwrap();
    assert_eq!(preflight.status(), 204);
    assert_has(
        header(&preflight, "access-control-allow-headers"),
        "authorization",
    );
}

#[tokio::test]
async fn a_bad_value_names_its_field_and_json_ends_at_a_mebibyte() {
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
        let (status, refusal) = owner.post(path, body).await;
        assert_eq!(
            (status, &refusal["error"]["field"]),
            (400, &json!(field)),
            "{refusal}"
        );
    }
    assert_eq!(
        owner.get("/runs?status=asleep").await.1["error"]["field"],
        "status"
    );

    for path in ["/projects", &messages] {
        assert_eq!(
            owner
                .post(
                    path,
                    json!({"content": "x", "padding": "x".repeat(1 << 20)})
                )
                .await
                .0,
            413
        );
    }
}
