//! Whatever came from a credential or a right ends with it.

use reqwest::Method;

use crate::support::*;

async fn token_made_by<'a>(maker: &Person<'a>) -> (Person<'a>, String) {
    let made = maker.post("/tokens", json!({"name": "CI"})).await.1;
    (
        maker.kiln.holder(text(&made["token"])),
        text(&made["id"]).to_owned(),
    )
}

/// A mirror with a budget: its answer, and its way to the meter.
async fn mirror_of(person: &Person<'_>) -> (Value, Metered) {
    let made = person
        .post("/runs", json!({"name": "Agent", "budgetUsd": 1}))
        .await
        .1;
    let run = text(&made["run"]["id"]).to_owned();
    let base = format!("http://{}/llm/{run}", person.kiln.address);

    (
        made.clone(),
        Metered {
            run,
            base,
            token: text(&made["tokens"]["llm"]).to_owned(),
        },
    )
}

/// The statuses of spending, publishing, reporting, renewing and viewing with a mirror's signed tokens.
async fn uses(kiln: &Kiln, made: &Value, metered: &Metered) -> [u16; 5] {
    let run = &metered.run;
    let publish = text(&made["tokens"]["publish"]);
    let rt = Rt(kiln.address.clone());
    let batch = json!({"events": [{"type": "log", "text": "x"}]});
    let view = text(&made["run"]["live"]["url"])
        .split_once("/rt/")
        .unwrap()
        .1;

    [
        read(metered.chat(10)).await.0,
        answer(rt.post_with(run, publish).json(&batch)).await.0,
        kiln.holder(publish)
            .post(&format!("/runs/{run}/heartbeat"), json!({}))
            .await
            .0,
        answer(
            http()
                .post(format!("http://{}/rt/runs/{run}/token", kiln.address))
                .bearer_auth(&metered.token),
        )
        .await
        .0,
        http()
            .get(format!("http://{}/rt/{view}", kiln.address))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16(),
    ]
}

#[tokio::test]
async fn revoking_a_token_ends_its_signed_tokens_its_runs_and_the_tokens_and_links_that_it_made() {
    let kiln = Kiln::start([Reply::text("Hello"), page("Never").held()]).await;
    let admin = kiln.admin().await;
    let (leaked, id) = token_made_by(&admin).await;
    let (made, metered) = mirror_of(&leaked).await;
    assert_eq!(uses(&kiln, &made, &metered).await, [200; 5]);

    let project = leaked.project().await;
    let run = leaked.send(&project).await;
    until("the model is called", || kiln.model.calls() == 2).await;
    let (child, _) = token_made_by(&leaked).await;
    let (grandchild, _) = token_made_by(&child).await;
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

    let (_, unrelated) = mirror_of(&admin).await;
    assert_eq!(admin.get("/tokens").await.1["items"][1]["madeWith"], id);

    assert_eq!(admin.delete(&format!("/tokens/{id}")).await, 204);
    assert_eq!(
        uses(&kiln, &made, &metered).await,
        [401, 401, 401, 409, 403]
    );

    for run in [&run, &metered.run] {
        assert_eq!(
            admin.get(&format!("/runs/{run}")).await.1["reason"],
            "access_revoked"
        );
    }

    for holder in [child, grandchild, kiln.holder(secret(text(&link["url"])))] {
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
    Home::finish(
        &mut kiln
            .home
            .command(&["user", "password", "owner@example.com"]),
        PASSWORD,
    )
    .await
    .ok();

    let sign_in = async || {
        kiln.session(kiln.signing_in("owner@example.com", PASSWORD))
            .await
    };

    let session = sign_in().await;
    let (made, metered) = mirror_of(&session).await;
    session.delete("/session").await;
    assert_eq!(
        uses(&kiln, &made, &metered).await,
        [401, 401, 401, 403, 403]
    );
    assert_eq!(
        kiln.get(&format!("/runs/{}", metered.run)).await["status"],
        "running",
        "signing out stops no run"
    );

    let thief = sign_in().await;
    let (made, metered) = mirror_of(&thief).await;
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
        uses(&kiln, &made, &metered).await,
        [401, 401, 401, 409, 403]
    );
    assert_eq!(
        kiln.holder(secret(text(&link["url"])))
            .get("/session")
            .await
            .1["shared"],
        Value::Null
    );
    assert_eq!(kiln.model.calls(), 0);
}

#[tokio::test]
async fn a_colleague_who_may_no_longer_edit_cannot_approve_their_waiting_run() {
    let kiln = Kiln::start([page("Changed")]).await;
    let owner = kiln.owner();
    let colleague = kiln.member("colleague@example.com").await;
    let project = owner.project().await;
    let at = format!("/projects/{project}");

    for (visibility, reads) in [("view", 200), ("private", 404)] {
        owner.patch(&at, json!({"visibility": "edit"})).await;
        let run = colleague
            .post(
                &format!("{at}/messages"),
                json!({"content": "Go", "budgetUsd": 0.001}),
            )
            .await
            .1;
        let run = text(&run["id"]);
        kiln.follow(run)
            .await
            .until(|event| event["status"] == "waiting")
            .await;

        owner.patch(&at, json!({"visibility": visibility})).await;
        let approving = colleague
            .api(Method::POST, &format!("/runs/{run}/approve"))
            .json(&json!({}));
        assert_eq!(
            refusal(approving).await.0,
            if reads == 200 { 403 } else { 404 }
        );
        assert_eq!(colleague.get(&format!("/runs/{run}")).await.0, reads);

        kiln.follow(run)
            .await
            .log()
            .await
            .ended("cancelled", "access_revoked");
    }
    assert_eq!(
        (kiln.model.calls(), &kiln.get(&at).await["version"]),
        (0, &Value::Null)
    );
}
