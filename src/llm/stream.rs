//! Reads a model's reply from a stream of server-sent events.

use std::future;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use secrecy::{ExposeSecret, SecretString};
use sse_stream::{Sse, SseByteStream};
use tokio::time::{Instant, timeout_at};

use super::providers::{self, Decoder, Flow};
use super::{Delta, LlmError, Reply, ReportedUsage, UsageTracker};
use crate::limits;
use crate::protocol::models::{Api, FinishReason};

type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

/// How long a model may be silent.
#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    pub first_output: Duration,
    pub between_outputs: Duration,
}

/// A reply that is being written. Dropping it closes the connection.
pub struct ReplyStream {
    events: Events,
    decoder: Box<dyn Decoder>,
    usage: UsageTracker,
    received_bytes: usize,
    has_ended: bool,
    timeouts: Timeouts,
    /// The key that the call was made with, which an error in mid-stream may quote.
    key: Option<SecretString>,
}

impl Timeouts {
    pub fn both(timeout: Duration) -> Self {
        Self {
            first_output: timeout,
            between_outputs: timeout,
        }
    }
}

impl ReplyStream {
    /// Reads events that are already parsed, with the longest time-outs and no key to redact.
    pub(super) fn new(events: Events, api: Api) -> Self {
        Self {
            events,
            decoder: providers::codec(api).decoder(),
            usage: UsageTracker::new(api),
            received_bytes: 0,
            has_ended: false,
            timeouts: Timeouts::both(limits::MODEL_START_TIMEOUT),
            key: None,
        }
    }

    /// Reads the body of a successful response.
    pub(super) fn from_response(
        response: reqwest::Response,
        api: Api,
        timeouts: Timeouts,
        key: Option<SecretString>,
    ) -> Self {
        let chunks = end_at_oversized_event(response.bytes_stream());
        Self {
            timeouts,
            key,
            ..Self::new(SseByteStream::new(chunks).boxed(), api)
        }
    }

    /// Returns the next deltas, or `None` once the stream has ended for whatever reason.
    /// [`Self::reply`] then says whether the reply is complete.
    pub async fn next(&mut self) -> Result<Option<Vec<Delta>>, LlmError> {
        let timeout = match self.received_bytes {
            0 => self.timeouts.first_output,
            _ => self.timeouts.between_outputs,
        };
        let mut deadline = Instant::now() + timeout;

        let mut deltas = Vec::new();
        while deltas.is_empty() && !self.has_ended {
            let Ok(Some(Ok(event))) = timeout_at(deadline, self.events.next()).await else {
                self.has_ended = true;
                break;
            };
            let data = event.data.unwrap_or_default();
            if data.trim().is_empty() {
                continue;
            }

            // A ping shows that the connection is alive, but not that the model is.
            if !data.contains("\"ping\"") && !data.contains("\"keepalive\"") {
                deadline = Instant::now() + timeout;
            }
            self.has_ended = self.decode(data, &mut deltas)? == Flow::End;
        }

        self.received_bytes += deltas.iter().map(|delta| delta.text().len()).sum::<usize>();
        if self.received_bytes > limits::REPLY_BYTES {
            return Err(LlmError::TooLong);
        }

        Ok((!deltas.is_empty()).then_some(deltas))
    }

    /// Takes the whole reply. It is an error if the stream gave no finish reason.
    pub fn reply(&mut self) -> Result<Reply, LlmError> {
        Ok(Reply {
            finish: self.decoder.finish().ok_or(LlmError::Interrupted)?,
            blocks: self.decoder.take_blocks(),
        })
    }

    /// Takes what has come so far, as if the output limit had ended the reply here.
    pub fn partial_reply(&mut self) -> Reply {
        Reply {
            finish: FinishReason::Length,
            blocks: self.decoder.take_blocks(),
        }
    }

    /// Returns the usage that the provider has reported so far.
    pub fn usage(&self) -> ReportedUsage {
        self.usage.reported()
    }

    /// Returns how many bytes of text, thinking and tool arguments have come so far.
    pub fn received_bytes(&self) -> usize {
        self.received_bytes
    }

    fn decode(&mut self, mut data: String, deltas: &mut Vec<Delta>) -> Result<Flow, LlmError> {
        self.usage.read_event(&data);
        // A local server's key may be an ordinary word, so it is redacted only in errors.
        if self.usage.has_failed
            && let Some(key) = &self.key
        {
            data = data.replace(key.expose_secret(), "[key]");
        }

        self.decoder.feed(&data, deltas)
    }
}

/// Ends a body at an event that is far too long. The parser of events would otherwise buffer it
/// whole, out of sight of the limit on replies.
fn end_at_oversized_event(
    chunks: impl Stream<Item = reqwest::Result<Bytes>>,
) -> impl Stream<Item = reqwest::Result<Bytes>> {
    let mut event_bytes = 0;
    chunks.take_while(move |chunk| {
        if let Ok(chunk) = chunk {
            let ends_event = chunk
                .windows(2)
                .any(|pair| pair == b"\n\n" || pair == b"\n\r");
            if ends_event {
                event_bytes = 0;
            }
            event_bytes += chunk.len();
        }

        future::ready(event_bytes <= 2 * limits::REPLY_BYTES)
    })
}
