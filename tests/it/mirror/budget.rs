//! `appkiln mirror --budget`: a local agent, pointed at the meter.

use crate::support::*;

/// A shell command that calls the model through the meter. It prints the status, and whether the
/// reply arrived.
const CALL: &str = "node -e \"fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { \
    method: 'POST', \
    headers: { authorization: 'Bearer ' + process.env.ANTHROPIC_AUTH_TOKEN }, \
    body: JSON.stringify({ model: 'scripted', stream: true }) })\
    .then(async (response) => \
    console.log(response.status, (await response.text()).includes('Hello')))\"";

#[tokio::test]
async fn the_command_gets_the_meter_in_place_of_its_keys() {
    let kiln = Kiln::start([Reply::text("Hello")]).await;
    let mut command = kiln.script(
        &["--budget", "0.0007"],
        &format!("env; {CALL}; {CALL}; {CALL}"),
    );
    let keys = [
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "CODEX_API_KEY",
        "CLAUDE_CODE_OAUTH_TOKEN",
    ];

    let printed = Home::finish(command.envs(keys.map(|name| (name, "my-own-made-up"))), "")
        .await
        .ok()
        .stdout;
    assert!(
        !printed.contains("my-own-made-up") && !printed.contains(&kiln.token),
        "{printed}"
    );
    assert!(
        printed.ends_with("200 true\n402 false\n402 false\n"),
        "{printed}"
    );

    let (run, log) = kiln.newest().await;
    assert_eq!(spent(&run), json!([80, 10, 20, 0, REPLY_COST]));
    assert_eq!(log.codes(), vec!["budget_spent"]);
}

#[tokio::test]
async fn it_does_not_start_without_the_server() {
    let mut kiln = Kiln::start([]).await;
    kiln.server.kill().await.unwrap();

    let output = Home::finish(&mut kiln.script(&["--budget", "1"], "touch started"), "").await;

    assert_has(&output.stderr, "does not start without the meter");
    assert!(output.code != 0 && !kiln.home.path("started").exists());
}

#[tokio::test]
async fn a_token_that_is_no_longer_good_is_replaced_unnoticed() {
    let mut kiln = Kiln::with(
        "realtime_secret = 'the first made-up secret'",
        [Reply::text("Hello")],
    )
    .await;
    let mut command = kiln.script(
        &["--budget", "1"],
        &format!("until [ -e go ]; do sleep 0.05; done; {CALL}"),
    );
    let mirror = Mirroring::start(&mut command).await;

    let settings = kiln.home.settings();
    kiln.home.configure(&settings.replace("first", "second"));
    kiln.restart(rustix::process::Signal::TERM).await;
    kiln.home.write("go", "");

    assert_eq!(
        mirror.process.wait_with_output().await.unwrap().stdout,
        b"200 true\n"
    );
}

#[tokio::test]
async fn usage_that_the_meter_never_saw_is_reported() {
    let kiln = Kiln::start([Reply::text("Hello")]).await;
    let lines = [
        json!({"type": "turn.started"}),
        json!({"type": "turn.completed", "usage": {"input_tokens": 1100, "output_tokens": 40}}),
    ];
    kiln.home.write("output", &jsonl(&lines));

    let output = Home::finish(
        &mut kiln.script(&["--budget", "1"], &format!("{CALL} >&2; cat output")),
        "",
    )
    .await
    .ok();

    assert_has(&output.stderr, "never saw");
    assert_has(
        text(&kiln.newest().await.1.problem("unmetered_usage")["message"]),
        "1000 tokens in and 30 out",
    );
}

#[tokio::test]
async fn the_real_codex_and_gemini_cli_use_the_meter_and_stop_when_it_says_so() {
    let kiln = Kiln::start([]).await;
    kiln.model.rule(|_| Reply::text("Hello"));
    configure_agents_offline(&kiln.home);
    let server = format!("http://{}", kiln.address);
    let inside = isolated_agent_command(&kiln.home, &server, env!("CARGO_BIN_EXE_appkiln"));

    for (agent, args) in [
        (
            "codex",
            "exec --json --skip-git-repo-check --model scripted Hi",
        ),
        ("gemini", "-p Hi -m scripted --output-format stream-json"),
    ] {
        for (budget, status, cost) in [
            ("5", "succeeded", json!(REPLY_COST)),
            ("0.001", "failed", json!(0)),
        ] {
            let mut command = kiln.home.program(&inside[0], &[]);
            command
                .args(&inside[1..])
                .args(["mirror", "--budget", budget, "--"])
                .env("APPKILN_URL", &server)
                .env("APPKILN_TOKEN", &kiln.token);
            command
                .arg(outside_packages().join(".bin").join(agent))
                .args(args.split(' '))
                .env("GEMINI_CLI_TRUST_WORKSPACE", "true");

            let (run, log) = kiln.mirrored(&mut command).await;
            assert_eq!(text(&run["status"]), status, "{agent}: {:#?}", log.0);
            assert_eq!(run["usage"]["costMicros"], cost, "{agent}: {:#?}", log.0);
        }
    }
}

#[tokio::test]
async fn spending_takes_a_full_token_and_a_place_in_the_quota() {
    let kiln = Kiln::with("[quota]\nenabled = true", []).await;
    let new_token = json!({"name": "CI", "scope": "mirror"});
    let (_, token) = kiln.post("/tokens", new_token).await;
    let limited = kiln.with_token(text(&token["token"]));

    let new = json!({"name": "Job", "budgetUsd": 1});
    assert_eq!(limited.post("/runs", new.clone()).await.0, 403);

    for _ in 0..10 {
        let run = kiln.metered(1.0).await.run;
        let tokens = limited
            .post(&format!("/runs/{run}/tokens"), json!({}))
            .await
            .1;
        assert!(
            tokens["publish"].is_string() && tokens["llm"].is_null(),
            "{tokens}"
        );

        kiln.post(&format!("/runs/{run}/end"), json!({"exitCode": 1}))
            .await;
    }

    assert_eq!(
        kiln.post("/runs", new).await.1["error"]["code"],
        "daily_quota"
    );
    assert_eq!(limited.post("/runs", json!({"name": "Free"})).await.0, 201);
}
