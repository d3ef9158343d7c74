//! Tests Gemini's codec.

use super::*;

fn chunk(part: Value, finish_reason: Option<&str>) -> Value {
    json!({"candidates": [{"content": {"parts": [part]}, "finishReason": finish_reason}]})
}

#[tokio::test]
async fn parts_are_joined_up_to_a_signature_and_unsigned_thoughts_are_not_sent_back() {
    let body = sse([
        chunk(json!({"text": "hm", "thought": true}), None),
        chunk(json!({"text": "é"}), None),
        chunk(json!({"text": "😀"}), None),
        chunk(json!({"functionCall": {"id": "own", "name": "f"}}), None),
        chunk(json!({"text": "", "thoughtSignature": "sig"}), Some("STOP")),
    ]);
    let decoded = decode(Api::Gemini, &body).await;
    assert_eq!(decoded.deltas[0], Delta::Thinking("hm".into()));

    let expected = json!([
        {"text": "é😀"},
        {"functionCall": {"name": "f", "args": {}, "id": "own"}},
        {"text": "", "thoughtSignature": "sig"},
    ]);
    let request = send_back(Api::Gemini, decoded.reply.unwrap());
    assert_eq!(request["contents"][0]["parts"], expected);
}

#[tokio::test]
async fn only_a_malformed_function_call_is_a_reply_that_can_be_built_on() {
    let finish = async |reason| {
        let body = sse([chunk(json!({"text": ""}), Some(reason))]);
        decode(Api::Gemini, &body)
            .await
            .reply
            .map(|reply| reply.finish)
    };

    assert_eq!(
        finish("MALFORMED_FUNCTION_CALL").await.unwrap(),
        FinishReason::BadCall
    );
    assert!(matches!(
        finish("MALFORMED_RESPONSE").await,
        Err(LlmError::Interrupted)
    ));
}

#[tokio::test]
async fn a_blocked_prompt_is_a_refusal() {
    let body = sse([json!({"promptFeedback": {"blockReason": "SAFETY"}})]);
    let decoded = decode(Api::Gemini, &body).await;
    assert_eq!(decoded.reply.unwrap().finish, FinishReason::Refusal);
}
