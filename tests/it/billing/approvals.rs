//! Runs that wait for their owner's word on a quote.

use rustix::process::Signal;

use crate::support::*;

const ASKING: &str =
    "<asset path=\"hero.png\">A red dot</asset>\n<asset path=\"hi.mp3\">Hello</asset>\n";

/// A server with one worker's place, whose pictures cost 4 cents, and the provider of those.
async fn studio(more: &str, replies: impl IntoIterator<Item = Reply>) -> (Kiln, Model) {
    let maker = Model::start([
        Reply::json(json!({"data": [{"b64_json": PNG}]})),
        Reply::raw("ID3 a sound".into()),
    ])
    .await;
    let asset = |kind, price| {
        format!(
            "[assets.{kind}]\nbase_url = '{}/v1'\nname = '{kind}'\nprice_usd = {price}\n",
            maker.url
        )
    };

    let settings = format!(
        "{CREDITS}{more}\n[worker]\nconcurrency = 1\n{}{}",
        asset("images", 0.04),
        asset("speech", 15.0)
    );
    let kiln = Kiln::with(&settings, replies).await;
    kiln.admin().await.grant(5.0).await;

    (kiln, maker)
}

async fn quoted(kiln: &Kiln, run: &str) -> Value {
    kiln.follow(run)
        .await
        .until(|event| event["status"] == "waiting")
        .await;
    kiln.get(&format!("/runs/{run}")).await["quote"].clone()
}

fn states(log: &Log) -> Vec<&str> {
    log.of("assets")
        .into_iter()
        .map(|event| text(&event["quote"]["state"]))
        .collect()
}

#[tokio::test]
async fn a_quote_waits_with_no_worker_across_a_crash_and_is_paid_once() {
    let (mut kiln, maker) = studio(
        "",
        [Reply::text(ASKING), page("Meanwhile"), page("Pictured")],
    )
    .await;
    let project = kiln.public_project("vanilla").await;
    let run = kiln.send(&project).await;
    let quote = quoted(&kiln, &run).await;
    assert_eq!(
        (&quote["costMicros"], &quote["items"][0]["prompt"]),
        (&json!(40_075), &json!("A red dot"))
    );

    kiln.ask(&kiln.project("vanilla").await).await.preview();
    kiln.restart(Signal::KILL).await;

    let approve = format!("/runs/{run}/approve");
    assert_eq!(
        kiln.member("other@example.com")
            .await
            .post(&approve, json!({}))
            .await
            .0,
        404
    );
    assert_eq!(
        (
            kiln.post(&approve, json!({"quoteId": "quo_other"})).await.0,
            maker.calls()
        ),
        (409, 0)
    );
    assert_eq!(
        kiln.post(&approve, json!({"quoteId": quote["id"]})).await.0,
        200
    );
    assert_eq!(
        kiln.post(&approve, json!({})).await.1["error"]["code"],
        "not_waiting"
    );

    let log = kiln.follow(&run).await.log().await;
    assert_eq!(
        read(kiln.app(reqwest::Method::GET, log.preview(), "/hi.mp3"))
            .await
            .1,
        "ID3 a sound"
    );
    assert!(
        kiln.source(&project, "hero.png")
            .await
            .unwrap()
            .contains("PNG")
    );
    assert_eq!(
        (states(&log), &maker.request(0).1["prompt"]),
        (vec!["pending", "approved"], &json!("A red dot"))
    );
    assert_eq!(kiln.balance().await, 5_000_000 - 40_075 - 3 * REPLY_COST);
}

#[tokio::test]
async fn a_run_goes_on_without_what_is_declined_or_expires() {
    for (more, state) in [("", "declined"), ("quote_seconds = 1", "expired")] {
        let (kiln, maker) = studio(more, [Reply::text(ASKING), page("Plain")]).await;
        let run = kiln.send(&kiln.project("vanilla").await).await;

        if more.is_empty() {
            quoted(&kiln, &run).await;
            Home::finish(&mut kiln.client(&["runs", "decline", &run]), "")
                .await
                .ok();
        }

        let log = kiln.follow(&run).await.log().await;
        assert_has(&kiln.visit(log.preview()).await, "Plain");
        assert_has(&kiln.model.told(1), "did not approve");
        assert_eq!((states(&log), maker.calls()), (vec!["pending", state], 0));
    }
}

#[tokio::test]
async fn a_spent_budget_is_a_question() {
    let (kiln, _) = studio("", [page("Afforded")]).await;
    let project = kiln.project("vanilla").await;

    for (word, status, reason, state) in [
        ("decline", "failed", "budget_spent", "declined"),
        ("cancel", "cancelled", "cancelled", "expired"),
        ("approve", "succeeded", "built", "approved"),
    ] {
        let made = kiln
            .post(
                &format!("/projects/{project}/messages"),
                json!({"content": "Go", "budgetUsd": 0.001}),
            )
            .await
            .1;
        let run = text(&made["id"]);
        let quote = quoted(&kiln, text(&made["id"])).await;
        assert_eq!(
            (
                text(&quote["kind"]),
                quote["costMicros"].as_i64().unwrap() % 10_000,
                kiln.model.calls()
            ),
            ("budget", 0, 0)
        );

        kiln.post(&format!("/runs/{run}/{word}"), json!({})).await;
        assert_eq!(
            states(&kiln.follow(run).await.log().await.ended(status, reason)),
            ["pending", state]
        );

        let more = if word == "approve" {
            quote["costMicros"].as_i64().unwrap()
        } else {
            0
        };
        assert_eq!(kiln.receipt(run).await["budgetMicros"], 1000 + more);
    }
}

#[tokio::test]
async fn a_model_with_native_tools_is_offered_one_for_pictures() {
    let asking = Reply::text("").call(
        "make_asset",
        json!({"path": "hero.png", "prompt": "A red dot"}),
    );
    let (kiln, _) = studio("", [asking]).await;
    let path = format!("/projects/{}/messages", kiln.project("vanilla").await);
    let run = kiln
        .post(&path, json!({"content": "Go", "model": "openai"}))
        .await
        .1;
    assert_eq!(
        quoted(&kiln, text(&run["id"])).await["items"],
        json!([{"path": "hero.png", "prompt": "A red dot", "costMicros": 40_000}])
    );
    assert_has(&kiln.model.request(0).1["tools"].to_string(), "make_asset");
}
