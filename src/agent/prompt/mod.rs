//! Composes a request within the model's token budget: instructions, an opening message, and the
//! run's own turns.
//!
//! Each request extends the one before, so providers can cache it. When the turns outgrow the
//! budget they are compacted: a new opening shows the files as they then stand. That takes no model
//! call and loses no work, since the work is the files.

mod attachments;
mod feedback;
pub mod history;
pub mod instructions;
mod project;
pub mod skills;

use std::fmt::Write;

use super::conversation::Conversation;
use super::tools::{self, ToolSetup};
use super::turn::{Exchange, Record, Reply};
use super::{RunError, attached};
use crate::limits;
use crate::llm::{Block, Message, PromptDigest, Request, Role, Thinking};
use crate::meter::Model;
use crate::protocol::ids::Digest;
use crate::protocol::models::{Edits, Effort};
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::clip;

pub use self::attachments::ImageCache;

/// Code takes more tokens than prose, so this errs on the safe side.
const BYTES_PER_TOKEN: usize = 3;

/// A model with no more context than this gets the short instructions.
const SMALL_CONTEXT_TOKENS: usize = 8192;

/// However large the context, more than this of the files is rarely worth its price.
const MAX_FILES_BYTES: usize = 60_000;

/// The same limit, for earlier requests.
const MAX_HISTORY_BYTES: usize = 24_000;

/// The least room that messages get, even if the instructions leave less.
const MIN_ROOM_BYTES: usize = 1500;

/// How requests to a model are changed after its provider has refused one.
#[derive(Clone, Copy)]
pub struct Adjustments {
    pub sees_images: bool,
    /// How often the model's context and output limit are halved.
    pub halvings: u32,
    /// The highest effort that is asked for. With `None`, none is.
    pub max_effort: Option<Effort>,
    pub sends_thinking: bool,
}

/// A request, with what the run needs to know about it.
pub struct Prompt {
    pub request: Request,
    /// The digest of all that the request sends, for which a reply's thinking is signed.
    pub digest: Digest,
    /// What the user should know was left out.
    pub notices: Vec<Problem>,
    /// How much of one tool's result the next request will have room for.
    pub max_result_chars: usize,
}

/// Composes a request's messages.
struct Composer<'c> {
    conversation: &'c Conversation<'c>,
    images: &'c ImageCache,
    /// The bytes that the messages may take.
    room: usize,
    is_small_model: bool,
    sees_images: bool,
    notices: Vec<Problem>,
}

/// The messages of a request so far.
struct Transcript {
    messages: Vec<Message>,
    size: usize,
    digest: PromptDigest,
}

impl Transcript {
    /// Starts with an opening. `start` is the digest of the instructions and the tools.
    fn new(start: &PromptDigest, opening: Message) -> Self {
        let mut transcript = Self {
            messages: Vec::new(),
            size: 0,
            digest: start.clone(),
        };
        transcript.push(opening);
        transcript
    }

    fn push(&mut self, message: Message) {
        self.size += message.size();
        self.digest.add(&message);
        self.messages.push(message);
    }

    /// Returns whether a reply may follow. Signed thinking holds only after the very prompt that it
    /// answered, and a lock, a refused image or a shorter context changes that.
    fn may_precede(&self, reply: &Reply) -> bool {
        let is_signed = reply.blocks.iter().any(Block::is_signed_thinking);
        !is_signed || reply.prompt == Some(self.digest.current())
    }
}

impl Adjustments {
    /// Returns the adjustments for a model that has refused nothing yet.
    pub fn initial(model: &Model) -> Self {
        Self {
            sees_images: model.settings().sees_images(),
            halvings: 0,
            max_effort: Some(Effort::Max),
            sends_thinking: true,
        }
    }
}

/// Composes the request for a conversation's next reply.
pub async fn compose(
    conversation: &Conversation<'_>,
    model: &Model,
    adjustments: Adjustments,
    images: &mut ImageCache,
) -> Result<Prompt, RunError> {
    let Adjustments {
        sees_images,
        halvings,
        max_effort,
        sends_thinking,
    } = adjustments;
    let context = conversation.context;
    let settings = model.settings();
    let input_tokens = settings
        .context_tokens()
        .saturating_sub(settings.output_tokens()) as usize;
    let input_bytes = (input_tokens * BYTES_PER_TOKEN) >> halvings;
    let is_small_model = (settings.context_tokens() as usize >> halvings) <= SMALL_CONTEXT_TOKENS;

    let setup = ToolSetup {
        config: context.config,
        has_packages: conversation.draft.template.has_packages(),
        can_see_pages: sees_images && context.toolchain.browser_unavailable_reason().is_none(),
        has_attached_files: attached::all(conversation).next().is_some(),
        is_small_model,
    };
    let thinking = Thinking::of(settings, context.run.input.effort);
    let mut request = Request {
        system: instructions::compose(conversation, &setup, settings.edits, input_bytes).await?,
        tools: match settings.edits {
            Edits::Tools => tools::native_tools(&setup),
            Edits::Tags => Vec::new(),
        },
        output_tokens: (settings.output_tokens() >> halvings).max(1),
        messages: Vec::new(),
        thinking: Thinking {
            is_shown: thinking.is_shown && sends_thinking,
            effort: thinking.effort.min(max_effort),
        },
    };

    images.load(conversation).await?;
    let room = input_bytes
        .saturating_sub(request.size())
        .max(MIN_ROOM_BYTES);
    let mut composer = Composer {
        conversation,
        images,
        room,
        is_small_model,
        sees_images,
        notices: Vec::new(),
    };
    let start = PromptDigest::new(&settings.name, &request);
    let transcript = composer.messages(&model.id, &start).await?;
    request.messages = transcript.messages;

    Ok(Prompt {
        request,
        digest: transcript.digest.current(),
        notices: composer.notices,
        max_result_chars: (room / 6).min(limits::RESULT_CHARS),
    })
}

