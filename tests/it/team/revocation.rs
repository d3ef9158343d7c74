//! Revoking a credential or a right also ends whatever was made with it.

use reqwest::Method;

use crate::support::*;

/// Creates an API token, and returns a client that uses it and the token's id.
async fn create_token<'a>(maker: &Person<'a>) -> (Person<'a>, String) {
    let created = maker.post("/tokens", json!({"name": "CI"})).await.1;
    (
        maker.kiln.with_token(text(&created["token"])),
        text(&created["id"]).to_owned(),
    )
}

/// Starts a mirrored run with a budget. Returns the response, and the run's access to the meter.
async fn start_mirror(person: &Person<'_>) -> (Value, Metered) {
    let body = json!({"name": "Agent", "budgetUsd": 1});
    let (_, created) = person.post("/runs", body).await;

    let run = text(&created["run"]["id"]).to_owned();
    let base = format!("http://{}/llm/{run}", person.kiln.address);
    let token = text(&created["tokens"]["llm"]).to_owned();
    (created, Metered { run, base, token })
}

/// Tries each use of a mirror's signed tokens, and returns the statuses of spending, publishing,
/// reporting, renewing and viewing.
async fn try_signed_tokens(kiln: &Kiln, created: &Value, metered: &Metered) -> [u16; 5] {
    let run = &metered.run;
    let publish = text(&created["tokens"]["publish"]);
    let rt = ChannelClient(kiln.address.clone());
    let batch = json!({"events": [{"type": "log", "text": "x"}]});
    let (_, view_path) = text(&created["run"]["live"]["url"])
        .split_once("/rt/")
        .unwrap();
    let heartbeat_path = format!("/runs/{run}/heartbeat");
    let renewal = http().post(rt.url(&format!("/rt/runs/{run}/token")));
    let view = http().get(rt.url(&format!("/rt/{view_path}")));

    [
        read(metered.chat(10)).await.0,
        send_json(rt.post_with(run, publish).json(&batch)).await.0,
        kiln.with_token(publish)
            .post(&heartbeat_path, json!({}))
            .await
            .0,
        send_json(renewal.bearer_auth(&metered.token)).await.0,
        view.send().await.unwrap().status().as_u16(),
    ]
}

#[tokio::test]
async fn revoking_a_token_ends_its_signed_tokens_its_runs_and_the_tokens_and_links_that_it_made() {
    let kiln = Kiln::without_browser("", [Reply::text("Hello"), page("Never").held()]).await;
    let admin = kiln.admin().await;
    let (leaked, id) = create_token(&admin).await;
    let (created, metered) = start_mirror(&leaked).await;
    assert_eq!(try_signed_tokens(&kiln, &created, &metered).await, [200; 5]);

    let project = leaked.project().await;
    let run = leaked.send(&project).await;
    until("the model is called", || kiln.model.calls() == 2).await;
    let (child, _) = create_token(&leaked).await;
    let (grandchild, _) = create_token(&child).await;
    let link = leaked
        .post(&format!("/projects/{project}/shares"), json!({}))
        .await
        .1;
    leaked
        .post(
            "/invitations",
            json!({"email": "friend@example.com", "admin": true}),
        )
        .await;

    let (_, unrelated) = start_mirror(&admin).await;
    assert_eq!(admin.get("/tokens").await.1["items"][1]["madeWith"], id);

    assert_eq!(admin.delete(&format!("/tokens/{id}")).await, 204);
    assert_eq!(
        try_signed_tokens(&kiln, &created, &metered).await,
        [401, 401, 401, 409, 403]
    );

    for run in [&run, &metered.run] {
        assert_eq!(
            admin.get(&format!("/runs/{run}")).await.1["reason"],
            "access_revoked"
        );
    }

    for holder in [
        child,
        grandchild,
        kiln.with_token(secret(text(&link["url"]))),
    ] {
        assert_eq!(holder.get(&format!("/projects/{project}")).await.0, 401);
    }
    assert_eq!(admin.get("/invitations").await.1["items"], json!([]));
    assert_eq!(
        admin.get(&format!("/runs/{}", unrelated.run)).await.1["status"],
        "running"
    );
}

#[tokio::test]
async fn signed_tokens_end_with_their_session_and_a_reset_also_ends_runs_and_links() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    let mut set_password = kiln
        .home
        .command(&["user", "password", "owner@example.com"]);
    Home::finish(&mut set_password, PASSWORD).await.ok();

    let sign_in = async || {
        kiln.session(kiln.signing_in("owner@example.com", PASSWORD))
            .await
    };

    let session = sign_in().await;
    let (created, metered) = start_mirror(&session).await;
    session.delete("/session").await;
    assert_eq!(
        try_signed_tokens(&kiln, &created, &metered).await,
        [401, 401, 401, 403, 403]
    );
    assert_eq!(
        kiln.get(&format!("/runs/{}", metered.run)).await["status"],
        "running",
        "signing out stops no run"
    );

    let thief = sign_in().await;
    let (created, metered) = start_mirror(&thief).await;
    let link = thief
        .post(
            &format!("/projects/{}/shares", thief.project().await),
            json!({}),
        )
        .await
        .1;

    admin
        .post("/users/owner@example.com/reset", json!({}))
        .await;
    assert_eq!(
        try_signed_tokens(&kiln, &created, &metered).await,
        [401, 401, 401, 409, 403]
    );

    let guest = kiln.with_token(secret(text(&link["url"])));
    assert_eq!(guest.get("/session").await.1["shared"], Value::Null);
    assert_eq!(kiln.model.calls(), 0);
}

#[tokio::test]
async fn a_colleague_who_may_no_longer_edit_cannot_approve_their_waiting_run() {
    let kiln = Kiln::without_browser("", [page("Changed")]).await;
    let owner = kiln.owner();
    let colleague = kiln.member("colleague@example.com").await;
    let project = owner.project().await;
    let project_path = format!("/projects/{project}");

    for (visibility, approve_status, read_status) in [("view", 403, 200), ("private", 404, 404)] {
        owner
            .patch(&project_path, json!({"visibility": "edit"}))
            .await;
        let run = colleague
            .post(
                &format!("{project_path}/messages"),
                json!({"content": "Go", "budgetUsd": 0.001}),
            )
            .await
            .1;
        let run = text(&run["id"]);
        kiln.follow(run)
            .await
            .until(|event| event["status"] == "waiting")
            .await;

        owner
            .patch(&project_path, json!({"visibility": visibility}))
            .await;
        let approving = colleague
            .api(Method::POST, &format!("/runs/{run}/approve"))
            .json(&json!({}));
        assert_eq!(refusal(approving).await.0, approve_status);
        assert_eq!(colleague.get(&format!("/runs/{run}")).await.0, read_status);

        kiln.follow(run)
            .await
            .log()
            .await
            .ended("cancelled", "access_revoked");
    }

    assert_eq!(kiln.model.calls(), 0);
    assert_eq!(kiln.get(&project_path).await["version"], Value::Null);
}
