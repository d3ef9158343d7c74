//! The audience `chosen`, roles, groups, and the directory of apps.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn each_audience_admits_exactly_its_people_and_the_directory_agrees() {
    let kiln = Kiln::without_browser("", []).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let app = kiln.publish_app("Payroll", "chosen", json!({})).await;
    let elsewhere = kiln.publish_app("Other", "project", json!({})).await;

    let editor = kiln.member("editor@example.com").await;
    let path = app.path("/collaborators/editor@example.com");
    owner.put(&path, json!({"access": "edit"})).await;
    let named = kiln.member("named@example.com").await;
    kiln.give_roles(&app.project, "Named@Example.com", &[])
        .await;
    let grouped = kiln.member("grouped@example.com").await;
    admin.post("/groups", json!({"name": "hr"})).await;
    admin
        .put("/groups/hr/members/grouped@example.com", json!({}))
        .await;
    kiln.give_roles(&app.project, "group:hr", &[]).await;
    let guest = kiln
        .invited_guest(&app.project, "guest@client.test", &[])
        .await;
    let foreign = kiln
        .invited_guest(&elsewhere.project, "guest@client.test", &[])
        .await;

    let members = [
        ("owner", &owner),
        ("editor", &editor),
        ("named", &named),
        ("grouped", &grouped),
        ("admin", &admin),
    ];
    let guests = [("guest", &guest), ("foreign", &foreign)];
    let admitted_to = async |url: &str| {
        let mut names = Vec::new();
        for (name, person) in members.iter().chain(&guests) {
            if person.may_open(url).await {
                names.push(*name);
            }
        }
        names.join(" ")
    };

    let everyone = "owner editor named grouped admin guest";
    for (audience, on_site, on_preview) in [
        ("project", "owner editor", "owner editor"),
        (
            "chosen",
            "owner named grouped guest",
            "owner editor named grouped guest",
        ),
        (
            "members",
            "owner editor named grouped admin",
            "owner editor named grouped admin",
        ),
        ("public", everyone, everyone),
    ] {
        let change = json!({"site": audience, "preview": audience});
        assert_eq!(owner.patch(&app.path("/audience"), change).await.0, 200);
        assert_eq!(admitted_to(&app.site).await, on_site, "{audience}");
        assert_eq!(admitted_to(&app.preview).await, on_preview, "{audience}");

        for (name, member) in members {
            let is_listed = member.directory().await.contains(&"Payroll".to_owned());
            assert_eq!(is_listed, on_site.contains(name), "{audience}: {name}");
        }
    }
}

#[tokio::test]
async fn roles_add_up_and_a_lost_one_is_gone_at_the_next_request_on_every_node() {
    let kiln = Kiln::without_browser("", []).await;
    let mut second = kiln
        .home
        .command(&["serve", "--role", "api", "--listen", "127.0.0.1:0"]);
    let (_, port) = kiln.address.rsplit_once(':').unwrap();
    second.env("APPKILN_PUBLIC_URL", format!("http://localhost:{port}"));
    let (_node, other_node) = kiln.home.serve(&mut second).await;

    let admin = kiln.admin().await;
    let app = kiln.publish_app("Claims", "chosen", json!({})).await;
    let dev = kiln.member("dev@example.com").await;
    admin.post("/groups", json!({"name": "Team A/B"})).await;
    admin
        .put("/groups/Team%20A%2FB/members/dev@example.com", json!({}))
        .await;
    kiln.give_roles(&app.project, "group:Team%20A%2FB", &["staff", "finance"])
        .await;
    kiln.give_roles(&app.project, "dev@example.com", &[" Finance ", "approver"])
        .await;

    let visitor = dev.enter(&app.site).await.through(&other_node);
    let mut identity = visitor.identity().await;
    assert!(identity["id"].take().is_string());
    assert_eq!(
        identity,
        json!({
            "id": null, "email": "dev@example.com", "name": "dev@example.com", "member": true,
            "roles": ["approver", "finance", "staff"],
        })
    );
    assert_eq!(
        dev.patch("/account", json!({"name": " A\nDev "})).await.0,
        200
    );
    assert_eq!(visitor.identity().await["name"], "A Dev");

    assert_eq!(
        kiln.owner()
            .delete(&app.path("/people/dev@example.com"))
            .await,
        204
    );
    assert_eq!(
        admin
            .patch("/groups/Team%20A%2FB", json!({"name": "team"}))
            .await
            .0,
        200
    );
    assert_eq!(
        visitor.identity().await["roles"],
        json!(["finance", "staff"])
    );

    let stream = visitor.follow("").await;
    assert_eq!(
        admin.delete("/groups/team/members/dev@example.com").await,
        204
    );
    assert_eq!(visitor.status("GET tasks").await, 401);
    stream.rest().await;

    // A new group of the same name inherits nothing.
    assert_eq!(admin.delete("/groups/team").await, 204);
    admin.post("/groups", json!({"name": "team"})).await;
    admin
        .put("/groups/team/members/dev@example.com", json!({}))
        .await;
    assert!(!dev.may_open(&app.site).await);
    assert_eq!(kiln.get(&app.path("/people")).await["items"], json!([]));
}

