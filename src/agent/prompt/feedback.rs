//! Tells the model what came of its replies: each one's results, or a summary of the compacted
//! ones.

use super::Composer;
use crate::agent::RunError;
use crate::agent::text::{clip_fairly, count_fitting};
use crate::agent::tools::{Action, screenshot};
use crate::agent::turn::{self, Call, Exchange, Outcome, Verdict};
use crate::llm::{Block, Image};
use crate::protocol::models::FinishReason;
use crate::protocol::runs::Report;
use crate::protocol::text::single_line;

const REPLY_WAS_CUT: &str = "Your reply was cut off by the output limit. Finished files were \
                             saved; an unfinished one was discarded. Go on from there with \
                             shorter files, and do not repeat what was saved.";
const REPLY_LOOPED: &str = "Your reply repeated one block without end, and was stopped. Finished \
                            files were saved; an unfinished one was discarded. Go on from there, \
                            and write that file again, short, with each rule or item once.";
const BAD_CALL: &str = "Your last tool call was too long or not valid, and was discarded. Any \
                        calls before it were carried out. Write that file again in smaller parts: \
                        split it into several short files, or write its start and add the rest \
                        with edits.";
const REPAIR: &str = include_str!("../../../prompts/repair.md");
const REPAIR_TYPES: &str = include_str!("../../../prompts/repair-types.md");
const REPAIR_DATA: &str = include_str!("../../../prompts/repair-data.md");
const LAST_REPAIR: &str = include_str!("../../../prompts/repair-last.md");

impl Composer<'_> {
    /// Returns the answer to the last of `exchanges`. Native results come first, as providers
    /// demand.
    pub(super) async fn feedback(
        &self,
        exchanges: &[Exchange<'_>],
    ) -> Result<Vec<Block>, RunError> {
        let Some(last) = exchanges.last() else {
            return Ok(Vec::new());
        };

        let mut blocks = Vec::new();
        let mut texts = Vec::new();
        for (call, outcome) in last.results() {
            match &call.id {
                Some(id) => blocks.push(Block::ToolResult {
                    id: id.clone(),
                    text: outcome.text_with_notes(),
                    failed: outcome.failed(),
                }),
                None if is_routine(outcome) && last.report.is_some() => {}
                None => texts.push(labelled_result(call, outcome)),
            }
        }
        texts.extend(self.follow_ups(exchanges));

        for text in texts {
            blocks.push(Block::Text { text });
        }
        blocks.extend(self.screenshots(last).await?);

        Ok(blocks)
    }

    /// Returns a list of what `exchanges` did, and in full what the model has not been told yet
    /// about the last of them.
    pub(super) async fn summary(
        &self,
        exchanges: &[Exchange<'_>],
        mut room: usize,
    ) -> Result<Vec<Block>, RunError> {
        let Some(last) = exchanges.last() else {
            return Ok(Vec::new());
        };

        let mut screenshots = Vec::new();
        for screenshot in self.screenshots(last).await? {
            if screenshot.size() * 2 <= room {
                room -= screenshot.size();
                screenshots.push(screenshot);
            }
        }

        let mut updates = Vec::new();
        for (call, outcome) in last.results() {
            if !is_routine(outcome) {
                updates.push(labelled_result(call, outcome));
            }
        }
        if last.report.is_none()
            && let Some(report) = exchanges.iter().rev().find_map(|exchange| exchange.report)
        {
            updates.push(format!("The last checks had found:\n\n{report}"));
        }
        updates.extend(self.follow_ups(exchanges));

        let steps = list_steps(exchanges, room / 5);
        let updates = clip_fairly(updates, room * 3 / 4).join("\n\n");
        let text = format!(
            "# Your work on it so far\n\n{steps}\n\nThe files above are as you left them. Go on \
             from here; if nothing is left to do, say so in a sentence.\n\n{updates}"
        );

        let mut blocks = vec![Block::Text { text }];
        blocks.extend(screenshots);
        Ok(blocks)
    }

    /// Returns what the model must act on after the last of `exchanges`, beside its calls' results.
    fn follow_ups(&self, exchanges: &[Exchange<'_>]) -> Vec<String> {
        let mut texts = Vec::new();
        let Some(last) = exchanges.last() else {
            return texts;
        };

        if last.was_cut() {
            let text = if last.reply.looped {
                REPLY_LOOPED
            } else if last.reply.finish == FinishReason::BadCall {
                BAD_CALL
            } else {
                REPLY_WAS_CUT
            };
            texts.push(text.to_owned());
        }
        if let Some(reminder) = last.reminder {
            texts.push(reminder.to_owned());
        }
        if let Some(hint) = last.hint {
            texts.push(format!("What you wrote has a syntax error:\n\n{hint}"));
        }
        if let Some(report) = last.report {
            let max_repairs = self.conversation.context.config.checks.repairs as usize;
            let is_last_attempt = turn::count_reports(exchanges) >= max_repairs;
            let instructions = if !last.usable {
                REPAIR
            } else if Report::text_has(report, "type_error") {
                REPAIR_TYPES
            } else {
                REPAIR_DATA
            };
            let warning = if is_last_attempt { LAST_REPAIR } else { "" };
            texts.push(format!("{instructions}{warning}\n{report}"));
        }

        texts
    }

    /// Returns the screenshots that an exchange took, if the model is sent images.
    async fn screenshots(&self, exchange: &Exchange<'_>) -> Result<Vec<Block>, RunError> {
        let mut blocks = Vec::new();
        if !self.sees_images {
            return Ok(blocks);
        }

        for outcome in &exchange.outcomes {
            if let Some(digest) = &outcome.image {
                let bytes = self.conversation.context.files.get(digest).await?;
                let image = Image::new("image/jpeg", &bytes, screenshot::WIDTH, screenshot::HEIGHT);
                blocks.push(Block::Image(image));
            }
        }

        Ok(blocks)
    }
}

/// Lists what the model said and did, a line each. The oldest lines are left out to fit in `room`.
fn list_steps(exchanges: &[Exchange<'_>], room: usize) -> String {
    let mut lines = Vec::new();
    for exchange in exchanges {
        if !exchange.reply.prose.is_empty() {
            lines.push(format!(
                "- You said: {}",
                single_line(&exchange.reply.prose, 300)
            ));
        }
        for (call, outcome) in exchange.results() {
            let mark = if outcome.failed() { " (failed)" } else { "" };
            lines.push(format!(
                "- {}{mark}",
                single_line(&call.action.summary(), 120)
            ));
        }
    }

    let kept = count_fitting(lines.iter().rev().map(|line| line.len() + 1), room);
    let omitted = lines.len() - kept;
    if omitted > 0 {
        lines.splice(
            ..omitted,
            [format!("[{omitted} earlier steps are left out.]")],
        );
    }

    lines.join("\n")
}

/// Returns whether an outcome says only that an edit was made as asked.
fn is_routine(outcome: &Outcome) -> bool {
    outcome.verdict == Verdict::Accepted && outcome.notes.is_empty()
}

/// Returns a call's result as text, under a label that says which call it was, if that is known.
fn labelled_result(call: &Call, outcome: &Outcome) -> String {
    let text = outcome.text_with_notes();

    match call.action {
        Action::Cut { path: None }
        | Action::Malformed { path: None, .. }
        | Action::Unknown { .. } => text,
        _ => format!("[{}]\n{text}", single_line(&call.action.summary(), 200)),
    }
}
