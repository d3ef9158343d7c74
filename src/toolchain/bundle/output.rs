//! Takes a build's output from its sandbox, and decides which of its files are immutable.

use std::collections::HashSet;

use super::{BuiltSite, problems};
use crate::files::Tree;
use crate::protocol::runs::Problem;
use crate::sandbox::Sandbox;
use crate::toolchain::workspace::transfer;
use crate::toolchain::{BuildError, Template, Toolchain};

/// The folders in which builds put the files whose names hold a hash.
pub const HASHED_FOLDERS: [&str; 7] = [
    "assets/",
    "_next/static/",
    "_astro/",
    "_nuxt/",
    "_app/immutable/",
    "static/js/",
    "static/css/",
];

const SOURCE_MAP_ENDINGS: [&str; 3] = [".js.map", ".mjs.map", ".css.map"];

impl Toolchain {
    /// Stores the files in a sandbox's `folder`, which were built from `source`, as a site.
    pub(super) async fn collect_site(
        &self,
        sandbox: &mut Sandbox,
        folder: &str,
        source: &Tree,
        template: &Template,
    ) -> Result<Result<BuiltSite, Vec<Problem>>, BuildError> {
        let mut output = transfer::read_changes(sandbox, folder, &Tree::default()).await?;
        let (maps, files): (Vec<_>, Vec<_>) = output
            .written
            .into_iter()
            .partition(|(path, _)| is_source_map(path.as_str(), source));

        let files = self.files.store_all(files.into_iter().collect()).await?;
        let mut files = self.files.without_secrets(&files).await?;
        mark_hashed_files(&mut files, source, template);

        // A lost source map costs only the line numbers of errors.
        output.skipped.retain(|description| {
            let path = description.split(": ").next().unwrap_or_default();
            !is_source_map(path, source)
        });

        let site = BuiltSite {
            files,
            source_maps: maps,
            ..BuiltSite::default()
        };
        Ok(problems::check_output(site, &output.skipped))
    }
}

/// Marks the files whose names hold a hash of their contents as immutable.
fn mark_hashed_files(files: &mut Tree, source: &Tree, template: &Template) {
    let source_names: HashSet<_> = source.iter().map(|(path, _)| path.file_name()).collect();

    files.mark_immutable(|path| {
        if !HASHED_FOLDERS.iter().any(|folder| path.starts_with(folder))
            || is_public_file(path, source)
        {
            return false;
        }

        // An imported configuration may name its files as it likes, or copy them there.
        let name = path.rsplit('/').next().unwrap_or(path);
        !template.imported || (looks_hashed(path) && !source_names.contains(name))
    });
}

/// Returns whether a file of the site was copied from the project's `public` folder.
fn is_public_file(path: &str, source: &Tree) -> bool {
    source.get(&format!("public/{path}")).is_some()
}

/// Returns whether a file of the site is a source map that the build made.
fn is_source_map(path: &str, source: &Tree) -> bool {
    SOURCE_MAP_ENDINGS.iter().any(|end| path.ends_with(end)) && !is_public_file(path, source)
}

/// Returns whether a file's name ends in a hash, which has eight characters and is no word.
fn looks_hashed(path: &str) -> bool {
    if path.starts_with("_next/") {
        return true;
    }

    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    let Some([separator, hash @ ..]) = stem.as_bytes().last_chunk::<9>() else {
        return false;
    };
    let is_word =
        !hash.iter().any(u8::is_ascii_digit) && !hash[1..].iter().any(u8::is_ascii_uppercase);
    matches!(separator, b'-' | b'.') && !is_word
}