impl Composer<'_> {
    /// Returns the opening, and a pair of messages for each exchange that is not compacted into it.
    ///
    /// Where to compact depends on earlier turns alone, so it stays put from one request to the
    /// next.
    async fn messages(
        &mut self,
        model_id: &str,
        start: &PromptDigest,
    ) -> Result<Transcript, RunError> {
        let exchanges = self.conversation.exchanges();

        // Another model's signatures would be refused, and a loop would be taken up again.
        let must_compact = |exchange: &Exchange<'_>| {
            let reply = exchange.reply;
            reply.looped || reply.model.as_ref().is_some_and(|id| id != model_id)
        };
        let mut compacted = exchanges
            .iter()
            .rposition(must_compact)
            .map_or(0, |index| index + 1);

        let mut transcript = Transcript::new(start, self.opening(&exchanges[..compacted]).await?);
        for count in compacted + 1..=exchanges.len() {
            let reply = Message {
                role: Role::Assistant,
                blocks: exchanges[count - 1].reply.blocks.clone(),
            };
            let feedback = Message {
                role: Role::User,
                blocks: self.feedback(&exchanges[..count]).await?,
            };

            let fits = transcript.size + reply.size() + feedback.size() <= self.room;
            if fits && transcript.may_precede(exchanges[count - 1].reply) {
                transcript.push(reply);
                transcript.push(feedback);
            } else {
                compacted = count;
                transcript = Transcript::new(start, self.opening(&exchanges[..compacted]).await?);
            }
        }

        if compacted > 0 {
            let message = format!(
                "Up to turn {compacted}, the model is now given a summary and the files in place \
                 of its own replies."
            );
            self.notices
                .push(Problem::new(Severity::Info, "context_compacted", message));
        }

        Ok(transcript)
    }

    /// Returns the first message: the background, the user's request and images, and a summary of
    /// the `compacted` exchanges. Its notices replace those of any earlier opening.
    ///
    /// The parts' shares of the room add up to less than one, so an opening always fits.
    async fn opening(&mut self, compacted: &[Exchange<'_>]) -> Result<Message, RunError> {
        self.notices.clear();

        let request = clip(self.conversation.request(), self.room / 2);
        if request != self.conversation.request() {
            let message = format!(
                "The message is too long for this model, which is given its first {} bytes.",
                request.len()
            );
            self.notices
                .push(Problem::new(Severity::Warning, "message_cut", message));
        }

        let room = self.room - request.len();
        let (images, image_list) = self.attachments(room / 2);
        let images_size: usize = images.iter().map(Block::size).sum();
        let room = room.saturating_sub(images_size + image_list.len());

        let advice = "Read one by its path to see what is left out here.";
        let files = attached::section(self.conversation, advice, room / 3);
        let room = room.saturating_sub(files.len());

        let mut text = self.background(compacted, room).await?;
        text.push_str(&files);
        if !text.is_empty() {
            text.push_str("# The request\n\n");
        }
        text.push_str(&request);
        text.push_str(&image_list);

        let mut blocks = vec![Block::Text { text }];
        blocks.extend(images);
        blocks.extend(self.summary(compacted, room * 5 / 16).await?);

        Ok(Message {
            role: Role::User,
            blocks,
        })
    }

    /// Returns what comes before the request: the files, earlier requests, skills and web pages.
    async fn background(
        &self,
        compacted: &[Exchange<'_>],
        room: usize,
    ) -> Result<String, RunError> {
        let conversation = self.conversation;
        let continues_kept_draft = conversation.draft.start != conversation.draft.project.tree;
        let is_bare_template =
            conversation.is_new_project() && !continues_kept_draft && compacted.is_empty();
        let mut text = String::new();

        // A small model that is shown the template copies it.
        if !(self.is_small_model && is_bare_template) {
            let files_room = (room / 4).min(MAX_FILES_BYTES);
            text.push_str(&project::describe(conversation, compacted, files_room).await?);
        }

        // Until there is a summary, its share of the room is spare.
        let spare = if compacted.is_empty() {
            room / 4
        } else {
            room / 16
        };
        let history_room = (room / 8).min(MAX_HISTORY_BYTES);
        text.push_str(&history::describe(
            &conversation.history,
            history_room,
            spare,
        ));

        if continues_kept_draft {
            text.push_str(
                "The files hold the unfinished work of an earlier request, which the user has not \
                 seen yet. If they need no change, reply with <done/>.\n\n",
            );
        }
        if !self.is_small_model {
            // Unless the request names pages, their share of the room is spare.
            let mut records = conversation.turns.iter().map(|turn| &turn.record);
            let has_pages = records.any(|record| matches!(record, Record::Pages { .. }));
            let skills_room = if has_pages { room / 8 } else { room / 4 };
            text.push_str(&skills::choose(conversation, skills_room).await?);
        }

        for turn in &conversation.turns {
            if let Record::Pages { pages } = &turn.record {
                text.push_str("# Pages that the request names\n\n");
                for page in pages {
                    let _ = write!(text, "{}\n\n", clip(page, room / 8 / pages.len()));
                }
            }
        }

        Ok(text)
    }
}
