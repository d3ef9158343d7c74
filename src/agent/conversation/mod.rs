//! The state of one run's conversation: its turns, its draft, and the pipeline that checks it.

mod budget;
mod files;
pub mod history;
mod stored_data;
mod verify;

use self::history::History;
use super::turn::{self, Exchange, Record, Turn, turn_step};
use super::{Agent, RunError};
use crate::limits;
use crate::pipeline::{CheckedBuild, Draft, Pipeline, RunContext, Target};
use crate::store::{Effect, ProjectRow};

pub use self::verify::Verification;

/// A run of a model, a recording or an outside agent, for as long as one worker has it.
pub struct Conversation<'a> {
    pub agent: &'a Agent,
    pub context: RunContext<'a>,
    pub draft: Draft<'a>,
    pub pipeline: Pipeline<'a>,
    /// What has been stored so far, starting with the user's message.
    pub turns: Vec<Turn>,
    /// The project's earlier requests. It is empty until [`Self::load_history`] is called.
    pub history: History,
    /// Whether the model that was asked last is sent images.
    pub sees_images: bool,
    /// How much of one tool's result the model that was asked last can take.
    pub max_result_chars: usize,
    /// The build of the latest draft that had only warnings.
    usable_build: Option<CheckedBuild>,
}

impl<'a> Conversation<'a> {
    /// Starts the run's conversation, or resumes it from its stored turns.
    pub async fn open(
        agent: &'a Agent,
        context: RunContext<'a>,
        project: ProjectRow,
    ) -> Result<Self, RunError> {
        let (draft, checkpoints) = Draft::open(context, project).await?;

        Ok(Self {
            agent,
            context,
            pipeline: Pipeline::new(&draft, Target::Preview),
            draft,
            turns: turn::decode(checkpoints)?,
            history: History::default(),
            sees_images: true,
            max_result_chars: limits::RESULT_CHARS,
            usable_build: None,
        })
    }

    /// Loads the project's earlier requests into `history`.
    pub async fn load_history(&mut self) -> Result<(), RunError> {
        self.history = History::load(self.context, &self.draft.project).await?;
        Ok(())
    }

    /// Stores a turn. The record, the draft, the events that led to them and `settlement`, which
    /// pays for a model call, are one commit.
    pub async fn store(
        &mut self,
        record: Record,
        settlement: Option<Effect>,
    ) -> Result<(), RunError> {
        let stored = self
            .draft
            .checkpoint(&record, Vec::from_iter(settlement))
            .await?;
        self.turns.push(Turn {
            record,
            draft: stored.draft,
        });
        Ok(())
    }

    /// Returns the replies so far, each with what came of it.
    pub fn exchanges(&self) -> Vec<Exchange<'_>> {
        turn::exchanges(&self.turns)
    }

    /// Returns the user's message.
    pub fn request(&self) -> &'a str {
        &self.context.run.input.content
    }

    /// Returns whether the project has no version yet.
    pub fn is_new_project(&self) -> bool {
        self.draft.project.version.is_none()
    }

    /// Starts the step of reply number `turn`, or its next attempt, and returns the step's id.
    pub fn start_turn_step(&self, turn: usize, name: &str) -> String {
        let step = turn_step(turn);
        let previous = if turn > 1 {
            Some(turn_step(turn - 1))
        } else {
            None
        };

        self.context
            .log
            .start_step(&step, name, None, previous.as_deref());
        step
    }
}
