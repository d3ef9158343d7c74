//! Tests the codecs of OpenAI's two APIs.

use super::*;

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn stop_chunk() -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": "stop"}]})
}

#[tokio::test]
async fn a_chat_stream_without_a_finish_reason_is_cut() {
    let text = chunk(json!({"content": "a"})).to_string();
    let decoded = decode(Api::OpenaiChat, &sse([text.as_str(), "[DONE]"])).await;
    assert!(matches!(decoded.reply, Err(LlmError::Interrupted)));
}

#[tokio::test]
async fn calls_are_joined_by_index_or_told_apart_by_id_and_cached_input_is_taken_out() {
    let call = |piece| chunk(json!({"tool_calls": [piece]}));
    let usage = json!({
        "prompt_tokens": 80,
        "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": 59},
    });
    let events = sse([
        json!({"choices": [{"delta": {"reasoning": "hm", "content": null}}], "usage": null}),
        call(json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{"}})),
        call(json!({"index": 1, "id": "b", "function": {"name": "g", "arguments": "{}"}})),
        call(json!({"index": 0, "function": {"arguments": "}"}})),
        call(json!({"index": 0, "id": "c", "function": {"name": "h", "arguments": {}}})),
        stop_chunk(),
        json!({"choices": [], "usage": usage}),
    ]);

    let body = format!(": comment\n\n{events}data: [DONE]\n\n");
    let decoded = decode(Api::OpenaiChat, &body).await;
    assert_eq!(decoded.tokens, tokens([21, 5, 59, 0]));
    assert!(decoded.is_usage_final);

    let expected = Reply {
        blocks: vec![
            Block::Thinking {
                text: "hm".into(),
                signature: None,
            },
            tool_call("a", "f", "{}"),
            tool_call("b", "g", "{}"),
            tool_call("c", "h", "{}"),
        ],
        finish: FinishReason::Tools,
    };
    assert_eq!(decoded.reply.unwrap(), expected);
}

#[test]
fn each_server_gets_the_output_limit_under_the_name_that_it_knows() {
    let request = Request {
        output_tokens: 9,
        ..Request::default()
    };
    let openai = settings(Api::OpenaiChat);
    let local = ModelSettings {
        base_url: Some("http://127.0.0.1:1/v1".parse().unwrap()),
        ..openai.clone()
    };

    assert_eq!(encode(&openai, &request)["max_completion_tokens"], 9);
    assert_eq!(encode(&local, &request)["max_tokens"], 9);
}

#[test]
fn broken_arguments_are_sent_back_as_an_empty_object() {
    let request = request_with_reply(vec![tool_call("a", "f", "{\"cut")]);
    let body = encode(&settings(Api::OpenaiChat), &request);

    let function = &body["messages"][0]["tool_calls"][0]["function"];
    assert_eq!(function["arguments"], "{}");
}

#[tokio::test]
async fn openrouters_reasoning_details_go_back_joined_and_signed() {
    let detail = |detail| chunk(json!({"reasoning_details": [detail]}));
    let encrypted = json!({"type": "reasoning.encrypted", "data": "x", "index": 1});
    let body = sse([
        detail(json!({"type": "reasoning.text", "text": "h", "index": 0})),
        detail(json!({"type": "reasoning.text", "text": "m", "signature": "sig", "index": 0})),
        detail(encrypted.clone()),
        stop_chunk(),
    ]);
    let reply = decode(Api::OpenaiChat, &body).await.reply.unwrap();

    let joined = json!({"type": "reasoning.text", "text": "hm", "index": 0, "signature": "sig"});
    let request = send_back(Api::OpenaiChat, reply);
    assert_eq!(
        request["messages"][0]["reasoning_details"],
        json!([joined, encrypted])
    );
}

#[tokio::test]
async fn an_incomplete_response_goes_back_without_broken_arguments_or_dangling_reasoning() {
    let call = json!({"type": "function_call", "call_id": "c", "name": "f", "arguments": ""});
    let reasoning = json!({"type": "reasoning", "encrypted_content": "x"});
    let response = json!({"incomplete_details": {"reason": "max_output_tokens"}});
    let body = sse([
        json!({"type": "response.output_item.added", "output_index": 0, "item": call}),
        json!({
            "type": "response.function_call_arguments.delta",
            "output_index": 0,
            "delta": "{\"cut",
        }),
        json!({"type": "response.output_item.done", "output_index": 1, "item": reasoning}),
        json!({"type": "response.incomplete", "response": response}),
    ]);

    let reply = decode(Api::OpenaiResponses, &body).await.reply.unwrap();
    assert_eq!(reply.finish, FinishReason::Length);
    assert_eq!(reply.blocks[0], tool_call("c", "f", "{\"cut"));

    assert_eq!(
        send_back(Api::OpenaiResponses, reply)["input"],
        json!([{"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}])
    );
}
