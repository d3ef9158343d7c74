//! Changes a project's dependencies.
//!
//! A package is added only once the registry confirms it, and the packages of the template's
//! toolchain keep their versions.

use futures_util::{StreamExt, stream};
use serde_json::{Map, Value};

use super::layout;
use super::manifest::{self, Dependency, Manifest, PACKAGE_JSON, SECTIONS, declares, section_of};
use super::monorepo::{PNPM_SETTINGS, has_workspaces};
use super::registry::ResolvedRange;
use crate::files::Tree;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::toolchain::{BuildError, Template, Toolchain};

/// The fields that an agent may set, apart from packages. Others, such as `scripts`, belong to the
/// toolchain or to a person.
const DESCRIPTIVE_FIELDS: [&str; 3] = ["name", "version", "description"];
/// The fields that a lock file depends on.
const LOCKED_FIELDS: [&str; 7] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "overrides",
    "resolutions",
    "pnpm",
];
const PARALLEL_LOOKUPS: usize = 8;

/// Who wrote a `package.json`.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// Only packages and descriptive fields are taken from an agent.
    Agent,
    /// Everything that a person wrote is kept, but packages are checked as an agent's are.
    Person,
}

impl Toolchain {
    /// Adds packages that are given as `name` or `name@range`. Each one that is refused is returned
    /// as a problem of severity error.
    pub async fn add_packages(
        &self,
        template: &Template,
        tree: &mut Tree,
        specs: &[String],
    ) -> Result<Vec<Problem>, BuildError> {
        let manifest = self.read_manifest(tree).await?;
        // Adding rewrites package.json, and a bare install is allowed even if that file is locked.
        if specs.is_empty() {
            return Ok(Vec::new());
        }

        let requested = specs.iter().map(|spec| {
            let (name, range) = manifest::split_spec(spec);
            Dependency {
                section: SECTIONS[0],
                name: name.to_owned(),
                range: range.to_owned(),
            }
        });
        let mut problems = self
            .add_dependencies(template, tree, manifest.clone(), requested.collect())
            .await?;

        if template.imported {
            problems.extend(self.sync_lock_files(&manifest, tree).await?);
        }
        Ok(problems)
    }

    /// Updates an imported project's lock files, if its packages differ from those of `before`.
    async fn sync_lock_files(
        &self,
        before: &Manifest,
        tree: &mut Tree,
    ) -> Result<Vec<Problem>, BuildError> {
        let after = self.read_manifest(tree).await?;

        // It is for the install to say what is wrong with package.json.
        if !changes_packages(before, &after) || manifest::validate(&after).is_err() {
            return Ok(Vec::new());
        }
        self.update_lock_files(tree).await
    }

    /// Writes a file that may declare the packages of a workspace's members, and updates the lock
    /// files if it changes them.
    pub async fn write_workspace_file(
        &self,
        tree: &mut Tree,
        path: &ProjectPath,
        bytes: &[u8],
        author: Author,
    ) -> Result<Vec<Problem>, BuildError> {
        let original = self.files.read_text(tree, path.as_str()).await?;
        let before = original.as_deref().unwrap_or("{}");

        let mut written = bytes.to_vec();
        let is_changed = match manifest::parse(bytes) {
            Ok(after) => {
                if author == Author::Agent {
                    written = layout::json_like(before, &after).into_bytes();
                }
                let before = manifest::parse(before.as_bytes()).unwrap_or_default();
                changes_packages(&before, &after)
            }
            Err(_) => path.as_str() == PNPM_SETTINGS && before.as_bytes() != bytes,
        };
        self.files.write(tree, path.clone(), written.into()).await?;

        let root = self.read_manifest(tree).await.unwrap_or_default();
        if !is_changed || !has_workspaces(tree, &root) {
            return Ok(Vec::new());
        }
        self.update_lock_files(tree).await
    }

    /// Returns a manifest as JSON, in the layout of the package.json that `tree` has.
    async fn lay_out(&self, tree: &Tree, manifest: &Manifest) -> Result<Vec<u8>, BuildError> {
        let original = self.files.read_text(tree, PACKAGE_JSON).await?;
        Ok(layout::json_like(&original.unwrap_or_default(), manifest).into_bytes())
    }

