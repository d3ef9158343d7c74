//! Property tests of the codecs on damaged streams.

use std::mem::{self, Discriminant};

use proptest::prelude::*;

use super::*;
use crate::fuzz;

const ANTHROPIC: &str = include_str!("../../../tests/samples/anthropic.jsonl");
const OPENAI_CHAT: &str = include_str!("../../../tests/samples/openai-chat.jsonl");
const OPENAI_RESPONSES: &str = include_str!("../../../tests/samples/openai-responses.jsonl");
const GEMINI: &str = include_str!("../../../tests/samples/gemini.jsonl");

fn damaged_streams() -> impl Strategy<Value = (Api, Vec<Value>)> {
    prop_oneof![
        (Just(Api::Anthropic), fuzz::damaged(ANTHROPIC)),
        (Just(Api::OpenaiChat), fuzz::damaged(OPENAI_CHAT)),
        (Just(Api::OpenaiResponses), fuzz::damaged(OPENAI_RESPONSES)),
        (Just(Api::Gemini), fuzz::damaged(GEMINI)),
    ]
}

/// Returns all that came before the stream's end or its first error, with the usage.
fn decode_in_chunks(api: Api, body: &str, chunk_size: usize) -> (Reply, Option<Tokens>) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    let mut stream = reply_stream(api, body, chunk_size);
    while let Ok(Some(_)) = runtime.block_on(stream.next()) {}

    let reply = stream.reply().unwrap_or_else(|_| stream.partial_reply());
    (reply, stream.usage().billed.map(|billed| billed.tokens))
}

/// Replies are compared by the kinds of their blocks, since a call with no id gets a random one.
fn block_kinds(reply: &Reply) -> Vec<Discriminant<Block>> {
    reply.blocks.iter().map(mem::discriminant).collect()
}

proptest! {
    #![proptest_config(fuzz::config(1500))]

    #[test]
    fn a_damaged_stream_reads_the_same_however_split_and_can_be_stored_and_sent_back(
        (api, events) in damaged_streams(),
        chunk_size in 1..200usize,
    ) {
        let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
        let (reply, tokens) = decode_in_chunks(api, &body, usize::MAX);
        let (split_reply, split_tokens) = decode_in_chunks(api, &body, chunk_size);
        prop_assert_eq!(block_kinds(&split_reply), block_kinds(&reply));
        prop_assert_eq!(split_reply.finish, reply.finish);
        prop_assert_eq!(split_tokens, tokens);

        let Tokens { input, output, cache_read, cache_write } = tokens.unwrap_or_default();
        prop_assert!(input.min(output).min(cache_read).min(cache_write) >= 0);

        let stored = json!(reply.blocks).to_string();
        prop_assert_eq!(&serde_json::from_str::<Vec<Block>>(&stored).unwrap(), &reply.blocks);

        prop_assert!(send_back(api, reply).is_object());
    }
}
