//! The data client that templates have, and whether an app uses it.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::Regex;

use super::{Framework, Template};
use crate::blob::BlobError;
use crate::files::{Files, Tree};
use crate::intake::DATA_NOTICE;
use crate::protocol::data::RULES_FILE;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};

const REACT: [(&str, &str); 2] = [
    (
        "src/lib/collections.ts",
        include_str!("../../../templates/data/collections.ts"),
    ),
    (
        "src/lib/useCollection.ts",
        include_str!("../../../templates/data/useCollection.ts"),
    ),
];
const PLAIN: [(&str, &str); 1] = [(
    "collections.js",
    include_str!(concat!(env!("OUT_DIR"), "/data/collections.js")),
)];
const SOURCES: [&str; 9] = [
    "js", "mjs", "jsx", "ts", "tsx", "html", "vue", "svelte", "astro",
];
const RULES_FORM: &str = r#"This file holds only rules, such as "tasks": {"read": "members", "write": "creator"}, with anyone, members or creator."#;

static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["'`]/_(data|auth)/[^."'`]*["'`$?]"#));
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(from|import)[ (]*["'][^"'\n]*/(collections|useCollection)(\.[jt]s)?["']"#)
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is a regular expression")
}

impl Template {
    /// By path.
    pub fn data_client(&self) -> &'static [(&'static str, &'static str)] {
        match self.framework {
            _ if self.imported => &[],
            Framework::Plain => &PLAIN,
            _ => &REACT,
        }
    }
}

/// Whether any of the app's own source calls the data API, or imports the client.
pub async fn uses_data(files: &Files, tree: &Tree) -> Result<bool, BlobError> {
    let is_client = |path: &ProjectPath| {
        REACT
            .iter()
            .chain(&PLAIN)
            .any(|(own, _)| path.as_str() == *own)
    };

    let is_source = |path: &ProjectPath| SOURCES.contains(&path.extension());
    // An app may have a module of its own under the client's name.
    let mut has_client = false;

    for (path, _) in REACT.iter().chain(&PLAIN) {
        has_client |= files
            .read_text(tree, path)
            .await?
            .is_some_and(|text| text.contains("/_data/"));
    }

    let sources: Vec<_> = tree
        .iter()
        .map(|(path, _)| path)
        .filter(|path| is_source(path) && !is_client(path))
        .collect();
    for path in sources {
        if files
            .read_text(tree, path.as_str())
            .await?
            .is_some_and(|text| CALL.is_match(&text) || has_client && IMPORT.is_match(&text))
        {
            return Ok(true);
        }
    }

    Ok(false)
}

/// What an export of these files has beside them: a notice, if they need the data API.
pub async fn data_notice(files: &Files, tree: &Tree) -> Result<Vec<(String, Bytes)>, BlobError> {
    let needed = tree.get(DATA_NOTICE).is_none() && uses_data(files, tree).await?;
    Ok(Vec::from_iter(needed.then(|| {
        (
            DATA_NOTICE.to_owned(),
            include_str!("../../../templates/data/notice.md").into(),
        )
    })))
}

/// Many apps have a data.json of their own, which is no fault unless they use the data API as well.
pub async fn check_rules(files: &Files, tree: &Tree) -> Result<Option<Problem>, BlobError> {
    let Err(fault) = files.rules(tree).await? else {
        return Ok(None);
    };

    let problem = Problem::new(
        Severity::Error,
        "bad_data_rules",
        format!("The rules are not valid: {fault}."),
    );
    Ok(uses_data(files, tree)
        .await?
        .then(|| problem.at(RULES_FILE).because(RULES_FORM)))
}
