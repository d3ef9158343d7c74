//! Timing, load generation, and printing the table of results.

use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::process::Command;

use crate::support::*;

pub const CLIENTS: usize = 64;
pub const LOAD_SECONDS: &str = "2";
pub const ROUNDS: usize = 9;

/// The ratio to a peer or a baseline that a figure should reach.
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

/// Prints one row of the table, and whether `ratio` meets its target.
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

/// Returns the value that this share of `values` does not exceed.
pub fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

/// Returns how many milliseconds `work` takes.
pub async fn timed<T>(work: impl Future<Output = T>) -> f64 {
    let start = Instant::now();
    work.await;
    millis(start.elapsed())
}

/// Returns the median of `count` measurements. Each is passed its index.
pub async fn median(count: usize, mut one: impl AsyncFnMut(usize) -> f64) -> f64 {
    let mut values = Vec::new();
    for number in 0..count {
        values.push(one(number).await);
    }
    quantile(values, 0.5)
}

/// Returns the median of each value that a round measures. The values are measured in turns, so
/// that a slow minute of the machine falls on all of them.
pub async fn in_turns<const N: usize>(mut round: impl AsyncFnMut() -> [f64; N]) -> [f64; N] {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(round().await);
    }
    std::array::from_fn(|place| quantile(rounds.iter().map(|round| round[place]).collect(), 0.5))
}

/// Runs a command, which must succeed, and returns its stdout.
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

/// Parses the first word after `label` as a number.
pub fn number_after(text: &str, label: &str) -> f64 {
    let rest = text
        .split_once(label)
        .unwrap_or_else(|| panic!("no `{label}` in {text}"))
        .1;
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// Starts a peer's server, and waits until it listens on `address`.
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

/// Runs wrk, and returns the requests per second. It picks at random among `requests`, which are
/// Lua expressions. Every request must succeed.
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
    let args = [
        "-t1",
        "-c",
        &clients,
        "-d",
        LOAD_SECONDS,
        "-s",
        "load.lua",
        &url,
    ];

    let report = output(&mut home.program("wrk", &args)).await;
    assert!(
        !report.contains("Non-2xx") && !report.contains("Socket errors"),
        "{report}"
    );

    number_after(&report, "Requests/sec:")
}

/// Returns a field of the server's `/proc/PID/status`, in KiB.
pub fn memory(kiln: &Kiln, name: &str) -> f64 {
    number_after(
        &std::fs::read_to_string(format!("/proc/{}/status", kiln.server.id().unwrap())).unwrap(),
        name,
    )
}

/// Returns a client that reuses its connections, unlike that of the tests.
pub fn keeping_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}
