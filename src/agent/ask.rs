//! Gets the next reply, from a model through the meter or from a recording, and stores it.

use std::time::Duration;

use super::action::Action;
use super::listen::Listener;
use super::turn::{self, Call, Piece};
use super::{Halt, Work, recording, turn_step};
use crate::limits;
use crate::llm::LlmError;
use crate::meter::{Model, ModelError, Purpose};
use crate::protocol::{Body, Digest, Problem, Recording, Severity, State, sentence};

const LONGEST_WAIT: u64 = 30;

pub enum Replies {
    Model(Box<Model>),
    Recording(Recording),
}

impl Work<'_> {
    pub(super) async fn model(&self, id: &str) -> Result<Replies, Halt> {
        match self.agent.models.get(id).await {
            Ok(model) => Ok(Replies::Model(Box::new(model))),
            Err(ModelError::Store(error)) => Err(error.into()),
            Err(error @ (ModelError::KeyUnset(_) | ModelError::KeyUnreadable)) => Err(Halt::fail("model_key", error)),
            Err(error) => Err(Halt::fail("model_error", error)),
        }
    }

    pub(super) async fn recording(&self, digest: &Digest) -> Result<Replies, Halt> {
        let recording = Recording::parse(&self.agent.files.get(digest).await?);
        recording.map(Replies::Recording).map_err(|error| Halt::fail("bad_recording", error))
    }

    pub(super) async fn ask(&mut self, source: &Replies, turn: usize, purpose: Purpose) -> Result<(), Halt> {
        match source {
            Replies::Model(model) => self.ask_model(model, turn, purpose).await,
            Replies::Recording(recording) => self.replay(recording, turn).await,
        }
    }

    async fn ask_model(&mut self, model: &Model, turn: usize, purpose: Purpose) -> Result<(), Halt> {
        let request = self.prompt(model.settings()).await?;
        let step = turn_step(turn);
        let mut attempt = 1;
        loop {
            self.start_turn(turn, if purpose == Purpose::Repair { "Mending the app" } else { "Thinking" });
            let mut call = model.hold(self.log, &step, purpose, &request).await?;
            let mut listener = Listener::new(self.log, &step);
            let result = call.run(&request, |delta| listener.hear(delta)).await;
            let settlement = call.settle();
            let error = match result {
                Ok(reply) => {
                    let reply = self.finish_reply(listener, reply);
                    return self.store(Piece::Reply(reply), Some(settlement)).await;
                }
                Err(error) => error,
            };
            listener.discard();
            let again = error.is_passing() && attempt < limits::MODEL_ATTEMPTS;
            if again {
                let problem = Problem::new(Severity::Warning, error.code(), sentence(&error.to_string()));
                self.log.push(Body::Problem(problem.repaired("It is being asked again.")).in_step(&step));
            }
            self.log.end_step(&step, State::Failed);
            self.log.commit(vec![settlement]).await?;
            if !again {
                return Err(Halt::fail(error.code(), error));
            }
            let asked = if let LlmError::Busy { retry_after, .. } = error { retry_after } else { None };
            tokio::time::sleep(asked.map_or(Duration::from_millis(500) * attempt * attempt, |wait| {
                Duration::from_secs(wait.min(LONGEST_WAIT))
            }))
            .await;
            attempt += 1;
        }
    }

    async fn replay(&mut self, recording: &Recording, turn: usize) -> Result<(), Halt> {
        let note = recording.header.note.as_deref().filter(|_| turn == 1).unwrap_or_default();
        self.start_turn(turn, format!("Replaying a recording; no model is called. {note}").trim_end());
        let step = turn_step(turn);
        let mut listener = Listener::new(self.log, &step);
        // Past its end, a recording has nothing more to ask for, and the loop ends as it does for any such reply.
        let recorded = recording.replies.get(turn - 1).cloned().unwrap_or_default();
        let reply = recording::play(recorded, |delta| listener.hear(delta)).await;
        let mut reply = self.finish_reply(listener, reply);
        if turn == 1 && self.project.version.is_none() {
            let starting = recording.header.files.iter().map(|(path, content)| match content {
                Some(content) => Action::Write { path: path.to_string(), content: content.clone() },
                None => Action::Delete { path: path.to_string() },
            });
            reply.calls.splice(..0, starting.map(|action| Call { id: None, action }));
        }
        self.store(Piece::Reply(reply), None).await
    }

    fn start_turn(&self, turn: usize, progress: &str) {
        let (step, earlier) = (turn_step(turn), (turn > 1).then(|| turn_step(turn - 1)));
        self.log.start_step(&step, &format!("Turn {turn}"), None, earlier.as_deref());
        self.log.push(Body::progress(progress).in_step(&step));
    }

    fn finish_reply(&mut self, listener: Listener<'_>, reply: crate::llm::Reply) -> turn::Reply {
        let untouched =
            self.project.version.is_none() && self.turns.last().is_some_and(|turn| turn.draft == self.project.tree);
        let (reply, shown) = listener.finish(reply, untouched);
        self.shown = shown;
        reply
    }
}
