//! Finds what an app needs that a static site does not have: variables, server code, hosted back
//! ends, and files that stayed with its old host.
//!
//! It searches the source as text, so it runs none of it, and may name code that nothing uses.

mod elsewhere;
mod server_code;
#[cfg(test)]
mod tests;
mod variables;

use regex::Regex;

use crate::files::Tree;
use crate::protocol::projects::{ProjectPath, Variables};
use crate::protocol::runs::Problem;
use crate::toolchain::{BuildError, Toolchain};

pub use self::server_code::{is_next_api_route, port_request};

const CODE_EXTENSIONS: [&str; 12] = [
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "vue", "svelte", "astro", "html", "py",
];
/// The folders of builds, tests and tools, which are no part of the running app.
const OTHER_FOLDERS: [&str; 7] = [
    "dist/",
    "out/",
    "build/",
    "e2e/",
    "tests/",
    "scripts/",
    "attached_assets/",
];
/// A larger file is generated, or a copy of a library.
const MAX_FILE_BYTES: u64 = 512 * 1024;
/// How many names a message lists before it counts the rest.
const LISTED_NAMES: usize = 5;

/// The text of a project's code, and of the other files that say what it needs.
pub struct Sources(Vec<(ProjectPath, String)>);

impl Toolchain {
    /// Reads the sources as a build sees them, without their secrets.
    pub async fn read_sources(&self, tree: &Tree) -> Result<Sources, BuildError> {
        let tree = self.files.screen_for_build(tree).await?;

        let mut sources = Vec::new();
        for (path, entry) in tree.iter() {
            if is_source(path)
                && entry.size <= MAX_FILE_BYTES
                && let Some(text) = self.files.read_text(&tree, path.as_str()).await?
            {
                sources.push((path.clone(), text));
            }
        }
        Ok(Sources(sources))
    }
}

impl Sources {
    /// Returns a problem for each kind of thing that the app lacks here. None is an error.
    pub fn needs(&self, variables: &Variables) -> Vec<Problem> {
        let mut problems = Vec::from_iter(variables::unset_notice(self, variables));
        problems.extend(server_code::notices(self));
        problems.extend(elsewhere::back_end_notices(self));
        problems.extend(elsewhere::left_behind_notice(self));
        problems
    }

    /// Names the cause of each error that comes from a variable which is not set.
    pub fn explain(&self, variables: &Variables, problems: &mut [Problem]) {
        variables::explain(self, variables, problems);
    }

    /// Returns the path and the text of each file.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// Returns the paths of the files in which a regular expression matches.
    fn matching(&self, pattern: &str) -> Vec<&str> {
        let pattern = Regex::new(pattern).expect("the patterns are constants");
        self.iter()
            .filter(|(_, text)| pattern.is_match(text))
            .map(|(path, _)| path)
            .collect()
    }
}

fn is_source(path: &ProjectPath) -> bool {
    let name = path.file_name();
    if name.starts_with(".env") || name.ends_with(".asset.json") {
        return true;
    }

    let is_in = |folder: &&str| path.as_str().starts_with(folder);
    let is_excluded = path.as_str().starts_with('.')
        || OTHER_FOLDERS.iter().any(is_in)
        || [".d.ts", ".test.", ".spec."]
            .iter()
            .any(|part| name.contains(part));
    CODE_EXTENSIONS.contains(&path.extension()) && !is_excluded
}

/// Joins names with commas, as in "a, b, c, d, e and 2 more".
fn list(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = names.iter().take(LISTED_NAMES).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
