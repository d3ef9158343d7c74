//! The HTTP side of calling a model: its address, its key, its time-outs and its error responses.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::timeout;

use super::providers::{self, Codec};
use super::stream::Timeouts;
use super::{ExternalRequest, LlmError, Provider, ReplyStream, Request, error};
use crate::limits;
use crate::protocol::models::ModelSettings;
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
        let http_request = self
            .request(Method::POST, &codec.stream_path(&self.settings))
            .query(codec.stream_query())
            .json(&codec.encode(&self.settings, request));

        let response = match self.send(http_request).await {
            Ok(response) => response,
            Err(error) if request.has_image() => return Err(error.attribute_to_image()),
            Err(error) => return Err(error),
        };

        let content_type = response.headers().get(CONTENT_TYPE);
        if let Some(Ok(content_type)) = content_type.map(|value| value.to_str())
            && (content_type.contains("json") || content_type.contains("html"))
        {
            return Err(LlmError::Malformed(format!("it is {content_type}")));
        }

        Ok(ReplyStream::from_response(
            response,
            self.settings.api,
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

        let http_request = self
            .request(Method::POST, &request.route.upstream_path(&self.settings))
            .query(&query)
            .headers(headers)
            .header("accept-encoding", "identity")
            .json(request.body());

        match timeout(limits::MODEL_START_TIMEOUT, http_request.send()).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(error)) if error.is_connect() || error.is_builder() => {
                Err(LlmError::Unreachable(root_cause(&error)))
            }
            // The provider may have received it, and may bill it.
            Ok(Err(_)) | Err(_) => Err(LlmError::Interrupted),
        }
    }

    /// Returns the names of the models that the provider offers.
    pub async fn list_models(&self) -> Result<Vec<String>, LlmError> {
        let codec = self.codec();
        let request = self.request(Method::GET, codec.models_path());
        let body = read_body(self.send(request).await?, limits::REPLY_BYTES).await;

        let listing: Value = serde_json::from_slice(&body)
            .map_err(|error| LlmError::Malformed(error.to_string()))?;
        Ok(codec.model_names(&listing))
    }

    /// Replaces the key wherever it occurs in a body. Some servers quote the key that they refuse.
    pub fn redact_key(&self, body: Bytes) -> Bytes {
        let Some(key) = &self.key else {
            return body;
        };

        let text = String::from_utf8_lossy(&body);
        if text.contains(key.expose_secret()) {
            return text.replace(key.expose_secret(), "[key]").into();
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
        let body: Value = serde_json::from_slice(&self.redact_key(body)).unwrap_or_default();
        let reason = error::message_in(&body)
            .or(status.canonical_reason())
            .unwrap_or_default();
        let reason = shorten(reason, error::MESSAGE_CHARS);

        let message = format!("HTTP {}: {reason}", status.as_u16());
        LlmError::classify(status.as_u16().into(), &body, message, retry_after)
    }

    /// Starts a request to a path under the model's base URL, with the key in its headers.
    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        // A base URL may have a query, which must stay at the end.
        let base_url = Provider::base_url_of(&self.settings);
        let (base, query) = base_url.split_at(base_url.find('?').unwrap_or(base_url.len()));
        let url = format!("{}/{path}{query}", base.trim_end_matches('/'));

        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        self.codec()
            .add_headers(self.http.request(method, url), key)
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
        providers::codec(self.settings.api)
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
    name.starts_with("anthropic-") || matches!(name, "openai-beta" | "accept" | "user-agent")
}

fn is_forwarded_parameter(name: &str, value: &str) -> bool {
    matches!((name, value), ("beta", _) | ("alt", "sse" | "json"))
}

/// Reads as much of a body as comes before it ends, stalls or passes `max_bytes`.
async fn read_body(mut response: Response, max_bytes: usize) -> Bytes {
    let mut body = Vec::new();
    while body.len() < max_bytes
        && let Ok(Ok(Some(chunk))) = timeout(limits::HEADER_TIMEOUT, response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }

    body.into()
}
