//! API tokens that expire, sessions that are ended from elsewhere, and a leaver's runs.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn an_expired_token_ends_like_a_revoked_one_and_makes_none_that_outlives_it() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    let owner = kiln.owner();
    let project = owner.project().await;
    let in_seconds = json!({"name": "CI", "expiresAt": now() + 3600});
    assert_eq!(
        owner.post("/tokens", in_seconds).await.1["error"]["field"],
        "expiresAt"
    );

    let expires_at = (now() + 10) * 1000;
    let (_, made) = owner
        .post("/tokens", json!({"name": "CI", "expiresAt": expires_at}))
        .await;
    let token = kiln.with_token(text(&made["token"]));
    let (_, child) = token.post("/tokens", json!({"name": "For ever"})).await;
    assert_eq!(child["expiresAt"], expires_at);
    let (_, link) = token
        .post(&format!("/projects/{project}/shares"), json!({}))
        .await;
    let (_, mirror) = token.post("/runs", json!({"name": "Agent"})).await;
    assert_eq!(
        kiln.get("/tokens").await["items"][1]["expiresAt"],
        expires_at
    );

    poll_until(
        async || token.get("/projects").await.0,
        |status| *status == 401,
    )
    .await;
    assert_eq!(
        kiln.with_token(text(&child["token"]))
            .get("/projects")
            .await
            .0,
        401
    );

    let run = format!("/runs/{}", text(&mirror["run"]["id"]));
    poll_until(
        async || kiln.get(&run).await,
        |run| run["reason"] == "access_revoked",
    )
    .await;
    poll_until(
        async || admin.audit("action=token.expired").await.len(),
        |count| *count == 2,
    )
    .await;
    let link_holder = kiln.with_token(secret(text(&link["url"])));
    assert_eq!(
        link_holder.get(&format!("/projects/{project}")).await.0,
        401
    );
}

#[tokio::test]
async fn sessions_are_listed_and_ended_by_their_user_or_an_administrator() {
    let kiln = Kiln::without_browser("", []).await;
    let admin = kiln.admin().await;
    let app = kiln.publish_app("Rooms", "members", json!({})).await;
    let (_, invitation) = admin
        .post("/invitations", json!({"email": "dev@example.com"}))
        .await;
    let first = kiln
        .session(kiln.joining(text(&invitation["url"]), PASSWORD))
        .await;
    let sign_in = |agent| {
        kiln.signing_in("dev@example.com", PASSWORD)
            .header("user-agent", agent)
    };
    let phone = kiln.session(sign_in("Phone")).await;
    let laptop = kiln.session(sign_in("Laptop")).await;

    let (_, listed) = laptop.get("/sessions").await;
    assert_eq!(each(&listed, "method"), ["password", "password", "link"]);
    assert_eq!(listed["items"][0]["current"], true);
    let phones = &listed["items"][1];
    assert_eq!(
        (&phones["current"], text(&phones["userAgent"])),
        (&json!(false), "Phone")
    );

    let visitor = phone.enter(&app.site).await;
    let stream = visitor.follow("").await;
    let path = format!("/sessions/{}", text(&phones["id"]));
    assert_eq!(kiln.owner().delete(&path).await, 404);
    assert_eq!(laptop.delete(&path).await, 204);
    assert_eq!(phone.get("/projects").await.0, 401);
    assert_eq!(visitor.status("GET tasks").await, 401);
    stream.rest().await;

    assert_eq!(first.get("/projects").await.0, 200);
    assert_eq!(laptop.delete("/sessions").await, 204);
    assert_eq!(first.get("/projects").await.0, 401);

    let theirs = "/users/dev@example.com/sessions";
    assert_eq!(each(&admin.get(theirs).await.1, "userAgent"), ["Laptop"]);
    assert_eq!(admin.delete(theirs).await, 204);
    assert_eq!(laptop.get("/projects").await.0, 401);
}

#[tokio::test]
async fn a_leavers_mirrored_runs_are_handed_over_and_still_name_who_ran_them() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    let leaver = kiln.member("leaver@example.com").await;
    leaver.project().await;

    // Both have used the same idempotency key.
    let mut runs = Vec::new();
    for person in [&leaver, &kiln.owner()] {
        let request = person
            .api(Method::POST, "/runs")
            .header("idempotency-key", "one");
        let (_, created) = send_json(request.json(&json!({"name": "Agent"}))).await;
        runs.push(format!("/runs/{}", text(&created["run"]["id"])));
    }

    let user = "/users/leaver@example.com";
    assert_eq!(
        admin.patch(user, json!({"disabled": true})).await.1["runs"],
        1
    );
    assert_eq!(kiln.owner().get(&runs[0]).await.0, 404);
    let moved = admin
        .post(
            &format!("{user}/transfer"),
            json!({"to": "owner@example.com"}),
        )
        .await;
    assert_eq!(moved, (200, json!({"projects": 1, "runs": 1})));

    let run = kiln.get(&runs[0]).await;
    assert_eq!(
        (text(&run["access"]), text(&run["author"])),
        ("owner", "leaver@example.com")
    );
    assert_eq!(each(&kiln.get("/runs").await, "id").len(), 2);
    assert_eq!(kiln.owner().delete(&runs[0]).await, 204);

    assert_eq!(
        kiln.audited("member.transferred").await,
        ["admin@example.com"]
    );
    assert_eq!(kiln.audited("run.deleted").await, ["owner@example.com"]);
}
