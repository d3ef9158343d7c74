//! Mail, against a real SMTP server.

use rustix::process::Signal;

use crate::support::*;

const CLIENT: &str = "client@client.test";

async fn start() -> (Smtp, Kiln) {
    let smtp = Smtp::start().await;
    let kiln = Kiln::without_browser(&smtp.settings(), []).await;
    (smtp, kiln)
}

/// Waits until the newest message is `wanted`, and returns it as an administrator sees it.
async fn newest(admin: &Person<'_>, wanted: impl Fn(&Value) -> bool) -> Value {
    poll_until(
        async || admin.get("/mail").await.1["items"][0].clone(),
        wanted,
    )
    .await
}

#[tokio::test]
async fn a_member_is_invited_and_resets_their_password_by_mail() {
    let (smtp, kiln) = start().await;
    let admin = kiln.admin().await;
    let email = "dev@example.com";

    let (_, invitation) = admin.post("/invitations", json!({"email": email})).await;
    assert_eq!(invitation["mailed"], true);
    let link = smtp.link(1, email).await;
    assert_eq!(link, text(&invitation["url"]));
    let dev = kiln.session(kiln.joining(&link, PASSWORD)).await;

    // Nobody learns who has an account, and asking locks nobody out.
    for address in ["nobody@example.com", "owner@example.com", email] {
        let request = kiln.form("/password-reset", json!({"email": address}));
        assert_eq!(send_json(request).await, (204, json!(null)));
    }
    assert_eq!(each(&admin.get("/mail").await.1, "to"), [email, email]);
    assert_eq!(dev.get("/projects").await.0, 200);

    kiln.session(kiln.joining(&smtp.link(2, email).await, "another password"))
        .await;
    assert_eq!(dev.get("/projects").await.0, 401);
    assert_eq!(refusal(kiln.signing_in(email, PASSWORD)).await.0, 401);

    admin
        .post(&format!("/users/{email}/reset"), json!({}))
        .await;
    kiln.session(kiln.joining(&smtp.link(3, email).await, PASSWORD))
        .await;

    assert_eq!(
        kiln.audited("member.reset_requested").await,
        ["-", "-", "-"]
    );
    assert_eq!(
        kiln.audited("member.password_changed").await,
        [email, email]
    );
}

#[tokio::test]
async fn a_guests_mail_names_their_app_and_not_the_builder() {
    let (smtp, kiln) = start().await;
    let name = "Café Bcc: x@other.test";
    let app = kiln
        .publish_app("Café\r\nBcc: x@other.test", "chosen", json!({}))
        .await;

    assert_eq!(
        kiln.give_roles(&app.project, CLIENT, &["buyer"]).await["mailed"],
        true
    );
    let invitation = smtp.link(1, CLIENT).await;

    // A stranger's request for a reset does not spoil the invitation.
    let reset = || kiln.form("/password-reset", json!({"email": CLIENT, "app": app.site}));
    assert_eq!(send_json(reset()).await.0, 204);
    smtp.message(2, CLIENT).await;
    let guest = kiln
        .guest_session(kiln.joining(&invitation, PASSWORD))
        .await;

    send_json(reset()).await;
    let link = smtp.link(3, CLIENT).await;
    let again = kiln
        .guest_session(kiln.joining(&link, "another password"))
        .await;
    assert!(again.may_open(&app.site).await && !guest.may_open(&app.site).await);

    for message in smtp.messages().await {
        assert_has(text(&message["subject"]), name);
        assert!(
            !message.to_string().to_lowercase().contains("appkiln"),
            "{message}"
        );
    }

    assert_eq!(kiln.audited("guest.link_requested").await, ["-", "-"]);
    assert_eq!(kiln.audited("guest.password_changed").await, [CLIENT]);
}

