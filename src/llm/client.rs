//! The HTTP side of a model call. Dropping a stream closes its connection.

use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    Decoder, Delta, Foreign, LlmError, Provider, Reply, Request, Tally, anthropic, error, gemini,
    openai, responses,
};
use crate::limits;
use crate::protocol::billing::Billed;
use crate::protocol::models::{Api, Finish, ModelSettings};
use crate::protocol::text::{root_cause, shorten};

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
    tally: Tally,
    received: usize,
    over: bool,
    /// How long it may be silent: before its reply begins, and after.
    patience: [Duration; 2],
    /// The key that the call was made with, which an error in mid-stream may quote.
    key: Option<SecretString>,
}

impl Endpoint {
    pub async fn stream(&self, request: &Request) -> Result<ReplyStream, LlmError> {
        let settings = &self.settings;
        let post = |path: &str| self.request(Method::POST, path);
        let (call, body) = match settings.api {
            Api::Anthropic => (post("v1/messages"), anthropic::encode(settings, request)),
            Api::OpenaiChat => (post("chat/completions"), openai::encode(settings, request)),
            Api::OpenaiResponses => (post("responses"), responses::encode(settings, request)),
            Api::Gemini => (
                post(&gemini::path(settings, "streamGenerateContent")).query(&[("alt", "sse")]),
                gemini::encode(settings, request),
            ),
        };

        let response = self.send(call.json(&body)).await.map_err(|error| {
            if request.has_image() {
                error.blame_image()
            } else {
                error
            }
        })?;
        let kind = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|kind| kind.to_str().ok())
            .unwrap_or_default();
        if kind.contains("json") || kind.contains("html") {
            return Err(LlmError::Malformed(format!("it is {kind}")));
        }

        // An event that never ends would be buffered whole, out of sight of the limit on replies.
        let bytes = response.bytes_stream().scan(0, |pending, chunk| {
            let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
            let ends_event = chunk.as_ref().is_ok_and(|chunk| {
                chunk
                    .windows(2)
                    .any(|pair| pair == b"\n\n" || pair == b"\n\r")
            });
            *pending = if ends_event {
                length
            } else {
                *pending + length
            };

            std::future::ready((*pending <= 2 * limits::REPLY_BYTES).then_some(chunk))
        });

        Ok(ReplyStream {
            patience: self.patience(),
            key: self.key.clone(),
            ..ReplyStream::new(SseByteStream::new(bytes).boxed(), settings.api)
        })
    }

    /// Another agent's request, with those of its headers and its query that say what it means. Any answer is given as it comes.
    pub async fn pass_on(
        &self,
        request: &Foreign,
        headers: &HeaderMap,
        query: &str,
    ) -> Result<Response, LlmError> {
        let (path, body) = request.upstream(&self.settings);
        let meant = |name: &str| {
            name.starts_with("anthropic-")
                || matches!(name, "openai-beta" | "accept" | "user-agent")
        };

        let headers = headers
            .iter()
            .filter(|(name, _)| meant(name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone()));
        let query: Vec<_> = url::form_urlencoded::parse(query.as_bytes())
            .filter(|(name, value)| {
                matches!((&**name, &**value), ("beta", _) | ("alt", "sse" | "json"))
            })
            .collect();
        let request = self
            .request(Method::POST, &path)
            .query(&query)
            .headers(headers.collect())
            .header("accept-encoding", "identity")
            .json(body);
        match timeout(limits::MODEL_SILENCE, request.send()).await {
            Ok(Err(error)) if error.is_connect() || error.is_builder() => {
                Err(LlmError::Unreachable(root_cause(&error)))
            }
            sent => sent.ok().and_then(Result::ok).ok_or(LlmError::Cut),
        }
    }

    /// Some servers quote the key that they refuse.
    pub fn without_key(&self, body: Bytes) -> Bytes {
        let text = String::from_utf8_lossy(&body);
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        key.filter(|key| text.contains(key))
            .map(|key| text.replace(key, "[key]"))
            .map_or(body, Into::into)
    }

    /// The ids of the models that the server offers.
    pub async fn list_models(&self) -> Result<Vec<String>, LlmError> {
        let path = match self.settings.api {
            Api::Anthropic => "v1/models",
            Api::Gemini => "v1beta/models",
            Api::OpenaiChat | Api::OpenaiResponses => "models",
        };

        let body = body_up_to(
            self.send(self.request(Method::GET, path)).await?,
            limits::REPLY_BYTES,
        )
        .await;
        let list: Value = serde_json::from_slice(&body)
            .map_err(|error| LlmError::Malformed(error.to_string()))?;
        let (list, id) = if self.settings.api == Api::Gemini {
            (&list["models"], "name")
        } else {
            (&list["data"], "id")
        };
        let ids = list
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|model| model[id].as_str());

        Ok(ids
            .map(|name| {
                if id == "name" {
                    name.trim_start_matches("models/")
                } else {
                    name
                }
                .to_owned()
            })
            .collect())
    }

    fn patience(&self) -> [Duration; 2] {
        let set = self
            .settings
            .stall_seconds
            .map(|seconds| [Duration::from_secs(seconds.get().into()); 2]);
        // Gemini sends a tool call whole, after as long a silence as it takes to write.
        set.unwrap_or([
            limits::MODEL_SILENCE,
            if self.settings.api == Api::Gemini {
                limits::MODEL_SILENCE
            } else {
                limits::MODEL_STALL
            },
        ])
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = Provider::base_url_of(&self.settings);
        let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        let request = self.http.request(
            method,
            format!("{}/{path}{query}", base.trim_end_matches('/')),
        );
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);

        match (self.settings.api, key) {
            (Api::Anthropic, Some(key)) => request
                .header("anthropic-version", "2023-06-01")
                .header("x-api-key", key),
            (Api::Anthropic, None) => request.header("anthropic-version", "2023-06-01"),
            (Api::Gemini, Some(key)) => request.header("x-goog-api-key", key),
            (_, Some(key)) => request.bearer_auth(key),
            (_, None) => request,
        }
    }

    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response, LlmError> {
        let sent = timeout(self.patience()[0], request.send())
            .await
            .map_err(|_| LlmError::Cut)?;
        let response = sent.map_err(|error| LlmError::Unreachable(root_cause(&error)))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }

        let retry_after = error::retry_after(response.headers());
        Err(self.failure(
            status,
            body_up_to(response, limits::JSON_BODY_BYTES).await,
            retry_after,
        ))
    }

    /// Reads an answer with an error status.
    pub fn failure(
        &self,
        status: StatusCode,
        body: Bytes,
        retry_after: Option<Duration>,
    ) -> LlmError {
        let body: Value = serde_json::from_slice(&self.without_key(body)).unwrap_or_default();
        let words = error::message(&body)
            .or(status.canonical_reason())
            .unwrap_or_default();
        let message = format!("HTTP {}: {}", status.as_u16(), shorten(words, 500));
        LlmError::sort(status.as_u16().into(), &body, message, retry_after)
    }
}

