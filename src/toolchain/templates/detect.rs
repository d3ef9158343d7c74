//! Decides which template a project has whose files came from outside.

use serde_json::Value;

use super::{Template, is_toolchain_file};
use crate::files::{Entry, Files, FilesError, Tree};
use crate::limits;
use crate::protocol::projects::{ProjectPath, TEMPLATE_NAMES};
use crate::protocol::text::excerpt;
use crate::toolchain::packages::manifest::{
    self, Manifest, PACKAGE_JSON, SECTIONS, UNUSABLE_TOOLS,
};
use crate::toolchain::packages::monorepo::{Monorepo, PNPM_SETTINGS};
use crate::toolchain::packages::overrides::Overrides;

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
        Some(package_json) => template_name_for(files, &package_json, tree).await?,
        None => "vanilla",
    };
    Ok(Template::find(name).expect("each of these names is a template's"))
}

/// Chooses a template by the packages and scripts of a project that has a toolchain of its own.
async fn template_name_for(
    files: &Files,
    package_json: &[u8],
    tree: &Tree,
) -> Result<&'static str, FilesError> {
    let Ok(manifest) = manifest::parse(package_json) else {
        return Ok("imported");
    };
    let has_build_script = manifest
        .get("scripts")
        .is_some_and(|scripts| scripts.get("build").is_some());
    let has_vite_app = manifest::is_vite_app(&manifest, tree, "")
        || Monorepo::find(files, tree, &manifest).await?.is_some();

    Ok(if manifest::declares(&manifest, "next") {
        "imported-nextjs"
    } else if has_vite_app {
        "imported-vite"
    } else if has_build_script {
        "imported"
    } else {
        "vanilla"
    })
}

/// Returns a note for the user if the project has settings or packages that installs ignore.
pub async fn ignored_fields_note(files: &Files, tree: &Tree) -> Result<Option<String>, FilesError> {
    let manifest = manifest_or_empty(files, tree).await?;
    let monorepo = Monorepo::find(files, tree, &manifest).await?;
    let pnpm_settings = files.read_text(tree, PNPM_SETTINGS).await?;

    let mut ignored = Vec::new();
    if manifest.contains_key("optionalDependencies") {
        ignored.push("optionalDependencies".to_owned());
    }
    if manifest.contains_key("workspaces") && monorepo.is_none() {
        ignored.push("workspaces".to_owned());
    }
    for tool in UNUSABLE_TOOLS {
        if manifest::declares(&manifest, tool) {
            ignored.push(format!("the package {tool}"));
        }
    }
    for selector in Overrides::read(&manifest, &pnpm_settings.unwrap_or_default()).ignored {
        ignored.push(format!("{selector} in overrides"));
    }

    let mut sentences = Vec::new();
    if let Some(Monorepo { app_folder, .. }) = monorepo {
        sentences.push(format!(
            "Of this project's packages, only the app in {app_folder} is built."
        ));
    }
    if !ignored.is_empty() {
        let ignored = ignored.join(", ");
        sentences.push(format!(
            "These parts of package.json have no effect here: {ignored}."
        ));
    }

    let note = excerpt(&sentences.join(" "), limits::PROBLEM_CHARS);
    Ok((!note.is_empty()).then_some(note))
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