    /// Merges a proposed `package.json` into `tree`, and returns a problem for each way in which
    /// the result differs from it. `start` is the tree as it was when the run began.
    pub async fn merge_package_json(
        &self,
        template: &Template,
        start: &Tree,
        tree: &mut Tree,
        proposed_bytes: &[u8],
        author: Author,
    ) -> Result<Vec<Problem>, BuildError> {
        let proposed = manifest::parse(proposed_bytes)?;
        if template.imported {
            // The toolchain is the project's own, and the install checks its packages.
            let before = self.read_manifest(tree).await.unwrap_or_default();
            let bytes = match author {
                Author::Agent => self.lay_out(tree, &proposed).await?,
                Author::Person => proposed_bytes.to_vec(),
            };
            self.write_package_json(tree, bytes).await?;
            return self.sync_lock_files(&before, tree).await;
        }

        let mut merged = merge_fields(self.read_manifest(tree).await?, &proposed, author);
        let kept = self
            .remove_dropped(template, start, tree, &mut merged, &proposed)
            .await?;
        let mut problems = self
            .add_dependencies(template, tree, merged, manifest::dependencies(&proposed))
            .await?;

        if author == Author::Person && self.read_manifest(tree).await? == proposed {
            // Nothing had to be changed, so the file keeps its layout too.
            self.write_package_json(tree, proposed_bytes.to_vec())
                .await?;
        }

        if !kept.is_empty() {
            problems.push(packages_kept(&kept));
        }
        Ok(problems)
    }

    /// Removes from `merged` the packages that `proposed` drops, apart from the template's own.
    /// Returns the names of those that stay because the app needs them.
    async fn remove_dropped(
        &self,
        template: &Template,
        start: &Tree,
        tree: &Tree,
        merged: &mut Manifest,
        proposed: &Manifest,
    ) -> Result<Vec<String>, BuildError> {
        let in_template = manifest::parse(template.file(PACKAGE_JSON).unwrap_or_default())?;
        let at_start = self.read_manifest(start).await?;

        let mut kept = Vec::new();
        for Dependency { section, name, .. } in manifest::dependencies(merged) {
            if declares(proposed, &name) || declares(&in_template, &name) {
                continue;
            }

            // The file that imports a package which this run added may be still to come.
            let is_new = !declares(&at_start, &name);
            if is_new || self.may_import(tree, &name).await? {
                kept.push(name);
            } else if let Some(Value::Object(packages)) = merged.get_mut(section) {
                packages.shift_remove(&name);
            }
        }

        Ok(kept)
    }

    /// Returns whether any source file may import a package. Any quoted mention of it counts.
    async fn may_import(&self, tree: &Tree, name: &str) -> Result<bool, BuildError> {
        let quoted = [format!("\"{name}"), format!("'{name}")];

        for (path, _) in tree.iter() {
            if matches!(path.extension(), "json" | "yaml") {
                continue;
            }
            if let Some(text) = self.files.read_text(tree, path.as_str()).await?
                && quoted.iter().any(|mention| text.contains(mention))
            {
                return Ok(true);
            }
        }

        Ok(false)
    }

    /// Adds to `manifest` the requested packages that the registry confirms, and writes it to
    /// `tree`.
    async fn add_dependencies(
        &self,
        template: &Template,
        tree: &mut Tree,
        mut manifest: Manifest,
        mut requested: Vec<Dependency>,
    ) -> Result<Vec<Problem>, BuildError> {
        requested.retain(|dependency| changes(&manifest, dependency));
        let (pinned, requested): (Vec<_>, Vec<_>) = requested
            .into_iter()
            .partition(|dependency| template.pins(&dependency.name));

        let added = requested
            .iter()
            .filter(|dependency| !declares(&manifest, &dependency.name))
            .count();
        manifest::check_count(manifest::dependencies(&manifest).len() + added)?;

        let mut problems = Vec::new();
        if !pinned.is_empty() {
            problems.push(toolchain_kept(&pinned));
        }

        for (dependency, result) in self.resolve_all(requested).await {
            match result {
                Ok(resolved) => {
                    if resolved.is_substitute {
                        problems.push(version_replaced(&dependency, &resolved.range));
                    }
                    set_range(&mut manifest, dependency, resolved.range);
                }
                Err(BuildError::Project(reason)) => problems.push(package_refused(&reason)),
                Err(error) => return Err(error),
            }
        }

        let bytes = self.lay_out(tree, &manifest).await?;
        self.write_package_json(tree, bytes).await?;
        Ok(problems)
    }

