//! A client of the HTTP API, for the commands.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use parking_lot::RwLock;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sse_stream::SseByteStream;
use url::Url;

use crate::protocol::api::{ErrorAnswer, ErrorDetail, Page};
use crate::protocol::ids::{ChannelId, RunId};
use crate::protocol::log::{Body, Event, RunToken};
use crate::protocol::runs::Standing;
use crate::protocol::text::root_cause;
use crate::{config, fetch, limits};

/// Enough to outlast a restart of the server.
const RECONNECTS: u32 = 60;
const RATE_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    /// A relay's is renewed.
    token: Arc<RwLock<String>>,
}

/// An event as it was sent, and its typed view if this release knows it.
pub struct Received {
    pub json: String,
    pub event: Option<Event>,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(
        "cannot reach the server at {0} ({1}). Start it with `appkiln serve`, or check its address in APPKILN_URL or `appkiln login`"
    )]
    Unreachable(String, String),
    #[error("{}{}", .1.message, .1.hint.as_ref().map(|hint| format!(" {hint}")).unwrap_or_default())]
    Refused(StatusCode, Box<ErrorDetail>),
    #[error(
        "the answer from {0} (HTTP {1}) is not appkiln's. Check its address in APPKILN_URL or `appkiln login`"
    )]
    Foreign(String, u16),
}

impl Client {
    pub fn new(base: Url, token: String) -> reqwest::Result<Self> {
        let http = if config::is_local(&base) {
            fetch::client().no_proxy()
        } else {
            fetch::client()
        };
        Ok(Self {
            http: http.build()?,
            base,
            token: Arc::new(token.into()),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, ClientError> {
        self.json(self.request(Method::GET, path)).await
    }

    /// Up to `limit` items of a list, and whether there are more.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &[&str],
        limit: usize,
    ) -> Result<(Vec<T>, bool), ClientError> {
        self.list_where(path, &[], limit).await
    }

    pub async fn list_where<T: DeserializeOwned>(
        &self,
        path: &[&str],
        filter: &[(&str, &str)],
        limit: usize,
    ) -> Result<(Vec<T>, bool), ClientError> {
        let mut items = Vec::new();
        let mut cursor = None;

        loop {
            let page: Page<T> = self
                .json(
                    self.request(Method::GET, path)
                        .query(filter)
                        .query(&[("cursor", cursor)]),
                )
                .await?;
            items.extend(page.items);
            cursor = page.next;

            if cursor.is_none() || items.len() >= limit {
                let more = cursor.is_some() || items.len() > limit;
                items.truncate(limit);
                return Ok((items, more));
            }
        }
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        self.json(self.request(Method::POST, path).json(body)).await
    }

    /// For a command that sends many: it waits whenever a rate limit says so.
    pub async fn post_patiently<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        loop {
            match self.post(path, body).await {
                Err(ClientError::Refused(_, error)) if error.code == "rate_limited" => {
                    tokio::time::sleep(RATE_PAUSE).await
                }
                answer => return answer,
            }
        }
    }

    /// However often it is sent under the key.
    pub async fn post_once<T: DeserializeOwned>(
        &self,
        path: &[&str],
        key: &str,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        self.json(
            self.request(Method::POST, path)
                .header("idempotency-key", key)
                .json(body),
        )
        .await
    }

    /// `root` is the API's or the live channel's.
    pub async fn publish(
        &self,
        root: &[&str],
        run: &str,
        producer: &str,
        number: u64,
        batch: Bytes,
    ) -> Result<(), ClientError> {
        let request = self
            .request_under(root, Method::POST, &["runs", run, "events"])
            .header("content-type", "application/json");

        // A proxy's sign-in page is a 200 too.
        #[derive(serde::Deserialize)]
        struct Taken {
            #[serde(rename = "accepted")]
            _accepted: u64,
        }

        self.json::<Taken>(
            request
                .header("producer-id", producer)
                .header("producer-seq", number)
                .body(batch),
        )
        .await
        .map(drop)
    }

    pub async fn heartbeat(&self, run: &RunId, wait: bool) -> Result<Standing, ClientError> {
        self.json(
            self.request(Method::POST, &["runs", run.as_str(), "heartbeat"])
                .query(&[("wait", wait)]),
        )
        .await
    }

    /// Swaps its signed token for a fresh one.
    pub async fn renew(&self, run: &ChannelId) -> Result<(), ClientError> {
        let fresh: RunToken = self
            .json(self.request_under(&["rt"], Method::POST, &["runs", run.as_str(), "token"]))
            .await?;
        *self.token.write() = fresh.token;
        Ok(())
    }

    /// With no credential yet. `path` may have a query.
    pub fn meter(&self, method: Method, run: &RunId, path: &str) -> RequestBuilder {
        self.http.request(
            method,
            format!(
                "{}/llm/{run}/{path}",
                self.base.as_str().trim_end_matches('/')
            ),
        )
    }

    pub fn page(&self, run: &RunId) -> String {
        format!("{}/runs/{run}", self.base.origin().ascii_serialization())
    }

    pub async fn patch<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        self.json(self.request(Method::PATCH, path).json(body))
            .await
    }

