//! The storage quota counts logs and images too, and deleting a run makes room.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;

use crate::support::*;

/// Returns how much of the owner's storage quota is used.
pub async fn used_bytes(kiln: &Kiln) -> i64 {
    let quota = kiln.get("/quota").await;
    quota["storage"]["usedBytes"].as_i64().unwrap()
}

#[tokio::test]
async fn every_member_has_ten_gibibytes_by_default() {
    let kiln = Kiln::start([]).await;
    assert_eq!(
        kiln.get("/quota").await["storage"],
        json!({"usedBytes": 0, "limitBytes": 10i64 << 30})
    );
}

#[tokio::test]
async fn a_mirror_token_stops_at_the_quota_until_a_run_is_deleted() {
    let kiln = Kiln::with("[storage]\nquota_mb = 1", []).await;
    let (_, token) = kiln
        .post("/tokens", json!({"name": "CI", "scope": "mirror"}))
        .await;
    let mirror = kiln.with_token(text(&token["token"]));
    let (_, created) = kiln
        .post("/runs", json!({"name": "Flood", "budgetUsd": 1}))
        .await;
    let run = text(&created["run"]["id"]);

    let batch = json!({"events": vec![json!({"type": "log", "text": "x".repeat(4000)}); 100]});
    for expected in [200, 200, 200, 413] {
        let (status, _) = mirror
            .post(&format!("/runs/{run}/events"), batch.clone())
            .await;
        assert_eq!(status, expected);
    }

    let another_run = || {
        mirror
            .api(Method::POST, "/runs")
            .json(&json!({"name": "Another"}))
    };
    assert_eq!(refusal(another_run()).await, (413, "storage_quota".into()));
    let member = kiln.member("other@example.com").await;
    assert_eq!(member.post("/runs", json!({"name": "Theirs"})).await.0, 201);

    kiln.cli(&format!("runs delete {run}")).await.ok();
    assert_eq!(used_bytes(&kiln).await, 0);
    assert_eq!(kiln.owner().get(&format!("/runs/{run}")).await.0, 404);
    assert_eq!(kiln.get("/runs").await["items"], json!([]));
    assert_eq!(send_json(another_run()).await.0, 201);

    // The deleted run's tokens open no foreign channel in its place.
    let metered = Metered {
        run: run.to_owned(),
        base: format!("http://{}/llm/{run}", kiln.address),
        token: text(&created["tokens"]["llm"]).to_owned(),
    };
    assert_eq!(read(metered.chat(10)).await.0, 401);

    let publish =
        ChannelClient(kiln.address.clone()).post_with(run, text(&created["tokens"]["publish"]));
    assert_eq!(send_json(publish.json(&batch)).await.0, 409);
}

#[tokio::test]
async fn a_runs_log_and_images_count_and_go_with_it_while_its_version_stays() {
    let prose: String = (0..20_000).map(|number| format!("{number} ")).collect();
    let index = file("index.html", "<!doctype html><h1>Kept</h1>\n");
    let reply = Reply::text(format!("{prose}{index}"));
    let kiln = Kiln::start([reply, page("Next")]).await;
    let project = kiln.project("vanilla").await;
    let mut image = BASE64_STANDARD.decode(PNG).unwrap();
    image.resize(1_000_000, 0);

    let message = json!({"content": "A secret plan", "images": [BASE64_STANDARD.encode(image)]});
    kiln.ask_with(&project, message).await.preview();
    let before = poll_until(async || used_bytes(&kiln).await, |used| *used > 0).await;
    assert!(before > 1_000_000 + prose.len() as i64, "{before}");

    let run = text(&kiln.get("/runs").await["items"][0]["id"]).to_owned();
    let link = kiln.post(&format!("/runs/{run}/shares"), json!({})).await.1;
    assert_eq!(kiln.owner().delete(&format!("/runs/{run}")).await, 204);
    assert!(used_bytes(&kiln).await < 100_000);

    let link_holder = kiln.with_token(secret(text(&link["url"])));
    assert_eq!(link_holder.get(&format!("/runs/{run}")).await.0, 401);
    let version = kiln.get(&format!("/projects/{project}/versions/1")).await;
    assert_eq!(version["message"], "A secret plan");
    let ledger = kiln.get("/credits/ledger").await;
    assert_eq!(ledger["items"].as_array().unwrap().len(), 1);

    kiln.ask(&project).await.preview();
    assert!(!kiln.model.sent(1).contains("secret plan"));
    let status = kiln.owner().delete(&format!("/projects/{project}")).await;
    assert_eq!(status, 204);
}
