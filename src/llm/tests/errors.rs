//! Tests how providers' errors are classified.

use reqwest::header::{HeaderMap, RETRY_AFTER};

use super::*;
use crate::llm::error::retry_after;

fn classify(status: u64, error: &Value) -> LlmError {
    LlmError::classify(status, &json!({"error": error}), String::new(), None)
}

#[tokio::test]
async fn an_error_in_mid_stream_is_temporary_or_not_by_its_kind() {
    for (kind, is_temporary) in [("overloaded_error", true), ("invalid_request_error", false)] {
        let body = sse([json!({"type": "error", "error": {"type": kind, "message": "words"}})]);
        let error = decode(Api::Anthropic, &body).await.reply.unwrap_err();

        assert_eq!(matches!(error, LlmError::Busy { .. }), is_temporary);
        assert!(error.to_string().contains("words"), "{error}");
    }

    let body = sse([json!({"error": {"code": 400, "message": "malformed"}})]);
    let decoded = decode(Api::OpenaiChat, &body).await;
    assert!(matches!(decoded.reply, Err(LlmError::Refused(_))));
}

#[test]
fn each_providers_errors_get_the_same_codes() {
    for (status, error, code) in [
        (
            400,
            json!({
                "type": "invalid_request_error",
                "message": "prompt is too long: 210000 tokens",
            }),
            "model_context",
        ),
        (
            400,
            json!({"code": "context_length_exceeded"}),
            "model_context",
        ),
        (
            400,
            json!({
                "message": "The input token count exceeds the maximum number of tokens allowed",
            }),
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
        assert_eq!(classify(status, &error).code(), code, "{error}");
    }
}

#[test]
fn a_spending_cap_is_neither_an_outage_nor_a_wrong_name() {
    let message = "You have reached your specified workspace API usage limits.";

    for (status, error) in [
        (
            400,
            json!({"type": "invalid_request_error", "message": message}),
        ),
        (
            429,
            json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
        ),
        (429, json!({"code": "project_spend_limit_exceeded"})),
        (429, json!({"code": "organization_usage_limit_exceeded"})),
        (429, json!({"code": "credit_balance_exhausted"})),
        (
            429,
            json!({"message": "Your project has exceeded its monthly spending cap."}),
        ),
        (403, json!({"message": "Key limit exceeded"})),
    ] {
        assert_eq!(classify(status, &error).code(), "model_credit", "{error}");
    }
}

#[test]
fn each_vendors_words_for_a_long_prompt_are_recognised() {
    for message in [
        "Input is too long for requested model.",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
        "Please reduce the length of the messages or completion",
        "Input length 9 exceeds the maximum allowed input length of 8 tokens.",
        "Your request exceeded model token limit: 8",
        "Range of input length should be [1, 8]",
        "Prompt too long",
        "The maximum tokens you requested exceeds the model limit of 4096",
        "max_tokens is too large: 32000. This model supports at most 16384 completion tokens",
    ] {
        let error = classify(400, &json!({"message": message}));
        assert_eq!(error.code(), "model_context", "{message}");
    }

    let throttled = json!({"message": "Too many tokens, please wait before trying again."});
    assert_eq!(classify(429, &throttled).code(), "model_busy");
}

#[tokio::test]
async fn an_error_in_a_list_is_read_in_mid_stream() {
    let body = sse([json!([{"error": {"code": 503, "message": "overloaded"}}])]);
    let error = decode(Api::OpenaiChat, &body).await.reply.unwrap_err();

    assert!(matches!(error, LlmError::Busy { message, .. } if message == "overloaded"));
}

#[test]
fn a_retry_after_header_is_read_as_seconds_or_as_a_date() {
    let seconds = |value: &str| {
        let headers = HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]);
        retry_after(&headers).map(|delay| delay.as_secs())
    };

    assert_eq!(seconds("7"), Some(7));
    assert_eq!(seconds("-1"), None);
    assert_eq!(seconds("Sun, 06 Nov 1994 08:49:37 GMT"), Some(0));
    assert!(seconds("Fri, 01 Jan 2100 00:00:00 GMT") > Some(3600));
}

#[test]
fn a_retry_delay_is_read_from_googles_details() {
    let error = classify(429, &json!({"details": [{"retryDelay": "12s"}]}));
    assert!(
        matches!(error, LlmError::Busy { retry_after: Some(delay), .. } if delay.as_secs() == 12)
    );
}
