//! Users' own provider keys, and rotating the key that encrypts them.

use super::models::{default_of, restart_with};
use crate::support::*;

const KEY: &str = "made-up-own-key";

/// Returns the API key of the provider's latest request.
fn last_key(kiln: &Kiln) -> String {
    kiln.model.request(kiln.model.calls() - 1).0["authorization"]
        .to_str()
        .unwrap()
        .replace("Bearer ", "")
}

/// Starts a server whose provider replies "OK" to everything.
async fn start_server(settings: &str) -> Kiln {
    let kiln = Kiln::with(&format!("{NO_BROWSER}{settings}"), []).await;
    kiln.model.rule(|_| Reply::text("OK"));
    kiln
}

#[tokio::test]
async fn a_key_serves_its_owner_alone_and_never_comes_back() {
    let kiln = start_server("").await;
    let owner = kiln.owner();
    let other = kiln.member("a@example.com").await;
    let project = kiln.project("vanilla").await;

    let echo = || Reply::error(401, &format!("Incorrect API key provided: {KEY}"));
    kiln.model.add([echo()]);
    let refused = owner
        .post("/keys", json!({"model": "tags", "apiKey": KEY}))
        .await;
    assert_eq!(refused.0, 422);
    assert_eq!(kiln.get("/keys").await["items"], json!([]));

    let mut add = kiln.home.command(&["keys", "add", "tags"]);
    Home::finish(add.env("APPKILN_TOKEN", &kiln.token), &format!("{KEY}\r\n"))
        .await
        .ok();

    kiln.ask(&project).await;
    assert_eq!(last_key(&kiln), KEY);

    owner
        .patch(
            &format!("/projects/{project}"),
            json!({"visibility": "edit"}),
        )
        .await;

    kiln.finish(other.message(&project)).await;
    assert_eq!(last_key(&kiln), "made-up-key");

    kiln.model.add([echo()]);
    let failed = kiln.ask(&project).await.ended("failed", "model_key");
    let keys = kiln.get("/keys").await;
    let everything_shown_or_stored = json!([
        refused.1,
        failed.0,
        keys,
        kiln.get("/models").await,
        kiln.home.log(),
        kiln.home.stored()
    ]);
    assert!(!everything_shown_or_stored.to_string().contains(KEY));

    let key_id = each(&keys, "id")[0];
    assert_eq!(owner.delete(&format!("/keys/{key_id}")).await, 204);
    kiln.ask(&project).await;
    assert_eq!(last_key(&kiln), "made-up-key");
}

#[tokio::test]
async fn only_an_administrator_sets_a_base_url_and_a_model_can_demand_own_keys() {
    let kiln = start_server("").await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let url = format!("{}/v1", kiln.model.url);

    let key = json!({"provider": url, "apiKey": KEY});
    assert_eq!(owner.post("/keys", key).await.0, 403);
    assert_eq!(kiln.model.calls(), 0);

    let key = json!({"provider": url, "name": "personal", "apiKey": KEY});
    assert_eq!(admin.post("/keys", key).await.0, 201);
    assert!(each(&admin.get("/models").await.1, "id").contains(&"personal"));
    assert!(!each(&owner.get("/models").await.1, "id").contains(&"personal"));

    let shared =
        json!({"provider": url, "name": "team", "apiKey": "made-up-trial", "ownKeys": true});
    assert_eq!(admin.post("/models", shared).await.1["needsKey"], true);

    let project = owner.project().await;
    let message = json!({"content": "Go", "model": "team"});
    let log = kiln.ask_with(&project, message.clone()).await;
    assert_has(log.ended("failed", "model_key").error(), "appkiln keys add");

    owner
        .post("/keys", json!({"model": "team", "apiKey": KEY}))
        .await;
    kiln.ask_with(&project, message.clone()).await;
    assert_eq!(last_key(&kiln), KEY);
    assert_eq!(kiln.model.calls(), 4);

    let elsewhere = Model::start([Reply::text("OK")]).await;
    let moved = json!({"baseUrl": format!("{}/v1", elsewhere.url), "ownKeys": false});
    assert_eq!(admin.patch("/models/team", moved).await.0, 200);

    let log = kiln.ask_with(&project, message).await;
    assert_has(log.ended("failed", "model_key").error(), "Add it again");
    assert_eq!(elsewhere.calls(), 1);
    assert_eq!(kiln.get("/keys").await["items"][0]["usable"], false);
}

