//! Reads a project's manifest, `package.json`, and checks the dependencies that it declares.

use serde::Serialize;
use serde_json::{Map, Value};

use super::registry::check_dependency;
use crate::files::Tree;
use crate::limits;
use crate::toolchain::{BuildError, Toolchain};

pub const PACKAGE_JSON: &str = "package.json";
/// The sections of a manifest whose packages are installed.
pub const SECTIONS: [&str; 2] = ["dependencies", "devDependencies"];

/// Blocked tools that no front end imports. An imported project is installed without them.
pub const UNUSABLE_TOOLS: [&str; 3] = ["cypress", "electron", "puppeteer"];

/// The fields of a `package.json`, in the order in which they are written.
pub type Manifest = Map<String, Value>;

/// A package that a project declares, or is asked to add.
pub struct Dependency {
    /// One of [`SECTIONS`].
    pub section: &'static str,
    pub name: String,
    /// A version range, a tag, or nothing for the latest version.
    pub range: String,
}

/// A framework that builds with Vite, and has a server in place of an index.html.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum ViteFramework {
    TanStackStart,
    ReactRouter,
    Remix,
}

impl Toolchain {
    /// Reads a tree's `package.json`. One that is missing or invalid is the project's fault.
    pub(crate) async fn read_manifest(&self, tree: &Tree) -> Result<Manifest, BuildError> {
        let bytes = self.files.read(tree, PACKAGE_JSON).await?;
        parse(&bytes.unwrap_or_default())
    }
}

/// Parses a `package.json`, which may start with a byte order mark.
pub fn parse(bytes: &[u8]) -> Result<Manifest, BuildError> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    serde_json::from_str(&text).map_err(|error| {
        BuildError::Project(format!("package.json is not a valid JSON object: {error}"))
    })
}

/// Returns every dependency that a manifest declares.
pub fn dependencies(manifest: &Manifest) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for section in SECTIONS {
        let Some(Value::Object(packages)) = manifest.get(section) else {
            continue;
        };
        dependencies.extend(packages.iter().map(|(name, range)| Dependency {
            section,
            name: name.clone(),
            range: range.as_str().unwrap_or_default().to_owned(),
        }));
    }

    dependencies
}

/// Returns the section in which a manifest declares a package.
pub fn section_of(manifest: &Manifest, name: &str) -> Option<&'static str> {
    SECTIONS.into_iter().find(|section| {
        manifest
            .get(*section)
            .is_some_and(|packages| packages.get(name).is_some())
    })
}

/// Returns whether a manifest declares a package, in either section.
pub fn declares(manifest: &Manifest, name: &str) -> bool {
    section_of(manifest, name).is_some()
}

/// Returns the framework on top of Vite that a manifest declares, if it is one that we can build.
pub fn vite_framework(manifest: &Manifest) -> Option<ViteFramework> {
    [
        ("@tanstack/react-start", ViteFramework::TanStackStart),
        ("@react-router/dev", ViteFramework::ReactRouter),
        ("@remix-run/dev", ViteFramework::Remix),
    ]
    .into_iter()
    .find(|(package, _)| declares(manifest, package))
    .map(|(_, framework)| framework)
}

/// Returns whether a manifest is that of an app which Vite builds. `folder` is the prefix of its
/// files' paths.
pub fn is_vite_app(manifest: &Manifest, tree: &Tree, folder: &str) -> bool {
    let has = |path: &str| tree.get(&format!("{folder}{path}")).is_some();
    // Replit keeps the page in `client`, and the configuration that says so above it.
    let has_client = has("client/index.html") && (has("vite.config.ts") || has("vite.config.js"));

    declares(manifest, "vite")
        && (has("index.html") || has_client || vite_framework(manifest).is_some())
}

/// Checks that a manifest declares only packages of the registry, and not too many.
///
/// Packages that are added one by one are checked then, but a manifest may also be imported whole.
pub fn validate(manifest: &Manifest) -> Result<(), BuildError> {
    let dependencies = dependencies(manifest);
    check_count(dependencies.len())?;

    for Dependency { name, range, .. } in &dependencies {
        check_range(name, range)?;
    }

    Ok(())
}

/// Checks that a package and its range, which may be an alias, name something in the registry.
pub fn check_range(name: &str, range: &str) -> Result<(), BuildError> {
    let Some(alias) = range.strip_prefix("npm:") else {
        return check_dependency(name, range);
    };

    let (real_name, real_range) = split_spec(alias);
    check_dependency(name, "")?;
    check_dependency(real_name, real_range)
}

/// Checks a number of dependencies against the limit for one project.
pub fn check_count(count: usize) -> Result<(), BuildError> {
    if count > limits::DEPENDENCIES {
        return Err(BuildError::Project(format!(
            "a project may depend on {} packages at most",
            limits::DEPENDENCIES
        )));
    }

    Ok(())
}

/// Splits `name` or `name@range` into the name and the range, which may be empty.
pub fn split_spec(spec: &str) -> (&str, &str) {
    // An `@` at the very start belongs to the name's scope.
    match spec.match_indices('@').find(|(index, _)| *index > 0) {
        Some((index, _)) => (&spec[..index], &spec[index + 1..]),
        None => (spec, ""),
    }
}
