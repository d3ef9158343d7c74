//! Several nodes with no disk in common, on PostgreSQL, Redis and S3.
//!
//! `make test-cluster` runs these tests.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use rustix::process::Signal;
use tokio::process::{Child, Command};

use super::backup::{create_varied_project, read_everything};
use crate::support::*;

const SETTINGS: &str = "public_url = 'http://localhost:7700'\nlog_format = 'json'\n";

/// One server process, with a home folder of its own.
struct Node {
    home: Home,
    process: Child,
    address: String,
}

/// Environment variables.
type Variables = [(&'static str, String)];

fn serve(home: &Home, role: &str, address: &str, variables: &Variables) -> Command {
    let mut command = home.command(&["serve", "--role", role, "--listen", address]);
    command
        .envs(variables.iter().cloned())
        .env("APPKILN_CACHE_DIR", home.path("cache"));
    command
}

impl Node {
    async fn start(kiln: &Kiln, role: &str, variables: &Variables) -> Self {
        let home = Home::new();
        home.configure(&kiln.home.settings());
        let (process, address) = home
            .serve(&mut serve(&home, role, "127.0.0.1:0", variables))
            .await;

        Self {
            home,
            process,
            address,
        }
    }

    async fn restart(&mut self, role: &str, variables: &Variables) {
        self.process.kill().await.unwrap();
        let mut command = serve(&self.home, role, &self.address, variables);
        self.process = self.home.serve(&mut command).await.0;
    }
}

/// Returns the status of a node's readiness route, and whether it lists `check` as passed.
async fn readiness(address: &str, check: &str) -> (u16, bool) {
    let (status, body) = send_json(http().get(format!("http://{address}/readyz"))).await;
    let checks = body["checks"].as_array().unwrap();
    let passed = checks
        .iter()
        .any(|one| one["name"] == check && one["ok"] == true);
    (status, passed)
}

/// Reads a run's events as a client does: after any failure, it resumes from its last event.
async fn follow(kiln: &Kiln, run: &str) -> Vec<Value> {
    let mut events: Vec<Value> = Vec::new();
    for _ in 0..3000 {
        let request = kiln
            .api(Method::GET, &format!("/runs/{run}/events"))
            .header("last-event-id", events.len());
        match request.send().await {
            Ok(response) if response.status() == 204 => return events,
            Ok(response) if response.status() == 200 => {
                events.extend(Stream::new(response).rest().await)
            }
            _ => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }

    panic!("{run} never ended: {events:#?}");
}

/// Answers the message "Number N." with a held page whose heading is "App N".
fn reply_with_number(request: &Value) -> Reply {
    let request = request.to_string();
    let (_, rest) = request.rsplit_once("Number ").unwrap();
    let (number, _) = rest.split_once('.').unwrap();
    page(&format!("App {number}")).held()
}

async fn start_numbered_run(kiln: &Kiln, number: usize) -> String {
    let project = kiln.public_project("vanilla").await;
    let message = json!({"content": format!("Number {number}.")});
    let (_, run) = kiln
        .post(&format!("/projects/{project}/messages"), message)
        .await;
    text(&run["id"]).to_owned()
}

/// Follows a run with two live readers, and checks that a later one reads the same log.
async fn follow_with_three_readers(kiln: &Kiln, run: &str) -> Log {
    let (first, second) = tokio::join!(follow(kiln, run), follow(kiln, run));
    let later = follow(kiln, run).await;
    assert_eq!(first, later);
    assert_eq!(second, later);
    Log::whole(first)
}

fn was_taken_over(log: &Log) -> bool {
    let statuses = log.each("status", "status");
    statuses
        .iter()
        .filter(|status| **status == "running")
        .count()
        > 1
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillWorker,
    PauseWorker,
    KillApiNode,
    RestartRedis,
    RestartPostgres,
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis and SeaweedFS: make test-cluster"]
async fn fifty_builds_outlast_the_loss_of_each_part() {
    let mut postgres = Postgres::start();
    let mut redis = Redis::start().await;
    let bucket = Bucket::start().await;
    let variables = [&redis.variables()[..], &bucket.variables()].concat();
    let limits = "[limits]\nactive_runs_per_user = 0\n[worker]\nconcurrency = 4\nlease_seconds = 4";
    let settings = [
        SETTINGS,
        &postgres.settings(),
        Bucket::SETTINGS,
        CREDITS,
        limits,
    ]
    .concat();

    // The first server only creates the owner. Requests then go through nginx to the other nodes.
    let mut kiln = Kiln::custom(&settings, [], |serve| {
        serve.args(["--role", "api"]).envs(variables.clone());
    })
    .await;
    kiln.server.kill().await.unwrap();

    let roles = ["api", "api", "worker", "worker"];
    let nodes = join_all(roles.map(|role| Node::start(&kiln, role, &variables))).await;
    let [mut first, second, mut killed, paused] = nodes.try_into().ok().unwrap();
    let nginx = Nginx::balancing(&[&first.address, &second.address]).await;
    kiln.address.clone_from(&nginx.address);
    kiln.model.rule(reply_with_number);
    kiln.admin().await.grant(50.0).await;

    let mut logs = Vec::new();
    let mut runs = Vec::new();
    for fault in [
        Fault::KillWorker,
        Fault::PauseWorker,
        Fault::KillApiNode,
        Fault::RestartRedis,
        Fault::RestartPostgres,
    ] {
        let numbers = runs.len()..runs.len() + 10;
        let wave = join_all(numbers.map(|number| start_numbered_run(&kiln, number))).await;
        let read_logs = join_all(wave.iter().map(|run| follow_with_three_readers(&kiln, run)));

        let cause_fault = async {
            // Both workers are then full, and in the middle of paid calls.
            until("eight replies are open", || kiln.model.open_streams() == 8).await;
            match fault {
                Fault::KillWorker => killed.restart("worker", &variables).await,
                Fault::PauseWorker => signal(&paused.process, Signal::STOP),
                Fault::KillApiNode => first.restart("api", &variables).await,
                Fault::RestartRedis => redis.restart().await,
                Fault::RestartPostgres => tokio::task::block_in_place(|| postgres.restart()),
            }

            loop {
                kiln.model.release();
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let wave_logs = tokio::select! {
            logs = read_logs => logs,
            () = cause_fault => unreachable!(),
        };

        if matches!(fault, Fault::KillWorker | Fault::PauseWorker) {
            let taken_over = wave_logs.iter().filter(|log| was_taken_over(log)).count();
            assert!(taken_over >= 3, "too few runs were taken over: {fault:?}");
        }

        signal(&paused.process, Signal::CONT);
        until("no reply is open", || kiln.model.open_streams() == 0).await;
        logs.extend(wave_logs);
        runs.extend(wave);
    }

    assert_runs_stay_ended_and_are_served(&kiln, &runs, &logs, [&first, &second]).await;
    assert_money_adds_up(&kiln, &runs, &logs).await;
    let output = [&first, &second, &killed, &paused].map(|node| node.home.log());
    assert_output_names_runs_and_no_secret(&kiln, &runs, &output.concat());
}

async fn assert_runs_stay_ended_and_are_served(
    kiln: &Kiln,
    runs: &[String],
    logs: &[Log],
    api_nodes: [&Node; 2],
) {
    for (number, (run, log)) in runs.iter().zip(logs).enumerate() {
        assert_eq!(follow(kiln, run).await, log.0, "nothing came after the end");

        for node in api_nodes {
            let visitor = kiln.stranger(log.preview()).through(&node.address);
            let (_, body) = read(visitor.request(Method::GET, "/")).await;
            assert_has(&body, &format!("<h1>App {number}</h1>"));
        }
    }
}

async fn assert_money_adds_up(kiln: &Kiln, runs: &[String], logs: &[Log]) {
    let mut charged = 0;
    for (run, log) in runs.iter().zip(logs) {
        let receipt = kiln.get(&format!("/runs/{run}/receipt")).await;
        let calls = receipt["calls"].as_array().unwrap();
        assert_eq!(calls.len(), log.of("usage").len());
        charged += receipt["chargedMicros"].as_i64().unwrap();
    }

    assert!(charged >= 50 * REPLY_COST);
    assert_eq!(kiln.balance().await, 50_000_000 - charged);
    assert_eq!(kiln.get("/credits").await["heldMicros"], 0);
}

fn assert_output_names_runs_and_no_secret(kiln: &Kiln, runs: &[String], output: &str) {
    let lines: Vec<Value> = output
        .lines()
        .map(|line| serde_json::from_str(line).expect(line))
        .collect();

    for run in runs {
        let is_request = |line: &Value| line["span"]["request_id"].is_string();
        assert!(
            lines
                .iter()
                .any(|line| line["run_id"] == **run && is_request(line))
        );
        assert!(lines.iter().any(|line| line["span"]["run_id"] == **run));
    }

    for secret in [
        Redis::PASSWORD,
        Bucket::SECRET,
        &kiln.token,
        "made-up-key",
        &"ab".repeat(32),
        "/setup#",
    ] {
        assert!(!output.contains(secret), "{secret}");
    }
}

/// Sends 12 rate-limited requests of a new member, spread over two nodes, and counts those that
/// pass.
async fn count_allowed(kiln: &Kiln, addresses: [&String; 2], name: &str) -> usize {
    let member = kiln.member(&format!("{name}@example.com")).await;
    let requests = addresses.iter().cycle().take(12).map(|address| {
        let url = format!("http://{address}/api/v1/quota");
        http()
            .get(url)
            .header(member.header.0, &member.header.1)
            .send()
    });

    let mut allowed = 0;
    for response in join_all(requests).await.into_iter().flatten() {
        if response.status() == 200 {
            allowed += 1;
        } else {
            assert_eq!(response.status(), 429);
            assert!(response.headers().contains_key("retry-after"));
        }
    }
    allowed
}

/// Builds an app through the node at `address`, and checks that the run succeeds.
async fn build_through(kiln: &Kiln, address: &str) {
    let project = kiln.project("vanilla").await;
    let request = http()
        .post(format!(
            "http://{address}/api/v1/projects/{project}/messages"
        ))
        .bearer_auth(&kiln.token)
        .header("accept", "text/event-stream")
        .json(&json!({"content": "Go"}));

    let log = Stream::new(request.send().await.unwrap()).log().await;
    log.ended("succeeded", "built");
}

#[tokio::test]
#[ignore = "needs Redis: make test-cluster"]
async fn redis_shares_the_rate_limits_and_without_it_everything_goes_on() {
    let postgres = Postgres::start();
    let mut redis = Redis::start().await;
    let files = tempfile::tempdir().unwrap();
    let variables = redis.variables();
    let storage = format!(
        "storage_url = 'file://{}'\n[limits]\nquota_reads_per_minute = 4",
        files.path().display()
    );
    let settings = [SETTINGS, &postgres.settings(), &storage].concat();
    let kiln = Kiln::custom(&settings, [page("One"), page("Two")], |serve| {
        serve.envs(variables.clone());
    })
    .await;
    let other = Node::start(&kiln, "api", &variables).await;
    let addresses = [&kiln.address, &other.address];

    let wait_until_redis_is = async |up: bool| {
        for address in addresses {
            let read_state = async || readiness(address, "redis").await;
            poll_until(read_state, |state| *state == (200, up)).await;
        }
    };

    wait_until_redis_is(true).await;
    assert_eq!(count_allowed(&kiln, addresses, "a").await, 4);

    // A Redis that hangs is worse than one that is gone. Each node then counts for itself.
    signal(&redis.server, Signal::STOP);
    assert_eq!(count_allowed(&kiln, addresses, "b").await, 8);
    build_through(&kiln, &other.address).await;
    wait_until_redis_is(false).await;

    redis.restart().await;
    wait_until_redis_is(true).await;
    assert_eq!(count_allowed(&kiln, addresses, "c").await, 4);
    build_through(&kiln, &other.address).await;

    let wrong_url = variables[0].1.replace(Redis::PASSWORD, "another-password");
    let mut doctor = kiln.home.command(&["doctor"]);
    doctor
        .envs(variables.clone())
        .env("APPKILN_REDIS_URL", wrong_url);
    let report = Home::finish(&mut doctor, "").await.stdout;
    assert_has(&report, "! redis");
    assert!(!report.contains("another-password"), "{report}");
}

#[tokio::test]
#[ignore = "needs SeaweedFS: make test-cluster"]
async fn one_machines_data_moves_to_postgres_and_s3_and_a_node_keeps_a_bounded_cache() {
    let mut kiln = Kiln::with(SQLITE, []).await;
    let project = create_varied_project(&kiln).await;
    let before = read_everything(&kiln, &project).await;
    let postgres = Postgres::start();
    let bucket = Bucket::start().await;
    let key = std::fs::read_to_string(kiln.home.path(".local/share/appkiln/secret-key")).unwrap();
    let settings =
        postgres.settings() + Bucket::SETTINGS + &kiln.home.settings() + "[storage]\ncache_mb = 1";
    let move_to = async |home: &Home, settings: &str| {
        home.write("new.toml", settings);
        let mut command = home.command(&["move", "--to", "new.toml"]);
        Home::finish(command.envs(bucket.variables()), "").await
    };

    let while_running = move_to(&kiln.home, &settings).await;
    assert_has(&while_running.stderr, "stop the server first");
    kiln.server.kill().await.unwrap();
    let with_other_key = move_to(&kiln.home, &settings).await;
    assert_has(&with_other_key.stderr, "need the `secret_key`");

    let settings = settings.replace(&"ab".repeat(32), key.trim());
    let moved = move_to(&kiln.home, &settings).await.ok();
    assert_has(&moved.stderr, "all of it reads back");
    let repeated = move_to(&kiln.home, &settings).await;
    assert_has(&repeated.stderr, "already has users");

    kiln.home = Home::new();
    kiln.home.configure(&settings);
    let mut command = serve(&kiln.home, "all", &kiln.address, &bucket.variables());
    kiln.server = kiln.home.serve(&mut command).await.0;
    assert_eq!(read_everything(&kiln, &project).await, before);

    for n in 0..12 {
        kiln.save(&project, "large.txt", &format!("{n:02}").repeat(75_000))
            .await
            .preview();
    }

    let cached = kiln.home.path("cache/blobs").read_dir().unwrap().flatten();
    let cached_bytes: u64 = cached.map(|file| file.metadata().unwrap().len()).sum();
    assert!((1 << 19..=1 << 20).contains(&cached_bytes));

    kiln.model.add([page("Two")]);
    let preview = kiln.ask(&project).await.preview().to_owned();

    // Without its storage, the node is not ready, but still serves what it has cached.
    let storage_state = async || readiness(&kiln.address, "storage").await;
    assert_eq!(storage_state().await, (200, true));
    signal(&bucket.server, Signal::STOP);
    poll_until(storage_state, |state| *state == (503, false)).await;
    assert_has(&kiln.visit(&preview).await, "Two");
}
