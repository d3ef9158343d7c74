//! Updating the price list without a release.

use reqwest::Method;

use super::models::{start_provider, without_models};
use crate::support::*;

/// Returns a list in LiteLLM's format, with a new model, a dearer one and a cheaper one.
fn litellm_list() -> Value {
    let entry = |maker: &str, input: f64, output: f64| {
        json!({
            "litellm_provider": maker,
            "mode": "chat",
            "input_cost_per_token": input,
            "output_cost_per_token": output,
            "max_input_tokens": 90_000,
            "max_output_tokens": 9000,
        })
    };

    json!({
        "sample_spec": {"max_input_tokens": "what the model takes"},
        "gpt-7": entry("openai", 7e-6, 7e-5),
        "gpt-4o": entry("openai", 3e-6, 1e-5),
        "gemini/gemini-3.8-flash": entry("gemini", 7.5e-7, 3.75e-6),
        "azure/gpt-8": entry("azure", 1e-6, 1e-6),
    })
}

#[tokio::test]
async fn an_update_applies_at_once_on_every_node_and_can_be_undone() {
    let kiln = without_models("[worker]\nconcurrency = 1").await;
    let admin = kiln.admin().await;
    let url = &kiln.model.url;
    admin
        .post(
            "/models",
            json!({"provider": format!("{url}/v1"), "name": "gpt-7"}),
        )
        .await;
    let project = kiln.project("vanilla").await;
    let cost = async || kiln.ask(&project).await.of("usage")[0]["costMicros"].clone();
    assert_eq!(cost().await, Value::Null);

    kiln.model.serve("/prices.json", litellm_list());
    let download = json!({"url": format!("{url}/prices.json")});
    let update = admin.post("/prices/download", download).await.1;
    assert_eq!(update["added"], 1);
    assert_eq!(update["changed"][0]["name"], "gpt-4o");
    assert_eq!(update["heldBack"][0]["name"], "gemini-3.8-flash");
    assert_eq!(cost().await, 1400);
    assert_eq!(
        admin.get("/models/gpt-7").await.1["effectiveOutputTokens"],
        9000
    );

    // Another process makes this update, so the server can only learn of it from the database.
    let admins_token = admin.post("/tokens", json!({"name": "prices"})).await.1;
    let (_other, address) = kiln
        .home
        .serve(
            &mut kiln
                .home
                .command(&["serve", "--role", "api", "--listen", "127.0.0.1:0"]),
        )
        .await;
    let upload = http()
        .post(format!("http://{address}/api/v1/prices"))
        .bearer_auth(text(&admins_token["token"]));
    assert_eq!(send_json(upload.body("gpt-7: 1 2")).await.0, 200);
    assert_eq!(cost().await, 120);

    assert_eq!(admin.delete("/prices").await, 204);
    assert_eq!(cost().await, Value::Null);
    assert_eq!(kiln.get("/prices").await["builtIn"], true);

    assert_eq!(
        kiln.audited("prices.updated").await,
        ["admin@example.com", "admin@example.com"]
    );
    assert_eq!(kiln.audited("prices.reset").await, ["admin@example.com"]);
}

#[tokio::test]
async fn a_wrong_list_changes_nothing_and_a_short_one_does_not_renew_the_date() {
    let kiln = without_models("").await;
    let admin = kiln.admin().await;
    let before = kiln.get("/prices").await;

    for (file, cause) in [
        ("gpt-4o: 1 2\ngpt-5: 1,5 2", "Line 2"),
        ("{\"gpt-4o\": ", "not valid JSON"),
        ("{}", "no prices"),
        ("<!doctype html>", "Line 1"),
    ] {
        let (status, refused) = send_json(admin.api(Method::POST, "/prices").body(file)).await;
        assert_eq!(status, 400);
        assert_has(text(&refused["error"]["message"]), cause);
    }

    let missing = json!({"url": format!("{}/missing", kiln.model.url)});
    let download = admin.api(Method::POST, "/prices/download").json(&missing);
    assert_eq!(refusal(download).await, (422, "prices_unreachable".into()));
    assert_eq!(kiln.get("/prices").await, before);

    // One model's price does not make the others any newer.
    send_json(admin.api(Method::POST, "/prices").body("my-model: 1 2")).await;
    let after = kiln.get("/prices").await;
    assert_eq!(
        [&after["builtIn"], &after["asOf"]],
        [&json!(false), &before["asOf"]]
    );
}

#[tokio::test]
async fn the_commands_update_the_prices_and_doctor_says_how_old_they_are() {
    let home = Home::new();
    let provider = start_provider().await;
    provider.serve("/prices.json", litellm_list());
    let url = format!("{}/prices.json", provider.url);
    let flash = async || {
        let table = home.run(&["model", "prices"]).await.ok().stdout;
        table
            .lines()
            .find(|line| line.starts_with("gemini-3.8-flash "))
            .unwrap()
            .to_owned()
    };
    assert_has(&home.run(&["doctor"]).await.stdout, "prices       as of 20");

    let updated = home.run(&["model", "prices", "update", &url]).await.ok();
    assert_has(&updated.stderr, "--accept-lower");
    assert_has(&flash().await, "1.5,7.5");
    assert_has(&home.run(&["doctor"]).await.stdout, ", 0 days ago");

    home.run(&["model", "prices", "update", &url, "--accept-lower"])
        .await
        .ok();
    assert_has(&flash().await, "0.75,3.75");

    home.write(
        "prices.txt",
        "\u{feff}# Ours\r\ngemini-3.8-flash:\t0.5  2\r\n",
    );
    home.run(&["model", "prices", "update", "prices.txt"])
        .await
        .ok();
    assert_has(&flash().await, "0.5,2");

    home.run(&["model", "prices", "reset"]).await.ok();
    assert_has(&flash().await, "1.5,7.5");
}
