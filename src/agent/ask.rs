//! Gets the next reply, from a model through the meter or from a recording, and stores it.

use std::time::{Duration, Instant};

use super::action::Action;
use super::listen::Listener;
use super::recover::{self, Situation};
use super::retry::{Course, Tries};
use super::turn::{self, Call, Piece};
use super::{Agent, Halt, Work, recording, turn_step};
use crate::llm::LlmError;
use crate::meter::{Model, ModelError, Purpose};
use crate::protocol::ids::{Digest, UserId, random_bytes};
use crate::protocol::log::{Body, State};
use crate::protocol::runs::{Problem, Recording, Severity};
use crate::protocol::text::sentence;
use crate::{config, limits};

/// Times that a prompt is halved for a provider that finds it too long.
const SQUEEZES: u32 = 3;

pub enum Replies {
    Model(Box<Line>),
    Recording(Recording),
}

/// A model, with what this run has learnt of it.
pub struct Line {
    pub model: Model,
    pub sees: bool,
    pub squeezes: u32,
    /// The run's own model, while the fallback stands in for it.
    replaced: Option<Model>,
    /// The fallback has had its turn.
    fell_back: bool,
}

impl Line {
    pub fn to(model: Model) -> Self {
        Self {
            sees: model.settings().vision != Some(false),
            squeezes: 0,
            model,
            replaced: None,
            fell_back: false,
        }
    }
}

impl Agent {
    /// Opens a run's model. No other stands in for one that was removed, since the prompt was not meant for it.
    pub(super) async fn model(&self, user: &UserId, id: &str) -> Result<Model, Halt> {
        match self.models.get(user, id).await {
            Ok(model) => Ok(model),
            Err(ModelError::Store(error)) => Err(error.into()),
            Err(ModelError::Key(error)) => {
                self.models.record_key_failure(user, id, &error).await;
                Err(Halt::fail("model_key", error))
            }
            Err(ModelError::None | ModelError::Unknown { .. }) => Err(Halt::fail(
                "model_error",
                format!(
                    "the model `{id}` has been removed. Choose another model, and send the message again"
                ),
            )),
            Err(error) => Err(Halt::fail("model_error", error)),
        }
    }

    pub(super) async fn recording(&self, digest: &Digest) -> Result<Recording, Halt> {
        Recording::parse(&self.files.get(digest).await?)
            .map_err(|error| Halt::fail("bad_recording", error))
    }
}

