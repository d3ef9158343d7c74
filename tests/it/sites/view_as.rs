//! "View as": the preview as a stranger, a member or a role.

use reqwest::Method;

use crate::support::*;

fn rules() -> Value {
    json!({
        "claims": {"read": ["creator", "role:finance"], "create": "members"},
        "answers": {"read": "owner", "create": "anyone"},
    })
}

/// Returns the address that shows the project's preview as `who`.
async fn address_as(kiln: &Kiln, project: &str, who: &str) -> String {
    let listed = kiln.get(&format!("/projects/{project}/view-as")).await;
    let choices = listed["choices"].as_array().unwrap();
    let choice = choices.iter().find(|choice| choice["as"] == who).unwrap();
    text(&choice["url"]).to_owned()
}

async fn front_page(visitor: &Visitor) -> u16 {
    send_json(visitor.request(Method::GET, "/")).await.0
}

#[tokio::test]
async fn each_made_up_person_is_somebody_else_whom_the_rules_judge() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, preview) = kiln.project_with_rules(rules()).await;
    let owner = kiln.owner();
    let view_as = async |who| owner.enter(&address_as(&kiln, &project, who).await).await;

    let myself = owner.enter(&preview).await;
    let stranger = view_as("stranger").await;
    let member = view_as("member").await;
    let finance = view_as("role:finance").await;
    myself.create("claims", json!({"what": "Taxi"})).await;
    member.create("claims", json!({"what": "Lunch"})).await;
    stranger.create("answers", json!({"what": "Yes"})).await;

    assert_eq!(stranger.identity().await, Value::Null);
    assert_eq!(stranger.status("GET claims").await, 401);
    assert_eq!(member.list("claims", &[], "what").await, json!(["Lunch"]));
    assert_eq!(member.status("GET answers").await, 403);
    assert_eq!(finance.identity().await["roles"], json!(["finance"]));
    assert_eq!(
        finance.list("claims", &[], "_creatorEmail").await,
        json!(["member@example.invalid", "owner@example.com"])
    );
    assert_eq!(finance.status("GET answers").await, 403);

    // The preview's own address is as it was, and the member is the same on another visit.
    assert_eq!(myself.list("claims", &[], "what").await, json!(["Taxi"]));
    assert_eq!(myself.list("answers", &[], "what").await, json!(["Yes"]));
    let again = view_as("member").await;
    assert_eq!(again.list("claims", &[], "what").await, json!(["Lunch"]));
}

#[tokio::test]
async fn only_editors_view_as_somebody_else_and_only_while_they_are_editors() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, preview) = kiln.project_with_rules(rules()).await;
    let owner = kiln.owner();
    let finance = address_as(&kiln, &project, "role:finance").await;
    let link_route = format!("/projects/{project}/preview-link");
    let grant = format!("/projects/{project}/collaborators/dev@example.com");

    let dev = kiln.member("dev@example.com").await;
    owner.put(&grant, json!({"access": "view"})).await;
    let guest = kiln.invited_guest(&project, "guest@client.test", &[]).await;
    let (_, share) = owner
        .post(&format!("/projects/{project}/shares"), json!({}))
        .await;
    let link_holder = kiln.with_token(secret(text(&share["url"])));

    // The preview itself is public.
    assert_eq!(front_page(&kiln.stranger(&preview)).await, 200);
    assert_eq!(kiln.stranger(&finance).status("GET claims").await, 401);
    for person in [&dev, &guest, &link_holder] {
        assert!(!person.may_open(&finance).await);
    }
    let pass_for_the_preview = dev.enter(&preview).await.at(&finance);
    assert_eq!(pass_for_the_preview.status("GET claims").await, 401);
    assert_eq!(dev.post(&link_route, json!({"as": "member"})).await.0, 403);

    owner.put(&grant, json!({"access": "edit"})).await;
    let visitor = dev.enter(&finance).await;
    assert_eq!(visitor.status("GET claims").await, 200);
    let changes = visitor.follow("claims").await;

    owner.put(&grant, json!({"access": "view"})).await;
    assert_eq!(visitor.status("GET claims").await, 401);
    changes.rest().await;
}

