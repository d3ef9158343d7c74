//! Invitations, roles, passwords, disabling, tokens and `login`.

use std::os::unix::fs::PermissionsExt;

use reqwest::Method;

use crate::support::*;

/// Builds a request that accepts an invitation or a reset link.
fn join_request(kiln: &Kiln, link: &str, password: &str) -> reqwest::RequestBuilder {
    kiln.form(
        "/join",
        json!({"token": secret(link), "password": password}),
    )
}

/// Invites a user, accepts the invitation, and returns their session.
async fn invite_and_join<'a>(kiln: &'a Kiln, email: &str) -> Person<'a> {
    let link = kiln.home.run(&["user", "invite", email]).await.ok().stdout;
    kiln.session(join_request(kiln, &link, PASSWORD)).await
}

#[tokio::test]
async fn an_invitation_works_once_and_not_when_replaced_or_revoked() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    let invite = async |email: &str| {
        admin
            .post("/invitations", json!({"email": email, "admin": true}))
            .await
            .1
    };

    let [replaced, good, revoked, overtaken] = [
        invite("a@example.com").await,
        invite(" A@Example.com").await,
        invite("b@example.com").await,
        invite("c@example.com").await,
    ];
    let path = format!("/invitations/{}", text(&revoked["id"]));
    assert_eq!(admin.delete(&path).await, 204);

    kiln.member("c@example.com").await;
    assert_eq!(
        invite("c@example.com").await["error"]["code"],
        "already_member"
    );

    let link = text(&good["url"]);
    let (_, invitation) = send_json(kiln.form("/join/check", json!({"token": secret(link)}))).await;
    assert_eq!(invitation["email"], "a@example.com");
    assert_eq!(refusal(join_request(&kiln, link, "short")).await.0, 400);

    let joined = kiln.session(join_request(&kiln, link, PASSWORD)).await;
    assert_eq!(
        joined.get("/session").await.1["user"],
        json!({
            "email": "a@example.com", "name": null, "admin": true, "hasPassword": true,
            "sso": false, "groups": [],
        })
    );

    for dead in [&replaced, &good, &revoked, &overtaken] {
        assert_eq!(
            refusal(join_request(&kiln, text(&dead["url"]), PASSWORD)).await,
            (410, "dead_link".into())
        );
    }
    assert!(!kiln.home.stored().contains(secret(link)));
    assert_eq!(
        kiln.audited("invitation.revoked").await,
        ["admin@example.com"]
    );

    let log = kiln.home.log();
    let token = secret(log.lines().find(|line| line.contains("/setup#")).unwrap());
    let setup = kiln.form(
        "/setup",
        json!({"token": token, "email": "owner@example.com", "password": PASSWORD}),
    );
    assert_eq!(refusal(setup).await, (409, "already_set_up".into()));
}

#[tokio::test]
async fn a_change_or_a_reset_of_the_password_ends_the_other_sessions() {
    let kiln = Kiln::start([]).await;
    let old = invite_and_join(&kiln, "a@example.com").await;
    let change = |who: &Person, current| {
        who.api(Method::POST, "/account/password")
            .json(&json!({"current": current, "password": "the second password"}))
    };

    assert_eq!(
        refusal(change(&old, "a wrong guess")).await,
        (403, "wrong_password".into())
    );
    assert_eq!(
        refusal(change(&kiln.owner(), "")).await,
        (403, "forbidden".into())
    );

    let new = kiln.session(change(&old, PASSWORD)).await;
    assert_eq!(old.get("/runs").await.0, 401);
    assert_eq!(new.get("/runs").await.0, 200);
    assert_eq!(
        kiln.audited("member.password_changed").await,
        ["a@example.com"]
    );
    assert_eq!(
        refusal(kiln.signing_in("a@example.com", PASSWORD)).await.0,
        401
    );

    let token = kiln.member("a@example.com").await;
    let link = kiln
        .home
        .run(&["user", "reset", "a@example.com"])
        .await
        .ok()
        .stdout;
    assert_eq!(token.get("/runs").await.0, 401);
    assert_eq!(new.get("/runs").await.0, 401);
    let sign_in = kiln.signing_in("a@example.com", "the second password");
    assert_eq!(refusal(sign_in).await.0, 401);

    kiln.session(join_request(&kiln, &link, "the third password"))
        .await;
    kiln.session(kiln.signing_in("a@example.com", "the third password"))
        .await;
}

