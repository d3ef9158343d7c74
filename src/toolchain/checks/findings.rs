//! What checks find: reading it from a sandbox, quoting its source, and capping it.

use serde::Deserialize;

use crate::limits;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{shorten, title};

const SNIPPET_LINES: usize = 2;
const SNIPPET_CHARS: usize = 160;

/// `Finding` of guest/finding.ts. The project's code may have had a hand in it.
#[derive(Deserialize)]
pub(crate) struct Found {
    severity: Severity,
    pub code: String,
    message: String,
    path: Option<String>,
    line: Option<u32>,
    route: Option<String>,
    cause: Option<String>,
    repair: Option<String>,
}

impl From<Found> for Problem {
    fn from(found: Found) -> Self {
        let short = |text: Option<String>| text.map(|text| title(&text, limits::PATH_BYTES));
        Self {
            path: short(found.path),
            line: found.line,
            route: short(found.route),
            cause: short(found.cause),
            repair: short(found.repair),
            ..Self::new(found.severity, &title(&found.code, 40), found.message)
        }
    }
}

/// The lines around `line`, numbered, with that one marked.
pub fn snippet(source: &str, line: u32) -> Option<String> {
    let line = line as usize;
    let around = (1..)
        .zip(source.lines())
        .take(line.saturating_add(SNIPPET_LINES))
        .skip(line.saturating_sub(SNIPPET_LINES + 1));
    let shown = around.map(|(number, text)| {
        format!(
            "{} {number:>3} | {}",
            if number == line { '>' } else { ' ' },
            shorten(text.trim_end(), SNIPPET_CHARS)
        )
    });

    Some(shown.collect::<Vec<_>>().join("\n")).filter(|shown| !shown.is_empty())
}

/// The first cause whose sign is in the message.
pub(crate) fn cause(message: &str, causes: &[(&str, &str)]) -> Option<String> {
    causes
        .iter()
        .find(|(sign, _)| message.contains(sign))
        .map(|(_, cause)| (*cause).to_owned())
}

/// Keeps the gravest few, and counts the rest.
pub fn capped(mut problems: Vec<Problem>) -> Vec<Problem> {
    problems.sort_by_key(|problem| {
        std::cmp::Reverse((problem.is_error(), problem.wants_repair(), problem.severity))
    });
    let more = problems.len().saturating_sub(limits::PROBLEMS_PER_CHECK);
    if more > 0 {
        problems.truncate(limits::PROBLEMS_PER_CHECK);
        problems.push(Problem::new(
            Severity::Info,
            "more_problems",
            format!("{more} more problems are left out."),
        ));
    }

    problems
}
