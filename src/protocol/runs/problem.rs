//! What rules and checks find, and the report of one round of checks.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::protocol::text::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

/// The checks, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Install,
    Static,
    Types,
    Build,
    Browser,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub severity: Severity,
    /// Its kind.
    pub code: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// What a rule did about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repair: Option<String>,
    /// The check that found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// The page on which the browser met it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// The numbered lines around `line`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
    /// Its likely root cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The app had it before the run, so it blocks nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub existing: bool,
}

/// What one round of checks left standing, the gravest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    /// No problem is an error.
    pub passed: bool,
    /// There is a site, which the owner may show even if it has not passed.
    pub built: bool,
    /// The browser check ran.
    pub visited: bool,
    pub problems: Vec<Problem>,
}

impl Problem {
    pub fn new(severity: Severity, code: &str, message: impl ToString) -> Self {
        Self {
            severity,
            code: code.to_owned(),
            message: excerpt(&message.to_string(), limits::PROBLEM_CHARS),
            path: None,
            line: None,
            repair: None,
            stage: None,
            route: None,
            snippet: None,
            cause: None,
            existing: false,
        }
    }

    pub fn at(self, path: impl ToString) -> Self {
        Self {
            path: Some(path.to_string()),
            ..self
        }
    }

    pub fn repaired(self, how: impl ToString) -> Self {
        Self {
            repair: Some(how.to_string()),
            ..self
        }
    }

    pub fn because(self, cause: impl ToString) -> Self {
        Self {
            cause: Some(cause.to_string()),
            ..self
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Whether it is worth a turn of the model's.
    pub fn wants_repair(&self) -> bool {
        self.is_error() || self.code == "type_error" && !self.existing
    }

    /// With its stage, snippet and cause, on several lines.
    pub fn in_full(&self) -> String {
        let mut text = self.to_string();
        if let Some(stage) = self.stage {
            let page = self
                .route
                .as_ref()
                .map(|route| format!(", on the page {route}"))
                .unwrap_or_default();
            let _ = write!(
                text,
                "\nCheck: {} ({}{page})",
                format!("{stage:?}").to_lowercase(),
                self.code
            );
        }

        text.extend(self.snippet.iter().map(|snippet| format!("\n{snippet}")));
        text.extend(
            self.cause
                .iter()
                .map(|cause| format!("\nLikely cause: {cause}")),
        );
        text
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: ")?,
            (Some(path), None) => write!(f, "{path}: ")?,
            (None, _) => {}
        }

        f.write_str(&self.message)?;
        self.repair
            .iter()
            .try_for_each(|repair| write!(f, " {repair}"))
    }
}

impl Report {
    /// For the model, and for a failed run's `error`. It leaves out what nobody should now spend time on.
    pub fn text(&self) -> String {
        let current = |problem: &&Problem| !problem.existing && problem.code != "could_not_check";
        self.problems
            .iter()
            .filter(current)
            .map(Problem::in_full)
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}