#[tokio::test]
async fn a_role_takes_effect_at_once_and_nobody_changes_their_own() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    for (role, status) in [("admin", 200), ("member", 403)] {
        kiln.home
            .run(&["user", "role", "owner@example.com", role])
            .await
            .ok();
        assert_eq!(kiln.owner().get("/users").await.0, status);
    }

    for change in [json!({"admin": false}), json!({"disabled": true})] {
        assert_eq!(
            admin.patch("/users/admin@example.com", change).await.1["error"]["code"],
            "own_account"
        );
    }

    let misspelled = json!({"disable": true});
    let (status, _) = admin.patch("/users/owner@example.com", misspelled).await;
    assert_eq!(status, 400);

    assert_has(
        &kiln.home.run(&["user", "list"]).await.ok().stdout,
        "owner@example.com  member  enabled",
    );
}

#[tokio::test]
async fn a_leaver_is_locked_out_everywhere_and_their_projects_are_handed_on() {
    let replies = [page("First"), page("Unfinished").held(), page("Inherited")];
    let kiln = Kiln::without_browser("", replies).await;
    let leaver = invite_and_join(&kiln, "leaver@example.com").await;
    let project = leaver.project().await;
    kiln.finish(leaver.message(&project)).await.preview();

    let (_, created) = leaver.post("/tokens", json!({"name": "Laptop"})).await;
    let token = kiln.with_token(text(&created["token"]));
    let shares = format!("/projects/{project}/shares");
    let (_, link) = leaver.post(&shares, json!({})).await;
    let guest = kiln.with_token(secret(text(&link["url"])));

    let run = leaver.send(&project).await;
    until("it is under way", || kiln.model.calls() == 2).await;
    let transfer = [
        "user",
        "transfer",
        "leaver@example.com",
        "owner@example.com",
    ];
    assert_has(
        &kiln.home.run(&transfer).await.stderr,
        "Disable the user first",
    );

    kiln.home
        .run(&["user", "disable", "leaver@example.com"])
        .await
        .ok();
    let sign_in = kiln.signing_in("leaver@example.com", PASSWORD);
    assert_eq!(refusal(sign_in).await.0, 401);

    let added = kiln.home.run(&["user", "add", "leaver@example.com"]).await;
    assert_has(&added.stderr, "disabled");
    assert_has(
        &kiln.home.run(&transfer).await.ok().stderr,
        "owner@example.com: 1",
    );

    kiln.follow(&run)
        .await
        .log()
        .await
        .ended("cancelled", "access_revoked");
    assert_has(
        &kiln.visit(kiln.ask(&project).await.preview()).await,
        "Inherited",
    );

    kiln.home
        .run(&["user", "enable", "leaver@example.com"])
        .await
        .ok();
    for old in [&leaver, &token, &guest] {
        assert_eq!(old.get(&format!("/projects/{project}")).await.0, 401);
    }

    let back = kiln
        .session(kiln.signing_in("leaver@example.com", PASSWORD))
        .await;
    assert_eq!(back.get(&format!("/projects/{project}")).await.0, 404);
}

#[tokio::test]
async fn login_saves_a_token_that_works_until_it_is_revoked() {
    let kiln = Kiln::start([]).await;
    let laptop = Home::new();
    let project = kiln.project("vanilla").await;
    let url = format!("http://{}/account", kiln.address);
    let token = kiln.post("/tokens", json!({"name": "Laptop"})).await.1;
    let login =
        async |token: &str| Home::finish(&mut laptop.command(&["login", &url]), token).await;

    assert_has(&login("kiln_wrong").await.stderr, "nothing was saved");

    let pasted = format!(" {}\r\n", text(&token["token"]));
    assert_has(&login(&pasted).await.ok().stderr, "as owner@example.com");

    let saved = laptop.path(".config/appkiln/login.json");
    assert_eq!(
        saved.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );

    let remote = laptop.run(&["projects", "list", "--json"]).await.json();
    assert_eq!(each(&remote, "id"), [project]);

    let args = ["projects", "list", "--json", "--data-dir", "here"];
    assert_eq!(laptop.run(&args).await.json()["items"], json!([]));

    let second = laptop
        .run(&["tokens", "create", "CI", "--mirror"])
        .await
        .ok()
        .stdout;
    let listed = laptop.run(&["tokens", "list", "--json"]).await.json();
    assert_eq!(each(&listed, "name"), vec!["CI", "Laptop", "Command line"]);
    assert_eq!(each(&listed, "scope"), vec!["mirror", "all", "all"]);
    assert!(!(kiln.home.stored() + &listed.to_string()).contains(second.trim()));

    laptop
        .run(&["tokens", "revoke", text(&token["id"])])
        .await
        .ok();
    assert_has(
        &laptop.run(&["runs", "list"]).await.stderr,
        "no valid API token",
    );

    laptop.run(&["logout"]).await.ok();
    laptop.run(&["runs", "list"]).await.ok();
}