/// As much as comes before it ends, stalls or passes `bytes`.
async fn body_up_to(mut response: Response, bytes: usize) -> Bytes {
    let mut body = Vec::new();
    while body.len() < bytes
        && let Ok(Ok(Some(chunk))) = timeout(limits::HEADER_TIMEOUT, response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    body.into()
}

impl ReplyStream {
    pub(super) fn new(
        events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
        api: Api,
    ) -> Self {
        let decoder: Box<dyn Decoder> = match api {
            Api::Anthropic => Box::<anthropic::Stream>::default(),
            Api::OpenaiChat => Box::<openai::Stream>::default(),
            Api::OpenaiResponses => Box::<responses::Stream>::default(),
            Api::Gemini => Box::<gemini::Stream>::default(),
        };
        Self {
            events,
            decoder,
            tally: Tally::new(api),
            received: 0,
            over: false,
            patience: [limits::MODEL_SILENCE; 2],
            key: None,
        }
    }

    /// None once the stream is over, for whatever reason: [`Self::reply`] says whether it was whole.
    pub async fn next(&mut self) -> Result<Option<Vec<Delta>>, LlmError> {
        let mut deltas = Vec::new();
        let patience = self.patience[usize::from(self.received > 0)];
        let mut deadline = Instant::now() + patience;

        while deltas.is_empty() && !self.over {
            match timeout_at(deadline, self.events.next()).await {
                Ok(Some(Ok(event))) => {
                    if let Some(mut data) = event.data.filter(|data| !data.trim().is_empty()) {
                        self.tally.feed(&data);
                        if let Some(key) = self.key.as_ref().filter(|_| self.tally.failed) {
                            data = data.replace(key.expose_secret(), "[key]");
                        }

                        self.over = !self.decoder.feed(&data, &mut deltas)?;
                        // A ping shows that the connection lives, not that the model does.
                        if !data.contains("\"ping\"") && !data.contains("\"keepalive\"") {
                            deadline = Instant::now() + patience;
                        }
                    }
                }
                Ok(Some(Err(_)) | None) | Err(_) => self.over = true,
            }
        }

        for Delta::Text(text) | Delta::Thinking(text) | Delta::ToolArguments { text, .. } in &deltas
        {
            self.received += text.len();
        }

        if self.received > limits::REPLY_BYTES {
            return Err(LlmError::TooLong);
        }

        Ok((!deltas.is_empty()).then_some(deltas))
    }

    /// An error if no finish reason came.
    pub fn reply(&mut self) -> Result<Reply, LlmError> {
        Ok(Reply {
            finish: self.decoder.finish().ok_or(LlmError::Cut)?,
            blocks: self.decoder.blocks(),
        })
    }

    /// What has come so far, as if the output limit had ended it here.
    pub fn cut_short(&mut self) -> Reply {
        Reply {
            finish: Finish::Length,
            blocks: self.decoder.blocks(),
        }
    }

    /// What the provider has reported so far, and whether that is its last word.
    pub fn billed(&self) -> (Option<Billed>, bool) {
        self.tally.billed()
    }

    /// Bytes of text, thinking and tool arguments so far.
    pub fn received(&self) -> usize {
        self.received
    }
}
