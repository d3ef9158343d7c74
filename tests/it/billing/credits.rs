//! Balances, budgets, receipts and usage.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn a_run_needs_credit_and_its_receipt_keeps_work_and_repair_apart() {
    let broken = Reply::text(file("index.html", "<h1>Hi</h1><script>let = (</script>"));
    let kiln = Kiln::without_browser(
        CREDITS,
        [broken, page("Fixed"), Reply::text("A better prompt")],
    )
    .await;
    let project = kiln.project("vanilla").await;
    assert_eq!(
        refusal(kiln.owner().message(&project)).await,
        (402, "out_of_credit".into())
    );

    kiln.admin().await.grant(2.0).await;
    let run = kiln.send(&project).await;
    kiln.follow(&run).await.log().await.preview();

    let receipt = kiln.receipt(&run).await;
    let lines = receipt["calls"]
        .as_array()
        .unwrap()
        .iter()
        .map(|call| (text(&call["purpose"]), token_counts(call)));
    assert_eq!(
        Vec::from_iter(lines),
        [("work", [80, 10, 20, 0]), ("repair", [80, 10, 20, 0])]
    );

    let totals = ["/work/costMicros", "/repair/costMicros", "/chargedMicros"]
        .map(|field| receipt.pointer(field).unwrap().as_i64().unwrap());
    assert_eq!(totals, [REPLY_COST, REPLY_COST, 2 * REPLY_COST]);

    let output = kiln.cli(&format!("runs receipt {run}")).await;
    assert_has(&output.ok().stdout, "repair");

    assert_eq!(
        kiln.post("/enhance", json!({"content": "An app"})).await.0,
        200
    );
    kiln.owner().delete(&format!("/projects/{project}")).await;
    assert_eq!(kiln.balance().await, 2_000_000 - 3 * REPLY_COST);
}

#[tokio::test]
async fn only_an_administrator_grants_and_a_repeated_grant_counts_once() {
    let kiln = Kiln::without_browser(CREDITS, []).await;
    let admin = kiln.admin().await;
    let path = "/users/owner@example.com/credits";
    assert_eq!(kiln.owner().post(path, json!({"usd": 5})).await.0, 403);

    let grant = |usd: f64| {
        send_json(
            admin
                .api(Method::POST, path)
                .header("idempotency-key", "1")
                .json(&json!({"usd": usd})),
        )
    };
    assert_eq!(
        [grant(5.0).await.0, grant(5.0).await.0, grant(6.0).await.0],
        [200, 200, 422]
    );

    for usd in [0.0, 1e12, -5.01] {
        assert!(
            matches!(admin.post(path, json!({"usd": usd})).await.0, 400 | 409),
            "{usd}"
        );
    }

    let mut command = kiln.client(&[
        "credits",
        "grant",
        "owner@example.com",
        "-1.25",
        "--note",
        "Too much",
    ]);

    Home::finish(
        command.env(
            "APPKILN_TOKEN",
            admin.header.1.trim_start_matches("Bearer "),
        ),
        "",
    )
    .await
    .ok();
    assert_eq!(kiln.balance().await, 3_750_000);

    let print = async |args: &[&str]| Home::finish(&mut kiln.client(args), "").await.ok().stdout;
    assert_has(&print(&["credits", "show"]).await, "$3.75");
    assert_has(&print(&["credits", "ledger"]).await, "Too much");
}

#[tokio::test]
async fn budgets_hold_with_credits_off() {
    let kiln = Kiln::without_browser(
        "[budgets]\ndefault_usd = 0.001\nhighest_usd = 2",
        [page("Hi")],
    )
    .await;
    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let declined = kiln.decline(&run).await.ended("failed", "budget_spent");
    let offer = text(&declined.of("assets")[0]["quote"]["description"]);
    assert!(
        offer.starts_with("The next call may cost $0.0") && offer.contains("budget of $0.001"),
        "{offer}"
    );

    for usd in [2.01, 0.0, -1.0] {
        let (status, body) = kiln
            .post(
                &format!("/projects/{project}/messages"),
                json!({"content": "Go", "budgetUsd": usd}),
            )
            .await;
        assert!(
            status == 400 && text(&body["error"]["message"]).contains("$2.00"),
            "{body}"
        );
    }

    kiln.ask_with(&project, json!({"content": "Go", "budgetUsd": 0.09}))
        .await
        .preview();
    assert_eq!(kiln.model.calls(), 1);
    assert!(kiln.model.request(0).1["max_tokens"].as_i64().unwrap() < 6000);
    assert_eq!(kiln.balance().await, 0);

    let admin = kiln.admin().await;
    let path = "/users/owner@example.com/credits";
    let (_, account) = admin.patch(path, json!({"monthlyBudgetUsd": 0.0005})).await;
    assert_eq!(account["monthSpentMicros"], REPLY_COST);

    kiln.ask_with(&project, json!({"content": "Go", "budgetUsd": 1}))
        .await
        .ended("failed", "monthly_budget");

    admin.patch(path, json!({"monthlyBudgetUsd": 0.0003})).await;
    assert_eq!(
        refusal(kiln.owner().message(&project)).await,
        (402, "monthly_budget".into())
    );
}

