//! One round of checks on the draft, cheapest first. It stops at the first stage that finds an error.

use std::time::Instant;

use super::{Halt, Work};
use crate::metrics;
use crate::protocol::ids::{BuildId, Digest};
use crate::protocol::log::{Body, BuildNews, State};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Report, Severity, Stage};
use crate::protocol::sites::BuildPurpose;
use crate::protocol::text::sentence;
use crate::sandbox::SandboxError;
use crate::toolchain::{self, BuildError, Inspection, PACKAGE_JSON, Sight, Site};

/// Mending one file can bring another within reach, with faults of its own.
const MENDING_PASSES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// A model's draft, which rules may repair.
    Mending,
    /// A person's files, which stay as they are.
    AsIs,
    /// The same, and every stage runs, since the owner wants to see it whatever it has.
    Anyway,
}

pub struct Checked {
    pub report: Report,
    /// None if the checks did not get that far.
    pub built: Option<Built>,
}

pub struct Built {
    pub id: BuildId,
    pub site: Site,
    pub thumbnail: Option<Digest>,
    pub step: String,
}

struct Round {
    number: usize,
    manner: Manner,
    problems: Vec<Problem>,
    visited: bool,
    /// When the stage before ended.
    since: Instant,
}

impl Work<'_> {
    /// `number` goes into the steps' ids, and `after` is the step that made the draft.
    pub(super) async fn check(
        &mut self,
        number: usize,
        after: Option<String>,
        manner: Manner,
    ) -> Result<Checked, Halt> {
        self.ahead.rest();
        let mut round = Round {
            number,
            manner,
            problems: Vec::new(),
            visited: false,
            since: Instant::now(),
        };
        let built = self.stages(&mut round, after).await?;
        let passed = !round.problems.iter().any(Problem::is_error);
        let problems = self.quoted(round.problems).await?;
        let report = Report {
            passed,
            built: built.is_some(),
            visited: round.visited,
            problems,
        };
        self.log.push(Body::Report(report.clone()));

        Ok(Checked { report, built })
    }

    async fn stages(
        &mut self,
        round: &mut Round,
        mut after: Option<String>,
    ) -> Result<Option<Built>, Halt> {
        let log = self.log;
        let toolchain = &self.agent.toolchain;

        if self.template.has_packages() {
            let step = format!("install-{}", round.number);
            if toolchain
                .installed(self.template, &self.draft)
                .await?
                .is_none()
            {
                log.push(Body::progress("Installing packages"));
            }

            let installed = self.install(&step, None, after.as_deref()).await;
            if !self
                .judge(round, Stage::Install, &step, installed.map(|()| Vec::new()))
                .await?
            {
                return Ok(None);
            }

            after = Some(step);
        }

        let check = format!("check-{}", round.number);
        log.start_step(&check, "Check", None, after.as_deref());
        log.push(Body::progress("Checking the app").in_step(&check));
        let inspection = self.inspect(round, &check).await?;
        let unparsed = inspection.unparsed();
        let Inspection {
            mut problems,
            routes,
            ..
        } = inspection;

        if self.recipe.purpose == BuildPurpose::Preview && self.project.draft.is_some() {
            problems.extend(self.unsettled_conflicts().await?);
        }

        if !self
            .judge(round, Stage::Static, &check, Ok(problems))
            .await?
            && round.manner != Manner::Anyway
        {
            return Ok(None);
        }

        let step = format!("build-{}", round.number);
        log.start_step(&step, "Build", None, Some(&check));
        log.push(Body::progress("Building the app").in_step(&step));
        let mut output = |text: &str| {
            log.push(
                Body::Log {
                    text: text.to_owned(),
                }
                .in_step(&step),
            )
        };

        let (types, built) = toolchain
            .check_types_and_build(self.target(), &self.draft, &unparsed, &mut output)
            .await;
        let began = round.since;
        self.judge(round, Stage::Types, &check, types).await?;
        log.end_step(&check, State::Succeeded);
        round.since = began;
        let mut site = match built {
            Ok(Ok(site)) => site,
            failed => {
                self.judge(
                    round,
                    Stage::Build,
                    &step,
                    failed.map(|built| built.err().unwrap_or_default()),
                )
                .await?;
                return Ok(None);
            }
        };

        self.judge(round, Stage::Build, &step, Ok(Vec::new()))
            .await?;
        log.end_step(&step, State::Succeeded);
        let id = BuildId::generate();
        let news = BuildNews {
            build_id: id.clone(),
            draft: true,
            version: None,
            preview_url: None,
            manifest_url: None,
        };

        if self.recipe.purpose == BuildPurpose::Preview {
            log.commit_events(vec![Body::Build(news).in_step(&step)], Vec::new())
                .await?;
        }

        let thumbnail = self.visit(round, &mut site, &routes, &step).await?;
        Ok(Some(Built {
            id,
            site,
            thumbnail,
            step,
        }))
    }

    /// What is left once rules have done what they can.
    async fn inspect(&mut self, round: &Round, step: &str) -> Result<Inspection, Halt> {
        let mut pass = 0;
        loop {
            pass += 1;
            let mending = round.manner == Manner::Mending && pass <= MENDING_PASSES;
            let mut found = self
                .agent
                .toolchain
                .inspect(self.target(), &self.draft, |path| {
                    mending && !self.is_locked(path)
                })
                .await?;

            let before = self.draft.clone();
            for (path, text) in std::mem::take(&mut found.mended) {
                self.write(&path, text.into(), step).await?;
            }

            if mending && !self.is_locked(&ProjectPath::known(PACKAGE_JSON)) {
                self.declare_packages(
                    &mut found,
                    &format!("install-{}.0{pass}", round.number),
                    step,
                )
                .await?;
            }

            for repaired in found
                .problems
                .extract_if(.., |problem| problem.repair.is_some())
            {
                self.log.push(
                    Body::Problem(Problem {
                        stage: Some(Stage::Static),
                        ..repaired
                    })
                    .in_step(step),
                );
            }

            if self.draft == before {
                // Another package may have brought it along. If not, the build fails.
                let cause = "Add it to the dependencies in package.json.";
                found.problems.extend(
                    found
                        .undeclared
                        .iter()
                        .map(|package| package.problem(Severity::Warning).because(cause)),
                );

                return Ok(found);
            }
        }
    }

    /// A package that the registry lacks is an error. No other is put in its place.
    async fn declare_packages(
        &mut self,
        found: &mut Inspection,
        install: &str,
        step: &str,
    ) -> Result<(), Halt> {
        let before = self.draft.clone();
        let mut added = Vec::new();

        for package in std::mem::take(&mut found.undeclared) {
            let mut draft = self.draft.clone();
            let refusal = match self
                .agent
                .toolchain
                .add_packages(
                    self.template,
                    &mut draft,
                    std::slice::from_ref(&package.name),
                )
                .await
            {
                Err(BuildError::Project(why)) => Some(why),
                problems => problems?
                    .into_iter()
                    .find(Problem::is_error)
                    .map(|problem| problem.message),
            };

            match refusal {
                Some(why) => found
                    .problems
                    .push(package.problem(Severity::Error).because(sentence(&why))),
                None => {
                    self.draft = draft;
                    added.push(package);
                }
            }
        }

        if added.is_empty() {
            return Ok(());
        }

        match self.install(install, Some(step), None).await {
            Err(BuildError::Project(why)) => {
                self.draft = before;
                found.problems.extend(
                    added
                        .iter()
                        .map(|package| package.problem(Severity::Error).because(sentence(&why))),
                );
            }
            installed => {
                installed?;
                self.log.push(
                    Body::file(PACKAGE_JSON, crate::protocol::log::FileState::Written)
                        .in_step(step),
                );
                found.problems.extend(
                    added
                        .iter()
                        .map(|package| package.problem(Severity::Info).repaired("It was added.")),
                );
            }
        }

        Ok(())
    }

    /// The browser check. Gives the thumbnail.
    async fn visit(
        &mut self,
        round: &mut Round,
        site: &mut Site,
        routes: &[String],
        after: &str,
    ) -> Result<Option<Digest>, Halt> {
        let log = self.log;
        let toolchain = &self.agent.toolchain;
        let step = format!("browser-{}", round.number);

        if let Some(why) = toolchain.lacks_browser() {
            let severity = if self.agent.config.checks.browser {
                Severity::Warning
            } else {
                Severity::Info
            };

            let message = sentence(&format!("the browser check was skipped: {why}"));
            let skipped = vec![Problem::new(severity, "browser_skipped", message)];
            return self
                .judge(round, Stage::Browser, after, Ok(skipped))
                .await
                .map(|_| None);
        }

        log.start_step(&step, "Browser check", None, Some(after));
        log.push(Body::progress("Trying the app in a browser").in_step(&step));
        let sight = Sight::Routes {
            routes,
            source: &self.draft,
        };
        let mut toured = toolchain.tour(self.target(), site, sight).await;

        // No app is failed on the word of a quick build.
        if site.quick
            && toured
                .as_ref()
                .is_ok_and(|tour| tour.problems.iter().any(Problem::is_error))
            && let Ok(Ok(full)) = toolchain
                .build(self.target().cold(), &self.draft, &mut |_| {})
                .await
        {
            *site = full;
            toured = toolchain.tour(self.target(), site, sight).await;
        }

        let (found, picture) = match toured {
            Ok(tour) => {
                round.visited = true;
                (Ok(tour.problems), tour.picture)
            }
            // No pass is needed here, so a broken browser need not stop the run.
            Err(BuildError::Sandbox(error)) if round.manner == Manner::Anyway => {
                let message = sentence(&format!("the browser check could not run: {error}"));
                (
                    Ok(vec![Problem::new(Severity::Error, "check_failed", message)]),
                    None,
                )
            }
            Err(BuildError::Sandbox(error @ SandboxError::BrokenBrowser(_))) => {
                return Err(Halt::fail("browser_unavailable", error));
            }
            Err(error) => (Err(error), None),
        };

        self.judge(round, Stage::Browser, &step, found).await?;
        let mut thumbnail = None;

        if let Some(picture) = picture {
            let saving = format!("thumbnail-{}", round.number);
            log.start_step(&saving, "Thumbnail", Some(&step), None);
            thumbnail = Some(self.agent.files.put(picture).await?);
            log.end_step(&saving, State::Succeeded);
        }

        log.end_step(
            &step,
            if round.visited {
                State::Succeeded
            } else {
                State::Cancelled
            },
        );
        Ok(thumbnail)
    }

    /// Shows what a stage found, and fails its step if any of it blocks. A fault of the machine halts the run: no model could mend it.
    async fn judge(
        &mut self,
        round: &mut Round,
        stage: Stage,
        step: &str,
        found: Result<Vec<Problem>, BuildError>,
    ) -> Result<bool, Halt> {
        let mut problems = match found {
            Err(BuildError::Project(why)) => {
                let code = match stage {
                    Stage::Install => "install_failed",
                    Stage::Build => "build_error",
                    _ => "check_failed",
                };
                vec![Problem::new(Severity::Error, code, sentence(&why))]
            }
            other => other?,
        };

        problems
            .iter_mut()
            .for_each(|problem| problem.stage = Some(stage));

        // What the preview was allowed to have, a site is not.
        if self.recipe.purpose == BuildPurpose::Preview {
            self.excuse_existing(stage, &mut problems).await;
        }

        for problem in self.quoted(problems.clone()).await? {
            self.log.push(Body::Problem(problem).in_step(step));
        }

        let passed = !problems.iter().any(Problem::is_error);
        if stage != Stage::Browser || round.visited {
            metrics::stage_ended(
                stage,
                passed,
                std::mem::replace(&mut round.since, Instant::now()).elapsed(),
            );
        }

        if !passed {
            self.log.end_step(step, State::Failed);
        }

        round.problems.extend(problems);
        Ok(passed)
    }

    /// The gravest, each with its lines of the draft.
    pub(super) async fn quoted(&self, problems: Vec<Problem>) -> Result<Vec<Problem>, Halt> {
        let mut problems = toolchain::capped(problems);
        for problem in &mut problems {
            if let (Some(path), Some(line)) = (&problem.path, problem.line) {
                let source = self.agent.files.read_screened(&self.draft, path).await?;
                problem.snippet = source.and_then(|source| toolchain::snippet(&source, line));
            }
        }

        Ok(problems)
    }
}
