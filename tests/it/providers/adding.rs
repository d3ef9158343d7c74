//! What adding a model finds out about it.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_model_is_tried_with_a_tool_call_and_its_result_on_each_api() {
    let kiln = start("").await;
    let admin = kiln.admin().await;

    for (provider, name, api, limits) in [
        (
            "anthropic",
            "claude-sonnet-5-6",
            "anthropic",
            json!([1_000_000, 64_000, 2.0]),
        ),
        (
            "openai",
            "gpt-6.2-sol",
            "openai-responses",
            json!([336_000, 64_000, 2.0]),
        ),
        (
            "gemini",
            "gemini-3.8-flash",
            "gemini",
            json!([1_048_576, 64_000, 1.5]),
        ),
        (
            "deepseek",
            "deepseek-flash",
            "openai-chat",
            json!([1_000_000, 64_000, 0.3]),
        ),
    ] {
        let calls = kiln.model.calls();
        let model = add(&admin, json!({"provider": provider})).await;

        assert_eq!(
            pick(&model, &["name", "api", "edits"]),
            json!([name, api, "tools"])
        );
        assert_eq!(limits_and_price(&model), limits);
        assert_eq!(kiln.model.calls(), calls + 2);
        assert_has(&kiln.model.sent(calls + 1), "Saved.");
    }
    assert_eq!(kiln.model.refusals(), [""; 0]);
}

#[tokio::test]
async fn a_model_that_cannot_use_tools_gets_tags_and_then_builds() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let calls = || Reply::default().call("save_note", json!({"text": "hello"}));

    let trials = [
        vec![Reply::error(400, "this model does not support tools")],
        vec![Reply::error(500, "tools param requires --jinja flag")],
        vec![Reply::text("I have saved your note.")],
        vec![Reply::default().call("save_note", "{\"text\": hello")],
        vec![calls(), Reply::error(400, "roles must alternate")],
    ];
    for (number, replies) in trials.into_iter().enumerate() {
        kiln.model.add(replies);
        let model = add(&admin, json!({"name": format!("m{number}")})).await;
        assert_eq!(model["edits"], "tags", "{number}");
    }

    let chosen = add(&admin, json!({"name": "m5", "edits": "tools"})).await;
    kiln.model.add([Reply::text("I have saved your note.")]);
    let again = add(&admin, json!({"name": "m5"})).await;
    assert_eq!([&chosen["edits"], &again["edits"]], ["tools", "tags"]);

    kiln.model.add([page("Hello")]);
    let project = kiln.project("vanilla").await;
    kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(kiln.model.last_request().1["tools"], Value::Null);
}

#[tokio::test]
async fn a_model_that_refuses_the_tools_that_were_chosen_for_it_is_not_saved() {
    let kiln = start("").await;
    let url = format!("{}/v1", kiln.model.url);
    let new = json!({"provider": url, "name": "gpt-6.2-sol", "edits": "tools"});

    let (status, refused) = kiln.admin().await.post("/models", new).await;

    assert_eq!(status, 422);
    assert_has(text(&refused["error"]["message"]), "Function tools");
    assert_eq!(kiln.get("/models").await["items"], json!([]));
}

#[tokio::test]
async fn every_page_of_a_list_is_read_and_gives_a_model_its_limits() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let claude = json!({
        "id": "claude-next",
        "max_input_tokens": 500_000,
        "max_tokens": 40_000,
        "capabilities": {"image_input": {"supported": false}, "thinking": {"supported": true}},
    });
    let gemini = |name: &str, method: &str| {
        json!({
            "name": format!("models/{name}"),
            "inputTokenLimit": 90_000,
            "outputTokenLimit": 9000,
            "supportedGenerationMethods": [method],
        })
    };
    for (path, page) in [
        (
            "/v1/models",
            json!({"data": [{"id": "first"}], "has_more": true, "last_id": "first"}),
        ),
        (
            "/v1/models?after_id=first",
            json!({"data": [claude], "has_more": false, "last_id": "claude-next"}),
        ),
        (
            "/v1beta/models",
            json!({"models": [gemini("first", "generateContent")], "nextPageToken": "a+b"}),
        ),
        (
            "/v1beta/models?pageToken=a%2Bb",
            json!({"models": [gemini("embedder", "embedContent"), gemini("gemini-next", "generateContent")]}),
        ),
    ] {
        kiln.model.serve(path, page);
    }

    for (provider, name, limits, vision) in [
        (
            "anthropic",
            "claude-next",
            json!([500_000, 40_000, null]),
            false,
        ),
        ("gemini", "gemini-next", json!([90_000, 9000, null]), true),
    ] {
        let new = json!({"provider": provider, "name": name, "baseUrl": kiln.model.url, "apiKey": "made-up-key"});
        let listed = admin.post("/providers/models", new.clone()).await.1;
        assert_eq!(listed["items"], json!(["first", name]));

        let model = add(&admin, new).await;
        assert_eq!(limits_and_price(&model), limits);
        assert_eq!(model["vision"], vision);
    }
}