#[tokio::test]
async fn a_model_with_no_price_runs_only_without_a_budget() {
    let provider = Model::start([page("Hi")]).await;
    let kiln = Kiln::without_browser(
        &format!(
            "[models.free]\napi = 'openai-chat'\nbase_url = '{}/v1'\nname = 'x'\nedits = 'tags'",
            provider.url
        ),
        [],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let request = kiln
        .api(Method::POST, &format!("/projects/{project}/messages"))
        .json(&json!({"content": "Go", "model": "free", "budgetUsd": 1}));
    assert_eq!(refusal(request).await, (400, "unpriced_model".into()));

    kiln.ask_with(&project, json!({"content": "Go", "model": "free"}))
        .await
        .preview();
    assert_eq!(kiln.get("/usage").await["items"][0]["unpricedCalls"], 1);
}

#[tokio::test]
async fn usage_is_ones_own_or_for_an_administrator_everybodys_and_its_csv_holds_no_formula() {
    let provider = Model::start([Reply::text("Hi")]).await;
    let any = format!(
        "[models.any]\napi = 'anthropic'\nbase_url = '{}'\nname = 'x'\npattern = '*'\n\
         price = {{ input = 1.0, output = 1.0 }}",
        provider.url
    );
    let kiln = Kiln::without_browser(&any, [Reply::text("Hi"), Reply::text("Hi")]).await;
    let run = kiln.metered(1.0).await;
    let admin = kiln.admin().await;
    let member = kiln.member("+member@example.com").await;

    kiln.finish(member.message(&member.project().await)).await;
    read(run.chat(100)).await;
    let (status, _) = read(run.post("v1/messages", &model_request(json!({"model": "-2"})))).await;
    assert_eq!(status, 200);

    assert_eq!(each(&kiln.get("/usage").await, "model"), ["-2", "scripted"]);
    assert_eq!(member.get("/usage?all=true").await.0, 403);
    assert_eq!(admin.get("/usage?days=0").await.0, 400);
    assert_eq!(
        admin.get("/usage?all=true&until=0").await.1["items"],
        json!([])
    );

    let csv = read(admin.api(Method::GET, "/usage.csv?all=true")).await.1;
    let rows: Vec<_> = csv
        .lines()
        .skip(1)
        .map(|row| row.split_once(',').unwrap().1)
        .collect();
    assert_eq!(
        rows,
        [
            "\"\u{200b}+member@example.com\",\"scripted\",\"work\",1,80,10,20,0,0.000396,0,0.000000",
            "\"owner@example.com\",\"\u{200b}-2\",\"work\",1,80,10,20,0,0.000110,0,0.000000",
            r#""owner@example.com","scripted","work",1,80,10,20,0,0.000396,0,0.000000"#,
        ]
    );

    let output = kiln.cli("usage --csv").await.ok();
    assert_eq!(output.stdout.lines().count(), 3);
}

#[tokio::test]
async fn the_servers_monthly_budget_bounds_a_members_runs_together() {
    let kiln = Kiln::without_browser("[budgets]\nmonthly_usd = 0.0008", [Reply::text("Hi")]).await;
    let first = kiln.metered(5.0).await;
    let second = kiln.metered(5.0).await;

    assert_eq!(read(first.chat(16)).await.0, 200);
    let (status, body) = read(second.chat(16)).await;
    assert!(status == 429 && body.contains("this month"), "{body}");
}
