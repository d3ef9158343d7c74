//! The conversation before this run: the latest requests in some detail, and older ones a line each.
//!
//! It is given as a summary. Shown as replies with their files left out, it would teach the model to leave files out.

use std::fmt::Write;

use crate::agent::{Halt, Work, turn};
use crate::protocol::{Attachment, Status, clip, title};
use crate::store::RunFilter;

const RUNS: usize = 500;
const DETAILED: usize = 8;

pub struct Earlier {
    request: String,
    pub images: Vec<Attachment>,
    answer: String,
    /// What was done differently from how the model asked.
    notes: String,
    failure: Option<String>,
}

impl Work<'_> {
    /// Newest first, back to the start of the conversation.
    pub(in crate::agent) async fn load_history(&self) -> Result<Vec<Earlier>, Halt> {
        let (store, mut history) = (&self.agent.store, Vec::new());
        if self.run.input.new_conversation {
            return Ok(history);
        }
        let filter =
            RunFilter { project: Some(&self.project.id), before: Some(self.run.id.as_str()), ..RunFilter::default() };
        for run in store.runs(&self.run.user, &filter, RUNS).await? {
            let turns = if history.len() < DETAILED { turn::load(store, &run.id).await? } else { Vec::new() };
            let exchanges = turn::exchanges(&turns);
            let answer = exchanges.iter().map(|exchange| &exchange.reply.prose).rfind(|prose| !prose.is_empty());
            let notes: Vec<_> = exchanges
                .iter()
                .flat_map(|exchange| &exchange.outcomes)
                .flat_map(|outcome| outcome.notes.clone())
                .collect();
            let dropped = history.is_empty() && run.kind != "edit" && self.project.draft.is_none();
            let failure = (run.summary.status != Status::Succeeded).then(|| match run.summary.error {
                _ if dropped => "None of its changes are in the files.".to_owned(),
                error => error.unwrap_or_else(|| "The user stopped it.".to_owned()),
            });
            history.push(Earlier {
                request: clip(&run.input.content, 2000),
                images: run.input.images,
                answer: answer.cloned().unwrap_or_default(),
                notes: if history.is_empty() { notes.join("\n") } else { String::new() },
                failure,
            });
            if run.input.new_conversation {
                break;
            }
        }
        Ok(history)
    }
}

pub fn describe(history: &[Earlier], room: usize) -> String {
    let Some((first, later)) = history.split_last() else { return String::new() };
    // The first request says what the app is for, so it is never left out.
    let first = first.in_detail(if later.is_empty() { room } else { room / 4 });
    let (mut entries, mut left) = (Vec::new(), room.saturating_sub(first.len()));
    for (age, earlier) in later.iter().enumerate() {
        let entry = if age < DETAILED && left > room / 3 {
            earlier.in_detail(room / 3)
        } else {
            format!("User: {}\n", title(&earlier.request, 100))
        };
        let Some(rest) = left.checked_sub(entry.len() + 1) else {
            entries.push(format!("[{} requests are left out.]\n", later.len() - age));
            break;
        };
        left = rest;
        entries.push(entry);
    }
    entries.push(first);
    entries.reverse();
    format!("# Earlier requests\n\n{}\n", entries.join("\n"))
}

impl Earlier {
    fn in_detail(&self, room: usize) -> String {
        let part = (room / 5).max(100);
        let mut text = format!("User: {}\n", clip(&self.request, part * 2));
        self.images.iter().for_each(|image| _ = writeln!(text, "Attached: {}", image.path));
        for (label, said) in [
            ("You: ", title(&self.answer, 800)),
            ("Notes on your changes:\n", self.notes.clone()),
            ("It did not finish. ", self.failure.clone().unwrap_or_default()),
        ] {
            text.extend((!said.is_empty()).then(|| format!("{label}{}\n", clip(&said, part))));
        }
        text
    }
}