impl Work<'_> {
    pub(super) async fn ask(
        &mut self,
        source: &mut Replies,
        turn: usize,
        purpose: Purpose,
    ) -> Result<(), Halt> {
        match source {
            Replies::Model(line) => self.ask_model(line, turn, purpose).await,
            Replies::Recording(recording) => self.replay(recording, turn).await,
        }
    }

    async fn ask_model(
        &mut self,
        line: &mut Line,
        turn: usize,
        purpose: Purpose,
    ) -> Result<(), Halt> {
        self.heed_declined_budget()?;
        self.glance().await?;
        let step = turn_step(turn);
        let mut tries = Tries::default();
        let mut failing_since = None;

        loop {
            self.reopen_model(line).await?;
            self.start_turn(
                turn,
                if purpose == Purpose::Repair {
                    "Mending the app"
                } else {
                    "Thinking"
                },
            );

            let mut request = self.prompt(line, &step).await?;
            let mut call = line
                .model
                .hold(self.log, &step, purpose, &mut request)
                .await?;
            let mut listener = Listener::new(
                self.log,
                &step,
                self.ahead.clone(),
                &self.agent.config.limits,
            );
            let result = call.run(&request, |delta| listener.hear(delta)).await;
            let paid = call.has_output();
            let settlement = call.settle();
            let error = match result {
                Ok(reply) => {
                    let reply = turn::Reply {
                        model: Some(line.model.id.clone()),
                        ..self.finish_reply(listener, reply)
                    };
                    return self.store(Piece::Reply(reply), Some(settlement)).await;
                }
                Err(error) => error,
            };

            listener.discard();
            self.log.commit(vec![settlement]).await?;
            let failed_for = failing_since.get_or_insert_with(Instant::now).elapsed();
            let pause = match self.adapt(line, &error, &step) {
                true => Duration::ZERO,
                false => {
                    self.agent
                        .models
                        .record_failure(&self.run.user, &line.model, &error, &request)
                        .await;
                    self.recover(line, &mut tries, error, (paid, failed_for), turn)
                        .await?
                }
            };

            self.log.end_step(&step, State::Failed);
            // Runs that failed together should not all come back together.
            tokio::time::sleep(pause.mul_f32(1.0 + f32::from(random_bytes::<1>()[0]) / 2550.0))
                .await;
        }
    }

    /// Reads the model again before a call, so that a replaced key or a removed model is not used for the rest of the run.
    async fn reopen_model(&self, line: &mut Line) -> Result<(), Halt> {
        match self.agent.model(&self.run.user, &line.model.id).await {
            Ok(model) => line.model = model,
            // The run's writer waits out a database that is away, which this read must not cut short.
            Err(Halt::Lost(_)) => {}
            Err(halt) => return Err(halt),
        }
        Ok(())
    }

    /// True if the request can be changed into one that the provider may take.
    fn adapt(&self, line: &mut Line, error: &LlmError, step: &str) -> bool {
        let cure = match error {
            LlmError::Context(_) if line.squeezes < SQUEEZES => {
                line.squeezes += 1;
                "It is being asked again with a shorter prompt."
            }
            LlmError::Image(_) if line.sees => {
                line.sees = false;
                "It is being asked again without images."
            }
            _ => return false,
        };

        self.warn(error, cure, step);
        true
    }

    /// Gives the pause before the next attempt.
    async fn recover(
        &mut self,
        line: &mut Line,
        tries: &mut Tries,
        error: LlmError,
        (paid, failed_for): (bool, Duration),
        turn: usize,
    ) -> Result<Duration, Halt> {
        let config = &self.agent.config;
        let step = turn_step(turn);
        let fallback = match config
            .fallback_model
            .as_ref()
            .filter(|id| **id != line.model.id && !line.fell_back)
        {
            Some(id) => self
                .agent
                .models
                .get(&self.run.user, id)
                .await
                .inspect_err(|error| tracing::warn!(%error, "the fallback model cannot be used"))
                .ok(),
            None => None,
        };

        let mut patience = config::seconds(config.limits.outage_seconds);
        if turn == 1 && matches!(error, LlmError::Unreachable(_)) {
            patience = patience.min(limits::FIRST_CONTACT);
        }

        let left = patience.saturating_sub(failed_for);
        let other = line.replaced.is_some() || fallback.is_some();
        match (tries.after(&error, paid, other, left), fallback) {
            (Course::Again(pause), _) => {
                self.warn(&error, "It is being asked again.", &step);
                Ok(pause)
            }
            (Course::Wait(pause), _) => {
                let note = Problem::new(
                    Severity::Warning,
                    "model_outage",
                    "The model's provider is down or overloaded.",
                );
                self.note_once(
                    note.repaired(format!(
                        "The run waits for up to {} seconds, and goes on by itself.",
                        patience.as_secs()
                    )),
                    &step,
                );

                self.log.push(Body::progress(&format!(
                    "Waiting for the model's provider; trying again in {} s",
                    pause.as_secs()
                )));
                Ok(pause)
            }
            (Course::FallBack, Some(model)) => {
                self.warn(&error, "It is not asked again.", &step);
                let note = Problem::new(
                    Severity::Warning,
                    "fallback_model",
                    format!("The run goes on with the fallback model, {}.", model.id),
                );
                self.log.push(Body::Problem(note).in_step(&step));
                let own = std::mem::replace(line, Line::to(model)).model;
                (line.replaced, line.fell_back, *tries) = (Some(own), true, Tries::default());

                Ok(Duration::ZERO)
            }
            _ => {
                let Some(own) = line.replaced.take() else {
                    return Err(Halt::fail(error.code(), error));
                };

                self.warn(
                    &error,
                    &format!(
                        "That was the fallback model, {}. The run goes back to {}.",
                        line.model.id, own.id
                    ),
                    &step,
                );

                (*line, *tries) = (
                    Line {
                        fell_back: true,
                        ..Line::to(own)
                    },
                    Tries::default(),
                );
                Ok(Duration::ZERO)
            }
        }
    }

    fn warn(&self, error: &LlmError, cure: &str, step: &str) {
        let problem = Problem::new(
            Severity::Warning,
            error.code(),
            sentence(&error.to_string()),
        );
        self.log
            .push(Body::Problem(problem.repaired(cure)).in_step(step));
    }

    pub(super) fn note_once(&mut self, note: Problem, step: &str) {
        if self.noted.insert(note.message.clone()) {
            self.log.push(Body::Problem(note).in_step(step));
        }
    }

    async fn replay(&mut self, recording: &Recording, turn: usize) -> Result<(), Halt> {
        let note = recording
            .header
            .note
            .as_deref()
            .filter(|_| turn == 1)
            .unwrap_or_default();

        self.start_turn(
            turn,
            format!("Replaying a recording; no model is called. {note}").trim_end(),
        );
        let step = turn_step(turn);
        let mut listener = Listener::new(
            self.log,
            &step,
            self.ahead.clone(),
            &self.agent.config.limits,
        );

        // Past its end, a recording has nothing more to ask for, and the loop ends as it does for any such reply.
        let recorded = recording.replies.get(turn - 1).cloned().unwrap_or_default();
        let reply = recording::play(recorded, |delta| listener.show(delta)).await;
        let mut reply = self.finish_reply(listener, reply);

        if turn == 1 && self.project.version.is_none() {
            let starting = recording
                .header
                .files
                .iter()
                .map(|(path, content)| match content {
                    Some(content) => Action::Write {
                        path: path.to_string(),
                        content: content.clone(),
                    },
                    None => Action::Delete {
                        path: path.to_string(),
                    },
                });
            reply
                .calls
                .splice(..0, starting.map(|action| Call { id: None, action }));
        }

        self.store(Piece::Reply(reply), None).await
    }

    fn start_turn(&self, turn: usize, progress: &str) {
        let step = turn_step(turn);
        let earlier = (turn > 1).then(|| turn_step(turn - 1));
        self.log
            .start_step(&step, &format!("Turn {turn}"), None, earlier.as_deref());
        self.log.push(Body::progress(progress).in_step(&step));
    }

    fn finish_reply(&mut self, listener: Listener<'_>, reply: crate::llm::Reply) -> turn::Reply {
        let exchanges = turn::exchanges(&self.turns);
        let asked = exchanges
            .iter()
            .flat_map(|exchange| &exchange.reply.calls)
            .any(|call| recover::is_question(&call.action));
        let settled = exchanges
            .iter()
            .rev()
            .take_while(|exchange| exchange.report.is_none())
            .any(turn::Exchange::edited);
        let untouched = self.project.version.is_none()
            && self
                .turns
                .last()
                .is_some_and(|turn| turn.draft == self.project.tree);
        let (reply, shown) = listener.finish(
            reply,
            &Situation {
                new_project: untouched,
                draft: &self.draft,
                settled,
                asked,
            },
        );
        self.shown = shown;

        reply
    }
}
