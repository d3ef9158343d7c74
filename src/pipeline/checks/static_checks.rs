//! The static stage: inspects the draft's files, and fixes what a rule can fix for certain.

use super::{CheckMode, Round};
use crate::pipeline::PipelineError;
use crate::protocol::log::{EventBody, FileState};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Operation, Problem, Severity, Stage};
use crate::protocol::text::to_sentence;
use crate::toolchain::{BuildError, Inspection, PACKAGE_JSON};

/// How often fixes are applied. Fixing one file can make another reachable, with faults of its own.
const MAX_FIX_PASSES: usize = 3;

impl Round<'_, '_> {
    /// Inspects the draft, and returns what remains after any automatic fixes.
    pub(super) async fn run_static_checks(
        &mut self,
        step: &str,
    ) -> Result<Inspection, PipelineError> {
        // These drafts become versions after their checks. Any other is one already.
        let is_kept_draft = self.context.run.input.operation() == Operation::ShowDraft;
        if self.mode == CheckMode::AutoFix || is_kept_draft {
            self.draft.update_data_client(step).await?;
        }

        let mut pass = 1;
        let mut inspection = loop {
            let before = self.draft.tree.clone();
            let inspection = self.inspect_and_fix(pass, step).await?;
            if self.draft.tree == before {
                break inspection;
            }
            pass += 1;
        };

        // These are only warnings, since another package may bring the missing one along. If none
        // does, the build fails.
        for package in &inspection.undeclared {
            let warning = package
                .problem(Severity::Warning)
                .with_cause("Add it to the dependencies in package.json.");
            inspection.problems.push(warning);
        }

        if self.pipeline.is_for_preview() {
            inspection.problems.extend(self.check_data().await?);
        }
        if self.pipeline.is_for_preview() && self.draft.project.draft.is_some() {
            inspection
                .problems
                .extend(self.find_merge_conflicts().await?);
        }

        Ok(inspection)
    }

    /// Inspects the draft once. The problems that it fixes are logged, and left out of the result.
    async fn inspect_and_fix(
        &mut self,
        pass: usize,
        step: &str,
    ) -> Result<Inspection, PipelineError> {
        let should_fix = self.mode == CheckMode::AutoFix && pass <= MAX_FIX_PASSES;
        let target = self.pipeline.toolchain_target();
        let may_fix = |path: &ProjectPath| should_fix && !self.draft.is_locked(path);
        let may_add_packages = may_fix(&ProjectPath::from_static(PACKAGE_JSON));
        let mut inspection = self
            .context
            .toolchain
            .inspect(target, &self.draft.tree, may_fix)
            .await?;

        for (path, text) in std::mem::take(&mut inspection.fixed_files) {
            self.draft.write(&path, text.into(), step).await?;
        }
        if may_add_packages {
            self.add_undeclared_packages(&mut inspection, pass, step)
                .await?;
        }

        let is_fixed = |problem: &mut Problem| problem.repair.is_some();
        for mut problem in inspection.problems.extract_if(.., is_fixed) {
            problem.stage = Some(Stage::Static);
            self.context.log_problem(step, problem);
        }

        Ok(inspection)
    }

    /// Adds and installs the packages that the code imports but package.json lacks.
    ///
    /// A package that the registry does not have is an error. No other is put in its place.
    async fn add_undeclared_packages(
        &mut self,
        inspection: &mut Inspection,
        pass: usize,
        step: &str,
    ) -> Result<(), PipelineError> {
        let before = self.draft.tree.clone();
        let mut added = Vec::new();
        for package in std::mem::take(&mut inspection.undeclared) {
            match self.declare_package(&package.name).await? {
                Ok(()) => added.push(package),
                Err(reason) => {
                    let error = package
                        .problem(Severity::Error)
                        .with_cause(to_sentence(&reason));
                    inspection.problems.push(error);
                }
            }
        }
        if added.is_empty() {
            return Ok(());
        }

        let install_step = format!("install-{}.0{pass}", self.number);
        match self.draft.install(&install_step, Some(step), None).await {
            Ok(()) => {
                self.context
                    .log
                    .push(EventBody::file(PACKAGE_JSON, FileState::Written).in_step(step));
                for package in added {
                    let notice = package.problem(Severity::Info).with_repair("It was added.");
                    inspection.problems.push(notice);
                }
            }
            Err(BuildError::Project(reason)) => {
                self.draft.tree = before;
                for package in added {
                    let error = package
                        .problem(Severity::Error)
                        .with_cause(to_sentence(&reason));
                    inspection.problems.push(error);
                }
            }
            Err(error) => return Err(error.into()),
        }

        Ok(())
    }

    /// Adds one package to package.json. The inner error says why it was refused.
    async fn declare_package(&mut self, name: &str) -> Result<Result<(), String>, PipelineError> {
        let mut tree = self.draft.tree.clone();
        let packages = [name.to_owned()];

        let problems = match self
            .context
            .toolchain
            .add_packages(self.draft.template, &mut tree, &packages)
            .await
        {
            Ok(problems) => problems,
            Err(BuildError::Project(reason)) => return Ok(Err(reason)),
            Err(error) => return Err(error.into()),
        };
        if let Some(error) = problems.into_iter().find(Problem::is_error) {
            return Ok(Err(error.message));
        }

        self.draft.tree = tree;
        Ok(Ok(()))
    }

    /// Returns an error for each changed file that still holds both sides of a merge conflict.
    async fn find_merge_conflicts(&self) -> Result<Vec<Problem>, PipelineError> {
        let head = self.context.files.tree(&self.draft.project.tree).await?;
        let mut problems = Vec::new();

        for change in self.draft.tree.changes_since(&head) {
            let text = self
                .draft
                .read_screened(&change.path)
                .await?
                .unwrap_or_default();
            let Some(line) = first_conflict_line(&text) else {
                continue;
            };

            let message = "This file holds both sides of a conflict.";
            let cause = "The user changed by hand lines that unfinished work had changed too. The \
                         first side is the user's. Keep what both meant, and remove the markers.";
            let mut problem = Problem::new(Severity::Error, "merge_conflict", message)
                .with_cause(cause)
                .with_path(change.path);
            problem.line = Some(line);
            problems.push(problem);
        }

        Ok(problems)
    }
}

/// Returns the number of the line at which the first merge conflict in `text` starts.
fn first_conflict_line(text: &str) -> Option<u32> {
    if !text.contains("\n>>>>>>> ") {
        return None;
    }

    let index = text.lines().position(|line| line.starts_with("<<<<<<< "))?;
    Some(index as u32 + 1)
}
