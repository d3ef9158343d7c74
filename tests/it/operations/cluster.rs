//! Several nodes with no disk in common, on PostgreSQL, Redis and S3. `make test-cluster` runs these.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use rustix::process::Signal;
use tokio::process::{Child, Command};

use crate::support::*;

const SETTINGS: &str = "public_url = 'http://localhost:7700'\nlog_format = 'json'\n";

struct Node {
    home: Home,
    process: Child,
    address: String,
}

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
        self.process = self
            .home
            .serve(&mut serve(&self.home, role, &self.address, variables))
            .await
            .0;
    }
}

async fn passes(address: &str, check: &str) -> (u16, bool) {
    let (status, body) = answer(http().get(format!("http://{address}/readyz"))).await;
    (
        status,
        body["checks"]
            .as_array()
            .unwrap()
            .iter()
            .any(|one| one["name"] == check && one["ok"] == true),
    )
}

/// As a client does: after any failure, it asks again from its last event.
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

fn numbered(request: &Value) -> Reply {
    let request = request.to_string();
    page(&format!(
        "App {}",
        request
            .rsplit_once("Number ")
            .unwrap()
            .1
            .split('.')
            .next()
            .unwrap()
    ))
    .held()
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
    let mut kiln = Kiln::custom(&settings, [], |serve| {
        _ = serve.args(["--role", "api"]).envs(variables.clone())
    })
    .await;
    kiln.server.kill().await.unwrap();
    let started = join_all(
        ["api", "api", "worker", "worker"].map(|role| Node::start(&kiln, role, &variables)),
    )
    .await;
    let [mut first, second, mut killed, paused] = started.try_into().ok().unwrap();
    let nginx = Nginx::balancing(&[&first.address, &second.address]).await;
    kiln.address.clone_from(&nginx.address);
    kiln.model.rule(numbered);
    kiln.admin().await.grant(50.0).await;

    let mut logs = Vec::new();
    let mut runs = Vec::new();

    for (wave, fault) in [
        "kill a worker",
        "pause a worker",
        "kill an API node",
        "Redis",
        "PostgreSQL",
    ]
    .iter()
    .enumerate()
    {
        let start = async |number: usize| {
            let project = kiln.public_project("vanilla").await;
            let sent = kiln
                .post(
                    &format!("/projects/{project}/messages"),
                    json!({"content": format!("Number {number}.")}),
                )
                .await;
            text(&sent.1["id"]).to_owned()
        };

        let batch = join_all((wave * 10..wave * 10 + 10).map(start)).await;
        let reading = join_all(batch.iter().map(async |run| {
            let (one, other) = tokio::join!(follow(&kiln, run), follow(&kiln, run));
            assert_eq!([&one, &other], [&follow(&kiln, run).await; 2]);
            Log::whole(one)
        }));

        let harming = async {
            // Both workers are then full, and in the middle of paid calls.
            until("eight replies are open", || kiln.model.open_streams() == 8).await;
            match *fault {
                "kill a worker" => killed.restart("worker", &variables).await,
                "pause a worker" => signal(&paused.process, Signal::STOP),
                "kill an API node" => first.restart("api", &variables).await,
                "Redis" => redis.restart().await,
                _ => tokio::task::block_in_place(|| postgres.restart()),
            }

            loop {
                kiln.model.release();
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };

        let ended = tokio::select! { ended = reading => ended, () = harming => unreachable!() };
        let claims = |log: &&Log| {
            log.each("status", "status")
                .iter()
                .filter(|status| **status == "running")
                .count()
                > 1
        };
        assert!(
            wave > 1 || ended.iter().filter(claims).count() >= 3,
            "no run was taken over after: {fault}"
        );

        signal(&paused.process, Signal::CONT);
        until("no reply is open", || kiln.model.open_streams() == 0).await;
        logs.extend(ended);
        runs.extend(batch);
    }

    let mut charged = 0;
    for (number, (log, run)) in logs.iter().zip(&runs).enumerate() {
        assert_eq!(
            follow(&kiln, run).await,
            log.0,
            "nothing came after the end"
        );
        for node in [&first, &second] {
            let page = read(
                kiln.stranger(log.preview())
                    .through(&node.address)
                    .request(Method::GET, "/"),
            )
            .await;
            assert_has(&page.1, &format!("<h1>App {number}</h1>"));
        }

        let receipt = kiln.get(&format!("/runs/{run}/receipt")).await;
        assert_eq!(
            receipt["calls"].as_array().unwrap().len(),
            log.of("usage").len()
        );

        charged += receipt["chargedMicros"].as_i64().unwrap();
    }

    let held = kiln.get("/credits").await["heldMicros"].clone();
    assert!(charged >= 50 * REPLY_COST);
    assert_eq!(
        (kiln.balance().await, held),
        (50_000_000 - charged, json!(0))
    );

    let said = [&first, &second, &killed, &paused]
        .map(|node| node.home.log())
        .concat();
    let lines: Vec<Value> = said
        .lines()
        .map(|line| serde_json::from_str(line).expect(line))
        .collect();

    for run in &runs {
        assert!(
            lines
                .iter()
                .any(|line| line["run_id"] == **run && line["span"]["request_id"].is_string())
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
        assert!(!said.contains(secret), "{secret}");
    }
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
    let adjust = |serve: &mut Command| _ = serve.envs(variables.clone());
    let kiln = Kiln::custom(
        &[SETTINGS, &postgres.settings(), &storage].concat(),
        [page("One"), page("Two")],
        adjust,
    )
    .await;
    let other = Node::start(&kiln, "api", &variables).await;
    let addresses = [&kiln.address, &other.address];
    let allowed =
        async |name: &str| {
            let member = kiln.member(&format!("{name}@example.com")).await;
            let ask = |address| {
                http()
                    .get(format!("http://{address}/api/v1/quota"))
                    .header(member.header.0, &member.header.1)
            };

            let answers = join_all(
                addresses
                    .iter()
                    .cycle()
                    .take(12)
                    .map(|address| ask(address).send()),
            )
            .await;
            let (passed, refused): (Vec<_>, Vec<_>) = answers
                .into_iter()
                .flatten()
                .partition(|answer| answer.status() == 200);
            assert!(refused.iter().all(
                |answer| answer.status() == 429 && answer.headers().contains_key("retry-after")
            ));

            passed.len()
        };

    let is = async |up: bool| {
        for address in addresses {
            awaited(
                async || passes(address, "redis").await,
                |now| *now == (200, up),
            )
            .await;
        }
    };

    let build = async || {
        let path = format!(
            "http://{}/api/v1/projects/{}/messages",
            other.address,
            kiln.project("vanilla").await
        );
        let sending = http()
            .post(path)
            .bearer_auth(&kiln.token)
            .header("accept", "text/event-stream");
        Stream::new(
            sending
                .json(&json!({"content": "Go"}))
                .send()
                .await
                .unwrap(),
        )
        .log()
        .await
        .ended("succeeded", "built");
    };

    is(true).await;
    assert_eq!(allowed("a").await, 4);

    // One that hangs is worse than one that is gone.
    signal(&redis.server, Signal::STOP);
    assert_eq!(allowed("b").await, 8);

    build().await;
    is(false).await;
    redis.restart().await;
    is(true).await;
    assert_eq!(allowed("c").await, 4);

    build().await;

    let wrong = variables[0].1.replace(Redis::PASSWORD, "another-password");
    let doctor = Home::finish(
        kiln.home
            .command(&["doctor"])
            .envs(variables.clone())
            .env("APPKILN_REDIS_URL", wrong),
        "",
    )
    .await;
    assert!(
        doctor.stdout.contains("! redis") && !doctor.stdout.contains("another-password"),
        "{}",
        doctor.stdout
    );
}

#[tokio::test]
#[ignore = "needs SeaweedFS: make test-cluster"]
async fn one_machines_data_moves_to_postgres_and_s3_and_a_node_keeps_a_bounded_cache() {
    let mut kiln = Kiln::with(SQLITE, []).await;
    let (project, before) = crate::operations::backup::furnish(&kiln).await;
    let postgres = Postgres::start();
    let bucket = Bucket::start().await;
    let key = std::fs::read_to_string(kiln.home.path(".local/share/appkiln/secret-key")).unwrap();
    let settings =
        postgres.settings() + Bucket::SETTINGS + &kiln.home.settings() + "[storage]\ncache_mb = 1";
    let moving = async |home: &Home, settings: &str| {
        home.write("new.toml", settings);
        Home::finish(
            home.command(&["move", "--to", "new.toml"])
                .envs(bucket.variables()),
            "",
        )
        .await
    };
    assert_has(
        &moving(&kiln.home, &settings).await.stderr,
        "stop the server first",
    );

    kiln.server.kill().await.unwrap();
    assert_has(
        &moving(&kiln.home, &settings).await.stderr,
        "need the `secret_key`",
    );

    let settings = settings.replace(&"ab".repeat(32), key.trim());
    assert_has(
        &moving(&kiln.home, &settings).await.ok().stderr,
        "all of it reads back",
    );
    assert_has(
        &moving(&kiln.home, &settings).await.stderr,
        "already has users",
    );

    kiln.home = Home::new();
    kiln.home.configure(&settings);
    kiln.server = kiln
        .home
        .serve(&mut serve(
            &kiln.home,
            "all",
            &kiln.address,
            &bucket.variables(),
        ))
        .await
        .0;
    assert_eq!(
        crate::operations::backup::everything(&kiln, &project).await,
        before
    );

    for n in 0..12 {
        kiln.save(&project, "large.txt", &format!("{n:02}").repeat(75_000))
            .await
            .preview();
    }

    let copies = std::fs::read_dir(kiln.home.path("cache/blobs"))
        .unwrap()
        .flatten();
    assert!(
        (1 << 19..=1 << 20).contains(
            &copies
                .map(|copy| copy.metadata().unwrap().len())
                .sum::<u64>()
        )
    );

    kiln.model.add([page("Two")]);
    let preview = kiln.ask(&project).await.preview().to_owned();

    assert_eq!(passes(&kiln.address, "storage").await, (200, true));
    signal(&bucket.server, Signal::STOP);
    awaited(
        async || passes(&kiln.address, "storage").await,
        |now| *now == (503, false),
    )
    .await;
    assert_has(&kiln.visit(&preview).await, "Two");
}
