//! Decides which template a project has whose files came from outside.

use serde_json::Value;

use super::{Template, is_toolchain_file};
use crate::files::{Entry, Files, FilesError, Tree};
use crate::protocol::projects::{ProjectPath, TEMPLATE_NAMES};
use crate::toolchain::packages::manifest::{self, Manifest, PACKAGE_JSON, SECTIONS};

/// The fields of package.json that installs ignore.
const IGNORED_FIELDS: [&str; 5] = [
    "overrides",
    "resolutions",
    "optionalDependencies",
    "workspaces",
    "pnpm",
];

/// Everything that decides how a tree is installed and built.
#[derive(PartialEq)]
struct BuildSetup {
    files: Vec<(ProjectPath, Entry)>,
    /// The dependencies and scripts of package.json.
    manifest_fields: Vec<Value>,
}

/// Returns the template for a tree that was imported or pulled. `previous` is the project's
/// template and tree before a pull.
///
/// It is one of our starters only if the build setup is exactly that starter's, or is unchanged. A
/// starter's lock file goes to pnpm as it is, and so must be one that we wrote.
pub async fn detect_template(
    files: &Files,
    tree: &Tree,
    previous: Option<(&'static Template, &Tree)>,
) -> Result<&'static Template, FilesError> {
    let setup = BuildSetup::read(files, tree).await?;
    if let Some((template, previous_tree)) = previous
        && setup == BuildSetup::read(files, previous_tree).await?
    {
        return Ok(template);
    }

    for name in TEMPLATE_NAMES {
        if let Some(starter) = Template::find_starter(name)
            && starter.has_packages()
            && setup == BuildSetup::read(files, &starter.tree(files).await?).await?
        {
            return Ok(starter);
        }
    }

    let name = match files.read(tree, PACKAGE_JSON).await? {
        Some(package_json) => template_name_for(&package_json, tree),
        None => "vanilla",
    };
    Ok(Template::find(name).expect("each of these names is a template's"))
}

/// Chooses a template by the packages and scripts of a project that has a toolchain of its own.
fn template_name_for(package_json: &[u8], tree: &Tree) -> &'static str {
    let Ok(manifest) = manifest::parse(package_json) else {
        return "imported";
    };
    let has_build_script = manifest
        .get("scripts")
        .is_some_and(|scripts| scripts.get("build").is_some());

    if manifest::declares(&manifest, "next") {
        "imported-nextjs"
    } else if manifest::declares(&manifest, "vite") && tree.get("index.html").is_some() {
        "imported-vite"
    } else if has_build_script {
        "imported"
    } else {
        "vanilla"
    }
}

/// Returns a note for the user if package.json has fields that installs ignore.
pub async fn ignored_fields_note(files: &Files, tree: &Tree) -> Result<Option<String>, FilesError> {
    let manifest = manifest_or_empty(files, tree).await?;
    let ignored: Vec<_> = IGNORED_FIELDS
        .into_iter()
        .filter(|field| manifest.contains_key(*field))
        .collect();
    if ignored.is_empty() {
        return Ok(None);
    }

    Ok(Some(format!(
        "These parts of package.json have no effect here: {}.",
        ignored.join(", ")
    )))
}

impl BuildSetup {
    async fn read(files: &Files, tree: &Tree) -> Result<Self, FilesError> {
        let manifest = manifest_or_empty(files, tree).await?;
        let fields = SECTIONS.into_iter().chain(["scripts"]);

        Ok(Self {
            files: tree
                .iter()
                .filter(|(path, _)| is_toolchain_file(path))
                .map(|(path, entry)| (path.clone(), entry.clone()))
                .collect(),
            manifest_fields: fields
                .map(|field| manifest.get(field).cloned().unwrap_or_default())
                .collect(),
        })
    }
}

/// Reads package.json, and takes one that is missing or invalid as empty.
async fn manifest_or_empty(files: &Files, tree: &Tree) -> Result<Manifest, FilesError> {
    let bytes = files.read(tree, PACKAGE_JSON).await?.unwrap_or_default();
    Ok(manifest::parse(&bytes).unwrap_or_default())
}
