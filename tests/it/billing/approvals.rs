//! Runs that wait for their owner to approve or decline a quote.

use rustix::process::Signal;

use crate::support::*;

const ASSET_REQUESTS: &str =
    "<asset path=\"hero.png\">A red dot</asset>\n<asset path=\"hi.mp3\">Hello</asset>\n";

/// Starts a server that works on one run at a time and pays 4 cents for a picture. Also returns
/// the provider of its pictures and speech. `settings` must turn credits on.
async fn start_with_assets(
    settings: &str,
    replies: impl IntoIterator<Item = Reply>,
) -> (Kiln, Model) {
    let provider = Model::start([
        Reply::json(json!({"data": [{"b64_json": PNG}]})),
        Reply::raw("ID3 a sound".into()),
    ])
    .await;
    let asset = |kind, price| {
        format!(
            "[assets.{kind}]\nbase_url = '{}/v1'\nname = '{kind}'\nprice_usd = {price}\n",
            provider.url
        )
    };

    let settings = format!(
        "{settings}\n[worker]\nconcurrency = 1\n{}{}",
        asset("images", 0.04),
        asset("speech", 15.0)
    );
    let kiln = Kiln::without_browser(&settings, replies).await;
    kiln.admin().await.grant(5.0).await;

    (kiln, provider)
}

/// Waits until the run needs approval, and returns its quote.
async fn wait_for_quote(kiln: &Kiln, run: &str) -> Value {
    kiln.follow(run)
        .await
        .until(|event| event["status"] == "waiting")
        .await;
    kiln.get(&format!("/runs/{run}")).await["quote"].clone()
}

/// Returns the states that the run's quote went through.
fn quote_states(log: &Log) -> Vec<&str> {
    log.of("assets")
        .into_iter()
        .map(|event| text(&event["quote"]["state"]))
        .collect()
}

#[tokio::test]
async fn a_quote_waits_with_no_worker_across_a_crash_and_is_paid_once() {
    let (mut kiln, provider) = start_with_assets(
        CREDITS,
        [
            Reply::text(ASSET_REQUESTS),
            page("Meanwhile"),
            page("Pictured"),
        ],
    )
    .await;
    let project = kiln.public_project("vanilla").await;
    let run = kiln.send(&project).await;
    let quote = wait_for_quote(&kiln, &run).await;
    assert_eq!(quote["costMicros"], 40_075);
    assert_eq!(quote["items"][0]["prompt"], "A red dot");

    kiln.ask(&kiln.project("vanilla").await).await.preview();
    kiln.restart(Signal::KILL).await;

    let approve = format!("/runs/{run}/approve");
    let stranger = kiln.member("other@example.com").await;
    assert_eq!(stranger.post(&approve, json!({})).await.0, 404);

    let (status, _) = kiln.post(&approve, json!({"quoteId": "quo_other"})).await;
    assert_eq!(status, 409);
    assert_eq!(provider.calls(), 0);

    assert_eq!(
        kiln.post(&approve, json!({"quoteId": quote["id"]})).await.0,
        200
    );
    assert_eq!(
        kiln.post(&approve, json!({})).await.1["error"]["code"],
        "not_waiting"
    );

    let log = kiln.follow(&run).await.log().await;
    let (_, sound) = read(kiln.app(reqwest::Method::GET, log.preview(), "/hi.mp3")).await;
    assert_eq!(sound, "ID3 a sound");
    assert_has(&kiln.source(&project, "hero.png").await.unwrap(), "PNG");
    assert_eq!(quote_states(&log), vec!["pending", "approved"]);
    assert_eq!(provider.request(0).1["prompt"], "A red dot");
    assert_eq!(kiln.balance().await, 5_000_000 - 40_075 - 3 * REPLY_COST);
}

#[tokio::test]
async fn a_run_goes_on_without_what_is_declined_or_expires() {
    for (expiry, state) in [("", "declined"), ("quote_seconds = 1", "expired")] {
        let settings = format!("{NO_BROWSER}{CREDITS}{expiry}");
        let replies = [Reply::text(ASSET_REQUESTS), page("Plain")];
        let (kiln, provider) = start_with_assets(&settings, replies).await;
        let run = kiln.send(&kiln.project("vanilla").await).await;

        if state == "declined" {
            wait_for_quote(&kiln, &run).await;
            Home::finish(&mut kiln.client(&["runs", "decline", &run]), "")
                .await
                .ok();
        }

        let log = kiln.follow(&run).await.log().await;
        assert_has(&kiln.visit(log.preview()).await, "Plain");
        assert_has(&kiln.model.last_message(1), "did not approve");
        assert_eq!(quote_states(&log), vec!["pending", state]);
        assert_eq!(provider.calls(), 0);
    }
}

#[tokio::test]
async fn a_run_whose_budget_is_spent_waits_for_approval_to_go_on() {
    let (kiln, _) = start_with_assets(&format!("{NO_BROWSER}{CREDITS}"), [page("Afforded")]).await;
    let project = kiln.project("vanilla").await;

    for (action, status, reason, state) in [
        ("decline", "failed", "budget_spent", "declined"),
        ("cancel", "cancelled", "cancelled", "expired"),
        ("approve", "succeeded", "built", "approved"),
    ] {
        let path = format!("/projects/{project}/messages");
        let message = json!({"content": "Go", "budgetUsd": 0.001});
        let (_, created) = kiln.post(&path, message).await;
        let run = text(&created["id"]);

        let quote = wait_for_quote(&kiln, run).await;
        assert_eq!(text(&quote["kind"]), "budget");
        assert_eq!(quote["costMicros"].as_i64().unwrap() % 10_000, 0);
        assert_eq!(kiln.model.calls(), 0);

        kiln.post(&format!("/runs/{run}/{action}"), json!({})).await;
        assert_eq!(
            quote_states(&kiln.follow(run).await.log().await.ended(status, reason)),
            ["pending", state]
        );

        let mut budget = 1000;
        if action == "approve" {
            budget += quote["costMicros"].as_i64().unwrap();
        }
        assert_eq!(kiln.receipt(run).await["budgetMicros"], budget);
    }
}

#[tokio::test]
async fn a_model_with_native_tools_is_offered_one_for_pictures() {
    let reply = Reply::text("").call(
        "make_asset",
        json!({"path": "hero.png", "prompt": "A red dot"}),
    );
    let (kiln, _) = start_with_assets(&format!("{NO_BROWSER}{CREDITS}"), [reply]).await;

    let path = format!("/projects/{}/messages", kiln.project("vanilla").await);
    let run = kiln
        .post(&path, json!({"content": "Go", "model": "openai"}))
        .await
        .1;

    assert_eq!(
        wait_for_quote(&kiln, text(&run["id"])).await["items"],
        json!([{"path": "hero.png", "prompt": "A red dot", "costMicros": 40_000}])
    );
    assert_has(&kiln.model.request(0).1["tools"].to_string(), "make_asset");
}
