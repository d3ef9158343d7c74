//! Installs a draft's packages, as steps of the run.

use super::Draft;
use crate::protocol::log::State;
use crate::protocol::projects::ProjectPath;
use crate::toolchain::{BuildError, PACKAGE_JSON};

impl Draft<'_> {
    /// Installs the packages, and updates the lock file.
    ///
    /// It is logged as the step `step`, which is part of `parent` and follows `after`.
    pub async fn install(
        &mut self,
        step: &str,
        parent: Option<&str>,
        after: Option<&str>,
    ) -> Result<(), BuildError> {
        let context = self.context;
        context.log.start_step(step, "Install", parent, after);

        let mut log_output = |text: &str| context.log_output(step, text);
        let result = context
            .toolchain
            .install(self.template, &mut self.tree, &mut log_output)
            .await;

        context
            .log
            .end_step(step, State::from_success(result.is_ok()));
        result
    }

    /// Installs the packages as a step of `parent`, unless they are installed or there are none.
    pub async fn install_if_needed(&mut self, step: &str, parent: &str) -> Result<(), BuildError> {
        if self.needs_install().await? {
            self.install(step, Some(parent), None).await?;
        }

        Ok(())
    }

    /// Returns whether the draft has packages that are not installed yet.
    pub async fn needs_install(&self) -> Result<bool, BuildError> {
        if !self.template.has_packages() {
            return Ok(false);
        }

        let installed = self
            .context
            .toolchain
            .find_installed(self.template, &self.tree)
            .await?;
        Ok(installed.is_none())
    }

    /// Returns whether `path` is the file that declares the draft's packages.
    pub fn is_package_json(&self, path: &ProjectPath) -> bool {
        self.template.has_packages() && path.as_str() == PACKAGE_JSON
    }
}
