//! Showing a model's thinking, choosing its effort, and sending its thinking back.

use super::*;

#[tokio::test]
async fn thinking_is_asked_for_and_an_effort_is_sent_in_each_models_own_terms() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let gemini = "/generationConfig/thinkingConfig";

    for (provider, name, pointer, expected) in [
        (
            "anthropic",
            "claude-sonnet-5-6",
            "/output_config",
            json!({"effort": "max"}),
        ),
        (
            "anthropic",
            "claude-haiku-4-5",
            "/thinking",
            json!({"type": "enabled", "budget_tokens": 32_000}),
        ),
        (
            "openai",
            "gpt-6.2-sol",
            "/reasoning",
            json!({"summary": "auto", "effort": "max"}),
        ),
        (
            "gemini",
            "gemini-3.8-flash",
            gemini,
            json!({"includeThoughts": true, "thinkingLevel": "HIGH"}),
        ),
        (
            "gemini",
            "gemini-2.5-pro",
            gemini,
            json!({"includeThoughts": true, "thinkingBudget": 24_576}),
        ),
        (
            "deepseek",
            "deepseek-flash",
            "/reasoning_effort",
            json!("max"),
        ),
    ] {
        let model = add(&admin, json!({"provider": provider, "name": name})).await;
        let log = build(&kiln, &model, Some("max")).await;

        assert_eq!(
            log.each("thinking", "text").concat(),
            "A heading will do.",
            "{name}"
        );
        assert_eq!(
            kiln.model.last_request().1.pointer(pointer),
            Some(&expected),
            "{name}"
        );
        assert!(!log.codes().contains(&"context_compacted"), "{name}");
    }

    let model = add(&admin, json!({"provider": "openai", "name": "gpt-4.1"})).await;
    build(&kiln, &model, Some("max")).await;
    assert_eq!(kiln.get("/models").await["items"][6]["thinks"], false);
}

#[tokio::test]
async fn a_messages_effort_comes_before_the_models_and_a_refused_one_is_dropped() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let model = add(
        &admin,
        json!({"provider": "openai", "name": "gpt-5.1", "effort": "low"}),
    )
    .await;
    let sent_effort = || kiln.model.last_request().1["reasoning"]["effort"].clone();
    let project = kiln.project("vanilla").await;

    kiln.ask(&project).await;
    assert_eq!(sent_effort(), "low");

    let mut command =
        kiln.home
            .command(&["build", "Go", "--project", &project, "--effort", "high"]);
    Home::finish(command.env("APPKILN_TOKEN", &kiln.token), "")
        .await
        .ok();
    assert_eq!(sent_effort(), "high");

    let log = kiln
        .ask_with(&project, json!({"content": "Go", "effort": "max"}))
        .await;
    assert_has(text(&log.problem("model_error")["repair"]), "high effort");
    assert_eq!(sent_effort(), "high");

    kiln.model.add([Reply::error(
        400,
        "Unsupported parameter: 'reasoning.effort'",
    )]);
    kiln.ask(&project).await.ended("succeeded", "no_changes");
    assert_eq!(sent_effort(), Value::Null);

    admin.patch(&path_of(&model), json!({"effort": null})).await;
    kiln.ask(&project).await;
    assert_eq!(sent_effort(), Value::Null);
}

#[tokio::test]
async fn an_organization_that_may_not_see_thinking_still_builds() {
    let kiln = start("").await;
    let admin = kiln.admin().await;

    let model = add(
        &admin,
        json!({"provider": "openai", "apiKey": "made-up-unverified"}),
    )
    .await;
    assert_eq!(
        pick(&model, &["thinking", "edits"]),
        json!([false, "tools"])
    );
    build(&kiln, &model, None).await;

    admin
        .patch(&path_of(&model), json!({"thinking": true}))
        .await;
    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("succeeded", "no_changes");
    assert_has(
        text(&log.problem("model_error")["repair"]),
        "thinking is not shown",
    );
}

#[tokio::test]
async fn a_reply_of_thinking_alone_can_be_sent_back() {
    let only_thinking = Reply::default().thinking("Let me see.").length();
    let kiln =
        Kiln::without_browser("", [only_thinking, writes_a_page(), Reply::text("Done.")]).await;

    let message = json!({"content": "Go", "model": "anthropic"});
    kiln.ask_with(&kiln.project("vanilla").await, message)
        .await
        .ended("succeeded", "built");

    assert_eq!(
        kiln.model.request(2).1["messages"][1]["content"][0]["type"],
        "thinking"
    );
}

#[tokio::test]
async fn signed_thinking_is_never_sent_after_a_prompt_that_has_changed() {
    let kiln = Kiln::without_browser("", []).await;
    let reads = || {
        Reply::default()
            .thinking("First, look.")
            .call("read_file", json!({"path": "index.html"}))
    };

    // The first drops the image from the opening, and the second shortens the prompt.
    for error in ["image: this model takes no images", "prompt is too long"] {
        kiln.model.add([
            reads(),
            Reply::error(400, error),
            reads(),
            writes_a_page(),
            Reply::text("Done."),
        ]);
        let content =
            "Show each of these words. ".repeat(if error.contains("long") { 1200 } else { 1 });
        let message = json!({"content": content, "model": "anthropic", "images": [PNG]});

        kiln.ask_with(&kiln.project("vanilla").await, message)
            .await
            .ended("succeeded", "built");

        // What was thought since the change is kept.
        assert!(
            kiln.model
                .sent(kiln.model.calls() - 1)
                .matches("\"signature\"")
                .count()
                >= 2
        );
    }
    assert_eq!(kiln.model.refusals(), [""; 0]);
}

#[tokio::test]
async fn a_file_that_is_locked_during_a_run_leaves_no_stale_thinking() {
    let kiln = Kiln::without_browser("", [writes_a_page().held(), Reply::text("Done.")]).await;
    let project = kiln.project("vanilla").await;
    let message = json!({"content": "Go", "model": "anthropic"});
    let run = kiln
        .post(&format!("/projects/{project}/messages"), message)
        .await
        .1;
    until("the model is called", || kiln.model.calls() == 1).await;

    let mut lock = kiln
        .home
        .command(&["projects", "lock", &project, "style.css"]);
    Home::finish(lock.env("APPKILN_TOKEN", &kiln.token), "")
        .await
        .ok();
    kiln.model.release();

    let log = kiln
        .follow(text(&run["id"]))
        .await
        .log()
        .await
        .ended("succeeded", "built");
    assert!(log.codes().contains(&"context_compacted"));
    assert_eq!(kiln.model.refusals(), [""; 0]);
}
