//! Sends a metered request to its provider, and passes the response on while reading its usage.

use axum::body::Body;
use axum::http::HeaderValue;
use axum::response::Response;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;

use super::exchange::{BodySender, Ending, Exchange, Progress, Responder};
use super::frames::{FrameBuffer, event_data};
use super::header_text;
use crate::llm::{GatewayError, LlmError};
use crate::{fetch, limits};

/// The provider's headers that a client acts on. The others may tell of the server's account.
const FORWARDED_HEADERS: [&str; 5] = [
    "content-type",
    "retry-after",
    "retry-after-ms",
    "x-should-retry",
    "request-id",
];
/// The most names that the header `appkiln-removed` lists.
const MAX_REMOVED_NAMES: usize = 20;
/// How many chunks may wait for a slow client.
const BUFFERED_CHUNKS: usize = 16;

#[derive(Clone, Copy)]
enum StreamFormat {
    Events,
    /// One JSON array, whose usage can be read only at its end.
    JsonArray,
}

/// The outcome of waiting for more of a provider's stream.
enum NextChunk {
    Data(Bytes),
    Ended,
    /// The stream failed, stalled or grew too large.
    Broken,
}

impl Exchange {
    /// Calls the provider, and passes on all of its response but the ending, which it returns.
    pub(super) async fn relay(&self, progress: &Mutex<Progress>) -> Ending {
        let has_client_left = progress
            .lock()
            .responder
            .as_ref()
            .is_some_and(Responder::is_closed);
        if has_client_left {
            return Ending::StreamCut(Bytes::new());
        }

        progress.lock().may_be_billed = true;
        let query = self.head.uri.query().unwrap_or_default();
        let endpoint = &self.model.endpoint;
        let upstream = match endpoint
            .forward(&self.request, &self.head.headers, query)
            .await
        {
            Ok(upstream) => upstream,
            Err(error) => {
                let was_sent = !matches!(error, LlmError::Unreachable(_) | LlmError::Key(_));
                progress.lock().may_be_billed = was_sent;
                self.record_failure(&error).await;
                return Ending::Error(GatewayError::Unavailable(error.to_string()));
            }
        };

        match self.stream_format(&upstream) {
            Some(format) => self.relay_stream(upstream, format, progress).await,
            None => self.relay_whole(upstream, progress).await,
        }
    }

    /// Returns how a response is streamed, or `None` if it is not.
    fn stream_format(&self, upstream: &reqwest::Response) -> Option<StreamFormat> {
        let content_type = header_text(upstream.headers(), "content-type").unwrap_or_default();
        if !upstream.status().is_success() {
            None
        } else if content_type.contains("event-stream") {
            Some(StreamFormat::Events)
        } else if self.request.route.streams_json_array() {
            Some(StreamFormat::JsonArray)
        } else {
            None
        }
    }

    /// Returns the client's response, with its status and headers but no body yet.
    fn response_head(&self, upstream: &reqwest::Response) -> Response {
        let mut response = Response::new(Body::empty());
        *response.status_mut() = upstream.status();

        let headers = response.headers_mut();
        for (name, value) in upstream.headers() {
            if FORWARDED_HEADERS.contains(&name.as_str()) {
                headers.append(name, value.clone());
            }
        }

        let removed = &self.summary.removed;
        let names = removed[..removed.len().min(MAX_REMOVED_NAMES)].join(", ");
        if !names.is_empty()
            && let Ok(names) = HeaderValue::try_from(names)
        {
            headers.insert("appkiln-removed", names);
        }

        response
    }

    /// Reads a response that is not streamed. It is read to its end even if the client has left,
    /// since the provider bills it all the same.
    async fn relay_whole(&self, upstream: reqwest::Response, progress: &Mutex<Progress>) -> Ending {
        let mut response = self.response_head(&upstream);
        let status = upstream.status();
        progress.lock().may_be_billed = status.is_success();

        let reading = fetch::read_body(upstream, limits::METERED_BYTES);
        let Ok(Ok(Some(mut body))) = timeout(limits::MODEL_START_TIMEOUT, reading).await else {
            return Ending::Error(GatewayError::Unavailable(LlmError::Interrupted.to_string()));
        };

        let endpoint = &self.model.endpoint;
        if status.is_success() {
            progress.lock().usage.read_body(&body);
        } else if !self.request.route.is_free() {
            let error = endpoint.parse_error(status, body.clone(), None);
            self.record_failure(&error).await;
        }

        // A local server's key may be an ordinary word, so it is redacted only in errors.
        if !status.is_success() || progress.lock().usage.has_failed {
            body = endpoint.redact_key(body);
        }

        *response.body_mut() = body.into();
        Ending::Response(response)
    }

