//! Runs that move the preview with no model: saving a file, importing, restoring a version, building again, and showing a kept draft.

use super::act::Done;
use super::checks::{Built, Checked, Manner};
use super::turn::{Outcome, Piece, Verdict};
use super::{Halt, Work};
use crate::files::Tree;
use crate::protocol::ids::Digest;
use crate::protocol::log::{Body, State, StatusChange};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Report, Severity, Source};
use crate::store::Effect;

const STEP: &str = "save";

impl Work<'_> {
    /// It becomes a version first, whether or not it then builds.
    pub(super) async fn save_edit(&mut self, source: &Source) -> Result<(), Halt> {
        // The version and the outcome are one commit, so a run that resumes with an outcome has its version.
        let resumed = self
            .turns
            .iter()
            .any(|turn| matches!(turn.piece, Piece::Outcome(_)));
        let version = self.project.version.unwrap_or(0) + i64::from(!resumed);

        if !resumed {
            self.make_version(source, version).await?;
        }

        let what = if matches!(source, Source::Edit { .. }) {
            "file is"
        } else {
            "files are"
        };

        let failure = format!(
            "The {what} saved as version {version}, but the app fails its checks, so the preview has not moved."
        );
        let (built, report) = self.check_as_is(Some(STEP), Manner::AsIs, &failure).await?;
        self.move_preview(built, report, version, Vec::new()).await
    }

    pub(super) async fn rebuild(&mut self, anyway: bool) -> Result<(), Halt> {
        let version = self
            .project
            .version
            .ok_or_else(|| Halt::fail("nothing_to_build", "The project has no version yet."))?;
        let manner = if anyway { Manner::Anyway } else { Manner::AsIs };
        let (built, report) = self
            .check_as_is(
                None,
                manner,
                "The app fails its checks, so the preview has not moved.",
            )
            .await?;

        self.move_preview(built, report, version, Vec::new()).await
    }

    /// A draft that does not build stays a draft, which can still be dropped.
    pub(super) async fn show_draft(&mut self) -> Result<(), Halt> {
        let kept =
            self.project.draft.as_ref().ok_or_else(|| {
                Halt::fail("nothing_to_build", "The project has no draft any more.")
            })?;
        self.draft = Tree::clone(&*self.agent.files.tree(kept).await?);
        let (built, report) = self
            .check_as_is(
                None,
                Manner::Anyway,
                "The draft does not build, so there is nothing to show. It is still kept.",
            )
            .await?;

        self.preview_draft(built, report).await
    }

    pub(super) async fn check_as_is(
        &mut self,
        after: Option<&str>,
        manner: Manner,
        failure: &str,
    ) -> Result<(Built, Report), Halt> {
        match self.check(1, after.map(str::to_owned), manner).await? {
            Checked {
                report,
                built: Some(built),
            } if report.passed || manner == Manner::Anyway => Ok((built, report)),
            Checked { report, .. } => Err(Halt::Fail(StatusChange::failed(
                "checks_failed",
                format!("{failure}\n{}", report.text()),
            ))),
        }
    }

    async fn save_file(&mut self, path: &ProjectPath, content: &Digest) -> Result<(), Halt> {
        let files = &self.agent.files;
        self.log
            .push(Body::progress(&format!("Saving {path}")).in_step(STEP));
        let head = self.draft.clone();
        let Done {
            outcome, problems, ..
        } = self.write(path, files.get(content).await?, STEP).await?;
        problems
            .iter()
            .for_each(|problem| self.log.push(Body::Problem(problem.clone()).in_step(STEP)));

        if outcome.failed() && self.draft == head {
            let why: Vec<_> = problems.iter().map(ToString::to_string).collect();
            return Err(Halt::fail(
                "edit_refused",
                format!("The file was not saved.\n{}", why.join("\n")),
            ));
        }

        // The version should have the lock file that goes with it. If this fails, so will the install that follows, and say why.
        if self.is_package_json(path) {
            let _ = self.install("install-0", Some(STEP), None).await;
        }

        Ok(())
    }

    async fn make_version(&mut self, source: &Source, number: i64) -> Result<(), Halt> {
        let files = &self.agent.files;
        let head = self.draft.clone();
        self.log.start_step(STEP, "Save", None, None);
        let mut effects = Vec::new();
        let mut template = None;

        match source {
            Source::Edit { path, content } => self.save_file(path, content).await?,
            Source::Restore(tree) => {
                self.draft = Tree::clone(&*files.tree(tree).await?);
                template = self.agent.store.template_of(&self.project.id, tree).await?;
            }
            Source::Import(import) => {
                (self.draft, template) = (
                    Tree::clone(&*files.tree(&import.tree).await?),
                    Some(import.template.clone()),
                );
                for note in &import.notes {
                    self.log.push(
                        Body::Problem(Problem::new(Severity::Info, "left_out", note)).in_step(STEP),
                    );
                }

                effects.extend(
                    import
                        .synced
                        .clone()
                        .map(|synced| Effect::Sync(self.project.id.clone(), synced)),
                );
            }
            _ => {}
        }

        let tree = files.save(&self.draft).await?;
        if let Some(template) = template.filter(|template| template != self.template.name) {
            self.template = super::template(&template)?;
            effects.push(Effect::Choose {
                template,
                tree: tree.clone(),
                name: self.project.name.clone(),
            });
        }

        // An import's files are its project's from the start, and so are no change.
        let known = if self.project.version.is_some() {
            &head
        } else {
            &Tree::default()
        };
        for problem in self.new_secrets(known).await? {
            self.log.push(Body::Problem(problem).in_step(STEP));
        }

        let kept = match &self.project.draft {
            Some(kept) => Some(
                files
                    .save(&self.merge_into_kept_draft(&head, kept, STEP).await?)
                    .await?,
            ),
            None => None,
        };

        self.log.end_step(STEP, State::Succeeded);
        effects.push(Effect::AddVersion { number, tree, kept });
        self.store(
            Piece::Outcome(Outcome::new(Verdict::Accepted, "Saved.")),
            effects,
        )
        .await
    }
}
