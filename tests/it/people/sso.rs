//! Single sign-on, against a real OpenID Connect provider.

use reqwest::Method;

use crate::support::*;

/// Starts a provider with these options, and a server with these further lines under `[oidc]`.
async fn start(options: Value, settings: &str) -> (IdentityProvider, Kiln) {
    let provider = IdentityProvider::start().await;
    let settings = format!("{NO_BROWSER}{}{settings}", provider.settings());
    let kiln = Kiln::with(&settings, []).await;
    provider.serve(&kiln, options).await;
    (provider, kiln)
}

async fn account(person: &Person<'_>) -> Value {
    person.get("/session").await.1["user"].clone()
}

#[tokio::test]
async fn a_first_sign_in_opens_the_app_of_ones_group_until_one_leaves_the_group() {
    let (provider, kiln) = start(json!({}), "").await;
    let payroll = kiln.publish_app("Payroll", "chosen", json!({})).await;
    let other = kiln.publish_app("Contracts", "chosen", json!({})).await;
    let group = kiln
        .give_roles(&payroll.project, "group:%2Fhr%2Feu", &["clerk"])
        .await;
    assert_eq!(
        (text(&group["who"]), &group["members"]),
        ("group:/hr/eu", &json!(0))
    );
    kiln.give_roles(&other.project, "group:legal", &[]).await;

    let claims = json!({
        "email": "Clerk@Example.com", "email_verified": true, "name": "A Clerk",
        "groups": ["/hr/eu"],
    });
    provider.set_claims("clerk", claims).await;
    let clerk = provider.sign_in(&kiln, "clerk").await;
    assert_eq!(
        account(&clerk).await,
        json!({
            "email": "clerk@example.com", "name": "A Clerk", "admin": false, "hasPassword": false,
            "sso": true, "groups": ["/hr/eu"],
        })
    );
    assert_eq!(clerk.directory().await, ["Payroll"]);
    assert!(!clerk.may_open(&other.site).await);

    let visitor = clerk.enter(&payroll.site).await;
    assert_eq!(visitor.identity().await["roles"], json!(["clerk"]));
    let stream = visitor.follow("").await;

    // The sign-in of another browser is enough to end this one's pass and stream.
    provider.set_account("clerk", &["sales"]).await;
    provider.sign_in(&kiln, "clerk").await;
    assert_eq!(visitor.status("GET tasks").await, 401);
    stream.rest().await;
    assert!(!clerk.may_open(&payroll.site).await);
    assert_eq!(clerk.directory().await, [""; 0]);
}

#[tokio::test]
async fn an_account_is_linked_only_by_a_verified_address_and_then_by_its_subject() {
    let (provider, kiln) = start(json!({"claimsInIdToken": true}), "").await;
    let admin = kiln.admin().await;
    let project = format!("/projects/{}", kiln.owner().project().await);

    for (claims, page) in [
        (
            json!({"email": "owner@example.com", "email_verified": false}),
            "/?sso=unverified",
        ),
        (json!({"email": "owner@example.com"}), "/?sso=unverified"),
        (
            json!({"email": "new@example.com", "email_verified": false}),
            "/?sso=unverified",
        ),
        (
            json!({"email": "new@elsewhere.test", "email_verified": true}),
            "/?sso=domain",
        ),
        (json!({}), "/?sso=unverified"),
    ] {
        provider.set_claims("impostor", claims).await;
        assert_eq!(provider.outcome(&kiln, "impostor").await, page);
    }
    assert_eq!(provider.outcome(&kiln, "unknown").await, "/?sso=denied");
    assert_eq!(each(&admin.get("/users").await.1, "email").len(), 2);
    assert_eq!(admin.audit("action=session.refused").await.len(), 4);

    provider.set_account("owner", &[]).await;
    let owner = provider.sign_in(&kiln, "owner").await;
    assert_eq!(owner.get(&project).await.0, 200);
    assert_eq!(kiln.audited("member.linked").await, ["provider"]);
    let (status, _) = owner
        .post("/account/password", json!({"password": PASSWORD}))
        .await;
    assert_eq!(status, 403);

    // Whoever gets the address next does not get the account.
    let same_address = json!({"email": "owner@example.com", "email_verified": true});
    provider.set_claims("successor", same_address).await;
    assert_eq!(provider.outcome(&kiln, "successor").await, "/?sso=taken");

    // A new address keeps the account, and frees the old one.
    let new_address = json!({"email": "renamed@example.com", "email_verified": true});
    provider.set_claims("owner", new_address).await;
    let renamed = provider.sign_in(&kiln, "owner").await;
    assert_eq!(
        renamed.get(&project).await.1["owner"],
        "renamed@example.com"
    );
    assert_eq!(
        provider
            .sign_in(&kiln, "successor")
            .await
            .get(&project)
            .await
            .0,
        404
    );

    admin
        .patch("/users/renamed@example.com", json!({"disabled": true}))
        .await;
    assert_eq!(provider.outcome(&kiln, "owner").await, "/?sso=disabled");
}

