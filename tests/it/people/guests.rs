//! Guests, on a server that sends no mail.

use reqwest::Method;

use crate::support::*;

const CLIENT: &str = "client@client.test";

/// Publishes a public app at which strangers may register.
async fn open_app(kiln: &Kiln, rules: Value) -> PublishedApp {
    let app = kiln.publish_app("Shop <b>", "public", rules).await;
    let (status, _) = kiln
        .owner()
        .patch(&app.path("/audience"), json!({"signUp": true}))
        .await;
    assert_eq!(status, 200);
    app
}

async fn sign_in_page(kiln: &Kiln, app: &str) -> (u16, Value) {
    send_json(kiln.bare(Method::GET, "/guests/app").query(&[("app", app)])).await
}

#[tokio::test]
async fn an_invited_guest_joins_signs_in_and_out_and_is_removed() {
    let kiln = Kiln::without_browser("", []).await;
    let owner = kiln.owner();
    let app = kiln
        .publish_app("Portal", "chosen", json!({"orders": "users"}))
        .await;
    assert_eq!(sign_in_page(&kiln, &app.site).await.0, 404);

    let invited = kiln.give_roles(&app.project, CLIENT, &[]).await;
    let link = text(&invited["url"]);
    assert_eq!(
        (text(&invited["status"]), &invited["mailed"]),
        ("invited", &json!(false))
    );
    assert!(kiln.give_roles(&app.project, CLIENT, &["buyer"]).await["url"].is_null());
    assert_eq!(
        sign_in_page(&kiln, &app.site).await.1,
        json!({"name": "Portal", "signUp": false})
    );

    let (_, found) = send_json(kiln.form("/join/check", json!({"token": secret(link)}))).await;
    let entrance = format!("{}/_auth/sign-in", app.site);
    assert_eq!(found["app"], json!({"name": "Portal", "url": entrance}));
    let guest = kiln.guest_session(kiln.joining(link, PASSWORD)).await;
    assert_eq!(refusal(kiln.joining(link, PASSWORD)).await.0, 410);

    let visitor = guest.enter(&app.site).await;
    let identity = visitor.identity().await;
    assert_eq!(
        (&identity["member"], &identity["roles"]),
        (&json!(false), &json!(["buyer"]))
    );
    visitor.create("orders", json!({})).await;

    // Only the app's own page can sign them out, and a link that is merely fetched does not.
    let sign_out = |method| visitor.request(method, "/_auth/sign-out");
    let from_elsewhere = sign_out(Method::POST).header("origin", &app.preview);
    assert_eq!(refusal(from_elsewhere).await.0, 403);
    assert_has(
        &sign_out(Method::GET)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap(),
        CLIENT,
    );
    let stream = visitor.follow("orders").await;

    assert_eq!(sign_out(Method::POST).send().await.unwrap().status(), 303);
    assert_eq!(visitor.status("GET orders").await, 401);
    assert!(!guest.may_open(&app.site).await);
    stream.rest().await;

    // The password is good for this app, and not for the server.
    assert_eq!(refusal(kiln.signing_in(CLIENT, PASSWORD)).await.0, 401);
    let (_, wrong) = send_json(kiln.signing_in_to(&app.site, CLIENT, "a wrong password")).await;
    assert!(wrong["error"]["hint"].is_null(), "{wrong}");
    let guest = kiln
        .guest_session(kiln.signing_in_to(&app.site, CLIENT, PASSWORD))
        .await;
    let visitor = guest.enter(&app.site).await;

    assert_eq!(
        owner.delete(&app.path(&format!("/people/{CLIENT}"))).await,
        204
    );
    assert_eq!(visitor.status("GET orders").await, 401);
    assert_eq!(
        refusal(kiln.signing_in_to(&app.site, CLIENT, PASSWORD))
            .await
            .0,
        401
    );
    let orders = kiln.get(&app.path("/data/site/orders")).await;
    assert_eq!(orders["items"][0]["_creator"], identity["id"]);
}

