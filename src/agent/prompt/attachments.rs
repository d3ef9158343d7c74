//! Puts the images that the user attached into a request.

use std::collections::HashMap;
use std::fmt::Write;

use super::Composer;
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::llm::{Block, Image};
use crate::protocol::ids::Digest;
use crate::protocol::runs::{Attachment, Problem, Severity};

const LIST_HEADING: &str = "\n\nThe user attached these images. To show one in the app, use its \
                            path as a URL, exactly as written; do not import it.";

/// A run's attachments as a model is sent them, so that each is resized only once.
#[derive(Default)]
pub struct ImageCache(HashMap<Digest, Image>);

impl ImageCache {
    /// Reads and resizes those of the conversation's attachments that are not cached yet.
    pub(super) async fn load(&mut self, conversation: &Conversation<'_>) -> Result<(), RunError> {
        for attachment in current_attachments(conversation) {
            if self.0.contains_key(&attachment.hash) {
                continue;
            }

            let Attachment {
                hash,
                media_type,
                width,
                height,
                ..
            } = attachment.clone();
            let bytes = conversation.context.files.get(&hash).await?;
            let resize = move || Image::within_limits(&media_type, &bytes, width, height);
            if let Ok(image) = tokio::task::spawn_blocking(resize).await {
                self.0.insert(hash, image);
            }
        }

        Ok(())
    }
}

impl Composer<'_> {
    /// Returns the attached images that fit in `room`, and a text that lists all of them.
    pub(super) fn attachments(&mut self, mut room: usize) -> (Vec<Block>, String) {
        let mut images = Vec::new();
        let mut list = String::new();

        for attachment in current_attachments(self.conversation) {
            let Attachment {
                path,
                width,
                height,
                ..
            } = attachment;
            let Some(image) = self.images.0.get(&attachment.hash) else {
                continue;
            };
            let image = Block::Image(image.clone());
            let _ = write!(list, "\n- {path} ({width} by {height} pixels)");

            if self.sees_images && image.size() <= room {
                room -= image.size();
                images.push(image);
                continue;
            }

            list.push_str(", which you cannot see");
            let reason = if self.sees_images {
                "it does not fit its context"
            } else {
                "it takes no images"
            };
            let message =
                format!("The model is not shown {path}: {reason}. The app can still use it.");
            self.notices
                .push(Problem::new(Severity::Warning, "image_unseen", message));
        }

        if !list.is_empty() {
            list.insert_str(0, LIST_HEADING);
        }
        (images, list)
    }
}

/// Returns the message's images. One that has none, and continues an unfinished request, is about
/// that request's images.
fn current_attachments<'c>(conversation: &'c Conversation<'_>) -> &'c [Attachment] {
    let own = &conversation.context.run.input.images;
    if own.is_empty() {
        conversation.history.pending_images()
    } else {
        own
    }
}
