//! Runs an outside agent once, and stores what it did as a turn.

use tokio::sync::mpsc;

use super::routes::{self, PublishedBatch};
use super::{instructions, launch};
use crate::agent::conversation::Conversation;
use crate::agent::error::{CHANGES_ARE_KEPT, RunError};
use crate::agent::turn::{Record, Reply};
use crate::config::OutsideAgent;
use crate::events::Writer;
use crate::limits;
use crate::meter::{CallPurpose, MeterGrant};
use crate::mirror::AgentOutputDecoder;
use crate::protocol::log::{Event, EventBody, RunScope, State, Status, StatusChange};
use crate::protocol::models::FinishReason;
use crate::protocol::runs::Ending;
use crate::protocol::text::tail;
use crate::store::CommitError;
use crate::toolchain::{AgentSession, BuildError, SandboxChanges};

/// How much is kept of what the agent says, for the next turn and the next run.
const KEPT_OUTPUT_BYTES: usize = 4000;

/// The exit code that a shell reports for a process that was killed.
const KILLED_EXIT_CODE: i32 = 137;

/// An outside agent that builds a run.
pub struct Builder<'a> {
    pub id: &'a str,
    pub settings: &'a OutsideAgent,
    /// The name of the model that it is told to use.
    pub model: &'a str,
}

/// What one start of the agent left behind.
struct Finished {
    changes: SandboxChanges,
    status: StatusChange,
    output: OutputTail,
}

/// The end of what the agent wrote in its turn's own step.
#[derive(Default)]
struct OutputTail {
    prose: String,
    log: String,
}

impl Builder<'_> {
    /// Runs the agent on the draft, takes its changes, and stores its last words as reply `turn`.
    pub async fn run_turn(
        &self,
        conversation: &mut Conversation<'_>,
        turn: usize,
        purpose: CallPurpose,
    ) -> Result<(), RunError> {
        conversation.fail_if_budget_declined()?;

        let context = conversation.context;
        let step = conversation.start_turn_step(turn, self.id);
        context.log_progress(&step, "Preparing the sandbox");

        let before_install = conversation.draft.tree.clone();
        let install_step = format!("install-{turn}.0");
        match conversation
            .draft
            .install_if_needed(&install_step, &step)
            .await
        {
            Ok(()) | Err(BuildError::Project(_)) => {}
            Err(error) => return Err(error.into()),
        }

        let on_wait = || context.log_progress(&step, "Waiting for a free sandbox");
        let _slot = context.toolchain.agent_slot(on_wait).await;
        let activity = if purpose == CallPurpose::Repair {
            "fixing the app"
        } else {
            "working"
        };
        context.log_progress(&step, &format!("{} is {activity}", self.id));

        let channel = (&context.run.id).into();
        let pass = MeterGrant::new(channel, Some(context.log.epoch())).in_step(&step, purpose);
        let Finished {
            changes,
            status,
            output,
        } = self.run_in_sandbox(conversation, &step, &pass).await?;

        // The install wrote a lock file, which alone does not count as a change by the agent.
        if changes.written.is_empty() && changes.deleted.is_empty() {
            conversation.draft.tree = before_install;
        }
        conversation.draft.enforce_locks(&step).await?;
        for problem in conversation.apply_changes(changes, &step).await? {
            context.log_problem(&step, problem);
        }

        let succeeded = status.status == Status::Succeeded;
        context.log.end_step(&step, State::from_success(succeeded));
        conversation
            .store(Record::Reply(output.to_reply(succeeded)), None)
            .await?;

        if succeeded {
            return Ok(());
        }
        if let Some(shortfall) = pass.shortfall() {
            return Err(RunError::OutOfMoney(shortfall));
        }

        let details = format!(
            "{}\n{}",
            status.error.unwrap_or_default(),
            tail(&output.log, 800)
        );
        let message = format!(
            "the builder {} failed. {CHANGES_ARE_KEPT}\n{}",
            self.id,
            details.trim()
        );
        Err(RunError::failed("builder_failed", message))
    }

    /// Starts the agent's process, and logs its output and its events until it exits.
    async fn run_in_sandbox(
        &self,
        conversation: &Conversation<'_>,
        step: &str,
        pass: &MeterGrant,
    ) -> Result<Finished, RunError> {
        let context = conversation.context;
        let agent = conversation.agent;

        let holder = MeterGrant::sandbox_holder(context.log.epoch());
        let signed = agent.signer.mint(
            &pass.channel,
            RunScope::Llm,
            limits::RELAY_TOKEN_TTL,
            Some(&holder),
        );
        let prompt = instructions::compose(conversation).await?;
        let (batch_sender, batches) = mpsc::channel(4);
        let session = AgentSession {
            agent: self.settings,
            job: launch::job(self.settings, &context.run.id, &signed.token, self.model),
            files: launch::files(prompt),
            routes: routes::router(agent.gateway.clone(), pass.clone(), batch_sender),
        };

        let mut listener = AgentOutputDecoder::new(step);
        let mut output = OutputTail::default();
        let mut on_output =
            |pipe, text: &str| output.log_events(context.log, step, listener.decode(pipe, text));
        let target = conversation.pipeline.toolchain_target();
        let tree = &conversation.draft.tree;
        let result = tokio::select! {
            result = context.toolchain.run_agent(target, tree, session, &mut on_output) => result,
            error = store_batches(context.log, batches) => return Err(error.into()),
        };
        let (events, ending) = listener.finish();
        output.log_events(context.log, step, events);

        let (exit, changes) = match result {
            Ok(finished) => finished,
            Err(BuildError::Project(reason)) => {
                let message = format!("the builder {} did not finish: {reason}", self.id);
                return Err(RunError::failed("builder_failed", message));
            }
            Err(error) => return Err(error.into()),
        };
        if exit.omitted > 0 {
            let note = format!("\n[{} bytes of output left out]\n", exit.omitted);
            context.log_output(step, &note);
        }

        let ending = Ending {
            exit_code: Some(exit.code.unwrap_or(KILLED_EXIT_CODE)),
            ..ending
        };
        Ok(Finished {
            changes,
            status: ending.final_status(),
            output,
        })
    }
}

