//! Installs, checks and builds the draft. A pass makes the version and moves the preview in the commit that ends the run.

use super::turn::Piece;
use super::{Halt, Work, turn_step};
use crate::build::{BuildError, Built};
use crate::files::Tree;
use crate::protocol::{Body, BuildId, BuildNews, Digest, Problem, Severity, State, Status, StatusChange, sentence};
use crate::store::{Effect, NewBuild};

/// A draft that passed.
pub struct Passed {
    site: Tree,
    warnings: Vec<Problem>,
    /// The number in its steps' ids.
    round: usize,
}

impl Work<'_> {
    /// True if the draft passed, and the run has ended.
    pub(super) async fn verify(&mut self, turn: usize) -> Result<bool, Halt> {
        match self.check_and_build(turn, &turn_step(turn)).await? {
            Ok(passed) => {
                // The project has one active run, so its head cannot have moved; the key on versions would refuse it if it had.
                let number = self.project.version.unwrap_or(0) + 1;
                let version =
                    Effect::AddVersion { number, tree: self.agent.files.save(&self.draft).await?, kept: None };
                self.publish(passed, number, vec![version]).await.map(|()| true)
            }
            Err(text) => self.store(Piece::Report { text }, None).await.map(|()| false),
        }
    }

    /// The inner error is the report, errors first. `after` is the step that made the draft.
    pub(super) async fn check_and_build(&mut self, round: usize, after: &str) -> Result<Result<Passed, String>, Halt> {
        let mut problems = Vec::new();
        if let Some(site) = self.stages(round, after.to_owned(), &mut problems).await? {
            return Ok(Ok(Passed { site, warnings: problems, round }));
        }
        problems.sort_by_key(|problem| problem.severity != Severity::Error);
        Ok(Err(problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n")))
    }

    /// Stops at the first stage that finds an error.
    async fn stages(&mut self, turn: usize, mut after: String, all: &mut Vec<Problem>) -> Result<Option<Tree>, Halt> {
        let (log, builder) = (self.log, &self.agent.builder);
        if self.template.has_packages() {
            let step = format!("install-{turn}");
            if builder.installed(&self.draft).await?.is_none() {
                log.push(Body::progress("Installing packages"));
            }
            let installed = self.install(&step, None, Some(&after)).await;
            if !self.end_stage(&step, "install_failed", installed.map(|()| Vec::new()), all)? {
                return Ok(None);
            }
            after = step;
        }

        let check = format!("check-{turn}");
        log.start_step(&check, "Check", None, Some(&after));
        log.push(Body::progress("Checking the app").in_step(&check));
        if !self.end_stage(&check, "check_failed", builder.check(self.target(), &self.draft).await, all)? {
            return Ok(None);
        }

        let build = format!("build-{turn}");
        log.start_step(&build, "Build", None, Some(&check));
        log.push(Body::progress("Building the app").in_step(&build));
        let built = builder
            .build(self.target(), &self.draft, &mut |text| {
                log.push(Body::Log { text: text.to_owned() }.in_step(&build))
            })
            .await;
        let mut output = None;
        let problems = built.map(|Built { site, problems }| {
            output = site;
            problems
        });
        self.end_stage(&build, "build_error", problems, all)?;
        Ok(output)
    }

    /// True if the stage passed. A fault of the machine halts the run: no model could mend it.
    fn end_stage(
        &self,
        step: &str,
        code: &str,
        found: Result<Vec<Problem>, BuildError>,
        all: &mut Vec<Problem>,
    ) -> Result<bool, Halt> {
        let problems = match found {
            Err(BuildError::Project(why)) => vec![Problem::new(Severity::Error, code, sentence(&why))],
            other => other?,
        };
        let passed = problems.iter().all(|problem| problem.severity != Severity::Error);
        problems.iter().for_each(|problem| self.log.push(Body::Problem(problem.clone()).in_step(step)));
        self.log.end_step(step, State::ended(passed));
        all.extend(problems);
        Ok(passed)
    }

    /// Moves the preview and ends the run, in one commit with `effects`.
    pub(super) async fn publish(
        &self,
        Passed { site, warnings, round }: Passed,
        version: i64,
        mut effects: Vec<Effect>,
    ) -> Result<(), Halt> {
        let (id, config, step) = (BuildId::generate(), &self.agent.config, format!("build-{round}"));
        let news =
            BuildNews { build_id: id.clone(), draft: true, version: None, preview_url: None, manifest_url: None };
        self.log.push(Body::Build(news.clone()).in_step(&step));

        let (output, thumbnail) = (self.agent.files.save(&site).await?, self.thumbnail(&site, round, &step).await);
        let news = BuildNews {
            draft: false,
            version: Some(version),
            preview_url: Some(config.app_url(&self.project.preview_name)),
            manifest_url: Some(format!("{}/api/v1/builds/{id}/manifest", config.public_origin())),
            ..news
        };
        let events = vec![Body::Build(news).in_step(&step), Body::progress("The preview is ready").into()];
        effects.push(Effect::MovePreview(NewBuild { id, version, output, report: warnings, thumbnail }));
        effects.push(Effect::End(StatusChange::because(Status::Succeeded, "built")));
        Ok(self.log.commit_events(events, effects).await?)
    }

    /// An app does not fail for want of a picture.
    async fn thumbnail(&self, site: &Tree, round: usize, after: &str) -> Option<Digest> {
        if !self.agent.builder.takes_thumbnails() {
            return None;
        }
        let step = format!("thumbnail-{round}");
        self.log.start_step(&step, "Thumbnail", None, Some(after));
        self.log.push(Body::progress("Taking a picture of the app").in_step(&step));
        let taken = self.agent.builder.thumbnail(site).await;
        if let Err(error) = &taken {
            self.log.push(
                Body::Problem(Problem::new(Severity::Info, "no_thumbnail", format!("There is no thumbnail: {error}.")))
                    .in_step(&step),
            );
        }
        self.log.end_step(&step, State::ended(taken.is_ok()));
        taken.ok()
    }
}
