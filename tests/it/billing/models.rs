//! Changing and removing models, and choosing the default.

use reqwest::Method;

use crate::support::*;

/// Starts a server that has these settings and none of the harness's models. `kiln.model` replies
/// "OK" to everything.
pub async fn without_models(settings: &str) -> Kiln {
    let mut kiln = Kiln::start([]).await;
    kiln.model.rule(|_| Reply::text("OK"));
    restart_with(&mut kiln, settings).await;
    kiln
}

/// Restarts the server with only these settings, and so without the harness's models.
pub async fn restart_with(kiln: &mut Kiln, settings: &str) {
    kiln.home.configure(&format!("{NO_BROWSER}{settings}"));
    kiln.replace(&[]).await;
}

/// Starts a provider that replies "OK" to everything.
pub async fn start_provider() -> Model {
    let provider = Model::start([]).await;
    provider.rule(|_| Reply::text("OK"));
    provider
}

/// Adds a model with the key `made-up-first`, and returns its id.
async fn add(admin: &Person<'_>, provider: &Model, name: &str) -> String {
    let new = json!({
        "provider": format!("{}/v1", provider.url),
        "name": name,
        "apiKey": "made-up-first",
    });
    let (status, model) = admin.post("/models", new).await;
    assert_eq!(status, 201, "{model}");
    text(&model["id"]).to_owned()
}

/// Lists the models that are marked as the default.
pub async fn default_of(person: &Person<'_>) -> Vec<String> {
    let models = person.get("/models").await.1;
    let defaults = models["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|model| model["default"] == true);
    defaults
        .map(|model| text(&model["id"]).to_owned())
        .collect()
}

/// Runs a message with this model in a new project.
async fn ask(kiln: &Kiln, model: &str) -> Log {
    kiln.ask_with(
        &kiln.project("vanilla").await,
        json!({"content": "Go", "model": model}),
    )
    .await
}

/// Returns the API key of the provider's latest request.
pub fn last_key(provider: &Model) -> String {
    provider.request(provider.calls() - 1).0["authorization"]
        .to_str()
        .unwrap()
        .replace("Bearer ", "")
}

/// Returns the settings that define a model at this provider.
pub fn model_settings(id: &str, provider: &Model) -> String {
    format!(
        "[models.{id}]\napi = 'openai-chat'\nbase_url = '{}/v1'\nname = 'scripted'\n",
        provider.url
    )
}

#[tokio::test]
async fn adding_a_model_again_changes_only_its_key() {
    let kiln = without_models("").await;
    let admin = kiln.admin().await;
    let url = format!("{}/v1", kiln.model.url);
    add(&admin, &kiln.model, "main").await;
    let price = json!({"input": 3, "output": 15, "cache_read": 0.3});
    let first = json!({
        "provider": url,
        "name": "coder",
        "api": "openai-responses",
        "edits": "tags",
        "price": price,
    });
    admin.post("/models", first).await;
    let before = admin.get("/models").await.1;

    let again = json!({"provider": format!("{url}/"), "name": "coder", "apiKey": "made-up-second"});
    assert_eq!(admin.post("/models", again).await.0, 201);

    assert_eq!(admin.get("/models").await.1, before);
    assert_eq!(default_of(&admin).await, ["main"]);
    assert_eq!(
        ask(&kiln, "coder").await.of("usage")[0]["costMicros"],
        REPLY_COST
    );
    assert_eq!(last_key(&kiln.model), "made-up-second");
}

#[tokio::test]
async fn a_model_of_the_same_name_at_another_address_is_a_second_model() {
    let kiln = without_models("").await;
    let admin = kiln.admin().await;
    let elsewhere = start_provider().await;
    add(&admin, &kiln.model, "coder").await;
    kiln.post("/keys", json!({"model": "coder", "apiKey": "made-up-own"}))
        .await;

    assert_eq!(add(&admin, &elsewhere, "coder").await, "coder-2");
    assert_eq!(add(&admin, &elsewhere, "coder").await, "coder-2");

    assert_eq!(each(&kiln.get("/models").await, "id"), ["coder", "coder-2"]);
    ask(&kiln, "coder").await;
    ask(&kiln, "coder-2").await;
    assert_eq!(
        [last_key(&kiln.model), last_key(&elsewhere)],
        ["made-up-own", "made-up-first"]
    );
    assert_eq!(elsewhere.request(2).1["model"], "coder");
}

#[tokio::test]
async fn a_builder_is_told_a_name_that_leads_to_its_own_model() {
    let builder = "[builders.script]\ncommand = ['sh', '-c', 'echo \"told $APPKILN_MODEL.\"']";
    let kiln = without_models(builder).await;
    let admin = kiln.admin().await;

    for provider in [&kiln.model, &start_provider().await] {
        add(&admin, provider, "gpt-5.5").await;
    }

    for id in ["gpt-5.5", "gpt-5.5-2"] {
        let message = json!({"content": "Go", "model": id, "builder": "script"});
        let log = kiln.ask_with(&kiln.project("vanilla").await, message).await;
        assert_has(&json!(log.0).to_string(), &format!("told {id}."));
    }
}

#[tokio::test]
async fn the_default_changes_only_when_an_administrator_chooses() {
    let mut kiln = Kiln::start([]).await;
    kiln.model.rule(|_| Reply::text("OK"));
    let settings = model_settings("main", &kiln.model);
    restart_with(&mut kiln, &settings).await;
    let admin = kiln.admin().await;

    for name in ["first", "second"] {
        add(&admin, &kiln.model, name).await;
        assert_eq!(default_of(&admin).await, ["main"]);
    }

    for (id, name) in [("first", "first"), ("main", "scripted")] {
        let path = format!("/models/{id}");
        let (_, model) = admin.patch(&path, json!({"default": true})).await;
        assert_eq!(model["default"], true);

        kiln.ask(&kiln.project("vanilla").await).await;
        assert_eq!(kiln.model.request(kiln.model.calls() - 1).1["model"], name);
    }
    assert_eq!(
        kiln.audited("model.default_changed").await,
        ["admin@example.com", "admin@example.com"]
    );

    let (status, _) = admin.patch("/models/main", json!({"default": false})).await;
    assert_eq!(status, 400);
}

#[tokio::test]
async fn an_upgraded_server_keeps_its_default() {
    let mut kiln = Kiln::with(SQLITE, [Reply::text("OK")]).await;
    kiln.server.kill().await.unwrap();
    std::fs::remove_dir_all(kiln.home.path(".local/share/appkiln")).unwrap();
    let release = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/releases/0.1.0-schema12/home.tar.gz"
    );
    let release = flate2::read::GzDecoder::new(std::fs::File::open(release).unwrap());
    tar::Archive::new(release)
        .unpack(kiln.home.path(""))
        .unwrap();

    // `doctor` finds a stored model in a database that has not been migrated.
    kiln.home.configure(&format!(
        "fallback_model = 'added'\n{}",
        model_settings("main", &kiln.model)
    ));
    assert_has(&kiln.home.run(&["doctor"]).await.stdout, "✓ models");

    (kiln.server, kiln.address) = kiln
        .home
        .serve(&mut kiln.home.command(&["serve", "--listen", "127.0.0.1:0"]))
        .await;
    let admin = kiln.admin().await;
    assert_eq!(default_of(&admin).await, ["added"]);

    add(&admin, &kiln.model, "later").await;
    assert_eq!(default_of(&admin).await, ["added"]);
}

