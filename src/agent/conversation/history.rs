//! Loads the requests that came before this run in the project's conversation.

use crate::agent::turn;
use crate::pipeline::RunContext;
use crate::protocol::log::Status;
use crate::protocol::runs::{AttachedFile, Attachment, RunKind};
use crate::protocol::text::clip;
use crate::store::{ProjectRow, RunFilter, RunRow, StoreError};

/// The most requests that are loaded.
const MAX_REQUESTS: usize = 500;

/// How many of the latest requests are loaded with their answers.
pub const DETAILED_REQUESTS: usize = 8;

/// How many of the latest requests that built nothing are taken to be what the user still wants.
const MAX_PENDING_REQUESTS: usize = 3;

/// The conversation before this run.
#[derive(Default)]
pub struct History {
    /// Newest first, back to the start of the conversation.
    pub earlier: Vec<EarlierRequest>,
    /// The names of the jobs, such as saves, that the user has run since the last request.
    pub manual_runs: Vec<String>,
}

/// An earlier message, and what came of it.
pub struct EarlierRequest {
    pub request: String,
    pub images: Vec<Attachment>,
    pub files: Vec<AttachedFile>,
    /// The model's last words.
    pub answer: String,
    /// Why the run failed, and what was done differently from how the model asked.
    pub notes: String,
    /// Whether it failed or was only answered, so that the new message may continue it. If so, its
    /// texts are not shortened.
    pub is_pending: bool,
}

impl History {
    /// Loads the requests that came before the run, back to the last that began a conversation.
    pub async fn load(context: RunContext<'_>, project: &ProjectRow) -> Result<Self, StoreError> {
        let store = context.store;
        let mut history = Self::default();
        if context.run.input.new_conversation {
            return Ok(history);
        }

        let filter = |kind| RunFilter {
            project: Some(&project.id),
            before: Some(context.run.id.as_str()),
            kind,
            ..RunFilter::default()
        };
        for run in store.runs(None, &filter(None), DETAILED_REQUESTS).await? {
            if run.kind != RunKind::Edit {
                break;
            }
            history.manual_runs.push(run.name);
        }

        let mut runs = Vec::new();
        for kind in [RunKind::Agent, RunKind::Builder] {
            runs.extend(store.runs(None, &filter(Some(kind)), MAX_REQUESTS).await?);
        }
        runs.sort_by(|a, b| b.id.cmp(&a.id));
        runs.truncate(MAX_REQUESTS);

        for run in runs {
            let began_conversation = run.input.new_conversation;
            history.add(context, project, run).await?;
            if began_conversation {
                break;
            }
        }

        Ok(history)
    }

    /// Returns the text of the earlier messages.
    pub fn requests(&self) -> impl Iterator<Item = &str> {
        self.earlier.iter().map(|earlier| earlier.request.as_str())
    }

    /// Returns the images that were attached to the earlier messages.
    pub fn images(&self) -> impl Iterator<Item = &Attachment> {
        self.earlier.iter().flat_map(|earlier| &earlier.images)
    }

    /// Returns the images of the latest pending request that has any.
    pub fn pending_images(&self) -> &[Attachment] {
        for earlier in &self.earlier {
            if earlier.is_pending && !earlier.images.is_empty() {
                return &earlier.images;
            }
        }

        &[]
    }

    /// Returns the files of the latest pending request that has any.
    pub fn pending_files(&self) -> &[AttachedFile] {
        let mut requests = self.earlier.iter();
        let latest = requests.find(|earlier| earlier.is_pending && !earlier.files.is_empty());
        latest.map_or(&[], |earlier| &earlier.files)
    }

    /// Adds a run that is older than those added so far.
    async fn add(
        &mut self,
        context: RunContext<'_>,
        project: &ProjectRow,
        run: RunRow,
    ) -> Result<(), StoreError> {
        let age = self.earlier.len();
        let is_latest = age == 0;
        let is_pending = age < MAX_PENDING_REQUESTS
            && run.summary.reason.as_deref() != Some("built")
            && self.earlier.iter().all(|later| later.is_pending);

        let turns = if age < DETAILED_REQUESTS {
            turn::load(context.store, &run.id).await?
        } else {
            Vec::new()
        };

        let mut notes = Vec::new();
        if run.summary.status != Status::Succeeded {
            notes.push(describe_failure(&run, project, is_latest));
        }

        let mut answer = String::new();
        for exchange in turn::exchanges(&turns) {
            if !exchange.reply.prose.is_empty() {
                answer.clone_from(&exchange.reply.prose);
            }
            if is_latest {
                notes.extend(
                    exchange
                        .outcomes
                        .iter()
                        .flat_map(|outcome| outcome.notes.clone()),
                );
            }
        }

        let mut request = run.input.content;
        if !is_pending {
            request = clip(&request, 2000);
            answer = clip(&answer, 1500);
        }

        self.earlier.push(EarlierRequest {
            request,
            images: run.input.images,
            files: run.input.files,
            answer,
            notes: notes.join("\n"),
            is_pending,
        });
        Ok(())
    }
}

/// Tells the model that an earlier run did not succeed, and what became of its changes.
fn describe_failure(run: &RunRow, project: &ProjectRow, is_latest: bool) -> String {
    if !is_latest {
        return "It did not finish, and its changes may not be in the files.".to_owned();
    }
    if project.draft.is_none() {
        return "It did not finish, and none of its changes are in the files.".to_owned();
    }

    let error = run
        .summary
        .error
        .as_deref()
        .unwrap_or("The user stopped it.");
    format!("It did not finish. {error}")
}
