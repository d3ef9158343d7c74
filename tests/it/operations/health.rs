//! Readiness, metrics, the administrator's page, and how workers share the work.

use futures_util::future::join_all;
use rustix::process::Signal;

use crate::support::*;

const METRICS_TOKEN: &str = "made-up-metrics-token";

async fn wait_for_workers(admin: &Person<'_>, condition: impl Fn(&[Value]) -> bool) {
    let operations = async || admin.get("/operations").await.1;
    poll_until(operations, |state| {
        condition(state["workers"].as_array().unwrap())
    })
    .await;
}

/// Returns what `appkiln status` prints for an administrator.
async fn status_command(kiln: &Kiln, admin: &Person<'_>) -> String {
    let token = admin.header.1.trim_start_matches("Bearer ");
    let mut command = kiln.client(&["status"]);
    Home::finish(command.env("APPKILN_TOKEN", token), "")
        .await
        .ok()
        .stdout
}

async fn get_json(address: &str, path: &str) -> (u16, Value) {
    send_json(http().get(format!("http://{address}{path}"))).await
}

#[tokio::test]
async fn metrics_and_the_administrators_page_tell_of_the_work_and_nothing_of_its_content() {
    let replies = [
        page("One"),
        Reply::error(400, "Confidential"),
        page("Held").held(),
    ];
    let settings = format!("metrics_token = '{METRICS_TOKEN}'\n[worker]\nconcurrency = 1");
    let kiln = Kiln::without_browser(&settings, replies).await;
    let project = kiln.project("vanilla").await;
    let admin = kiln.admin().await;

    // One run succeeds, one fails, one is running, and one is queued and has a reader.
    let tokens = kiln.ask(&project).await.of("usage")[0]["output"].clone();
    kiln.ask_with(&project, json!({"content": "Confidential"}))
        .await
        .ended("failed", "model_error");
    let running = kiln.send(&project).await;
    let queued = kiln.send(&kiln.project("vanilla").await).await;
    until("it calls", || kiln.model.calls() == 3).await;
    let _reader = kiln.follow(&queued).await;

    let metrics = || kiln.http.get(format!("http://{}/metrics", kiln.address));
    assert_eq!(read(metrics()).await.0, 401);
    assert_eq!(read(metrics().bearer_auth(&kiln.token)).await.0, 401);
    let as_admin = metrics().header(admin.header.0, &admin.header.1);
    assert_eq!(read(as_admin).await.0, 200);

    let (_, page) = read(metrics().bearer_auth(METRICS_TOKEN)).await;
    for line in [
        r#"runs_ended_total{status="succeeded"} 1"#,
        r#"runs_ended_total{status="failed"} 1"#,
        r#"runs_ended_total{status="cancelled"} 0"#,
        &format!(r#"tokens_total{{kind="output"}} {tokens}"#),
        r#"queue_depth{status="queued"} 1"#,
        r#"queue_depth{status="running"} 1"#,
        r#"queue_wait_seconds_count{kind="agent"} 3"#,
        r#"check_stage_seconds_count{stage="static",outcome="passed"} 1"#,
        r#"check_stage_seconds_count{stage="build",outcome="passed"} 1"#,
        r#"ready{check="database"} 1"#,
        "readers 1",
        "workers 1",
    ] {
        assert_has(&page, &format!("\nappkiln_{line}\n"));
    }

    let state = admin.get("/operations").await.1;
    assert_eq!(state["active"][0]["id"], running);
    assert_eq!(state["active"][1]["id"], queued);
    assert_eq!(state["failed"], 1);
    assert_eq!(state["active"][0]["workerId"], state["workers"][0]["id"]);
    assert_eq!(state["workers"][0]["runs"], 1);
    assert!(!state.to_string().contains("Confidential"));

    let status = status_command(&kiln, &admin).await;
    assert_has(&status, "1 queued, 1 running");
    assert_has(&status, "model_error");
}

/// Returns each failure's model, key owner, reason and message, the latest first.
async fn model_failures(admin: &Person<'_>) -> Vec<Value> {
    let (_, state) = admin.get("/operations").await;
    let failures = state["modelFailures"].as_array().unwrap();

    let fields = ["model", "keyOwner", "reason", "message"];
    failures
        .iter()
        .map(|failure| json!(fields.map(|field| &failure[field])))
        .collect()
}

#[tokio::test]
async fn operations_says_which_model_and_whose_key_failed_in_the_providers_words() {
    let in_mid_stream =
        json!({"error": {"code": 401, "message": "Key made-up-own was revoked by its owner"}});
    let replies = [
        Reply::error(401, "Incorrect API key provided: made-up-key"),
        Reply::text("OK"),
        Reply::raw(format!("data: {in_mid_stream}\n\n")),
        Reply::error(400, "This content is not allowed: Falcon merger"),
    ];
    let kiln = Kiln::without_browser("", replies).await;
    let admin = kiln.admin().await;
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await.ended("failed", "model_key");
    kiln.post("/keys", json!({"model": "openai", "apiKey": "made-up-own"}))
        .await;
    let own = kiln
        .ask_with(&project, json!({"content": "Go", "model": "openai"}))
        .await
        .ended("failed", "model_key");
    assert!(!own.error().contains("made-up-own"), "{}", own.error());

    kiln.ask_with(&project, json!({"content": "Announce the Falcon merger"}))
        .await
        .ended("failed", "model_error");

    assert_eq!(
        model_failures(&admin).await,
        [
            json!([
                "tags",
                null,
                "model_error",
                "HTTP 400: This content is not allowed: […] […]"
            ]),
            json!([
                "openai",
                "owner@example.com",
                "model_key",
                "Key [key] was revoked by its owner"
            ]),
            json!([
                "tags",
                null,
                "model_key",
                "HTTP 401: Incorrect API key provided: [key]"
            ]),
        ]
    );

    let status = status_command(&kiln, &admin).await;
    for part in [
        "the server's",
        "owner@example.com's own",
        "Incorrect API key provided",
    ] {
        assert_has(&status, part);
    }
}

#[tokio::test]
async fn operations_shows_a_models_failure_that_the_fallback_model_covered() {
    let replies = [
        Reply::error(402, "Your credit balance is too low"),
        Reply::text("Done."),
    ];
    let kiln = Kiln::without_browser("fallback_model = 'anthropic'", replies).await;
    kiln.ask(&kiln.project("vanilla").await)
        .await
        .ended("succeeded", "no_changes");

    let expected = json!([
        "tags",
        null,
        "model_credit",
        "HTTP 402: Your credit balance is too low"
    ]);
    assert_eq!(model_failures(&kiln.admin().await).await, [expected]);
}

#[tokio::test]
async fn operations_shows_a_missing_key_and_the_failures_of_side_calls_and_outside_agents() {
    let mut kiln = Kiln::without_browser(
        "",
        [Reply::error(401, "Expired"), Reply::error(403, "Forbidden")],
    )
    .await;
    let (status, _) = kiln.post("/enhance", json!({"content": "A timer"})).await;
    assert_eq!(status, 502);
    assert_eq!(read(kiln.metered(1.0).await.chat(100)).await.0, 403);

    kiln.replace(&[("TEST_KEY", "")]).await;
    let project = kiln.project("vanilla").await;
    kiln.ask_with(&project, json!({"content": "Go", "model": "gemini"}))
        .await;

    let failures = model_failures(&kiln.admin().await).await;
    assert_eq!(failures[0][0], "gemini");
    assert_has(text(&failures[0][3]), "TEST_KEY");
    assert_eq!(
        failures[1..],
        [
            json!(["openai", null, "model_key", "HTTP 403: Forbidden"]),
            json!(["tags", null, "model_key", "HTTP 401: Expired"])
        ]
    );
}

#[tokio::test]
async fn a_node_is_not_ready_while_its_database_is_away() {
    let postgres = Postgres::start();
    let proxy = DatabaseProxy::to(&postgres).await;
    let kiln = Kiln::without_browser(&proxy.settings, []).await;
    let readiness = async || get_json(&kiln.address, "/readyz").await;

    let (status, body) = readiness().await;
    assert_eq!(status, 200);
    let checks = json!({"items": body["checks"]});
    assert_eq!(
        each(&checks, "name"),
        ["database", "storage", "disk", "sandbox"]
    );

    let cut = proxy.cut();
    let (_, body) = poll_until(&readiness, |(status, _)| *status == 503).await;
    let failed_check = json!({"name": "database", "ok": false, "required": true});
    assert_eq!(body["checks"][0], failed_check);
    assert_eq!(get_json(&kiln.address, "/healthz").await.0, 200);

    drop(cut);
    poll_until(&readiness, |(status, _)| *status == 200).await;
}

#[tokio::test]
async fn nodes_that_start_together_on_an_empty_database_all_come_up() {
    let postgres = Postgres::start();
    let homes = [(); 6].map(|()| Home::new());
    let start = async |home: &Home| {
        home.configure(&postgres.settings());
        let mut serve = home.command(&["serve", "--role", "api", "--listen", "127.0.0.1:0"]);
        let (_node, address) = home.serve(&mut serve).await;
        get_json(&address, "/readyz").await.0
    };
    assert_eq!(join_all(homes.iter().map(start)).await, [200; 6]);
}

#[tokio::test]
async fn a_worker_that_is_low_on_disk_leaves_runs_to_others_and_with_none_they_are_refused() {
    let kiln = Kiln::custom("", [page("One")], |serve| {
        serve.args(["--role", "api"]);
    })
    .await;
    let project = kiln.project("vanilla").await;
    let admin = kiln.admin().await;

    let low = Home::new();
    let mut command = kiln
        .home
        .command(&["serve", "--role", "worker", "--listen", "127.0.0.1:0"]);
    command
        .env("APPKILN_STORAGE__MIN_FREE_MB", "4000000000")
        .env("APPKILN_CACHE_DIR", low.path("cache"));
    let (_low, address) = low.serve(&mut command).await;
    let roomy = kiln.worker().await;
    wait_for_workers(&admin, |workers| workers.len() == 2).await;
    assert_eq!(get_json(&address, "/readyz").await.0, 503);

    kiln.ask(&project).await.preview();
    for n in 0..4 {
        kiln.save(&kiln.project("vanilla").await, "a.txt", &n.to_string())
            .await
            .preview();
    }
    assert!(!low.log().contains("claimed a run"));

    signal(&roomy, Signal::TERM);
    // Wait until only the worker that is low on disk is alive.
    wait_for_workers(&admin, |workers| {
        workers
            .iter()
            .all(|worker| worker["alive"] == worker["diskLow"])
    })
    .await;
    let refused = refusal(kiln.owner().message(&project)).await;
    assert_eq!(refused, (503, "disk_low".into()));
}
