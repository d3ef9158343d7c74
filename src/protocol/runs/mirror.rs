//! What a run that happens elsewhere tells the server, and how its last word is judged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Run;
use crate::limits;
use crate::protocol::ids::RunId;
use crate::protocol::log::{State, Status, StatusChange, Tokens};
use crate::protocol::text::{excerpt, title};

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewMirror {
    pub name: String,
    /// The caller's earlier run that this one goes on from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumed_from: Option<RunId>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, String>)]
    pub labels: Labels,
    /// Make `url` a read-only link that needs no account.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub share: bool,
    /// The cap on each of its transcripts, in KiB: from 4 to 16,384, and 1,024 if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript_kb: Option<usize>,
    /// The most that it may spend through the meter. With it comes an `llm` token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
}

/// What is stored of a [`NewMirror`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mirrored {
    pub resumed_from: Option<RunId>,
    pub labels: Labels,
    pub transcript_kb: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Mirror {
    pub run: Run,
    /// The run's page.
    pub url: String,
    pub tokens: MirrorTokens,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MirrorTokens {
    pub publish: String,
    /// Null without a budget.
    pub llm: Option<String>,
}

/// How a mirrored run stands.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub status: Status,
    pub reason: Option<String>,
    /// How often to send a heartbeat.
    pub heartbeat_seconds: u32,
    /// Of a run with a budget: what its agent says it used beyond what the meter saw.
    pub unmetered: Option<Tokens>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Succeeded,
    Failed,
    Cancelled,
}

/// The terminal report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Ending {
    /// The command's, if there was one.
    pub exit_code: Option<i32>,
    /// The agent's or the journal's last word, if it had one.
    pub verdict: Option<Verdict>,
    /// Why it came to an end, in a few words. Cut to 200 characters.
    pub reason: Option<String>,
    /// What went wrong, for a person.
    pub error: Option<String>,
    /// Left out unless it is an http or https URL.
    pub pull_request_url: Option<String>,
    /// How many events could not be delivered.
    pub omitted_events: u64,
}

impl Verdict {
    pub fn state(self) -> State {
        match self {
            Self::Succeeded => State::Succeeded,
            Self::Failed => State::Failed,
            Self::Cancelled => State::Cancelled,
        }
    }
}

impl Ending {
    /// Success must be proved: by the exit code and the verdict, or by the only one of them that there is.
    pub fn judge(&self) -> StatusChange {
        let exit = |code| Some(format!("The command exited with code {code}."));
        let (status, reason, error) = match (self.exit_code, self.verdict) {
            (_, Some(Verdict::Cancelled)) => (Status::Cancelled, "interrupted", None),
            (_, Some(Verdict::Failed)) => (Status::Failed, "agent_failed", None),
            (Some(0), _) | (None, Some(Verdict::Succeeded)) => {
                (Status::Succeeded, "completed", None)
            }
            (Some(code), _) => (Status::Failed, "exit_code", exit(code)),
            (None, None) => (
                Status::Failed,
                "no_verdict",
                Some("It ended with no exit code and no verdict.".to_owned()),
            ),
        };

        // The reason for a success that the exit code belies would mislead.
        let belied = self.verdict == Some(Verdict::Succeeded) && status == Status::Failed;
        let given = self
            .reason
            .as_ref()
            .map(|reason| title(reason, limits::REASON_CHARS));
        let link = self
            .pull_request_url
            .as_ref()
            .filter(|url| url.len() <= limits::LABEL_CHARS);
        let link = link
            .and_then(|url| url::Url::parse(url).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"));

        StatusChange {
            status,
            reason: Some(
                given
                    .filter(|given| !given.is_empty() && !belied)
                    .unwrap_or(reason.to_owned()),
            ),
            error: self
                .error
                .as_ref()
                .map(|error| excerpt(error, limits::PROBLEM_CHARS))
                .or(error),
            pull_request_url: link.map(Into::into),
        }
    }
}
