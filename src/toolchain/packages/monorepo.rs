//! Finds the Vite app in a project that has several packages, and the packages that it needs.
//!
//! They are installed as one flat `node_modules`. The project's own packages are linked into the
//! folders of those that import them, at the time of the build.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::manifest::{self, Dependency, Manifest, PACKAGE_JSON, SECTIONS, ViteFramework};
use crate::files::{Files, FilesError, Tree};

pub const PNPM_SETTINGS: &str = "pnpm-workspace.yaml";
/// The folder of the design tool that Replit puts beside every app.
const REPLIT_DESIGN_TOOL: &str = "artifacts/mockup-sandbox";
const MAX_PACKAGES: usize = 100;

/// The part of a monorepo that is built.
pub struct Monorepo {
    /// The folder of the app.
    pub app_folder: String,
    pub framework: Option<ViteFramework>,
    /// The packages from the registry that the root, the app and its libraries declare.
    pub dependencies: Map<String, Value>,
    /// The folder that each link in a `node_modules` must lead to, by the link's path.
    pub links: BTreeMap<String, String>,
}

/// One of the project's own packages.
struct Member {
    folder: String,
    manifest: Manifest,
}

impl Monorepo {
    /// Returns `None` unless the project has workspaces, and its app is a Vite app in one of them.
    pub async fn find(
        files: &Files,
        tree: &Tree,
        root: &Manifest,
    ) -> Result<Option<Self>, FilesError> {
        if !has_workspaces(tree, root) || manifest::is_vite_app(root, tree, "") {
            return Ok(None);
        }

        let mut members = Vec::new();
        for folder in member_folders(tree) {
            let bytes = files
                .read(tree, &format!("{folder}/{PACKAGE_JSON}"))
                .await?;
            if let Ok(manifest) = manifest::parse(&bytes.unwrap_or_default()) {
                members.push(Member { folder, manifest });
            }
        }

        let Some(app) = choose_app(&members, tree) else {
            return Ok(None);
        };
        let settings = files.read_text(tree, PNPM_SETTINGS).await?;
        let catalog = yaml_section(&settings.unwrap_or_default(), "catalog");
        Ok(Some(Self::collect(root, app, &members, &catalog)))
    }

    /// Follows the app's dependencies through the other members. The app's own ranges come first.
    fn collect(
        root: &Manifest,
        app: &Member,
        members: &[Member],
        catalog: &BTreeMap<String, String>,
    ) -> Self {
        let mut monorepo = Self {
            app_folder: app.folder.clone(),
            framework: manifest::vite_framework(&app.manifest),
            dependencies: Map::new(),
            links: BTreeMap::new(),
        };

        let root = Member {
            folder: String::new(),
            manifest: root.clone(),
        };
        let mut needed = vec![app, &root];
        let mut next = 0;
        while let Some(&member) = needed.get(next) {
            next += 1;
            let is_library = member.folder != app.folder && !member.folder.is_empty();

            for dependency in manifest::dependencies(&member.manifest) {
                if is_library && dependency.section != SECTIONS[0] {
                    continue;
                }
                let Some(library) = members.iter().find(|own| own.is_named(&dependency.name))
                else {
                    monorepo.add(dependency, catalog);
                    continue;
                };

                let importer = if is_library { member } else { app };
                let link = format!("{}/node_modules/{}", importer.folder, dependency.name);
                monorepo.links.insert(link, library.folder.clone());
                if needed.iter().all(|known| known.folder != library.folder) {
                    needed.push(library);
                }
            }
        }

        monorepo
    }

    fn add(&mut self, dependency: Dependency, catalog: &BTreeMap<String, String>) {
        let Dependency { name, range, .. } = dependency;
        let range = match catalog.get(&name) {
            Some(listed) if matches!(range.as_str(), "catalog:" | "catalog:default") => listed,
            _ => &range,
        };
        self.dependencies
            .entry(name)
            .or_insert(range.as_str().into());
    }
}

impl Member {
    fn is_named(&self, name: &str) -> bool {
        self.manifest.get("name").and_then(Value::as_str) == Some(name)
    }
}

/// Returns whether a project with the manifest `root` has packages of its own.
pub fn has_workspaces(tree: &Tree, root: &Manifest) -> bool {
    tree.get(PNPM_SETTINGS).is_some() || root.contains_key("workspaces")
}

/// Returns whether a file at `path` may declare the packages of a workspace's members.
pub fn is_workspace_file(path: &str) -> bool {
    path == PNPM_SETTINGS || path.ends_with("/package.json")
}

/// Returns the folders below the root that have a package.json.
pub fn member_folders(tree: &Tree) -> Vec<String> {
    tree.iter()
        .filter_map(|(path, _)| path.as_str().strip_suffix("/package.json"))
        .take(MAX_PACKAGES)
        .map(str::to_owned)
        .collect()
}

/// Returns the Vite app that has the most files.
fn choose_app<'a>(members: &'a [Member], tree: &Tree) -> Option<&'a Member> {
    members
        .iter()
        .filter(|member| member.folder != REPLIT_DESIGN_TOOL)
        .filter(|member| {
            manifest::is_vite_app(&member.manifest, tree, &format!("{}/", member.folder))
        })
        .max_by_key(|member| tree.paths_under(&member.folder).count())
}

/// Reads a top-level section of a YAML file that has a `name: value` on each line.
pub fn yaml_section(yaml: &str, section: &str) -> BTreeMap<String, String> {
    let heading = format!("{section}:");
    let lines = yaml
        .lines()
        .map(|line| line.split(" #").next().unwrap_or_default().trim_end())
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .skip_while(|line| *line != heading)
        .skip(1)
        .take_while(|line| line.starts_with(' '));

    let unquote = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    lines
        .filter_map(|line| line.split_once(": "))
        .map(|(name, range)| (unquote(name), unquote(range)))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_section_is_read_without_its_quotes_comments_and_neighbours() {
        let yaml = "packages:\r\n  - a/*\r\ncatalog:\r\n  '@s/n': ^1 # why\r\n\r\n# b: 2\r\n  \
                    # c: 3\r\n  d: \"npm:e@4\"\r\noverrides:\r\n  f: 5\r\n";
        let catalog = yaml_section(yaml, "catalog");
        assert_eq!(json!(catalog), json!({"@s/n": "^1", "d": "npm:e@4"}));
    }
}
