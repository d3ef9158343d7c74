//! Calls every API route in the OpenAPI document as everyone who should not have it. A new route is
//! held to the strictest rules until it is listed here.

use reqwest::Method;

use crate::support::*;

/// Routes that need no credential.
const OPEN: [&str; 15] = [
    "GET /auth/oidc",
    "GET /auth/oidc/callback",
    "GET /guests/app",
    "POST /guests",
    "POST /password-reset",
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

/// Routes that name nothing of anyone's, and respond with what is the caller's own or everybody's.
const FOR_ANY_MEMBER: [&str; 34] = [
    "GET /apps",
    "GET /groups",
    "PATCH /account",
    "GET /sessions",
    "DELETE /sessions",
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
    "GET /prices",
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

/// The other routes whose paths start with one of these are for administrators.
const ADMIN_PREFIXES: [&str; 11] = [
    "/audit",
    "/groups",
    "/mail",
    "/reserved-names",
    "/operations",
    "/webhooks",
    "/users",
    "/invitations",
    "/models",
    "/providers/models",
    "/prices",
];

/// A route that needs a credential.
struct Route {
    /// The method and the path's template, as in `GET /projects/{id}`.
    name: String,
    method: Method,
    /// The path, with the ids of things that exist.
    path: String,
}

impl Route {
    async fn status_for(&self, person: &Person<'_>) -> u16 {
        let request = person.api(self.method.clone(), &self.path);
        let response = request.body(r#"{"content":"x"}"#).send().await.unwrap();
        response.status().as_u16()
    }

    async fn assert_status(&self, person: &Person<'_>, expected: u16) {
        assert_eq!(self.status_for(person).await, expected, "{}", self.name);
    }

    fn is_for_any_member(&self) -> bool {
        FOR_ANY_MEMBER.contains(&self.name.as_str())
    }

    fn has_admin_prefix(&self) -> bool {
        ADMIN_PREFIXES
            .iter()
            .any(|prefix| self.path.starts_with(prefix))
    }

    /// Returns whether the route names a project, or one of its runs or builds.
    fn is_about_project(&self) -> bool {
        let kinds = ["/projects/", "/runs/", "/builds/"];
        kinds.iter().any(|kind| self.name.contains(kind)) && !self.is_for_any_member()
    }

    /// Returns whether the right to view a project is enough for the route.
    fn is_for_viewers(&self) -> bool {
        self.method == Method::GET && !self.is_for_the_owner() && !self.name.ends_with("/view-as")
    }

    /// Returns whether the route is about the project's data, or about who else may have it.
    fn is_for_the_owner(&self) -> bool {
        let subjects = [
            "/shares",
            "/data/",
            "/collaborators",
            "/people",
            "/publish",
            "/domains",
        ];
        subjects.iter().any(|subject| self.name.contains(subject))
            || (self.method != Method::GET
                && (self.name.contains("/site") || self.name.ends_with("/audience")))
            || matches!(
                &*self.name,
                "DELETE /projects/{id}" | "DELETE /runs/{id}" | "PATCH /runs/{id}"
            )
    }

    fn successful_read_status(&self) -> u16 {
        // With no active run, there is no chat to resume.
        if self.name.ends_with("/stream") {
            204
        } else {
            200
        }
    }
}

/// One of each thing that a path can name, all private to the owner or to administrators.
struct Fixtures {
    project: String,
    /// The published site, which is for chosen people only.
    site: String,
    share_link: Value,
    mirror_token: Value,
    /// Each placeholder in a path's template, and what takes its place. The order matters.
    placeholders: Vec<(String, String)>,
}

impl Fixtures {
    async fn create(kiln: &Kiln, admin: &Person<'_>) -> Self {
        let owner = kiln.owner();
        let create = async |person: &Person<'_>, path: &str, body| person.post(path, body).await.1;

        let project = owner.project().await;
        let message =
            json!({"content": "Go", "images": [PNG], "files": [{"name": "a.txt", "data": "YQ=="}]});
        let log = kiln.ask_with(&project, message).await;
        let runs = kiln.get("/runs").await;
        let visitor = owner.enter(log.preview()).await;
        let rules = json!({"tasks": {"fields": {"photo": "file"}}});
        kiln.save(&project, "data.json", &rules.to_string()).await;
        let photo = visitor.upload("a.png", "A photo").await;
        let document = visitor.create("tasks", json!({"photo": photo})).await;

        let share_link = create(&owner, &format!("/projects/{project}/shares"), json!({})).await;
        let mirror_token =
            create(&owner, "/tokens", json!({"name": "CI", "scope": "mirror"})).await;
        let key = json!({"model": "tags", "apiKey": "made-up"});
        let key = create(&owner, "/keys", key).await;
        let credential = json!({"url": "https://git.example.com", "token": "made-up"});
        let credential = create(&owner, "/git/credentials", credential).await;
        let webhook = create(admin, "/webhooks", json!({"url": "http://127.0.0.1:9"})).await;
        let invitation = create(admin, "/invitations", json!({"email": "new@example.com"})).await;

        let publish = kiln.api(Method::POST, &format!("/projects/{project}/publish"));
        let published = kiln
            .finish(publish.json(&json!({"audience": "chosen"})))
            .await;
        create(admin, "/groups", json!({"name": "staff"})).await;
        let mut set_password = kiln
            .home
            .command(&["user", "password", "owner@example.com"]);
        Home::finish(&mut set_password, PASSWORD).await.ok();
        kiln.session(kiln.signing_in("owner@example.com", PASSWORD))
            .await;
        let sessions = kiln.get("/sessions").await;

        let mut placeholders = Vec::new();
        for (placeholder, value) in [
            ("{app}/{collection}", "preview/tasks"),
            ("{app}", "site"),
            ("{document}", &document),
            ("{field}", "photo"),
            ("{change}", "chg_1"),
            ("{path}", "index.html"),
            ("{number}", "1"),
            ("{chat}", "any"),
            ("groups/{name}", "groups/staff"),
            ("{email}", "other@example.com"),
            ("{who}", "other@example.com"),
            ("{name}", "example.com"),
        ] {
            placeholders.push((placeholder.to_owned(), value.to_owned()));
        }
        for (kind, id) in [
            ("projects", project.as_str()),
            ("builds", log.each("build", "buildId")[0]),
            ("runs", text(&runs["items"][0]["id"])),
            ("shares", text(&share_link["id"])),
            ("tokens", text(&mirror_token["id"])),
            ("keys", text(&key["id"])),
            ("credentials", text(&credential["id"])),
            ("webhooks", text(&webhook["id"])),
            ("apps", project.as_str()),
            ("sessions", text(&sessions["items"][0]["id"])),
            ("models", "tags"),
            ("users", "owner@example.com"),
            ("invitations", text(&invitation["id"])),
        ] {
            placeholders.push((format!("{kind}/{{id}}"), format!("{kind}/{id}")));
        }

        Self {
            project,
            site: published.each("site", "siteUrl")[0].to_owned(),
            share_link,
            mirror_token,
            placeholders,
        }
    }

    fn fill_in(&self, template: &str) -> String {
        let mut path = template.to_owned();
        for (placeholder, value) in &self.placeholders {
            path = path.replace(placeholder, value);
        }

        assert!(!path.contains('{'), "this test has no id for {template}");
        path
    }
}

/// Returns the API's routes that need a credential. Asserts that the others are just [`OPEN`].
async fn protected_routes(kiln: &Kiln, fixtures: &Fixtures) -> Vec<Route> {
    let document = kiln.get("/openapi.json").await;

    let mut routes = Vec::new();
    for (template, operations) in document["paths"].as_object().unwrap() {
        let Some(template) = template.strip_prefix("/api/v1") else {
            continue;
        };
        let path = fixtures.fill_in(template);

        for (method, operation) in operations.as_object().unwrap() {
            if method == "parameters" {
                continue;
            }

            let method: Method = method.to_uppercase().parse().unwrap();
            let name = format!("{method} {template}");
            let is_open = OPEN.contains(&name.as_str());
            assert_eq!(operation["security"] == json!([{}]), is_open, "{name}");

            if !is_open {
                let path = path.clone();
                routes.push(Route { name, method, path });
            }
        }
    }

    routes
}

async fn assert_needs_a_full_credential(kiln: &Kiln, fixtures: &Fixtures, route: &Route) {
    let anonymous = kiln.bare(route.method.clone(), &route.path);
    assert_eq!(
        refusal(anonymous).await,
        (401, "unauthorized".into()),
        "{}",
        route.name
    );

    // That one route takes a mirror token, and only finds fault with the body.
    let with_mirror_token = if route.name == "POST /runs" { 400 } else { 403 };
    for (token, expected) in [
        ("kiln_wrong", 401),
        ("share_wrong", 401),
        (text(&fixtures.mirror_token["token"]), with_mirror_token),
    ] {
        route.assert_status(&kiln.with_token(token), expected).await;
    }
}

/// Returns a guest of the project's app, once for each way in which they could present their
/// session or their pass to the API.
async fn guest_credentials<'a>(kiln: &'a Kiln, fixtures: &Fixtures) -> Vec<Person<'a>> {
    let guest = kiln
        .invited_guest(&fixtures.project, "guest@client.test", &["admin"])
        .await;
    let pass = guest.enter(&fixtures.site).await.cookie;

    let mut credentials = Vec::new();
    for cookie in [guest.header.1, pass] {
        let (_, secret) = cookie.split_once('=').unwrap();
        credentials.push(kiln.with_token(secret));
        for cookie in [format!("appkiln={secret}"), cookie.clone()] {
            credentials.push(Person {
                kiln,
                header: ("cookie", cookie),
            });
        }
    }
    credentials
}

/// Asserts that someone who may view the project can read it, and do nothing else.
async fn assert_only_views(routes: &[Route], viewer: &Person<'_>) {
    for route in routes.iter().filter(|route| route.is_about_project()) {
        // A fork changes nothing of the original, and a preview link opens only what the viewer may
        // open anyway.
        let expected = if route.name.ends_with("/fork") {
            202
        } else if route.name.ends_with("/preview-link") {
            200
        } else if route.is_for_viewers() {
            route.successful_read_status()
        } else {
            403
        };
        route.assert_status(viewer, expected).await;
    }
}

/// Asserts that someone who may edit the project has none of its owner's rights.
async fn assert_does_not_own(routes: &[Route], editor: &Person<'_>) {
    for route in routes {
        if route.is_about_project() && route.is_for_the_owner() {
            route.assert_status(editor, 403).await;
        }
    }
}

async fn assert_lists_hide_the_project(admin: &Person<'_>, project: &str) {
    for list in [
        "/projects",
        "/runs",
        "/projects?shared=true",
        "/runs?shared=true",
        "/keys",
        "/apps",
        "/sessions",
    ] {
        let (_, page) = admin.get(list).await;
        assert_eq!(page, json!({"items": [], "next": null}), "{list}");
    }

    let (status, _) = admin.get(&format!("/runs?projectId={project}")).await;
    assert_eq!(status, 404);
}

#[tokio::test]
async fn every_route_refuses_nobody_hides_what_is_anothers_and_lets_a_viewer_only_read() {
    let kiln = Kiln::start([page("Private"), Reply::text("OK")]).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let member = kiln.member("other@example.com").await;
    let fixtures = Fixtures::create(&kiln, &admin).await;
    let routes = protected_routes(&kiln, &fixtures).await;

    let other_shares = format!("/projects/{}/shares", member.project().await);
    let (_, other_link) = member.post(&other_shares, json!({})).await;
    let link_holder = kiln.with_token(secret(text(&fixtures.share_link["url"])));
    let other_link_holder = kiln.with_token(secret(text(&other_link["url"])));

    // Being one of the app's people gives a member no right to its project.
    let app_user = kiln.member("user@example.com").await;
    kiln.give_roles(&fixtures.project, "user@example.com", &["admin"])
        .await;
    let guest_credentials = guest_credentials(&kiln, &fixtures).await;

    // While the project is private.
    for route in &routes {
        assert_needs_a_full_credential(&kiln, &fixtures, route).await;
        for guest in &guest_credentials {
            route.assert_status(guest, 401).await;
        }
        if route.is_about_project() {
            route.assert_status(&app_user, 404).await;
        }
        if route.name == "GET /live" {
            continue;
        }

        if !route.is_for_any_member() {
            if route.has_admin_prefix() {
                route.assert_status(&member, 403).await;
            } else {
                route.assert_status(&member, 404).await;
                route.assert_status(&admin, 404).await;
            }
        }

        let success = route.successful_read_status();
        let is_for_members = route.name.contains("/attachments/");
        if route.is_about_project() && route.is_for_viewers() && !is_for_members {
            route.assert_status(&link_holder, success).await;
            route.assert_status(&other_link_holder, 404).await;
        } else {
            route.assert_status(&link_holder, 403).await;
            route.assert_status(&other_link_holder, 403).await;
        }

        if route.method == Method::GET {
            let entitled = if route.has_admin_prefix() {
                &admin
            } else {
                &owner
            };
            route.assert_status(entitled, success).await;
        }
    }
    assert_lists_hide_the_project(&admin, &fixtures.project).await;

    // Once it is shared with a colleague by name, and with another through their group.
    let project = format!("/projects/{}", fixtures.project);
    let named = kiln.member("named@example.com").await;
    let grouped = kiln.member("grouped@example.com").await;
    admin
        .put("/groups/staff/members/grouped@example.com", json!({}))
        .await;
    for (who, collaborator) in [("named@example.com", &named), ("group:staff", &grouped)] {
        let path = format!("{project}/collaborators/{who}");
        owner.put(&path, json!({"access": "view"})).await;
        assert_only_views(&routes, collaborator).await;

        owner.put(&path, json!({"access": "edit"})).await;
        assert_does_not_own(&routes, collaborator).await;
    }
    for route in routes.iter().filter(|route| route.is_about_project()) {
        route.assert_status(&member, 404).await;
    }

    // Once it is shared with all members.
    owner.patch(&project, json!({"visibility": "view"})).await;
    assert_only_views(&routes, &member).await;
    owner.patch(&project, json!({"visibility": "edit"})).await;
    assert_does_not_own(&routes, &member).await;
}
