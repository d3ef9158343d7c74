//! The storage quota counts logs and images too, and deleting a run makes room.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;

use crate::support::*;

async fn used(kiln: &Kiln) -> i64 {
    kiln.get("/quota").await["storage"]["usedBytes"]
        .as_i64()
        .unwrap()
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
    let token = kiln.holder(text(
        &kiln
            .post("/tokens", json!({"name": "CI", "scope": "mirror"}))
            .await
            .1["token"],
    ));

    let made = kiln
        .post("/runs", json!({"name": "Flood", "budgetUsd": 1}))
        .await
        .1;
    let run = text(&made["run"]["id"]);
    let batch = json!({"events": vec![json!({"type": "log", "text": "x".repeat(4000)}); 100]});

    let mut statuses = Vec::new();
    for _ in 0..4 {
        statuses.push(
            token
                .post(&format!("/runs/{run}/events"), batch.clone())
                .await
                .0,
        );
    }
    assert_eq!(statuses, [200, 200, 200, 413]);

    let another = || {
        token
            .api(Method::POST, "/runs")
            .json(&json!({"name": "Another"}))
    };
    assert_eq!(refusal(another()).await, (413, "storage_quota".into()));
    assert_eq!(
        kiln.member("other@example.com")
            .await
            .post("/runs", json!({"name": "Theirs"}))
            .await
            .0,
        201
    );

    kiln.cli(&format!("runs delete {run}")).await.ok();
    assert_eq!(
        (
            used(&kiln).await,
            kiln.owner().get(&format!("/runs/{run}")).await.0
        ),
        (0, 404)
    );
    assert_eq!(kiln.get("/runs").await["items"], json!([]));
    assert_eq!(answer(another()).await.0, 201);

    // Its tokens open no channel of their own in its place.
    let base = format!("http://{}/llm/{run}", kiln.address);
    let metered = Metered {
        run: run.to_owned(),
        base,
        token: text(&made["tokens"]["llm"]).to_owned(),
    };

    let publishing = Rt(kiln.address.clone())
        .post_with(run, text(&made["tokens"]["publish"]))
        .json(&batch);
    assert_eq!(
        [read(metered.chat(10)).await.0, answer(publishing).await.0],
        [401, 409]
    );
}

#[tokio::test]
async fn a_runs_log_and_images_count_and_go_with_it_while_its_version_stays() {
    let prose: String = (0..20_000).map(|number| format!("{number} ")).collect();
    let reply = Reply::text(format!(
        "{prose}{}",
        file("index.html", "<!doctype html><h1>Kept</h1>\n")
    ));
    let kiln = Kiln::start([reply, page("Next")]).await;
    let project = kiln.project("vanilla").await;
    let mut image = BASE64_STANDARD.decode(PNG).unwrap();
    image.resize(1_000_000, 0);

    kiln.ask_with(
        &project,
        json!({"content": "A secret plan", "images": [BASE64_STANDARD.encode(image)]}),
    )
    .await
    .preview();

    let before = awaited(async || used(&kiln).await, |used| *used > 0).await;
    assert!(before > 1_000_000 + prose.len() as i64, "{before}");

    let run = text(&kiln.get("/runs").await["items"][0]["id"]).to_owned();
    let link = kiln.post(&format!("/runs/{run}/shares"), json!({})).await.1;
    assert_eq!(kiln.owner().delete(&format!("/runs/{run}")).await, 204);
    assert!(used(&kiln).await < 100_000);
    assert_eq!(
        kiln.holder(secret(text(&link["url"])))
            .get(&format!("/runs/{run}"))
            .await
            .0,
        401
    );
    assert_eq!(
        kiln.get(&format!("/projects/{project}/versions/1")).await["message"],
        "A secret plan"
    );
    assert_eq!(
        kiln.get("/credits/ledger").await["items"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    kiln.ask(&project).await.preview();
    assert!(!kiln.model.sent(1).contains("secret plan"));
    assert_eq!(
        kiln.owner().delete(&format!("/projects/{project}")).await,
        204
    );
}