    /// Begins the client's response, and copies the provider's stream to it.
    async fn relay_stream(
        &self,
        upstream: reqwest::Response,
        format: StreamFormat,
        progress: &Mutex<Progress>,
    ) -> Ending {
        let client = begin_stream(self.response_head(&upstream), &mut progress.lock());

        let copy = async {
            match format {
                StreamFormat::Events => self.copy_events(upstream, &client, progress).await,
                StreamFormat::JsonArray => copy_json_array(upstream, &client, progress).await,
            }
        };
        // A client often leaves just before the usage comes, so that is waited for. After that, the
        // provider would only be writing for nobody.
        let abandoned = async {
            client.closed().await;
            sleep(limits::USAGE_WAIT).await;
        };

        tokio::select! {
            ending = copy => ending,
            () = abandoned => Ending::StreamCut(Bytes::new()),
        }
    }

    /// Copies server-sent events to the client. The chunk with the last one is held back.
    async fn copy_events(
        &self,
        mut upstream: reqwest::Response,
        client: &BodySender,
        progress: &Mutex<Progress>,
    ) -> Ending {
        let mut frames = FrameBuffer::default();
        let is_complete = loop {
            match next_chunk(&mut upstream, frames.buffered_bytes()).await {
                NextChunk::Data(chunk) => frames.push(&chunk),
                NextChunk::Ended => break true,
                NextChunk::Broken => break false,
            }

            let mut output = self.read_frames(&mut frames, &mut progress.lock());
            if progress.lock().usage.has_ended {
                output.extend(frames.take_rest());
                return Ending::StreamEnd(output.into());
            }
            if !output.is_empty() {
                // The usage is still wanted if the client has left.
                let _ = client.send(Ok(output.into())).await;
            }
        };

        // The last event may lack its blank line.
        let rest = frames.take_rest();
        progress.lock().usage.read_event(&event_data(&rest));
        if is_complete {
            Ending::StreamEnd(rest)
        } else {
            Ending::StreamCut(rest)
        }
    }

    /// Reads the usage of each whole frame in the buffer, and returns the bytes for the client.
    fn read_frames(&self, frames: &mut FrameBuffer, progress: &mut Progress) -> Vec<u8> {
        let mut output = Vec::new();
        while let Some(mut frame) = frames.next_frame() {
            let is_usage_chunk = progress.usage.read_event(&event_data(&frame));
            if is_usage_chunk && self.request.hides_usage_chunk {
                continue;
            }

            if progress.usage.has_failed {
                frame = self.model.endpoint.redact_key(frame);
            }
            output.extend_from_slice(&frame);
        }

        output
    }

    async fn record_failure(&self, error: &LlmError) {
        let request_text = self.request.body().to_string();
        self.gateway
            .models
            .record_call_failure(self.user.as_ref(), &self.model, error, &request_text)
            .await;
    }
}

/// Gives the client a response with a streamed body, and returns the sender of that body.
fn begin_stream(mut response: Response, progress: &mut Progress) -> BodySender {
    let (sender, receiver) = mpsc::channel(BUFFERED_CHUNKS);
    *response.body_mut() = Body::from_stream(ReceiverStream::new(receiver));
    // Otherwise nginx would hold the chunks back.
    let headers = response.headers_mut();
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));

    progress.body = Some(sender.clone());
    if let Some(responder) = progress.responder.take() {
        // If the client has left, the sender shows it.
        let _ = responder.send(Ok(response));
    }

    sender
}

/// Copies a streamed JSON array to the client, and keeps it so as to read its usage at the end.
async fn copy_json_array(
    mut upstream: reqwest::Response,
    client: &BodySender,
    progress: &Mutex<Progress>,
) -> Ending {
    let mut array = Vec::new();
    let ending = loop {
        let chunk = match next_chunk(&mut upstream, array.len()).await {
            NextChunk::Data(chunk) => chunk,
            NextChunk::Ended => break Ending::StreamEnd(Bytes::new()),
            NextChunk::Broken => break Ending::StreamCut(Bytes::new()),
        };

        array.extend_from_slice(&chunk);
        progress.lock().usage.output_bytes = array.len();
        if !chunk.is_empty() {
            // The usage is still wanted if the client has left.
            let _ = client.send(Ok(chunk)).await;
        }
    };

    progress.lock().usage.read_body(&array);
    ending
}

/// Waits for more of a stream, of which `buffered_bytes` are already held in memory.
async fn next_chunk(upstream: &mut reqwest::Response, buffered_bytes: usize) -> NextChunk {
    match timeout(limits::MODEL_START_TIMEOUT, upstream.chunk()).await {
        Ok(Ok(Some(chunk))) if buffered_bytes <= limits::METERED_BYTES => NextChunk::Data(chunk),
        Ok(Ok(None)) => NextChunk::Ended,
        _ => NextChunk::Broken,
    }
}
