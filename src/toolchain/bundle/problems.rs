//! Turns what went wrong in a build into the problems that a run reports.

use super::BuiltSite;
use super::messages::{BuildProblem, FailedPage};
use crate::limits;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{shorten, single_line};
use crate::toolchain::checks::findings::likely_cause;
use crate::toolchain::checks::needs::port_request;

/// How many of the pages that could not be rendered are named.
const LISTED_PAGES: usize = 10;
const REASON_CHARS: usize = 200;
/// What Node.js, and its modules in Rust and in C++, print when they have no memory left.
const OUT_OF_MEMORY: [&str; 3] = [
    "JavaScript heap out of memory",
    "memory allocation of",
    "std::bad_alloc",
];

/// Pairs of a text in a build tool's message and the likely cause. The last matches any message.
const CAUSES: [(&str, &str); 13] = [
    (
        "ran out of memory",
        "The app bundles very large packages. Remove one, or raise the setting sandbox.memory_mb.",
    ),
    (
        "You need to install it",
        "The configuration uses a package that is not in package.json.",
    ),
    (
        "ead-only file system",
        "The build changes an installed package. Those are read-only here.",
    ),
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

/// Returns a warning for the pages that the app's server code could not render, or an error if the
/// front page is among them.
pub fn check_pages(failed: &[FailedPage]) -> Result<Vec<Problem>, Vec<Problem>> {
    if let Some(front_page) = failed.iter().find(|page| page.route == "/") {
        let problem = unrendered(Severity::Error, &[front_page])
            .with_cause("It needs a database, a secret or the network, or its code throws.");
        return Err(vec![problem]);
    }

    if failed.is_empty() {
        return Ok(Vec::new());
    }
    let pages: Vec<_> = failed.iter().collect();
    Ok(vec![unrendered(Severity::Warning, &pages)])
}

/// Names the pages on the message's first line, and gives each one's error on a line below.
fn unrendered(severity: Severity, pages: &[&FailedPage]) -> Problem {
    let mut routes = Vec::new();
    let mut reasons = String::new();
    for page in pages.iter().take(LISTED_PAGES) {
        let route = single_line(&page.route, REASON_CHARS);
        reasons += &format!("\n{route}: {}", single_line(&page.reason, REASON_CHARS));
        routes.push(route);
    }

    let mut routes = routes.join(", ");
    if pages.len() > LISTED_PAGES {
        routes += &format!(" and {} more", pages.len() - LISTED_PAGES);
    }

    let message =
        format!("These pages need a server, and could not be rendered: {routes}{reasons}");
    let remedy = port_request(&format!("the server code of the pages {routes}"));
    Problem::new(severity, "server_page", message).with_remedy(remedy)
}

/// Returns whether a build tool's output says that it ran out of memory.
pub fn ran_out_of_memory(printed: &str) -> bool {
    OUT_OF_MEMORY.iter().any(|sign| printed.contains(sign))
}

/// Finds the first error in what a build tool printed, and leaves out the frames of its libraries.
pub fn parse_printed_error(printed: &str) -> Option<BuildProblem> {
    if ran_out_of_memory(printed) {
        return Some(BuildProblem {
            message: "The build ran out of memory.".to_owned(),
            path: None,
            line: None,
        });
    }

    let is_foreign_frame =
        |line: &str| line.trim_start().starts_with("at ") && !line.contains("(src/");
    let starts_error = |line: &str| {
        let line = line.to_lowercase();
        line.contains("error") || line.contains("failed to compile")
    };
    let lines: Vec<_> = printed
        .lines()
        .skip_while(|line| !starts_error(line))
        .filter(|line| !line.trim().is_empty() && !is_foreign_frame(line))
        .collect();
    if lines.is_empty() {
        return None;
    }

    let message = lines.join("\n");
    let (path, line) = message.split([' ', '\n']).find_map(parse_place).unzip();
    Some(BuildProblem {
        message,
        path,
        line,
    })
}

/// Parses a word such as `./src/app/page.tsx:3:7` into its path and its line.
fn parse_place(word: &str) -> Option<(String, u32)> {
    let mut parts = word.trim_start_matches(['(', '.', '/']).split(':');
    let path = parts.next()?;
    let line = parts.next()?.parse().ok()?;
    path.starts_with("src/").then(|| (path.to_owned(), line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_error_is_reported_without_its_stack_trace() {
        for (printed, expected) in [
            (
                "Compiling\nError: no module\n    at load (node_modules/a.js:1:1)\n",
                "Error: no module",
            ),
            (
                "FATAL ERROR: JavaScript heap out of memory\n 1: 0xb78db3 node::OOMErrorHandler",
                "The build ran out of memory.",
            ),
        ] {
            assert_eq!(parse_printed_error(printed).unwrap().message, expected);
        }
    }
}