#[tokio::test]
async fn to_the_data_rules_a_guest_is_a_user_and_a_creator_but_no_member() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({
        "wall": "users", "notes": "creator", "tickets": {"read": "creator", "write": "users"},
    });
    let app = open_app(&kiln, rules).await;
    let member = kiln.owner().enter(&app.site).await;
    let guest = kiln
        .guest_session(kiln.registering(&app.site, CLIENT))
        .await
        .enter(&app.site)
        .await;
    let other = kiln
        .guest_session(kiln.registering(&app.site, "other@client.test"))
        .await;
    let other = other.enter(&app.site).await;

    // A 401 would send them to sign in again, for ever.
    for (request, expected) in [
        ("GET payroll", 403),
        ("POST payroll", 403),
        ("POST notes", 403),
    ] {
        assert_eq!(guest.status(request).await, expected, "{request}");
    }
    assert_eq!(kiln.stranger(&app.site).status("GET wall").await, 401);

    let ticket = guest.create("tickets", json!({"n": 1})).await;
    other.create("tickets", json!({"n": 2})).await;
    assert_eq!(guest.list("tickets", &[], "n").await, json!([1]));
    assert_eq!(other.status(&format!("PATCH tickets/{ticket}")).await, 404);
    assert_eq!(guest.status(&format!("PATCH tickets/{ticket}")).await, 200);

    let mut stream = other.follow("").await;
    member.create("payroll", json!({})).await;
    guest.create("wall", json!({})).await;
    member.create("wall", json!({"last": true})).await;
    stream
        .until(|event| event["document"]["last"] == true)
        .await;
    assert_eq!(stream.events.len(), 2);
    assert!(!json!(stream.events).to_string().contains('@'));
    assert_eq!(
        other.list("wall", &[], "_creatorEmail").await,
        json!([null, null])
    );
    let emails = member.list("wall", &[], "_creatorEmail").await;
    assert_eq!(emails, json!(["owner@example.com", CLIENT]));
}

#[tokio::test]
async fn registering_an_address_never_gains_what_it_was_or_will_be_given() {
    let kiln = Kiln::without_browser("", []).await;
    let app = open_app(&kiln, json!({"wall": "users"})).await;
    kiln.give_roles(&app.project, "auditor@client.test", &["auditor"])
        .await;
    kiln.admin()
        .await
        .post("/invitations", json!({"email": "hired@example.com"}))
        .await;

    let squatter = kiln
        .guest_session(kiln.registering(&app.site, CLIENT))
        .await;
    for taken in [
        "Auditor@client.test",
        "owner@example.com",
        "hired@example.com",
        CLIENT,
    ] {
        let refused = refusal(kiln.registering(&app.site, taken)).await;
        assert_eq!(refused, (409, "address_taken".into()), "{taken}");
    }
    assert_eq!(kiln.audited("guest.registered").await, [CLIENT]);

    let visitor = squatter.enter(&app.site).await;
    let invited = kiln.give_roles(&app.project, CLIENT, &["buyer"]).await;
    assert_eq!(visitor.identity().await["roles"], json!([]));

    kiln.owner()
        .patch(&app.path("/audience"), json!({"site": "chosen"}))
        .await;
    assert_eq!(visitor.status("GET wall").await, 401);
    assert_eq!(
        refusal(kiln.signing_in_to(&app.site, CLIENT, PASSWORD))
            .await
            .0,
        403
    );

    // The address's real holder takes the account, and the squatter is out.
    let holder = kiln
        .guest_session(kiln.joining(text(&invited["url"]), "another password"))
        .await;
    assert_eq!(
        holder.enter(&app.site).await.identity().await["roles"],
        json!(["buyer"])
    );
    assert_eq!(visitor.status("GET wall").await, 401);
    assert_eq!(
        refusal(kiln.signing_in_to(&app.site, CLIENT, PASSWORD))
            .await
            .0,
        401
    );

    // Once a member has the address, the roles are the member's, and the guest's account is closed.
    let member = kiln.member(CLIENT).await;
    assert_eq!(
        member.enter(&app.site).await.identity().await["roles"],
        json!(["buyer"])
    );
    assert!(!holder.may_open(&app.site).await);
}

#[tokio::test]
async fn registration_needs_a_public_app_and_the_owners_word_and_is_rate_limited() {
    let limits = "limits = { registrations_per_hour = 2 }\ndata = { documents = 2 }";
    let kiln = Kiln::without_browser(limits, []).await;
    let owner = kiln.owner();
    let app = kiln
        .publish_app("Shop", "members", json!({"wall": "users"}))
        .await;
    let audience = app.path("/audience");
    let closed = (403, "sign_up_closed".to_owned());

    assert_eq!(owner.patch(&audience, json!({"signUp": true})).await.0, 400);
    owner.patch(&audience, json!({"site": "public"})).await;
    assert_eq!(refusal(kiln.registering(&app.site, CLIENT)).await, closed);

    assert_eq!(
        owner.patch(&audience, json!({"signUp": true})).await.1["signUp"],
        true
    );
    assert_eq!(
        refusal(kiln.registering(&app.preview, CLIENT)).await,
        closed
    );
    let body = json!({"app": app.site, "email": CLIENT, "password": PASSWORD});
    let from_app = kiln
        .bare(Method::POST, "/guests")
        .header("origin", &app.site)
        .json(&body);
    assert_eq!(refusal(from_app).await, (403, "wrong_origin".into()));

    let guest = kiln
        .guest_session(kiln.registering(&app.site, CLIENT))
        .await;
    kiln.guest_session(kiln.registering(&app.site, "second@client.test"))
        .await;
    assert_eq!(
        refusal(kiln.registering(&app.site, "third@client.test"))
            .await
            .0,
        429
    );

    // They have a stranger's half of the limits, and an invited guest has the whole.
    let visitor = guest.enter(&app.site).await;
    visitor.create("wall", json!({})).await;
    assert_eq!(visitor.status("POST wall").await, 413);
    let invited = kiln
        .invited_guest(&app.project, "partner@client.test", &[])
        .await;
    invited
        .enter(&app.site)
        .await
        .create("wall", json!({}))
        .await;
    let people = kiln.get(&app.path("/people")).await;
    assert_eq!(
        each(&people, "status"),
        ["active", "registered", "registered"]
    );

    owner.patch(&audience, json!({"site": "members"})).await;
    assert_eq!(
        owner.patch(&audience, json!({"site": "public"})).await.1["signUp"],
        false
    );
}

