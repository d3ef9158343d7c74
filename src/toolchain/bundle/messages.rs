//! The messages between the server and the programs `guest/bundler` and `guest/vite`.

use serde::{Deserialize, Serialize};

use crate::protocol::projects::Variables;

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

        Declarations::new("vite")
            .declare::<ViteJob>()
            .declare::<BuildProblem>()
            .assert_current();
    }
}
