//! Servers that people run themselves: Ollama, llama.cpp and vLLM.

use super::*;

#[tokio::test]
async fn ollama_is_told_the_size_of_its_context_and_to_drop_nothing() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let shown = |parameters: &str| {
        json!({
            "model_info": {"qwen3.context_length": 262_144},
            "capabilities": ["completion", "tools", "thinking"],
            "parameters": parameters,
        })
    };
    kiln.model.serve("/api/ps", json!({"models": []}));
    kiln.model.serve("/api/show", shown("temperature 0.6"));

    let model = add(&admin, json!({"name": "qwen3:8b"})).await;
    assert_eq!(
        pick(&model, &["provider", "edits", "vision"]),
        json!(["ollama", "tools", false])
    );

    let log = build(&kiln, &model, Some("low")).await;
    let request = kiln.model.last_request().1;
    assert_eq!(
        request["options"],
        json!({"num_ctx": 32_768, "num_predict": 8192})
    );
    assert_eq!(
        pick(&request, &["truncate", "think"]),
        json!([false, "low"])
    );
    assert_eq!(request["messages"][3]["tool_name"], "write_file");
    assert_eq!(log.each("thinking", "text").concat(), "A heading will do.");
    assert_eq!(token_counts(log.of("usage")[0]), [100, 10, 0, 0]);

    kiln.model.serve(
        "/api/show",
        shown("stop \"</s>\"\nnum_ctx                        65536"),
    );
    let again = add(&admin, json!({"name": "qwen3:8b"})).await;
    assert_eq!(again["effectiveContextTokens"], 65_536);
}

#[tokio::test]
async fn llama_cpp_and_vllm_say_how_large_their_context_is() {
    let kiln = start("").await;
    let admin = kiln.admin().await;

    let listed = json!({"id": "served", "max_model_len": 16_384});
    kiln.model.serve("/v1/models", json!({"data": [listed]}));
    let model = add(&admin, json!({"provider": "vllm"})).await;
    assert_eq!(limits_and_price(&model), json!([16_384, 4096, null]));
    assert_eq!(model["edits"], "tools");

    let listed =
        json!({"id": "small.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131_072}});
    kiln.model.serve("/v1/models", json!({"data": [listed]}));
    kiln.model.serve(
        "/props",
        json!({"default_generation_settings": {"n_ctx": 4096}}),
    );
    let model = add(&admin, json!({})).await;
    assert_eq!(limits_and_price(&model), json!([4096, 1024, null]));
    assert_eq!(
        pick(&model, &["provider", "edits"]),
        json!(["llama.cpp", "tags"])
    );
}

#[tokio::test]
async fn a_reply_to_a_prompt_that_the_server_silently_shortened_is_not_used() {
    let kiln = start("").await;
    add(
        &kiln.admin().await,
        json!({"name": "small", "edits": "tags"}),
    )
    .await;
    let choice =
        json!({"delta": {"content": file("index.html", "Guessed")}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": 1500, "completion_tokens": 10});
    let truncated = format!("data: {}\n\n", json!({"choices": [choice], "usage": usage}));
    kiln.model.add([Reply::raw(truncated), page("Asked for")]);

    let project = kiln.project("vanilla").await;
    let message = json!({"content": "Show each of these words. ".repeat(600)});
    let log = kiln
        .ask_with(&project, message)
        .await
        .ended("succeeded", "built");

    assert_has(
        text(&log.problem("model_context")["message"]),
        "read only 1500 of about",
    );
    assert_has(
        &kiln.source(&project, "index.html").await.unwrap(),
        "Asked for",
    );
}

#[tokio::test]
async fn thinking_that_a_server_leaves_out_of_the_prompt_is_no_loss() {
    let kiln = start("").await;
    add(
        &kiln.admin().await,
        json!({"name": "small", "edits": "tags", "contextTokens": 100_000}),
    )
    .await;
    let thinking: String = (0..5000).map(|step| format!("Step {step}. ")).collect();
    let choice = json!({"delta": {"content": "It is a page."}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": 2500, "completion_tokens": 10});
    kiln.model.add([
        Reply::text(format!(
            "<think>{thinking}</think>{}",
            reading("index.html")
        )),
        Reply::raw(format!(
            "data: {}\n\n",
            json!({"choices": [choice], "usage": usage})
        )),
    ]);

    let log = kiln.ask(&kiln.project("vanilla").await).await;

    assert_has(&kiln.model.sent(kiln.model.calls() - 1), "Step 4999.");
    assert!(!log.codes().contains(&"model_context"));
}

#[tokio::test]
async fn a_proxy_in_the_environment_carries_calls_to_other_machines_only() {
    let provider = Model::start([]).await;
    let proxy = Model::start([]).await;
    provider.rule(pass_the_trial);
    proxy.rule(pass_the_trial);
    let home = Home::new();
    let by_name = provider.url.replace("127.0.0.1", "localhost");

    for (url, expected) in [
        (&*provider.url, [2, 0]),
        (&by_name, [4, 0]),
        ("http://models.invalid", [4, 2]),
    ] {
        let mut add = home.command(&["model", "add", &format!("{url}/v1"), "--name", "m"]);
        add.env_remove("NO_PROXY")
            .env_remove("no_proxy")
            .env("http_proxy", &proxy.url);
        Home::finish(&mut add, "").await.ok();

        assert_eq!([provider.calls(), proxy.calls()], expected, "{url}");
    }
}
