//! The codecs, on streams split at every byte.

use futures_util::StreamExt;
use serde_json::json;

use super::*;
use crate::protocol::log::Tokens;
use crate::protocol::models::{Api, ModelSettings};

struct Decoded {
    deltas: Vec<Delta>,
    reply: Result<Reply, LlmError>,
    usage: (Option<Tokens>, bool),
}

async fn decode(api: Api, wire: &str) -> Decoded {
    let bytes: Vec<_> = wire
        .bytes()
        .map(|byte| Ok::<_, std::io::Error>(bytes::Bytes::from(vec![byte])))
        .collect();
    let mut stream = ReplyStream::new(
        sse_stream::SseByteStream::new(futures_util::stream::iter(bytes)).boxed(),
        api,
    );
    let mut deltas = Vec::new();
    let reply = loop {
        match stream.next().await {
            Ok(Some(more)) => deltas.extend(more),
            Ok(None) => break stream.reply(),
            Err(error) => break Err(error),
        }
    };

    Decoded {
        deltas,
        reply,
        usage: (
            stream.billed().0.map(|billed| billed.tokens),
            stream.billed().1,
        ),
    }
}

fn framed<T: std::fmt::Display>(events: impl IntoIterator<Item = T>) -> String {
    events
        .into_iter()
        .map(|event| format!("data: {event}\r\n\r\n"))
        .collect()
}

fn tokens([input, output, cache_read, cache_write]: [i64; 4]) -> Option<Tokens> {
    Some(Tokens {
        input,
        output,
        cache_read,
        cache_write,
    })
}

fn settings(api: &str, base_url: Option<&str>) -> ModelSettings {
    serde_json::from_value(json!({"api": api, "name": "m", "base_url": base_url})).unwrap()
}

fn call(id: &str, name: &str, arguments: &str) -> Block {
    Block::ToolCall {
        id: id.into(),
        name: name.into(),
        arguments: arguments.into(),
    }
}

fn anthropic_events() -> Vec<Value> {
    let start = |block| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
    vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 50, "output_tokens": 1, "cache_read_input_tokens": 7}}}),
        start(json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "hm"})),
        delta(json!({"type": "signature_delta", "signature": "sig"})),
        json!({"type": "ping"}),
        start(json!({"type": "redacted_thinking", "data": "x"})),
        start(json!({"type": "text", "text": ""})),
        delta(json!({"type": "text_delta", "text": "é😀"})),
        start(json!({"type": "tool_use", "id": "t1", "name": "read_file", "input": {}})),
        delta(json!({"type": "input_json_delta", "partial_json": "{\"path\":"})),
        delta(json!({"type": "input_json_delta", "partial_json": "\"a\"}"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": 40, "output_tokens": 9,
            "cache_read_input_tokens": null, "iterations": [{"type": "compaction", "input_tokens": 1000}, {"type": "message", "input_tokens": 40}]}}),
        json!({"type": "message_stop"}),
    ]
}

#[tokio::test]
async fn anthropic_blocks_come_back_as_they_came_and_later_usage_replaces_earlier() {
    let decoded = decode(Api::Anthropic, &framed(anthropic_events())).await;
    assert_eq!(decoded.usage, (tokens([1040, 9, 7, 0]), true));
    assert_eq!(
        decoded.deltas[..2],
        [Delta::Thinking("hm".into()), Delta::Text("é😀".into())]
    );

    let reply = decoded.reply.unwrap();
    assert_eq!(reply.finish, Finish::Tools);

    let result = Block::ToolResult {
        id: "t1".into(),
        text: "no".into(),
        failed: true,
    };

    let messages = vec![
        Message {
            role: Role::Assistant,
            blocks: reply.blocks,
        },
        Message {
            role: Role::User,
            blocks: vec![result],
        },
        Message::text(Role::Assistant, " "),
        Message::text(Role::User, "go on"),
    ];

    let body = anthropic::encode(
        &settings("anthropic", None),
        &Request {
            messages,
            ..Request::default()
        },
    );
    assert_eq!(
        body["messages"],
        json!([
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "hm", "signature": "sig"}, {"type": "redacted_thinking", "data": "x"},
                {"type": "text", "text": "é😀"}, {"type": "tool_use", "id": "t1", "name": "read_file", "input": {"path": "a"}}]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "t1", "content": "no", "is_error": true},
                {"type": "text", "text": "go on", "cache_control": {"type": "ephemeral"}}]},
        ])
    );
}