#[tokio::test]
async fn an_edit_changes_what_it_names_and_a_refused_one_changes_nothing() {
    let kiln = without_models("").await;
    let admin = kiln.admin().await;
    add(&admin, &kiln.model, "vendor/coder").await;
    let path = "/models/vendor%2Fcoder";
    let mut expected = admin.get(path).await.1;

    let change = json!({"edits": "tags", "contextTokens": 9000, "pattern": "side-*"});
    let (_, edited) = admin.patch(path, change).await;
    assert_eq!(edited["pattern"], "side-*");

    expected["edits"] = json!("tags");
    expected["contextTokens"] = json!(9000);
    expected["effectiveContextTokens"] = json!(9000);
    expected["effectiveOutputTokens"] = json!(2250);
    assert_eq!(
        admin.patch(path, json!({"pattern": null})).await.1,
        expected
    );
    assert_eq!(kiln.model.calls(), 1);

    kiln.model.add([Reply::error(401, "Wrong key")]);
    for (change, status) in [
        (json!({"apiKey": "made-up-wrong", "edits": "tools"}), 422),
        (json!({"apiKey": " "}), 400),
        (json!({"contextTokens": 5}), 400),
        (json!({"baseUrl": "nowhere"}), 400),
        (json!({"prize": null}), 400),
    ] {
        assert_eq!(
            admin.patch(path, change.clone()).await.0,
            status,
            "{change}"
        );
    }
    assert_eq!(admin.get(path).await.1, expected);

    ask(&kiln, "vendor/coder").await;
    assert_eq!(last_key(&kiln.model), "made-up-first");

    let (status, _) = admin.patch("/models/other", json!({"edits": "tags"})).await;
    assert_eq!(status, 404);
}

#[tokio::test]
async fn a_stored_key_goes_to_a_new_address_only_when_it_is_given_again() {
    let kiln = without_models("").await;
    let admin = kiln.admin().await;
    let elsewhere = start_provider().await;
    let url = format!("{}/v1", elsewhere.url);
    add(&admin, &kiln.model, "coder").await;

    let (status, refused) = admin.patch("/models/coder", json!({"baseUrl": url})).await;
    assert_eq!(status, 400);
    assert_eq!(text(&refused["error"]["field"]), "apiKey");
    assert_eq!(elsewhere.calls(), 0);

    let moved = json!({"baseUrl": format!("{url}?code=made-up-code"), "apiKey": "made-up-second"});
    let moved = admin.patch("/models/coder", moved).await.1;
    assert_eq!(moved["baseUrl"], url);

    ask(&kiln, "coder").await;
    assert_eq!(last_key(&elsewhere), "made-up-second");
    assert_eq!(elsewhere.calls(), 2);

    let changes = admin.audit("action=model.changed").await;
    assert_eq!(
        changes[0]["details"]["fields"],
        json!(["apiKey", "baseUrl"])
    );
    assert!(
        !json!([moved, changes, kiln.home.log(), kiln.home.stored()])
            .to_string()
            .contains("made-up-second")
    );
}

