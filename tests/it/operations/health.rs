//! Readiness, metrics, the administrator's page, and how workers share the work.

use futures_util::future::join_all;
use rustix::process::Signal;

use crate::support::*;

const TOKEN: &str = "made-up-metrics-token";

async fn workers(admin: &Person<'_>, wanted: impl Fn(&[Value]) -> bool) {
    awaited(
        async || admin.get("/operations").await.1,
        |state| wanted(state["workers"].as_array().unwrap()),
    )
    .await;
}

#[tokio::test]
async fn metrics_and_the_administrators_page_tell_of_the_work_and_nothing_of_its_content() {
    let replies = [
        page("One"),
        Reply::error(400, "Confidential"),
        page("Held").held(),
    ];
    let kiln = Kiln::with(
        &format!("metrics_token = '{TOKEN}'\n[worker]\nconcurrency = 1"),
        replies,
    )
    .await;
    let project = kiln.project("vanilla").await;
    let admin = kiln.admin().await;
    let tokens = kiln.ask(&project).await.of("usage")[0]["output"].clone();
    kiln.ask_with(&project, json!({"content": "Confidential"}))
        .await
        .ended("failed", "model_error");
    let running = kiln.send(&project).await;
    let queued = kiln.send(&kiln.project("vanilla").await).await;
    until("it calls", || kiln.model.calls() == 3).await;
    let _reader = kiln.follow(&queued).await;

    let metrics = || kiln.http.get(format!("http://{}/metrics", kiln.address));
    assert_eq!(
        [
            read(metrics()).await.0,
            read(metrics().bearer_auth(&kiln.token)).await.0
        ],
        [401, 401]
    );
    assert_eq!(
        read(metrics().header(admin.header.0, &admin.header.1))
            .await
            .0,
        200
    );

    let page = read(metrics().bearer_auth(TOKEN)).await.1;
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
    assert_eq!(
        json!([
            state["active"][0]["id"],
            state["active"][1]["id"],
            state["failed"]
        ]),
        json!([running, queued, 1])
    );
    assert_eq!(
        (
            &state["active"][0]["workerId"],
            &state["workers"][0]["runs"]
        ),
        (&state["workers"][0]["id"], &json!(1))
    );
    assert!(!state.to_string().contains("Confidential"));

    let mut status = kiln.client(&["status"]);
    let status = Home::finish(
        status.env(
            "APPKILN_TOKEN",
            admin.header.1.trim_start_matches("Bearer "),
        ),
        "",
    )
    .await
    .ok();
    assert!(
        status.stdout.contains("1 queued, 1 running") && status.stdout.contains("model_error"),
        "{}",
        status.stdout
    );
}

/// Gives each failure's model, key owner, reason and message, the latest first.
async fn model_failures(admin: &Person<'_>) -> Vec<Value> {
    let state = admin.get("/operations").await.1;
    let row = |failure: &Value| {
        json!([
            failure["model"],
            failure["keyOwner"],
            failure["reason"],
            failure["message"]
        ])
    };

    state["modelFailures"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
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
    let kiln = Kiln::start(replies).await;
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

    let mut status = kiln.client(&["status"]);
    let status = Home::finish(
        status.env(
            "APPKILN_TOKEN",
            admin.header.1.trim_start_matches("Bearer "),
        ),
        "",
    )
    .await
    .ok();

    for part in [
        "the server's",
        "owner@example.com's own",
        "Incorrect API key provided",
    ] {
        assert_has(&status.stdout, part);
    }
}

#[tokio::test]
async fn operations_shows_a_models_failure_that_the_fallback_model_covered() {
    let replies = [
        Reply::error(402, "Your credit balance is too low"),
        Reply::text("Done."),
    ];
    let kiln = Kiln::with("fallback_model = 'anthropic'", replies).await;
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
    let mut kiln =
        Kiln::start([Reply::error(401, "Expired"), Reply::error(403, "Forbidden")]).await;
    assert_eq!(
        kiln.post("/enhance", json!({"content": "A timer"})).await.0,
        502
    );
    assert_eq!(read(kiln.metered(1.0).await.chat(100)).await.0, 403);

    kiln.replace(&[("TEST_KEY", "")]).await;
    kiln.ask_with(
        &kiln.project("vanilla").await,
        json!({"content": "Go", "model": "gemini"}),
    )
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
    let cable = Cable::to(&postgres).await;
    let kiln = Kiln::with(&cable.settings, []).await;
    let ask =
        async |path: &str| answer(kiln.http.get(format!("http://{}/{path}", kiln.address))).await;
    let ready = ask("readyz").await;
    assert_eq!(
        (ready.0, each(&json!({"items": ready.1["checks"]}), "name")),
        (200, vec!["database", "storage", "disk", "sandbox"])
    );

    let cut = cable.cut();
    let failing = awaited(async || ask("readyz").await, |answer| answer.0 == 503)
        .await
        .1;
    assert_eq!(
        (&failing["checks"][0], ask("healthz").await.0),
        (
            &json!({"name": "database", "ok": false, "required": true}),
            200
        )
    );

    drop(cut);
    awaited(async || ask("readyz").await, |answer| answer.0 == 200).await;
}

#[tokio::test]
async fn nodes_that_start_together_on_an_empty_database_all_come_up() {
    let postgres = Postgres::start();
    let homes = [(); 6].map(|()| Home::new());
    let start = async |home: &Home| {
        home.configure(&postgres.settings());
        let (_node, address) = home
            .serve(&mut home.command(&["serve", "--role", "api", "--listen", "127.0.0.1:0"]))
            .await;
        answer(http().get(format!("http://{address}/readyz")))
            .await
            .0
    };
    assert_eq!(join_all(homes.iter().map(start)).await, [200; 6]);
}

#[tokio::test]
async fn a_worker_that_is_low_on_disk_leaves_runs_to_others_and_with_none_they_are_refused() {
    let kiln = Kiln::custom("", [page("One")], |serve| _ = serve.args(["--role", "api"])).await;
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
    workers(&admin, |all| all.len() == 2).await;
    assert_eq!(
        answer(kiln.http.get(format!("http://{address}/readyz")))
            .await
            .0,
        503
    );

    kiln.ask(&project).await.preview();
    for n in 0..4 {
        kiln.save(&kiln.project("vanilla").await, "a.txt", &n.to_string())
            .await
            .preview();
    }
    assert!(!low.log().contains("claimed a run"));

    signal(&roomy, Signal::TERM);
    workers(&admin, |all| {
        all.iter()
            .all(|worker| worker["alive"] == worker["diskLow"])
    })
    .await;
    assert_eq!(
        refusal(kiln.owner().message(&project)).await,
        (503, "disk_low".into())
    );
}
