//! Composes a request within the model's token budget: instructions, an opening, and the run's own turns.
//!
//! Each request extends the one before, so providers can cache it. When the turns outgrow the budget they are compacted:
//! a new opening shows the files as they then stand. That takes no model call and loses no work, since the work is the files.

mod feedback;
mod history;
mod instructions;
mod project;

use std::fmt::Write;

use self::instructions::Profile;
use super::ask::Line;
use super::turn::{self, Exchange, Piece};
use super::{Halt, Work};
use crate::llm::{Block, Image, Message, Request, Role};
use crate::protocol::runs::{Attachment, Problem, Severity};
use crate::protocol::text::clip;

pub use self::history::History;

/// Code takes more tokens than prose, so this errs on the safe side.
const BYTES_PER_TOKEN: usize = 3;
/// Models with no more context than this get the short instructions.
const SMALL_CONTEXT: usize = 8192;
/// However large the context, more than this of each is rarely worth its price.
const FILES_BYTES: usize = 60_000;
const HISTORY_BYTES: usize = 24_000;
const SMALLEST_ROOM: usize = 1500;

/// The bytes that messages may take, and how to speak to the model.
struct Budget {
    room: usize,
    profile: Profile,
}

impl Work<'_> {
    pub(super) async fn prompt(&mut self, line: &Line, step: &str) -> Result<Request, Halt> {
        let model = line.model.settings();
        let whole = ((model.context_tokens() - model.output_tokens()) as usize * BYTES_PER_TOKEN)
            >> line.squeezes;
        let small = model.context_tokens() as usize >> line.squeezes <= SMALL_CONTEXT;
        let profile = Profile {
            small,
            edits: model.edits,
            sees: line.sees,
        };

        let mut request = Request {
            system: self.instructions(profile, whole).await?,
            tools: self.tools(profile),
            output_tokens: (model.output_tokens() >> line.squeezes).max(1),
            messages: Vec::new(),
        };

        let budget = Budget {
            room: whole.saturating_sub(request.size()).max(SMALLEST_ROOM),
            profile,
        };

        (self.sees, self.result_chars) = (
            line.sees,
            (budget.room / 6).min(crate::limits::RESULT_CHARS),
        );

        self.fit_attachments().await?;
        let mut notes = Vec::new();
        request.messages = self.messages(&line.model.id, &budget, &mut notes).await?;
        notes
            .into_iter()
            .for_each(|note| self.note_once(note, step));

        Ok(request)
    }

    /// Where to compact depends on earlier turns alone, so it stays put from one request to the next.
    async fn messages(
        &self,
        model: &str,
        budget: &Budget,
        notes: &mut Vec<Problem>,
    ) -> Result<Vec<Message>, Halt> {
        let all = turn::exchanges(&self.turns);
        // Another model's signatures would be refused, and a loop would be taken up again.
        let unfit = |exchange: &Exchange<'_>| {
            exchange.reply.looped || exchange.reply.model.as_ref().is_some_and(|id| id != model)
        };
        let mut compacted = all.iter().rposition(unfit).map_or(0, |last| last + 1);

        'compose: loop {
            notes.clear();
            let mut messages = vec![self.opening(&all[..compacted], budget, notes).await?];
            let mut size = messages[0].size();

            for count in compacted + 1..=all.len() {
                let reply = Message {
                    role: Role::Assistant,
                    blocks: all[count - 1].reply.blocks.clone(),
                };

                let answer = Message {
                    role: Role::User,
                    blocks: self.feedback(&all[..count], budget.profile.sees).await?,
                };
                size += reply.size() + answer.size();

                if size > budget.room {
                    compacted = count;
                    continue 'compose;
                }

                messages.extend([reply, answer]);
            }

            if compacted > 0 {
                let message = format!(
                    "Up to turn {compacted}, the model is now given a summary and the files in place of its own replies."
                );
                notes.push(Problem::new(Severity::Info, "context_compacted", message));
            }

            return Ok(messages);
        }
    }

    /// The shares of the room add up to less than one, so an opening always fits.
    async fn opening(
        &self,
        done: &[Exchange<'_>],
        budget: &Budget,
        notes: &mut Vec<Problem>,
    ) -> Result<Message, Halt> {
        let input = &self.run.input;
        let asked = clip(&input.content, budget.room / 2);
        if asked != input.content {
            let message = format!(
                "The message is too long for this model, which is given its first {} bytes.",
                asked.len()
            );
            notes.push(Problem::new(Severity::Warning, "message_cut", message));
        }

        let (images, attached) = self.attachments(budget, (budget.room - asked.len()) / 2, notes);
        let room = (budget.room - asked.len())
            .saturating_sub(images.iter().map(Block::size).sum::<usize>() + attached.len());

        let mut text = String::new();
        let untouched = self.turns[0].draft == self.project.tree
            && self.project.version.is_none()
            && done.is_empty();

        // A small model that is shown the template copies it.
        if !(budget.profile.small && untouched) {
            text.push_str(
                &self
                    .describe_project(done, (room / 4).min(FILES_BYTES))
                    .await?,
            );
        }

        // Until there is a summary, its share is free.
        text.push_str(&self.history.describe(
            (room / 8).min(HISTORY_BYTES),
            if done.is_empty() { room / 4 } else { room / 16 },
        ));
        if self.turns[0].draft != self.project.tree {
            text.push_str("The files hold the unfinished work of an earlier request, which the user has not seen yet. If they need no change, reply with <done/>.\n\n");
        }
        if !budget.profile.small {
            text.push_str(&self.skills(room / 8).await?);
        }

        for turn in &self.turns {
            if let Piece::Pages { pages } = &turn.piece {
                text.push_str("# Pages that the request names\n\n");
                pages.iter().for_each(|page| {
                    _ = write!(text, "{}\n\n", clip(page, room / 8 / pages.len()))
                });
            }
        }

        if !text.is_empty() {
            text.push_str("# The request\n\n");
        }

        text.extend([asked, attached]);
        let mut blocks: Vec<_> = [Block::Text { text }].into_iter().chain(images).collect();

        if !done.is_empty() {
            blocks.extend(
                self.summary(done, room * 5 / 16, budget.profile.sees)
                    .await?,
            );
        }

        Ok(Message {
            role: Role::User,
            blocks,
        })
    }

    /// A message that goes on from an unfinished one is about that one's images too.
    fn attached(&self) -> &[Attachment] {
        if self.run.input.images.is_empty() {
            self.history.pending_images()
        } else {
            &self.run.input.images
        }
    }

    async fn fit_attachments(&mut self) -> Result<(), Halt> {
        for Attachment {
            hash,
            media_type,
            width,
            height,
            ..
        } in self.attached().to_vec()
        {
            if !self.fitted.contains_key(&hash) {
                let bytes = self.agent.files.get(&hash).await?;
                let fitting = tokio::task::spawn_blocking(move || {
                    Image::fitted(&media_type, &bytes, width, height)
                });
                self.fitted.extend(fitting.await.map(|image| (hash, image)));
            }
        }
        Ok(())
    }

    /// The images that the model is shown, and the words about all of them.
    fn attachments(
        &self,
        budget: &Budget,
        mut room: usize,
        notes: &mut Vec<Problem>,
    ) -> (Vec<Block>, String) {
        let mut images = Vec::new();
        let mut text = String::new();

        for attachment in self.attached() {
            let Some(image) = self.fitted.get(&attachment.hash).cloned().map(Block::Image) else {
                continue;
            };

            let shown = budget.profile.sees && image.size() <= room;
            let _ = write!(
                text,
                "\n- {} ({} by {} pixels){}",
                attachment.path,
                attachment.width,
                attachment.height,
                if shown { "" } else { ", which you cannot see" }
            );

            if shown {
                room -= image.size();
                images.push(image);
            } else {
                let why = if budget.profile.sees {
                    "it does not fit its context"
                } else {
                    "it takes no images"
                };
                notes.push(Problem::new(
                    Severity::Warning,
                    "image_unseen",
                    format!(
                        "The model is not shown {}: {why}. The app can still use it.",
                        attachment.path
                    ),
                ));
            }
        }

        if !text.is_empty() {
            text.insert_str(0, "\n\nThe user attached these images. To show one in the app, use its path as a URL, exactly as written; do not import it.");
        }

        (images, text)
    }
}
