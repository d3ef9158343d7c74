//! Finds where an app's source uses the data API, and checks data.json against that.
//!
//! The source is searched as text, so that Vue, Svelte and Astro files count as well.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bytes::Bytes;
use regex::Regex;

use super::{PLAIN_CLIENT, REACT_CLIENT, is_client_file};
use crate::blob::BlobError;
use crate::files::{Files, Tree};
use crate::intake::DATA_NOTICE;
use crate::protocol::data::{Collection, RULES_FILE};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};

const NOTICE_TEXT: &str = include_str!("../../../../templates/data/notice.md");
const SOURCE_EXTENSIONS: [&str; 9] = [
    "js", "mjs", "jsx", "ts", "tsx", "html", "vue", "svelte", "astro",
];
const RULES_HINT: &str = concat!(
    r#"This file holds only collections, such as "tasks": {"read": "members", "#,
    r#""write": ["creator", "role:lead"], "fields": {"title": "text", "due": "date?"}}. "#,
    "A rule is anyone, users, members, creator, owner, nobody, role:NAME, field:NAME or a list of ",
    "them. A type is text, number, boolean, date, file, json or a list of values.",
);

/// Matches a quoted path of the data, file or sign-in routes.
static API_PATH: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"["'`]/_((data|auth)/[^."'`]*|files)["'`$?]"#));
/// Matches an import of a module that has the name of one of the client's.
static CLIENT_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(from|import)[ (]*["'][^"'\n]*/(collections|useCollection)(\.[jt]s)?["']"#)
});

