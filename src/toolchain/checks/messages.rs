//! The messages between the server and the programs `guest/inspector` and `guest/checker`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::findings::Finding;
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;

/// Asks the inspector for the static checks of the project in its working folder.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct InspectorJob {
    pub kind: ProjectKind,
    /// The project's files, without those that belong to the toolchain.
    #[cfg_attr(test, ts(as = "Vec<String>"))]
    pub files: Vec<ProjectPath>,
    /// The files that are still as the template made them.
    #[cfg_attr(test, ts(as = "Vec<String>"))]
    pub untouched: Vec<ProjectPath>,
    /// The files that automatic fixes may change.
    #[cfg_attr(test, ts(as = "Vec<String>"))]
    pub fixable: Vec<ProjectPath>,
    /// The names of the packages in package.json.
    pub packages: Vec<String>,
}

/// Tells the inspector where an app starts, and how its imports are resolved.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ProjectKind {
    Plain,
    Vite,
    Next,
    /// The project has a toolchain of its own.
    Imported,
}

/// What the static checks found.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct InspectorAnswer {
    pub findings: Vec<Finding>,
    /// The new text of each file that an automatic fix changed.
    #[cfg_attr(test, ts(type = "Record<string, string>"))]
    pub fixed: BTreeMap<ProjectPath, String>,
    pub undeclared: Vec<UndeclaredPackage>,
    /// The routes that the app's code declares.
    pub routes: Vec<String>,
}

/// A package that is imported but is not in package.json, with the place of its first use.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct UndeclaredPackage {
    pub name: String,
    #[cfg_attr(test, ts(as = "String"))]
    pub path: ProjectPath,
    pub line: Option<u32>,
}

/// Asks the checker for the type errors of the project in its working folder.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CheckerJob {
    /// The name of the project's TypeScript configuration file.
    pub tsconfig: String,
    /// The digest of each file, from which the checker learns what has changed since its last job.
    #[cfg_attr(test, ts(type = "Record<string, string>"))]
    pub files: BTreeMap<ProjectPath, Digest>,
}

/// What `tsc --pretty false` would print. There is no text if `tsc` itself must be run.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CheckerAnswer(pub Option<String>);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::declarations::Declarations;

    #[test]
    fn guest_types_are_current() {
        Declarations::new("finding")
            .declare::<Finding>()
            .assert_current();

        Declarations::new("inspector")
            .import::<Finding>("finding")
            .declare::<InspectorJob>()
            .declare::<ProjectKind>()
            .declare::<InspectorAnswer>()
            .declare::<UndeclaredPackage>()
            .assert_current();

        Declarations::new("checker")
            .declare::<CheckerJob>()
            .declare::<CheckerAnswer>()
            .assert_current();
    }
}
