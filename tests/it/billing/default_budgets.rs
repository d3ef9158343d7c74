//! With nothing set, spending is bounded for a run and for a month.

use reqwest::Method;

use crate::support::*;

/// Starts a server that also has the model `own` at this price, whose provider is `kiln.model`.
async fn with_model(price: &str, replies: impl IntoIterator<Item = Reply>) -> Kiln {
    let provider = Model::start(replies).await;
    let settings = format!(
        "{NO_BROWSER}[models.own]\napi = 'openai-chat'\nbase_url = '{}/v1'\nname = 'local'\n\
         edits = 'tags'\n{price}",
        provider.url
    );

    let mut kiln = Kiln::with(&settings, []).await;
    kiln.model = provider;
    kiln
}

/// Sends a message, and returns the id of its run.
async fn send_message(kiln: &Kiln, project: &str, message: Value) -> String {
    let path = format!("/projects/{project}/messages");
    let (_, run) = kiln.post(&path, message).await;

    text(&run["id"]).to_owned()
}

#[tokio::test]
async fn a_run_stops_at_five_dollars_and_offers_to_go_on_with_credits_off() {
    // The shortest reply that is worth a call has 1,024 tokens, and costs between $5 and $10.
    let kiln = with_model("price = { input = 0.0, output = 6000.0 }", [page("Dear")]).await;
    let credits = kiln.get("/credits").await;
    assert_eq!(
        [
            &credits["defaultBudgetMicros"],
            &credits["monthlyBudgetMicros"]
        ],
        [5_000_000, 200_000_000]
    );

    let run = send_message(
        &kiln,
        &kiln.project("vanilla").await,
        json!({"content": "Go", "model": "own"}),
    )
    .await;
    kiln.follow(&run)
        .await
        .until(|event| event["status"] == "waiting")
        .await;
    let quote = kiln.get(&format!("/runs/{run}")).await["quote"].clone();
    let offer = "The next call may cost $6.144, and the run's budget of $5.00 has $5.00 left. \
                 Go on with up to $5.00 more?";
    assert_eq!(text(&quote["description"]), offer);
    assert_eq!(kiln.model.calls(), 0);

    kiln.post(&format!("/runs/{run}/approve"), json!({})).await;
    kiln.follow(&run).await.log().await.preview();
}

#[tokio::test]
async fn a_member_stops_at_two_hundred_dollars_a_month() {
    // Each reply has 10 tokens of output, which cost $10.
    let kiln = with_model("price = { input = 0.0, output = 1000000.0 }", []).await;
    kiln.model.rule(|_| Reply::text("Hello"));
    let call = async || {
        let metered = kiln.metered(100.0).await;
        let request = model_request(json!({"model": "local", "max_tokens": 10}));
        let (status, body) = read(metered.post("v1/chat/completions", &request)).await;
        if status == 200 {
            kiln.settled(&metered.run, 1).await;
        }

        (status, body)
    };

    for _ in 0..20 {
        assert_eq!(call().await.0, 200);
    }

    let (status, refused) = call().await;
    assert_eq!(status, 429, "{refused}");
    assert_has(&refused, "Your budget for this month has $0.00 left");
}

#[tokio::test]
async fn a_model_with_no_price_works_and_is_bounded_in_tokens() {
    let mut kiln = with_model("", [page("Free"), page("Again")]).await;
    let project = kiln.project("vanilla").await;
    let message = json!({"content": "Go", "model": "own"});
    kiln.ask_with(&project, message.clone()).await.preview();

    // A budget in dollars cannot be enforced without a price.
    let chosen = json!({"content": "Go", "model": "own", "budgetUsd": 1});
    let request = kiln
        .api(Method::POST, &format!("/projects/{project}/messages"))
        .json(&chosen);
    assert_eq!(refusal(request).await, (400, "unpriced_model".into()));

    for setting in ["unpriced_run_tokens", "unpriced_monthly_tokens"] {
        kiln.replace(&[(
            &format!("APPKILN_BUDGETS__{}", setting.to_uppercase()),
            "1100",
        )])
        .await;
        let log = kiln
            .ask_with(&project, message.clone())
            .await
            .ended("failed", "token_limit");
        assert_has(log.error(), &format!("1100 (budgets.{setting})"));
    }
    assert_eq!(kiln.model.calls(), 1);
}
