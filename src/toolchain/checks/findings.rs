//! Turns what the checks find into the problems that a run reports.

use std::cmp::Reverse;

use serde::Deserialize;

use crate::limits;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{shorten, single_line};

/// How many lines a snippet shows on each side of the marked one.
const SNIPPET_CONTEXT_LINES: usize = 2;
const SNIPPET_LINE_CHARS: usize = 160;
const CODE_CHARS: usize = 40;

/// A problem as a check in a sandbox reports it. The project's code may have tampered with it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Finding {
    /// Only what breaks the app is an error.
    #[cfg_attr(test, ts(type = r#""info" | "warning" | "error""#))]
    severity: Severity,
    /// The kind of problem, such as `syntax_error`.
    pub code: String,
    message: String,
    path: Option<String>,
    line: Option<u32>,
    route: Option<String>,
    /// The likely cause.
    cause: Option<String>,
    /// What an automatic fix did about it.
    repair: Option<String>,
}

impl From<Finding> for Problem {
    fn from(finding: Finding) -> Self {
        let one_line =
            |text: Option<String>| text.map(|text| single_line(&text, limits::PATH_BYTES));
        let code = single_line(&finding.code, CODE_CHARS);

        Self {
            path: one_line(finding.path),
            line: finding.line,
            route: one_line(finding.route),
            cause: one_line(finding.cause),
            repair: one_line(finding.repair),
            ..Self::new(finding.severity, &code, finding.message)
        }
    }
}

/// Returns the numbered lines around `line`, with that one marked, or `None` if there are none.
pub fn source_snippet(source: &str, line: u32) -> Option<String> {
    let marked = line as usize;
    let first = marked.saturating_sub(SNIPPET_CONTEXT_LINES);
    let last = marked.saturating_add(SNIPPET_CONTEXT_LINES);

    let mut lines = Vec::new();
    for (number, text) in (1..=last).zip(source.lines()) {
        if number >= first {
            let marker = if number == marked { '>' } else { ' ' };
            let text = shorten(text.trim_end(), SNIPPET_LINE_CHARS);
            lines.push(format!("{marker} {number:>3} | {text}"));
        }
    }

    if lines.is_empty() {
        return None;
    }
    Some(lines.join("\n"))
}

/// Looks a message up in a table of patterns and causes. Returns the cause of the first pattern
/// that the message contains.
pub fn likely_cause(message: &str, causes: &[(&str, &str)]) -> Option<String> {
    causes
        .iter()
        .find(|(pattern, _)| message.contains(pattern))
        .map(|(_, cause)| (*cause).to_owned())
}

/// Sorts problems with the most severe first, and replaces those past the limit with their count.
pub fn cap_problems(mut problems: Vec<Problem>) -> Vec<Problem> {
    problems.sort_by_key(|problem| {
        Reverse((
            problem.is_error(),
            problem.remedy.is_some(),
            problem.needs_repair(),
            problem.severity,
        ))
    });

    let omitted = problems.len().saturating_sub(limits::PROBLEMS_PER_CHECK);
    if omitted > 0 {
        let message = format!("{omitted} more problems are left out.");
        problems.truncate(limits::PROBLEMS_PER_CHECK);
        problems.push(Problem::new(Severity::Info, "more_problems", message));
    }

    problems
}
