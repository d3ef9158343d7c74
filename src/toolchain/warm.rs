//! Keeps a project warm: its checker, bundler and browser stay running between its runs.

use super::bundle::BuiltSite;
use super::checks::browser::BrowserScope;
use super::workspace::WarmLease;
use super::{BuildError, BuildTarget, Framework, OutputSink, Template, Toolchain};
use crate::files::Tree;
use crate::protocol::ids::ProjectId;
use crate::protocol::runs::Problem;

// How much memory each program is expected to take, until the project has been measured.
const CHECKER_MB: u64 = 100;
const TYPES_MB: u64 = 200;
const BUNDLER_MB: u64 = 350;
const BROWSER_MB: u64 = 200;

/// The result of the type check, and then that of the build.
type TypesAndBuild = (
    Result<Vec<Problem>, BuildError>,
    Result<Result<BuiltSite, Vec<Problem>>, BuildError>,
);

impl Toolchain {
    /// Reserves memory to keep a project warm. Returns `None` if the worker has none to spare.
    pub fn lease_warm(&self, project: &ProjectId, template: &Template) -> Option<WarmLease> {
        let mut megabytes = CHECKER_MB;
        if template.has_packages() {
            megabytes += TYPES_MB;
        }
        if template.framework == Framework::Vite {
            megabytes += BUNDLER_MB;
        }
        if self.config.checks.browser {
            megabytes += BROWSER_MB;
        }
        self.workspaces.lease_warm(project, megabytes)
    }

    /// Runs each program once, on a draft whose packages are installed. Whatever fails here is left
    /// for the checks to find.
    pub async fn warm_up(&self, target: BuildTarget<'_>, tree: &Tree) {
        let _ = tokio::join!(
            self.warm_up_bundler(target, tree),
            self.warm_up_checks(target, tree)
        );
    }

    async fn warm_up_bundler(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
    ) -> Result<(), BuildError> {
        let mut expected_packages = Vec::new();

        // An imported app uses few of the many packages that it names.
        if !target.template.imported
            && let Ok(manifest) = self.read_manifest(tree).await
            && let Some(dependencies) = manifest.get("dependencies")
            && let Some(dependencies) = dependencies.as_object()
        {
            expected_packages.extend(dependencies.keys().cloned());
        }

        self.build_quickly(target, tree, &expected_packages).await?;
        Ok(())
    }

    async fn warm_up_checks(&self, target: BuildTarget<'_>, tree: &Tree) -> Result<(), BuildError> {
        self.inspect(target, tree, |_| false).await?;
        self.check_types(target, tree, &[]).await?;
        if self.browser_unavailable_reason().is_none() {
            self.check_in_browser(target, &BuiltSite::default(), BrowserScope::Nothing)
                .await?;
        }
        Ok(())
    }

    /// Runs the type check and the build. A warm project has a sandbox for each, so there they run
    /// side by side.
    pub async fn check_types_and_build(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        unparsed: &[String],
        output: OutputSink<'_>,
    ) -> TypesAndBuild {
        let types = self.check_types(target, tree, unparsed);
        let build = self.build(target, tree, output);
        if target.warm {
            tokio::join!(types, build)
        } else {
            (types.await, build.await)
        }
    }
}