#[tokio::test]
async fn a_site_is_never_shown_as_somebody_else_and_cannot_take_such_an_address() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln.publish_app("Claims", "public", rules()).await;
    let owner = kiln.owner();
    let member = address_as(&kiln, &app.project, "member").await;
    let visitor = owner.enter(&member).await;

    assert_eq!(visitor.at(&app.site).identity().await, Value::Null);
    let site_as_member = app.site.replacen('.', "--as-member.", 1);
    assert_eq!(front_page(&visitor.at(&site_as_member)).await, 404);

    let other = kiln.publish_app("Other", "public", json!({})).await;
    let (name, _) = member
        .trim_start_matches("http://")
        .split_once('.')
        .unwrap();
    let (status, _) = owner
        .patch(&other.path("/site"), json!({"name": name}))
        .await;
    assert_eq!(status, 200);
    assert_eq!(visitor.email().await, "member@example.invalid");
}

#[tokio::test]
async fn what_a_made_up_person_wrote_has_no_creator_on_the_site() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln.project_with_rules(rules()).await;
    let address = address_as(&kiln, &project, "member").await;
    let member = kiln.owner().enter(&address).await;
    member.create("claims", json!({"what": "Lunch"})).await;

    let publish = kiln.api(Method::POST, &format!("/projects/{project}/publish"));
    kiln.finish(publish.json(&json!({"data": "preview"}))).await;

    let claims = kiln
        .get(&format!("/projects/{project}/data/site/claims"))
        .await;
    assert_eq!(each(&claims, "what"), ["Lunch"]);
    assert_eq!(claims["items"][0]["_creator"], Value::Null);
}

#[tokio::test]
async fn a_page_that_asks_the_made_up_stranger_to_sign_in_starts_no_handoff() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln.project_with_rules(rules()).await;
    let address = address_as(&kiln, &project, "stranger").await;
    let stranger = kiln.owner().enter(&address).await;

    let sign_in = stranger.request(Method::GET, "/_auth/sign-in?next=/claims");
    let response = sign_in.send().await.unwrap();
    assert_eq!(response.status(), 200);
    let page = response.text().await.unwrap();
    assert!(page.contains("A stranger has to sign in here"), "{page}");

    assert_eq!(stranger.identity().await, Value::Null);
    assert_eq!(front_page(&stranger).await, 200);
}

#[tokio::test]
async fn the_command_links_to_a_role_that_the_rules_or_the_apps_people_name() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln.project_with_rules(rules()).await;
    kiln.give_roles(&project, "owner@example.com", &["Büro"])
        .await;
    let open = async |who| {
        let args = ["projects", "open", &project, "--as", who];
        kiln.run_as_owner(&args).await
    };

    let link = open("role:büro").await.ok().stdout;
    let address = address_as(&kiln, &project, "role:büro").await;
    let mut visitor = kiln.stranger(&address);
    let request = visitor.request(Method::GET, link.trim().strip_prefix(&address).unwrap());
    visitor.cookie = cookie_of(&request.send().await.unwrap());
    assert_eq!(visitor.identity().await["roles"], json!(["büro"]));

    let refusal = open("role:finanse").await.stderr;
    let choices = "stranger, member, role:büro, role:finance.";
    assert!(refusal.contains(choices), "{refusal}");

    kiln.give_roles(&project, "owner@example.com", &[]).await;
    assert_eq!(front_page(&visitor).await, 404);
}

#[tokio::test]
async fn in_path_mode_there_is_nobody_to_view_the_preview_as() {
    let settings = format!("preview.origin = 'http://{}'", free_address());
    let kiln = Kiln::without_browser(&settings, [page("One")]).await;
    let owner = kiln.owner();
    let project = owner.project().await;
    kiln.ask(&project).await;

    let listed = kiln.get(&format!("/projects/{project}/view-as")).await;
    assert_eq!(listed["choices"], json!([]));

    let route = format!("/projects/{project}/preview-link");
    let (_, refusal) = owner.post(&route, json!({"as": "member"})).await;
    assert_eq!(refusal["error"]["code"], "path_mode");
}
