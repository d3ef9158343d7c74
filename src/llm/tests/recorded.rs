//! Tests the codecs on streams that were recorded from real providers.

use std::path::Path;
use std::{env, fs};

use super::*;

/// Decodes a file of the corpus. A `.chunks.txt` file has one event's data on each line.
async fn decode_file(file: &str) -> Decoded {
    let corpus = env::var("APPKILN_CORPUS").unwrap();
    let text = fs::read_to_string(Path::new(&corpus).join("providers").join(file)).unwrap();
    let body = if file.ends_with(".chunks.txt") {
        sse(text.lines())
    } else {
        text + "\n\n"
    };

    let api = match file.split_once('/').unwrap() {
        ("openai", name) if name.starts_with("azure-") => Api::OpenaiChat,
        ("openai", _) => Api::OpenaiResponses,
        ("gemini", _) => Api::Gemini,
        _ => Api::Anthropic,
    };
    decode(api, &body).await
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn recorded_provider_streams_give_their_usage_and_finish() {
    for (file, usage, finish) in [
        (
            "anthropic/anthropic-clear-thinking.1.chunks.txt",
            [69, 53, 0, 0],
            FinishReason::Stop,
        ),
        (
            "anthropic/anthropic-code-execution-20260120-prompt-cache.1.chunks.txt",
            [6, 198, 6289, 3337],
            FinishReason::Stop,
        ),
        (
            "anthropic/anthropic-fallback.chunks.txt",
            [412, 264, 0, 0],
            FinishReason::Stop,
        ),
        (
            "anthropic/anthropic-json-tool.2.chunks.txt",
            [849, 47, 0, 0],
            FinishReason::Tools,
        ),
        (
            "anthropic/anthropic-message-delta-input-tokens.chunks.txt",
            [61, 2, 0, 0],
            FinishReason::Stop,
        ),
        (
            "anthropic/anthropic-text.chunks.txt",
            [12, 30, 0, 0],
            FinishReason::Stop,
        ),
        (
            "anthropic/anthropic-web-fetch-tool-20260209.1.chunks.txt",
            [7172, 144, 0, 0],
            FinishReason::Stop,
        ),
        (
            "anthropic/basic_response.txt",
            [11, 6, 0, 0],
            FinishReason::Stop,
        ),
        (
            "anthropic/compaction_response.txt",
            [30, 8, 0, 0],
            FinishReason::Stop,
        ),
        (
            "anthropic/fallback_response.txt",
            [25, 8, 0, 0],
            FinishReason::Stop,
        ),
        (
            "anthropic/refusal_response.txt",
            [20, 0, 0, 0],
            FinishReason::Refusal,
        ),
        (
            "anthropic/tool_use_response.txt",
            [377, 65, 0, 0],
            FinishReason::Tools,
        ),
        (
            "openai/azure-model-router.1.chunks.txt",
            [15, 78, 0, 0],
            FinishReason::Stop,
        ),
        (
            "openai/openai-apply-patch-tool-delete.1.chunks.txt",
            [24, 0, 0, 0],
            FinishReason::Stop,
        ),
        (
            "openai/openai-custom-tool.1.chunks.txt",
            [50, 20, 0, 0],
            FinishReason::Stop,
        ),
        (
            "openai/openai-phase.1.chunks.txt",
            [4040, 463, 3072, 0],
            FinishReason::Stop,
        ),
        (
            "gemini/google-reasoning.chunks.txt",
            [9, 285, 0, 0],
            FinishReason::Stop,
        ),
        (
            "gemini/google-text.chunks.txt",
            [9, 208, 0, 0],
            FinishReason::Stop,
        ),
        (
            "gemini/google-tool-call.chunks.txt",
            [29, 60, 0, 0],
            FinishReason::Tools,
        ),
    ] {
        let decoded = decode_file(file).await;
        assert_eq!(decoded.tokens, tokens(usage), "{file}");
        assert!(decoded.is_usage_final, "{file}");
        assert_eq!(decoded.reply.unwrap().finish, finish, "{file}");
    }
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn a_recorded_quota_error_means_no_credit() {
    let decoded = decode_file("openai/openai-error.1.chunks.txt").await;
    assert!(matches!(decoded.reply, Err(LlmError::Credit(_))));
}
