//! What the meter removes from a request or refuses: provider tools, URLs and stored objects.

use super::meter::ROUTES;
use crate::support::*;

#[tokio::test]
async fn tools_that_the_provider_would_run_are_removed_and_reported() {
    let kiln = Kiln::start([]).await;
    kiln.model.rule(|_| Reply::text("Hello"));
    let run = kiln.metered(10.0).await;
    let function = json!({"type": "function", "name": "mine"});
    let cases = [
        (
            json!({"name": "mine"}),
            json!([{"type": "web_search_20250305", "name": "web_search"}]),
            "mcp_servers",
            "mcp_servers, web_search",
        ),
        (
            function.clone(),
            json!([]),
            "web_search_options",
            "web_search_options",
        ),
        (
            function,
            json!([
                {"type": "code_interpreter"},
                {"type": "mcp", "server_url": "https://example.com"},
            ]),
            "background",
            "background, code_interpreter, mcp",
        ),
        (
            json!({"functionDeclarations": []}),
            json!([{"googleSearch": {}}, {"url_context": {}}]),
            "serviceTier",
            "googleSearch, serviceTier, url_context",
        ),
    ];

    for (call, (own, mut tools, option, removed)) in cases.into_iter().enumerate() {
        tools.as_array_mut().unwrap().push(own.clone());
        let response = run
            .post(
                ROUTES[call],
                &model_request(json!({"tools": tools, option: true})),
            )
            .send()
            .await
            .unwrap();
        assert_eq!(response.headers()["appkiln-removed"], removed);

        let sent = kiln.model.request(call).1;
        assert_eq!(sent["tools"], json!([own]));
        assert_eq!(sent.get(option), None);
    }

    kiln.post(&format!("/runs/{}/end", run.run), json!({"exitCode": 0}))
        .await;
    let log = kiln.follow(&run.run).await.log().await;
    assert_has(
        text(&log.problem("provider_tools_removed")["message"]),
        "web_search",
    );
}

#[tokio::test]
async fn urls_and_what_the_provider_stores_are_refused_unless_the_model_allows_them() {
    let provider = Model::start([Reply::text("Hello")]).await;
    let open = format!(
        "[models.open]\napi = 'anthropic'\nbase_url = '{}'\nname = 'claude-haiku-4-5'\n\
         allow = ['tools', 'urls']",
        provider.url
    );
    let kiln = Kiln::with(&open, [Reply::text("Hello")]).await;
    let url = "https://example.com/a?secret";
    let run = kiln.metered(10.0).await;
    let user_message = |part: Value| json!([{"role": "user", "content": [part]}]);
    let fetched = |content: Value| {
        let call = json!({"type": "tool_use", "id": "t", "name": "fetch", "input": {"url": url}});
        let result = json!({"type": "tool_result", "tool_use_id": "t", "content": content});
        json!([
            {"role": "user", "content": "Fetch it"},
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ])
    };
    let linked = fetched(json!([{"type": "image", "source": {"type": "url", "url": url}}]));

    let document = json!({"type": "document", "source": {"type": "file", "file_id": "f"}});
    let image = json!({"type": "image_url", "image_url": {"url": url}});
    let typed_image = json!({"type": "image_url", "image_url": {"url": url, "type": "x"}});
    let file = json!({"type": "input_file", "file_url": url});
    let file_data = json!({"fileData": {"fileUri": url}});
    let [anthropic, chat, responses, gemini] = ROUTES;

    for (route, more, word) in [
        (anthropic, json!({"messages": linked}), "urls"),
        (
            anthropic,
            json!({"messages": user_message(document)}),
            "stored",
        ),
        (chat, json!({"messages": user_message(image)}), "urls"),
        (chat, json!({"messages": user_message(typed_image)}), "urls"),
        (responses, json!({"input": user_message(file)}), "urls"),
        (
            responses,
            json!({"input": [{"id": "msg_of_another"}]}),
            "stored",
        ),
        (
            responses,
            json!({"previous_response_id": "resp_of_another"}),
            "stored",
        ),
        (
            gemini,
            json!({"contents": [{"parts": [file_data]}]}),
            "urls",
        ),
    ] {
        let (status, body) = send_json(run.post(route, &model_request(more))).await;
        assert!(
            status == 400 && text(&body["error"]["message"]).contains(&format!("\"{word}\"")),
            "{body}"
        );
    }

    let own_call = fetched("Its text".into());
    let request = model_request(json!({"messages": own_call}));
    assert_eq!(read(run.post(anthropic, &request)).await.0, 200);
    assert_eq!(kiln.model.calls(), 1);

    let tools = json!([{"type": "web_search_20250305", "name": "web_search"}]);
    let request = model_request(json!({"model": "open", "messages": linked, "tools": tools}));
    assert_eq!(read(run.post(anthropic, &request)).await.0, 200);
    assert_eq!(provider.request(0).1["tools"], tools);
}
