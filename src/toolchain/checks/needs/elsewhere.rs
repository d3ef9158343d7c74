//! Finds what an app keeps at other services: its back end, and files that its old host stored.

use std::collections::BTreeSet;

use regex::Regex;

use super::{Sources, list, port_request};
use crate::protocol::runs::{Problem, Remedy, Severity};

/// Each hosted back end, with a regular expression for the names of its client's packages.
const BACK_ENDS: [(&str, &str); 9] = [
    ("Supabase", "@supabase/"),
    ("Firebase", "firebase/"),
    ("Convex", "convex/"),
    ("Appwrite", "appwrite"),
    ("PocketBase", "pocketbase"),
    ("Amplify", "aws-amplify"),
    ("Clerk", "@clerk/"),
    ("Auth0", "@auth0/"),
    ("Sanity", "(@sanity/client|next-sanity)"),
];
/// Captures the name of a file in Lovable's storage. An export holds only a pointer to it.
const LOVABLE_FILE: &str = r#"/__l5e/assets[\w-]*/[\w-]+/([^"'`/\n]{1,100})"#;

/// Returns a note for each hosted back end that the app's code imports.
pub fn back_end_notices(sources: &Sources) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (service, packages) in BACK_ENDS {
        let paths = sources.matching(&format!(r#"from ["']{packages}"#));
        let Some(path) = paths.first() else {
            continue;
        };

        let message = format!(
            "The app uses {service}, a hosted back end that was not imported. A preview that has \
             its address and key works on its live data. The checks cannot reach it."
        );
        let remedy = port_request(&format!("what the app does with {service}"));
        problems.push(
            Problem::new(Severity::Info, "hosted_back_end", message)
                .with_path(path)
                .with_remedy(remedy),
        );
    }
    problems
}

/// Returns a note that names the files which stayed at Lovable, if there are any.
pub fn left_behind_notice(sources: &Sources) -> Option<Problem> {
    let pointer = *sources.matching(LOVABLE_FILE).first()?;

    let pattern = Regex::new(LOVABLE_FILE).expect("the pattern is valid");
    let mut names = BTreeSet::new();
    for (_, text) in sources.iter() {
        for captures in pattern.captures_iter(text) {
            let (_, [name]) = captures.extract();
            names.insert(name);
        }
    }
    let names = list(&Vec::from_iter(names));

    let message = format!(
        "Some pictures or other files stayed behind at Lovable, and the export only points to \
         them: {names}. Download them there, and add them to the project."
    );
    let prompt = format!(
        "These files stayed behind at Lovable, under /__l5e/: {names}. Use the project's own copy \
         of each where it has one, and otherwise a placeholder."
    );
    Some(
        Problem::new(Severity::Info, "left_behind", message)
            .with_path(pointer)
            .with_remedy(Remedy::AskAgent { prompt }),
    )
}
