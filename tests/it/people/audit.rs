//! The audit trail.

use reqwest::Method;

use crate::support::*;

/// Reads the trail as it grows.
struct Trail<'a> {
    admin: Person<'a>,
    seen: usize,
}

impl Trail<'_> {
    /// Asserts that the new entries are exactly these, each as `actor action`, and returns them.
    async fn gained(&mut self, expected: &[&str]) -> Vec<Value> {
        let entries = self.admin.audit("").await.split_off(self.seen);
        self.seen += entries.len();

        let describe = |entry: &Value| {
            let actor = entry["actor"]
                .as_str()
                .unwrap_or("-")
                .split('@')
                .next()
                .unwrap();
            format!("{actor} {}", text(&entry["action"]))
        };
        assert_eq!(entries.iter().map(describe).collect::<Vec<_>>(), expected);
        entries
    }
}

async fn trail(kiln: &Kiln) -> Trail<'_> {
    let admin = kiln.admin().await;
    let seen = admin.audit("").await.len();
    Trail { admin, seen }
}

#[tokio::test]
async fn what_happens_to_a_project_and_its_app_is_recorded_once_and_outlives_it() {
    let kiln = Kiln::without_browser("", []).await;
    let owner = kiln.owner();
    let mut trail = trail(&kiln).await;

    let app = kiln
        .publish_app("Claims", "chosen", json!({"claims": "creator"}))
        .await;
    let entries = trail
        .gained(&[
            "owner project.created",
            "owner rules.changed",
            "owner site.renamed",
            "owner audience.changed",
            "owner rules.changed",
            "owner site.published",
        ])
        .await;
    let rule = |who| json!({"read": who, "write": who});
    let change = json!({"claims": {"from": rule("members"), "to": rule("creator")}});
    assert_eq!(
        entries[4]["details"],
        json!({"app": "site", "collections": change})
    );
    assert!(entries[5]["tokenId"].is_string());

    // What changes nothing, or is refused, leaves no entry.
    let collaborator = app.path("/collaborators/admin@example.com");
    for _ in 0..2 {
        owner.put(&collaborator, json!({"access": "view"})).await;
        kiln.give_roles(&app.project, "admin@example.com", &["finance"])
            .await;
        owner
            .patch(&app.path(""), json!({"visibility": "view"}))
            .await;
        owner
            .patch(&app.path("/audience"), json!({"site": "chosen"}))
            .await;
        trail
            .admin
            .patch(&app.path("/audience"), json!({"site": "public"}))
            .await;
    }
    owner.delete(&collaborator).await;
    owner.delete(&app.path("/people/admin@example.com")).await;
    let (_, link) = owner.post(&app.path("/shares"), json!({})).await;
    kiln.with_token(secret(text(&link["url"])))
        .get(&app.path("/export"))
        .await;
    owner
        .delete(&format!("/shares/{}", text(&link["id"])))
        .await;
    trail
        .gained(&[
            "owner collaborator.changed",
            "owner person.changed",
            "owner share.visibility_changed",
            "owner collaborator.removed",
            "owner person.removed",
            "owner share.link_created",
            "- project.exported",
            "owner share.link_revoked",
        ])
        .await;

    let guest = kiln
        .invited_guest(&app.project, "client@client.test", &[])
        .await;
    guest
        .enter(&app.site)
        .await
        .request(Method::POST, "/_auth/sign-out")
        .send()
        .await
        .unwrap();
    let claim = owner
        .enter(&app.site)
        .await
        .create("claims", json!({"amount": 1}))
        .await;
    let claims = app.path("/data/site/claims");
    owner
        .patch(&format!("{claims}/{claim}"), json!({"amount": 2}))
        .await;
    owner
        .patch(
            &format!("{claims}/{claim}"),
            json!({"amount": 3, "_version": 1}),
        )
        .await;
    owner.get(&format!("{claims}/export")).await;
    owner.delete(&claims).await;
    owner.delete(&app.path("/site")).await;
    owner.post(&app.path("/site/rollback"), json!({})).await;
    owner.delete(&app.path("")).await;
    let entries = trail
        .gained(&[
            "owner person.changed",
            "owner guest.invited",
            "client guest.joined",
            "client guest.signed_in",
            "client guest.signed_out",
            "owner data.changed",
            "owner data.exported",
            "owner data.emptied",
            "owner site.unpublished",
            "owner site.rolled_back",
            "owner project.deleted",
        ])
        .await;
    for entry in entries {
        assert_eq!(
            (text(&entry["subject"]), text(&entry["subjectName"])),
            (&*app.project, "Claims")
        );
    }

    let import = owner.api(Method::POST, "/projects/import");
    send_json(import.body(zipped([("index.html", "<h1>Hi</h1>")]))).await;
    trail.gained(&["owner project.imported"]).await;
}