/// Captures the collection in a quoted path of the data routes.
static NAME_IN_PATH: LazyLock<Regex> = LazyLock::new(|| regex(r#"["'`]/_data/([\w-]+)["'`/?]"#));
/// Captures the first argument of one of the client's functions, if it is a string or a constant.
static NAME_IN_CALL: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?:^|[^.\w$]|\.\.\.)(?:collection|useCollection|useSummary)(?:<[^()]*>)?",
        r#"\(\s*(?:["'`]([\w-]+)["'`]|(\w+))\s*[,)]"#,
    ))
});
/// Captures the collection of a write in a batch.
static NAME_IN_WRITE: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\bop:[^{}]*?\bcollection:\s*(?:["'`]([\w-]+)["'`]|(\w+))\s*[,}]"#));
/// Captures the name and value of a constant that is a plain string.
static CONSTANT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?m)\bconst (\w+) = ["'`]([\w-]+)["'`](?: as const)?;?\s*$"#));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// One of the app's own source files that uses the data API.
struct DataSource {
    path: ProjectPath,
    text: String,
    imports_client: bool,
}

/// Returns the files to add to an export of a tree: a notice, if the app needs the data API.
pub async fn export_notices(files: &Files, tree: &Tree) -> Result<Vec<(String, Bytes)>, BlobError> {
    if tree.get(DATA_NOTICE).is_none() && !data_sources(files, tree).await?.is_empty() {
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
    if data_sources(files, tree).await?.is_empty() {
        return Ok(None);
    }

    let message = format!("The rules are not valid: {error}.");
    let problem = Problem::new(Severity::Error, "bad_data_rules", message);
    Ok(Some(problem.with_path(RULES_FILE).with_cause(RULES_HINT)))
}

/// Returns an error for each collection that `tree` uses and its data.json does not name, unless
/// the version `before` used it too.
pub async fn find_unnamed_collections(
    files: &Files,
    tree: &Tree,
    before: &Tree,
) -> Result<Vec<Problem>, BlobError> {
    let Ok(rules) = files.rules(tree).await? else {
        return Ok(Vec::new());
    };

    let mut unnamed = used_collections(files, tree).await?;
    unnamed.retain(|collection, _| !rules.access.0.contains_key(collection));
    if !unnamed.is_empty() {
        let known = used_collections(files, before).await?;
        unnamed.retain(|collection, _| !known.contains_key(collection));
    }

    let mut problems = Vec::new();
    for (collection, (path, line)) in unnamed {
        let message = format!(
            "The app uses the collection `{collection}`, which {RULES_FILE} does not name."
        );
        let cause = format!(
            "The name is misspelt, or {RULES_FILE} must say who may read and write it. With no \
             rule, every member could read, change and delete all of its documents."
        );
        let problem = Problem::new(Severity::Error, "unnamed_collection", message);
        problems.push(Problem {
            line: Some(line),
            ..problem.with_path(path).with_cause(cause)
        });
    }

    Ok(problems)
}

/// Returns whether the change from `before` to `tree` touches data.json, or a file that imports the
/// client.
pub async fn works_on_data(files: &Files, tree: &Tree, before: &Tree) -> Result<bool, BlobError> {
    for change in tree.changes_since(before) {
        let path = change.path.as_str();
        if path == RULES_FILE {
            return Ok(true);
        }
        if SOURCE_EXTENSIONS.contains(&change.path.extension())
            && let Some(text) = files.read_text(tree, path).await?
            && CLIENT_IMPORT.is_match(&text)
        {
            return Ok(true);
        }
    }

    Ok(false)
}

/// Returns the app's own source files that call the data API, or import the client.
async fn data_sources(files: &Files, tree: &Tree) -> Result<Vec<DataSource>, BlobError> {
    // An app may have a module of its own under the client's name.
    let mut has_client = false;
    for (path, _) in [REACT_CLIENT[0], PLAIN_CLIENT[0]] {
        let text = files.read_text(tree, path).await?;
        has_client |= text.is_some_and(|text| text.contains("/_data/"));
    }

    let mut sources = Vec::new();
    for (path, _) in tree.iter() {
        if !SOURCE_EXTENSIONS.contains(&path.extension()) || is_client_file(path.as_str()) {
            continue;
        }
        let Some(text) = files.read_text(tree, path.as_str()).await? else {
            continue;
        };

        let imports_client = has_client && CLIENT_IMPORT.is_match(&text);
        if imports_client || API_PATH.is_match(&text) {
            sources.push(DataSource {
                path: path.clone(),
                text,
                imports_client,
            });
        }
    }

    Ok(sources)
}

/// Returns the collections that the app's source names, each with the file and line of one use.
async fn used_collections(
    files: &Files,
    tree: &Tree,
) -> Result<BTreeMap<Collection, (ProjectPath, u32)>, BlobError> {
    let mut uses = BTreeMap::new();
    for source in data_sources(files, tree).await? {
        for (collection, line) in collections_in(&source.text, source.imports_client) {
            uses.entry(collection)
                .or_insert_with(|| (source.path.clone(), line));
        }
    }

    Ok(uses)
}

/// Returns the collections that one file names, each with the number of its first line.
fn collections_in(source: &str, imports_client: bool) -> BTreeMap<Collection, u32> {
    let lines: Vec<_> = source.lines().map(without_comment).collect();
    let code = lines.join("\n");
    let constants: BTreeMap<_, _> = CONSTANT
        .captures_iter(&code)
        .map(|captures| captures.extract().1.into())
        .collect();

    let mut patterns = vec![&NAME_IN_PATH];
    if imports_client {
        patterns.extend([&NAME_IN_CALL, &NAME_IN_WRITE]);
    }

    let mut found = BTreeMap::new();
    for captures in patterns.iter().flat_map(|regex| regex.captures_iter(&code)) {
        let (place, name) = match (captures.get(1), captures.get(2)) {
            (Some(literal), _) => (literal, Some(literal.as_str())),
            (None, Some(constant)) => (constant, constants.get(constant.as_str()).copied()),
            (None, None) => continue,
        };
        if let Some(name) = name
            && let Ok(collection) = Collection::try_from(name.to_owned())
        {
            let line = || code[..place.start()].matches('\n').count() as u32 + 1;
            found.entry(collection).or_insert_with(line);
        }
    }

    found
}

/// Returns nothing for a line that is a comment, and otherwise the line.
fn without_comment(line: &str) -> &str {
    let starts = ["//", "/*", "* ", "{/*", "<!--"];
    let trimmed = line.trim_start();
    if starts.iter().any(|start| trimmed.starts_with(start)) {
        return "";
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names_in(source: &str, imports_client: bool) -> Vec<String> {
        let found = collections_in(source, imports_client);
        let described = found.iter().map(|(name, line)| format!("{name}:{line}"));
        described.collect()
    }

    #[test]
    fn every_usual_way_to_name_a_collection_is_found() {
        let source = "const ROOMS = 'e'
            const a = collection(\"a\")
            const { items } = useCollection<{
              title: Array<string>
            }>('b', { order: '-title' })
            useSummary(`c`)
            batch([{ op: 'create', collection: 'd', fields: {} }])
            useCollection(ROOMS)
            fetch(`/_data/f/${id}`)";

        let expected = ["a:2", "b:5", "c:6", "d:7", "e:8", "f:9"];
        assert_eq!(names_in(source, true), expected);
        assert_eq!(names_in(source, false), ["f:9"]);
    }

    #[test]
    fn what_only_looks_like_a_collection_is_not_one() {
        let source = "// collection('a')
            db.collection('b')
            collection(db, 'c')
            collection('d-' + year)
            collection(name)
            const product = { name: 'Hat', collection: 'summer' }
            fetch('/_data/prices.json')
            fetch(`/_data/e${suffix}`)";

        assert_eq!(names_in(source, true), [""; 0]);
    }
}
