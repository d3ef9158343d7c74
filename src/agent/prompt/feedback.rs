//! What the model is told of its own turns: each one's results, or a summary of those that are compacted.

use crate::agent::action::Action;
use crate::agent::turn::{Call, Exchange, Outcome, Verdict};
use crate::agent::{Halt, Work};
use crate::llm::{Block, Image};
use crate::protocol::text::{clip, title};

const CUT: &str = "Your reply was cut off by the output limit. Finished files were saved; an unfinished one was discarded. \
    Go on from there with shorter files, and do not repeat what was saved.";
const LOOPED: &str = "Your reply repeated one block without end, and was stopped. Finished files were saved; an unfinished one was discarded. \
    Go on from there, and write that file again, short, with each rule or item once.";

impl Work<'_> {
    /// For the last of `done`. Native results come first, as providers demand.
    pub(super) async fn feedback(
        &self,
        done: &[Exchange<'_>],
        sees: bool,
    ) -> Result<Vec<Block>, Halt> {
        let Some(last) = done.last() else {
            return Ok(Vec::new());
        };

        let mut blocks = Vec::new();
        let mut texts = Vec::new();

        for (call, outcome) in last.results() {
            match &call.id {
                Some(id) => blocks.push(Block::ToolResult {
                    id: id.clone(),
                    text: outcome.in_full(),
                    failed: outcome.failed(),
                }),
                None if is_routine(outcome) && last.report.is_some() => {}
                None => texts.push(labelled(call, outcome)),
            }
        }

        blocks.extend(
            texts
                .into_iter()
                .chain(self.notices(done))
                .map(|text| Block::Text { text }),
        );

        blocks.extend(self.screenshots(last, sees).await?);
        Ok(blocks)
    }

    /// What was done, and in full what the last turn has not been told yet.
    pub(super) async fn summary(
        &self,
        done: &[Exchange<'_>],
        mut room: usize,
        sees: bool,
    ) -> Result<Vec<Block>, Halt> {
        let Some(last) = done.last() else {
            return Ok(Vec::new());
        };

        let mut pictures = self.screenshots(last, sees).await?;
        pictures.retain(|picture| {
            room.checked_sub(picture.size() * 2)
                .map(|_| room -= picture.size())
                .is_some()
        });

        let deeds = done.iter().flat_map(|exchange| {
            let said = (!exchange.reply.prose.is_empty())
                .then(|| format!("- You said: {}", title(&exchange.reply.prose, 300)));
            let calls = exchange.results().map(|(call, outcome)| {
                format!(
                    "- {}{}",
                    title(&call.action.describe().1, 120),
                    if outcome.failed() { " (failed)" } else { "" }
                )
            });

            said.into_iter().chain(calls)
        });

        let mut deeds: Vec<_> = deeds.collect();
        let mut left = room / 5;
        let kept = deeds
            .iter()
            .rev()
            .take_while(|deed| {
                left.checked_sub(deed.len() + 1)
                    .map(|rest| left = rest)
                    .is_some()
            })
            .count();
        let older = deeds.len() - kept;
        deeds.splice(
            ..older,
            (older > 0).then(|| format!("[{older} earlier steps are left out.]")),
        );

        let standing = done
            .iter()
            .rev()
            .find_map(|exchange| exchange.report)
            .filter(|_| last.report.is_none());
        let mut news: Vec<_> = last
            .results()
            .filter(|(_, outcome)| !is_routine(outcome))
            .map(|(call, outcome)| labelled(call, outcome))
            .collect();
        news.extend(
            standing
                .map(|report| format!("The last checks had found:\n\n{report}"))
                .into_iter()
                .chain(self.notices(done)),
        );

        let text = format!(
            "# Your work on it so far\n\n{}\n\nThe files above are as you left them. Go on from here; if nothing is left to do, say so in a sentence.\n\n{}",
            deeds.join("\n"),
            share(news, room * 3 / 4).join("\n\n")
        );
        Ok([Block::Text { text }].into_iter().chain(pictures).collect())
    }

    fn notices(&self, done: &[Exchange<'_>]) -> Vec<String> {
        let Some(last) = done.last() else {
            return Vec::new();
        };

        let mut texts: Vec<_> = last
            .was_cut()
            .then_some(if last.reply.looped { LOOPED } else { CUT })
            .into_iter()
            .chain(last.reminder)
            .map(str::to_owned)
            .collect();
        texts.extend(
            last.hint
                .map(|hint| format!("What you wrote has a syntax error:\n\n{hint}")),
        );

        if let Some(report) = last.report {
            let lead = if last.usable {
                include_str!("../../../prompts/repair-types.md")
            } else {
                include_str!("../../../prompts/repair.md")
            };

            let is_last = done
                .iter()
                .filter(|exchange| exchange.report.is_some())
                .count()
                >= self.agent.config.checks.repairs as usize;
            texts.push(format!(
                "{lead}{}\n{report}",
                if is_last {
                    include_str!("../../../prompts/repair-last.md")
                } else {
                    ""
                }
            ));
        }

        texts
    }

    async fn screenshots(&self, exchange: &Exchange<'_>, sees: bool) -> Result<Vec<Block>, Halt> {
        let mut blocks = Vec::new();
        for outcome in exchange
            .outcomes
            .iter()
            .filter(|_| sees)
            .copied()
            .collect::<Vec<_>>()
        {
            if let Some(digest) = &outcome.image {
                blocks.push(Block::Image(Image::new(
                    "image/jpeg",
                    &self.agent.files.get(digest).await?,
                    1280,
                    800,
                )));
            }
        }

        Ok(blocks)
    }
}

fn is_routine(outcome: &Outcome) -> bool {
    outcome.verdict == Verdict::Accepted && outcome.notes.is_empty()
}

fn labelled(call: &Call, outcome: &Outcome) -> String {
    match call.action {
        Action::Cut { path: None }
        | Action::Malformed { path: None, .. }
        | Action::Unknown { .. } => outcome.in_full(),
        _ => format!(
            "[{}]\n{}",
            title(&call.action.describe().1, 200),
            outcome.in_full()
        ),
    }
}

/// Short texts stay whole, and the long ones share what is left.
pub(super) fn share(texts: Vec<String>, mut room: usize) -> Vec<String> {
    let mut texts: Vec<_> = texts.into_iter().enumerate().collect();
    texts.sort_by_key(|(_, text)| text.len());
    let count = texts.len();

    for (served, (_, text)) in texts.iter_mut().enumerate() {
        *text = clip(text, room / (count - served));
        room = room.saturating_sub(text.len());
    }

    texts.sort();
    texts.into_iter().map(|(_, text)| text).collect()
}