    /// Looks packages up in the registry, several at a time. The results are in the same order.
    async fn resolve_all(
        &self,
        dependencies: Vec<Dependency>,
    ) -> Vec<(Dependency, Result<ResolvedRange, BuildError>)> {
        let resolve = async |dependency: Dependency| {
            let result = match self.registry().await {
                Ok(registry) => registry.resolve(&dependency.name, &dependency.range).await,
                Err(error) => Err(error),
            };
            (dependency, result)
        };

        stream::iter(dependencies)
            .map(resolve)
            .buffered(PARALLEL_LOOKUPS)
            .collect()
            .await
    }

    async fn write_package_json(&self, tree: &mut Tree, bytes: Vec<u8>) -> Result<(), BuildError> {
        let path = ProjectPath::from_static(PACKAGE_JSON);
        self.files.write(tree, path, bytes.into()).await?;
        Ok(())
    }
}

/// Returns whether two manifests differ in what a lock file records.
fn changes_packages(before: &Manifest, after: &Manifest) -> bool {
    LOCKED_FIELDS
        .iter()
        .any(|field| before.get(*field) != after.get(*field))
}

/// Returns a manifest with the packages of `current`, and those other fields of `proposed` that its
/// author may set.
fn merge_fields(mut current: Manifest, proposed: &Manifest, author: Author) -> Manifest {
    match author {
        Author::Agent => {
            for field in DESCRIPTIVE_FIELDS {
                if let Some(value @ Value::String(_)) = proposed.get(field) {
                    current.insert(field.to_owned(), value.clone());
                }
            }
            current
        }
        Author::Person => {
            let mut merged = proposed.clone();
            for section in SECTIONS {
                match current.shift_remove(section) {
                    Some(packages) => merged.insert(section.to_owned(), packages),
                    None => merged.shift_remove(section),
                };
            }
            merged
        }
    }
}

/// Returns whether a request asks for a new package, or for another range of a declared one.
fn changes(manifest: &Manifest, requested: &Dependency) -> bool {
    let Some(section) = section_of(manifest, &requested.name) else {
        return true;
    };
    !requested.range.is_empty() && manifest[section][&requested.name] != requested.range
}

/// Declares a package with a range. One that is already declared stays in its section.
fn set_range(manifest: &mut Manifest, dependency: Dependency, range: String) {
    let section = section_of(manifest, &dependency.name).unwrap_or(dependency.section);
    if let Value::Object(packages) = manifest.entry(section).or_insert(Map::new().into()) {
        packages.insert(dependency.name, range.into());
        packages.sort_keys();
    }
}

fn packages_kept(names: &[String]) -> Problem {
    let message = format!("It dropped {}, which the app uses.", names.join(", "));
    Problem::new(Severity::Info, "package_kept", message)
        .with_path(PACKAGE_JSON)
        .with_repair("They were kept.")
}

fn toolchain_kept(pinned: &[Dependency]) -> Problem {
    let names: Vec<_> = pinned.iter().map(|package| package.name.as_str()).collect();
    let message = format!("The template sets the versions of {}.", names.join(", "));
    Problem::new(Severity::Info, "toolchain_kept", message)
        .with_path(PACKAGE_JSON)
        .with_repair("Its toolchain was kept.")
}

fn version_replaced(requested: &Dependency, nearest: &str) -> Problem {
    let message = format!("{} has no version {}.", requested.name, requested.range);
    Problem::new(Severity::Warning, "version_replaced", message)
        .with_path(PACKAGE_JSON)
        .with_repair(format!("The nearest, {nearest}, was taken."))
}

fn package_refused(reason: &str) -> Problem {
    Problem::new(Severity::Error, "package_refused", format!("{reason}.")).with_path(PACKAGE_JSON)
}
