//! What single providers demand, beyond the API that they speak.

use super::*;

#[tokio::test]
async fn openrouter_gives_prices_and_limits_caches_claude_and_is_paid_what_it_reports() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let claude = json!({
        "id": "anthropic/claude-sonnet-5.6",
        "context_length": 1_000_000,
        "top_provider": {"context_length": 900_000, "max_completion_tokens": 50_000},
        "pricing": {
            "prompt": "0.000002",
            "completion": "0.00001",
            "input_cache_read": "0.0000001",
            "overrides": [{"min_prompt_tokens": 200_000, "prompt": "0.000004", "completion": "0.000015"}],
        },
        "supported_parameters": ["tools", "reasoning"],
    });
    let router = json!({"id": "openrouter/auto", "pricing": {"prompt": "-1", "completion": "-1"}});
    kiln.model
        .serve("/api/v1/models", json!({"data": [router, claude]}));

    let model = add(&admin, json!({"provider": "openrouter"})).await;
    assert_eq!(limits_and_price(&model), json!([900_000, 50_000, 2.0]));
    assert_eq!(
        pick(&model["builtInPrice"], &["output", "cache_read"]),
        json!([10.0, 0.1])
    );
    assert_eq!(model["builtInPrice"]["long_context"]["above"], 200_000);

    let log = build(&kiln, &model, Some("high")).await;
    let request = kiln.model.last_request().1;
    assert_eq!(log.of("usage")[0]["costMicros"], 777);
    assert_eq!(
        request["reasoning"],
        json!({"effort": "high", "summary": "auto"})
    );
    assert_eq!(request["cache_control"]["type"], "ephemeral");
    assert_eq!(
        request["messages"][0]["content"][0]["cache_control"]["type"],
        "ephemeral"
    );

    let model = add(
        &admin,
        json!({"provider": "openrouter", "name": "openrouter/auto"}),
    )
    .await;
    assert_eq!(model["builtInPrice"], Value::Null);
}

#[tokio::test]
async fn deepseek_and_geminis_openai_route_get_back_what_they_sent_with_a_call() {
    let kiln = start("").await;
    let admin = kiln.admin().await;

    // In its trial the model does not think, so DeepSeek's `reasoning_content` is empty.
    for name in ["deepseek-v4-pro", "gemini-3.8-flash"] {
        let model = add(&admin, json!({"name": name})).await;
        assert_eq!(model["edits"], "tools");
        build(&kiln, &model, None).await;
    }
    assert_eq!(kiln.model.refusals(), [""; 0]);

    let error = json!([{"error": {"code": 400, "message": "API key not valid.", "details": [{"reason": "API_KEY_INVALID"}]}}]);
    kiln.model.add([Reply::failure(400, 0, error)]);
    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "model_key");
    assert_has(log.error(), "API key not valid.");
}

#[tokio::test]
async fn after_a_malformed_call_gemini_keeps_its_finished_calls_and_is_asked_for_smaller_parts() {
    let write =
        json!({"name": "write_file", "args": {"path": "index.html", "content": "<h1>Kept</h1>"}});
    let parts = json!([{"functionCall": write, "thoughtSignature": "sealed"}]);
    let candidate = json!({"content": {"parts": parts}, "finishReason": "MALFORMED_FUNCTION_CALL"});
    let malformed = Reply::raw(format!("data: {}\n\n", json!({"candidates": [candidate]})));
    let kiln = Kiln::without_browser("", [malformed, Reply::text("Done.")]).await;

    let project = kiln.project("vanilla").await;
    let message = json!({"content": "Go", "model": "gemini"});
    kiln.ask_with(&project, message)
        .await
        .ended("succeeded", "built");

    assert_has(&kiln.source(&project, "index.html").await.unwrap(), "Kept");
    assert_has(&kiln.model.sent(1), "again in smaller parts");
}

#[tokio::test]
async fn a_spending_cap_ends_a_run_at_once_as_a_want_of_credit() {
    let error = json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
    let kiln = Kiln::without_browser("", [Reply::failure(429, 0, json!({"error": error}))]).await;

    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "model_credit");

    assert_has(log.error(), "spending cap");
    assert_eq!(kiln.model.calls(), 1);
}
