//! Runs one round of checks on a draft: install, static checks, types, build and browser.
//!
//! The cheapest stage comes first, and a round stops at the first stage that finds an error.

mod baseline;
mod browser;
mod data;
mod needs;
mod static_checks;

use std::time::Instant;

use super::{Draft, Pipeline, PipelineError, RunContext};
use crate::metrics;
use crate::protocol::ids::{BuildId, Digest};
use crate::protocol::log::{BuildEvent, EventBody, State};
use crate::protocol::runs::{Problem, Report, Severity, Stage};
use crate::protocol::text::to_sentence;
use crate::toolchain::{self, BuildError, BuiltSite};

pub(super) use self::baseline::Baselines;

/// How a round of checks treats the draft.
#[derive(Clone, Copy, PartialEq)]
pub enum CheckMode {
    /// Apply automatic fixes to the files. This is for an agent's work.
    AutoFix,
    /// Leave the files as they are. This is for a person's work.
    AsIs,
    /// Leave the files as they are, and accept whatever builds, since the owner wants to see it
    /// despite its errors.
    AllowErrors,
}

/// A build of a draft, with the report of the checks that it went through.
pub struct CheckedBuild {
    pub report: Report,
    pub(super) id: BuildId,
    pub(super) site: BuiltSite,
    pub(super) thumbnail: Option<Digest>,
    /// The id of the step that built it.
    pub(super) step: String,
}

/// A round of checks in progress.
struct Round<'r, 'a> {
    context: RunContext<'a>,
    pipeline: &'r mut Pipeline<'a>,
    draft: &'r mut Draft<'a>,
    number: usize,
    mode: CheckMode,
    problems: Vec<Problem>,
    /// Whether the browser check has run.
    visited: bool,
    stage_started: Instant,
}

/// What the stages of a round made, if they got as far as a build.
struct BuildOutput {
    id: BuildId,
    site: BuiltSite,
    thumbnail: Option<Digest>,
}

impl<'a> Pipeline<'a> {
    /// Checks and builds the draft, and logs the report.
    ///
    /// Returns the build if `mode` accepts it, and otherwise the report of what is wrong. `number`
    /// goes into the ids of the round's steps, and `after` is the step that made the draft.
    pub async fn check(
        &mut self,
        draft: &mut Draft<'a>,
        mode: CheckMode,
        number: usize,
        after: Option<&str>,
    ) -> Result<Result<CheckedBuild, Report>, PipelineError> {
        self.preparer.pause();

        let context = self.context;
        let mut round = Round {
            context,
            pipeline: self,
            draft,
            number,
            mode,
            problems: Vec::new(),
            visited: false,
            stage_started: Instant::now(),
        };
        let output = round.run_stages(after).await?;
        round.list_needs().await?;

        let passed = !round.problems.iter().any(Problem::is_error);
        let report = Report {
            passed,
            built: output.is_some(),
            visited: round.visited,
            problems: cap_and_quote(round.draft, round.problems.clone()).await?,
        };
        context.log.push(EventBody::Report(report.clone()));

        Ok(match output {
            Some(BuildOutput {
                id,
                site,
                thumbnail,
            }) if passed || mode == CheckMode::AllowErrors => Ok(CheckedBuild {
                report,
                id,
                site,
                thumbnail,
                step: round.step_id("build"),
            }),
            _ => Err(report),
        })
    }

    /// Returns a warning for each syntax error in the files that differ from the tree `since`.
    ///
    /// It suits a draft that is still being written, where nothing else can be called a fault yet.
    pub async fn check_syntax(
        &self,
        draft: &Draft<'_>,
        since: &Digest,
    ) -> Result<Vec<Problem>, PipelineError> {
        let before = self.context.files.tree(since).await?;
        let inspection = self
            .context
            .toolchain
            .inspect(self.toolchain_target(), &draft.tree, |_| false)
            .await?;

        let mut errors = inspection.problems;
        errors.retain(|problem| {
            let Some(path) = &problem.path else {
                return false;
            };
            problem.code == "syntax_error" && before.get(path) != draft.tree.get(path)
        });

        let mut warnings = cap_and_quote(draft, errors).await?;
        for warning in &mut warnings {
            warning.severity = Severity::Warning;
            warning.stage = Some(Stage::Static);
        }

        Ok(warnings)
    }
}

impl Round<'_, '_> {
    async fn run_stages(
        &mut self,
        after: Option<&str>,
    ) -> Result<Option<BuildOutput>, PipelineError> {
        let install_step = self.step_id("install");
        let check_step = self.step_id("check");

        let mut previous_step = after;
        if self.draft.template.has_packages() {
            if !self.install(&install_step, after).await? {
                return Ok(None);
            }
            previous_step = Some(&install_step);
        }

        self.context
            .log
            .start_step(&check_step, "Check", None, previous_step);
        self.context.log_progress(&check_step, "Checking the app");
        let inspection = self.run_static_checks(&check_step).await?;
        let unparsed = inspection.unparsable_files();
        let passed = self
            .finish_stage(Stage::Static, &check_step, Ok(inspection.problems))
            .await?;
        if !passed && self.mode != CheckMode::AllowErrors {
            return Ok(None);
        }

        let Some(mut site) = self.check_types_and_build(&unparsed).await? else {
            return Ok(None);
        };
        let id = BuildId::generate();
        if self.pipeline.is_for_preview() {
            self.announce_draft_build(&id).await?;
        }

        let thumbnail = self.check_in_browser(&mut site, &inspection.routes).await?;
        Ok(Some(BuildOutput {
            id,
            site,
            thumbnail,
        }))
    }

