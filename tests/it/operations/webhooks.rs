//! Webhooks, verified by the library of Standard Webhooks.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use rustix::process::Signal;

use crate::support::*;

#[derive(Clone)]
struct Receiver {
    url: String,
    got: Arc<Mutex<Vec<(HeaderMap, String)>>>,
}

impl Receiver {
    /// It gives those answers, and after them 204. With 0, it never answers.
    async fn start(answers: &'static [u16]) -> Self {
        let got = Arc::<Mutex<Vec<_>>>::default();
        let list = got.clone();
        let take = async move |headers: HeaderMap, body: String| {
            let status = answers
                .get(list.lock().unwrap().len())
                .copied()
                .unwrap_or(204);
            list.lock().unwrap().push((headers, body));

            match StatusCode::from_u16(status) {
                Ok(status) => (status, [("location", "/")]),
                Err(_) => std::future::pending().await,
            }
        };

        Self {
            url: format!("http://{}/", host(axum::Router::new().fallback(take)).await),
            got,
        }
    }

    /// Its id and its body, once it has come with a signature that holds.
    async fn delivery(&self, index: usize, secret: &str) -> (String, Value) {
        until("it is delivered", || self.got.lock().unwrap().len() > index).await;
        let (headers, body) = self.got.lock().unwrap()[index].clone();
        let key = standardwebhooks::Webhook::new(secret.trim()).unwrap();
        key.verify(body.as_bytes(), &headers).unwrap();
        assert!(key.verify(format!("{body} ").as_bytes(), &headers).is_err());

        (
            headers["webhook-id"].to_str().unwrap().to_owned(),
            serde_json::from_str(&body).unwrap(),
        )
    }
}

#[tokio::test]
async fn each_webhook_is_told_what_it_asked_for_and_nothing_of_the_content() {
    let kiln = Kiln::with(CREDITS, [page("One"), Reply::error(400, "A secret fault")]).await;
    let admin = kiln.admin().await;
    let all = Receiver::start(&[]).await;
    let some = Receiver::start(&[]).await;
    let stuck = Receiver::start(&[0; 9]).await;
    admin.grant(5.0).await;
    let add = async |body| text(&admin.post("/webhooks", body).await.1["secret"]).to_owned();
    let first = add(json!({"url": all.url})).await;
    let second = add(json!({"url": some.url, "events": ["run.failed"]})).await;
    add(json!({"url": stuck.url})).await;
    assert!(
        !kiln.home.stored().contains(&first[6..])
            && !admin.get("/webhooks").await.1.to_string().contains("whsec")
    );

    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let (_, body) = all.delivery(0, &first).await;
    let told = json!({"runId": run, "projectId": project, "kind": "agent", "user": "owner@example.com",
        "status": "succeeded", "reason": "built", "costMicros": REPLY_COST, "quoteMicros": null});
    assert_eq!(
        (text(&body["type"]), &body["data"]),
        ("run.succeeded", &told)
    );

    kiln.ask(&project).await;
    let (_, failure) = some.delivery(0, &second).await;
    assert_eq!(
        (text(&failure["type"]), &failure),
        ("run.failed", &all.delivery(1, &first).await.1)
    );
    assert!(!failure.to_string().contains("secret"), "{failure}");

    let message = json!({"content": "More", "budgetUsd": 0.001});
    let run = kiln
        .post(&format!("/projects/{project}/messages"), message)
        .await
        .1;
    let (_, waiting) = all.delivery(2, &first).await;
    let quote =
        kiln.get(&format!("/runs/{}", text(&run["id"]))).await["quote"]["costMicros"].clone();
    assert_eq!(
        (text(&waiting["type"]), &waiting["data"]["quoteMicros"]),
        ("run.waiting", &quote)
    );

    kiln.post(&format!("/runs/{}/cancel", text(&run["id"])), json!({}))
        .await;
    assert_eq!(all.delivery(3, &first).await.1["type"], "run.cancelled");
    assert_eq!(some.got.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_delivery_is_tried_again_after_a_crash_and_a_new_key_under_the_same_id() {
    let old = "ab".repeat(32);
    let new = "cd".repeat(32);
    let mut kiln = Kiln::with(&format!("secret_key = '{old}'"), [page("One")]).await;
    let receiver = Receiver::start(&[307]).await;
    let hook = kiln
        .admin()
        .await
        .post("/webhooks", json!({"url": receiver.url}))
        .await
        .1;
    let deliveries = format!("/webhooks/{}/deliveries", text(&hook["id"]));
    kiln.ask(&kiln.project("vanilla").await).await.preview();
    let admin = kiln.admin().await;
    let newest = async || admin.get(&deliveries).await.1["items"][0].clone();
    let failed = awaited(newest, |delivery| {
        delivery["fault"].is_string() || delivery["attempts"] == 2
    })
    .await;
    assert!(
        failed["attempts"] == 2 || failed["fault"] == "it answered HTTP 307",
        "{failed}"
    );

    kiln.home.configure(&kiln.home.settings().replace(
        &old,
        &format!("{new}'\nprevious_secret_keys = ['{old}']\n#"),
    ));
    assert_has(&kiln.home.run(&["keys", "rotate"]).await.ok().stderr, ": 1");

    kiln.home
        .configure(&kiln.home.settings().replace(&format!("['{old}']"), "[]"));
    kiln.restart(Signal::KILL).await;
    let secret = text(&hook["secret"]);
    assert_eq!(
        receiver.delivery(1, secret).await,
        receiver.delivery(0, secret).await
    );

    let admin = kiln.admin().await;
    awaited(
        async || admin.get(&deliveries).await.1["items"][0]["state"].clone(),
        |state| state == "delivered",
    )
    .await;
}

#[tokio::test]
async fn the_command_adds_tests_lists_and_removes_and_bad_ones_are_refused() {
    let kiln = Kiln::start([]).await;
    let receiver = Receiver::start(&[204, 500, 500, 500]).await;
    let secret = kiln
        .home
        .run(&["webhooks", "add", &receiver.url, "--event", "run.waiting"])
        .await
        .ok()
        .stdout;

    let listed = kiln.home.run(&["webhooks", "list", "--json"]).await.json()["items"][0].clone();
    let id = text(&listed["id"]);
    assert_eq!(listed["events"], json!(["run.waiting"]));

    kiln.home.run(&["webhooks", "test", id]).await.ok();
    assert_eq!(receiver.delivery(0, &secret).await.1["type"], "ping");
    assert_has(
        &kiln.home.run(&["webhooks", "test", id]).await.stderr,
        "not delivered: it answered HTTP 500",
    );
    assert_has(
        &kiln
            .home
            .run(&["webhooks", "deliveries", id])
            .await
            .ok()
            .stdout,
        "delivered",
    );

    kiln.home.run(&["webhooks", "remove", id]).await.ok();
    assert_has(
        &kiln.home.run(&["webhooks", "test", id]).await.stderr,
        "no such webhook",
    );

    let admin = kiln.admin().await;
    for url in [
        "hooks.example.com",
        "file:///etc/passwd",
        &format!("{}{}", receiver.url, "x".repeat(2000)),
    ] {
        assert_eq!(
            admin.post("/webhooks", json!({"url": url})).await.1["error"]["field"],
            "url"
        );
    }

    let made = futures_util::future::join_all(
        (0..25).map(|_| admin.post("/webhooks", json!({"url": receiver.url}))),
    )
    .await;
    let count = |status| made.iter().filter(|answer| answer.0 == status).count();
    assert_eq!((count(201), count(409)), (20, 5));
}