#[tokio::test]
async fn the_directory_has_thumbnails_and_search_and_opens_no_source() {
    let kiln = Kiln::start([]).await;
    let dev = kiln.member("dev@example.com").await;
    let rooms = kiln.publish_app("Rooms 100%", "members", json!({})).await;
    let payroll = kiln.publish_app("Payroll", "chosen", json!({})).await;

    let (_, page) = dev.get("/apps?q=rOOms+100%25").await;
    assert_eq!(each(&page, "url"), [&rooms.site]);
    assert_eq!(dev.get("/apps?q=1%25%25").await.1["items"], json!([]));

    let thumbnail = text(&page["items"][0]["thumbnailUrl"]).trim_start_matches("/api/v1");
    let picture = dev.api(Method::GET, thumbnail).send().await.unwrap();
    assert_eq!(picture.headers()["content-type"], "image/jpeg");

    let hidden = format!("/apps/{}/thumbnail", payroll.project);
    for path in [
        rooms.path(""),
        rooms.path("/files"),
        rooms.path("/thumbnail"),
        hidden,
    ] {
        assert_eq!(dev.get(&path).await.0, 404, "{path}");
    }

    kiln.owner().delete(&rooms.path("/site")).await;
    assert_eq!(dev.directory().await, [""; 0]);
    assert_eq!(dev.get(thumbnail).await.0, 404);
}

#[tokio::test]
async fn a_wrong_name_is_refused_by_its_field_and_the_list_of_people_is_paged() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();
    let project = owner.project().await;
    let people = format!("/projects/{project}/people");

    for (who, roles, status, field) in [
        ("nobody", json!([]), 400, json!("who")),
        ("group:", json!([]), 400, json!("who")),
        ("group:unknown", json!([]), 404, json!(null)),
        ("a@client.test", json!(["role:x"]), 400, json!("roles")),
        ("a@client.test", json!(vec!["x"; 21]), 400, json!("roles")),
    ] {
        let (given, body) = owner
            .put(&format!("{people}/{who}"), json!({"roles": roles}))
            .await;
        assert_eq!(
            (given, &body["error"]["field"]),
            (status, &field),
            "{who} {roles}"
        );
    }

    kiln.admin()
        .await
        .post("/groups", json!({"name": "zoo"}))
        .await;
    for who in ["b@client.test", "admin@example.com", "group:zoo"] {
        kiln.give_roles(&project, who, &[]).await;
    }

    let first = kiln.get(&format!("{people}?limit=2")).await;
    assert_eq!(each(&first, "who"), ["group:zoo", "admin@example.com"]);
    assert_eq!(each(&first, "kind"), ["group", "member"]);
    let second = kiln
        .get(&format!("{people}?cursor={}", text(&first["next"])))
        .await;
    assert_eq!(each(&second, "status"), ["invited"]);
    assert_eq!(
        each(&kiln.get(&format!("{people}?q=CLIENT")).await, "who"),
        ["b@client.test"]
    );
}
