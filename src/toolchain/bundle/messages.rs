//! The messages between the server and the programs `guest/bundler`, `guest/vite` and
//! `guest/next`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::projects::Variables;
use crate::toolchain::packages::manifest::ViteFramework;

/// Asks the bundler for a quick build of the project in its working folder. The answer is whether
/// it made one.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct BundlerJob {
    /// The folder to write the site to.
    pub out_dir: String,
    /// The path that the site is served under, with no slash at its end.
    pub base: String,
    /// The project's environment variables.
    #[cfg_attr(test, ts(type = "Record<string, string>"))]
    pub variables: Variables,
    /// Packages to bundle ahead of need, because the app is still to be written.
    pub expected_packages: Vec<String>,
}

/// Asks for a full Vite build of the project in the working folder. It is the program's only
/// argument.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ViteJob {
    /// The folder to write `site/` to, or else `problems.json`, a list of [`BuildProblem`].
    pub out_dir: String,
    /// Whether to mark each element with its place in the source, for the editor.
    pub is_preview: bool,
    /// Whether the project came from outside.
    pub is_imported: bool,
    /// The project's folder. In a monorepo, the working folder is one inside it.
    pub project_dir: String,
    pub framework: Option<ViteFramework>,
    /// The symbolic links to make first, each with its target.
    #[cfg_attr(test, ts(type = "Record<string, string>"))]
    pub links: BTreeMap<String, String>,
}

/// A page that the app's server code could not render while the app was built.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FailedPage {
    pub route: String,
    /// The message of its error.
    pub reason: String,
}

/// An error that a build tool reported.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct BuildProblem {
    pub message: String,
    pub path: Option<String>,
    pub line: Option<u32>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::declarations::Declarations;

    #[test]
    fn guest_types_are_current() {
        Declarations::new("bundler")
            .declare::<BundlerJob>()
            .assert_current();

        Declarations::new("prerender")
            .declare::<FailedPage>()
            .assert_current();

        Declarations::new("vite")
            .declare::<ViteFramework>()
            .declare::<ViteJob>()
            .declare::<BuildProblem>()
            .assert_current();
    }
}