    /// Runs the install stage, and returns whether it passed.
    async fn install(&mut self, step: &str, after: Option<&str>) -> Result<bool, PipelineError> {
        if self.draft.needs_install().await? {
            self.context
                .log
                .push(EventBody::progress("Installing packages"));
        }

        let installed = self.draft.install(step, None, after).await;
        self.finish_stage(Stage::Install, step, installed.map(|()| Vec::new()))
            .await
    }

    /// Runs the type check and the build side by side. Returns the site if it was built.
    async fn check_types_and_build(
        &mut self,
        unparsed: &[String],
    ) -> Result<Option<BuiltSite>, PipelineError> {
        let context = self.context;
        let check_step = self.step_id("check");
        let build_step = self.step_id("build");

        context
            .log
            .start_step(&build_step, "Build", None, Some(&check_step));
        context.log_progress(&build_step, "Building the app");

        let target = self.pipeline.toolchain_target();
        let mut log_output = |text: &str| context.log_output(&build_step, text);
        let (type_problems, built) = context
            .toolchain
            .check_types_and_build(target, &self.draft.tree, unparsed, &mut log_output)
            .await;

        // The two stages started together, so both are timed from the same instant.
        let started = self.stage_started;
        self.finish_stage(Stage::Types, &check_step, type_problems)
            .await?;
        context.log.end_step(&check_step, State::Succeeded);
        self.stage_started = started;

        let (site, build_problems) = match built {
            Ok(Ok(mut site)) => {
                let warnings = std::mem::take(&mut site.warnings);
                (Some(site), Ok(warnings))
            }
            Ok(Err(problems)) => (None, Ok(problems)),
            Err(error) => (None, Err(error)),
        };
        self.finish_stage(Stage::Build, &build_step, build_problems)
            .await?;
        if site.is_some() {
            context.log.end_step(&build_step, State::Succeeded);
        }

        Ok(site)
    }

    /// Tells viewers that the draft has been built, before the browser check starts.
    async fn announce_draft_build(&self, id: &BuildId) -> Result<(), PipelineError> {
        let build_event = BuildEvent {
            build_id: id.clone(),
            draft: true,
            version: None,
            preview_url: None,
            manifest_url: None,
        };
        let event = EventBody::Build(build_event).in_step(&self.step_id("build"));

        Ok(self
            .context
            .log
            .commit_events(vec![event], Vec::new())
            .await?)
    }

    /// Logs what a stage found, and returns whether it passed. If it did not, `step` ends as
    /// failed.
    ///
    /// A fault of the machine stops the run, since no change to the app could fix it.
    async fn finish_stage(
        &mut self,
        stage: Stage,
        step: &str,
        result: Result<Vec<Problem>, BuildError>,
    ) -> Result<bool, PipelineError> {
        let mut problems = match result {
            Ok(problems) => problems,
            Err(BuildError::Project(reason)) => {
                let code = match stage {
                    Stage::Install => "install_failed",
                    Stage::Build => "build_error",
                    Stage::Static | Stage::Types | Stage::Browser => "check_failed",
                };
                vec![Problem::new(Severity::Error, code, to_sentence(&reason))]
            }
            Err(error) => return Err(error.into()),
        };
        for problem in &mut problems {
            problem.stage = Some(stage);
        }
        self.explain_errors(stage, &mut problems).await?;
        needs::merge_server_calls(&mut problems);

        // A preview may keep the faults that it already had. A site may not.
        if self.pipeline.is_for_preview() {
            self.downgrade_existing(stage, &mut problems).await;
        }
        for problem in cap_and_quote(self.draft, problems.clone()).await? {
            self.context.log_problem(step, problem);
        }

        let passed = !problems.iter().any(Problem::is_error);
        if stage != Stage::Browser || self.visited {
            metrics::record_stage_ended(stage, passed, self.stage_started.elapsed());
            self.stage_started = Instant::now();
        }
        if !passed {
            self.context.log.end_step(step, State::Failed);
        }

        self.problems.extend(problems);
        Ok(passed)
    }

    fn step_id(&self, name: &str) -> String {
        format!("{name}-{}", self.number)
    }
}

/// Keeps the most serious problems, and adds to each the lines of the draft that it points at.
async fn cap_and_quote(
    draft: &Draft<'_>,
    problems: Vec<Problem>,
) -> Result<Vec<Problem>, PipelineError> {
    let mut problems = toolchain::cap_problems(problems);

    for problem in &mut problems {
        if let (Some(path), Some(line)) = (&problem.path, problem.line) {
            let source = draft.context.files.read_screened(&draft.tree, path).await?;
            problem.snippet = source.and_then(|source| toolchain::source_snippet(&source, line));
        }
    }

    Ok(problems)
}
