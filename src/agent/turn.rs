//! The records of a run's conversation. Each is stored as it finishes, with the draft as it then
//! stood.
//!
//! Their JSON is a stored format: add fields with defaults, and rename nothing.

use serde::{Deserialize, Serialize};

use super::tools::Action;
use crate::llm::Block;
use crate::pipeline::checkpoint::StoredCheckpoint;
use crate::protocol::ids::{Digest, RunId};
use crate::protocol::models::FinishReason;
use crate::store::{Store, StoreError};

/// A stored record, and the digest of the draft after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub record: Record,
    pub draft: Digest,
}

/// One thing that happened in a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "piece", rename_all = "camelCase")]
pub enum Record {
    /// The user's message. The pipeline stores it when it opens the draft.
    Message { content: String },
    /// A reply of the model.
    Reply(Reply),
    /// The outcome of the latest reply's next call.
    Outcome(Outcome),
    /// The web pages that the message names, as the model is given them.
    Pages { pages: Vec<String> },
    /// The fields and counts of the app's stored documents when the run began. They are kept, since
    /// a prompt that changed with them could not be cached.
    StoredData { text: String },
    /// The text of the attached files, as the model is given it.
    Files { sections: Vec<String> },
    /// The checks found something to fix.
    Report {
        text: String,
        /// Whether they found only warnings, so that this draft can be shown.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        usable: bool,
    },
    /// A file that the latest reply changed has a syntax error.
    Hint { text: String },
    /// The draft became a version. The pipeline stores this as it moves the preview.
    Published,
    /// The model finished with an edit left undone, and was reminded of it.
    Reminder { text: String },
}

/// A model's reply, with the actions that were found in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The reply as the provider sent it, which is how it must be sent back.
    pub blocks: Vec<Block>,
    pub finish: FinishReason,
    /// The text without its tags and thinking.
    pub prose: String,
    /// Stored decoded, so that a run which resumes under a later parser goes on with the same
    /// list.
    pub calls: Vec<Call>,
    /// The id of the model that replied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The digest of the prompt that it answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Digest>,
    /// Whether the reply was stopped for repeating itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub looped: bool,
    /// Whether it printed a tool call as text. The model then waits for the result, as it does
    /// after a native call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub printed_call: bool,
}

/// An action that a reply asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The provider's id for a native tool call. A tag has none.
    pub id: Option<String>,
    pub action: Action,
}

/// What the model is told about one of its calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub text: String,
    /// What was done differently from how it was asked. The model is told this in later runs too.
    pub notes: Vec<String>,
    /// The digest of a screenshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Digest>,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// An edit or an install was made.
    Accepted,
    /// A question got its answer.
    Answered,
    /// A question got an error, which leaves nothing undone.
    Unanswered,
    /// An edit was not made, so something that the model meant to do is missing.
    Refused,
    /// An edit to the toolchain or to a locked file was not made, and trying again would not help.
    Protected,
}

/// A reply, together with the records that follow it up to the next reply.
pub struct Exchange<'a> {
    pub reply: &'a Reply,
    /// The outcomes of the calls that have been carried out so far.
    pub outcomes: Vec<&'a Outcome>,
    /// What the checks found to fix afterwards.
    pub report: Option<&'a str>,
    /// Whether the draft can be shown despite `report`.
    pub usable: bool,
    pub hint: Option<&'a str>,
    pub reminder: Option<&'a str>,
    /// The draft before the reply's calls.
    pub before: &'a Digest,
    /// The draft as the calls left it.
    pub written: &'a Digest,
    /// The draft after the checks and their automatic fixes, if those ran.
    pub after: &'a Digest,
}

/// Loads a run's turns, oldest first.
pub async fn load(store: &Store, run: &RunId) -> Result<Vec<Turn>, StoreError> {
    decode(StoredCheckpoint::load_all(store, run).await?)
}

/// Reads a run's checkpoints as turns.
pub fn decode(checkpoints: Vec<StoredCheckpoint>) -> Result<Vec<Turn>, StoreError> {
    let mut turns = Vec::new();
    for StoredCheckpoint { body, draft } in checkpoints {
        let record = serde_json::from_slice(&body)?;
        turns.push(Turn { record, draft });
    }

    Ok(turns)
}

/// Returns the id of the step that spans reply number `turn` and its calls.
pub fn turn_step(turn: usize) -> String {
    format!("turn-{turn}")
}

