//! The browser stage: loads the built app's pages, and takes its thumbnail.

use bytes::Bytes;

use super::{CheckMode, Round};
use crate::pipeline::PipelineError;
use crate::protocol::ids::Digest;
use crate::protocol::log::State;
use crate::protocol::runs::{Problem, Severity, Stage};
use crate::protocol::text::to_sentence;
use crate::sandbox::SandboxError;
use crate::toolchain::{BrowserScope, BuildError, BuiltSite};

impl Round<'_, '_> {
    /// Runs the browser check, and returns the thumbnail. It may replace `site` with a full build.
    pub(super) async fn check_in_browser(
        &mut self,
        site: &mut BuiltSite,
        routes: &[String],
    ) -> Result<Option<Digest>, PipelineError> {
        let context = self.context;
        let build_step = self.step_id("build");
        let step = self.step_id("browser");

        if let Some(reason) = context.toolchain.browser_unavailable_reason() {
            let severity = if context.config.checks.browser {
                Severity::Warning
            } else {
                Severity::Info
            };
            let message = to_sentence(&format!("the browser check was skipped: {reason}"));
            let notice = Problem::new(severity, "browser_skipped", message);
            self.finish_stage(Stage::Browser, &build_step, Ok(vec![notice]))
                .await?;
            return Ok(None);
        }

        context
            .log
            .start_step(&step, "Browser check", None, Some(&build_step));
        context.log_progress(&step, "Trying the app in a browser");

        let mut picture = None;
        let problems = match self.load_pages(site, routes).await {
            Ok((problems, taken)) => {
                self.visited = true;
                picture = taken;
                Ok(problems)
            }
            // The draft does not have to pass, so a broken browser need not stop the run.
            Err(BuildError::Sandbox(error)) if self.mode == CheckMode::AllowErrors => {
                let message = to_sentence(&format!("the browser check could not run: {error}"));
                Ok(vec![Problem::new(Severity::Error, "check_failed", message)])
            }
            Err(BuildError::Sandbox(error @ SandboxError::BrokenBrowser(_))) => {
                return Err(PipelineError::failed("browser_unavailable", error));
            }
            Err(error) => Err(error),
        };
        self.finish_stage(Stage::Browser, &step, problems).await?;

        let thumbnail = match picture {
            Some(picture) => Some(self.store_thumbnail(picture, &step).await?),
            None => None,
        };
        let state = if self.visited {
            State::Succeeded
        } else {
            State::Cancelled
        };
        context.log.end_step(&step, state);

        Ok(thumbnail)
    }

    /// Loads the app's pages, and returns their problems and a picture of the front page.
    ///
    /// If a quick build has errors, a full one is made and loaded instead, so that no app fails
    /// because of the shortcut.
    async fn load_pages(
        &self,
        site: &mut BuiltSite,
        routes: &[String],
    ) -> Result<(Vec<Problem>, Option<Bytes>), BuildError> {
        let toolchain = self.context.toolchain;
        let target = self.pipeline.toolchain_target();
        let source = &self.draft.tree;
        let pages = BrowserScope::Routes { routes, source };

        let mut result = toolchain.check_in_browser(target, site, pages).await?;
        if site.is_quick
            && result.problems.iter().any(Problem::is_error)
            && let Ok(Ok(full_build)) = toolchain.build(target.cold(), source, &mut |_| {}).await
        {
            *site = full_build;
            result = toolchain.check_in_browser(target, site, pages).await?;
        }

        Ok((result.problems, result.picture))
    }

    async fn store_thumbnail(
        &self,
        picture: Bytes,
        parent_step: &str,
    ) -> Result<Digest, PipelineError> {
        let log = self.context.log;
        let step = self.step_id("thumbnail");

        log.start_step(&step, "Thumbnail", Some(parent_step), None);
        let digest = self.context.files.put(picture).await?;
        log.end_step(&step, State::Succeeded);

        Ok(digest)
    }
}
