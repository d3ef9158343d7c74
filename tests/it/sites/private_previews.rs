//! A preview is for those who may see its project, until its owner opens it.

use reqwest::Method;

use crate::support::*;

/// Returns the status that a visitor gets for the app's front page.
async fn status(visitor: &Visitor) -> u16 {
    let response = visitor.request(Method::GET, "/").send().await.unwrap();

    response.status().as_u16()
}

/// Starts signing in to `app`, and returns the response of the product's half of the handoff.
async fn handoff(person: &Person<'_>, app: &str) -> reqwest::Response {
    let sign_in = person
        .kiln
        .stranger(app)
        .request(Method::GET, "/_auth/sign-in");
    let url = location(&sign_in.send().await.unwrap());
    let (_, route) = url.split_once("/api/v1").unwrap();

    person.api(Method::GET, route).send().await.unwrap()
}

#[tokio::test]
async fn a_preview_and_its_versions_open_only_while_the_project_does() {
    let kiln = Kiln::without_browser("", [page("Private")]).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let colleague = kiln.member("colleague@example.com").await;
    let project = owner.project().await;
    let base = format!("/projects/{project}");

    let preview = kiln.ask(&project).await.preview().to_owned();
    let version = text(&kiln.get(&format!("{base}/versions/1")).await["previewUrl"]).to_owned();
    assert_eq!(
        kiln.get(&format!("{base}/audience")).await["preview"],
        "project"
    );

    for app in [&preview, &version] {
        assert_eq!(status(&kiln.stranger(app)).await, 401);
        assert_eq!(status(&owner.enter(app).await).await, 200);
        assert_eq!(handoff(&colleague, app).await.status(), 403);
        assert_eq!(handoff(&admin, app).await.status(), 403);

        owner.patch(&base, json!({"visibility": "view"})).await;
        let link = owner.post(&format!("{base}/shares"), json!({})).await.1;
        let member = colleague.enter(app).await;
        let outsider = kiln.with_token(secret(text(&link["url"]))).enter(app).await;
        assert_eq!([status(&member).await, status(&outsider).await], [200, 200]);

        // A link's holder is a stranger to the data, and does not pass as whoever made the link.
        assert_eq!(outsider.email().await, Value::Null);
        assert_eq!(outsider.status("GET notes").await, 401);

        owner.patch(&base, json!({"visibility": "private"})).await;
        assert_eq!([status(&member).await, status(&outsider).await], [401, 200]);

        owner
            .delete(&format!("/shares/{}", text(&link["id"])))
            .await;
        assert_eq!(status(&outsider).await, 401);
    }

    owner.patch(&base, json!({"visibility": "view"})).await;
    let member = colleague.enter(&preview).await;
    admin
        .patch("/users/colleague@example.com", json!({"disabled": true}))
        .await;
    assert_eq!(status(&member).await, 401);
}

#[tokio::test]
async fn a_link_to_a_run_or_to_another_project_opens_no_preview_and_none_opens_a_members_app() {
    let kiln = Kiln::without_browser("", [page("Private")]).await;
    let owner = kiln.owner();
    let project = owner.project().await;
    let other = owner.project().await;

    let preview = kiln.ask(&project).await.preview().to_owned();
    let run = text(&kiln.get("/runs").await["items"][0]["id"]).to_owned();
    let holder = async |subject: String| {
        let (_, link) = owner.post(&format!("{subject}/shares"), json!({})).await;
        kiln.with_token(secret(text(&link["url"])))
    };

    for subject in [format!("/runs/{run}"), format!("/projects/{other}")] {
        assert_eq!(
            handoff(&holder(subject).await, &preview).await.status(),
            403
        );
    }

    let guest = holder(format!("/projects/{project}")).await;
    let inside = guest.enter(&preview).await;
    owner
        .patch(
            &format!("/projects/{project}/audience"),
            json!({"preview": "members"}),
        )
        .await;
    assert_eq!(status(&inside).await, 401);
    assert_eq!(handoff(&guest, &preview).await.status().as_u16(), 403);
}

/// Returns the `Cookie` header that a browser sends after it was given these cookies, in this
/// order. A later cookie replaces an earlier one of the same name.
fn cookie_header(cookies: &[String]) -> String {
    let name = |cookie: &str| cookie.split('=').next().unwrap().to_owned();

    let mut kept: Vec<&str> = Vec::new();
    for cookie in cookies {
        kept.retain(|earlier| name(earlier) != name(cookie));
        kept.push(cookie);
    }

    kept.join("; ")
}

#[tokio::test]
async fn tabs_that_open_a_preview_at_the_same_moment_all_get_in() {
    let kiln = Kiln::without_browser("", [page("Private")]).await;
    let owner = kiln.owner();

    let preview = kiln.ask(&owner.project().await).await.preview().to_owned();

    let tabs = [
        owner.ticket(&preview).await,
        owner.ticket(&preview).await,
        owner.ticket(&preview).await,
    ];
    let cookie = cookie_header(&tabs.each_ref().map(|(tab, _)| tab.cookie.clone()));
    let browser = Visitor {
        cookie,
        ..kiln.stranger(&preview)
    };

    for (_, path) in &tabs {
        let response = browser.request(Method::GET, path).send().await.unwrap();
        assert_eq!(response.status(), 303);
    }
}

