//! Mirrors, the runs that no worker has. They live by heartbeats, and end by their own report.

use std::time::Duration;

use indicatif::HumanDuration;

use super::{Queue, ignore_if_ended};
use crate::protocol::ids::{Epoch, RunId};
use crate::protocol::log::{EventBody, RawEvent, StatusChange};
use crate::protocol::runs::{Ending, Problem, Severity};
use crate::store::{Commit, CommitError, Effect, Fence, Refusal};

impl Queue {
    /// Records a mirror's heartbeat, and returns its channel's epoch, or `None` if the run has
    /// ended.
    pub async fn record_heartbeat(&self, run: &RunId) -> Result<Option<Epoch>, CommitError> {
        match self.apply(run, Fence::Open, Effect::Heartbeat).await {
            Ok(committed) => Ok(Some(committed.epoch)),
            Err(CommitError::Refused(Refusal::Fenced)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Ends a mirror as it reports, with a warning for any events or usage that went unrecorded.
    pub async fn end_mirror(&self, run: &RunId, ending: &Ending) -> Result<(), CommitError> {
        let mut warnings = Vec::new();

        if ending.omitted_events > 0 {
            let count = ending.omitted_events;
            let message = format!("{count} events could not be delivered, and are left out.");
            warnings.push(warning("events_omitted", message));
        }

        if let Some(row) = self.store.run(run).await?
            && row.input.budget.is_some()
            && let Some(tokens) = row.summary.unmetered()
        {
            let message = format!(
                "The agent reports {} tokens in and {} out that the meter never saw, \
                 and that its budget did not hold.",
                tokens.input, tokens.output
            );
            warnings.push(warning("unmetered_usage", message));
        }

        let commit = Commit {
            channel: run.into(),
            fence: Fence::Open,
            events: warnings,
            effects: vec![Effect::End(ending.final_status())],
        };
        ignore_if_ended(self.events.commit(commit).await)
    }

    /// Ends mirrors once they have been silent for `max_silence`. It never returns.
    pub async fn keep_ending_silent_mirrors(&self, max_silence: Duration, heartbeat: Duration) {
        // After a start or an outage, live mirrors get this long to show that they are alive.
        let grace = heartbeat * 3;

        loop {
            tokio::time::sleep(grace).await;
            if self.outages.steady_for(grace)
                && let Err(error) = self.end_silent_mirrors(max_silence).await
            {
                tracing::warn!(%error, "could not end abandoned mirrors");
            }
        }
    }

    async fn end_silent_mirrors(&self, max_silence: Duration) -> Result<(), CommitError> {
        for run in self.store.silent_mirrors(max_silence).await? {
            let message = format!(
                "Nothing was heard of it for {}. \
                 If its spool is left, `appkiln mirror --flush` delivers the rest.",
                HumanDuration(max_silence)
            );
            self.end_run(&run, StatusChange::failed("abandoned", message))
                .await?;
        }
        Ok(())
    }
}

fn warning(code: &str, message: String) -> RawEvent {
    EventBody::Problem(Problem::new(Severity::Warning, code, message)).into()
}
