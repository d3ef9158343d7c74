//! Records the failures of models for administrators, who may read no member's prompt, files or key.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{KeyError, Models};
use crate::llm::{Block, LlmError, Request};
use crate::meter::Model;
use crate::protocol::ids::UserId;
use crate::protocol::text::title;
use crate::redact::Redactor;

const MESSAGE_CHARS: usize = 500;
const LEFT_OUT: &str = "[…]";

/// The words that error messages are made of. They tell nothing about a project, although a prompt has many of them.
const COMMON_WORDS: &str = "\
    a about access account add after again all allowed already also an and any api are argument as at authentication \
    available bad balance be because been before billing blocked body both busy but by call calls can cannot cause \
    change check closed code codes com connect connection contact content context could credit credits current \
    currently data day denied details did disabled do docs does down due each either empty ensure error errors \
    exceeded exceeds exist expired failed fewer field file files find first flagged for forbidden format found from \
    further gateway get given go guides had has have header help here host how http https id if image in incorrect \
    information input instead insufficient internal into invalid is it its key keys large later least length less \
    limit limited limits long low make many max maximum may message messages min minute missing model models more \
    most much must name need needed needs new no not now occurred of on once one only or organization os other our \
    out output over overloaded own owner parameter pass per permission plan plans platform please policy possible \
    processing project prompt provide provided provider quota rate reach reached read reduce refused region request \
    requested requests required requires reset resource response result retry s safety seconds see send sent server \
    service set shortly should size so some soon still such support supported sure system t temporarily text than \
    that the their them then there these they this through time timed to token tokens too tool tools try type \
    unauthorized unavailable under unknown unsupported until up upgrade url usage use used user using valid value \
    via visit wait was we were what when where which while will with within without would wrong x yet you your";

