//! Every route of the API in the OpenAPI document, as everyone who should not have it. A new route is strict until it is listed here.

use reqwest::Method;

use crate::support::*;

const OPEN: [&str; 10] = [
    "GET /openapi.json",
    "GET /handoff",
    "GET /domains/ask",
    "GET /session",
    "POST /session",
    "POST /setup",
    "POST /join",
    "POST /join/check",
    "GET /auth/github",
    "GET /auth/github/callback",
];

/// They name nothing of anyone's, and answer with what is the caller's own or everybody's.
const OWN: [&str; 28] = [
    "POST /projects/import",
    "GET /site-name",
    "GET /git/credentials",
    "POST /git/credentials",
    "GET /git/repositories",
    "POST /git/branches",
    "POST /git/oauth",
    "GET /projects",
    "POST /projects",
    "GET /runs",
    "POST /runs",
    "GET /live",
    "GET /example",
    "GET /models",
    "GET /providers",
    "GET /quota",
    "GET /credits",
    "GET /credits/ledger",
    "GET /usage",
    "GET /usage.csv",
    "GET /builders",
    "GET /tokens",
    "POST /tokens",
    "GET /keys",
    "POST /keys",
    "POST /enhance",
    "POST /account/password",
    "DELETE /session",
];

const ADMINISTRATORS: [&str; 7] = [
    "/reserved-names",
    "/operations",
    "/webhooks",
    "/users",
    "/invitations",
    "/models",
    "/providers/models",
];

