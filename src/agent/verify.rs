//! What comes of the checks. A pass makes the version and moves the preview in the commit that ends the run.

use super::checks::{Built, Checked, Manner};
use super::turn::{self, Piece};
use super::{Halt, Work, turn_step};
use crate::files::Tree;
use crate::protocol::log::{Body, BuildNews, Status, StatusChange};
use crate::protocol::runs::{Problem, Report, Severity, Stage};
use crate::protocol::text::to_json;
use crate::store::{Effect, NewBuild};

impl Work<'_> {
    /// True if the run has ended. Otherwise the report is stored, for the model.
    pub(super) async fn verify(&mut self, turn: usize) -> Result<bool, Halt> {
        self.honour_locks(&turn_step(turn)).await?;
        self.adopt_attachments(&turn_step(turn)).await?;
        let Checked { report, built } = self
            .check(turn, Some(turn_step(turn)), Manner::Mending)
            .await?;
        let text = report.text();
        let usable = built.filter(|_| report.passed);

        match usable {
            Some(built) if !report.problems.iter().any(Problem::wants_repair) => {
                self.preview_draft(built, report).await.map(|()| true)
            }
            usable => {
                self.store(
                    Piece::Report {
                        text,
                        usable: usable.is_some(),
                    },
                    None,
                )
                .await?;
                if let Some(built) = usable {
                    self.usable = Some((built, report));
                }

                Ok(false)
            }
        }
    }

    /// A run that had a draft which built and loaded does not fail over its type errors, nor over what came of mending them.
    pub(super) async fn fall_back(&mut self, failure: StatusChange) -> Result<(), Halt> {
        let exchanges = turn::exchanges(&self.turns);
        let Some(last) = exchanges.iter().rposition(|exchange| exchange.usable) else {
            return Err(Halt::Fail(failure));
        };

        let draft = Tree::clone(&*self.agent.files.tree(exchanges[last].after).await?);
        let step = turn_step(exchanges.len());
        let undone = std::mem::replace(&mut self.draft, draft) != self.draft;
        let (built, report) = match self.usable.take() {
            Some((built, report)) => {
                self.log.push(Body::Report(report.clone()));
                (built, report)
            }
            None => match self
                .check(last + 1, Some(turn_step(last + 1)), Manner::AsIs)
                .await?
            {
                Checked {
                    report,
                    built: Some(built),
                } if report.passed => (built, report),
                _ => return Err(Halt::Fail(failure)),
            },
        };

        let note = Problem::new(
            Severity::Warning,
            "shown_with_warnings",
            "Type errors remain, but the app builds, so it is shown.",
        );
        self.log.push(
            Body::Problem(if undone {
                note.repaired("The attempt to mend them failed, and was undone.")
            } else {
                note
            })
            .in_step(&step),
        );
        self.preview_draft(built, report).await
    }

    /// Between a model's turns an unfinished app is no fault, but a file that does not parse is.
    pub(super) async fn glance(&mut self) -> Result<(), Halt> {
        let exchanges = turn::exchanges(&self.turns);
        let Some(last) = exchanges.last().filter(|last| {
            last.before != last.after && last.report.is_none() && last.hint.is_none()
        }) else {
            return Ok(());
        };

        let before = self.agent.files.tree(last.before).await?;
        let step = turn_step(exchanges.len());
        let mut problems = self
            .agent
            .toolchain
            .inspect(self.target(), &self.draft, |_| false)
            .await?
            .problems;
        problems.retain(|problem| {
            problem.code == "syntax_error"
                && problem
                    .path
                    .as_ref()
                    .is_some_and(|path| before.get(path) != self.draft.get(path))
        });

        if problems.is_empty() {
            return Ok(());
        }

        let mut texts = Vec::new();
        for problem in self.quoted(problems).await? {
            let problem = Problem {
                severity: Severity::Warning,
                stage: Some(Stage::Static),
                ..problem
            };
            texts.push(problem.in_full());
            self.log.push(Body::Problem(problem).in_step(&step));
        }

        self.store(
            Piece::Hint {
                text: texts.join("\n\n"),
            },
            None,
        )
        .await
    }

    pub(super) async fn preview_draft(&self, built: Built, report: Report) -> Result<(), Halt> {
        // The project has one active run, so its head cannot have moved; the key on versions would refuse it if it had.
        let number = self.project.version.unwrap_or(0) + 1;
        let tree = self.agent.files.save(&self.draft).await?;

        // Rules may have changed the draft since its last turn, and a run's changes are read from its turns.
        let turn = Effect::StoreTurn {
            body: to_json(&Piece::Published).into_bytes(),
            draft: tree.clone(),
        };

        self.move_preview(
            built,
            report,
            number,
            vec![
                turn,
                Effect::AddVersion {
                    number,
                    tree,
                    kept: None,
                },
            ],
        )
        .await
    }

    /// Moves the preview and ends the run, in one commit with `effects`.
    pub(super) async fn move_preview(
        &self,
        built: Built,
        report: Report,
        version: i64,
        mut effects: Vec<Effect>,
    ) -> Result<(), Halt> {
        let id = built.id.clone();
        let step = built.step.clone();
        let news = BuildNews {
            build_id: id.clone(),
            draft: false,
            version: Some(version),
            preview_url: Some(
                self.agent
                    .config
                    .app_url(&self.agent.preview_name(&self.project)),
            ),
            manifest_url: Some(format!(
                "{}/api/v1/builds/{id}/manifest",
                self.agent.config.public_origin()
            )),
        };

        let events = vec![
            Body::Build(news).in_step(&step),
            Body::progress("The preview is ready").into(),
        ];
        effects.push(self.keep_build(built, report, version).await?);
        effects.push(Effect::End(StatusChange::because(
            Status::Succeeded,
            "built",
        )));

        Ok(self.log.commit_events(events, effects).await?)
    }

    pub(super) async fn keep_build(
        &self,
        built: Built,
        report: Report,
        version: i64,
    ) -> Result<Effect, Halt> {
        Ok(Effect::AddBuild(NewBuild {
            id: built.id,
            version,
            purpose: self.recipe.purpose,
            base: self.recipe.base.clone(),
            output: self.agent.files.save(&built.site.files).await?,
            report: report.problems,
            thumbnail: built.thumbnail,
        }))
    }
}
