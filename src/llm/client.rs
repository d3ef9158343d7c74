//! The HTTP side of a model call. Dropping a stream closes its connection.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};
use tokio::time::timeout;

use super::{Decoder, Delta, LlmError, Reply, Request, anthropic, error_message, openai, providers};
use crate::limits;
use crate::protocol::{Api, ModelSettings, Tokens, root_cause, shorten};

/// A model, ready to be called.
#[derive(Clone)]
pub struct Endpoint {
    pub http: reqwest::Client,
    pub settings: ModelSettings,
    pub key: Option<SecretString>,
}

pub struct ReplyStream {
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    decoder: Box<dyn Decoder>,
    received: usize,
    over: bool,
}

impl Endpoint {
    pub async fn stream(&self, request: &Request) -> Result<ReplyStream, LlmError> {
        let (path, body, decoder): (_, _, Box<dyn Decoder>) = match self.settings.api {
            Api::Anthropic => {
                ("v1/messages", anthropic::encode(&self.settings, request), Box::new(anthropic::Stream::default()))
            }
            Api::OpenaiChat => {
                ("chat/completions", openai::encode(&self.settings, request), Box::new(openai::Stream::default()))
            }
            Api::OpenaiResponses | Api::Gemini => return Err(LlmError::Unsupported),
        };
        let response = self.send(self.request(Method::POST, path).json(&body)).await?;
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if kind.contains("json") || kind.contains("html") {
            return Err(LlmError::Malformed(format!("it is {kind}")));
        }
        // An event that never ends would be buffered whole, out of sight of the limit on replies.
        let bytes = response.bytes_stream().scan(0, |pending, chunk| {
            let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
            let ends_event =
                chunk.as_ref().is_ok_and(|chunk| chunk.windows(2).any(|pair| pair == b"\n\n" || pair == b"\n\r"));
            *pending = if ends_event { length } else { *pending + length };
            std::future::ready((*pending <= 2 * limits::REPLY_BYTES).then_some(chunk))
        });
        Ok(ReplyStream::new(SseByteStream::new(bytes).boxed(), decoder))
    }

    /// The ids of the models that the server offers.
    pub async fn list_models(&self) -> Result<Vec<String>, LlmError> {
        let path = if self.settings.api == Api::Anthropic { "v1/models" } else { "models" };
        let response = self.send(self.request(Method::GET, path)).await?;
        let list: Value = response.json().await.map_err(|error| LlmError::Malformed(root_cause(&error)))?;
        Ok(list["data"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|model| Some(model["id"].as_str()?.to_owned()))
            .collect())
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = providers::base_url(&self.settings);
        let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        let request = self.http.request(method, format!("{}/{path}{query}", base.trim_end_matches('/')));
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        match (self.settings.api, key) {
            (Api::Anthropic, Some(key)) => request.header("anthropic-version", "2023-06-01").header("x-api-key", key),
            (Api::Anthropic, None) => request.header("anthropic-version", "2023-06-01"),
            (_, Some(key)) => request.bearer_auth(key),
            (_, None) => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, LlmError> {
        let silent = |_| LlmError::Unreachable("it did not answer in time".to_owned());
        let sent = timeout(limits::MODEL_SILENCE, request.send()).await.map_err(silent)?;
        let mut response = sent.map_err(|error| LlmError::Unreachable(root_cause(&error)))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let mut body = Vec::new();
        while body.len() < limits::JSON_BODY_BYTES
            && let Ok(Ok(Some(chunk))) = timeout(limits::HEADER_TIMEOUT, response.chunk()).await
        {
            body.extend_from_slice(&chunk);
        }
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let mut words = error_message(&body).or(status.canonical_reason()).unwrap_or_default().to_owned();
        // Some servers quote the key that they refuse.
        if let Some(key) = &self.key {
            words = words.replace(key.expose_secret(), "[key]");
        }
        let message = format!("HTTP {}: {}", status.as_u16(), shorten(&words, 500));
        Err(match status.as_u16() {
            401 | 403 => LlmError::Key(message),
            429 if body["error"]["code"] == "insufficient_quota" => LlmError::Refused(message),
            408 | 429 | 500.. => LlmError::Busy { message, retry_after },
            _ => LlmError::Refused(message),
        })
    }
}

impl ReplyStream {
    pub(super) fn new(events: BoxStream<'static, Result<Sse, sse_stream::Error>>, decoder: Box<dyn Decoder>) -> Self {
        Self { events, decoder, received: 0, over: false }
    }

    /// None once the stream is over, for whatever reason: [`Self::reply`] says whether it was whole.
    pub async fn next(&mut self) -> Result<Option<Vec<Delta>>, LlmError> {
        let mut deltas = Vec::new();
        while deltas.is_empty() && !self.over {
            match timeout(limits::MODEL_SILENCE, self.events.next()).await {
                Ok(Some(Ok(event))) => {
                    if let Some(data) = event.data.filter(|data| !data.trim().is_empty()) {
                        self.over = !self.decoder.feed(&data, &mut deltas)?;
                    }
                }
                Ok(Some(Err(_)) | None) | Err(_) => self.over = true,
            }
        }
        for Delta::Text(text) | Delta::Thinking(text) | Delta::ToolArguments { text, .. } in &deltas {
            self.received += text.len();
        }
        if self.received > limits::REPLY_BYTES {
            return Err(LlmError::TooLong);
        }
        Ok((!deltas.is_empty()).then_some(deltas))
    }

    pub fn reply(&mut self) -> Result<Reply, LlmError> {
        self.decoder.reply()
    }

    /// What the provider has reported so far, and whether that is its last word.
    pub fn usage(&self) -> (Option<Tokens>, bool) {
        self.decoder.usage()
    }

    /// Bytes of text, thinking and tool arguments so far.
    pub fn received(&self) -> usize {
        self.received
    }
}
