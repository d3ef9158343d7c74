//! The rules for a site's data narrow at once, and never widen unasked.

use reqwest::Method;

use crate::support::*;

/// Saves `rules` as the project's data.json, and publishes that version.
async fn publish_rules(kiln: &Kiln, project: &str, rules: Value) -> Log {
    kiln.save(project, "data.json", &rules.to_string())
        .await
        .preview();
    kiln.publish(project, json!({}))
        .await
        .ended("succeeded", "published")
}

#[tokio::test]
async fn no_way_back_to_an_older_version_opens_private_documents() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln.project_with_rules(json!({"posts": "anyone"})).await;
    let project_path = format!("/projects/{project}");
    let site = kiln.site(&project, "notes").await;
    publish_rules(
        &kiln,
        &project,
        json!({"notes": "creator", "posts": "creator", "votes": "anyone"}),
    )
    .await;

    let author = kiln.owner().enter(&site).await;
    let other = kiln.member("other@example.com").await.enter(&site).await;
    let stranger = kiln.stranger(&site);
    let note = author.create("notes", json!({"text": "Mine"})).await;
    let post = author.create("posts", json!({"text": "Mine"})).await;
    let assert_still_private = async || {
        assert_eq!(other.status(&format!("GET notes/{note}")).await, 404);
        assert_eq!(stranger.status(&format!("GET posts/{post}")).await, 401);
        assert_eq!(stranger.status(&format!("DELETE posts/{post}")).await, 401);
        assert_eq!(author.status(&format!("GET notes/{note}")).await, 200);
    };
    assert_eq!(stranger.status("GET votes").await, 200);

    let rollback = format!("{project_path}/site/rollback");
    assert_eq!(kiln.post(&rollback, json!({})).await.1["version"], 1);
    assert_still_private().await;
    assert_eq!(
        stranger.status("GET votes").await,
        401,
        "what the older version keeps closed is closed at once"
    );

    kiln.owner().delete(&format!("{project_path}/site")).await;
    kiln.post(&rollback, json!({})).await;
    assert_still_private().await;

    // Neither a version that names no rule, nor one with a broken file, makes the site forget.
    kiln.save(&project, "data.json", "[1]").await.preview();
    kiln.publish(&project, json!({}))
        .await
        .ended("succeeded", "published");
    assert_eq!(author.status("GET notes").await, 409);

    publish_rules(&kiln, &project, json!({})).await;
    assert_still_private().await;

    kiln.finish(kiln.api(Method::POST, &format!("{project_path}/versions/1/restore")))
        .await
        .preview();
    let (status, refused) = kiln
        .post(&format!("{project_path}/publish"), json!({}))
        .await;
    assert_eq!(status, 409);
    assert_eq!(refused["error"]["code"], "opens_data");
    assert_has(
        text(&refused["error"]["message"]),
        "anyone who may open the site could read the 1 document in posts",
    );

    let opened = json!({
        "collection": "posts", "documents": 1, "operation": "change", "field": null, "to": "anyone",
        "message": "anyone who may open the site could change and delete the 1 document in posts",
    });
    assert_eq!(refused["error"]["details"]["openings"][1], opened);
    let unconfirmed = kiln.cli(&format!("projects publish {project}")).await;
    assert_has(&unconfirmed.stderr, "--confirm-access");

    assert_still_private().await;

    kiln.cli(&format!("projects publish {project} --confirm-access"))
        .await
        .ok();
    assert_eq!(stranger.status(&format!("GET posts/{post}")).await, 200);
    assert_eq!(other.status(&format!("GET notes/{note}")).await, 404);
}

#[tokio::test]
async fn only_a_publication_that_opens_stored_documents_needs_confirming() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln
        .project_with_rules(json!({"answers": "members", "empty": "creator", "posts": "anyone"}))
        .await;
    let log = kiln.publish(&project, json!({})).await;
    let member = kiln.owner().enter(log.each("site", "siteUrl")[0]).await;
    member.create("answers", json!({})).await;
    member.create("posts", json!({})).await;

    let form = json!({"read": "members", "write": "anyone"});
    publish_rules(
        &kiln,
        &project,
        json!({"answers": form, "empty": "anyone", "posts": "anyone"}),
    )
    .await;

    let going_public = kiln
        .api(Method::POST, &format!("/projects/{project}/publish"))
        .json(&json!({"audience": "public"}));
    assert_eq!(refusal(going_public).await, (409, "opens_data".into()));
}

#[tokio::test]
async fn a_document_that_is_stored_while_the_version_waits_to_be_built_stops_the_publication() {
    let mut kiln = Kiln::without_browser("", []).await;
    let (project, _) = kiln.project_with_rules(json!({"notes": "creator"})).await;
    kiln.site(&project, "notes").await;
    kiln.save(&project, "data.json", r#"{"notes": "anyone"}"#)
        .await
        .preview();

    kiln.server.kill().await.unwrap();
    let mut api_only = kiln
        .home
        .command(&["serve", "--role", "api", "--listen", &kiln.address]);
    kiln.server = kiln.home.serve(&mut api_only).await.0;
    let (status, run) = kiln
        .post(&format!("/projects/{project}/publish"), json!({}))
        .await;
    assert_eq!(status, 202, "{run}");

    let site = text(&kiln.get(&format!("/projects/{project}")).await["siteUrl"]).to_owned();
    kiln.owner()
        .enter(&site)
        .await
        .create("notes", json!({}))
        .await;

    let _worker = kiln.worker().await;
    kiln.follow(text(&run["id"]))
        .await
        .log()
        .await
        .ended("failed", "opens_data");
    assert_eq!(kiln.stranger(&site).status("GET notes").await, 401);
}

#[tokio::test]
async fn documents_that_an_undo_can_bring_back_count_as_stored() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln
        .publish_app("notes", "members", json!({"notes": "creator"}))
        .await;
    kiln.post(&app.path("/data/site/notes"), json!({})).await;
    kiln.owner().delete(&app.path("/data/site/notes")).await;

    let (_, refusal) =
        super::try_publishing(&kiln, &app.project, &json!({"notes": "members"}), json!({})).await;
    assert_eq!(refusal["error"]["code"], "opens_data");
}

#[tokio::test]
async fn an_audience_that_lets_in_the_guests_who_hold_a_role_needs_confirming() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln
        .publish_app("claims", "members", json!({"claims": "role:finance"}))
        .await;
    kiln.post(&app.path("/data/site/claims"), json!({})).await;
    let openings =
        async || kiln.get(&app.path("/publish?audience=public")).await["openings"].take();
    assert_eq!(openings().await, json!([]));

    kiln.give_roles(&app.project, "auditor@client.example", &["finance"])
        .await;
    assert_eq!(openings().await[0]["to"], "role:finance");
}
