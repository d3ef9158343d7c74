//! The input of an install, from which its key in the cache is derived.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use bytes::Bytes;
use serde_json::{Value, json};

use super::lockfile::{FORMATS, LockFileFormat, PNPM_LOCK};
use super::manifest::{self, Manifest, SECTIONS, UNUSABLE_TOOLS};
use super::monorepo::{Monorepo, PNPM_SETTINGS};
use super::overrides::Overrides;
use super::pnpm;
use crate::files::{Files, Tree};
use crate::protocol::ids::Digest;
use crate::protocol::text::to_json;
use crate::toolchain::{BuildError, Framework, Template};

/// All that an install sees of a project.
pub struct InstallInput {
    /// A `package.json` that holds the project's dependencies and nothing else.
    pub package_json: String,
    /// The versions that an imported project forces on its indirect dependencies.
    pub overrides: BTreeMap<String, String>,
    /// The project's lock file, which is empty if it has none.
    pub lock_file: Bytes,
    /// The format of an imported project's lock file, from which only versions are read. The lock
    /// file of any other project was written by this server, and goes to pnpm as it is.
    pub imported_format: Option<&'static LockFileFormat>,
}

impl InstallInput {
    /// Reads the input from a project's tree and its manifest.
    pub async fn read(
        files: &Files,
        template: &Template,
        tree: &Tree,
        mut manifest: Manifest,
    ) -> Result<Self, BuildError> {
        let mut overrides = BTreeMap::new();
        if template.imported {
            let settings = files.read_text(tree, PNPM_SETTINGS).await?;
            overrides = Overrides::read(&manifest, &settings.unwrap_or_default()).ranges;
            manifest::check_count(overrides.len())?;

            if template.framework == Framework::Vite
                && let Some(monorepo) = Monorepo::find(files, tree, &manifest).await?
            {
                manifest.clear();
                manifest.insert(SECTIONS[0].to_owned(), monorepo.dependencies.into());
            }
            remove_unusable_tools(&mut manifest);
        }

        manifest::validate(&manifest)
            .map_err(|error| BuildError::Project(format!("in package.json, {error}")))?;

        let imported_format = template.imported.then(|| lock_file_format(tree));
        let lock_path = imported_format.map_or(PNPM_LOCK, |format| format.file_name);

        Ok(Self {
            package_json: dependencies_only(manifest).to_string(),
            lock_file: files.read(tree, lock_path).await?.unwrap_or_default(),
            imported_format,
            overrides,
        })
    }

    /// Returns the input that installs one of our own tools. Like an imported project, it has the
    /// same key before and after.
    pub fn for_tool(package: &str, version: &str) -> Self {
        Self {
            package_json: json!({"name": "tool", "dependencies": {package: version}}).to_string(),
            overrides: BTreeMap::new(),
            lock_file: Bytes::new(),
            imported_format: Some(&FORMATS[0]),
        }
    }

    /// Returns the key under which the cache would hold an install of this input.
    pub fn cache_key(&self) -> Digest {
        self.key_with(&self.lock_file)
    }

    /// Returns the key under which to store an install of this input that produced `new_lock_file`.
    /// That is the key that the project will ask for next, and an imported one keeps its lock file.
    pub fn cache_key_after(&self, new_lock_file: &[u8]) -> Digest {
        if self.imported_format.is_some() {
            self.cache_key()
        } else {
            self.key_with(new_lock_file)
        }
    }

    fn key_with(&self, lock_file: &[u8]) -> Digest {
        let mut parts = Vec::new();
        // The pattern comes first, so that no imported lock file can spell the key of one of ours.
        if let Some(format) = self.imported_format {
            parts.push(format.package_pattern.as_bytes());
        }
        parts.extend([pnpm::VERSION, ARCH, &self.package_json].map(str::as_bytes));
        // They come before the lock file, so that no lock file can spell them.
        let overrides = to_json(&self.overrides);
        if !self.overrides.is_empty() {
            parts.insert(0, overrides.as_bytes());
        }
        parts.push(lock_file);

        Digest::of(parts.join(&0))
    }
}

fn remove_unusable_tools(manifest: &mut Manifest) {
    for section in SECTIONS {
        if let Some(Value::Object(packages)) = manifest.get_mut(section) {
            packages.retain(|name, _| !UNUSABLE_TOOLS.contains(&name.as_str()));
        }
    }
}

/// Returns the preferred format of which the tree has a lock file, or else the first of all.
fn lock_file_format(tree: &Tree) -> &'static LockFileFormat {
    FORMATS
        .iter()
        .find(|format| tree.get(format.file_name).is_some())
        .unwrap_or(&FORMATS[0])
}

/// Drops everything but the dependencies, and sorts them, so that like projects share an install.
fn dependencies_only(mut manifest: Manifest) -> Value {
    let mut reduced = json!({"name": "app", "private": true});
    for section in SECTIONS {
        reduced[section] = match manifest.shift_remove(section) {
            Some(packages @ Value::Object(_)) => packages,
            _ => json!({}),
        };
    }

    reduced.sort_all_objects();
    reduced
}
