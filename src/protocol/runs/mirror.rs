//! Mirrors: runs that happen elsewhere and report to this server.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::Run;
use crate::limits;
use crate::protocol::ids::RunId;
use crate::protocol::log::{State, Status, StatusChange, Tokens};
use crate::protocol::text::{excerpt, single_line};

/// Names and values that describe a mirrored run or one of its steps.
pub type Labels = BTreeMap<String, String>;

/// A request to start a mirrored run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewMirror {
    pub name: String,
    /// The caller's earlier run that this one continues.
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
    /// The most that the run may spend through the meter. If it is given, the response has an `llm`
    /// token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
}

/// The part of a [`NewMirror`] that is stored as the run's input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MirrorSettings {
    pub resumed_from: Option<RunId>,
    pub labels: Labels,
    pub transcript_kb: usize,
}

/// A mirrored run that has just been started.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Mirror {
    pub run: Run,
    /// The run's page.
    pub url: String,
    pub tokens: MirrorTokens,
}

/// The tokens with which a mirrored run reports.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MirrorTokens {
    /// The token for publishing the run's events.
    pub publish: String,
    /// The token for calling models through the meter. Null without a budget.
    pub llm: Option<String>,
}

/// The current status of a mirrored run.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Standing)]
pub struct MirrorStatus {
    pub status: Status,
    pub reason: Option<String>,
    /// How often to send a heartbeat.
    pub heartbeat_seconds: u32,
    /// For a run with a budget: the tokens that its agent reports beyond those that the meter saw.
    pub unmetered: Option<Tokens>,
}

/// How an agent says that its work ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Succeeded,
    Failed,
    Cancelled,
}

/// The report that ends a mirrored run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Ending {
    /// The exit code of the command, if there was one.
    pub exit_code: Option<i32>,
    /// The outcome that the agent or the journal reported, if any.
    pub verdict: Option<Verdict>,
    /// Why the run ended, in a few words. It is cut to 200 characters.
    pub reason: Option<String>,
    /// What went wrong, for a person.
    pub error: Option<String>,
    /// The pull request that the run opened. It is ignored unless it is an http or https URL.
    pub pull_request_url: Option<String>,
    /// How many events could not be delivered.
    pub omitted_events: u64,
}

impl Verdict {
    /// Returns the state of a step that ended with this verdict.
    pub fn state(self) -> State {
        match self {
            Self::Succeeded => State::Succeeded,
            Self::Failed => State::Failed,
            Self::Cancelled => State::Cancelled,
        }
    }
}

impl Ending {
    /// Decides the run's final status.
    ///
    /// Success must be proved: by both the exit code and the verdict, or by the only one of them
    /// that was reported.
    pub fn final_status(&self) -> StatusChange {
        let exit = |code| Some(format!("The command exited with code {code}."));
        let (status, default_reason, default_error) = match (self.exit_code, self.verdict) {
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

        // If the exit code contradicts a reported success, the reported reason would mislead.
        let contradicted = self.verdict == Some(Verdict::Succeeded) && status == Status::Failed;
        let mut reason = single_line(
            self.reason.as_deref().unwrap_or_default(),
            limits::REASON_CHARS,
        );
        if reason.is_empty() || contradicted {
            reason = default_reason.to_owned();
        }

        let error = match &self.error {
            Some(error) => Some(excerpt(error, limits::PROBLEM_CHARS)),
            None => default_error,
        };

        StatusChange {
            status,
            reason: Some(reason),
            error,
            pull_request_url: self.checked_pull_request_url(),
        }
    }

    /// Returns the pull request's address, if it is an http or https URL of a reasonable length.
    fn checked_pull_request_url(&self) -> Option<String> {
        let text = self.pull_request_url.as_ref()?;
        if text.len() > limits::LABEL_CHARS {
            return None;
        }

        let url = Url::parse(text).ok()?;
        matches!(url.scheme(), "http" | "https").then(|| url.into())
    }
}