#[tokio::test]
async fn one_browser_opens_the_previews_of_several_share_links_and_keeps_twenty() {
    let kiln = Kiln::without_browser("", [page("One"), page("Two")]).await;
    let owner = kiln.owner();

    let open_link = async |project: &str, jar: &[String]| {
        let link = owner
            .post(&format!("/projects/{project}/shares"), json!({}))
            .await
            .1;
        let request = kiln
            .with_token(secret(text(&link["url"])))
            .api(Method::GET, "/session");
        request
            .header("cookie", cookie_header(jar))
            .send()
            .await
            .unwrap()
    };

    let projects = [owner.project().await, owner.project().await];
    let mut jar = Vec::new();

    for project in &projects {
        jar.push(cookie_of(&open_link(project, &jar).await));
    }

    for project in &projects {
        let preview = kiln.ask(project).await.preview().to_owned();
        let page = kiln
            .stranger(&preview)
            .request(Method::GET, "/")
            .header("accept", "text/html");
        let handoff = location(&page.send().await.unwrap());
        let back = http()
            .get(handoff)
            .header("cookie", cookie_header(&jar))
            .send()
            .await
            .unwrap();
        assert_has(&location(&back), &format!("{preview}/_auth/enter?"));
    }

    while jar.len() < 20 {
        jar.push(cookie_of(&open_link(&projects[1], &jar).await));
    }

    let one_more = open_link(&projects[1], &jar).await;
    let ended: Vec<_> = one_more
        .headers()
        .get_all("set-cookie")
        .iter()
        .skip(1)
        .collect();
    assert_eq!(ended.len(), 1);
    assert_has(
        ended[0].to_str().unwrap(),
        &format!("{}=; ", jar[0].split('=').next().unwrap()),
    );
}

#[tokio::test]
async fn a_fork_is_closed_whatever_its_original_is() {
    let kiln = Kiln::without_browser("", [page("Original")]).await;
    let project = kiln.public_project("vanilla").await;

    kiln.ask(&project).await.preview();

    let fork = kiln
        .post(&format!("/projects/{project}/versions/1/fork"), json!({}))
        .await
        .1;
    let log = kiln.follow(text(&fork["run"]["id"])).await.log().await;
    assert_eq!(status(&kiln.stranger(log.preview())).await, 401);
}

#[tokio::test]
async fn build_prints_a_link_that_lets_one_browser_in_and_ends_with_its_token() {
    let kiln = Kiln::start([page("Hello")]).await;
    let link = kiln
        .cli("build --template vanilla hello")
        .await
        .ok()
        .stdout
        .trim()
        .to_owned();

    let project = kiln.get("/projects").await["items"][0].clone();
    let preview = text(&project["previewUrl"]);
    assert!(
        link.starts_with(&format!("{preview}/_auth/link?")),
        "{link}"
    );

    assert_has(&render(&link).await, "<h1>Hello</h1>");

    let again = kiln
        .stranger(preview)
        .request(Method::GET, &link[preview.len()..])
        .send()
        .await
        .unwrap();
    assert_eq!(location(&again).as_str(), "/");
    assert_eq!(again.headers().get("set-cookie"), None);

    let link = kiln
        .cli(&format!("projects open {}", text(&project["id"])))
        .await
        .ok()
        .stdout;
    let entered = kiln
        .stranger(preview)
        .request(Method::GET, &link.trim()[preview.len()..])
        .send()
        .await
        .unwrap();

    let visitor = Visitor {
        cookie: cookie_of(&entered),
        ..kiln.stranger(preview)
    };
    assert_eq!(visitor.email().await, "owner@example.com");

    let token = kiln.get("/tokens").await["items"][0]["id"].clone();
    kiln.owner()
        .delete(&format!("/tokens/{}", text(&token)))
        .await;
    assert_eq!(status(&visitor).await, 401);
}

#[tokio::test]
async fn in_path_mode_the_addresses_change_whenever_someone_loses_their_right() {
    let apps = format!("http://{}", free_address());
    let reply = file(
        "index.html",
        "<!doctype html><h1></h1><script src=\"/script.js\"></script>",
    ) + &file(
        "script.js",
        "document.querySelector('h1').textContent = 'Private'",
    );

    let kiln = Kiln::with(
        &format!("[preview]\norigin = '{apps}'"),
        [Reply::text(reply)],
    )
    .await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    kiln.member("colleague@example.com").await;
    let project = owner.project().await;
    let base = format!("/projects/{project}");

    kiln.ask(&project).await.preview();

    let addresses = async || {
        let subjects = [
            kiln.get(&base).await,
            kiln.get(&format!("{base}/versions/1")).await,
        ];
        subjects.map(|subject| text(&subject["previewUrl"]).to_owned())
    };

    let status = async |url: &str| http().get(url).send().await.unwrap().status().as_u16();
    let mut known = addresses().await;
    let mut must_have_changed = async |after: &str| {
        let now = addresses().await;
        for (old, new) in known.iter().zip(&now) {
            assert_eq!(
                [status(old).await, status(new).await],
                [404, 200],
                "after {after}"
            );
        }

        known = now;
    };

    let link = owner.post(&format!("{base}/shares"), json!({})).await.1;
    owner
        .delete(&format!("/shares/{}", text(&link["id"])))
        .await;
    must_have_changed("a revoked link").await;

    owner.patch(&base, json!({"visibility": "view"})).await;
    admin
        .patch("/users/colleague@example.com", json!({"disabled": true}))
        .await;
    must_have_changed("a disabled member").await;

    owner.patch(&base, json!({"visibility": "private"})).await;
    must_have_changed("closing the project").await;

    kiln.open_preview(&project).await;
    let public = addresses().await;
    owner
        .patch(&format!("{base}/audience"), json!({"preview": "project"}))
        .await;
    must_have_changed("closing the preview").await;
    assert_eq!(
        [status(&public[0]).await, status(&public[1]).await],
        [404, 404]
    );

    // The build was made for the first address.
    assert_has(&render(&known[0]).await, "<h1>Private</h1>");
}
