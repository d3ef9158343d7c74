//! The pieces of a run's conversation. Each is stored as it finishes, with the draft as it then stood.
//!
//! Their JSON is a stored format: add fields with defaults, and rename nothing.

use serde::{Deserialize, Serialize};

use super::action::Action;
use crate::llm::Block;
use crate::protocol::ids::{Digest, RunId};
use crate::protocol::models::Finish;
use crate::store::{Store, StoreError};

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub piece: Piece,
    pub draft: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "piece", rename_all = "camelCase")]
pub enum Piece {
    Message {
        content: String,
    },
    Reply(Reply),
    /// Of the latest reply's next call.
    Outcome(Outcome),
    /// The pages that the message names, as the model gets them.
    Pages {
        pages: Vec<String>,
    },
    /// The checks found something to mend.
    Report {
        text: String,
        /// It was only type errors: this draft can be shown.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        usable: bool,
    },
    /// A file of the latest reply does not parse.
    Hint {
        text: String,
    },
    /// This draft became the version.
    Published,
    /// The model finished with an edit left undone.
    Reminder {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub blocks: Vec<Block>,
    pub finish: Finish,
    /// The text without its tags and thinking.
    pub prose: String,
    /// Stored decoded, so that a run which resumes under a later parser goes on with the same list.
    pub calls: Vec<Call>,
    /// The id of the model that gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// It was stopped for repeating itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub looped: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The provider's id for a native tool call; none for a tag.
    pub id: Option<String>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    /// What the model is told.
    pub text: String,
    /// What was done differently from how it was asked. The model is told this in later runs too.
    pub notes: Vec<String>,
    /// A screenshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// An edit or an install was taken.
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

/// A reply, with what came of it.
pub struct Exchange<'a> {
    pub reply: &'a Reply,
    pub outcomes: Vec<&'a Outcome>,
    pub report: Option<&'a str>,
    pub usable: bool,
    pub hint: Option<&'a str>,
    pub reminder: Option<&'a str>,
    pub before: &'a Digest,
    /// As the model left it, before the checks and their rules.
    pub written: &'a Digest,
    pub after: &'a Digest,
}

pub async fn load(store: &Store, run: &RunId) -> Result<Vec<Turn>, StoreError> {
    let rows = store.turns(run).await?;
    rows.into_iter()
        .map(|row| {
            Ok(Turn {
                piece: serde_json::from_slice(&row.body)?,
                draft: row.draft,
            })
        })
        .collect()
}

pub fn exchanges(turns: &[Turn]) -> Vec<Exchange<'_>> {
    let mut exchanges: Vec<Exchange<'_>> = Vec::new();
    for Turn { piece, draft } in turns {
        match (piece, exchanges.last_mut()) {
            (Piece::Reply(reply), _) => exchanges.push(Exchange {
                reply,
                outcomes: Vec::new(),
                report: None,
                usable: false,
                hint: None,
                reminder: None,
                before: draft,
                written: draft,
                after: draft,
            }),
            (Piece::Outcome(outcome), Some(last)) => {
                last.outcomes.push(outcome);
                (last.written, last.after) = (draft, draft);
            }
            (Piece::Report { text, usable }, Some(last)) => {
                (last.report, last.usable, last.after) = (Some(text.as_str()), *usable, draft)
            }
            (Piece::Hint { text }, Some(last)) => last.hint = Some(text),
            (Piece::Reminder { text }, Some(last)) => last.reminder = Some(text),
            _ => {}
        }
    }

    exchanges
}

impl Exchange<'_> {
    pub fn has(&self, verdict: Verdict) -> bool {
        self.outcomes
            .iter()
            .any(|outcome| outcome.verdict == verdict)
    }

    pub fn edited(&self) -> bool {
        self.has(Verdict::Accepted) || self.before != self.after
    }

    pub fn says_done(&self) -> bool {
        self.reply
            .calls
            .iter()
            .any(|call| call.action == Action::Done)
    }

    pub fn was_cut(&self) -> bool {
        self.reply.finish == Finish::Length
    }

    /// The calls that have been carried out.
    pub fn results(&self) -> impl Iterator<Item = (&Call, &Outcome)> {
        self.reply.calls.iter().zip(self.outcomes.iter().copied())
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

    pub fn in_full(&self) -> String {
        std::iter::once(self.text.as_str())
            .chain(self.notes.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join("\n")
    }
}
