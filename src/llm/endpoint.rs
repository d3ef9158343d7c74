//! The HTTP side of calling a model: its address, its key, its time-outs and its error responses.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::timeout;

use super::providers::{self, Codec, ServiceAccount, vertex};
use super::stream::Timeouts;
use super::{ExternalRequest, LlmError, Provider, ReplyStream, Request, error};
use crate::limits;
use crate::protocol::models::{ModelSettings, ProviderId, is_account_header};
use crate::protocol::text::{root_cause, shorten};

/// A model that is ready to be called.
#[derive(Clone)]
pub struct Endpoint {
    pub http: reqwest::Client,
    pub settings: ModelSettings,
    pub key: Option<SecretString>,
}

impl Endpoint {
    /// Calls the model, and returns its reply as a stream.
    pub async fn stream(&self, request: &Request) -> Result<ReplyStream, LlmError> {
        let codec = self.codec();
        let path = codec.stream_path(&self.settings);
        let body = codec.encode(&self.settings, request);
        let http_request = self.model_request(&path, &body, HeaderMap::new()).await?;

        let response = match self.send(http_request.query(codec.stream_query())).await {
            Ok(response) => response,
            Err(error) => {
                let error = error.attribute_to_thinking(request.thinking);
                if request.has_image() {
                    return Err(error.attribute_to_image());
                }
                return Err(error);
            }
        };

        let content_type = response.headers().get(CONTENT_TYPE);
        if let Some(Ok(content_type)) = content_type.map(|value| value.to_str())
            && !codec.streams_json_lines()
            && (content_type.contains("/json") || content_type.contains("html"))
        {
            return Err(LlmError::Malformed(format!("it is {content_type}")));
        }

        Ok(ReplyStream::from_response(
            response,
            codec,
            self.timeouts(),
            self.key.clone(),
        ))
    }

    /// Sends an external agent's request, and returns the response whatever its status. Of the
    /// agent's own `headers` and `query`, only those that say what the request means are sent.
    pub async fn forward(
        &self,
        request: &ExternalRequest,
        headers: &HeaderMap,
        query: &str,
    ) -> Result<Response, LlmError> {
        let headers: HeaderMap = headers
            .iter()
            .filter(|(name, _)| is_forwarded_header(name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        let query: Vec<_> = url::form_urlencoded::parse(query.as_bytes())
            .filter(|(name, value)| is_forwarded_parameter(name, value))
            .collect();

        let path = request.route.upstream_path(&self.settings);
        let http_request = self.model_request(&path, request.body(), headers).await?;
        let http_request = http_request
            .query(&query)
            .header("accept-encoding", "identity");

        match timeout(limits::MODEL_START_TIMEOUT, http_request.send()).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(error)) if error.is_connect() || error.is_builder() => {
                Err(LlmError::Unreachable(root_cause(&error)))
            }
            // The provider may have received it, and may bill it.
            Ok(Err(_)) | Err(_) => Err(LlmError::Interrupted),
        }
    }

    /// Replaces the key wherever it occurs in a body. Some servers quote the key that they refuse.
    pub fn redact_key(&self, body: Bytes) -> Bytes {
        let key = self.key.iter().map(ExposeSecret::expose_secret);

        let mut body = body;
        for secret in key.chain(self.settings.headers.secret_values()) {
            let text = String::from_utf8_lossy(&body);
            if text.contains(secret) {
                body = text.replace(secret, "[key]").into();
            }
        }
        body
    }

    /// Turns a response with an error status into an error.
    pub fn parse_error(
        &self,
        status: StatusCode,
        body: Bytes,
        retry_after: Option<Duration>,
    ) -> LlmError {
        let body = error::parse_body(&self.redact_key(body));
        let reason = error::message_in(&body)
            .or(status.canonical_reason())
            .unwrap_or_default();
        let reason = shorten(reason, error::MESSAGE_CHARS);

        let message = format!("HTTP {}: {reason}", status.as_u16());
        LlmError::classify(status.as_u16().into(), &body, message, retry_after)
    }

