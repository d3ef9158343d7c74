//! Reads a model's reply from a stream of server-sent events, or of JSON lines.

use std::time::Duration;
use std::{future, io};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use secrecy::{ExposeSecret, SecretString};
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::providers::{Codec, Decoder, Flow};
use super::{Delta, LlmError, Reply, ReportedUsage, UsageTracker};
use crate::limits;
use crate::protocol::models::FinishReason;

/// The header in which Azure names the model behind a deployment.
const SERVED_MODEL_HEADER: &str = "x-ms-served-model";

/// The data of each event.
type Events = BoxStream<'static, io::Result<String>>;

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
    served_model: Option<String>,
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
    /// Reads the chunks of a body, with the longest time-outs and no key to redact.
    pub(super) fn new(
        chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
        codec: &'static dyn Codec,
    ) -> Self {
        let events = if codec.streams_json_lines() {
            json_lines(chunks)
        } else {
            server_sent_events(chunks)
        };

        Self {
            events,
            decoder: codec.decoder(),
            usage: UsageTracker::with_codec(codec),
            received_bytes: 0,
            has_ended: false,
            timeouts: Timeouts::both(limits::MODEL_START_TIMEOUT),
            key: None,
            served_model: None,
        }
    }

    /// Reads the body of a successful response.
    pub(super) fn from_response(
        response: reqwest::Response,
        codec: &'static dyn Codec,
        timeouts: Timeouts,
        key: Option<SecretString>,
    ) -> Self {
        let served_model = response.headers().get(SERVED_MODEL_HEADER);
        let served_model = served_model.and_then(|name| Some(name.to_str().ok()?.to_owned()));

        Self {
            timeouts,
            key,
            served_model,
            ..Self::new(response.bytes_stream().map_err(io::Error::other), codec)
        }
    }

    /// Returns the next deltas, or `None` once the stream has ended for whatever reason.
    /// [`Self::reply`] then says whether the reply is complete.
    pub async fn next(&mut self) -> Result<Option<Vec<Delta>>, LlmError> {
        let mut last_sign_of_work = Instant::now();

        let mut deltas = Vec::new();
        while deltas.is_empty() && !self.has_ended {
            let deadline = last_sign_of_work + self.allowed_silence();
            let Ok(Some(Ok(data))) = timeout_at(deadline, self.events.next()).await else {
                self.has_ended = true;
                break;
            };
            if data.trim().is_empty() {
                continue;
            }

            // A ping shows that the connection is alive, but not that the model is. While a model
            // thinks, though, pings may be all that is sent.
            let is_ping = data.contains("\"ping\"") || data.contains("\"keepalive\"");
            if !is_ping || self.decoder.is_thinking() {
                last_sign_of_work = Instant::now();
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

    /// Returns the model that the reply has named so far, in a header or in its events.
    pub fn served_model(&self) -> Option<&str> {
        self.served_model.as_deref().or(self.usage.model.as_deref())
    }

    fn allowed_silence(&self) -> Duration {
        if self.received_bytes == 0 || self.decoder.is_thinking() {
            self.timeouts.first_output
        } else {
            self.timeouts.between_outputs
        }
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

fn server_sent_events(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Events {
    SseByteStream::new(end_at_oversized_event(chunks))
        .map_ok(|event| event.data.unwrap_or_default())
        .map_err(io::Error::other)
        .boxed()
}

fn json_lines(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Events {
    let lines = LinesCodec::new_with_max_length(2 * limits::REPLY_BYTES);
    FramedRead::new(StreamReader::new(chunks), lines)
        .map_err(io::Error::other)
        .boxed()
}

/// Ends a body at an event that is far too long. The parser of events would otherwise buffer it
/// whole, out of sight of the limit on replies.
fn end_at_oversized_event(
    chunks: impl Stream<Item = io::Result<Bytes>>,
) -> impl Stream<Item = io::Result<Bytes>> {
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
