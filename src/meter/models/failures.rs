//! Records the failures of models for administrators, who may read no member's prompt, files or
//! key.

use super::private_text::without_private_text;
use super::{KeyError, Models};
use crate::llm::{Block, LlmError, Request};
use crate::meter::Model;
use crate::protocol::ids::UserId;
use crate::protocol::text::single_line;

const MESSAGE_CHARS: usize = 500;

impl Models {
    /// Records that a call failed. Whatever the provider quotes of `request` is left out.
    pub async fn record_failure(
        &self,
        user: &UserId,
        model: &Model,
        error: &LlmError,
        request: &Request,
    ) {
        self.record_call_failure(Some(user), model, error, &request_text(request))
            .await;
    }

    /// Works like [`Self::record_failure`], for a request in any form. `request_text` is all the
    /// text that was sent.
    pub async fn record_call_failure(
        &self,
        user: Option<&UserId>,
        model: &Model,
        error: &LlmError,
        request_text: &str,
    ) {
        let message = match error.provider_message() {
            Some(message) => without_private_text(&message, request_text, &model.settings().name),
            None => error.to_string(),
        };
        let key_owner = if model.has_own_key { user } else { None };

        self.save_failure(&model.id, key_owner, error.code(), &message)
            .await;
    }

    /// Records that a model could not be called, because its key is missing or cannot be read.
    pub async fn record_key_failure(&self, user: &UserId, id: &str, error: &KeyError) {
        // The messages about a member's own key are written for the member, so they are reworded.
        let (key_owner, message) = match error {
            KeyError::Unset(_) | KeyError::Unreadable(_) => (None, error.to_string()),
            KeyError::OwnMissing(_) => (
                Some(user),
                "the member has added no key for this model".to_owned(),
            ),
            KeyError::OwnUnreadable(_) => (
                Some(user),
                "the member's key was given for another address, or under another secret_key"
                    .to_owned(),
            ),
        };

        self.save_failure(id, key_owner, "model_key", &message)
            .await;
    }

    /// Stores a failure. A run must not fail over this record, so an error is only logged.
    async fn save_failure(
        &self,
        model: &str,
        key_owner: Option<&UserId>,
        reason: &str,
        message: &str,
    ) {
        let message = single_line(message, MESSAGE_CHARS);
        let saved = self
            .store
            .save_model_failure(model, key_owner, reason, &message)
            .await;
        if let Err(error) = saved {
            tracing::warn!(%error, model, "a model's failure could not be recorded");
        }
    }
}

/// Returns all the text in a request, joined by line breaks.
fn request_text(request: &Request) -> String {
    let mut parts = vec![request.system.as_str()];
    for block in request.blocks() {
        match block {
            Block::Text { text }
            | Block::Thinking { text, .. }
            | Block::ToolResult { text, .. } => parts.push(text),
            Block::ToolCall { arguments, .. } => parts.push(arguments),
            Block::Image(_) | Block::Opaque { .. } => {}
        }
    }

    parts.join("\n")
}
