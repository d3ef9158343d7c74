//! Sends a spool's batches in order. While more may come, it keeps retrying a server that is down.

use std::cell::Cell;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;
use serde_json::Value;

use crate::client::{Client, ClientError};
use crate::limits;
use crate::mirror::spool::Spool;

/// How often a request is tried once the spool is complete, so that a server that is down does not
/// keep the user waiting. An attempt that times out counts twice.
const FINAL_ATTEMPTS: u32 = 4;
/// The delay before a retry starts at twice this, and keeps doubling up to its maximum.
const BASE_DELAY: Duration = Duration::from_millis(100);
const MAX_DELAY: Duration = Duration::from_secs(1);
const MAX_FINAL_DELAY: Duration = Duration::from_millis(400);

/// Why a spool could not be delivered.
#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    #[error(transparent)]
    Request(#[from] ClientError),
    #[error("the server does not answer")]
    Timeout,
    #[error("the spool cannot be read: {0}")]
    Spool(#[from] io::Error),
}

impl UploadError {
    /// Returns the HTTP status, if the API rejected the request.
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Request(ClientError::Api(status, _)) => Some(*status),
            _ => None,
        }
    }

    /// Returns whether the same request may succeed later.
    fn is_transient(&self) -> bool {
        match self.status() {
            None | Some(StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS) => true,
            Some(status) => status.is_server_error(),
        }
    }

    /// Returns whether the server would never accept this batch, though it may accept the next.
    fn is_invalid_batch(&self) -> bool {
        matches!(
            self.status(),
            Some(StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE)
        )
    }
}

/// Sends the requests for one spool, with retries.
pub struct BatchSender<'a> {
    client: &'a Client,
    warn: &'a dyn Fn(&str),
    has_warned_of_retry: Cell<bool>,
    rejected_events: Cell<u64>,
}

impl<'a> BatchSender<'a> {
    /// Creates a sender that reports each kind of trouble to `warn` once.
    pub fn new(client: &'a Client, warn: &'a dyn Fn(&str)) -> Self {
        Self {
            client,
            warn,
            has_warned_of_retry: Cell::new(false),
            rejected_events: Cell::new(0),
        }
    }

    /// Returns how many events were dropped because the server would never accept them.
    pub fn rejected_events(&self) -> u64 {
        self.rejected_events.get()
    }

    /// Publishes batches to a run under the route prefix `root`, until the spool is complete and
    /// empty.
    pub async fn send_batches(
        &self,
        spool: &Spool,
        root: &[&str],
        run: &str,
    ) -> Result<(), UploadError> {
        let producer = spool.id();
        let mut updates = spool.subscribe();

        loop {
            let is_complete = !spool.is_being_written();

            for number in spool.pending_batches()? {
                let batch = Bytes::from(spool.read_batch(number)?);
                let publish = async || {
                    self.client
                        .publish_batch(root, run, &producer, number, batch.clone())
                        .await
                };

                match self.with_retries(spool, publish).await {
                    Err(error) if error.is_invalid_batch() => self.count_rejected(&batch, &error),
                    result => result?,
                }
                spool.delete_batch(number)?;
            }

            if is_complete {
                return Ok(());
            }
            let _ = updates.changed().await;
        }
    }

    /// Repeats a request while it fails in a way that may pass. There is no limit to the attempts
    /// while the spool is being written.
    pub async fn with_retries<T>(
        &self,
        spool: &Spool,
        request: impl AsyncFn() -> Result<T, ClientError>,
    ) -> Result<T, UploadError> {
        let mut delay = BASE_DELAY;
        let mut final_attempts = 0;

        loop {
            let error = match tokio::time::timeout(limits::MIRROR_REQUEST_TIMEOUT, request()).await
            {
                Ok(Ok(response)) => return Ok(response),
                Ok(Err(error)) => UploadError::Request(error),
                Err(_) => UploadError::Timeout,
            };

            let is_complete = !spool.is_being_written();
            if is_complete {
                final_attempts += match error {
                    UploadError::Timeout => 2,
                    _ => 1,
                };
            }
            if !error.is_transient() || final_attempts >= FINAL_ATTEMPTS {
                return Err(error);
            }

            if !is_complete && !self.has_warned_of_retry.replace(true) {
                let error = error.to_string();
                let error = error.trim_end_matches('.');
                (self.warn)(&format!("{error}. Trying again meanwhile."));
            }

            let max_delay = if is_complete {
                MAX_FINAL_DELAY
            } else {
                MAX_DELAY
            };
            delay = (delay * 2).min(max_delay);
            tokio::time::sleep(delay).await;
        }
    }

    fn count_rejected(&self, batch: &[u8], error: &UploadError) {
        let earlier = self.rejected_events.get();
        if earlier == 0 {
            (self.warn)(&format!("some events are left out. {error}"));
        }

        let batch: Value = serde_json::from_slice(batch).unwrap_or_default();
        let count = batch["events"].as_array().map_or(1, Vec::len);
        self.rejected_events.set(earlier + count as u64);
    }
}
