//! Each model API, with native tools.

use crate::support::*;

/// Returns replies that call each kind of tool, and one tool that does not exist.
fn tool_script() -> [Reply; 3] {
    [
        Reply::text("Writing.")
            .call(
                "write_file",
                json!({"path": "index.html", "content": "<h1>Hello \"é\"</h1>\n"}),
            )
            .call("delete_file", json!({"path": "script.js"})),
        Reply::default()
            .call(
                "edit_file",
                json!({"path": "index.html", "find": "Hello", "replace": "Goodbye"}),
            )
            .call("read_file", json!({"path": "index.html"}))
            .call("search_files", json!({"text": "GOODBYE"}))
            .call("run_command", json!({"command": "ls"}))
            .call("make_coffee", json!({})),
        Reply::text("Done."),
    ]
}

/// Runs [`tool_script`] on `model`, checks the run, and returns the last request to the provider.
async fn run_tool_script(model: &str) -> (reqwest::header::HeaderMap, Value) {
    let kiln = Kiln::without_browser("", tool_script()).await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .ask_with(&project, json!({"content": "Greet", "model": model}))
        .await;
    assert_eq!(kiln.visit(log.preview()).await, "<h1>Goodbye \"é\"</h1>\n");
    assert_eq!(log.file_text("index.html"), "<h1>Goodbye \"é\"</h1>\n");

    let first_file = log.of("file")[0]["seq"].as_u64();
    assert!(
        first_file < log.of("usage")[0]["seq"].as_u64(),
        "a file is shown while its call streams"
    );

    let usage = log.of("usage");
    assert_eq!(usage.len(), 3);
    for call in usage {
        assert_eq!(call["input"], 80);
        assert_eq!(call["cacheRead"], 20);
        assert_eq!(call["output"], 10);
    }

    kiln.model.request(2)
}

/// Asserts the results that the model got for the second reply of [`tool_script`].
fn assert_results(results: Vec<&str>) {
    assert_eq!(
        results[..4],
        [
            "Saved.",
            "<h1>Goodbye \"é\"</h1>\n",
            "index.html:1: <h1>Goodbye \"é\"</h1>\n",
            "collections.js\nindex.html\nstyle.css\n"
        ]
    );
    assert_has(results[4], "does not fit any tool");
}

#[tokio::test]
async fn native_tools_work_over_chat_completions() {
    let (headers, request) = run_tool_script("openai").await;
    assert_eq!(headers["authorization"], "Bearer made-up-key");
    assert_eq!(text(&request["model"]), "scripted");
    assert_eq!(request["stream_options"]["include_usage"], true);
    assert_eq!(request["tools"][0]["function"]["name"], "read_file");

    let messages = request["messages"].as_array().unwrap();
    let roles: Vec<_> = messages
        .iter()
        .map(|message| text(&message["role"]))
        .collect();
    assert_eq!(
        roles[..6],
        ["system", "user", "assistant", "tool", "tool", "assistant"]
    );
    assert_eq!(
        messages[5]["tool_calls"][1]["id"],
        messages[7]["tool_call_id"]
    );
    assert_results(
        messages[6..]
            .iter()
            .map(|message| text(&message["content"]))
            .collect(),
    );
}

#[tokio::test]
async fn native_tools_work_over_anthropic_messages() {
    let (headers, request) = run_tool_script("anthropic").await;
    assert_eq!(
        [&headers["x-api-key"], &headers["anthropic-version"]],
        ["made-up-key", "2023-06-01"]
    );
    assert_eq!(request["max_tokens"], 32000);
    assert_eq!(
        request["tools"][0]["input_schema"]["required"],
        json!(["path"])
    );

    let results = request["messages"][4]["content"].as_array().unwrap();
    assert_eq!(
        results[1]["tool_use_id"],
        request["messages"][3]["content"][1]["id"]
    );
    assert_eq!(results[4]["is_error"], true);
    assert_results(
        results
            .iter()
            .map(|result| text(&result["content"]))
            .collect(),
    );
}

#[tokio::test]
async fn native_tools_work_over_responses_and_its_items_come_back_whole() {
    let (headers, request) = run_tool_script("responses").await;
    assert_eq!(headers["authorization"], "Bearer made-up-key");
    assert_eq!(request["store"], false);
    assert_eq!(request["include"][0], "reasoning.encrypted_content");
    assert_eq!(request["tools"][0]["strict"], false);

    let input = request["input"].as_array().unwrap();
    assert_eq!(input[1]["encrypted_content"], "sealed");
    assert_eq!(input[2]["phase"], "commentary");
    assert_eq!(input[3]["id"], "fc_0");
    assert_eq!(input[5]["call_id"], "call_0");
    assert_results(
        input[input.len() - 5..]
            .iter()
            .map(|result| text(&result["output"]))
            .collect(),
    );
}

#[tokio::test]
async fn native_tools_work_over_gemini_and_a_signature_stays_on_its_part() {
    let (headers, request) = run_tool_script("gemini").await;
    assert_eq!(headers["x-goog-api-key"], "made-up-key");
    assert_eq!(
        request["tools"][0]["functionDeclarations"][0]["name"],
        "read_file"
    );

    let reply = &request["contents"][1];
    let results = request["contents"][4]["parts"].as_array().unwrap();
    let signatures: Vec<_> = reply["parts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|part| part["thoughtSignature"].as_str())
        .collect();
    assert_eq!(text(&reply["role"]), "model");
    assert_eq!(signatures, [None, Some("sealed"), None]);
    assert_eq!(results[1]["functionResponse"]["name"], "read_file");

    let mut outputs = Vec::new();
    for part in results {
        let response = part["functionResponse"]["response"].as_object().unwrap();
        outputs.push(text(response.values().next().unwrap()));
    }

    assert_results(outputs);
}

#[tokio::test]
async fn a_tool_call_cut_off_by_the_output_limit_leaves_the_old_file() {
    let cut = Reply::default()
        .call(
            "write_file",
            r#"{"path": "style.css", "content": "body { col"#,
        )
        .length();

    let kiln = Kiln::without_browser(
        "",
        [
            cut,
            Reply::default().call(
                "write_file",
                json!({"path": "script.js", "content": "console.log(1)"}),
            ),
            Reply::text("Done."),
            Reply::text("<done/>"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln
        .ask_with(
            &project,
            json!({"content": "Style it", "model": "anthropic"}),
        )
        .await
        .ended("succeeded", "built");

    assert_eq!(log.file_states("style.css"), ["writing", "discarded"]);
    assert_has(
        &kiln.source(&project, "style.css").await.unwrap(),
        "system-ui",
    );
    assert_has(&kiln.model.sent(1), "cut off by the output limit");
    assert_has(
        &kiln.model.sent(3),
        "Your change to style.css was never made",
    );
}

#[tokio::test]
async fn a_providers_usual_variable_is_never_picked_up() {
    let kiln = Kiln::custom("", [], |serve| {
        serve.env_remove("TEST_KEY");
        serve.env("OPENAI_API_KEY", "made-up-ambient");
    })
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("failed", "model_key");

    assert_has(log.error(), "TEST_KEY");
    assert_eq!(kiln.model.calls(), 0);
}

#[tokio::test]
async fn an_empty_reply_is_no_success() {
    let kiln = Kiln::start([Reply::text("")]).await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("failed", "model_error");

    assert_has(log.error(), "empty");
}
