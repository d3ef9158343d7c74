//! Finds the build-time variables that an app reads and nobody has set.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Sources, list};
use crate::protocol::projects::Variables;
use crate::protocol::runs::{Problem, Remedy, Severity};

/// The files from which a production build takes variables.
const ENV_FILES: [&str; 4] = [
    ".env",
    ".env.local",
    ".env.production",
    ".env.production.local",
];
/// How far above a failing line a variable may be read, to be taken for the cause.
const NEARBY_LINES: u32 = 5;
/// How many variables one remedy offers to set.
const MAX_NAMES: usize = 20;

/// Captures a variable's name, and the start of its default value if the code has one.
static READ: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"\b((?:VITE|NEXT_PUBLIC)_[A-Z0-9_]{1,80})\b";
    let default = r#"(?:["']\])?\s*(?:\|\||\?\?)\s*(["'`][^"'`]|\d|true|false)"#;
    Regex::new(&format!("{name}(?:{default})?")).expect("the pattern is valid")
});

/// Matches the errors with which apps and libraries refuse to start without their settings.
static LACKS_SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?i)\benv(ironment)?\b|api.?key|publishable.?key|url and key|supabase.?(url|key)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Matches a name such as `DATABASE_URL`.
static ANY_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b[A-Z]+(_[A-Z0-9]+)+\b").expect("the pattern is valid"));

/// A place that reads a variable which is not set, and has no default for it.
struct UnsetRead<'a> {
    name: &'a str,
    path: &'a str,
    line: u32,
}

/// Returns a warning that names the unset variables, if there are any.
pub fn unset_notice(sources: &Sources, variables: &Variables) -> Option<Problem> {
    let reads = unset_reads(sources, variables);
    let first = reads.first()?;
    let names = names_of(&reads);

    let message = format!("The app reads {}.", not_set(&names));
    let mut problem = Problem::new(Severity::Warning, "unset_variable", message)
        .with_path(first.path)
        .with_remedy(Remedy::SetVariables { names });
    problem.line = Some(first.line);
    Some(problem)
}

/// Gives each error that an unset variable explains that cause, and the remedy of setting it.
pub fn explain(sources: &Sources, variables: &Variables, problems: &mut [Problem]) {
    let reads = unset_reads(sources, variables);

    for problem in problems.iter_mut().filter(|problem| problem.is_error()) {
        let names = suspects(&reads, problem);
        if !names.is_empty() {
            problem.cause = Some(format!("The app needs {}.", not_set(&names)));
            problem.remedy = Some(Box::new(Remedy::SetVariables { names }));
        }
    }
}

/// Returns the variables that an error names, or else those read just above it. An error about
/// settings in general points to those of its file, to those of the service that it names, or to
/// all.
fn suspects(reads: &[UnsetRead], problem: &Problem) -> Vec<String> {
    let words: BTreeSet<_> = READ
        .find_iter(&problem.message)
        .map(|name| name.as_str())
        .collect();
    let named = names_of(reads.iter().filter(|read| words.contains(read.name)));
    if !named.is_empty() {
        return named;
    }

    let in_file = || {
        reads
            .iter()
            .filter(|read| problem.path.as_deref() == Some(read.path))
    };
    if LACKS_SETTINGS.is_match(&problem.message) {
        let message = problem.message.to_uppercase();
        let of_service = reads
            .iter()
            .filter(|read| service_of(read.name).is_some_and(|service| message.contains(service)));

        // An error that names some other variable, such as a server's secret, is about that one.
        let any = reads
            .iter()
            .filter(|_| !ANY_VARIABLE.is_match(&problem.message));

        return [names_of(in_file()), names_of(of_service), names_of(any)]
            .into_iter()
            .find(|names| !names.is_empty())
            .unwrap_or_default();
    }

    // A name that is not declared, or code that does not build, has nothing to do with a value.
    if problem.code != "runtime_error" || problem.message.starts_with("ReferenceError") {
        return Vec::new();
    }
    let line = problem.line.unwrap_or_default();
    let nearby = line.saturating_sub(NEARBY_LINES)..=line;
    names_of(in_file().filter(|read| nearby.contains(&read.line)))
}

/// Returns the word after a variable's prefix, such as `SUPABASE`, unless it is very short.
fn service_of(name: &str) -> Option<&str> {
    let name = name.strip_prefix("NEXT_").unwrap_or(name);
    name.split('_').nth(1).filter(|word| word.len() > 4)
}

fn unset_reads<'a>(sources: &'a Sources, variables: &Variables) -> Vec<UnsetRead<'a>> {
    let in_files = set_in_env_files(sources);

    let mut reads = Vec::new();
    for (path, text) in sources.iter() {
        if !text.contains("import.meta.env") && !text.contains("process.env") {
            continue;
        }

        for (line, code) in (1..).zip(text.lines()) {
            if code.trim_start().starts_with(['/', '*', '#']) {
                continue;
            }
            for captures in READ.captures_iter(code) {
                let name = captures.get(1).map_or("", |name| name.as_str());
                let is_set = in_files.contains(name)
                    || variables.get(name).is_some_and(|value| !value.is_empty());
                if !is_set && captures.get(2).is_none() {
                    reads.push(UnsetRead { name, path, line });
                }
            }
        }
    }
    reads
}

fn set_in_env_files(sources: &Sources) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for (path, text) in sources.iter() {
        if !ENV_FILES.contains(&path.rsplit('/').next().unwrap_or(path)) {
            continue;
        }

        for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
            if !value.trim_matches([' ', '"', '\'']).is_empty() {
                names.insert(name.trim().trim_start_matches("export "));
            }
        }
    }
    names
}

fn names_of<'a>(reads: impl IntoIterator<Item = &'a UnsetRead<'a>>) -> Vec<String> {
    let names: BTreeSet<_> = reads.into_iter().map(|read| read.name).collect();
    names
        .into_iter()
        .take(MAX_NAMES)
        .map(String::from)
        .collect()
}

fn not_set(names: &[String]) -> String {
    match names {
        [name] => format!("the variable {name}, which is not set"),
        _ => format!("the variables {}, which are not set", list(names)),
    }
}