#[tokio::test]
async fn a_registration_makes_no_account_until_its_link_is_used_and_tells_nobody_who_has_one() {
    let (smtp, kiln) = start().await;
    let app = kiln.publish_app("Shop", "public", json!({})).await;
    kiln.owner()
        .patch(&app.path("/audience"), json!({"signUp": true}))
        .await;
    let accepted = (202, json!({"mailed": true}));

    assert_eq!(
        send_json(kiln.registering(&app.site, CLIENT)).await,
        accepted
    );
    assert_eq!(kiln.get(&app.path("/people")).await["items"], json!([]));

    // The password is the link's holder's to choose, and not the registrant's.
    let link = smtp.link(1, CLIENT).await;
    let guest = kiln
        .guest_session(kiln.joining(&link, "another password"))
        .await;
    assert_eq!(
        refusal(kiln.signing_in_to(&app.site, CLIENT, PASSWORD))
            .await
            .0,
        401
    );

    // The address is verified, so a role needs no invitation.
    assert!(kiln.give_roles(&app.project, CLIENT, &["buyer"]).await["url"].is_null());
    assert_eq!(
        guest.enter(&app.site).await.identity().await["roles"],
        json!(["buyer"])
    );

    for (number, email) in [
        (2, CLIENT),
        (3, "owner@example.com"),
        (4, "late@client.test"),
    ] {
        assert_eq!(
            send_json(kiln.registering(&app.site, email)).await,
            accepted
        );
        smtp.message(number, email).await;
    }
    assert_eq!(smtp.link(3, "owner@example.com").await, app.site);

    // One mailbox cannot be flooded.
    for expected in [202, 202, 202, 429] {
        assert_eq!(
            send_json(kiln.registering(&app.site, CLIENT)).await.0,
            expected
        );
    }

    kiln.owner()
        .patch(&app.path("/audience"), json!({"signUp": false}))
        .await;
    let late = smtp.link(4, "late@client.test").await;
    assert_eq!(refusal(kiln.joining(&late, PASSWORD)).await.0, 410);

    assert_eq!(kiln.audited("guest.registered").await, [CLIENT]);
}

#[tokio::test]
async fn mail_outlasts_a_refusal_and_a_crash_and_its_link_is_not_stored_in_the_clear() {
    let smtp = Smtp::start().await;
    let mut kiln = Kiln::with(&smtp.settings(), []).await;
    let admin = kiln.admin().await;

    smtp.refuse_with(550).await;
    assert_eq!(admin.post("/mail/test", json!({})).await.0, 202);
    let failed = newest(&admin, |message| message["state"] == "failed").await;
    assert_has(text(&failed["fault"]), "550");
    assert_eq!(failed["attempts"], 1);

    smtp.refuse_with(451).await;
    let (_, invitation) = admin
        .post("/invitations", json!({"email": "dev@example.com"}))
        .await;
    let deferred = newest(&admin, |message| message["fault"].is_string()).await;
    assert_eq!(deferred["state"], "pending");
    assert!(
        !kiln
            .home
            .stored()
            .contains(secret(text(&invitation["url"])))
    );

    kiln.restart(Signal::KILL).await;
    smtp.refuse_with(0).await;
    assert_eq!(
        smtp.link(1, "dev@example.com").await,
        text(&invitation["url"])
    );
    newest(&kiln.admin().await, |message| {
        message["state"] == "delivered"
    })
    .await;
    assert_eq!(smtp.messages().await.len(), 1);
}

#[tokio::test]
async fn by_default_mail_goes_only_over_tls_to_a_server_that_is_trusted() {
    let plain = Smtp::start().await;
    let kiln = Kiln::with(&plain.secure_settings(), []).await;
    let admin = kiln.admin().await;
    admin.post("/mail/test", json!({})).await;
    let refused = newest(&admin, |message| message["fault"].is_string()).await;
    assert_has(text(&refused["fault"]), "STARTTLS");
    assert_eq!(plain.messages().await, [Value::Null; 0]);

    let folder = tempfile::tempdir().unwrap();
    let secure = Smtp::with_tls(folder.path()).await;
    let mut kiln = Kiln::with(&secure.secure_settings(), []).await;
    let admin = kiln.admin().await;
    admin
        .post("/invitations", json!({"email": "dev@example.com"}))
        .await;
    let refused = newest(&admin, |message| message["fault"].is_string()).await;
    assert_has(text(&refused["fault"]), "certificate");

    let certificate = folder.path().join("cert.pem");
    kiln.replace(&[("SSL_CERT_FILE", certificate.to_str().unwrap())])
        .await;
    assert_eq!(
        secure.message(1, "dev@example.com").await["encrypted"],
        true
    );
}

#[tokio::test]
async fn whoever_started_a_run_is_told_that_it_waits_for_approval() {
    let smtp = Smtp::start().await;
    let settings = format!(
        "{CREDITS}\n{}[assets.images]\nbase_url = 'http://127.0.0.1:9/v1'\n\
         name = 'x'\nprice_usd = 0.04\n",
        smtp.settings()
    );
    let reply = Reply::text("<asset path=\"hero.png\">A red dot</asset>\n");
    let kiln = Kiln::without_browser(&settings, [reply]).await;
    kiln.admin().await.grant(5.0).await;
    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;

    let message = smtp.message(1, "owner@example.com").await;
    assert_eq!(message["subject"], "A run waits for your approval");
    assert_has(text(&message["text"]), "$0.04");
    assert_has(text(&message["text"]), &format!("/projects/{project}"));

    kiln.post(&format!("/runs/{run}/approve"), json!({})).await;
    let approvals = kiln.admin().await.audit("action=budget.approved").await;
    assert_eq!(
        approvals[0]["details"],
        json!({"kind": "assets", "micros": 40_000})
    );
}