impl OutputTail {
    /// Logs `events`, and keeps the text of those that belong to `step` itself.
    fn log_events(&mut self, log: &Writer, step: &str, events: Vec<Event>) {
        for event in events {
            if event.step.as_deref() == Some(step) {
                match &event.body {
                    EventBody::Text { text } => append_to_tail(&mut self.prose, text),
                    EventBody::Log { text } => append_to_tail(&mut self.log, text),
                    _ => {}
                }
            }
            log.push(event);
        }
    }

    /// Returns the turn's reply. An agent that failed is stored like a model that was cut off, so
    /// that a resumed run starts it again.
    fn to_reply(&self, succeeded: bool) -> Reply {
        Reply {
            blocks: Vec::new(),
            finish: if succeeded {
                FinishReason::Stop
            } else {
                FinishReason::Length
            },
            prose: self.prose.trim().to_owned(),
            calls: Vec::new(),
            model: None,
            prompt: None,
            looped: false,
            printed_call: false,
        }
    }
}

fn append_to_tail(kept: &mut String, text: &str) {
    kept.push_str(text);
    *kept = tail(kept, KEPT_OUTPUT_BYTES).to_owned();
}

/// Stores the batches of events that the agent publishes. Returns only if a commit fails.
async fn store_batches(log: &Writer, mut batches: mpsc::Receiver<PublishedBatch>) -> CommitError {
    while let Some(batch) = batches.recv().await {
        if let Err(error) = log.commit_raw(batch.events, Vec::new()).await {
            return error;
        }
        let _ = batch.on_stored.send(());
    }

    std::future::pending().await
}
