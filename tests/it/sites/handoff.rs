//! The handoff, which turns a sign-in to the product into a pass for one app.

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

/// Requests a path as a script or an image does.
pub(super) async fn get(visitor: &Visitor, path: &str) -> reqwest::Response {
    visitor.request(Method::GET, path).send().await.unwrap()
}

/// Checks the tickets and passes of the handoff, on the database that `settings` name.
async fn a_ticket_works_once_in_the_browser_that_asked_and_a_pass_ends_with_its_sign_in(
    settings: &str,
) {
    let kiln = Kiln::without_browser(settings, []).await;
    let (_, app) = kiln.project_with_rules(json!({})).await;
    let invitation = kiln
        .admin()
        .await
        .post("/invitations", json!({"email": "new@example.com"}))
        .await
        .1;

    let joining = kiln.form(
        "/join",
        json!({"token": secret(text(&invitation["url"])), "password": PASSWORD}),
    );
    let member = kiln.session(joining).await;

    let (requester, path) = member.ticket(&app).await;
    let (other, _) = kiln.owner().ticket(&app).await;
    let ticket = path.split(['=', '&']).nth(1).unwrap();
    let ticket_as_pass = Visitor {
        cookie: format!("appkiln-pass={ticket}"),
        ..requester.clone()
    };
    assert_eq!(ticket_as_pass.email().await, Value::Null);

    for wrong in [kiln.stranger(&app), other] {
        let (requester, path) = member.ticket(&app).await;
        assert_eq!(get(&wrong, &path).await.status(), 403);
        assert_eq!(get(&requester, &path).await.status(), 403);
    }

    let mut responses = join_all((0..8).map(|_| get(&requester, &path))).await;
    responses.retain(|response| response.status() != 403);
    assert_eq!(responses.len(), 1);
    assert_has(
        responses[0].headers()["set-cookie"].to_str().unwrap(),
        "HttpOnly",
    );

    let visitor = Visitor {
        cookie: cookie_of(&responses[0]),
        ..requester
    };
    assert_eq!(visitor.email().await, "new@example.com");

    let stream = visitor.follow("tasks").await;
    member.delete("/session").await;
    assert_eq!(visitor.email().await, Value::Null);
    assert!(stream.rest().await.is_empty());

    let visitor = kiln.owner().enter(&app).await;
    kiln.admin()
        .await
        .patch("/users/owner@example.com", json!({"disabled": true}))
        .await;
    assert_eq!(visitor.status("GET tasks").await, 401);
}

#[tokio::test]
async fn the_handoff_on_sqlite() {
    a_ticket_works_once_in_the_browser_that_asked_and_a_pass_ends_with_its_sign_in("").await;
}

#[tokio::test]
async fn the_handoff_on_postgres() {
    let postgres = Postgres::start();
    a_ticket_works_once_in_the_browser_that_asked_and_a_pass_ends_with_its_sign_in(
        &postgres.settings(),
    )
    .await;
}

#[tokio::test]
async fn a_handoff_leads_only_to_an_app_and_only_a_member_gets_one() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln.project_with_rules(json!({})).await;

    let hand_off = async |person: &Person, url: &str, again: bool| {
        let query = [
            ("url", url),
            ("state", &"0".repeat(64)),
            ("again", &again.to_string()),
        ];
        person
            .api(Method::GET, "/handoff")
            .query(&query)
            .send()
            .await
            .unwrap()
    };

    let other_port = format!("{}:1", app.rsplit_once(':').unwrap().0);
    for url in [
        "http://example.test/",
        "javascript:1",
        &other_port,
        &app.replace("http:", "https:"),
        &app.replace("//", "//x"),
    ] {
        assert_eq!(
            hand_off(&kiln.owner(), url, false).await.status(),
            404,
            "{url}"
        );
    }

    let link = kiln
        .post(&format!("/projects/{project}/shares"), json!({}))
        .await
        .1;
    let limited = kiln
        .post("/tokens", json!({"name": "CI", "scope": "mirror"}))
        .await
        .1;
    for token in [secret(text(&link["url"])), text(&limited["token"])] {
        assert_eq!(
            hand_off(&kiln.with_token(token), &app, false)
                .await
                .status(),
            403
        );
    }

    assert!(
        location(&hand_off(&kiln.with_token("none"), &app, false).await).starts_with("/open?url=")
    );
    assert_eq!(
        hand_off(&kiln.with_token("none"), &app, true)
            .await
            .status(),
        401
    );

    for (next, reached) in [
        ("/a?b=1", "/a?b=1"),
        ("//example.test", "/"),
        ("/\\example.test", "/"),
        (&format!("blob:{app}/a"), "/"),
    ] {
        let (visitor, path) = kiln.owner().ticket(&app).await;
        let back = visitor
            .request(Method::GET, path.split_once("&next=").unwrap().0)
            .query(&[("next", next)]);
        assert_eq!(
            location(&back.send().await.unwrap()),
            format!("{app}{reached}")
        );
    }

    let sign_in = get(
        &kiln.stranger(&app),
        "/_auth/sign-in?via=http://example.test",
    )
    .await;
    assert!(location(&sign_in).starts_with("http://localhost:"));
}