    pub async fn delete(&self, path: &[&str]) -> Result<(), ClientError> {
        self.send(self.request(Method::DELETE, path))
            .await
            .map(drop)
    }

    pub async fn delete_where(
        &self,
        path: &[&str],
        query: &impl Serialize,
    ) -> Result<(), ClientError> {
        self.send(self.request(Method::DELETE, path).query(query))
            .await
            .map(drop)
    }

    pub async fn put<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        self.json(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn upload<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &impl Serialize,
        body: Vec<u8>,
    ) -> Result<T, ClientError> {
        self.json(self.request(Method::POST, path).query(query).body(body))
            .await
    }

    pub async fn download(
        &self,
        path: &[&str],
        query: &(impl Serialize + ?Sized),
    ) -> Result<Bytes, ClientError> {
        self.send(self.request(Method::GET, path).query(query))
            .await?
            .bytes()
            .await
            .map_err(|error| self.unreachable(&error))
    }

    /// Every event of a run, once, to its terminal one. A lost connection is resumed where it broke.
    pub fn follow<'a>(
        &'a self,
        run: &'a RunId,
    ) -> impl Stream<Item = Result<Received, ClientError>> + 'a {
        async_stream::try_stream! {
            let (mut last, mut failures) = ("0".to_owned(), 0);
            'connect: loop {
                let request = self.request(Method::GET, &["runs", run.as_str(), "events"]).header("accept", "text/event-stream");
                match self.send(request.header("last-event-id", &last)).await {
                    Ok(response) if response.status() == StatusCode::NO_CONTENT => break,
                    Ok(response) => {
                        // Heartbeats count as signs of life, so the deadline is on bytes and not on events.
                        let bytes = futures_util::stream::unfold(response, async |mut response| {
                            let chunk = tokio::time::timeout(limits::HEARTBEAT * 3, response.chunk()).await.ok()?.transpose()?;
                            Some((chunk, response))
                        });
                        let mut frames = SseByteStream::new(bytes).boxed();
                        while let Some(Ok(frame)) = frames.next().await {
                            let (Some(id), Some(json)) = (frame.id, frame.data) else { continue };
                            (last, failures) = (id, 0);
                            let received = Received::new(json);
                            let ended = received.is_terminal();
                            yield received;
                            if ended {
                                break 'connect;
                            }
                        }
                    }
                    Err(error) if last != "0" && failures < RECONNECTS && error.may_pass() => {
                        if failures == 0 {
                            tracing::warn!("lost the server; trying for a minute. The run goes on when `appkiln serve` starts");
                        }
                        failures += 1;
                    }
                    Err(error) => Err(error)?,
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    /// Each part of `path` is one segment, whatever it holds, but `.` and `..` are dropped.
    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.request_under(&["api", "v1"], method, path)
    }

    fn request_under(&self, root: &[&str], method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(root).extend(path);
        }
        self.http
            .request(method, url)
            .bearer_auth(self.token.read())
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, ClientError> {
        let response = self
            .send(request.header("accept", "application/json"))
            .await?;
        let status = response.status();
        response.json().await.map_err(|_| self.foreign(status))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let response = request
            .send()
            .await
            .map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }

        Err(response
            .json()
            .await
            .map_or(self.foreign(status), |answer: ErrorAnswer| {
                ClientError::Refused(status, answer.error.into())
            }))
    }

    fn unreachable(&self, error: &reqwest::Error) -> ClientError {
        ClientError::Unreachable(self.base.origin().ascii_serialization(), root_cause(error))
    }

    fn foreign(&self, status: StatusCode) -> ClientError {
        ClientError::Foreign(self.base.origin().ascii_serialization(), status.as_u16())
    }
}

impl Received {
    pub fn new(json: String) -> Self {
        Self {
            event: serde_json::from_str(&json).ok(),
            json,
        }
    }

    fn is_terminal(&self) -> bool {
        matches!(&self.event, Some(Event { body: Body::Status(change), .. }) if change.status.is_terminal())
    }
}

impl ClientError {
    fn may_pass(&self) -> bool {
        match self {
            Self::Unreachable(..) => true,
            Self::Refused(status, _) => status.is_server_error(),
            Self::Foreign(_, status) => *status >= 500,
        }
    }
}
