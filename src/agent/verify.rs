//! Installs, checks and builds the draft. A pass makes the version and moves the preview in the commit that ends the run.

use super::turn::Piece;
use super::{Halt, Work, turn_step};
use crate::build::{BuildError, Built};
use crate::files::Tree;
use crate::protocol::{Body, BuildId, BuildNews, Problem, Severity, State, Status, StatusChange, sentence};
use crate::store::{Effect, NewBuild};

impl Work<'_> {
    /// True if the draft passed, and the run has ended.
    pub(super) async fn verify(&mut self, turn: usize) -> Result<bool, Halt> {
        let mut problems = Vec::new();
        if let Some(site) = self.stages(turn, &mut problems).await? {
            self.publish(site, problems, &format!("build-{turn}")).await?;
            return Ok(true);
        }
        problems.sort_by_key(|problem| problem.severity != Severity::Error);
        let text = problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n");
        self.store(Piece::Report { text }, None).await?;
        Ok(false)
    }

    /// Stops at the first stage that finds an error.
    async fn stages(&mut self, turn: usize, all: &mut Vec<Problem>) -> Result<Option<Tree>, Halt> {
        let (log, builder) = (self.log, &self.agent.builder);
        let mut after = turn_step(turn);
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

    async fn publish(&self, site: Tree, report: Vec<Problem>, step: &str) -> Result<(), Halt> {
        let (id, config) = (BuildId::generate(), &self.agent.config);
        let news =
            BuildNews { build_id: id.clone(), draft: true, version: None, preview_url: None, manifest_url: None };
        self.log.push(Body::Build(news.clone()).in_step(step));

        // The project has one active run, so its head cannot have moved; the key on versions would refuse it if it had.
        let version = self.project.version.unwrap_or(0) + 1;
        let (tree, output) = (self.agent.files.save(&self.draft).await?, self.agent.files.save(&site).await?);
        let news = BuildNews {
            draft: false,
            version: Some(version),
            preview_url: Some(config.app_url(&self.project.preview_name)),
            manifest_url: Some(format!("{}/api/v1/builds/{id}/manifest", config.public_origin())),
            ..news
        };
        let events = vec![Body::Build(news).in_step(step), Body::progress("The preview is ready").into()];
        let effects = vec![
            Effect::AddVersion { number: version, tree },
            Effect::MovePreview(NewBuild { id, version, output, report }),
            Effect::End(StatusChange::because(Status::Succeeded, "built")),
        ];
        Ok(self.log.commit_events(events, effects).await?)
    }
}
