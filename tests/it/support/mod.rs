//! What makes a scenario ten lines.

mod archive;
mod browser;
mod channel;
mod kiln;
mod meter;
mod mirror;
mod model;
mod outside;
mod people;
mod services;
mod stream;
mod visitor;
mod wire;

use std::time::Duration;

pub use archive::{bench_app, tarred, unzipped, zipped};
pub use browser::{open_page, render};
pub use channel::{Edge, Rt, SECRET, Watcher, claims, sign, token};
pub use kiln::{Home, Kiln, SQLITE, Socket};
pub use meter::{CREDITS, Metered, REPLY_COST, asking, buckets, read};
pub use mirror::{Mirroring, jsonl, spent, steps};
pub use model::{Model, Reply};
pub use outside::{
    NO_NETWORK, Script, cut_off, outside_client, outside_packages, quieten, schemathesis,
};
pub use people::{PASSWORD, Person, answer, secret};
pub use serde_json::{Value, json};
pub use services::cable::Cable;
pub use services::forge::{FORGE_TOKEN, Forge, git};
pub use services::nginx::Nginx;
pub use services::postgres::Postgres;
pub use services::redis_and_s3::{Bucket, Redis};
pub use stream::{Log, Stream};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
pub use visitor::{Visitor, cookie_of, location};

/// Only ever reached by a test that has failed.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// A program in a process group of its own, all of which ends with this.
pub struct Group(pub tokio::process::Child);

impl Drop for Group {
    fn drop(&mut self) {
        let leader = self
            .0
            .id()
            .and_then(|id| rustix::process::Pid::from_raw(id as i32));
        leader.map(|leader| {
            rustix::process::kill_process_group(leader, rustix::process::Signal::KILL)
        });
    }
}

/// It follows no redirect and keeps no connection.
pub fn http() -> reqwest::Client {
    #[allow(deprecated, reason = "it is the provider that the product uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none());
    client.pool_max_idle_per_host(0).build().unwrap()
}

/// A WebSocket, or the status that refused it.
pub async fn connect(url: &str, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
    let mut request = url.into_client_request().unwrap();
    headers
        .iter()
        .for_each(|(name, value)| _ = request.headers_mut().insert(*name, value.parse().unwrap()));

    match tokio_tungstenite::connect_async(request).await {
        Ok((socket, _)) => Ok(socket),
        Err(tokio_tungstenite::tungstenite::Error::Http(response)) => {
            Err(response.status().as_u16())
        }
        Err(error) => panic!("{error}"),
    }
}

/// Serves the routes on loopback, and gives the address.
pub async fn host(routes: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, routes).into_future());
    address
}

/// A loopback address that nothing listens on yet.
pub fn free_address() -> String {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}

pub fn signal(process: &tokio::process::Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(process.id().unwrap() as i32).unwrap(),
        signal,
    )
    .unwrap();
}

pub fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64
}

/// The most memory that a process has had, in MiB.
pub fn peak_memory(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse::<u64>()
        .unwrap()
        / 1024
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait)
        .await
        .unwrap_or_else(|_| panic!("never happened: {what}"));
}

/// Asks until the answer is as wanted, and gives that.
pub async fn awaited<T: std::fmt::Debug>(
    ask: impl AsyncFn() -> T,
    wanted: impl Fn(&T) -> bool,
) -> T {
    let start = tokio::time::Instant::now();
    loop {
        match ask().await {
            answer if wanted(&answer) => return answer,
            answer => assert!(start.elapsed() < PATIENCE, "it stayed at {answer:?}"),
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub fn file(path: &str, content: &str) -> String {
    format!("<file path=\"{path}\">\n{content}</file>\n")
}

/// A reply that makes the app one heading.
pub fn page(heading: &str) -> Reply {
    Reply::text(file(
        "index.html",
        &format!("<!doctype html><h1>{heading}</h1>\n"),
    ))
}

/// `src/App.tsx`, with its body on line 2 below `imports`.
pub fn app(imports: &str, body: &str) -> String {
    file(
        "src/App.tsx",
        &format!("{imports}export default function App() {{\n  return {body}\n}}\n"),
    )
}

/// A reply that reads a file, and so asks for another turn.
pub fn reading(path: &str) -> String {
    format!("<read path=\"{path}\"/>")
}

/// One red pixel.
pub const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not text: {value}"))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// The status and the code of an error, which must have the API's form.
pub async fn refusal(request: reqwest::RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let body = response.json::<Value>().await.unwrap();
    assert!(
        body["error"]["message"].is_string() && body["error"].get("hint").is_some(),
        "{body}"
    );

    (status, text(&body["error"]["code"]).to_owned())
}

/// One field of each item of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list["items"]
        .as_array()
        .unwrap_or_else(|| panic!("no list: {list}"))
        .iter()
        .map(|item| text(&item[field]))
        .collect()
}
