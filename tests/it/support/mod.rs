//! The end-to-end harness: the real server, a scripted model, clients, and small helpers.

mod apps;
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

use std::net::{TcpListener, UdpSocket};
use std::ops::Range;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

pub use apps::PublishedApp;
pub use archive::{bench_app, tarred, unzipped, zipped};
pub use browser::{open_page, render};
pub use channel::{ChannelClient, Edge, SECRET, Watcher, claims, sign, token};
pub use kiln::{Home, Kiln, Output, SQLITE, Socket};
pub use meter::{CREDITS, Metered, REPLY_COST, model_request, read, token_counts};
pub use mirror::{Mirroring, jsonl, spent, steps};
pub use model::{Model, Reply};
pub use outside::{
    NO_NETWORK, Script, configure_agents_offline, isolated_agent_command, outside_client,
    outside_packages, schemathesis, vendor_sdks,
};
pub use people::{PASSWORD, Person, secret, send_json};
pub use serde_json::{Value, json};
pub use services::database_proxy::DatabaseProxy;
pub use services::forge::{FORGE_TOKEN, Forge, git};
pub use services::identity_provider::{Callback, IdentityProvider};
pub use services::nginx::Nginx;
pub use services::postgres::Postgres;
pub use services::redis_and_s3::{Bucket, Redis};
pub use services::smtp::Smtp;
pub use stream::{Log, Stream};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
pub use visitor::{Visitor, cookie_of, location};

/// How long any wait may last. Only a test that has failed reaches it.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// The setting that turns the browser check off, for a test whose subject is not a check.
///
/// It must come before any table. Unlike [`Kiln::without_browser`], it also holds for workers and
/// after a restart.
pub const NO_BROWSER: &str = "checks.browser = false\n";

/// The ports that [`free_address`] hands out. They are below the range from which Linux picks for
/// port 0 and for outgoing connections, so neither can take one before its server listens.
const RESERVABLE_PORTS: Range<u16> = 20_000..30_000;

/// A program in its own process group. Dropping this kills the whole group.
pub struct Group(pub tokio::process::Child);

impl Drop for Group {
    fn drop(&mut self) {
        let leader = self.0.id().and_then(|id| Pid::from_raw(id as i32));
        if let Some(leader) = leader {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// Returns a client for plain HTTP that follows no redirect and keeps no connection open.
pub fn http() -> reqwest::Client {
    #[allow(deprecated, reason = "it is the provider that the product uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(0)
        // Parsing the system's root certificates would cost more than most requests do.
        .tls_certs_only([])
        .build()
        .unwrap()
}

/// Opens a WebSocket, or returns the HTTP status that refused it.
pub async fn connect(url: &str, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
    let mut request = url.into_client_request().unwrap();
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }

    match tokio_tungstenite::connect_async(request).await {
        Ok((socket, _)) => Ok(socket),
        Err(tokio_tungstenite::tungstenite::Error::Http(response)) => {
            Err(response.status().as_u16())
        }
        Err(error) => panic!("{error}"),
    }
}

/// Serves the routes on loopback, and returns the address.
pub async fn host(routes: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, routes).into_future());
    address
}

/// Returns a loopback address that nothing listens on, and that no other test will be given.
pub fn free_address() -> String {
    // Processes start at different ports, so that a port is not reused as soon as its test ends.
    let start = std::process::id() as usize % RESERVABLE_PORTS.len();
    let ports = RESERVABLE_PORTS.cycle().skip(start);

    for port in ports.take(RESERVABLE_PORTS.len()) {
        let address = format!("127.0.0.1:{port}");

        // The UDP port of the same number is the lock. The kernel frees it when this process ends.
        let Ok(lock) = UdpSocket::bind(&address) else {
            continue;
        };
        if TcpListener::bind(&address).is_ok() {
            std::mem::forget(lock);
            return address;
        }
    }

    panic!("no port in {RESERVABLE_PORTS:?} is free");
}

/// Sends a signal to one process.
pub fn signal(process: &tokio::process::Child, signal: Signal) {
    let pid = Pid::from_raw(process.id().unwrap() as i32).unwrap();
    kill_process(pid, signal).unwrap();
}

/// Returns the Unix time in seconds.
pub fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64
}

/// Returns the most resident memory that a process has had, in MiB.
pub fn peak_memory(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let (_, rest) = status.split_once("VmHWM:").unwrap();
    let kibibytes: u64 = rest.split_whitespace().next().unwrap().parse().unwrap();

    kibibytes / 1024
}

/// Waits until `holds` returns true. `what` names the condition if it never does.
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

/// Calls `fetch` until its result is `wanted`, and returns that result.
pub async fn poll_until<T: std::fmt::Debug>(
    fetch: impl AsyncFn() -> T,
    wanted: impl Fn(&T) -> bool,
) -> T {
    let start = tokio::time::Instant::now();
    loop {
        let value = fetch().await;
        if wanted(&value) {
            return value;
        }

        assert!(start.elapsed() < PATIENCE, "it stayed at {value:?}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Returns the tag with which a model writes a file.
pub fn file(path: &str, content: &str) -> String {
    format!("<file path=\"{path}\">\n{content}</file>\n")
}

/// Returns a reply that makes the app a single heading.
pub fn page(heading: &str) -> Reply {
    Reply::text(file(
        "index.html",
        &format!("<!doctype html><h1>{heading}</h1>\n"),
    ))
}

/// Returns the tag that writes `src/App.tsx`, with `body` on the second line below `imports`.
pub fn app(imports: &str, body: &str) -> String {
    file(
        "src/App.tsx",
        &format!("{imports}export default function App() {{\n  return {body}\n}}\n"),
    )
}

/// Returns the tag with which a model reads a file, which gives it another turn.
pub fn reading(path: &str) -> String {
    format!("<read path=\"{path}\"/>")
}

/// A PNG of one red pixel, in base64.
pub const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx\
                       0gAAAABJRU5ErkJggg==";

/// Returns a JSON value that must be a string.
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not text: {value}"))
}

/// Asserts that `text` contains `part`.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// Sends a request that must fail with an API error, and returns the status and the error code.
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

/// Returns one text field of each item of a list response.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list["items"]
        .as_array()
        .unwrap_or_else(|| panic!("no list: {list}"))
        .iter()
        .map(|item| text(&item[field]))
        .collect()
}