#[tokio::test]
async fn a_callback_works_once_in_its_own_browser_and_leads_only_to_this_server() {
    let (provider, kiln) = start(json!({}), "").await;
    provider.set_account("dev", &[]).await;

    let own = provider.authorize(&kiln, "dev", "/open?url=a#b").await;
    let other_browser = provider.authorize(&kiln, "dev", "/").await;
    for cookie in [String::new(), other_browser.cookie] {
        let path = own.path.clone();
        assert_eq!(
            Callback { path, cookie }.outcome(&kiln).await,
            "/?sso=expired"
        );
    }
    assert_eq!(own.outcome(&kiln).await, "/open?url=a#b");
    assert_eq!(own.outcome(&kiln).await, "/open?url=a&sso=expired#b");

    for next in [
        "https://other.test/x",
        "//other.test",
        "/\\other.test",
        "/.//other.test",
    ] {
        let callback = provider.authorize(&kiln, "dev", next).await;
        assert_eq!(callback.outcome(&kiln).await, "/", "{next}");
    }
}

#[tokio::test]
async fn new_keys_at_the_provider_are_picked_up_and_an_outage_is_reported() {
    let (mut provider, mut kiln) = start(json!({}), "").await;
    provider.set_account("dev", &[]).await;
    assert_eq!(provider.outcome(&kiln, "dev").await, "/");

    provider.serve(&kiln, json!({})).await;
    assert_eq!(provider.outcome(&kiln, "dev").await, "/");

    provider.process.kill().await.unwrap();
    kiln.replace(&[]).await;
    let response = kiln.bare(Method::GET, "/auth/oidc").send().await.unwrap();
    assert_eq!(location(&response), "/?sso=failed");
    assert_has(&kiln.home.log(), "sso_refused");
}

#[tokio::test]
async fn a_providers_group_never_fills_a_local_one_and_cannot_be_changed_here() {
    let (provider, kiln) = start(json!({}), "").await;
    let admin = kiln.admin().await;
    assert_eq!(
        admin.post("/groups", json!({"name": "finance"})).await.0,
        201
    );

    provider.set_account("dev", &["finance", "sales"]).await;
    let dev = provider.sign_in(&kiln, "dev").await;
    assert_eq!(account(&dev).await["groups"], json!(["sales"]));

    let (status, refused) = admin
        .put("/groups/sales/members/owner@example.com", json!({}))
        .await;
    assert_eq!(
        (status, text(&refused["error"]["code"])),
        (409, "managed_by_provider")
    );
    assert_eq!(admin.post("/groups", json!({"name": "sales"})).await.0, 409);

    // A local membership is not the provider's to end.
    admin
        .put("/groups/finance/members/dev@example.com", json!({}))
        .await;
    provider.set_account("dev", &[]).await;
    provider.sign_in(&kiln, "dev").await;
    assert_eq!(account(&dev).await["groups"], json!(["finance"]));
}

