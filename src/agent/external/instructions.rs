//! Composes the prompt for an outside agent.

use std::fmt::Write;

use crate::agent::conversation::Conversation;
use crate::agent::prompt::{history, instructions, skills};
use crate::agent::{RunError, attached};
use crate::protocol::projects::ProjectPath;
use crate::protocol::text::clip;

const ROLE: &str = include_str!("../../../prompts/outside.md");
const LATE_TYPES: &str = "A data client and its types are brought up to date only when you have \
                          finished. Until then, `tsc` may not know what you added.\n\n";
const HISTORY_BYTES: usize = 12_000;
const ATTACHED_BYTES: usize = 40_000;

/// Returns the prompt. Each start is a new conversation for the agent, so it is told everything.
pub async fn compose(conversation: &Conversation<'_>) -> Result<String, RunError> {
    let stack = instructions::stack(conversation.draft.template);
    let data_skill = skills::data_skill(conversation, usize::MAX).await?;
    let mut text = format!("{ROLE}\n{stack}\n{data_skill}");
    if !data_skill.is_empty() && conversation.draft.template.has_packages() {
        text.push_str(LATE_TYPES);
    }

    let locked = &conversation.draft.project.locked;
    if !locked.is_empty() {
        let paths: Vec<_> = locked.iter().map(ProjectPath::as_str).collect();
        let paths = paths.join(", ");
        let _ = writeln!(
            text,
            "These are locked, and a change to them is not kept: {paths}\n"
        );
    }

    let history = history::describe(&conversation.history, HISTORY_BYTES, HISTORY_BYTES);
    let advice = "You cannot open them. The user can import a table's rows in the Data tab.";
    let files = attached::section(conversation, advice, ATTACHED_BYTES);
    let _ = writeln!(
        text,
        "{history}{files}# The request\n\n{}",
        conversation.request()
    );
    for image in &conversation.context.run.input.images {
        let _ = writeln!(
            text,
            "\nThe user attached an image, which you cannot see. To show it in the app, use {} as \
             its URL.",
            image.path
        );
    }

    let exchanges = conversation.exchanges();
    if let Some(last) = exchanges.last() {
        let last_words = clip(&last.reply.prose, 1500);
        let _ = writeln!(
            text,
            "\n# Your work so far\n\nThe files are as you left them. You said \
             last:\n\n{last_words}\n"
        );

        if let Some(report) = exchanges.iter().rev().find_map(|exchange| exchange.report) {
            let _ = write!(text, "The app fails its checks. Fix this:\n\n{report}");
        } else {
            text.push_str("You were interrupted. Go on from there.");
        }
    }

    Ok(text)
}