#[tokio::test]
async fn a_stream_without_a_finish_reason_is_cut_and_its_usage_is_not_final() {
    let decoded = decode(Api::Anthropic, &framed(&anthropic_events()[..8])).await;
    assert!(matches!(decoded.reply, Err(LlmError::Cut)));
    assert_eq!(decoded.usage, (tokens([50, 1, 7, 0]), false));

    let decoded = decode(
        Api::OpenaiChat,
        &framed([r#"{"choices":[{"delta":{"content":"a"}}]}"#, "[DONE]"]),
    )
    .await;
    assert!(matches!(decoded.reply, Err(LlmError::Cut)));
}

#[tokio::test]
async fn an_error_in_mid_stream_is_passing_or_not_by_its_kind() {
    for (kind, passing) in [("overloaded_error", true), ("invalid_request_error", false)] {
        let wire = framed([json!({"type": "error", "error": {"type": kind, "message": "words"}})]);
        let error = decode(Api::Anthropic, &wire).await.reply.unwrap_err();
        assert!(
            matches!(error, LlmError::Busy { .. }) == passing
                && error.to_string().contains("words"),
            "{error}"
        );
    }

    let wire = framed([json!({"error": {"code": 400, "message": "malformed"}})]);
    assert!(matches!(
        decode(Api::OpenaiChat, &wire).await.reply,
        Err(LlmError::Refused(_))
    ));
}

#[tokio::test]
async fn openai_calls_are_joined_by_index_or_told_apart_by_id_and_cached_input_is_taken_out() {
    let part = |part| json!({"choices": [{"delta": {"tool_calls": [part]}}]});
    let wire = framed([
        json!({"choices": [{"delta": {"reasoning": "hm", "content": null}}], "usage": null}),
        part(json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{"}})),
        part(json!({"index": 1, "id": "b", "function": {"name": "g", "arguments": "{}"}})),
        part(json!({"index": 0, "function": {"arguments": "}"}})),
        part(json!({"index": 0, "id": "c", "function": {"name": "h", "arguments": {}}})),
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 80, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 59}}}),
    ]);

    let decoded = decode(
        Api::OpenaiChat,
        &format!(": comment\n\n{wire}data: [DONE]\n\n"),
    )
    .await;
    assert_eq!(decoded.usage, (tokens([21, 5, 59, 0]), true));

    let thinking = Block::Thinking {
        text: "hm".into(),
        signature: None,
    };

    let blocks = vec![
        thinking,
        call("a", "f", "{}"),
        call("b", "g", "{}"),
        call("c", "h", "{}"),
    ];
    assert_eq!(
        decoded.reply.unwrap(),
        Reply {
            blocks,
            finish: Finish::Tools
        }
    );
}

#[test]
fn openai_gets_the_limit_under_the_name_it_knows_and_never_broken_arguments() {
    let messages = vec![Message {
        role: Role::Assistant,
        blocks: vec![call("a", "f", "{\"cut")],
    }];

    let request = Request {
        messages,
        output_tokens: 9,
        ..Request::default()
    };
    assert_eq!(
        openai::encode(&settings("openai-chat", None), &request)["max_completion_tokens"],
        9
    );

    let body = openai::encode(
        &settings("openai-chat", Some("http://127.0.0.1:1/v1")),
        &request,
    );
    assert_eq!(
        (
            &body["max_tokens"],
            &body["messages"][0]["tool_calls"][0]["function"]["arguments"]
        ),
        (&json!(9), &json!("{}"))
    );
}

fn sent_back(reply: Reply) -> Request {
    Request {
        messages: vec![Message {
            role: Role::Assistant,
            blocks: reply.blocks,
        }],
        ..Request::default()
    }
}

#[tokio::test]
async fn gemini_parts_are_joined_up_to_a_signature_and_unsigned_thoughts_stay_behind() {
    let chunk = |part, reason: Option<&str>| json!({"candidates": [{"content": {"parts": [part]}, "finishReason": reason}]});
    let wire = framed([
        chunk(json!({"text": "hm", "thought": true}), None),
        chunk(json!({"text": "é"}), None),
        chunk(json!({"text": "😀"}), None),
        chunk(json!({"functionCall": {"id": "own", "name": "f"}}), None),
        chunk(json!({"text": "", "thoughtSignature": "sig"}), Some("STOP")),
    ]);
    let decoded = decode(Api::Gemini, &wire).await;
    assert_eq!(decoded.deltas[0], Delta::Thinking("hm".into()));
    assert_eq!(
        gemini::encode(
            &settings("gemini", None),
            &sent_back(decoded.reply.unwrap())
        )["contents"][0]["parts"],
        json!([{"text": "é😀"}, {"functionCall": {"name": "f", "args": {}, "id": "own"}}, {"text": "", "thoughtSignature": "sig"}])
    );

    let slip = framed([chunk(json!({"text": ""}), Some("MALFORMED_FUNCTION_CALL"))]);
    assert!(matches!(
        decode(Api::Gemini, &slip).await.reply,
        Err(LlmError::Cut)
    ));

    let blocked = framed([json!({"promptFeedback": {"blockReason": "SAFETY"}})]);
    assert_eq!(
        decode(Api::Gemini, &blocked).await.reply.unwrap().finish,
        Finish::Refusal
    );
}

