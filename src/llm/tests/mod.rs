//! Tests the codecs on streams that are split at every byte. This file holds what the tests share.

mod anthropic;
mod damaged;
mod errors;
mod gemini;
mod openai;
mod recorded;

use std::fmt::Display;
use std::io;

use bytes::Bytes;
use futures_util::stream;
use serde_json::{Value, json};

use super::{Block, Delta, LlmError, Message, Reply, ReplyStream, Request, Role, providers};
use crate::protocol::log::Tokens;
use crate::protocol::models::{Api, FinishReason, ModelSettings};

/// Everything that came of reading one stream.
struct Decoded {
    deltas: Vec<Delta>,
    reply: Result<Reply, LlmError>,
    tokens: Option<Tokens>,
    is_usage_final: bool,
}

/// Returns a stream that reads a response's body in chunks of `chunk_size` bytes.
fn reply_stream(api: Api, body: &str, chunk_size: usize) -> ReplyStream {
    let chunks: Vec<io::Result<Bytes>> = body
        .as_bytes()
        .chunks(chunk_size)
        .map(|chunk| Ok(Bytes::copy_from_slice(chunk)))
        .collect();
    ReplyStream::new(stream::iter(chunks), providers::codec(api))
}

/// Reads a response's body one byte at a time.
async fn decode(api: Api, body: &str) -> Decoded {
    let mut stream = reply_stream(api, body, 1);
    let mut deltas = Vec::new();
    let reply = loop {
        match stream.next().await {
            Ok(Some(more)) => deltas.extend(more),
            Ok(None) => break stream.reply(),
            Err(error) => break Err(error),
        }
    };

    let usage = stream.usage();
    Decoded {
        deltas,
        reply,
        tokens: usage.billed.map(|billed| billed.tokens),
        is_usage_final: usage.is_final,
    }
}

/// Returns a body of server-sent events with this data.
fn sse<T: Display>(events: impl IntoIterator<Item = T>) -> String {
    events
        .into_iter()
        .map(|event| format!("data: {event}\r\n\r\n"))
        .collect()
}

fn settings(api: Api) -> ModelSettings {
    ModelSettings::new(api, None, "m".to_owned())
}

fn encode(settings: &ModelSettings, request: &Request) -> Value {
    providers::codec(settings.api).encode(settings, request)
}

/// Returns a request that sends the blocks of a reply back to the model.
fn request_with_reply(blocks: Vec<Block>) -> Request {
    let role = Role::Assistant;
    Request {
        messages: vec![Message { role, blocks }],
        ..Request::default()
    }
}

/// Returns the body of the request that follows a reply.
fn send_back(api: Api, reply: Reply) -> Value {
    encode(&settings(api), &request_with_reply(reply.blocks))
}

fn tokens([input, output, cache_read, cache_write]: [i64; 4]) -> Option<Tokens> {
    Some(Tokens {
        input,
        output,
        cache_read,
        cache_write,
    })
}

fn tool_call(id: &str, name: &str, arguments: &str) -> Block {
    Block::ToolCall {
        id: id.into(),
        name: name.into(),
        arguments: arguments.into(),
    }
}