#[tokio::test]
async fn an_output_limit_is_found_by_trial_and_can_be_set_and_unset() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let listed = json!({"id": "gpt-4o-at-a-gateway", "context_window": 128_000});
    kiln.model.serve("/v1/models", json!({"data": [listed]}));

    let model = add(&admin, json!({"name": "gpt-4o-at-a-gateway"})).await;
    assert_eq!(limits_and_price(&model), json!([128_000, 16_000, null]));
    build(&kiln, &model, None).await;

    let model = add(
        &admin,
        json!({"name": "large", "contextTokens": 200_000, "outputTokens": 70_000}),
    )
    .await;
    build(&kiln, &model, None).await;
    assert_eq!(kiln.model.last_request().1["max_tokens"], 70_000);

    let edited = admin
        .patch(&path_of(&model), json!({"outputTokens": null}))
        .await
        .1;
    assert_eq!(edited["effectiveOutputTokens"], 32_000);
}

#[tokio::test]
async fn the_command_asks_for_the_workspace_that_a_key_needs() {
    let home = Home::new();
    let provider = Model::start([]).await;
    provider.rule(pass_the_trial);
    let run = async |args: &[&str], input: &str| Home::finish(&mut home.command(args), input).await;
    let workspace = || provider.last_request().0["anthropic-workspace-id"].clone();
    let add = ["model", "add", "anthropic", "--base-url", &provider.url];

    let refused = run(&add, "made-up-identity\n").await;
    assert_has(&refused.stderr, "--header anthropic-workspace-id:ID");

    let added = run(&add, "made-up-identity\nwrkspc_1\n").await.ok();
    assert_has(
        &added.stderr,
        "It is set to call tools, and has a context of 1000000 tokens",
    );
    assert_eq!(workspace(), "wrkspc_1");

    let id = "claude-sonnet-5-6";
    run(
        &[
            "model",
            "edit",
            id,
            "--header",
            "Anthropic-Workspace-Id: wrkspc_2",
        ],
        "",
    )
    .await
    .ok();
    assert_eq!(workspace(), "wrkspc_2");
    assert_has(&run(&["model", "show", id], "").await.stdout, "wrkspc_2");

    run(&["keys", "add", id], "made-up-identity\nwrkspc_3\n")
        .await
        .ok();
    assert_eq!(workspace(), "wrkspc_3");

    run(&["model", "edit", id, "--header", "x-team:apps"], "")
        .await
        .ok();
    let sent = || {
        ["anthropic-workspace-id", "x-team"]
            .map(|name| provider.last_request().0.contains_key(name))
    };
    assert_eq!(sent(), [true, true]);

    run(&["model", "key", id], "made-up-key\n").await.ok();
    assert_eq!(sent(), [false, true]);

    run(&["model", "edit", id, "--unset", "headers"], "")
        .await
        .ok();
    assert_eq!(sent(), [false, false]);
}

#[tokio::test]
async fn a_workspace_goes_only_with_its_own_key_and_no_agent_chooses_one() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let headers = json!({"anthropic-workspace-id": "wrkspc_server", "x-team": "apps"});
    let model = add(
        &admin,
        json!({"provider": "anthropic", "apiKey": "made-up-identity", "headers": headers}),
    )
    .await;
    let sent = || {
        let headers = kiln.model.last_request().0;
        ["anthropic-workspace-id", "x-team"].map(|name| {
            let values = headers
                .get_all(name)
                .iter()
                .map(|value| value.to_str().unwrap());
            Vec::from_iter(values).join(",")
        })
    };

    let request = model_request(json!({"model": model["id"], "max_tokens": 100}));
    let call = kiln.metered(1.0).await.post("v1/messages", &request);
    assert_eq!(
        read(call.header("anthropic-workspace-id", "wrkspc_other"))
            .await
            .0,
        200
    );
    assert_eq!(sent(), ["wrkspc_server", "apps"]);

    let key = |key: &str, headers: Value| json!({"model": model["id"], "apiKey": key, "headers": headers});
    assert_eq!(
        refusal(
            kiln.api(Method::POST, "/keys")
                .json(&key("made-up-identity", json!({})))
        )
        .await,
        (422, "model_workspace".into())
    );
    assert_eq!(
        kiln.post("/keys", key("made-up-own", json!({"x-team": "admins"})))
            .await
            .0,
        400
    );

    kiln.post(
        "/keys",
        key(
            "made-up-identity",
            json!({"anthropic-workspace-id": "wrkspc_own"}),
        ),
    )
    .await;
    build(&kiln, &model, None).await;
    assert_eq!(sent(), ["wrkspc_own", "apps"]);
}

#[tokio::test]
async fn a_credential_in_a_header_is_neither_stored_nor_shown() {
    let provider = Model::start([Reply::error(401, "made-up-gateway-token is wrong")]).await;
    let in_file = crate::billing::models::model_settings("main", &provider);
    let kiln = start(&format!(
        "{in_file}headers = {{ cf-aig-authorization = 'made-up-gateway-token' }}"
    ))
    .await;
    let admin = kiln.admin().await;

    let new = json!({"provider": kiln.model.url, "name": "m", "headers": {"X-Api-Key": "made-up"}});
    let (status, refused) = admin.post("/models", new).await;
    assert_eq!(status, 400);
    assert_has(text(&refused["error"]["message"]), "settings file");

    let log = kiln.ask(&kiln.project("vanilla").await).await;
    assert_eq!(
        provider.last_request().0["cf-aig-authorization"],
        "made-up-gateway-token"
    );
    assert_has(log.error(), "[key] is wrong");
    assert_eq!(
        admin.get("/models/main").await.1["headers"],
        json!({"cf-aig-authorization": "[hidden]"})
    );
}