#[tokio::test]
async fn a_fork_is_recorded_with_the_project_that_it_came_from() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln.publish_app("Claims", "chosen", json!({})).await;

    let (_, fork) = kiln.post(&app.path("/versions/1/fork"), json!({})).await;

    let entries = kiln.admin().await.audit("action=project.forked").await;
    assert_eq!(entries.len(), 1);
    assert_eq!(entries[0]["subject"], fork["project"]["id"]);
    assert_eq!(entries[0]["details"]["from"], app.project);
}

#[tokio::test]
async fn sign_ins_rights_keys_and_budgets_are_recorded_without_their_secrets() {
    let kiln = Kiln::start([Reply::text("OK")]).await;
    let mut trail = trail(&kiln).await;
    let admin = trail.admin.clone();
    let user = "/users/dev@example.com";

    let (_, invitation) = admin
        .post("/invitations", json!({"email": "dev@example.com"}))
        .await;
    let dev = kiln
        .session(kiln.joining(text(&invitation["url"]), PASSWORD))
        .await;
    send_json(kiln.signing_in("dev@example.com", "a wrong password")).await;
    let (_, token) = dev.post("/tokens", json!({"name": "CI"})).await;
    dev.delete(&format!("/tokens/{}", text(&token["id"]))).await;
    let (_, key) = dev
        .post("/keys", json!({"model": "tags", "apiKey": "made-up-key"}))
        .await;
    dev.delete(&format!("/keys/{}", text(&key["id"]))).await;
    dev.delete("/session").await;
    let entries = trail
        .gained(&[
            "admin invitation.created",
            "dev member.created",
            "dev session.started",
            "- session.refused",
            "dev token.created",
            "dev token.revoked",
            "dev key.saved",
            "dev key.removed",
            "dev session.ended",
        ])
        .await;
    assert_eq!(entries[3]["details"]["address"], "127.0.0.1");
    assert!(
        entries
            .iter()
            .all(|entry| entry["subject"] == "dev@example.com")
    );

    admin.post("/groups", json!({"name": "hr"})).await;
    admin
        .put("/groups/hr/members/dev@example.com", json!({}))
        .await;
    admin.patch("/groups/hr", json!({"name": "people"})).await;
    admin.delete("/groups/people/members/dev@example.com").await;
    admin.delete("/groups/people").await;
    admin.patch(user, json!({"admin": true})).await;
    admin
        .patch(&format!("{user}/credits"), json!({"monthlyBudgetUsd": 5}))
        .await;
    admin
        .post(&format!("{user}/credits"), json!({"usd": 1}))
        .await;
    admin
        .post(&format!("{user}/credits"), json!({"usd": -2}))
        .await;
    let (_, webhook) = admin
        .post(
            "/webhooks",
            json!({"url": "http://127.0.0.1:9/made-up-key"}),
        )
        .await;
    admin
        .delete(&format!("/webhooks/{}", text(&webhook["id"])))
        .await;
    admin.post(&format!("{user}/reset"), json!({})).await;
    kiln.member("ops@example.com").await;
    trail
        .gained(&[
            "admin group.created",
            "admin group.member_added",
            "admin group.renamed",
            "admin group.member_removed",
            "admin group.deleted",
            "admin member.changed",
            "admin budget.changed",
            "admin budget.credits_granted",
            "admin webhook.added",
            "admin webhook.removed",
            "admin member.password_reset",
            "operator member.created",
            "operator token.created",
        ])
        .await;

    let all = json!(admin.audit("").await).to_string();
    for secret in [
        "a wrong",
        "made-up",
        text(&token["token"]),
        secret(text(&invitation["url"])),
    ] {
        assert!(!all.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn the_trail_is_filtered_and_exported_as_csv_in_which_no_text_is_a_formula() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    kiln.post("/projects", json!({"name": "=SUM(1,\"2\")"}))
        .await;
    for number in 0..60 {
        admin
            .post("/groups", json!({"name": format!("g_{number}")}))
            .await;
    }
    let created = admin.audit("action=project.created").await[0]["at"]
        .as_i64()
        .unwrap();

    for (query, count) in [
        ("action=group".to_owned(), 60),
        ("action=grou".to_owned(), 0),
        ("actor=OWNER".to_owned(), 1),
        ("subject=sum(".to_owned(), 1),
        ("subject=g_5&actor=admin".to_owned(), 11),
        ("subject=%25".to_owned(), 0),
        (format!("action=project&since={created}"), 1),
        (format!("action=project&since={}", created + 1), 0),
        (format!("action=project&until={created}"), 0),
        (format!("action=project&until={}", created + 1), 1),
        (format!("action=project&since=-5&until={}", i64::MAX), 1),
        (format!("since={}", i64::MAX), 0),
    ] {
        assert_eq!(admin.audit(&query).await.len(), count, "{query}");
    }

    let export = async |query| {
        let response = admin
            .api(Method::GET, &format!("/audit/export?{query}"))
            .send()
            .await;
        response.unwrap().text().await.unwrap()
    };
    assert_has(
        &export("actor=owner").await,
        ",\"\u{200b}=SUM(1,\"\"2\"\")\",",
    );
    assert_eq!(export("action=group").await.lines().count(), 61);
    assert_eq!(admin.audit("action=audit.exported").await.len(), 2);
}
