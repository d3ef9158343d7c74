//! Tells a misspelling of one of the app's own names from a global that a script on another host
//! would define.
//!
//! The browser cannot do this, because a build renames or drops the name that was meant.

use std::sync::LazyLock;

use regex::Regex;

use crate::blob::BlobError;
use crate::files::{Files, Tree};
use crate::protocol::runs::{Problem, Severity};
use crate::toolchain::{Framework, Template};

/// Shorter names, such as `L` and `d3`, are close to too many others.
const SHORTEST_NAME: usize = 4;
/// From this length on, a name may have two typos.
const LONG_NAME: usize = 9;
const LONGEST_NAME: usize = 100;

/// Matches the parts of a script that declare names: variables, functions with their parameters,
/// classes and imports.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let variables = r"\b(?:const|let|var|class)\s+(?:[\w$]+|\{[^{}]*\}|\[[^\[\]]*\])";
    let functions = r"\bfunction\b[\s\w$*]*\([^()]*\)|(?:\([^()]*\)|[\w$]+)\s*=>";
    let imports = r"\bimport\s[\s\w$,{}*]*\bfrom\b";
    Regex::new(&[variables, functions, imports].join("|")).expect("it is a pattern")
});

/// Turns an excused "`name` is not defined" into an error, if the app declares nearly that name.
pub async fn review(
    files: &Files,
    source: &Tree,
    template: &Template,
    excused: Problem,
    name: &str,
) -> Result<Problem, BlobError> {
    for (path, _) in source.iter() {
        // The scripts of a plain page share their names, while a module has only its own.
        let is_shared =
            template.framework == Framework::Plain && matches!(path.extension(), "js" | "html");
        if !is_shared && excused.path.as_deref() != Some(path.as_str()) {
            continue;
        }

        let code = files
            .read_screened(source, path.as_str())
            .await?
            .unwrap_or_default();
        let Some(intended) = intended_name(&code, name) else {
            continue;
        };

        let message = format!("ReferenceError: {name} is not defined");
        let cause = format!("It is a misspelling of `{intended}`, which {path} declares.");
        return Ok(Problem {
            path: excused.path,
            line: excused.line,
            route: excused.route,
            ..Problem::new(Severity::Error, "runtime_error", message).with_cause(cause)
        });
    }

    Ok(excused)
}

/// Finds a name that `code` declares and that `name` is a misspelling of.
fn intended_name<'a>(code: &'a str, name: &str) -> Option<&'a str> {
    let separates = |c: char| !c.is_alphanumeric() && c != '_' && c != '$';
    let mut declared = DECLARATION
        .find_iter(code)
        .flat_map(|declaration| declaration.as_str().split(separates));
    declared.find(|declared| is_misspelling(name, declared))
}

fn is_misspelling(name: &str, declared: &str) -> bool {
    let has_usual_length = |name: &str| (SHORTEST_NAME..=LONGEST_NAME).contains(&name.len());
    // `const widget = new Widget()` is how a library is used, so the first letters must agree.
    let starts_alike = name.chars().next() == declared.chars().next();
    if name == declared || !starts_alike || !has_usual_length(name) || !has_usual_length(declared) {
        return false;
    }

    let max_typos = if name.len() < LONG_NAME { 1 } else { 2 };
    strsim::osa_distance(&name.to_lowercase(), &declared.to_lowercase()) <= max_typos
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_in_a_declared_name_is_found() {
        for (code, name, intended) in [
            ("const total = 1", "totl", "total"),
            (
                "const [items, setItems] = useState([])",
                "setitems",
                "setItems",
            ),
            ("function renderList(rows) {}", "rendrListt", "renderList"),
            ("rows.map((item, at) => itme.name)", "itme", "item"),
            ("import { Button } from './ui'", "Buton", "Button"),
        ] {
            assert_eq!(intended_name(code, name), Some(intended), "{code}");
        }
    }

    #[test]
    fn the_global_of_a_library_is_no_misspelling() {
        for (code, name) in [
            ("const widget = new Widget()", "Widget"),
            ("const api = gapi.client", "gapi"),
            ("declare const Swal: any", "Swal"),
            ("const d = d3.select('p')", "d3"),
            ("Papa.parse('Papas and mamas')", "Papa"),
        ] {
            assert_eq!(intended_name(code, name), None, "{code}");
        }
    }
}
