//! The quick build of a warm project's preview: `guest/bundler` bundles the app's own files, and
//! keeps its libraries from one build to the next.

use std::time::Duration;

use super::BuiltSite;
use super::messages::BundlerJob;
use crate::config;
use crate::files::Tree;
use crate::protocol::sites::BuildPurpose;
use crate::sandbox::Program;
use crate::toolchain::workspace::Role;
use crate::toolchain::{BuildError, BuildTarget, Framework, Toolchain};

const BUNDLER: Program<BundlerJob, bool> = guest!("bundler");
const OUT_DIR: &str = "/tmp/site";
/// After this long the full build is tried, with all of its own time.
const TIMEOUT: Duration = Duration::from_secs(60);

impl Toolchain {
    /// Tries the quick build. `None` leaves the project to the full build, which alone reports
    /// faults. `expected_packages` are bundled even if the app does not import them yet.
    pub(in crate::toolchain) async fn build_quickly(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        expected_packages: &[String],
    ) -> Result<Option<BuiltSite>, BuildError> {
        let applies = target.warm
            && target.template.framework == Framework::Vite
            && target.settings.purpose == BuildPurpose::Preview;
        if !applies {
            return Ok(None);
        }

        let job = BundlerJob {
            out_dir: OUT_DIR.to_owned(),
            base: target.settings.base.clone(),
            variables: target.settings.variables.clone(),
            expected_packages: expected_packages.to_vec(),
        };
        match self.run_bundler(target, tree, &job).await {
            Err(BuildError::Project(reason)) => {
                tracing::debug!(reason, "the quick build gave way to the full one");
                Ok(None)
            }
            result => result,
        }
    }

    async fn run_bundler(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        job: &BundlerJob,
    ) -> Result<Option<BuiltSite>, BuildError> {
        let timeout = config::seconds(self.config.sandbox.build_seconds).min(TIMEOUT);
        let _slot = self.take_slot().await;
        let mut workspace = self.open_workspace(target, Role::Bundler, tree).await?;
        let sandbox = workspace.sandbox();

        let has_built = sandbox.call(&BUNDLER, job, timeout).await?;
        if !has_built {
            return Ok(None);
        }

        let collected = self.collect_site(sandbox, OUT_DIR, tree, target.template);
        let Ok(mut site) = collected.await? else {
            return Ok(None);
        };
        site.is_quick = true;
        Ok(Some(site))
    }
}
