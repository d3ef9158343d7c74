//! Hands the draft to the pipeline, and turns what the checks find into a preview or into feedback
//! for the model.

use super::Conversation;
use crate::agent::RunError;
use crate::agent::turn::{Record, turn_step};
use crate::pipeline::{CheckMode, CheckedBuild};
use crate::protocol::data::DATA_MISFIT;
use crate::protocol::log::{EventBody, StatusChange};
use crate::protocol::runs::{Problem, Report, Severity};

/// What came of checking a finished draft.
#[derive(PartialEq)]
pub enum Verification {
    /// The draft is a version, the preview shows it, and the run has ended.
    Previewed,
    /// A report has been stored, for the model to act on.
    NeedsRepair,
}

impl Conversation<'_> {
    /// Checks the draft as it stands after reply number `turn`, and previews it if it passes.
    pub async fn verify(&mut self, turn: usize) -> Result<Verification, RunError> {
        let step = turn_step(turn);
        self.draft.enforce_locks(&step).await?;
        self.add_referenced_attachments(&step).await?;

        let checked = self
            .pipeline
            .check(&mut self.draft, CheckMode::AutoFix, turn, Some(&step))
            .await?;
        let (text, usable) = match checked {
            Ok(build) if !self.needs_model(&build.report) => {
                self.pipeline
                    .preview_as_new_version(&self.draft, build)
                    .await?;
                return Ok(Verification::Previewed);
            }
            Ok(build) => (build.report.text(), Some(build)),
            Err(report) => (report.text(), None),
        };

        self.store(
            Record::Report {
                text,
                usable: usable.is_some(),
            },
            None,
        )
        .await?;
        if usable.is_some() {
            self.usable_build = usable;
        }

        Ok(Verification::NeedsRepair)
    }

    /// Returns whether a report has something for the model to fix. Documents that do not fit may
    /// be what the user wants, so the model is told of them only once.
    fn needs_model(&self, report: &Report) -> bool {
        let exchanges = self.exchanges();
        let mut earlier_reports = exchanges.iter().filter_map(|exchange| exchange.report);
        let was_told = earlier_reports.any(|text| Report::text_has(text, DATA_MISFIT));

        let is_news = |problem: &Problem| problem.code == DATA_MISFIT && !was_told;
        let mut problems = report.problems.iter();
        problems.any(|problem| problem.needs_repair() || is_news(problem))
    }

    /// Previews the latest draft that had only warnings, or fails with `failure` if there is
    /// none.
    ///
    /// A run whose draft built and loaded should not fail over type errors or documents that do not
    /// fit, nor over whatever came of trying to fix them.
    pub async fn preview_usable_draft_or_fail(
        &mut self,
        failure: StatusChange,
    ) -> Result<(), RunError> {
        let exchanges = self.exchanges();
        let Some(index) = exchanges.iter().rposition(|exchange| exchange.usable) else {
            return Err(RunError::Failed(failure));
        };
        let last_step = turn_step(exchanges.len());

        let usable_tree = self.context.load_tree(exchanges[index].after).await?;
        let undoes_changes = usable_tree != self.draft.tree;
        self.draft.tree = usable_tree;
        let Some(build) = self.take_usable_build(index + 1).await? else {
            return Err(RunError::Failed(failure));
        };

        let message = if build.report.problems.iter().any(Problem::needs_repair) {
            "Type errors remain, but the app builds, so it is shown."
        } else {
            "The app is shown, though some stored documents do not fit it."
        };
        let mut notice = Problem::new(Severity::Warning, "shown_with_warnings", message);
        if undoes_changes {
            notice = notice.with_repair("The attempt to fix them failed, and was undone.");
        }
        self.context.log_problem(&last_step, notice);

        Ok(self
            .pipeline
            .preview_as_new_version(&self.draft, build)
            .await?)
    }

    /// Stores a hint for the model if a file that its last reply changed has a syntax error.
    pub async fn check_syntax(&mut self) -> Result<(), RunError> {
        let exchanges = self.exchanges();
        let Some(last) = exchanges.last() else {
            return Ok(());
        };
        let is_checked = last.report.is_some() || last.hint.is_some();
        if is_checked || last.before == last.after {
            return Ok(());
        }

        let step = turn_step(exchanges.len());
        let problems = self.pipeline.check_syntax(&self.draft, last.before).await?;
        if problems.is_empty() {
            return Ok(());
        }

        let mut descriptions = Vec::new();
        for problem in problems {
            descriptions.push(problem.detailed_text());
            self.context.log_problem(&step, problem);
        }

        let text = descriptions.join("\n\n");
        self.store(Record::Hint { text }, None).await
    }

    /// Returns the build of the usable draft from reply number `turn`. A run that has been resumed
    /// since then has to make it again.
    async fn take_usable_build(&mut self, turn: usize) -> Result<Option<CheckedBuild>, RunError> {
        if let Some(build) = self.usable_build.take() {
            self.context
                .log
                .push(EventBody::Report(build.report.clone()));
            return Ok(Some(build));
        }

        let step = turn_step(turn);
        let checked = self
            .pipeline
            .check(&mut self.draft, CheckMode::AsIs, turn, Some(&step))
            .await?;
        Ok(checked.ok())
    }
}
