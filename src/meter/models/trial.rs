//! Tries a model before it is saved, in the way that a run will call it.

use serde_json::json;

use super::ModelError;
use super::editing::check_settings;
use crate::llm::{Block, Delta, Endpoint, LlmError, Message, Reply, Request, Role, Thinking, Tool};
use crate::protocol::models::{Api, Edits, ProviderId};

/// The most calls that one trial starts over with changed settings.
const MAX_ATTEMPTS: usize = 6;
/// A trial's reply is broken off after this much text, since a small model may never stop.
const MAX_TEXT_BYTES: usize = 2000;
/// The same, with its thinking.
const MAX_REPLY_BYTES: usize = 20_000;
/// A reply that must be shorter than this could hold no file.
const MIN_OUTPUT_TOKENS: u32 = 2048;
/// In a context no larger than this, the tools' definitions would leave no room for the files.
const SMALL_CONTEXT_TOKENS: u32 = 8192;

const INSTRUCTIONS: &str = "This is a test of the connection. Be brief.";
const PLAIN_PROMPT: &str = "Reply with OK.";
const TOOL_PROMPT: &str =
    "Call save_note with the text \"hello\". When it is saved, reply with OK.";

/// The settings that nobody chose, which a trial may therefore change.
#[derive(Clone, Copy)]
pub struct Unchosen {
    pub edits: bool,
    pub api: bool,
}

/// Makes a very short call, to learn whether a model answers with its key.
pub async fn try_key(endpoint: &Endpoint) -> Result<(), LlmError> {
    let request = Request {
        messages: vec![Message::text(Role::User, PLAIN_PROMPT)],
        output_tokens: 32,
        ..Request::default()
    };

    ask(endpoint, &request).await?;
    Ok(())
}

/// Learns a model's limits and price from its provider, and then has it make a tool call and read
/// the result. What it cannot do is turned off in its settings, where nobody chose otherwise.
pub async fn try_model(endpoint: &mut Endpoint, unchosen: Unchosen) -> Result<(), ModelError> {
    endpoint.settings.reported.hides_thinking = false;
    endpoint.discover().await;
    check_settings(&endpoint.settings)?;
    if unchosen.edits && endpoint.settings.context_tokens() <= SMALL_CONTEXT_TOKENS {
        endpoint.settings.edits = Edits::Tags;
    }

    let mut attempts = 1;
    loop {
        match round_trip(endpoint).await {
            Ok(has_called) => {
                if unchosen.edits && !has_called {
                    endpoint.settings.edits = Edits::Tags;
                }
                return Ok(());
            }
            Err(error) if attempts < MAX_ATTEMPTS && adapt(endpoint, unchosen, &error) => {
                attempts += 1;
            }
            Err(error) => return Err(error.into()),
        }
    }
}

/// Asks for a tool call if the model is to use tools, and sends it the result. Returns whether it
/// made a proper call.
async fn round_trip(endpoint: &mut Endpoint) -> Result<bool, LlmError> {
    let settings = &endpoint.settings;
    let (prompt, tools) = match settings.edits {
        Edits::Tools => (TOOL_PROMPT, vec![note_tool()]),
        Edits::Tags => (PLAIN_PROMPT, Vec::new()),
    };
    let mut request = Request {
        system: INSTRUCTIONS.to_owned(),
        messages: vec![Message::text(Role::User, prompt)],
        tools,
        output_tokens: settings.output_tokens(),
        thinking: Thinking::of(settings, None),
    };

    let (reply, served_model) = ask(endpoint, &request).await?;
    let settings = &mut endpoint.settings;
    // Elsewhere a model has its maker's name, or an alias that may point to another one tomorrow.
    if settings.provider() == Some(ProviderId::Azure) {
        settings.reported.base_model = served_model;
    }
    if settings.reasons().is_none() && reply.blocks.iter().any(is_thinking) {
        settings.reported.reasons = Some(true);
    }

    let Some(results) = results_for(&reply) else {
        return Ok(false);
    };
    request.messages.extend([
        Message {
            role: Role::Assistant,
            blocks: reply.blocks,
        },
        Message {
            role: Role::User,
            blocks: results,
        },
    ]);

    // What the first reply showed about the model may change what is asked of it.
    request.thinking = Thinking::of(&endpoint.settings, None);
    ask(endpoint, &request).await?;
    Ok(true)
}

/// Changes the settings so that the provider may accept the next attempt. Returns false if no
/// change would help.
fn adapt(endpoint: &mut Endpoint, unchosen: Unchosen, error: &LlmError) -> bool {
    let settings = &mut endpoint.settings;
    let may_drop_tools = unchosen.edits && settings.edits == Edits::Tools;
    let half_output = settings.output_tokens() / 2;

    // Azure also serves other makers' models, and most of those have only chat completions.
    let may_need_chat = unchosen.api
        && settings.api == Api::OpenaiResponses
        && settings.provider() == Some(ProviderId::Azure);

    match error {
        LlmError::Thinking(_) if settings.thinking.is_none() => {
            settings.reported.hides_thinking = true;
        }
        // This is how a deployment of a model that does not reason shows itself.
        LlmError::Refused(message)
            if settings.reasons().is_none() && message.contains("Encrypted content") =>
        {
            settings.reported.reasons = Some(false);
        }
        LlmError::Context(_)
            if settings.output_tokens.is_none() && half_output >= MIN_OUTPUT_TOKENS =>
        {
            settings.reported.output_tokens = Some(half_output);
        }
        LlmError::Refused(_) if may_need_chat => settings.api = Api::OpenaiChat,
        LlmError::Refused(_) if may_drop_tools => settings.edits = Edits::Tags,
        // llama.cpp answers 500 if its model's template has no tools.
        LlmError::Busy { message, .. } if may_drop_tools && message.contains("tool") => {
            settings.edits = Edits::Tags;
        }
        _ => return false,
    }
    true
}

/// Makes one call. Returns its reply, and the model that really answered if the provider names it.
async fn ask(endpoint: &Endpoint, request: &Request) -> Result<(Reply, Option<String>), LlmError> {
    let mut stream = endpoint.stream(request).await?;

    let mut text_bytes = 0;
    let reply = loop {
        let Some(deltas) = stream.next().await? else {
            break stream.reply()?;
        };
        for delta in deltas {
            if let Delta::Text(text) = delta {
                text_bytes += text.len();
            }
        }
        if text_bytes > MAX_TEXT_BYTES || stream.received_bytes() > MAX_REPLY_BYTES {
            break stream.partial_reply();
        }
    };

    Ok((reply, stream.served_model().map(str::to_owned)))
}

fn note_tool() -> Tool {
    Tool {
        name: "save_note",
        description: "Saves a note.",
        schema: json!({
            "type": "object",
            "properties": {"text": {"type": "string", "description": "What the note says."}},
            "required": ["text"],
        }),
    }
}

/// Returns a result for each of a reply's calls, if there are any and all are as was asked.
fn results_for(reply: &Reply) -> Option<Vec<Block>> {
    let mut results = Vec::new();
    for block in &reply.blocks {
        if let Block::ToolCall {
            id,
            name,
            arguments,
        } = block
        {
            let arguments: serde_json::Value = serde_json::from_str(arguments).ok()?;
            if name != note_tool().name || !arguments["text"].is_string() {
                return None;
            }

            results.push(Block::ToolResult {
                id: id.clone(),
                text: "Saved.".to_owned(),
                failed: false,
            });
        }
    }

    (!results.is_empty()).then_some(results)
}

fn is_thinking(block: &Block) -> bool {
    matches!(block, Block::Thinking { .. })
}
