//! The codecs, on damaged streams.

use futures_util::StreamExt;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::fuzz;
use crate::protocol::log::Tokens;
use crate::protocol::models::{Api, ModelSettings};

fn streams() -> impl Strategy<Value = (Api, Vec<Value>)> {
    prop_oneof![
        (
            Just(Api::Anthropic),
            fuzz::damaged(include_str!("../../tests/samples/anthropic.jsonl"))
        ),
        (
            Just(Api::OpenaiChat),
            fuzz::damaged(include_str!("../../tests/samples/openai-chat.jsonl"))
        ),
        (
            Just(Api::OpenaiResponses),
            fuzz::damaged(include_str!("../../tests/samples/openai-responses.jsonl"))
        ),
        (
            Just(Api::Gemini),
            fuzz::damaged(include_str!("../../tests/samples/gemini.jsonl"))
        ),
    ]
}

/// All that came before the end or the first error.
fn decode(api: Api, wire: &str, size: usize) -> (Reply, Option<Tokens>) {
    let chunks = Vec::from_iter(
        wire.as_bytes()
            .chunks(size)
            .map(bytes::Bytes::copy_from_slice),
    );
    let bytes = futures_util::stream::iter(chunks).map(Ok::<_, std::io::Error>);
    let mut stream = ReplyStream::new(sse_stream::SseByteStream::new(bytes).boxed(), api);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    while let Ok(Some(_)) = runtime.block_on(stream.next()) {}

    (
        stream.reply().unwrap_or_else(|_| stream.cut_short()),
        stream.billed().0.map(|billed| billed.tokens),
    )
}

proptest! {
    #![proptest_config(fuzz::config(1500))]

    #[test]
    fn a_damaged_stream_reads_the_same_however_split_and_can_be_stored_and_sent_back((api, events) in streams(), size in 1..200usize) {
        let wire: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
        let (reply, tokens) = decode(api, &wire, usize::MAX);
        let split = decode(api, &wire, size);
        // A call that came with no id is given a random one.
        let shape = |reply: &Reply| Vec::from_iter(reply.blocks.iter().map(std::mem::discriminant));
        prop_assert_eq!((shape(&split.0), split.0.finish, split.1), (shape(&reply), reply.finish, tokens));
        let Tokens { input, output, cache_read, cache_write } = tokens.unwrap_or_default();
        prop_assert!(input.min(output).min(cache_read).min(cache_write) >= 0);
        prop_assert_eq!(&serde_json::from_str::<Vec<Block>>(&json!(reply.blocks).to_string()).unwrap(), &reply.blocks);

        let settings: ModelSettings = serde_json::from_value(json!({"api": api, "name": "m"})).unwrap();
        let request = Request { messages: vec![Message { role: Role::Assistant, blocks: reply.blocks }], ..Request::default() };
        let encode = match api {
            Api::Anthropic => anthropic::encode,
            Api::OpenaiChat => openai::encode,
            Api::OpenaiResponses => responses::encode,
            Api::Gemini => gemini::encode,
        };
        prop_assert!(encode(&settings, &request).is_object());
    }
}