#[tokio::test]
async fn a_refresh_follows_the_groups_for_tokens_too_and_signs_a_leaver_out() {
    let settings = "admin_group = 'it'\nrefresh_seconds = 1\n";
    let (provider, kiln) = start(json!({"refresh": true}), settings).await;
    let admin = kiln.admin().await;
    provider.set_account("dev", &["it", "hr"]).await;
    let dev = provider.sign_in(&kiln, "dev").await;
    let token = dev.post("/tokens", json!({"name": "CI"})).await.1;
    let token = kiln.with_token(text(&token["token"]));

    let friend = json!({"email": "friend@example.com", "admin": true});
    assert_eq!(token.post("/invitations", friend).await.0, 201);
    assert_eq!(
        admin
            .patch("/users/dev@example.com", json!({"admin": false}))
            .await
            .0,
        409
    );

    // The provider takes each refresh token once, so a second change proves that the new one is
    // kept.
    for groups in [["hr"], ["sales"]] {
        provider.set_account("dev", &groups).await;
        poll_until(
            async || account(&token).await,
            |user| user["groups"] == json!(groups),
        )
        .await;
    }
    assert_eq!(token.get("/users").await.0, 403);
    assert_eq!(admin.get("/invitations").await.1["items"], json!([]));

    provider.delete_account("dev").await;
    poll_until(async || account(&dev).await, Value::is_null).await;
    assert_eq!(account(&token).await["groups"], json!([]));
}

#[tokio::test]
async fn with_passwords_off_only_guests_have_one_and_the_operator_has_a_way_back_in() {
    let (provider, mut kiln) = start(json!({}), "passwords = false\n").await;
    let mut set_password = kiln
        .home
        .command(&["user", "password", "admin@example.com"]);
    let admin = kiln.admin().await;
    Home::finish(&mut set_password, PASSWORD).await.ok();

    let sign_in = kiln.signing_in("admin@example.com", PASSWORD);
    assert_eq!(refusal(sign_in).await, (403, "passwords_off".into()));
    let app = kiln.publish_app("Portal", "chosen", json!({})).await;
    let at_app = kiln.signing_in_to(&app.site, "admin@example.com", PASSWORD);
    assert_eq!(refusal(at_app).await, (401, "wrong_password".into()));
    let guest = kiln
        .invited_guest(&app.project, "client@client.test", &[])
        .await;
    assert!(guest.may_open(&app.site).await);

    // An invitation sets no password, but still makes an administrator.
    let invitation = json!({"email": "dev@example.com", "admin": true});
    let (_, invitation) = admin.post("/invitations", invitation).await;
    let join = kiln.joining(text(&invitation["url"]), PASSWORD);
    assert_eq!(refusal(join).await, (403, "passwords_off".into()));
    provider.set_account("dev", &[]).await;
    assert_eq!(
        account(&provider.sign_in(&kiln, "dev").await).await["admin"],
        true
    );

    kiln.replace(&[("APPKILN_OIDC__PASSWORDS", "true")]).await;
    let operator = kiln
        .session(kiln.signing_in("admin@example.com", PASSWORD))
        .await;
    assert_eq!(operator.get("/users").await.0, 200);

    // Turning passwords off again ends the sessions that began with one.
    let header = operator.header;
    kiln.replace(&[]).await;
    assert_eq!(
        Person {
            kiln: &kiln,
            header
        }
        .get("/users")
        .await
        .0,
        401
    );
}

#[tokio::test]
async fn a_colleague_is_given_a_role_before_their_first_sign_in_and_is_never_a_guest() {
    let (provider, kiln) = start(json!({}), "").await;
    let app = kiln.publish_app("Claims", "public", json!({})).await;
    kiln.owner()
        .patch(&app.path("/audience"), json!({"signUp": true}))
        .await;

    let person = kiln
        .give_roles(&app.project, "new@example.com", &["finance"])
        .await;
    assert_eq!(
        (text(&person["kind"]), text(&person["status"])),
        ("member", "invited")
    );
    assert!(person["url"].is_null());
    let link = app.path("/people/new@example.com/link");
    assert_eq!(kiln.owner().post(&link, json!({})).await.0, 404);
    assert_eq!(
        refusal(kiln.registering(&app.site, "boss@example.com"))
            .await
            .0,
        409
    );

    provider.set_account("new", &[]).await;
    let visitor = provider.sign_in(&kiln, "new").await.enter(&app.site).await;
    assert_eq!(visitor.identity().await["roles"], json!(["finance"]));
}
