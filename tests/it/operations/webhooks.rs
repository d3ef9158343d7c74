//! Webhooks, with their signatures verified by the Standard Webhooks library.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use futures_util::future::join_all;
use parking_lot::Mutex;
use rustix::process::Signal;

use crate::support::*;

/// An HTTP server that records the deliveries which it gets.
struct Receiver {
    url: String,
    requests: Arc<Mutex<Vec<(HeaderMap, String)>>>,
}

#[derive(Debug, PartialEq)]
struct Delivery {
    id: String,
    body: Value,
}

impl Receiver {
    /// Starts a receiver that responds with these statuses, and then with 204. For a status of 0,
    /// it never responds.
    async fn start(statuses: &'static [u16]) -> Self {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let recorded = requests.clone();
        let handler = async move |headers: HeaderMap, body: String| {
            let status = statuses.get(recorded.lock().len()).copied().unwrap_or(204);
            recorded.lock().push((headers, body));

            match StatusCode::from_u16(status) {
                Ok(status) => (status, [("location", "/")]),
                Err(_) => std::future::pending().await,
            }
        };

        let address = host(axum::Router::new().fallback(handler)).await;
        Self {
            url: format!("http://{address}/"),
            requests,
        }
    }

    /// Waits for the delivery at `index`, and checks its signature.
    async fn delivery(&self, index: usize, secret: &str) -> Delivery {
        until("it is delivered", || self.requests.lock().len() > index).await;
        let (headers, body) = self.requests.lock()[index].clone();

        let key = standardwebhooks::Webhook::new(secret.trim()).unwrap();
        key.verify(body.as_bytes(), &headers).unwrap();
        assert!(key.verify(format!("{body} ").as_bytes(), &headers).is_err());

        Delivery {
            id: headers["webhook-id"].to_str().unwrap().to_owned(),
            body: serde_json::from_str(&body).unwrap(),
        }
    }
}

#[tokio::test]
async fn each_webhook_is_told_what_it_asked_for_and_nothing_of_the_content() {
    let kiln =
        Kiln::without_browser(CREDITS, [page("One"), Reply::error(400, "A secret fault")]).await;
    let admin = kiln.admin().await;
    let all = Receiver::start(&[]).await;
    let failures = Receiver::start(&[]).await;
    let stuck = Receiver::start(&[0; 9]).await;
    admin.grant(5.0).await;

    let add = async |body| text(&admin.post("/webhooks", body).await.1["secret"]).to_owned();
    let all_secret = add(json!({"url": all.url})).await;
    let failures_secret = add(json!({"url": failures.url, "events": ["run.failed"]})).await;
    add(json!({"url": stuck.url})).await;
    assert!(!kiln.home.stored().contains(&all_secret["whsec_".len()..]));
    assert!(!admin.get("/webhooks").await.1.to_string().contains("whsec"));

    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let success = all.delivery(0, &all_secret).await.body;
    let expected = json!({
        "runId": run,
        "projectId": project,
        "kind": "agent",
        "user": "owner@example.com",
        "status": "succeeded",
        "reason": "built",
        "costMicros": REPLY_COST,
        "quoteMicros": null,
    });
    assert_eq!(success["type"], "run.succeeded");
    assert_eq!(success["data"], expected);

    kiln.ask(&project).await;
    let failure = failures.delivery(0, &failures_secret).await.body;
    assert_eq!(failure["type"], "run.failed");
    assert_eq!(failure, all.delivery(1, &all_secret).await.body);
    assert!(!failure.to_string().contains("secret"), "{failure}");

    let message = json!({"content": "More", "budgetUsd": 0.001});
    let (_, run) = kiln
        .post(&format!("/projects/{project}/messages"), message)
        .await;
    let run_route = format!("/runs/{}", text(&run["id"]));
    let waiting = all.delivery(2, &all_secret).await.body;
    let quote = &kiln.get(&run_route).await["quote"];
    assert_eq!(waiting["type"], "run.waiting");
    assert_eq!(waiting["data"]["quoteMicros"], quote["costMicros"]);

    kiln.post(&format!("{run_route}/cancel"), json!({})).await;
    let cancelled = all.delivery(3, &all_secret).await.body;
    assert_eq!(cancelled["type"], "run.cancelled");
    assert_eq!(failures.requests.lock().len(), 1);
}