    /// Starts a request with the key and the model's headers. `path` is under the model's base URL
    /// or, if it starts with a slash, beside the `/v1` at that URL's end.
    pub(super) async fn request(
        &self,
        method: Method,
        path: &str,
    ) -> Result<RequestBuilder, LlmError> {
        // A base URL may have a query, which must stay at the end.
        let base_url = Provider::base_url_of(&self.settings);
        let (base, query) = base_url.split_at(base_url.find('?').unwrap_or(base_url.len()));
        let base = base.trim_end_matches('/');
        let url = if path.starts_with('/') {
            format!("{}{path}{query}", base.trim_end_matches("/v1"))
        } else {
            format!("{base}/{path}{query}")
        };

        let mut request = self.http.request(method, url);
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        request = match key {
            Some(key) if self.is_on_vertex() => request.bearer_auth(vertex::token(key).await?),
            // The file holds a private key, which must never leave this server.
            Some(key) if ServiceAccount::parse(key).is_some() => {
                let message = "a service account's key file is only for the provider `vertex`";
                return Err(LlmError::Key(message.to_owned()));
            }
            _ => self.codec().add_headers(request, key),
        };

        let mut headers = HeaderMap::new();
        for (name, value) in self.settings.headers.iter() {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value.try_into()) {
                headers.insert(name, value);
            }
        }
        Ok(request.headers(headers))
    }

    /// Starts a call of the model. `path` and `body` are as its maker's own API takes them.
    async fn model_request(
        &self,
        path: &str,
        body: &Value,
        mut headers: HeaderMap,
    ) -> Result<RequestBuilder, LlmError> {
        for (name, _) in self.settings.headers.iter() {
            headers.remove(name);
        }

        if self.is_on_vertex() {
            let (path, body) = vertex::adapt(&self.settings, path, body, &mut headers);
            let request = self.request(Method::POST, &path).await?;
            return Ok(request.headers(headers).json(&body));
        }

        let request = self.request(Method::POST, path).await?;
        Ok(request.headers(headers).json(body))
    }

    /// Sends a request, and turns any status but success into an error.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response, LlmError> {
        let response = timeout(self.timeouts().first_output, request.send())
            .await
            .map_err(|_| LlmError::Interrupted)?
            .map_err(|error| LlmError::Unreachable(root_cause(&error)))?;

        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }

        let retry_after = error::retry_after(response.headers());
        let body = read_body(response, limits::JSON_BODY_BYTES).await;
        Err(self.parse_error(status, body, retry_after))
    }

    fn codec(&self) -> &'static dyn Codec {
        providers::codec_for(&self.settings)
    }

    fn is_on_vertex(&self) -> bool {
        self.settings.provider() == Some(ProviderId::Vertex)
    }

    fn timeouts(&self) -> Timeouts {
        match self.settings.stall_seconds {
            Some(seconds) => Timeouts::both(Duration::from_secs(seconds.get().into())),
            None => Timeouts {
                first_output: limits::MODEL_START_TIMEOUT,
                between_outputs: self.codec().stall_timeout(),
            },
        }
    }
}

fn is_forwarded_header(name: &HeaderName) -> bool {
    let name = name.as_str();
    // An agent must not choose which of the key's accounts pays.
    if is_account_header(name) {
        return false;
    }
    name.starts_with("anthropic-") || matches!(name, "openai-beta" | "accept" | "user-agent")
}

fn is_forwarded_parameter(name: &str, value: &str) -> bool {
    matches!((name, value), ("beta", _) | ("alt", "sse" | "json"))
}

/// Reads as much of a body as comes before it ends, stalls or passes `max_bytes`.
pub(super) async fn read_body(mut response: Response, max_bytes: usize) -> Bytes {
    let mut body = Vec::new();
    while body.len() < max_bytes
        && let Ok(Ok(Some(chunk))) = timeout(limits::HEADER_TIMEOUT, response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }

    body.into()
}
