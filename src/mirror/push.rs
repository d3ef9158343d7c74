//! Sends a spool's batches in order, and outlasts a server that is away for as long as there is more to come.

use std::cell::Cell;
use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;

use super::spool::Spool;
use crate::client::ClientError;
use crate::limits;

/// Once nothing more is coming, so that a server that is down does not keep anyone waiting.
const LAST_TRIES: u32 = 4;

pub struct Push<'a> {
    /// For diagnostics.
    note: &'a dyn Fn(&str),
    warned: Cell<bool>,
    /// Events that the server would never take.
    pub refused: Cell<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum PushError {
    #[error(transparent)]
    Server(#[from] ClientError),
    #[error("the server does not answer")]
    Silent,
    #[error("the spool cannot be read: {0}")]
    Spool(#[from] std::io::Error),
}

impl PushError {
    pub fn status(&self) -> Option<StatusCode> {
        if let Self::Server(ClientError::Refused(status, _)) = self {
            Some(*status)
        } else {
            None
        }
    }

    fn may_pass(&self) -> bool {
        self.status()
            .is_none_or(|status| status.is_server_error() || matches!(status.as_u16(), 408 | 429))
    }
}

impl<'a> Push<'a> {
    pub fn new(note: &'a dyn Fn(&str)) -> Self {
        Self {
            note,
            warned: Cell::new(false),
            refused: Cell::new(0),
        }
    }

    /// Returns when the spool is empty and closed.
    pub async fn batches(
        &self,
        spool: &Spool,
        send: impl AsyncFn(u64, Bytes) -> Result<(), ClientError>,
    ) -> Result<(), PushError> {
        let mut news = spool.news.clone();
        loop {
            let last = !spool.is_being_written();
            let numbers = spool.batches()?;

            // A listing that races with the writer may show a batch and miss the one before it, but a second one cannot.
            for number in spool
                .batches()?
                .into_iter()
                .filter(|number| Some(number) <= numbers.last())
            {
                let body = Bytes::from(std::fs::read(spool.batch(number))?);
                match self
                    .persist(spool, async || send(number, body.clone()).await)
                    .await
                {
                    Err(error)
                        if matches!(
                            error.status(),
                            Some(StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE)
                        ) =>
                    {
                        let batch =
                            serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
                        let count = batch["events"].as_array().map_or(1, Vec::len) as u64;
                        if self.refused.replace(self.refused.get() + count) == 0 {
                            (self.note)(&format!("some events are left out. {error}"));
                        }
                    }
                    sent => sent?,
                }

                std::fs::remove_file(spool.batch(number))?;
            }

            if last {
                return Ok(());
            }

            let _ = news.changed().await;
        }
    }

    /// Repeats a request while its failure may pass. It warns once.
    pub async fn persist<T>(
        &self,
        spool: &Spool,
        request: impl AsyncFn() -> Result<T, ClientError>,
    ) -> Result<T, PushError> {
        let mut pause = Duration::from_millis(100);
        let mut last_tries = 0;

        loop {
            let error = match tokio::time::timeout(limits::MIRROR_REQUEST_TIME, request()).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => error.into(),
                Err(_) => PushError::Silent,
            };

            last_tries += u32::from(!spool.is_being_written())
                * if matches!(error, PushError::Silent) {
                    2
                } else {
                    1
                };

            if !error.may_pass() || last_tries >= LAST_TRIES {
                return Err(error);
            }

            if last_tries == 0 && !self.warned.replace(true) {
                (self.note)(&format!(
                    "{}. Trying again meanwhile.",
                    error.to_string().trim_end_matches('.')
                ));
            }

            pause = (pause * 2).min(Duration::from_millis(if last_tries > 0 {
                400
            } else {
                1000
            }));

            tokio::time::sleep(pause).await;
        }
    }
}
