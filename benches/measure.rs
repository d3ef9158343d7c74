//! Clocks, load and the table's rows.

use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::process::Command;

use crate::support::*;

pub const CLIENTS: usize = 64;
pub const LOAD_SECONDS: &str = "2";
pub const ROUNDS: usize = 9;

pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

pub fn row(what: &str, ours: &str, against: &str, ratio: f64, target: Target) {
    let verdict = |met| if met { "met" } else { "**missed**" };
    let target = match target {
        Target::AtLeast(least) => format!("≥ {least}, {}", verdict(ratio >= least)),
        Target::AtMost(most) => format!("≤ {most}, {}", verdict(ratio <= most)),
        Target::None => String::new(),
    };
    println!("| {what} | {ours} | {against} | {ratio:.2} | {target} |");
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

/// In milliseconds.
pub async fn timed<T>(work: impl Future<Output = T>) -> f64 {
    let start = Instant::now();
    work.await;
    millis(start.elapsed())
}

/// Of `count` tries, each of which is given its number.
pub async fn median(count: usize, mut one: impl AsyncFnMut(usize) -> f64) -> f64 {
    let mut values = Vec::new();
    for number in 0..count {
        values.push(one(number).await);
    }
    quantile(values, 0.5)
}

/// The median of each of those that a round measures. They take turns, so that a slow minute of the machine falls on all.
pub async fn in_turns<const N: usize>(mut round: impl AsyncFnMut() -> [f64; N]) -> [f64; N] {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(round().await);
    }
    std::array::from_fn(|place| quantile(rounds.iter().map(|round| round[place]).collect(), 0.5))
}

/// What it printed. It must succeed.
pub async fn output(command: &mut Command) -> String {
    let output = command
        .stdin(Stdio::null())
        .output()
        .await
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );

    String::from_utf8(output.stdout).unwrap()
}

pub fn number_after(text: &str, label: &str) -> f64 {
    let rest = text
        .split_once(label)
        .unwrap_or_else(|| panic!("no `{label}` in {text}"))
        .1;
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// A peer's server, once it listens.
pub async fn peer(command: &mut Command, address: &str) -> Group {
    let mut server = Group(
        command
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );

    let listens = || {
        assert_eq!(server.0.try_wait().unwrap(), None, "{command:?} has ended");
        std::net::TcpStream::connect(address).is_ok()
    };
    until("the peer listens", listens).await;
    server
}

/// Requests a second from wrk, which picks among `requests`: Lua expressions. Every one must succeed.
pub async fn load(address: &str, setup: &str, requests: &[String]) -> f64 {
    let home = Home::new();
    let pick = "function request() return all[math.random(#all)] end";
    let script = format!(
        "{setup}\nfunction init() all = {{ {} }} end\n{pick}",
        requests.join(",\n")
    );
    home.write("load.lua", &script);
    let clients = CLIENTS.to_string();
    let url = format!("http://{address}");
    let said = output(&mut home.program(
        "wrk",
        &[
            "-t1",
            "-c",
            &clients,
            "-d",
            LOAD_SECONDS,
            "-s",
            "load.lua",
            &url,
        ],
    ))
    .await;
    assert!(
        !said.contains("Non-2xx") && !said.contains("Socket errors"),
        "{said}"
    );

    number_after(&said, "Requests/sec:")
}

/// A figure of the server's own process, in KiB.
pub fn memory(kiln: &Kiln, name: &str) -> f64 {
    number_after(
        &std::fs::read_to_string(format!("/proc/{}/status", kiln.server.id().unwrap())).unwrap(),
        name,
    )
}

/// Unlike the tests' client, it keeps its connections.
pub fn keeping_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}
