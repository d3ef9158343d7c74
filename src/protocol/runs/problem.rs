//! What rules and checks find, and the report of one round of checks.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::protocol::text::{excerpt, wire_name};

/// How serious a problem is. Only an error fails the checks.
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

/// Something that a check or a rule found in a project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub severity: Severity,
    /// A stable code for the kind of problem.
    pub code: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// What a rule did to fix it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repair: Option<String>,
    /// The check that found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// The page on which the browser check found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// The numbered lines around `line`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
    /// Its likely root cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What the user can do about it in one step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Box<Remedy>>,
    /// True if the app had the problem before the run. Such a problem blocks nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub existing: bool,
}

/// A way to solve a problem, which a client can offer as a button or a command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Remedy {
    /// Set these variables of the project, and build it again.
    SetVariables { names: Vec<String> },
    /// Send this message to the project's agent.
    AskAgent { prompt: String },
}

/// The problems that remain after one round of checks, the most serious first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    /// True if no problem is an error.
    pub passed: bool,
    /// True if the app was built. The owner may then show it, even if it has not passed.
    pub built: bool,
    /// True if the browser check ran.
    pub visited: bool,
    pub problems: Vec<Problem>,
}

impl Problem {
    /// Creates a problem with no location. A long message is cut.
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
            remedy: None,
            existing: false,
        }
    }

    /// Sets the file that has the problem.
    pub fn with_path(self, path: impl ToString) -> Self {
        Self {
            path: Some(path.to_string()),
            ..self
        }
    }

    /// Sets what a rule did to fix the problem.
    pub fn with_repair(self, how: impl ToString) -> Self {
        Self {
            repair: Some(how.to_string()),
            ..self
        }
    }

    /// Sets the likely root cause.
    pub fn with_cause(self, cause: impl ToString) -> Self {
        Self {
            cause: Some(cause.to_string()),
            ..self
        }
    }

    /// Sets what the user can do about the problem.
    pub fn with_remedy(self, remedy: Remedy) -> Self {
        Self {
            remedy: Some(Box::new(remedy)),
            ..self
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Returns whether the problem is worth a model call to fix: it is an error, or a new type
    /// error.
    pub fn needs_repair(&self) -> bool {
        self.is_error() || (self.code == "type_error" && !self.existing)
    }

    /// Describes the problem on several lines, with its stage, snippet and cause.
    pub fn detailed_text(&self) -> String {
        let mut text = self.to_string();
        if let Some(stage) = self.stage {
            let page = match &self.route {
                Some(route) => format!(", on the page {route}"),
                None => String::new(),
            };
            text += &format!("\nCheck: {} ({}{page})", wire_name(stage), self.code);
        }
        if let Some(snippet) = &self.snippet {
            text += &format!("\n{snippet}");
        }
        if let Some(cause) = &self.cause {
            text += &format!("\nLikely cause: {cause}");
        }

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
        if let Some(repair) = &self.repair {
            write!(f, " {repair}")?;
        }
        Ok(())
    }
}

impl Report {
    /// Returns whether a text from [`Self::text`] describes a problem with this code.
    pub fn text_has(text: &str, code: &str) -> bool {
        let ending = format!(" ({code})");
        let mut lines = text.lines();
        lines.any(|line| line.starts_with("Check: ") && line.ends_with(&ending))
    }

    /// Describes the problems for the model, and for a failed run's `error`. It leaves out those
    /// that the run did not cause, and checks that could not be made.
    pub fn text(&self) -> String {
        let current = |problem: &&Problem| !problem.existing && problem.code != "could_not_check";
        self.problems
            .iter()
            .filter(current)
            .map(Problem::detailed_text)
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}