#[tokio::test]
async fn the_owner_makes_a_new_link_and_an_apps_name_stays_text() {
    let kiln = Kiln::without_browser("", []).await;
    let owner = kiln.owner();
    let app = open_app(&kiln, json!({})).await;
    let guest = kiln.invited_guest(&app.project, CLIENT, &[]).await;

    let page = guest
        .enter(&app.site)
        .await
        .request(Method::GET, "/_auth/sign-out");
    assert_has(
        &page.send().await.unwrap().text().await.unwrap(),
        "Shop &lt;b&gt;</h1>",
    );

    let by_mail = kiln.form("/password-reset", json!({"email": CLIENT, "app": app.site}));
    assert_eq!(refusal(by_mail).await, (409, "no_mail".into()));

    let path = app.path(&format!("/people/{CLIENT}/link"));
    let (_, replaced) = owner.post(&path, json!({})).await;
    let (_, latest) = owner.post(&path, json!({})).await;
    assert_eq!(
        refusal(kiln.joining(text(&replaced["url"]), PASSWORD))
            .await
            .0,
        410
    );
    kiln.guest_session(kiln.joining(text(&latest["url"]), "another password"))
        .await;
    assert!(!guest.may_open(&app.site).await);

    // An owner gets no way into a member's account.
    kiln.member("dev@example.com").await;
    assert!(kiln.give_roles(&app.project, "dev@example.com", &[]).await["url"].is_null());
    assert_eq!(
        owner
            .post(&app.path("/people/dev@example.com/link"), json!({}))
            .await
            .0,
        404
    );

    assert_eq!(owner.delete(&app.path("")).await, 204);
    assert_eq!(
        refusal(kiln.signing_in_to(&app.site, CLIENT, "another password"))
            .await
            .0,
        401
    );
}

#[tokio::test]
async fn a_server_that_allows_no_public_site_has_no_guests_unless_it_says_so() {
    let settings = format!("{NO_BROWSER}access = {{ public_sites = false }}");
    let mut kiln = Kiln::with(&settings, []).await;
    let app = kiln.publish_app("Portal", "chosen", json!({})).await;

    let invite = kiln
        .api(Method::PUT, &app.path(&format!("/people/{CLIENT}")))
        .json(&json!({}));
    assert_eq!(refusal(invite).await, (403, "guests_forbidden".into()));

    let site = async |kiln: &Kiln| text(&kiln.get(&app.path("")).await["siteUrl"]).to_owned();
    kiln.replace(&[("APPKILN_ACCESS__GUESTS", "true")]).await;
    let guest = kiln.invited_guest(&app.project, CLIENT, &[]).await;
    assert!(guest.may_open(&site(&kiln).await).await);

    let header = guest.header;
    kiln.replace(&[]).await;
    assert!(
        !Person {
            kiln: &kiln,
            header
        }
        .may_open(&site(&kiln).await)
        .await
    );
}

#[tokio::test]
async fn a_site_does_not_open_to_guests_the_documents_that_they_sent_in_unasked() {
    let kiln = Kiln::without_browser("", []).await;
    let owner = kiln.owner();
    let rules = |read| json!({"tickets": {"read": read, "write": "users"}});
    let app = open_app(&kiln, rules("creator")).await;
    kiln.save(&app.project, "data.json", &rules("members").to_string())
        .await;
    let publish = |body| {
        kiln.api(Method::POST, &app.path("/publish"))
            .json::<Value>(&body)
    };
    kiln.finish(publish(json!({})))
        .await
        .ended("succeeded", "published");

    let guest = kiln
        .guest_session(kiln.registering(&app.site, CLIENT))
        .await
        .enter(&app.site)
        .await;
    guest.create("tickets", json!({})).await;

    assert_eq!(
        refusal(publish(json!({"version": 1}))).await,
        (409, "opens_data".into())
    );
    assert_eq!(
        owner.post(&app.path("/site/rollback"), json!({})).await.0,
        200
    );
    assert_eq!(guest.status("GET tickets").await, 403);

    kiln.finish(publish(json!({"version": 1, "confirmAccess": true})))
        .await;
    assert_eq!(guest.status("GET tickets").await, 200);
}