static STATUS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^HTTP \d+: "));
/// A key of which the provider shows the first or last characters.
static MASKED_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]*\*{3,}[\w-]*"));
/// Either a quoted name, such as a parameter's, or (in the group) the start of any other quotation, JSON or markup.
static QUOTATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\B['"`][\w./:@\[\]-]{1,64}['"`]\B|(\B['"`“]|[{]|<\S)"#));
/// A backslash belongs to the word, so that an escape such as `\n` cannot disguise the text after it.
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{Alphabetic}\p{M}\p{N}\\]+"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl Models {
    /// Records that a call failed. Whatever the provider quotes of `request` is left out.
    pub async fn record_failure(
        &self,
        user: &UserId,
        model: &Model,
        error: &LlmError,
        request: &Request,
    ) {
        self.record_call_failure(Some(user), model, error, &text_of(request))
            .await;
    }

    /// Does the same for a request in any form, of which `sent` is all the text.
    pub async fn record_call_failure(
        &self,
        user: Option<&UserId>,
        model: &Model,
        error: &LlmError,
        sent: &str,
    ) {
        let message = match error.provider_message() {
            Some(message) => without_private_text(&message, sent, &model.settings().name),
            None => error.to_string(),
        };
        self.save_failure(
            &model.id,
            user.filter(|_| model.own_key),
            error.code(),
            &message,
        )
        .await;
    }

    /// Records that a model could not be called, because its key is missing or cannot be read.
    pub async fn record_key_failure(&self, user: &UserId, id: &str, error: &KeyError) {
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

    /// A run must not fail over this record, so an error is only logged.
    async fn save_failure(
        &self,
        model: &str,
        key_owner: Option<&UserId>,
        reason: &str,
        message: &str,
    ) {
        if let Err(error) = self
            .store
            .save_model_failure(model, key_owner, reason, &title(message, MESSAGE_CHARS))
            .await
        {
            tracing::warn!(%error, model, "a model's failure could not be recorded");
        }
    }
}

fn text_of(request: &Request) -> String {
    let mut parts = vec![request.system.as_str()];
    for block in request.messages.iter().flat_map(|message| &message.blocks) {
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

/// Takes out of a provider's message every key, every uncommon word that is also in the request, and everything from
/// the first long quotation on. Such a quotation may be the model's own reply, which the request does not hold.
fn without_private_text(message: &str, sent: &str, model_name: &str) -> String {
    let status = STATUS.find(message).map_or("", |found| found.as_str());
    let message = Redactor::shared().text(&message[status.len()..]);
    let mut message = MASKED_KEY.replace_all(&message, "[key]").into_owned();

    let quotation = QUOTATION
        .captures_iter(&message)
        .find_map(|found| Some(found.get(1)?.start()));
    if let Some(start) = quotation {
        message.replace_range(start.., LEFT_OUT);
    }

    let sent = sent.to_lowercase();
    let model_name = model_name.to_lowercase();
    let is_public = |word: &str| {
        COMMON_WORDS.split_whitespace().any(|common| common == word)
            || WORD
                .find_iter(&model_name)
                .any(|part| part.as_str() == word)
    };

    let message = WORD.replace_all(&message, |found: &Captures| {
        let word = found[0].to_lowercase();
        let is_private = word.contains('\\') || (!is_public(&word) && sent.contains(&word));
        if is_private {
            LEFT_OUT.to_owned()
        } else {
            found[0].to_owned()
        }
    });

    format!("{status}{message}")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SENT: &str = "Build a page for the Falcon merger, code 401 or 7731.\nIt is not for the public. 秘密の計画";

    fn shown(message: &str) -> String {
        without_private_text(message, SENT, "falcon-7b")
    }

    #[test]
    fn a_message_that_quotes_nothing_is_shown_whole() {
        for message in [
            "HTTP 401: invalid x-api-key",
            "HTTP 400: Your credit balance is too low. It can't be used, and won't be.",
            "HTTP 404: The model `falcon-7b` does not exist or you do not have access to it.",
            "HTTP 400: Unsupported parameter: 'max_tokens' is not supported with this model.",
            "HTTP 400: prompt is too long: 250000 tokens > 200000 maximum",
        ] {
            assert_eq!(shown(message), message);
        }
    }

    #[test]
    fn our_own_instructions_hide_nothing_of_the_usual_messages() {
        let instructions = include_dir::include_dir!("$CARGO_MANIFEST_DIR/prompts");
        let sent: String = instructions
            .files()
            .filter_map(|file| file.contents_utf8())
            .collect();

        for message in [
            "You exceeded your current quota, please check your plan and billing details.",
            "Your credit balance is too low to access the API. Please go to Plans & Billing to upgrade or purchase credits.",
            "API key not valid. Please pass a valid API key.",
            "Rate limit reached for requests per min. Please try again later, or reduce the size of your prompt.",
        ] {
            assert_eq!(without_private_text(message, &sent, "model"), message);
        }
    }

    #[test]
    fn text_of_the_request_or_the_reply_is_left_out() {
        for (message, expected) in [
            (
                "HTTP 400: Flagged: MERGER 7731",
                "HTTP 400: Flagged: […] […]",
            ),
            (r"Flagged: x\nmerger merg… 秘密の", "Flagged: […] […]… […]"),
            (
                "error parsing tool call: raw='const salary = 1', err=eof",
                "error parsing tool call: raw=[…]",
            ),
            (r#"Invalid input {"salary": 1}"#, "Invalid input […]"),
            ("Unexpected <h1>Salaries</h1>", "Unexpected […]"),
        ] {
            assert_eq!(shown(message), expected);
        }
    }

    #[test]
    fn no_part_of_a_key_is_shown() {
        assert_eq!(
            shown("Incorrect API key provided: sk-ab12****wxyz."),
            "Incorrect API key provided: [key]."
        );
        assert_eq!(
            shown(&format!("Bad key sk-{}", "made-up1".repeat(4))),
            "Bad key [redacted]"
        );
    }
}
