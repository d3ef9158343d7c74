//! Makes a single small model call outside the conversation, such as to name a project.

use std::ops::ControlFlow;
use std::time::Duration;

use crate::agent::RunError;
use crate::events::Writer;
use crate::llm::{Delta, LlmError, Message, Request, Role};
use crate::meter::{CallPurpose, Model};
use crate::protocol::models::FinishReason;
use crate::store::Effect;

/// The output limit. The answers are short, but a reasoning model spends tokens before it answers.
const OUTPUT_TOKENS: u32 = 4096;

/// The result of one attempt.
pub struct Reply {
    /// The answer without any thinking. It is empty unless the reply was complete.
    pub text: Result<String, LlmError>,
    /// Pays for the call. The caller must commit it.
    pub settlement: Effect,
}

/// Asks `model` once, and gives it `timeout` to answer. The call is billed to `step`.
pub async fn ask(
    model: &Model,
    log: &Writer,
    step: &str,
    instructions: &str,
    prompt: String,
    timeout: Duration,
) -> Result<Reply, RunError> {
    let mut request = Request {
        system: instructions.to_owned(),
        messages: vec![Message::text(Role::User, prompt)],
        output_tokens: OUTPUT_TOKENS.min(model.settings().output_tokens()),
        ..Request::default()
    };
    let mut call = model
        .hold(log, step, CallPurpose::Work, &mut request)
        .await?;

    let mut streamed = String::new();
    let on_delta = |delta| {
        if let Delta::Text(text) = delta {
            streamed.push_str(&text);
        }
        ControlFlow::Continue(())
    };
    let result = tokio::time::timeout(timeout, call.run(&request, on_delta)).await;

    let text = match result {
        Ok(Ok(reply)) if reply.finish == FinishReason::Stop => {
            Ok(strip_thinking(&streamed).to_owned())
        }
        Ok(Ok(_)) => Ok(String::new()),
        Ok(Err(error)) => Err(error),
        Err(_) => Err(LlmError::Interrupted),
    };

    Ok(Reply {
        text,
        settlement: call.settle(),
    })
}

/// Removes the thinking that a reply starts with. Its opening tag may be missing, since some chat
/// templates put that in the prompt.
fn strip_thinking(reply: &str) -> &str {
    match reply.split_once("</think>") {
        // An opening tag that comes later than the start is part of the answer.
        Some((before, answer))
            if matches!(before.trim_start().rfind("<think>"), None | Some(0)) =>
        {
            answer.trim()
        }
        _ => reply.trim(),
    }
}