#[tokio::test]
async fn an_incomplete_response_goes_back_without_broken_arguments_or_dangling_reasoning() {
    let wire = framed([
        json!({"type": "response.output_item.added", "output_index": 0, "item": {"type": "function_call", "call_id": "c", "name": "f", "arguments": ""}}),
        json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": "{\"cut"}),
        json!({"type": "response.output_item.done", "output_index": 1, "item": {"type": "reasoning", "encrypted_content": "x"}}),
        json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}}}),
    ]);
    let reply = decode(Api::OpenaiResponses, &wire).await.reply.unwrap();
    assert_eq!(
        (reply.finish, &reply.blocks[0]),
        (Finish::Length, &call("c", "f", "{\"cut"))
    );

    let body = responses::encode(&settings("openai-responses", None), &sent_back(reply));
    assert_eq!(
        body["input"],
        json!([{"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}])
    );
}

#[tokio::test]
async fn openrouters_reasoning_details_go_back_joined_and_signed() {
    let detail = |detail| json!({"choices": [{"delta": {"reasoning_details": [detail]}}]});
    let sealed = json!({"type": "reasoning.encrypted", "data": "x", "index": 1});
    let wire = framed([
        detail(json!({"type": "reasoning.text", "text": "h", "index": 0})),
        detail(json!({"type": "reasoning.text", "text": "m", "signature": "sig", "index": 0})),
        detail(sealed.clone()),
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
    ]);

    let body = openai::encode(
        &settings("openai-chat", None),
        &sent_back(decode(Api::OpenaiChat, &wire).await.reply.unwrap()),
    );
    assert_eq!(
        body["messages"][0]["reasoning_details"],
        json!([{"type": "reasoning.text", "text": "hm", "index": 0, "signature": "sig"}, sealed])
    );
}

#[tokio::test(start_paused = true)]
async fn pings_do_not_keep_a_stalled_stream_alive() {
    let pings = futures_util::stream::iter(0..1000).then(async |_| {
        tokio::time::sleep(std::time::Duration::from_secs(10)).await;
        Ok(sse_stream::Sse::default().data(r#"{"type": "ping"}"#))
    });
    let mut stream = ReplyStream::new(pings.boxed(), Api::Anthropic);
    let start = tokio::time::Instant::now();
    assert_eq!(
        (stream.next().await.unwrap(), start.elapsed()),
        (None, crate::limits::MODEL_SILENCE)
    );
}

#[test]
fn each_providers_errors_get_the_same_codes() {
    for (status, error, code) in [
        (
            400,
            json!({"type": "invalid_request_error", "message": "prompt is too long: 210000 tokens"}),
            "model_context",
        ),
        (
            400,
            json!({"code": "context_length_exceeded"}),
            "model_context",
        ),
        (
            400,
            json!({"message": "The input token count exceeds the maximum number of tokens allowed"}),
            "model_context",
        ),
        (
            400,
            json!({"details": [{"reason": "API_KEY_INVALID"}]}),
            "model_key",
        ),
        (
            400,
            json!({"message": "Your credit balance is too low"}),
            "model_credit",
        ),
        (429, json!({"code": "insufficient_quota"}), "model_credit"),
        (
            429,
            json!({"status": "RESOURCE_EXHAUSTED", "message": "You exceeded your current quota"}),
            "model_busy",
        ),
        (
            429,
            json!({"message": "Request too large for m: tokens must be reduced"}),
            "model_context",
        ),
        (
            500,
            json!({"message": "llama3.2-vision crashed"}),
            "model_busy",
        ),
        (529, json!({"type": "overloaded_error"}), "model_busy"),
        (404, json!({"message": "no such model"}), "model_error"),
    ] {
        assert_eq!(
            LlmError::sort(status, &json!({"error": error}), String::new(), None).code(),
            code,
            "{error}"
        );
    }
}

#[test]
fn a_wait_is_read_from_seconds_a_date_or_googles_details() {
    let header = |value: &str| {
        error::retry_after(
            &[(reqwest::header::RETRY_AFTER, value.parse().unwrap())]
                .into_iter()
                .collect(),
        )
        .map(|wait| wait.as_secs())
    };
    assert_eq!(
        [
            header("7"),
            header("Sun, 06 Nov 1994 08:49:37 GMT"),
            header("-1")
        ],
        [Some(7), Some(0), None]
    );
    assert!(header("Fri, 01 Jan 2100 00:00:00 GMT") > Some(3600));

    let error = LlmError::sort(
        429,
        &json!({"error": {"details": [{"retryDelay": "12s"}]}}),
        String::new(),
        None,
    );
    assert!(
        matches!(error, LlmError::Busy { retry_after: Some(wait), .. } if wait.as_secs() == 12)
    );
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn recorded_provider_streams_give_their_usage_and_finish() {
    for (file, usage, finish) in [
        (
            "anthropic/anthropic-clear-thinking.1.chunks.txt",
            [69, 53, 0, 0],
            Finish::Stop,
        ),
        (
            "anthropic/anthropic-code-execution-20260120-prompt-cache.1.chunks.txt",
            [6, 198, 6289, 3337],
            Finish::Stop,
        ),
        (
            "anthropic/anthropic-fallback.chunks.txt",
            [412, 264, 0, 0],
            Finish::Stop,
        ),
        (
            "anthropic/anthropic-json-tool.2.chunks.txt",
            [849, 47, 0, 0],
            Finish::Tools,
        ),
        (
            "anthropic/anthropic-message-delta-input-tokens.chunks.txt",
            [61, 2, 0, 0],
            Finish::Stop,
        ),
        (
            "anthropic/anthropic-text.chunks.txt",
            [12, 30, 0, 0],
            Finish::Stop,
        ),
        (
            "anthropic/anthropic-web-fetch-tool-20260209.1.chunks.txt",
            [7172, 144, 0, 0],
            Finish::Stop,
        ),
        ("anthropic/basic_response.txt", [11, 6, 0, 0], Finish::Stop),
        (
            "anthropic/compaction_response.txt",
            [30, 8, 0, 0],
            Finish::Stop,
        ),
        (
            "anthropic/fallback_response.txt",
            [25, 8, 0, 0],
            Finish::Stop,
        ),
        (
            "anthropic/refusal_response.txt",
            [20, 0, 0, 0],
            Finish::Refusal,
        ),
        (
            "anthropic/tool_use_response.txt",
            [377, 65, 0, 0],
            Finish::Tools,
        ),
        (
            "openai/azure-model-router.1.chunks.txt",
            [15, 78, 0, 0],
            Finish::Stop,
        ),
        (
            "openai/openai-apply-patch-tool-delete.1.chunks.txt",
            [24, 0, 0, 0],
            Finish::Stop,
        ),
        (
            "openai/openai-custom-tool.1.chunks.txt",
            [50, 20, 0, 0],
            Finish::Stop,
        ),
        (
            "openai/openai-phase.1.chunks.txt",
            [4040, 463, 3072, 0],
            Finish::Stop,
        ),
        (
            "gemini/google-reasoning.chunks.txt",
            [9, 285, 0, 0],
            Finish::Stop,
        ),
        (
            "gemini/google-text.chunks.txt",
            [9, 208, 0, 0],
            Finish::Stop,
        ),
        (
            "gemini/google-tool-call.chunks.txt",
            [29, 60, 0, 0],
            Finish::Tools,
        ),
    ] {
        let decoded = recorded(file).await;
        assert_eq!(
            (decoded.usage, decoded.reply.unwrap().finish),
            ((tokens(usage), true), finish),
            "{file}"
        );
    }
    assert!(matches!(
        recorded("openai/openai-error.1.chunks.txt").await.reply,
        Err(LlmError::Credit(_))
    ));
}

async fn recorded(file: &str) -> Decoded {
    let path = std::path::Path::new(&std::env::var("APPKILN_CORPUS").unwrap())
        .join("providers")
        .join(file);
    let text = std::fs::read_to_string(path).unwrap();
    let wire = if file.ends_with(".chunks.txt") {
        framed(text.lines())
    } else {
        text + "\n\n"
    };

    match file.split(['/', '-']).take(2).collect::<Vec<_>>()[..] {
        ["openai", "azure"] => decode(Api::OpenaiChat, &wire).await,
        ["openai", _] => decode(Api::OpenaiResponses, &wire).await,
        ["gemini", _] => decode(Api::Gemini, &wire).await,
        _ => decode(Api::Anthropic, &wire).await,
    }
}
