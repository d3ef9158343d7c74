//! Tells which template files from outside belong to.

use serde_json::Value;

use crate::files::{Entry, Files, FilesError, Tree};
use crate::protocol::projects::ProjectPath;
use crate::toolchain::packages::dependencies::{self, SECTIONS};
use crate::toolchain::{PACKAGE_JSON, Template};

/// All that decides how a tree is installed and built.
#[derive(PartialEq)]
struct Toolchain {
    files: Vec<(ProjectPath, Entry)>,
    manifest: Vec<Value>,
}

/// One of our own templates only if the toolchain is exactly that template's, or that of `before`: their lock file goes to pnpm as
/// it is, and so must be one that we wrote.
pub async fn recognise(
    files: &Files,
    tree: &Tree,
    before: Option<(&'static Template, &Tree)>,
) -> Result<&'static Template, FilesError> {
    let own = toolchain(files, tree).await?;
    if let Some((template, head)) = before
        && own == toolchain(files, head).await?
    {
        return Ok(template);
    }

    for template in crate::protocol::projects::TEMPLATE_NAMES
        .into_iter()
        .filter_map(Template::named)
        .filter(|one| one.has_packages())
    {
        if own == toolchain(files, &template.tree(files).await?).await? {
            return Ok(template);
        }
    }

    let name = match files
        .read(tree, PACKAGE_JSON)
        .await?
        .map(|bytes| dependencies::parse(&bytes))
    {
        None => "vanilla",
        Some(Err(_)) => "imported",
        Some(Ok(manifest)) => {
            let uses = |package: &str| {
                dependencies::names(&manifest)
                    .iter()
                    .any(|name| name == package)
            };
            match manifest
                .get("scripts")
                .and_then(|scripts| scripts.get("build"))
            {
                _ if uses("next") => "imported-nextjs",
                _ if uses("vite") && tree.get("index.html").is_some() => "imported-vite",
                Some(_) => "imported",
                None => "vanilla",
            }
        }
    };

    Ok(Template::stored(name).expect("each is in the table"))
}

/// A note on the parts of package.json that installs pass over.
pub async fn unheeded(files: &Files, tree: &Tree) -> Result<Option<String>, FilesError> {
    let manifest = dependencies::parse(&files.read(tree, PACKAGE_JSON).await?.unwrap_or_default())
        .unwrap_or_default();
    let parts = [
        "overrides",
        "resolutions",
        "optionalDependencies",
        "workspaces",
        "pnpm",
    ];
    let parts: Vec<_> = parts
        .into_iter()
        .filter(|part| manifest.contains_key(*part))
        .collect();

    Ok((!parts.is_empty()).then(|| {
        format!(
            "These parts of package.json have no effect here: {}.",
            parts.join(", ")
        )
    }))
}

async fn toolchain(files: &Files, tree: &Tree) -> Result<Toolchain, FilesError> {
    let manifest = dependencies::parse(&files.read(tree, PACKAGE_JSON).await?.unwrap_or_default())
        .unwrap_or_default();
    let configuring = tree.iter().filter(|(path, _)| Template::configures(path));
    Ok(Toolchain {
        files: configuring
            .map(|(path, entry)| (path.clone(), entry.clone()))
            .collect(),
        manifest: SECTIONS
            .iter()
            .chain(&["scripts"])
            .map(|part| manifest.get(*part).cloned().unwrap_or_default())
            .collect(),
    })
}
