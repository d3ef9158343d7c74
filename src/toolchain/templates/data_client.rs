//! The client of the data API that templates come with, and whether an app uses that API.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::Regex;

use super::{Framework, Template};
use crate::blob::BlobError;
use crate::files::{Files, Tree};
use crate::intake::DATA_NOTICE;
use crate::protocol::data::RULES_FILE;
use crate::protocol::runs::{Problem, Severity};

/// The path and text of each of the client's files, in templates that use React.
const REACT_CLIENT: [(&str, &str); 2] = [
    (
        "src/lib/collections.ts",
        include_str!("../../../templates/data/collections.ts"),
    ),
    (
        "src/lib/useCollection.ts",
        include_str!("../../../templates/data/useCollection.ts"),
    ),
];
/// The client as JavaScript, for the template that has no build.
const PLAIN_CLIENT: [(&str, &str); 1] = [(
    "collections.js",
    include_str!(concat!(env!("OUT_DIR"), "/data/collections.js")),
)];

const NOTICE_TEXT: &str = include_str!("../../../templates/data/notice.md");
const SOURCE_EXTENSIONS: [&str; 9] = [
    "js", "mjs", "jsx", "ts", "tsx", "html", "vue", "svelte", "astro",
];
const RULES_HINT: &str = concat!(
    r#"This file holds only rules, such as "tasks": {"read": "members", "write": "creator"}, "#,
    "with anyone, users, members or creator.",
);

/// Matches a quoted path of the data or sign-in routes.
static API_PATH: LazyLock<Regex> = LazyLock::new(|| regex(r#"["'`]/_(data|auth)/[^."'`]*["'`$?]"#));
/// Matches an import of a module that has the name of one of the client's.
static CLIENT_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(from|import)[ (]*["'][^"'\n]*/(collections|useCollection)(\.[jt]s)?["']"#)
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

impl Template {
    /// Returns the path and text of each file of the template's data client.
    pub fn data_client(&self) -> &'static [(&'static str, &'static str)] {
        if self.imported {
            &[]
        } else if self.framework == Framework::Plain {
            &PLAIN_CLIENT
        } else {
            &REACT_CLIENT
        }
    }
}

/// Returns the files to add to an export of a tree: a notice, if the app needs the data API.
pub async fn export_notices(files: &Files, tree: &Tree) -> Result<Vec<(String, Bytes)>, BlobError> {
    if tree.get(DATA_NOTICE).is_none() && uses_data_api(files, tree).await? {
        return Ok(vec![(DATA_NOTICE.to_owned(), NOTICE_TEXT.into())]);
    }

    Ok(Vec::new())
}

/// Returns a problem if the app's data rules are invalid.
///
/// Many apps have a data.json of their own, which is no fault unless they use the data API too.
pub async fn check_rules(files: &Files, tree: &Tree) -> Result<Option<Problem>, BlobError> {
    let Err(error) = files.rules(tree).await? else {
        return Ok(None);
    };
    if !uses_data_api(files, tree).await? {
        return Ok(None);
    }

    let message = format!("The rules are not valid: {error}.");
    let problem = Problem::new(Severity::Error, "bad_data_rules", message);
    Ok(Some(problem.with_path(RULES_FILE).with_cause(RULES_HINT)))
}

/// Returns whether any of the app's own source calls the data API, or imports the client.
async fn uses_data_api(files: &Files, tree: &Tree) -> Result<bool, BlobError> {
    let client_files = REACT_CLIENT.iter().chain(&PLAIN_CLIENT);
    let client_paths: Vec<&str> = client_files.map(|(path, _)| *path).collect();

    // An app may have a module of its own under the client's name.
    let mut has_client = false;
    for path in &client_paths {
        let text = files.read_text(tree, path).await?;
        has_client |= text.is_some_and(|text| text.contains("/_data/"));
    }

    for (path, _) in tree.iter() {
        if !SOURCE_EXTENSIONS.contains(&path.extension()) || client_paths.contains(&path.as_str()) {
            continue;
        }
        if let Some(text) = files.read_text(tree, path.as_str()).await?
            && (API_PATH.is_match(&text) || (has_client && CLIENT_IMPORT.is_match(&text)))
        {
            return Ok(true);
        }
    }

    Ok(false)
}
