//! Runs that no worker has: they live by their heartbeats, and end by their own report.

use std::time::Duration;

use super::{Queue, commit};
use crate::protocol::ids::{Epoch, RunId};
use crate::protocol::log::{Body, StatusChange, Tokens};
use crate::protocol::runs::{Ending, Problem, Severity};
use crate::store::{Commit, CommitError, Effect, Fence, Refusal};

impl Queue {
    /// None once the run has ended.
    pub async fn hear(&self, run: &RunId) -> Result<Option<Epoch>, CommitError> {
        match self
            .events
            .commit(commit(run, Fence::Open, Effect::Hear))
            .await
        {
            Err(CommitError::Refused(Refusal::Fenced)) => Ok(None),
            heard => heard.map(|heard| Some(heard.epoch)),
        }
    }

    pub async fn end_mirror(&self, run: &RunId, ending: &Ending) -> Result<(), CommitError> {
        let omitted = (ending.omitted_events > 0).then(|| {
            (
                "events_omitted",
                format!(
                    "{} events could not be delivered, and are left out.",
                    ending.omitted_events
                ),
            )
        });

        let unmetered = self
            .store
            .run(run)
            .await?
            .and_then(|run| run.input.budget.and(run.summary.unmetered()));
        let unmetered = unmetered.map(|Tokens { input, output, .. }| {
            ("unmetered_usage", format!("The agent reports {input} tokens in and {output} out that the meter never saw, and that its budget did not hold."))
        });
        let notes = omitted
            .into_iter()
            .chain(unmetered)
            .map(|(code, note)| Body::Problem(Problem::new(Severity::Warning, code, note)).into());

        self.end(Commit {
            events: notes.collect(),
            ..commit(run, Fence::Open, Effect::End(ending.judge()))
        })
        .await
    }

    /// Ends the mirrors that have been silent for `patience`. Never returns.
    pub async fn keep_abandoning(&self, patience: Duration, heartbeat: Duration) {
        loop {
            // After a start or an outage, those that are alive get the time to say so.
            tokio::time::sleep(heartbeat * 3).await;
            if self.contact.steady_for(heartbeat * 3)
                && let Err(error) = self.abandon(patience).await
            {
                tracing::warn!(%error, "could not end abandoned mirrors");
            }
        }
    }

    async fn abandon(&self, patience: Duration) -> Result<(), CommitError> {
        for run in self.store.silent_mirrors(patience).await? {
            let error = format!(
                "Nothing was heard of it for {}. If its spool is left, `appkiln mirror --flush` delivers the rest.",
                indicatif::HumanDuration(patience)
            );
            self.end(commit(
                &run,
                Fence::Open,
                Effect::End(StatusChange::failed("abandoned", error)),
            ))
            .await?;
        }
        Ok(())
    }
}