#[tokio::test]
async fn a_model_of_the_settings_file_is_changed_only_there() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;

    for (method, change, place) in [
        (Method::PATCH, json!({"edits": "tags"}), "[models.openai]"),
        (Method::DELETE, json!({}), "[models.openai]"),
        (Method::PATCH, json!({"default": true}), "`default_model`"),
    ] {
        let (status, refused) = send_json(admin.api(method, "/models/openai").json(&change)).await;
        assert_eq!(status, 409);
        assert_eq!(text(&refused["error"]["code"]), "in_settings");
        assert_has(text(&refused["error"]["message"]), place);
    }
}

#[tokio::test]
async fn removing_a_model_picks_no_default_and_forgets_no_members_key_unasked() {
    let kiln = without_models("").await;
    let admin = kiln.admin().await;

    for name in ["first", "second", "third"] {
        add(&admin, &kiln.model, name).await;
    }

    kiln.post("/keys", json!({"model": "second", "apiKey": "made-up-own"}))
        .await;

    assert_eq!(
        refusal(admin.api(Method::DELETE, "/models/first")).await,
        (409, "is_default".into())
    );
    assert_eq!(
        refusal(admin.api(Method::DELETE, "/models/second")).await,
        (409, "has_member_keys".into())
    );
    assert_eq!(each(&kiln.get("/keys").await, "model"), ["second"]);

    assert_eq!(admin.delete("/models/second?forgetKeys=true").await, 204);
    assert_eq!(kiln.get("/keys").await["items"], json!([]));
    assert_eq!(admin.delete("/models/first").await, 204);
    assert_eq!(admin.delete("/models/first").await, 404);

    add(&admin, &kiln.model, "first").await;
    assert_eq!(default_of(&admin).await, ["third"]);

    let removals = admin.audit("action=model.removed").await;
    let removed: Vec<_> = removals.iter().map(|entry| &entry["subject"]).collect();
    assert_eq!(removed, ["second", "first"]);
    assert_eq!(kiln.audited("model.added").await, ["admin@example.com"; 4]);
}

#[tokio::test]
async fn runs_under_way_take_up_a_new_key_and_call_no_removed_model() {
    let kiln = without_models("[worker]\nconcurrency = 1").await;
    let admin = kiln.admin().await;

    for name in ["first", "second"] {
        add(&admin, &kiln.model, name).await;
    }

    let reads = || Reply::text(reading("index.html")).held();
    kiln.model.add([reads(), Reply::text("OK"), reads()]);
    let running = kiln.send(&kiln.project("vanilla").await).await;
    until("the run calls", || kiln.model.calls() == 3).await;
    let queued = kiln.send(&kiln.project("vanilla").await).await;

    let new_key = json!({"apiKey": "made-up-second"});
    assert_eq!(admin.patch("/models/first", new_key).await.0, 200);
    kiln.model.release();
    until("the run calls again", || kiln.model.calls() == 5).await;
    assert_eq!(last_key(&kiln.model), "made-up-second");

    assert_eq!(admin.delete("/models/first").await, 204);
    kiln.model.release();

    for run in [running, queued] {
        let log = kiln
            .follow(&run)
            .await
            .log()
            .await
            .ended("failed", "model_error");
        assert_has(log.error(), "`first` has been removed");
    }
    assert_eq!(kiln.model.calls(), 5);
}

#[tokio::test]
async fn the_default_gemini_model_costs_its_standard_price_which_is_never_stored() {
    let kiln = without_models("").await;
    let admin = kiln.admin().await;
    let providers = kiln.get("/providers").await;
    let gemini = providers["items"]
        .as_array()
        .unwrap()
        .iter()
        .find(|provider| provider["name"] == "gemini")
        .unwrap();
    let id = add(&admin, &kiln.model, text(&gemini["defaultModel"])).await;

    // 80 tokens in at $1.50 a million, 20 cached at $0.15 and 10 out at $7.50.
    assert_eq!(ask(&kiln, &id).await.of("usage")[0]["costMicros"], 198);

    let path = format!("/models/{id}");
    let edited = admin
        .patch(&path, json!({"edits": "tags", "apiKey": "made-up-second"}))
        .await
        .1;
    assert_eq!(
        json!([edited["price"], edited["builtInPrice"]["input"]]),
        json!([null, 1.5])
    );

    admin
        .patch(&path, json!({"price": {"input": 0, "output": 1}}))
        .await;
    assert_eq!(ask(&kiln, &id).await.of("usage")[0]["costMicros"], 10);

    admin.patch(&path, json!({"price": null})).await;
    assert_eq!(ask(&kiln, &id).await.of("usage")[0]["costMicros"], 198);
}
