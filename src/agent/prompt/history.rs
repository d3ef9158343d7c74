//! The conversation before this run: the latest requests in some detail, and older ones a line each.
//!
//! It is given as a summary. Shown as replies with their files left out, it would teach the model to leave files out.

use super::feedback::share;
use crate::agent::{Halt, Work, turn};
use crate::protocol::log::Status;
use crate::protocol::runs::{Attachment, RunKind};
use crate::protocol::text::{clip, title};
use crate::store::{RunFilter, RunRow};

const RUNS: usize = 500;
const DETAILED: usize = 8;
/// Of the latest requests that built nothing, so many are still taken to be what the user wants.
const PENDING: usize = 3;

#[derive(Default)]
pub struct History {
    /// Newest first, back to the start of the conversation.
    earlier: Vec<Earlier>,
    /// The names of the runs that the user made by hand since.
    by_hand: Vec<String>,
}

struct Earlier {
    request: String,
    images: Vec<Attachment>,
    answer: String,
    /// What was done differently from how the model asked, and why the run failed.
    notes: String,
    /// It failed or was only answered, so this message may go on from it. It is given in full.
    pending: bool,
}

impl Work<'_> {
    pub(in crate::agent) async fn load_history(&self) -> Result<History, Halt> {
        let store = &self.agent.store;
        let mut history = History::default();

        if self.run.input.new_conversation {
            return Ok(history);
        }

        let filter = RunFilter {
            project: Some(&self.project.id),
            before: Some(self.run.id.as_str()),
            ..RunFilter::default()
        };
        let latest = store.runs(None, &filter, DETAILED).await?;
        history.by_hand = latest
            .into_iter()
            .take_while(|run| run.kind == RunKind::Edit)
            .map(|run| run.name)
            .collect();
        let mut runs = store
            .runs(
                None,
                &RunFilter {
                    kind: Some(RunKind::Agent),
                    ..filter
                },
                RUNS,
            )
            .await?;
        runs.extend(
            store
                .runs(
                    None,
                    &RunFilter {
                        kind: Some(RunKind::Builder),
                        ..filter
                    },
                    RUNS,
                )
                .await?,
        );

        runs.sort_by(|one, other| other.id.cmp(&one.id));
        for run in runs.into_iter().take(RUNS) {
            let age = history.earlier.len();
            let first = run.input.new_conversation;
            let pending = age < PENDING
                && run.summary.reason.as_deref() != Some("built")
                && history.earlier.iter().all(|later| later.pending);
            history.earlier.push(self.recall(run, age, pending).await?);

            if first {
                break;
            }
        }

        Ok(history)
    }

    async fn recall(&self, run: RunRow, age: usize, pending: bool) -> Result<Earlier, Halt> {
        let turns = if age < DETAILED {
            turn::load(&self.agent.store, &run.id).await?
        } else {
            Vec::new()
        };
        let exchanges = turn::exchanges(&turns);
        let answer = exchanges
            .iter()
            .map(|exchange| exchange.reply.prose.as_str())
            .rfind(|prose| !prose.is_empty())
            .unwrap_or_default();
        let outcomes = exchanges
            .iter()
            .flat_map(|exchange| &exchange.outcomes)
            .filter(|_| age == 0);
        let mut notes: Vec<_> = outcomes.flat_map(|outcome| outcome.notes.clone()).collect();

        if run.summary.status != Status::Succeeded {
            notes.insert(
                0,
                match run.summary.error {
                    _ if age > 0 => {
                        "It did not finish, and its changes may not be in the files.".to_owned()
                    }
                    _ if self.project.draft.is_none() => {
                        "It did not finish, and none of its changes are in the files.".to_owned()
                    }
                    error => format!(
                        "It did not finish. {}",
                        error.as_deref().unwrap_or("The user stopped it.")
                    ),
                },
            );
        }

        let (request, answer) = if pending {
            (run.input.content, answer.to_owned())
        } else {
            (clip(&run.input.content, 2000), clip(answer, 1500))
        };

        Ok(Earlier {
            request,
            images: run.input.images,
            answer,
            notes: notes.join("\n"),
            pending,
        })
    }
}

impl History {
    /// What users wrote in the conversation's earlier messages.
    pub fn requests(&self) -> impl Iterator<Item = &str> {
        self.earlier.iter().map(|earlier| earlier.request.as_str())
    }

    pub fn images(&self) -> impl Iterator<Item = &Attachment> {
        self.earlier.iter().flat_map(|earlier| &earlier.images)
    }

    pub fn pending_images(&self) -> &[Attachment] {
        self.earlier
            .iter()
            .find(|earlier| earlier.pending && !earlier.images.is_empty())
            .map_or(&[], |earlier| &earlier.images)
    }

    /// Pending requests may take `spare` beside `room`.
    pub fn describe(&self, room: usize, spare: usize) -> String {
        let (pending, settled) = self.earlier.split_at(
            self.earlier
                .iter()
                .take_while(|earlier| earlier.pending)
                .count(),
        );

        let mut entries = share(
            pending
                .iter()
                .map(|earlier| earlier.in_detail(usize::MAX))
                .collect(),
            room / 2 + spare,
        );

        let mut left = room.saturating_sub(
            entries
                .iter()
                .map(String::len)
                .sum::<usize>()
                .saturating_sub(spare),
        );
        if let Some((first, later)) = settled.split_last() {
            // The first request says what the app is for, so it is never left out.
            let first = first.in_detail(if later.is_empty() { left } else { left / 4 });
            left = left.saturating_sub(first.len());

            for (age, earlier) in later.iter().enumerate() {
                let entry = if age < DETAILED && left > room / 3 {
                    earlier.in_detail(room / 3)
                } else {
                    format!("User: {}", title(&earlier.request, 100))
                };
                let Some(rest) = left.checked_sub(entry.len() + 2) else {
                    entries.push(format!("[{} requests are left out.]", later.len() - age));
                    break;
                };

                left = rest;
                entries.push(entry);
            }

            entries.push(first);
        }

        entries.reverse();
        entries.extend((!self.by_hand.is_empty()).then(|| {
            format!(
                "Since then, by the user's own hand: {}",
                clip(&self.by_hand.join("; "), 300)
            )
        }));

        if entries.is_empty() {
            String::new()
        } else {
            format!("# Earlier requests\n\n{}\n\n", entries.join("\n\n"))
        }
    }
}

impl Earlier {
    fn in_detail(&self, room: usize) -> String {
        let images: Vec<_> = self
            .images
            .iter()
            .map(|image| image.path.as_str())
            .collect();
        let parts = [
            ("User", &self.request),
            ("Attached", &images.join(", ")),
            ("You", &self.answer),
            ("Notes", &self.notes),
        ];
        let parts = parts
            .into_iter()
            .filter(|(_, said)| !said.is_empty())
            .map(|(label, said)| format!("{label}: {said}"));

        share(parts.collect(), room).join("\n")
    }
}
