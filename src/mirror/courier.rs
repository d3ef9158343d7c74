//! Delivers one spool under the user's login: makes its run, sends its batches, and only then its report.

use reqwest::StatusCode;

use super::push::{Push, PushError};
use super::spool::Spool;
use crate::client::Client;
use crate::config::seconds;
use crate::limits;
use crate::protocol::ids::RunId;
use crate::protocol::log::{Status, Tokens};
use crate::protocol::runs::{Ending, Mirror, Standing, Verdict};

pub struct Courier<'a> {
    pub client: &'a Client,
    pub note: &'a dyn Fn(&str),
    /// Is given the URL of each run that it makes.
    pub announce: &'a dyn Fn(&str),
}

#[derive(PartialEq)]
pub enum Delivery {
    Done(RunId),
    /// On the dashboard, while it was being mirrored.
    Cancelled,
}

impl Courier<'_> {
    /// After an error, what is left stays in the spool.
    pub async fn deliver(&self, spool: &mut Spool) -> Result<Delivery, PushError> {
        let push = Push::new(self.note);
        let live = spool.is_being_written();
        let delivery = loop {
            let run = match self.run_of(spool, &push).await {
                Err(error)
                    if error.status() == Some(StatusCode::NOT_FOUND)
                        && spool.manifest.new.resumed_from.take().is_some() =>
                {
                    (self.note)(
                        "the run to resume from was not found, so this one does not link to it",
                    );
                    continue;
                }
                run => run?,
            };

            let overtaken = tokio::select! {
                overtaken = self.send(spool, &run, &push) => overtaken?,
                () = keep_beating(self.client, &run), if live => break Delivery::Cancelled,
            };
            match overtaken {
                None => break Delivery::Done(run),
                Some(standing) if live && standing.status == Status::Cancelled => {
                    break Delivery::Cancelled;
                }
                Some(_) => {
                    (spool.manifest.new.resumed_from, spool.manifest.run) = (Some(run), None)
                }
            }

            spool.save()?;
        };

        spool.remove();
        Ok(delivery)
    }

    /// The key makes it the same run, even if an earlier try was never told of it.
    async fn run_of(&self, spool: &mut Spool, push: &Push<'_>) -> Result<RunId, PushError> {
        if let Some(run) = &spool.manifest.run {
            return Ok(run.clone());
        }

        let new = &spool.manifest.new;
        let key = format!(
            "{} {}",
            spool.id(),
            new.resumed_from.as_ref().map_or("first", RunId::as_str)
        );
        let Mirror { run, url, .. } = push
            .persist(spool, async || {
                self.client.post_once(&["runs"], &key, new).await
            })
            .await?;
        spool.manifest.run = Some(run.id.clone());
        let _ = spool.save();
        (self.announce)(&url);

        Ok(run.id)
    }

    /// Gives how the run stands if the server ended it first.
    async fn send(
        &self,
        spool: &Spool,
        run: &RunId,
        push: &Push<'_>,
    ) -> Result<Option<Standing>, PushError> {
        let client = self.client;
        let producer = spool.id();

        match push
            .batches(spool, async |number, body| {
                client
                    .publish(&["api", "v1"], run.as_str(), &producer, number, body)
                    .await
            })
            .await
        {
            Err(error) if error.status() == Some(StatusCode::CONFLICT) => {
                return push
                    .persist(spool, async || client.heartbeat(run, false).await)
                    .await
                    .map(Some);
            }
            sent => sent?,
        }

        let mut ending = spool.ending().unwrap_or_else(|| Ending {
            verdict: Some(Verdict::Failed),
            reason: Some("mirror_lost".to_owned()),
            error: Some(
                "The mirror was stopped before it could tell how the run ended.".to_owned(),
            ),
            ..Ending::default()
        });
        ending.omitted_events += push.refused.get();
        let standing: Standing = push
            .persist(spool, async || {
                client.post(&["runs", run.as_str(), "end"], &ending).await
            })
            .await?;
        if let Some(Tokens { input, output, .. }) = standing.unmetered {
            (self.note)(&format!(
                "the agent reports {input} tokens in and {output} out that the meter never saw, and that its budget did not hold"
            ));
        }

        let abandoned = standing.reason.as_deref() == Some("abandoned")
            && ending.judge().reason != standing.reason;
        Ok(Some(standing).filter(|_| abandoned && spool.ending().is_some()))
    }
}

/// Returns when the run has been cancelled on the server, which holds each heartbeat until that or the next is due.
pub(super) async fn keep_beating(client: &Client, run: &RunId) {
    let mut patience = limits::HEARTBEAT;
    loop {
        let pause = tokio::time::sleep(limits::POLL);
        match tokio::time::timeout(
            patience + limits::MIRROR_REQUEST_TIME,
            client.heartbeat(run, true),
        )
        .await
        {
            Ok(Ok(standing)) if standing.reason.as_deref() == Some("cancelled") => return,
            Ok(Ok(standing)) if standing.status.is_terminal() => {
                return std::future::pending().await;
            }
            Ok(Ok(standing)) => patience = seconds(standing.heartbeat_seconds),
            _ => {}
        }

        pause.await;
    }
}
