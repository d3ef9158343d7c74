//! The built-in agent: ask the model, carry out its calls, check the draft, and end with a reason.

mod act;
mod action;
mod arguments;
mod ask;
mod edit;
mod listen;
mod manual;
mod patch;
mod plan;
mod prompt;
mod recording;
mod recover;
mod repair;
mod tags;
mod tools;
mod turn;
mod verify;

use std::sync::Arc;
use std::time::Duration;

use plan::Next;
pub use recording::{RecordError, example, record};
use turn::{Piece, Turn};

use crate::blob::BlobError;
use crate::build::{BuildError, Builder, Target, Template};
use crate::config::{self, Config};
use crate::events::Writer;
use crate::files::{Files, Tree};
use crate::meter::Models;
use crate::protocol::{Source, State, StatusChange, now_millis, to_json};
use crate::store::{CommitError, Effect, ProjectRow, RunRow, Store, StoreError};

pub struct Agent {
    pub config: Arc<Config>,
    pub store: Store,
    pub files: Files,
    pub models: Models,
    pub builder: Builder,
}

/// One worker's time with one run.
struct Work<'a> {
    agent: &'a Agent,
    run: &'a RunRow,
    log: &'a Writer,
    project: &'a ProjectRow,
    template: &'static Template,
    turns: Vec<Turn>,
    draft: Tree,
    shown: listen::Shown,
}

/// Why the loop cannot go on.
enum Halt {
    Fail(StatusChange),
    /// The run is no longer ours, or the store is away. Whoever claims it next resumes it.
    Lost(CommitError),
}

impl Agent {
    /// Takes a run from wherever its stored turns stand to its end. Dropping the future stops the model call and any process.
    pub async fn run(&self, run: &RunRow, log: &Writer) -> Result<(), CommitError> {
        let limit = self.config.limits.run_seconds.get();
        let spent =
            Duration::from_millis(run.summary.started_at.map_or(0, |start| (now_millis() - start).max(0) as u64));
        let time = limit.map_or(Duration::MAX, |limit| config::seconds(limit).saturating_sub(spent));
        let failure = match tokio::time::timeout(time, self.work(run, log)).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(Halt::Lost(error))) => return Err(error),
            Ok(Err(Halt::Fail(failure))) => failure,
            Err(_) => StatusChange::failed(
                "time_limit",
                format!(
                    "The run took more than {} seconds (limits.run_seconds). Send another message to go on.",
                    limit.unwrap_or_default()
                ),
            ),
        };
        log.commit(vec![Effect::End(failure)]).await
    }

    async fn work(&self, run: &RunRow, log: &Writer) -> Result<(), Halt> {
        let project = match &run.project {
            Some(id) => self.store.project(id).await?,
            None => None,
        };
        let project = project.ok_or_else(|| Halt::fail("project_gone", "The run's project does not exist."))?;
        let template = Template::named(&project.template).ok_or_else(|| {
            Halt::fail(
                "unknown_template",
                format!("This release has no template `{}`. Upgrade appkiln.", project.template),
            )
        })?;
        let turns = turn::load(&self.store, &run.id).await?;
        // A person edits what they see, which is the head.
        let kept = project.draft.as_ref().filter(|_| run.kind != "edit");
        let draft = turns.last().map(|turn| &turn.draft).or(kept).unwrap_or(&project.tree);
        let draft = Tree::clone(&*self.files.tree(draft).await?);
        Work { agent: self, run, log, project: &project, template, turns, draft, shown: Default::default() }
            .drive()
            .await
    }
}

impl<'a> Work<'a> {
    async fn drive(mut self) -> Result<(), Halt> {
        if self.turns.is_empty() {
            self.store(Piece::Message { content: self.run.input.content.clone() }, None).await?;
        }
        let source = match &self.run.input.source {
            Source::Model(id) => self.model(id).await?,
            Source::Recording(digest) => self.recording(digest).await?,
            Source::Edit { path, content } => return self.save_edit(path, content).await,
        };
        loop {
            let next = plan::next(&self.turns, &self.project.tree, self.project.version.is_some(), &self.agent.config);
            self.end_finished_turn();
            match next {
                Next::Ask { turn, purpose } => self.ask(&source, turn, purpose).await?,
                Next::Act { turn, index, action } => self.act(turn, index, &action).await?,
                Next::Check { turn } => {
                    if self.verify(turn).await? {
                        return Ok(());
                    }
                }
                Next::Remind(text) => self.store(Piece::Reminder { text }, None).await?,
                Next::End(change) => return Ok(self.log.commit(vec![Effect::End(change)]).await?),
            }
        }
    }

    /// The checkpoint: the piece, the draft and the events that led to them are one commit.
    async fn store(&mut self, piece: Piece, also: Option<Effect>) -> Result<(), Halt> {
        let draft = self.agent.files.save(&self.draft).await?;
        let effect = Effect::StoreTurn { body: to_json(&piece).into_bytes(), draft: draft.clone() };
        self.log.commit(also.into_iter().chain([effect]).collect()).await?;
        self.turns.push(Turn { piece, draft });
        Ok(())
    }

    /// A turn's step spans the reply and its calls.
    fn end_finished_turn(&self) {
        let exchanges = turn::exchanges(&self.turns);
        if let Some(last) = exchanges.last().filter(|last| last.outcomes.len() == last.reply.calls.len()) {
            self.log.end_step(&turn_step(exchanges.len()), State::ended(!last.was_cut()));
        }
    }

    fn target(&self) -> Target<'a> {
        Target { project: &self.project.id, template: self.template }
    }
}

fn turn_step(turn: usize) -> String {
    format!("turn-{turn}")
}

impl Halt {
    fn fail(reason: &str, error: impl ToString) -> Self {
        Self::Fail(StatusChange::failed(reason, crate::protocol::sentence(&error.to_string())))
    }
}

impl From<CommitError> for Halt {
    fn from(error: CommitError) -> Self {
        Self::Lost(error)
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Lost(error.into())
    }
}

impl From<BlobError> for Halt {
    fn from(error: BlobError) -> Self {
        Self::fail("storage_failed", error)
    }
}

impl From<BuildError> for Halt {
    fn from(error: BuildError) -> Self {
        let reason = match error {
            BuildError::Project(_) => "checks_failed",
            BuildError::Install(_) => "install_failed",
            BuildError::Sandbox(_) => "sandbox_unavailable",
            BuildError::Storage(_) => "storage_failed",
        };
        Self::fail(reason, error)
    }
}
