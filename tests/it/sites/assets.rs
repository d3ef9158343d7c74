//! Hashed files, for which the server keeps an app's row in a short cache.

use std::sync::{Arc, OnceLock};

use reqwest::{Method, RequestBuilder};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, UdpSocket};

use crate::support::*;

const SETTINGS: &str = "public_url = 'https://build.example.com'\ntrusted_proxies = ['127.0.0.1']
    [preview]\ndomain = 'apps.example.com'";
const DOMAIN: &str = "shop.example.org";

/// A public app, and one hashed file of its preview.
struct Asset {
    kiln: Kiln,
    project: String,
    url: String,
    path: String,
    content: String,
}

impl Asset {
    /// Builds the app on a server that has these further `[preview]` settings.
    async fn build(preview_settings: &str) -> Self {
        let content = String::from_iter((0..20_000).map(|line| format!("{line:09}\n")));
        let page = app(
            "import url from './data.txt?url'\n",
            "<a href={url}>Data</a>",
        );
        let reply = Reply::text(file("src/data.txt", &content) + &page);
        let kiln = Kiln::without_browser(&format!("{SETTINGS}\n{preview_settings}"), [reply]).await;

        let project = kiln.public_project("vite-react").await;
        let log = kiln.ask(&project).await;
        let build = log.each("build", "buildId")[0];
        let manifest = kiln.get(&format!("/builds/{build}/manifest")).await;
        let path = each(&manifest, "path")
            .into_iter()
            .find(|path| path.starts_with("assets/data-"))
            .unwrap();

        Self {
            kiln,
            project,
            url: log.preview().to_owned(),
            path: format!("/{path}"),
            content,
        }
    }

    fn get(&self) -> RequestBuilder {
        self.kiln.app(Method::GET, &self.url, &self.path)
    }

    fn get_front_page(&self) -> RequestBuilder {
        self.kiln.app(Method::GET, &self.url, "/")
    }

    async fn set_audience(&self, audience: Value) {
        let path = format!("/projects/{}/audience", self.project);
        assert_eq!(self.kiln.owner().patch(&path, audience).await.0, 200);
    }

    async fn run_domain_command(&self, verb: &str) {
        let command = format!("projects domains {verb} {} {DOMAIN}", self.project);
        self.kiln.cli(&command).await.ok();
    }
}

async fn status(request: RequestBuilder) -> u16 {
    read(request).await.0
}

/// Starts a DNS server that answers every question with one TXT record, and returns its address.
async fn serve_txt_record(value: Arc<OnceLock<String>>) -> String {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap().to_string();

    tokio::spawn(async move {
        let mut query = [0; 512];
        while let Ok((_, client)) = socket.recv_from(&mut query).await {
            let name_length = query[12..].iter().position(|&byte| byte == 0).unwrap();
            let value = value.get().unwrap().as_bytes();
            let length = value.len() as u8;

            // As RFC 1035 lays it out: the header, the question, and the record.
            let mut response = query[..2].to_vec();
            response.extend(b"\x85\x80\0\x01\0\x01\0\0\0\0");
            response.extend(&query[12..12 + name_length + 5]);
            response.extend(b"\xc0\x0c\0\x10\0\x01\0\0\0\0\0");
            response.extend([length + 1, length]);
            response.extend(value);
            socket.send_to(&response, client).await.unwrap();
        }
    });

    address
}