/// Groups turns by the reply that they follow.
pub fn exchanges(turns: &[Turn]) -> Vec<Exchange<'_>> {
    let mut exchanges = Vec::new();

    for Turn { record, draft } in turns {
        if let Record::Reply(reply) = record {
            exchanges.push(Exchange::new(reply, draft));
        } else if let Some(last) = exchanges.last_mut() {
            last.add(record, draft);
        }
    }

    exchanges
}

/// Returns how many rounds of checks have found something to fix.
pub fn count_reports(exchanges: &[Exchange<'_>]) -> usize {
    exchanges
        .iter()
        .filter(|exchange| exchange.report.is_some())
        .count()
}

impl<'a> Exchange<'a> {
    fn new(reply: &'a Reply, draft: &'a Digest) -> Self {
        Self {
            reply,
            outcomes: Vec::new(),
            report: None,
            usable: false,
            hint: None,
            reminder: None,
            before: draft,
            written: draft,
            after: draft,
        }
    }

    fn add(&mut self, record: &'a Record, draft: &'a Digest) {
        match record {
            Record::Outcome(outcome) => {
                self.outcomes.push(outcome);
                self.written = draft;
                self.after = draft;
            }
            Record::Report { text, usable } => {
                self.report = Some(text);
                self.usable = *usable;
                self.after = draft;
            }
            Record::Hint { text } => self.hint = Some(text),
            Record::Reminder { text } => self.reminder = Some(text),
            Record::Message { .. }
            | Record::Reply(_)
            | Record::Pages { .. }
            | Record::StoredData { .. }
            | Record::Files { .. }
            | Record::Published => {}
        }
    }

    /// Returns whether any call ended with `verdict`.
    pub fn has(&self, verdict: Verdict) -> bool {
        self.outcomes
            .iter()
            .any(|outcome| outcome.verdict == verdict)
    }

    /// Returns whether an edit was accepted, or the draft changed in some other way.
    pub fn edited(&self) -> bool {
        self.has(Verdict::Accepted) || self.before != self.after
    }

    /// Returns whether the reply holds `<done/>`.
    pub fn says_done(&self) -> bool {
        self.reply
            .calls
            .iter()
            .any(|call| call.action == Action::Done)
    }

    /// Returns whether the reply was stopped before its end.
    pub fn was_cut(&self) -> bool {
        self.reply.finish.is_cut()
    }

    /// Returns whether the checks found something to fix in the draft `tree` after this reply.
    pub fn failed_checks_on(&self, tree: &Digest) -> bool {
        self.report.is_some() && (self.written == tree || self.after == tree)
    }

    /// Returns the calls that have been carried out, each with its outcome.
    pub fn results(&self) -> impl Iterator<Item = (&Call, &Outcome)> {
        self.reply.calls.iter().zip(self.outcomes.iter().copied())
    }

    /// Returns the calls that have not been carried out yet.
    pub fn pending_calls(&self) -> &'a [Call] {
        self.reply
            .calls
            .get(self.outcomes.len()..)
            .unwrap_or_default()
    }
}

impl Outcome {
    pub fn new(verdict: Verdict, text: impl ToString) -> Self {
        Self {
            verdict,
            text: text.to_string(),
            notes: Vec::new(),
            image: None,
        }
    }

    pub fn failed(&self) -> bool {
        !matches!(self.verdict, Verdict::Accepted | Verdict::Answered)
    }

    /// Returns the text, followed by each note on a line of its own.
    pub fn text_with_notes(&self) -> String {
        let mut text = self.text.clone();
        for note in &self.notes {
            text.push('\n');
            text.push_str(note);
        }

        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::checkpoint::Checkpoint;
    use crate::protocol::text::to_json;

    #[test]
    fn the_pipelines_checkpoints_are_stored_as_turns() {
        let content = "Hi".to_owned();
        let cases = [
            (
                Checkpoint::Started {
                    content: content.clone(),
                },
                Record::Message { content },
                r#"{"piece":"message","content":"Hi"}"#,
            ),
            (
                Checkpoint::version_saved(),
                Record::Outcome(Outcome::new(Verdict::Accepted, "Saved.")),
                r#"{"piece":"outcome","verdict":"accepted","text":"Saved.","notes":[]}"#,
            ),
            (
                Checkpoint::Previewed,
                Record::Published,
                r#"{"piece":"published"}"#,
            ),
        ];

        for (checkpoint, record, json) in cases {
            assert_eq!(to_json(&checkpoint), json);
            assert_eq!(to_json(&record), json);
            assert_eq!(
                serde_json::from_str::<Checkpoint>(json).unwrap(),
                checkpoint
            );
        }
    }
}
