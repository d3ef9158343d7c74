//! Carries out one action, logs it for viewers, and stores its outcome for the model.

use super::{CallInfo, ToolResult};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::tools::Action;
use crate::agent::turn::{Record, turn_step};
use crate::limits;
use crate::protocol::log::{EventBody, State, ToolUse};
use crate::protocol::projects::ProjectPath;
use crate::protocol::text::{excerpt, single_line, to_sentence};

/// Carries out call number `index` of reply number `turn`.
pub async fn execute(
    conversation: &mut Conversation<'_>,
    turn: usize,
    index: usize,
    action: &Action,
) -> Result<(), RunError> {
    let context = conversation.context;
    let step = turn_step(turn);
    if index == 0 {
        conversation.draft.enforce_locks(&step).await?;
    }

    let mut event = running_event(action, format!("{turn}.{}", index + 1));
    if action.definition().is_some_and(|tool| tool.logs_start) {
        context.log_progress(&step, &event.detail);
        context
            .log
            .push(EventBody::Tool(event.clone()).in_step(&step));
    }

    let call = CallInfo {
        step: &step,
        id: &event.id,
    };
    let result = match action.run_tool(conversation, call).await {
        Some(result) => result?,
        None => result_without_tool(conversation, action),
    };
    if let Some(Ok(path)) = action.edited_path().map(ProjectPath::new) {
        conversation.draft.discard_streamed(&path, &step);
    }

    let mut outcome = result.outcome;
    for problem in result.problems {
        outcome.notes.push(problem.to_string());
        context.log_problem(&step, problem);
    }

    if *action != Action::Done {
        event.state = State::from_success(!outcome.failed());
        event.exit_code = result.exit_code;
        if outcome.failed() || action.definition().is_some_and(|tool| tool.logs_output) {
            event.output = Some(excerpt(
                &outcome.text_with_notes(),
                limits::TOOL_OUTPUT_CHARS,
            ));
        }
        context.log.push(EventBody::Tool(event).in_step(&step));
    }

    conversation
        .store(Record::Outcome(outcome), result.settlement)
        .await
}

/// Returns the event that shows `action` as running, under the call's `id`.
pub fn running_event(action: &Action, id: String) -> ToolUse {
    ToolUse {
        command: None,
        id,
        name: action.event_name().to_owned(),
        detail: single_line(&action.summary(), limits::TOOL_DETAIL_CHARS),
        state: State::Running,
        output: None,
        exit_code: None,
    }
}

/// Returns the result of an action that calls no tool: a broken call, or `<done/>`.
fn result_without_tool(conversation: &Conversation<'_>, action: &Action) -> ToolResult {
    let path = action.edited_path();
    let looped = conversation
        .exchanges()
        .last()
        .is_some_and(|last| last.reply.looped);

    match action {
        Action::Cut { .. } if looped => {
            let message = "this repeated one block without end, so it was stopped and discarded";
            ToolResult::refused("repetition", path, message)
        }
        Action::Cut { .. } => {
            let message = "the output limit cut this off, so it was discarded";
            ToolResult::refused("cut_off", path, message)
        }
        Action::Malformed { why, .. } => ToolResult::refused("malformed_action", path, why),
        Action::Unknown { why } => ToolResult::unanswered(to_sentence(why)),
        _ => ToolResult::answered("Noted."),
    }
}
