//! Users' own provider keys, and rotating the key that seals them.

use crate::support::*;

const KEY: &str = "made-up-own-key";

fn last_key(kiln: &Kiln) -> String {
    kiln.model.request(kiln.model.calls() - 1).0["authorization"].to_str().unwrap().replace("Bearer ", "")
}

async fn answering(settings: &str) -> Kiln {
    let kiln = Kiln::with(settings, []).await;
    kiln.model.rule(|_| Reply::text("OK"));
    kiln
}

#[tokio::test]
async fn a_key_serves_its_owner_alone_and_never_comes_back() {
    let kiln = answering("").await;
    let (owner, other, project) = (kiln.owner(), kiln.member("a@example.com").await, kiln.project("vanilla").await);
    let echo = || Reply::error(401, &format!("Incorrect API key provided: {KEY}"));
    kiln.model.add([echo()]);
    let refused = owner.post("/keys", json!({"model": "tags", "apiKey": KEY})).await;
    assert_eq!((refused.0, &kiln.get("/keys").await["items"]), (422, &json!([])));
    let mut add = kiln.home.command(&["keys", "add", "tags"]);
    Home::finish(add.env("APPKILN_TOKEN", &kiln.token), &format!("{KEY}\r\n")).await.ok();

    kiln.ask(&project).await;
    assert_eq!(last_key(&kiln), KEY);
    owner.patch(&format!("/projects/{project}"), json!({"visibility": "edit"})).await;
    kiln.finish(other.message(&project)).await;
    assert_eq!(last_key(&kiln), "made-up-key");
    kiln.model.add([echo()]);
    let (failed, keys) = (kiln.ask(&project).await.ended("failed", "model_key"), kiln.get("/keys").await);
    let said = json!([refused.1, failed.0, keys, kiln.get("/models").await, kiln.home.log(), kiln.home.stored()]);
    assert!(!said.to_string().contains(KEY));

    assert_eq!(owner.delete(&format!("/keys/{}", each(&keys, "id")[0])).await, 204);
    kiln.ask(&project).await;
    assert_eq!(last_key(&kiln), "made-up-key");
}

#[tokio::test]
async fn only_an_administrator_sets_a_base_url_and_a_model_can_demand_own_keys() {
    let kiln = answering("").await;
    let (owner, admin, url) = (kiln.owner(), kiln.admin().await, format!("{}/v1", kiln.model.url));
    assert_eq!(owner.post("/keys", json!({"provider": url, "apiKey": KEY})).await.0, 403);
    assert_eq!(kiln.model.calls(), 0);
    assert_eq!(admin.post("/keys", json!({"provider": url, "name": "personal", "apiKey": KEY})).await.0, 201);
    assert!(each(&admin.get("/models").await.1, "id").contains(&"personal"));
    assert!(!each(&owner.get("/models").await.1, "id").contains(&"personal"));

    let shared = json!({"provider": url, "name": "team", "apiKey": "made-up-trial", "ownKeys": true});
    assert_eq!(admin.post("/models", shared).await.1["needsKey"], true);
    let (project, message) = (owner.project().await, json!({"content": "Go", "model": "team"}));
    assert_has(kiln.ask_with(&project, message.clone()).await.ended("failed", "model_key").error(), "appkiln keys add");
    owner.post("/keys", json!({"model": "team", "apiKey": KEY})).await;
    kiln.ask_with(&project, message.clone()).await;
    assert_eq!((last_key(&kiln), kiln.model.calls()), (KEY.into(), 4));

    let elsewhere = Model::start([Reply::text("OK")]).await;
    admin.post("/models", json!({"provider": format!("{}/v1", elsewhere.url), "name": "team"})).await;
    assert_has(kiln.ask_with(&project, message).await.ended("failed", "model_key").error(), "Add it again");
    assert_eq!((elsewhere.calls(), &kiln.get("/keys").await["items"][0]["usable"]), (1, &json!(false)));
}

#[tokio::test]
async fn stored_keys_outlive_a_change_of_secret_key_only_by_rotation() {
    let [old, new] = ["ab", "cd"].map(|digits| digits.repeat(32));
    let mut kiln = answering(&format!("secret_key = '{old}'")).await;
    let project = kiln.project("vanilla").await;
    kiln.post("/keys", json!({"model": "tags", "apiKey": KEY})).await;
    let added = json!({"provider": format!("{}/v1", kiln.model.url), "name": "added", "apiKey": "made-up-added"});
    kiln.admin().await.post("/models", added).await;
    let previous = format!("['{old}']");
    let both = [("APPKILN_SECRET_KEY", &*new), ("APPKILN_PREVIOUS_SECRET_KEYS", &previous)];
    let rotate = async |home: &Home, variables: &[(&str, &str)]| {
        Home::finish(home.command(&["keys", "rotate"]).envs(variables.iter().copied()), "").await
    };

    kiln.replace(&both[..1]).await;
    assert_has(kiln.ask(&project).await.ended("failed", "model_key").error(), "Add it again");
    assert_eq!((rotate(&kiln.home, &both[..1]).await.code, kiln.model.calls()), (1, 2));
    kiln.replace(&both).await;
    kiln.ask(&project).await;
    assert_eq!((last_key(&kiln), kiln.model.calls()), (KEY.into(), 3));

    assert_has(&rotate(&kiln.home, &both).await.ok().stderr, "secret_key: 2");
    kiln.replace(&both[..1]).await;
    for (model, key) in [("added", "made-up-added"), ("tags", KEY)] {
        kiln.ask_with(&project, json!({"content": "Go", "model": model})).await;
        assert_eq!(last_key(&kiln), key);
    }
}
