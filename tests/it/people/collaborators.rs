//! Projects that are shared with named members and groups.

use crate::support::*;

#[tokio::test]
async fn a_project_is_shared_with_one_colleague_and_each_message_names_its_sender() {
    let kiln = Kiln::without_browser("", [page("One"), page("Two")]).await;
    let owner = kiln.owner();
    let colleague = kiln.member("colleague@example.com").await;
    let third = kiln.member("third@example.com").await;
    let id = owner.project().await;
    let project = format!("/projects/{id}");
    let grant = format!("{project}/collaborators/Colleague@example.com");
    kiln.ask(&id).await;

    assert_eq!(owner.put(&grant, json!({"access": "view"})).await.0, 200);
    assert_eq!(colleague.get(&project).await.1["access"], "view");
    assert_eq!(refusal(colleague.message(&id)).await.0, 403);

    owner.put(&grant, json!({"access": "edit"})).await;
    kiln.finish(colleague.message(&id))
        .await
        .ended("succeeded", "built");
    let runs = format!("/runs?projectId={id}");
    let senders = ["colleague@example.com", "owner@example.com"];
    assert_eq!(each(&colleague.get(&runs).await.1, "author"), senders);
    assert_eq!(
        each(&colleague.get("/projects?shared=true").await.1, "id"),
        [&id]
    );
    assert_eq!(
        each(&colleague.get("/runs?shared=true").await.1, "author"),
        [senders[1]]
    );

    assert_eq!(third.get(&project).await.0, 404);
    for list in ["/projects?shared=true", "/runs?shared=true"] {
        assert_eq!(third.get(list).await.1["items"], json!([]));
    }

    let (_, link) = owner.post(&format!("{project}/shares"), json!({})).await;
    let (_, shared_runs) = kiln.with_token(secret(text(&link["url"]))).get(&runs).await;
    assert!(!shared_runs.to_string().contains("example.com"));

    assert_eq!(
        kiln.get(&format!("{project}/collaborators")).await["items"],
        json!([{"who": "colleague@example.com", "access": "edit", "members": null}])
    );
    for (who, status) in [
        ("owner@example.com", 409),
        ("guest@client.test", 404),
        ("x", 400),
    ] {
        let path = format!("{project}/collaborators/{who}");
        assert_eq!(owner.put(&path, json!({"access": "view"})).await.0, status);
    }
    assert_eq!(owner.put(&grant, json!({"access": "owner"})).await.0, 400);

    assert_eq!(owner.delete(&grant).await, 204);
    assert_eq!(colleague.get(&project).await.0, 404);
    assert_eq!(owner.delete(&grant).await, 404);
}

#[tokio::test]
async fn leaving_a_group_cancels_ones_run_and_losing_the_last_right_closes_ones_stream() {
    let kiln = Kiln::without_browser("", [page("Never").held(), page("Never").held()]).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let dev = kiln.member("dev@example.com").await;
    let id = owner.project().await;
    let collaborators = format!("/projects/{id}/collaborators");

    admin.post("/groups", json!({"name": "devs"})).await;
    admin
        .put("/groups/devs/members/dev@example.com", json!({}))
        .await;
    owner
        .put(
            &format!("{collaborators}/group:devs"),
            json!({"access": "edit"}),
        )
        .await;
    owner
        .put(
            &format!("{collaborators}/dev@example.com"),
            json!({"access": "view"}),
        )
        .await;

    // A revocation that is about someone else leaves the run alone.
    let run = format!("/runs/{}", dev.send(&id).await);
    until("the model is called", || kiln.model.calls() == 1).await;
    admin.delete("/groups/devs/members/owner@example.com").await;
    assert_eq!(dev.get(&run).await.1["status"], "running");

    admin.delete("/groups/devs/members/dev@example.com").await;
    assert_eq!(dev.get(&run).await.1["reason"], "access_revoked");

    let owners_run = owner.send(&id).await;
    let events = dev.api(reqwest::Method::GET, &format!("/runs/{owners_run}/events"));
    let stream = Stream::new(events.send().await.unwrap());
    owner
        .delete(&format!("{collaborators}/dev@example.com"))
        .await;
    stream.rest().await;
    assert!(kiln.get(&format!("/runs/{owners_run}")).await["endedAt"].is_null());
}

#[tokio::test]
async fn in_path_mode_a_lost_right_changes_the_previews_secret_address() {
    let settings = format!("preview.origin = 'http://{}'", free_address());
    let kiln = Kiln::without_browser(&settings, [page("One")]).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    kiln.member("dev@example.com").await;
    let id = owner.project().await;
    let project = format!("/projects/{id}");
    kiln.ask(&id).await;

    let by_name = format!("{project}/collaborators/admin@example.com");
    owner.put(&by_name, json!({"access": "view"})).await;
    admin.post("/groups", json!({"name": "devs"})).await;
    admin
        .put("/groups/devs/members/dev@example.com", json!({}))
        .await;
    owner
        .put(
            &format!("{project}/collaborators/group:devs"),
            json!({"access": "view"}),
        )
        .await;

    let address = async || text(&kiln.get(&project).await["previewUrl"]).to_owned();
    let mut seen = std::collections::BTreeSet::from([address().await]);
    owner.delete(&by_name).await;
    assert!(seen.insert(address().await));
    admin
        .patch("/users/dev@example.com", json!({"disabled": true}))
        .await;
    assert!(seen.insert(address().await));
    admin.delete("/groups/devs/members/dev@example.com").await;
    assert!(seen.insert(address().await));

    let (status, _) = owner
        .put(&format!("{project}/people/a@client.test"), json!({}))
        .await;
    assert_eq!(status, 409);
}
