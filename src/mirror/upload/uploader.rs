//! Delivers one spool under the user's login: it creates the run, sends the batches, and only then
//! reports how the run ended.

use reqwest::StatusCode;

use super::heartbeat::heartbeat_until_cancelled;
use super::sender::{BatchSender, UploadError};
use crate::client::{API_ROOT, Client};
use crate::mirror::spool::Spool;
use crate::protocol::ids::RunId;
use crate::protocol::log::{Status, Tokens};
use crate::protocol::runs::{Ending, Mirror, MirrorStatus, Verdict};

/// Delivers spools to one server.
pub struct Uploader<'a> {
    pub client: &'a Client,
    /// Is called with each warning for the user.
    pub warn: &'a dyn Fn(&str),
    /// Is called with the URL of each run that is created.
    pub on_run_created: &'a dyn Fn(&str),
}

/// How the delivery of a spool ended.
#[derive(PartialEq)]
pub enum Delivery {
    /// Everything was delivered, the last of it to this run.
    Done(RunId),
    /// The run was cancelled on the dashboard while it was being mirrored.
    Cancelled,
}

/// How the delivery to one run ended.
enum RunOutcome {
    Complete,
    /// The server ended the run first, with this status.
    EndedByServer(Status),
}

impl Uploader<'_> {
    /// Delivers a spool and deletes it. After an error, what is left stays in the spool.
    ///
    /// If the server has ended the run early, as it does when a mirror has been silent for long,
    /// the remaining events go to a new run that resumes it.
    pub async fn deliver(&self, spool: &mut Spool) -> Result<Delivery, UploadError> {
        let sender = BatchSender::new(self.client, self.warn);
        let is_live = spool.is_being_written();

        let delivery = loop {
            let run = self.ensure_run(spool, &sender).await?;
            let outcome = tokio::select! {
                outcome = self.send_to_run(spool, &run, &sender) => outcome?,
                () = heartbeat_until_cancelled(self.client, &run), if is_live => {
                    break Delivery::Cancelled;
                }
            };

            match outcome {
                RunOutcome::Complete => break Delivery::Done(run),
                RunOutcome::EndedByServer(Status::Cancelled) if is_live => {
                    break Delivery::Cancelled;
                }
                RunOutcome::EndedByServer(_) => {
                    spool.manifest.request.resumed_from = Some(run);
                    spool.manifest.run = None;
                    spool.save_manifest()?;
                }
            }
        };

        spool.delete();
        Ok(delivery)
    }

    /// Returns the spool's run, creating it if it does not exist yet.
    async fn ensure_run(
        &self,
        spool: &mut Spool,
        sender: &BatchSender<'_>,
    ) -> Result<RunId, UploadError> {
        if let Some(run) = &spool.manifest.run {
            return Ok(run.clone());
        }

        let resumes = spool.manifest.request.resumed_from.is_some();
        let created = match self.create_run(spool, sender).await {
            Err(error) if resumes && error.status() == Some(StatusCode::NOT_FOUND) => {
                (self.warn)(
                    "the run to resume from was not found, so this one does not link to it",
                );
                spool.manifest.request.resumed_from = None;
                self.create_run(spool, sender).await?
            }
            result => result?,
        };

        spool.manifest.run = Some(created.run.id.clone());
        let _ = spool.save_manifest();
        (self.on_run_created)(&created.url);
        Ok(created.run.id)
    }

    /// Creates the run. The idempotency key yields the same run even if the response to an earlier
    /// attempt was lost.
    async fn create_run(
        &self,
        spool: &Spool,
        sender: &BatchSender<'_>,
    ) -> Result<Mirror, UploadError> {
        let request = &spool.manifest.request;
        let predecessor = request.resumed_from.as_ref().map_or("first", RunId::as_str);
        let key = format!("{} {predecessor}", spool.id());

        let create = async || self.client.post_idempotent(&["runs"], &key, request).await;
        sender.with_retries(spool, create).await
    }

    async fn send_to_run(
        &self,
        spool: &Spool,
        run: &RunId,
        sender: &BatchSender<'_>,
    ) -> Result<RunOutcome, UploadError> {
        match sender.send_batches(spool, API_ROOT, run.as_str()).await {
            Ok(()) => self.report_ending(spool, run, sender).await,
            // The run has ended already, and a heartbeat tells how.
            Err(error) if error.status() == Some(StatusCode::CONFLICT) => {
                let heartbeat = async || self.client.heartbeat(run, false).await;
                let state = sender.with_retries(spool, heartbeat).await?;
                Ok(RunOutcome::EndedByServer(state.status))
            }
            Err(error) => Err(error),
        }
    }

    async fn report_ending(
        &self,
        spool: &Spool,
        run: &RunId,
        sender: &BatchSender<'_>,
    ) -> Result<RunOutcome, UploadError> {
        let spooled = spool.ending();
        let is_known = spooled.is_some();
        let mut ending = spooled.unwrap_or_else(lost_mirror_ending);
        ending.omitted_events += sender.rejected_events();

        let route = ["runs", run.as_str(), "end"];
        let end_run = async || self.client.post(&route, &ending).await;
        let state: MirrorStatus = sender.with_retries(spool, end_run).await?;

        if let Some(Tokens { input, output, .. }) = state.unmetered {
            (self.warn)(&format!(
                "the agent reports {input} tokens in and {output} out that the meter never saw, \
                 and that its budget did not hold"
            ));
        }

        // If the server had given up on the run, only a new run can record the true ending.
        let was_abandoned = state.reason.as_deref() == Some("abandoned")
            && ending.final_status().reason != state.reason;
        if was_abandoned && is_known {
            return Ok(RunOutcome::EndedByServer(state.status));
        }
        Ok(RunOutcome::Complete)
    }
}

/// Returns the ending of a run whose mirror was killed.
fn lost_mirror_ending() -> Ending {
    Ending {
        verdict: Some(Verdict::Failed),
        reason: Some("mirror_lost".to_owned()),
        error: Some("The mirror was stopped before it could tell how the run ended.".to_owned()),
        ..Ending::default()
    }
}