#[tokio::test]
async fn every_route_refuses_nobody_hides_what_is_anothers_and_lets_a_viewer_only_read() {
    let kiln = Kiln::start([page("Private"), Reply::text("OK")]).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let member = kiln.member("other@example.com").await;
    let project = owner.project().await;
    let log = kiln
        .ask_with(&project, json!({"content": "Go", "images": [PNG]}))
        .await;
    let link = owner
        .post(&format!("/projects/{project}/shares"), json!({}))
        .await
        .1;
    let token = owner
        .post("/tokens", json!({"name": "CI", "scope": "mirror"}))
        .await
        .1;
    let visitor = owner.enter(log.preview()).await;
    let document = visitor.create("tasks", json!({})).await;
    let ids = [
        ("projects", json!(project)),
        ("builds", log.of("build")[0]["buildId"].clone()),
        ("runs", kiln.get("/runs").await["items"][0]["id"].clone()),
        ("shares", link["id"].clone()),
        ("tokens", token["id"].clone()),
        (
            "keys",
            owner
                .post("/keys", json!({"model": "tags", "apiKey": "made-up"}))
                .await
                .1["id"]
                .clone(),
        ),
        (
            "credentials",
            owner
                .post(
                    "/git/credentials",
                    json!({"url": "https://git.example.com", "token": "made-up"}),
                )
                .await
                .1["id"]
                .clone(),
        ),
        (
            "webhooks",
            admin
                .post("/webhooks", json!({"url": "http://127.0.0.1:9"}))
                .await
                .1["id"]
                .clone(),
        ),
        ("models", json!("tags")),
        ("users", json!("owner@example.com")),
        (
            "invitations",
            admin
                .post("/invitations", json!({"email": "new@example.com"}))
                .await
                .1["id"]
                .clone(),
        ),
    ];

    let elsewhere = member
        .post(
            &format!("/projects/{}/shares", member.project().await),
            json!({}),
        )
        .await
        .1;
    let [guest, stranger] = [&link, &elsewhere].map(|link| kiln.holder(secret(text(&link["url"]))));

    let mut routes = Vec::new();
    for (route, operations) in kiln.get("/openapi.json").await["paths"]
        .as_object()
        .unwrap()
    {
        let Some(route) = route.strip_prefix("/api/v1") else {
            continue;
        };

        let data = route
            .replace("{app}/{collection}", "preview/tasks")
            .replace("{app}", "site");
        let path = ids.iter().fold(
            data.replace("{document}", &document)
                .replace("{path}", "index.html")
                .replace("{number}", "1")
                .replace("{chat}", "any")
                .replace("{name}", "example.com"),
            |path, (kind, id)| {
                path.replace(&format!("{kind}/{{id}}"), &format!("{kind}/{}", text(id)))
            },
        );
        assert!(!path.contains('{'), "this test has no id for {route}");

        for (method, operation) in operations
            .as_object()
            .unwrap()
            .iter()
            .filter(|(name, _)| *name != "parameters")
        {
            let name = format!("{} {route}", method.to_uppercase());
            assert_eq!(
                operation["security"] == json!([{}]),
                OPEN.contains(&&*name),
                "{name} is open"
            );
            routes.extend((!OPEN.contains(&&*name)).then(|| (name, path.clone())));
        }
    }

    let status = async |who: &Person, (name, path): &(String, String)| {
        let method: Method = name.split(' ').next().unwrap().parse().unwrap();
        who.api(method, path)
            .body(r#"{"content":"x"}"#)
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };

    let is_read = |name: &str| {
        name.starts_with("GET") && !name.ends_with("/shares") && !name.contains("/data/")
    };

    // With no active run, there is no chat to resume.
    let read = |name: &str| if name.ends_with("/stream") { 204 } else { 200 };
    let of_project = |name: &str| {
        ["/projects/", "/runs/", "/builds/"]
            .iter()
            .any(|kind| name.contains(kind) && !OWN.contains(&name))
    };

    for route @ (name, path) in &routes {
        let nobody = kiln.bare(name.split(' ').next().unwrap().parse().unwrap(), path);
        assert_eq!(
            refusal(nobody).await,
            (401, "unauthorized".into()),
            "{name}"
        );

        // That one route takes a mirror token, and only finds fault with the body.
        let limited = if name == "POST /runs" { 400 } else { 403 };
        for (token, expected) in [
            ("kiln_wrong", 401),
            ("share_wrong", 401),
            (text(&token["token"]), limited),
        ] {
            assert_eq!(status(&kiln.holder(token), route).await, expected, "{name}");
        }

        let own = OWN.contains(&&**name);
        let restricted = ADMINISTRATORS.iter().any(|start| path.starts_with(start));

        if name == "GET /live" {
            continue;
        } else if !own && restricted {
            assert_eq!(status(&member, route).await, 403, "{name}");
        } else if !own {
            assert_eq!(
                [status(&member, route).await, status(&admin, route).await],
                [404, 404],
                "{name}"
            );
        }

        let expected = if of_project(name) && is_read(name) {
            [read(name), 404]
        } else {
            [403, 403]
        };
        assert_eq!(
            [status(&guest, route).await, status(&stranger, route).await],
            expected,
            "{name}"
        );

        if name.starts_with("GET") {
            assert_eq!(
                status(if restricted { &admin } else { &owner }, route).await,
                read(name),
                "{name}"
            );
        }
    }

    for list in [
        "/projects",
        "/runs",
        "/projects?shared=true",
        "/runs?shared=true",
        "/keys",
    ] {
        assert_eq!(
            admin.get(list).await.1,
            json!({"items": [], "next": null}),
            "{list}"
        );
    }
    assert_eq!(
        admin.get(&format!("/runs?projectId={project}")).await.0,
        404
    );

    owner
        .patch(
            &format!("/projects/{project}"),
            json!({"visibility": "view"}),
        )
        .await;
    for route @ (name, _) in routes.iter().filter(|(name, _)| of_project(name)) {
        // A fork changes nothing of the original, and a link opens only what the viewer may open anyway.
        let expected = if name.ends_with("/fork") {
            202
        } else if name.ends_with("/preview-link") {
            200
        } else if is_read(name) {
            read(name)
        } else {
            403
        };
        assert_eq!(status(&member, route).await, expected, "{name}");
    }

    owner
        .patch(
            &format!("/projects/{project}"),
            json!({"visibility": "edit"}),
        )
        .await;
    for route @ (name, _) in routes.iter().filter(|(name, _)| {
        name.contains("/data/") || name.starts_with("PATCH /projects/{id}/audience")
    }) {
        assert_eq!(status(&member, route).await, 403, "{name}");
    }
}
