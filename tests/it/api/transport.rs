//! What holds for every route: headers, redirects, CORS and compression.

use std::io::Read;

use reqwest::{Client, Method, Response};

use crate::support::*;

const HTTPS: &str =
    "public_url = 'https://build.example.com'\n[preview]\ndomain = 'apps.example.com'";

/// Returns a response's header, or an empty string if it has none.
fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response
        .headers()
        .get(name)
        .map_or("", |value| value.to_str().unwrap())
}

#[tokio::test]
async fn https_is_pinned_and_only_a_trusted_proxy_can_say_that_it_was_not_used() {
    let trusting = Kiln::with(&format!("trusted_proxies = ['127.0.0.0/8']\n{HTTPS}"), []).await;
    let untrusting = Kiln::with(HTTPS, []).await;
    let http_only = Kiln::with("trusted_proxies = ['127.0.0.1']", []).await;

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
        (&untrusting, "http", "build.example.com", "/", ""),
        (&http_only, "http", "localhost", "/", ""),
    ] {
        let request = kiln
            .app(Method::GET, &format!("http://{host}"), path)
            .header("x-forwarded-proto", scheme);
        let response = request.send().await.unwrap();

        let status = if location.is_empty() { 200 } else { 308 };
        assert_eq!(response.status(), status, "{host}{path}");
        assert_eq!(header(&response, "location"), location);

        let hsts = if host == "localhost" {
            ""
        } else {
            "max-age=31536000"
        };
        assert_eq!(header(&response, "strict-transport-security"), hsts);
    }
}

#[tokio::test]
async fn every_response_has_security_headers_and_an_id_that_the_log_repeats() {
    let kiln = Kiln::start([]).await;
    let project = kiln.project("vanilla").await;
    let project_file = format!("/api/v1/projects/{project}/files/index.html");

    for path in [
        "/",
        "/api/v1/projects",
        "/api/v1/nothing",
        "/healthz",
        &project_file,
    ] {
        let request = kiln
            .app(Method::GET, "http://localhost", path)
            .header("x-request-id", "no \"plain\" id");
        let response = request.bearer_auth(&kiln.token).send().await.unwrap();

        let policy = header(&response, "content-security-policy");
        assert_has(policy, "frame-ancestors 'none'");
        assert_eq!(header(&response, "x-frame-options"), "DENY");
        assert_eq!(header(&response, "x-content-type-options"), "nosniff");
        assert!(
            header(&response, "x-request-id").starts_with("req_"),
            "{path}"
        );
    }

    let request = kiln
        .signing_in("owner@example.com", "wrong")
        .header("x-request-id", "mine-1");
    let response = request.send().await.unwrap();
    assert_eq!(header(&response, "x-request-id"), "mine-1");

    let is_its_line = |line: &str| line.contains("id=mine-1") && line.contains("wrong_password");
    until("it is logged", || kiln.home.log().lines().any(is_its_line)).await;
}

#[tokio::test]
async fn only_listed_origins_get_cors_and_never_for_the_cookie() {
    let kiln = Kiln::with("cors_origins = ['https://Tools.example.com/']", []).await;
    let listed = "https://tools.example.com";

    for (origin, allowed) in [
        (listed, listed),
        ("https://tools.example.com.example.org", ""),
        ("null", ""),
    ] {
        for request in [
            kiln.bare(Method::OPTIONS, "/projects"),
            kiln.api(Method::GET, "/projects"),
            kiln.bare(Method::GET, "/runs"),
        ] {
            let response = request.header("origin", origin).send().await.unwrap();
            assert_eq!(header(&response, "access-control-allow-origin"), allowed);
            assert_eq!(header(&response, "access-control-allow-credentials"), "");
            assert_eq!(header(&response, "vary"), "origin");
        }
    }

    let request = kiln.bare(Method::OPTIONS, "/projects");
    let preflight = request.header("origin", listed).send().await.unwrap();
    assert_eq!(preflight.status(), 204);
    assert_has(
        header(&preflight, "access-control-allow-headers"),
        "authorization",
    );
}

#[tokio::test]
async fn the_live_channel_is_open_to_any_origin_whatever_is_listed() {
    let kiln = Kiln::with("cors_origins = ['https://tools.example.com']", []).await;

    for (method, status) in [(Method::OPTIONS, 204), (Method::POST, 401)] {
        let request = kiln
            .app(method, "http://localhost", "/rt/runs/channel/events")
            .header("origin", "https://other.example.com");
        let response = request.send().await.unwrap();

        assert_eq!(response.status(), status);
        assert_eq!(header(&response, "access-control-allow-origin"), "*");
    }
}

#[tokio::test]
async fn the_web_apps_script_is_compressed_as_the_client_asks() {
    let kiln = Kiln::start([]).await;
    // The harness's own client would undo gzip, and hide its header.
    let client = Client::builder().no_proxy().no_gzip().build().unwrap();
    let get = async |path: &str, accepted: &str| {
        let request = client.get(format!("http://{}{path}", kiln.address));
        request
            .header("accept-encoding", accepted)
            .send()
            .await
            .unwrap()
    };

    let page = get("/", "identity").await.text().await.unwrap();
    let mut attributes = page.split('"');
    let path = attributes.find(|value| value.ends_with(".js")).unwrap();
    let script = get(path, "identity").await.bytes().await.unwrap();

    for (accepted, encoding) in [
        ("gzip, deflate, br", "br"),
        ("gzip", "gzip"),
        ("br;q=0.5, gzip", "gzip"),
        ("br;q=0, gzip;q=0", ""),
        ("identity", ""),
    ] {
        let response = get(path, accepted).await;
        assert_eq!(header(&response, "content-encoding"), encoding);
        assert_eq!(header(&response, "vary"), "Accept-Encoding");

        let body = response.bytes().await.unwrap();
        assert!(decompress(&body, encoding) == script, "{accepted}");
        assert_eq!(body.len() < script.len() / 2, !encoding.is_empty());
    }
}

fn decompress(body: &[u8], encoding: &str) -> Vec<u8> {
    let mut reader: Box<dyn Read> = match encoding {
        "br" => Box::new(brotli::Decompressor::new(body, 4096)),
        "gzip" => Box::new(flate2::read::GzDecoder::new(body)),
        _ => Box::new(body),
    };

    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}
