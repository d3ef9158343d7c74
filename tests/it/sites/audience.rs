//! Who may open an app, and what keeps one app's visitors and data from another.

use futures_util::future::join_all;
use reqwest::Method;

use super::handoff::get;
use crate::support::*;

/// Requests a path as a browser does when it opens a page.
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

#[tokio::test]
async fn no_app_reads_anothers_data_or_signs_in_as_its_visitor_elsewhere() {
    let kiln = Kiln::without_browser("", []).await;
    let (first, own_app) = kiln.project_with_rules(json!({})).await;
    let (second, other_app) = kiln.project_with_rules(json!({"tasks": "anyone"})).await;
    let site = kiln.site(&first, "shared-name").await;
    let visitor = kiln.owner().enter(&own_app).await;
    let id = visitor.create("tasks", json!({"secret": true})).await;

    let elsewhere = kiln.owner().enter(&other_app).await;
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

    let in_other_project = format!("/projects/{second}/data/preview/tasks/{id}");
    assert_eq!(kiln.owner().get(&in_other_project).await.0, 404);

    for (name, value) in [
        ("origin", &*other_app),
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

    let response = visitor
        .request(Method::GET, "/_data/tasks")
        .header("origin", &other_app)
        .send()
        .await
        .unwrap();
    assert!(
        !response
            .headers()
            .contains_key("access-control-allow-origin")
    );
    assert_eq!(
        response.headers()["cross-origin-resource-policy"],
        "same-origin"
    );

    // Neither a pass nor a ticket holds anywhere else, and the product's credentials are nothing to
    // an app.
    for other in [&other_app, &site] {
        let (requester, ticket) = kiln.owner().ticket(&own_app).await;
        assert_eq!(visitor.at(other).email().await, Value::Null);
        assert_eq!(get(&requester.at(other), &ticket).await.status(), 403);
    }

    let pass = visitor.cookie.split_once('=').unwrap().1;
    for (name, value) in [
        ("authorization", format!("Bearer {pass}")),
        ("cookie", format!("appkiln={pass}; {}", visitor.cookie)),
    ] {
        let request = kiln.bare(Method::GET, "/projects").header(name, value);
        assert_eq!(refusal(request).await.0, 401);
    }

    let request = kiln.stranger(&own_app).request(Method::GET, "/_data/tasks");
    assert_eq!(refusal(request.bearer_auth(&kiln.token)).await.0, 401);

    let before = kiln.owner().enter(&site).await;
    kiln.owner()
        .patch(
            &format!("/projects/{first}/site"),
            json!({"name": "renamed"}),
        )
        .await;
    assert_eq!(kiln.site(&second, "shared-name").await, site);
    assert_eq!(before.email().await, Value::Null);

    // Whoever had the name next would be trusted in its place, and would get what browsers keep for
    // it.
    let other = kiln.member("other@example.com").await;
    let claim_name = async |person: &Person, name: &str| {
        let route = format!("/projects/{}/site", person.project().await);
        person.patch(&route, json!({"name": name})).await.0
    };

    for project in [first, second] {
        kiln.owner().delete(&format!("/projects/{project}")).await;
    }

    assert_eq!(
        other.get("/site-name?name=shared-name").await.1["available"],
        false
    );
    assert_eq!(claim_name(&other, "renamed").await, 409);
    assert_eq!(claim_name(&other, "shared-name").await, 409);
    assert_eq!(claim_name(&kiln.owner(), "shared-name").await, 200);
}

#[tokio::test]
async fn a_cdn_keeps_nothing_private() {
    let kiln = Kiln::without_browser("", [Reply::text(app("", "<h1>Ours</h1>"))]).await;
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
            let response = get(&member, path).await;
            let cache_control = response.headers()["cache-control"].to_str().unwrap();
            assert_ne!(response.status(), 401, "{path}");
            assert!(cache_control.starts_with("private"), "{path}");

            let stranger = kiln.stranger(app).through(&cdn.address);
            assert_eq!(get(&stranger, path).await.status(), 401, "{path}");
        }
    }
}

#[tokio::test]
async fn the_administrators_policy_closes_what_was_public_and_keeps_it_so() {
    let mut kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln.project_with_rules(json!({})).await;
    let site = kiln.site(&project, "was-public").await;
    kiln.replace(&[
        ("APPKILN_ACCESS__PUBLIC_SITES", "false"),
        ("APPKILN_CHECKS__BROWSER", "false"),
    ])
    .await;
    assert_eq!(get(&kiln.stranger(&site), "/").await.status(), 401);

    let now = kiln.get(&format!("/projects/{project}/audience")).await;
    assert_eq!([&now["preview"], &now["site"]], ["public", "members"]);
    assert_eq!(now["siteChoices"], json!(["project", "chosen", "members"]));

    for arguments in ["access ID --site public", "publish ID --audience public"] {
        let command = format!("projects {}", arguments.replace("ID", &project));
        assert_has(&kiln.cli(&command).await.stderr, "access.public_sites");
    }

    kiln.publish(&project, json!({}))
        .await
        .ended("succeeded", "published");
}

#[tokio::test]
async fn in_path_mode_data_and_members_only_apps_are_refused_with_the_reason() {
    let apps = format!("http://{}", free_address());
    let kiln = Kiln::without_browser(&format!("[preview]\norigin = '{apps}'"), [page("One")]).await;
    let (project, preview) = kiln.project_with_rules(json!({"tasks": "anyone"})).await;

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

    for arguments in [
        "projects access ID --preview members",
        "projects publish ID",
        "data list ID",
    ] {
        assert_has(
            &kiln.cli(&arguments.replace("ID", &project)).await.stderr,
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
