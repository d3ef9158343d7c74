//! Turns what went wrong in a build into the problems that a run reports.

use super::BuiltSite;
use super::messages::BuildProblem;
use crate::limits;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::shorten;
use crate::toolchain::checks::findings::likely_cause;

/// Pairs of a text in a build tool's message and the likely cause. The last matches any message.
const CAUSES: [(&str, &str); 10] = [
    (
        "force-static",
        "In a static export, this file needs: export const dynamic = 'force-static'",
    ),
    (
        "unknown utility class",
        "Tailwind 4 has no such class. Define it under @theme, \
         or add @reference to this stylesheet.",
    ),
    (
        "next/font",
        "Google fonts are fetched while building, which has no network. \
         Use a @fontsource package.",
    ),
    (
        "generateStaticParams",
        "A static export must know each value of a dynamic segment. \
         Use a query parameter for others.",
    ),
    (
        "Client Component",
        "A file with state, effects or handlers must start with 'use client'.",
    ),
    (
        "useSearchParams",
        "The component that reads the query must be inside <Suspense>.",
    ),
    (
        "prerendering",
        "Pages also run while building, where there is no window or localStorage. \
         Use those in an effect.",
    ),
    (
        "resolve",
        "The file was never written, its path is wrong, or the package is not installed.",
    ),
    (
        "not exported",
        "The name was guessed, or the export is missing.",
    ),
    ("", "The bundler cannot read this file as it is written."),
];

impl From<BuildProblem> for Problem {
    fn from(reported: BuildProblem) -> Self {
        Self {
            path: reported.path.map(|path| shorten(&path, limits::PATH_BYTES)),
            line: reported.line,
            cause: likely_cause(&reported.message, &CAUSES),
            ..Self::new(Severity::Error, "build_error", reported.message)
        }
    }
}

/// Returns the site if it can be served. `skipped` describes the built files that were left out.
pub fn check_output(site: BuiltSite, skipped: &[String]) -> Result<BuiltSite, Vec<Problem>> {
    let problem = |message: String| Problem::new(Severity::Error, "build_output", message);

    let mut problems = Vec::new();
    for file in skipped {
        problems.push(problem(format!("The build made {file}.")));
    }
    if site.files.get("index.html").is_none() {
        problems.push(problem("The build made no index.html.".to_owned()));
    }

    if !problems.is_empty() {
        return Err(problems);
    }
    Ok(site)
}