#[tokio::test]
async fn a_delivery_is_tried_again_after_a_crash_and_a_new_key_under_the_same_id() {
    let old_key = "ab".repeat(32);
    let new_key = "cd".repeat(32);
    let mut kiln = Kiln::without_browser(&format!("secret_key = '{old_key}'"), [page("One")]).await;
    let receiver = Receiver::start(&[307]).await;
    let admin = kiln.admin().await;
    let (_, webhook) = admin.post("/webhooks", json!({"url": receiver.url})).await;
    let deliveries = format!("/webhooks/{}/deliveries", text(&webhook["id"]));

    kiln.ask(&kiln.project("vanilla").await).await.preview();
    let newest = async || admin.get(&deliveries).await.1["items"][0].clone();
    let failed = poll_until(newest, |delivery| {
        delivery["fault"].is_string() || delivery["attempts"] == 2
    })
    .await;
    assert!(
        failed["attempts"] == 2 || failed["fault"] == "it answered HTTP 307",
        "{failed}"
    );

    // Rotate the key, and then drop the old one from the settings.
    let both_keys = format!("{new_key}'\nprevious_secret_keys = ['{old_key}']\n#");
    kiln.home
        .configure(&kiln.home.settings().replace(&old_key, &both_keys));
    assert_has(&kiln.home.run(&["keys", "rotate"]).await.ok().stderr, ": 1");
    let only_new_key = kiln
        .home
        .settings()
        .replace(&format!("['{old_key}']"), "[]");
    kiln.home.configure(&only_new_key);

    kiln.restart(Signal::KILL).await;
    let secret = text(&webhook["secret"]);
    assert_eq!(
        receiver.delivery(1, secret).await,
        receiver.delivery(0, secret).await
    );

    let admin = kiln.admin().await;
    let newest = async || admin.get(&deliveries).await.1["items"][0].clone();
    poll_until(newest, |delivery| delivery["state"] == "delivered").await;
}

#[tokio::test]
async fn the_command_adds_tests_lists_and_removes_and_bad_ones_are_refused() {
    let kiln = Kiln::without_browser("", []).await;
    let receiver = Receiver::start(&[204, 500, 500, 500]).await;
    let add = ["webhooks", "add", &receiver.url, "--event", "run.waiting"];
    let secret = kiln.home.run(&add).await.ok().stdout;

    let listed = kiln.home.run(&["webhooks", "list", "--json"]).await.json()["items"][0].clone();
    let id = text(&listed["id"]);
    assert_eq!(listed["events"], json!(["run.waiting"]));

    kiln.home.run(&["webhooks", "test", id]).await.ok();
    assert_eq!(receiver.delivery(0, &secret).await.body["type"], "ping");
    let failed_test = kiln.home.run(&["webhooks", "test", id]).await;
    assert_has(&failed_test.stderr, "not delivered: it answered HTTP 500");
    let deliveries = kiln.home.run(&["webhooks", "deliveries", id]).await.ok();
    assert_has(&deliveries.stdout, "delivered");

    kiln.home.run(&["webhooks", "remove", id]).await.ok();
    let after_removal = kiln.home.run(&["webhooks", "test", id]).await;
    assert_has(&after_removal.stderr, "no such webhook");

    let admin = kiln.admin().await;
    for url in [
        "hooks.example.com",
        "file:///etc/passwd",
        &format!("{}{}", receiver.url, "x".repeat(2000)),
    ] {
        let (_, body) = admin.post("/webhooks", json!({"url": url})).await;
        assert_eq!(body["error"]["field"], "url");
    }

    // The cap of 20 webhooks holds when requests race.
    let requests = (0..25).map(|_| admin.post("/webhooks", json!({"url": receiver.url})));
    let responses = join_all(requests).await;
    let count = |status| {
        responses
            .iter()
            .filter(|response| response.0 == status)
            .count()
    };
    assert_eq!((count(201), count(409)), (20, 5));
}
