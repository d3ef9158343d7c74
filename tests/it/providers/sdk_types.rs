//! Checks the requests that a real run sends against the types in the vendors' own SDKs.

use std::fmt::Write as _;

use super::*;

/// Google's SDK has no type for a whole body on the wire, so one is put together from its parts.
/// Its enums are spelled as their strings there.
const TYPES: &str = "
import type Anthropic from '@anthropic-ai/sdk'
import type * as Google from '@google/genai'
import type { ChatRequest$Outbound } from '@openrouter/sdk/models/chatrequest.js'
import type OpenAI from 'openai'

type Wire<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Wire<T[K]> } : T

type anthropic = Anthropic.MessageCreateParamsStreaming
type openai = OpenAI.Responses.ResponseCreateParamsStreaming
type vllm = OpenAI.ChatCompletionCreateParamsStreaming
type openrouter = ChatRequest$Outbound
type gemini = Wire<{
  contents: Google.Content[]
  systemInstruction?: Google.Content
  tools?: Google.Tool[]
  generationConfig?: Google.GenerationConfig
}>

// These show that the check can fail.
// @ts-expect-error A field is misspelt.
export const misspelt: gemini = { contents: [], generationConfig: { thinkingConfig: { level: 'LOW' } } }
// @ts-expect-error A value does not exist.
export const unknown: anthropic = { model: '', max_tokens: 1, messages: [], stream: true, output_config: { effort: 'top' } }
";

#[tokio::test]
async fn requests_fit_the_types_of_the_vendors_sdks() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let mut source = TYPES.to_owned();

    for (provider, name) in [
        ("anthropic", "claude-sonnet-5-6"),
        ("anthropic", "claude-haiku-4-5"),
        ("openai", "gpt-6.2-sol"),
        ("gemini", "gemini-3.8-flash"),
        ("openrouter", "anthropic/claude-sonnet-5.6"),
        ("vllm", "gpt-oss-120b"),
    ] {
        let first = kiln.model.calls();
        let model = add(&admin, json!({"provider": provider, "name": name})).await;
        let reads = Reply::text("Looking.").thinking("First, look.");
        let reads = reads
            .call("read_file", json!({"path": "index.html"}))
            .call("read_file", json!({"path": "missing"}));
        kiln.model.add([reads]);

        let message = json!({"content": "What is this?", "model": model["id"], "effort": "high", "images": [PNG]});
        kiln.ask_with(&kiln.project("vanilla").await, message)
            .await
            .ended("succeeded", "no_changes");

        assert_eq!(kiln.model.calls(), first + 4);
        for index in first..kiln.model.calls() {
            let body = kiln.model.request(index).1;
            writeln!(source, "export const request{index}: {provider} = {body:#}").unwrap();
        }
    }

    kiln.home.write("requests.mts", &source);
    std::os::unix::fs::symlink(vendor_sdks(), kiln.home.path("node_modules")).unwrap();
    let tsc = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/node_modules/typescript/bin/tsc"
    );
    let options = [
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "--module",
        "nodenext",
        "requests.mts",
    ];
    Home::finish(kiln.home.program("node", &[tsc]).args(options), "")
        .await
        .ok();
}