#[tokio::test]
async fn an_own_model_replaces_and_hides_no_other_of_its_name() {
    let kiln = start_server("").await;
    let admin = kiln.admin().await;
    let others = [Model::start([]).await, Model::start([]).await];
    let at = |url: &str, key: &str| {
        json!({
            "provider": format!("{url}/v1"),
            "name": "coder",
            "apiKey": key,
        })
    };

    admin
        .post("/models", at(&kiln.model.url, "made-up-server"))
        .await;
    for (other, id) in others.iter().zip(["coder-2", "coder-3"]) {
        other.rule(|_| Reply::text("OK"));
        assert_eq!(
            admin.post("/keys", at(&other.url, KEY)).await.1["model"],
            id
        );
    }

    // At the server's own address, it is a key for the server's model.
    assert_eq!(
        admin.post("/keys", at(&kiln.model.url, KEY)).await.1["model"],
        "coder"
    );
    assert_eq!(admin.get("/models/coder").await.1["memberKeys"], 1);
    assert_eq!(
        each(&admin.get("/keys").await.1, "model"),
        ["coder", "coder-3", "coder-2"]
    );

    let renewed = admin
        .post(
            "/keys",
            json!({"model": "coder-2", "apiKey": "made-up-renewed"}),
        )
        .await;
    assert_eq!(renewed.0, 201, "{}", renewed.1);

    let message = json!({"content": "Go", "model": "coder-2"});
    kiln.finish(admin.message(&admin.project().await).json(&message))
        .await;
    assert_eq!(
        others[0].request(2).0["authorization"],
        "Bearer made-up-renewed"
    );
}

#[tokio::test]
async fn on_a_server_with_no_model_a_members_first_own_one_stays_the_default() {
    let mut kiln = start_server("").await;
    restart_with(&mut kiln, "").await;
    let admin = kiln.admin().await;

    for name in ["first", "second", "first", "second"] {
        let own =
            json!({"provider": format!("{}/v1", kiln.model.url), "name": name, "apiKey": KEY});
        assert_eq!(admin.post("/keys", own).await.0, 201);
        assert_eq!(default_of(&admin).await, ["first"]);
    }
}

#[tokio::test]
async fn stored_keys_outlive_a_change_of_secret_key_only_by_rotation() {
    let [old, new] = ["ab", "cd"].map(|digits| digits.repeat(32));
    let mut kiln = start_server(&format!("secret_key = '{old}'")).await;
    let project = kiln.project("vanilla").await;
    kiln.post("/keys", json!({"model": "tags", "apiKey": KEY}))
        .await;
    let added = json!({
        "provider": format!("{}/v1", kiln.model.url),
        "name": "added",
        "apiKey": "made-up-added",
    });
    kiln.admin().await.post("/models", added).await;

    let previous = format!("['{old}']");
    let both = [
        ("APPKILN_SECRET_KEY", &*new),
        ("APPKILN_PREVIOUS_SECRET_KEYS", &previous),
    ];
    let rotate = async |home: &Home, variables: &[(&str, &str)]| {
        Home::finish(
            home.command(&["keys", "rotate"])
                .envs(variables.iter().copied()),
            "",
        )
        .await
    };

    kiln.replace(&both[..1]).await;
    let log = kiln.ask(&project).await.ended("failed", "model_key");
    assert_has(log.error(), "Add it again");
    assert_eq!(rotate(&kiln.home, &both[..1]).await.code, 1);
    assert_eq!(kiln.model.calls(), 2);

    kiln.replace(&both).await;
    kiln.ask(&project).await;
    assert_eq!(last_key(&kiln), KEY);
    assert_eq!(kiln.model.calls(), 3);

    assert_has(
        &rotate(&kiln.home, &both).await.ok().stderr,
        "secret_key: 2",
    );
    kiln.replace(&both[..1]).await;

    for (model, key) in [("added", "made-up-added"), ("tags", KEY)] {
        kiln.ask_with(&project, json!({"content": "Go", "model": model}))
            .await;
        assert_eq!(last_key(&kiln), key);
    }
}
