//! Who may open an app, and the handoff.

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

async fn get(visitor: &Visitor, path: &str) -> reqwest::Response {
    visitor.request(Method::GET, path).send().await.unwrap()
}

async fn open(visitor: &Visitor, path: &str) -> reqwest::Response {
    visitor
        .request(Method::GET, path)
        .header("accept", "text/html")
        .send()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_preview_follows_its_project_and_a_site_is_for_members_until_the_owner_says_otherwise() {
    let kiln = Kiln::start([page("Ours")]).await;
    let project = kiln.project("vanilla").await;
    let member = kiln.member("other@example.com").await;
    let preview = kiln.ask(&project).await.preview().to_owned();
    let published = kiln.cli(&format!("projects publish {project}")).await.ok();
    assert_has(&published.stderr, "Only members");

    let version = kiln.get(&format!("/projects/{project}/versions/1")).await;
    let apps = [
        &preview,
        text(&version["previewUrl"]),
        published.stdout.trim(),
    ];
    let statuses = async |path| {
        join_all(apps.map(async |app| open(&kiln.stranger(app), path).await.status())).await
    };
    assert_eq!(statuses("/").await, [303, 303, 303]);

    let changed = kiln
        .cli(&format!(
            "projects access {project} --preview members --site public --json"
        ))
        .await
        .json();
    assert_eq!(
        [&changed["preview"], &changed["site"]],
        ["members", "public"]
    );
    assert_eq!(statuses("/").await, [303, 303, 200]);

    for path in [
        "/",
        "/script.js",
        "/__appkiln/bridge.js",
        "/_data/tasks",
        "/_auth/visitor",
    ] {
        assert_eq!(
            get(&kiln.stranger(&preview), path).await.status(),
            401,
            "{path}"
        );
    }

    let visitor = member.enter(&preview).await;
    assert_has(&open(&visitor, "/").await.text().await.unwrap(), "Ours");
    assert_eq!(
        [visitor.email().await, kiln.stranger(apps[2]).email().await],
        [json!("other@example.com"), Value::Null]
    );

    // A publication that fails opens nothing.
    kiln.cli(&format!("projects access {project} --site members"))
        .await
        .ok();
    kiln.save(
        &project,
        "index.html",
        "<h1>Two</h1><script>missing()</script>",
    )
    .await;

    kiln.publish(&project, json!({"audience": "public"}))
        .await
        .ended("failed", "checks_failed");
    assert_eq!(statuses("/").await, [303, 303, 303]);
}

async fn a_ticket_works_once_in_the_browser_that_asked_and_a_pass_ends_with_its_sign_in(
    settings: &str,
) {
    let kiln = Kiln::with(settings, []).await;
    let (_, app) = kiln.ruled(json!({})).await;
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

    let (asker, path) = member.ticket(&app).await;
    let (other, _) = kiln.owner().ticket(&app).await;
    let ticket = path.split(['=', '&']).nth(1).unwrap();
    assert_eq!(
        Visitor {
            cookie: format!("appkiln-pass={ticket}"),
            ..asker.clone()
        }
        .email()
        .await,
        Value::Null
    );

    for wrong in [kiln.stranger(&app), other] {
        let (asker, path) = member.ticket(&app).await;
        assert_eq!(
            [
                get(&wrong, &path).await.status(),
                get(&asker, &path).await.status()
            ],
            [403, 403]
        );
    }

    let mut tries = join_all((0..8).map(|_| get(&asker, &path))).await;
    tries.retain(|response| response.status() != 403);
    assert_eq!(tries.len(), 1);
    assert_has(
        tries[0].headers()["set-cookie"].to_str().unwrap(),
        "HttpOnly",
    );

    let visitor = Visitor {
        cookie: cookie_of(&tries[0]),
        ..asker
    };
    assert_eq!(visitor.email().await, "new@example.com");

    let stream = visitor.follow("tasks").await;
    member.delete("/session").await;
    assert_eq!(
        (visitor.email().await, stream.rest().await),
        (Value::Null, vec![])
    );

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
async fn no_app_reads_anothers_data_or_signs_in_as_its_visitor_elsewhere() {
    let kiln = Kiln::start([]).await;
    let (first, ours) = kiln.ruled(json!({})).await;
    let (second, theirs) = kiln.ruled(json!({"tasks": "anyone"})).await;
    let site = kiln.site(&first, "shared-name").await;
    let visitor = kiln.owner().enter(&ours).await;
    let id = visitor.create("tasks", json!({"secret": true})).await;

    let elsewhere = kiln.owner().enter(&theirs).await;
    assert_eq!(
        elsewhere
            .list("tasks", &[("where", r#"{"secret":true}"#)], "id")
            .await,
        json!([])
    );

    for method in ["GET", "PATCH", "DELETE"] {
        assert_eq!(
            elsewhere.status(&format!("{method} tasks/{id}")).await,
            404,
            "{method}"
        );
    }
    assert_eq!(
        kiln.owner()
            .get(&format!("/projects/{second}/data/preview/tasks/{id}"))
            .await
            .0,
        404
    );

    for (name, value) in [
        ("origin", &*theirs),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
    ] {
        let forged = visitor
            .request(Method::POST, "/_data/tasks")
            .header(name, value)
            .body("{}");
        assert_eq!(
            refusal(forged).await,
            (403, "wrong_origin".into()),
            "{name}"
        );
    }

    let read = visitor
        .request(Method::GET, "/_data/tasks")
        .header("origin", &theirs)
        .send()
        .await
        .unwrap();
    assert!(!read.headers().contains_key("access-control-allow-origin"));
    assert_eq!(
        read.headers()["cross-origin-resource-policy"],
        "same-origin"
    );

    // Neither a pass nor a ticket holds anywhere else, and the product's credentials are nothing to an app.
    for other in [&theirs, &site] {
        let (asker, ticket) = kiln.owner().ticket(&ours).await;
        assert_eq!(visitor.at(other).email().await, Value::Null);
        assert_eq!(get(&asker.at(other), &ticket).await.status(), 403);
    }

    let pass = visitor.cookie.split_once('=').unwrap().1;
    for (name, value) in [
        ("authorization", format!("Bearer {pass}")),
        ("cookie", format!("appkiln={pass}; {}", visitor.cookie)),
    ] {
        assert_eq!(
            refusal(kiln.bare(Method::GET, "/projects").header(name, value))
                .await
                .0,
            401
        );
    }
    assert_eq!(
        refusal(
            kiln.stranger(&ours)
                .request(Method::GET, "/_data/tasks")
                .bearer_auth(&kiln.token)
        )
        .await
        .0,
        401
    );

    let before = kiln.owner().enter(&site).await;
    kiln.owner()
        .patch(
            &format!("/projects/{first}/site"),
            json!({"name": "renamed"}),
        )
        .await;
    assert_eq!(kiln.site(&second, "shared-name").await, site);
    assert_eq!(before.email().await, Value::Null);

    // Whoever had the name next would be trusted in its place, and would get what browsers keep for it.
    let other = kiln.member("other@example.com").await;
    let naming = async |who: &Person, name: &str| {
        who.patch(
            &format!("/projects/{}/site", who.project().await),
            json!({"name": name}),
        )
        .await
        .0
    };

    for project in [first, second] {
        kiln.owner().delete(&format!("/projects/{project}")).await;
    }
    assert_eq!(
        other.get("/site-name?name=shared-name").await.1["available"],
        false
    );
    assert_eq!(
        [
            naming(&other, "renamed").await,
            naming(&other, "shared-name").await,
            naming(&kiln.owner(), "shared-name").await
        ],
        [409, 409, 200]
    );
}

#[tokio::test]
async fn a_handoff_leads_only_to_an_app_and_only_a_member_gets_one() {
    let kiln = Kiln::start([]).await;
    let (project, app) = kiln.ruled(json!({})).await;
    let hand_off = async |who: &Person, url: &str, again: bool| {
        let query = [
            ("url", url),
            ("state", &"0".repeat(64)),
            ("again", &again.to_string()),
        ];
        who.api(Method::GET, "/handoff")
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
            hand_off(&kiln.holder(token), &app, false).await.status(),
            403
        );
    }
    assert!(location(&hand_off(&kiln.holder("none"), &app, false).await).starts_with("/open?url="));
    assert_eq!(
        hand_off(&kiln.holder("none"), &app, true).await.status(),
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

    let sent = get(
        &kiln.stranger(&app),
        "/_auth/sign-in?via=http://example.test",
    )
    .await;
    assert!(location(&sent).starts_with("http://localhost:"));
}

#[tokio::test]
async fn a_cdn_keeps_nothing_private() {
    let kiln = Kiln::start([Reply::text(app("", "<h1>Ours</h1>"))]).await;
    let project = kiln.project("vite-react").await;
    let cdn = Nginx::caching(&kiln.address).await;
    let preview = kiln.ask(&project).await.preview().to_owned();
    let site = kiln
        .publish(&project, json!({}))
        .await
        .each("site", "siteUrl")[0]
        .to_owned();
    let page = open(&kiln.owner().enter(&site).await, "/")
        .await
        .text()
        .await
        .unwrap();
    let asset = page
        .split('"')
        .find(|part| part.starts_with("/assets/"))
        .unwrap();

    for (app, paths) in [
        (&site, &["/", asset, "/missing.js", "/_auth/visitor"][..]),
        (&preview, &["/_data/tasks", "/_data/tasks/none"]),
    ] {
        let member = kiln.owner().enter(app).await.through(&cdn.address);
        for path in paths {
            let answer = get(&member, path).await;
            assert!(
                answer.status() != 401
                    && answer.headers()["cache-control"]
                        .to_str()
                        .unwrap()
                        .starts_with("private"),
                "{path}"
            );
            assert_eq!(
                get(&kiln.stranger(app).through(&cdn.address), path)
                    .await
                    .status(),
                401,
                "{path}"
            );
        }
    }
}

#[tokio::test]
async fn the_administrators_policy_closes_what_was_public_and_keeps_it_so() {
    let mut kiln = Kiln::start([]).await;
    let (project, _) = kiln.ruled(json!({})).await;
    let site = kiln.site(&project, "was-public").await;
    kiln.replace(&[("APPKILN_ACCESS__PUBLIC_SITES", "false")])
        .await;
    assert_eq!(get(&kiln.stranger(&site), "/").await.status(), 401);

    let now = kiln.get(&format!("/projects/{project}/audience")).await;
    assert_eq!([&now["preview"], &now["site"]], ["public", "members"]);
    assert_eq!(now["siteChoices"], json!(["project", "members"]));

    for words in ["access ID --site public", "publish ID --audience public"] {
        assert_has(
            &kiln
                .cli(&format!("projects {}", words.replace("ID", &project)))
                .await
                .stderr,
            "access.public_sites",
        );
    }

    kiln.publish(&project, json!({}))
        .await
        .ended("succeeded", "published");
}

#[tokio::test]
async fn in_path_mode_data_and_members_only_apps_are_refused_with_the_reason() {
    let apps = format!("http://{}", free_address());
    let kiln = Kiln::with(&format!("[preview]\norigin = '{apps}'"), [page("One")]).await;
    let (project, preview) = kiln.ruled(json!({"tasks": "anyone"})).await;

    for url in [
        format!("{apps}/_data/tasks"),
        format!("{preview}_data/tasks"),
        format!("{apps}/_auth/sign-in"),
    ] {
        assert_eq!(
            refusal(kiln.http.post(url).body("{}")).await,
            (403, "path_mode".into())
        );
    }

    for words in [
        "projects access ID --preview members",
        "projects publish ID",
        "data list ID",
    ] {
        assert_has(
            &kiln.cli(&words.replace("ID", &project)).await.stderr,
            "share one origin",
        );
    }

    kiln.ask(&project).await;
    assert!(!kiln.model.sent(0).contains("# Shared data"));

    kiln.home.configure(&format!(
        "[preview]\norigin = '{apps}'\n[access]\npublic_sites = false"
    ));
    assert_has(&kiln.home.run(&["serve"]).await.stderr, "members only");
}
