//! Each model API, with native tools.

use crate::support::*;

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

/// Gives the last request.
async fn run_tool_script(model: &str) -> (reqwest::header::HeaderMap, Value) {
    let kiln = Kiln::start(tool_script()).await;
    let log = kiln
        .ask_with(
            &kiln.project("vanilla").await,
            json!({"content": "Greet", "model": model}),
        )
        .await;
    assert_eq!(kiln.visit(log.preview()).await, "<h1>Goodbye \"é\"</h1>\n");
    assert_eq!(log.file_text("index.html"), "<h1>Goodbye \"é\"</h1>\n");

    let first_file = log.of("file")[0]["seq"].as_u64();
    assert!(
        first_file < log.of("usage")[0]["seq"].as_u64(),
        "a file is shown while its call streams"
    );
    assert_eq!(
        log.of("usage")
            .iter()
            .map(|usage| (&usage["input"], &usage["cacheRead"], &usage["output"]))
            .collect::<Vec<_>>(),
        [(&json!(80), &json!(20), &json!(10)); 3]
    );

    kiln.model.request(2)
}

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
    assert_eq!(
        (
            text(&request["model"]),
            &request["stream_options"]["include_usage"]
        ),
        ("scripted", &json!(true))
    );
    assert_eq!(request["tools"][0]["function"]["name"], "read_file");

    let messages = request["messages"].as_array().unwrap();
    assert_eq!(
        messages
            .iter()
            .map(|message| text(&message["role"]))
            .take(6)
            .collect::<Vec<_>>(),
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
    assert_eq!(
        (
            &request["max_tokens"],
            &request["tools"][0]["input_schema"]["required"]
        ),
        (&json!(32000), &json!(["path"]))
    );

    let results = request["messages"][4]["content"].as_array().unwrap();
    assert_eq!(
        (&results[1]["tool_use_id"], &results[4]["is_error"]),
        (&request["messages"][3]["content"][1]["id"], &json!(true))
    );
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
    assert_eq!(
        (
            &request["store"],
            &request["include"][0],
            &request["tools"][0]["strict"]
        ),
        (
            &json!(false),
            &json!("reasoning.encrypted_content"),
            &json!(false)
        )
    );

    let input = request["input"].as_array().unwrap();
    assert_eq!(
        [
            &input[1]["encrypted_content"],
            &input[2]["phase"],
            &input[3]["id"],
            &input[5]["call_id"]
        ],
        ["sealed", "commentary", "fc_0", "call_0"]
    );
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
    assert_eq!(
        (text(&reply["role"]), signatures),
        ("model", vec![None, Some("sealed"), None])
    );
    assert_eq!(results[1]["functionResponse"]["name"], "read_file");
    assert_results(
        results
            .iter()
            .map(|part| {
                text(
                    part["functionResponse"]["response"]
                        .as_object()
                        .unwrap()
                        .values()
                        .next()
                        .unwrap(),
                )
            })
            .collect(),
    );
}

#[tokio::test]
async fn a_tool_call_cut_off_by_the_output_limit_leaves_the_old_file() {
    let cut = Reply::default()
        .call(
            "write_file",
            r#"{"path": "style.css", "content": "body { col"#,
        )
        .length();

    let kiln = Kiln::start([
        cut,
        Reply::default().call(
            "write_file",
            json!({"path": "script.js", "content": "console.log(1)"}),
        ),
        Reply::text("Done."),
        Reply::text("<done/>"),
    ])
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
    assert_has(
        &kiln.model.request(1).1.to_string(),
        "cut off by the output limit",
    );
    assert_has(
        &kiln.model.request(3).1.to_string(),
        "Your change to style.css was never made",
    );
}

#[tokio::test]
async fn a_providers_usual_variable_is_never_picked_up() {
    let kiln = Kiln::custom("", [], |serve| {
        _ = serve
            .env_remove("TEST_KEY")
            .env("OPENAI_API_KEY", "made-up-ambient")
    })
    .await;
    assert_has(
        kiln.ask(&kiln.project("vanilla").await)
            .await
            .ended("failed", "model_key")
            .error(),
        "TEST_KEY",
    );
    assert_eq!(kiln.model.calls(), 0);
}

#[tokio::test]
async fn an_empty_reply_is_no_success() {
    let kiln = Kiln::start([Reply::text("")]).await;
    assert_has(
        kiln.ask(&kiln.project("vanilla").await)
            .await
            .ended("failed", "model_error")
            .error(),
        "empty",
    );
}