#[tokio::test]
async fn a_request_for_a_cached_app_is_still_judged_on_its_own() {
    let asset = Asset::build("visitor_requests_per_minute = 60").await;

    // Only the request id and the date differ between responses.
    let mut ids = Vec::new();
    let mut headers = Vec::new();
    for _ in 0..3 {
        let mut response = asset.get().send().await.unwrap();
        response.headers_mut().remove("date");
        ids.push(response.headers_mut().remove("x-request-id").unwrap());
        headers.push(response.headers().clone());
        assert!(response.text().await.unwrap() == asset.content);
    }
    assert!(ids.windows(2).all(|pair| pair[0] != pair[1]), "{ids:?}");
    assert_eq!([&headers[1], &headers[2]], [&headers[0]; 2]);

    // The request's headers, method and host all count.
    for (name, value, expected) in [
        ("if-none-match", headers[0]["etag"].to_str().unwrap(), 304),
        ("x-forwarded-proto", "http", 308),
        ("range", "bytes=9-", 206),
    ] {
        assert_eq!(status(asset.get()).await, 200);
        let request = asset.get().header(name, value);
        assert_eq!(status(request).await, expected, "{name}");
    }

    let (_, part) = read(asset.get().header("range", "bytes=4099-150000")).await;
    assert!(part == asset.content[4099..=150_000]);

    let compressed = asset.get().header("accept-encoding", "br").send().await;
    assert_eq!(compressed.unwrap().headers()["content-encoding"], "br");

    let post = asset.kiln.app(Method::POST, &asset.url, &asset.path);
    assert_eq!(status(post).await, 405);

    let other_app = "https://other.apps.example.com";
    let elsewhere = asset.kiln.app(Method::GET, other_app, &asset.path);
    assert_eq!(status(elsewhere).await, 404);

    // So does the visitor's rate limit.
    let from_other_visitor = || asset.get().header("x-forwarded-for", "192.0.2.1");
    for _ in 0..60 {
        assert_eq!(status(from_other_visitor()).await, 200);
    }
    let refused = from_other_visitor().send().await.unwrap();
    let policy = "content-security-policy";
    assert_eq!(refused.status(), 429);
    assert_eq!(refused.headers()[policy], headers[0][policy]);

    // A page never comes from the cache, and a request for one evicts an app that is now private.
    asset.set_audience(json!({"preview": "members"})).await;
    assert_eq!(status(asset.get_front_page()).await, 401);
    assert_eq!(status(asset.get()).await, 401);
}

#[tokio::test]
async fn a_custom_domain_stops_serving_hashed_files_when_it_is_closed_or_removed() {
    let record = Arc::new(OnceLock::new());
    let resolver = serve_txt_record(record.clone()).await;
    let mut asset = Asset::build(&format!("resolver = '{resolver}'")).await;
    asset.kiln.site(&asset.project, "shop").await;

    asset.run_domain_command("add").await;
    let site_path = format!("/projects/{}/site", asset.project);
    let domain = &asset.kiln.get(&site_path).await["domains"][0];
    record.set(text(&domain["recordValue"]).to_owned()).unwrap();
    asset.run_domain_command("verify").await;
    asset.url = format!("https://{DOMAIN}");
    for _ in 0..2 {
        assert!(read(asset.get()).await.1 == asset.content);
    }

    // The entry expires by itself, though nothing but the hashed file is requested.
    asset.set_audience(json!({"site": "members"})).await;
    let until_closed = async { while status(asset.get()).await != 401 {} };
    tokio::time::timeout(PATIENCE, until_closed).await.unwrap();

    asset.set_audience(json!({"site": "public"})).await;
    assert_eq!(status(asset.get()).await, 200);

    // The host is the product's again at once, and the request for a page evicts the entry.
    asset.run_domain_command("remove").await;
    let health = asset.kiln.app(Method::GET, &asset.url, "/healthz");
    assert_eq!(read(health).await, (200, r#"{"ok":true}"#.to_owned()));
    assert_eq!(status(asset.get()).await, 404);
}

#[tokio::test]
async fn a_reader_whose_socket_is_full_gets_every_byte_once() {
    let asset = Asset::build("").await;
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(8192).unwrap();
    let address = asset.kiln.address.parse().unwrap();
    let mut socket = socket.connect(address).await.unwrap();

    let host = asset.url.trim_start_matches("https://");
    let request = |headers| {
        format!(
            "GET {} HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n",
            asset.path
        )
    };
    let requests = request("").repeat(39) + &request("Connection: close\r\n");
    socket.write_all(requests.as_bytes()).await.unwrap();

    let mut received = String::new();
    tokio::time::timeout(PATIENCE, socket.read_to_string(&mut received))
        .await
        .unwrap()
        .unwrap();
    let intact: Vec<_> = received
        .split("HTTP/1.1 200 OK")
        .skip(1)
        .map(|response| response.split_once("\r\n\r\n").unwrap().1 == asset.content)
        .collect();
    assert_eq!(intact, [true; 40]);
}
