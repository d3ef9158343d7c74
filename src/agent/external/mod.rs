//! Lets an outside agent, such as Claude Code, build a run in our sandbox.
//!
//! Each start of the agent is one turn, and the files that it leaves pass the same checks as a
//! model's.

mod instructions;
mod launch;
mod routes;
mod session;

use self::session::Builder;
use super::attached;
use super::conversation::{Conversation, Verification};
use super::error::{CHANGES_ARE_KEPT, RunError};
use super::plan;
use super::turn::{self, Exchange};
use crate::protocol::log::{Status, StatusChange};
use crate::store::Effect;

/// Starts the builder `id` as often as it takes to pass the checks, within the limit on repairs.
///
/// `model` is the name of the model that it is told to use.
pub async fn converse(
    conversation: &mut Conversation<'_>,
    id: &str,
    model: &str,
) -> Result<(), RunError> {
    let context = conversation.context;
    let Some(settings) = context.config.builders.get(id) else {
        let message = format!("this worker's settings have no builder `{id}`");
        return Err(RunError::failed("builder_failed", message));
    };
    let builder = Builder {
        id,
        settings,
        model,
    };
    conversation.load_history().await?;
    conversation.record_stored_data().await?;
    attached::read_before_first_turn(conversation).await?;

    loop {
        let exchanges = conversation.exchanges();
        let turn = exchanges.len();
        let is_out_of_repairs =
            turn::count_reports(&exchanges) > context.config.checks.repairs as usize;

        match exchanges.last() {
            Some(Exchange {
                report: Some(report),
                ..
            }) if is_out_of_repairs => {
                return Err(not_fixed("checks_failed", id, report));
            }
            // The agent has finished, and its files have not been checked yet.
            Some(last) if last.report.is_none() && !last.was_cut() => {
                if let Some(earlier) = exchanges
                    .iter()
                    .find(|earlier| earlier.failed_checks_on(last.after))
                {
                    return Err(not_fixed(
                        "no_progress",
                        id,
                        earlier.report.unwrap_or_default(),
                    ));
                }
                if *last.after == conversation.draft.project.tree {
                    let end =
                        Effect::End(StatusChange::with_reason(Status::Succeeded, "no_changes"));
                    return Ok(context.log.commit(vec![end]).await?);
                }
                if conversation.verify(turn).await? == Verification::Previewed {
                    return Ok(());
                }
            }
            _ => {
                let purpose = plan::purpose_of_next_reply(&exchanges);
                builder.run_turn(conversation, turn + 1, purpose).await?;
            }
        }
    }
}

fn not_fixed(reason: &str, builder_id: &str, report: &str) -> RunError {
    let message = format!(
        "the app fails its checks, and {builder_id} did not fix it. {CHANGES_ARE_KEPT}\n{report}"
    );
    RunError::failed(reason, message)
}
