//! Tests Anthropic's codec.

use std::time::Duration;

use futures_util::StreamExt;
use tokio::time::Instant;

use super::*;
use crate::limits;

/// Returns the events of a reply with thinking, an opaque block, text and a tool call.
fn events() -> Vec<Value> {
    let start = |block| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
    let first_usage = json!({"input_tokens": 50, "output_tokens": 1, "cache_read_input_tokens": 7});
    let last_usage = json!({
        "input_tokens": 40,
        "output_tokens": 9,
        "cache_read_input_tokens": null,
        "iterations": [
            {"type": "compaction", "input_tokens": 1000},
            {"type": "message", "input_tokens": 40},
        ],
    });

    vec![
        json!({"type": "message_start", "message": {"usage": first_usage}}),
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
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": last_usage}),
        json!({"type": "message_stop"}),
    ]
}

#[tokio::test]
async fn later_usage_replaces_earlier_and_compaction_is_added() {
    let decoded = decode(Api::Anthropic, &sse(events())).await;
    assert_eq!(decoded.tokens, tokens([1040, 9, 7, 0]));
    assert!(decoded.is_usage_final);
}

#[tokio::test]
async fn blocks_are_sent_back_as_they_came() {
    let decoded = decode(Api::Anthropic, &sse(events())).await;
    assert_eq!(
        decoded.deltas[..2],
        [Delta::Thinking("hm".into()), Delta::Text("é😀".into())]
    );
    let reply = decoded.reply.unwrap();
    assert_eq!(reply.finish, FinishReason::Tools);

    let result = Block::ToolResult {
        id: "t1".into(),
        text: "no".into(),
        failed: true,
    };
    let mut request = request_with_reply(reply.blocks);
    request.messages.extend([
        Message {
            role: Role::User,
            blocks: vec![result],
        },
        Message::text(Role::Assistant, " "),
        Message::text(Role::User, "go on"),
    ]);

    let expected = json!([
        {"role": "assistant", "content": [
            {"type": "thinking", "thinking": "hm", "signature": "sig"},
            {"type": "redacted_thinking", "data": "x"},
            {"type": "text", "text": "é😀"},
            {"type": "tool_use", "id": "t1", "name": "read_file", "input": {"path": "a"}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "t1", "content": "no", "is_error": true},
            {"type": "text", "text": "go on", "cache_control": {"type": "ephemeral"}},
        ]},
    ]);
    let body = encode(&settings(Api::Anthropic), &request);
    assert_eq!(body["messages"], expected);
}

#[tokio::test]
async fn a_stream_without_a_stop_reason_is_cut_and_its_usage_is_not_final() {
    let decoded = decode(Api::Anthropic, &sse(&events()[..8])).await;
    assert!(matches!(decoded.reply, Err(LlmError::Interrupted)));
    assert_eq!(decoded.tokens, tokens([50, 1, 7, 0]));
    assert!(!decoded.is_usage_final);
}

/// Returns a stream with the events `first`, then a ping every ten seconds for an hour, then `last`.
fn with_an_hour_of_pings(first: &[Value], last: &[Value]) -> ReplyStream {
    let pings = stream::iter(0..360).then(async |_| {
        tokio::time::sleep(Duration::from_secs(10)).await;
        sse([json!({"type": "ping"})])
    });
    let body = stream::iter([sse(first)])
        .chain(pings)
        .chain(stream::iter([sse(last)]));

    ReplyStream::new(
        body.map(|text| Ok(text.into())),
        providers::codec(Api::Anthropic),
    )
}

fn block_start(kind: &str) -> Value {
    json!({"type": "content_block_start", "content_block": {"type": kind}})
}

fn block_delta(field: &str, text: &str) -> Value {
    json!({"type": "content_block_delta", "delta": {field: text}})
}

#[tokio::test(start_paused = true)]
async fn pings_do_not_keep_a_stalled_stream_alive() {
    let finished_thinking = [block_start("thinking"), block_delta("signature", "sig")];

    for first in [&[][..], &finished_thinking] {
        let mut stream = with_an_hour_of_pings(first, &[]);

        let start = Instant::now();
        assert_eq!(stream.next().await.unwrap(), None);
        assert_eq!(start.elapsed(), limits::MODEL_START_TIMEOUT);
    }
}

#[tokio::test(start_paused = true)]
async fn pings_while_the_model_thinks_are_no_stall() {
    let answer = [block_start("text"), block_delta("text", "Done")];
    let mut stream = with_an_hour_of_pings(&[block_start("thinking")], &answer);

    assert_eq!(
        stream.next().await.unwrap(),
        Some(vec![Delta::Text("Done".into())])
    );
}
