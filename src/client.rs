//! A client for the HTTP API, used by the commands, the MCP server and mirrors.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use parking_lot::RwLock;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sse_stream::{Sse, SseByteStream};
use url::Url;

use crate::protocol::api::{ErrorDetail, ErrorResponse, Page};
use crate::protocol::ids::{ChannelId, RunId};
use crate::protocol::log::{Event, EventBody, RunToken};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::MirrorStatus;
use crate::protocol::sites::{NewPublication, PublishPlan};
use crate::protocol::text::root_cause;
use crate::{fetch, limits};

/// The path prefix of the API.
pub const API_ROOT: &[&str] = &["api", "v1"];
/// The path prefix of the live channel.
pub const CHANNEL_ROOT: &[&str] = &["rt"];

/// How often in a row a lost event stream is reopened: enough to outlast a server restart.
const MAX_RECONNECTS: u32 = 60;
const RECONNECT_DELAY: Duration = Duration::from_secs(1);
const RATE_LIMIT_DELAY: Duration = Duration::from_secs(10);

/// Sends authenticated requests to one server.
///
/// Methods take a route as a list of path segments under [`API_ROOT`]. Each segment is
/// percent-encoded, whatever it holds, but `.` and `..` are dropped.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    /// The bearer token. It is behind a lock because a relay renews it.
    token: Arc<RwLock<String>>,
}

/// The first items of a paginated list.
pub struct Listed<T> {
    pub items: Vec<T>,
    /// Whether the list goes on past `items`.
    pub has_more: bool,
}

/// One event of a run's log.
pub struct ReceivedEvent {
    /// The event exactly as the server sent it.
    pub json: String,
    /// The parsed event, or `None` if this release does not know its type.
    pub event: Option<Event>,
}

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(
        "cannot reach the server at {origin} ({cause}). Start it with `appkiln serve`, or check \
         its address in APPKILN_URL or `appkiln login`"
    )]
    Unreachable { origin: String, cause: String },
    /// The server responded with one of the API's errors.
    #[error("{}", message_with_hint(.1))]
    Api(StatusCode, Box<ErrorDetail>),
    /// Something responded, but not with the API's JSON. It may be a proxy or another program.
    #[error(
        "the answer from {origin} (HTTP {status}) is not appkiln's. Check its address in \
         APPKILN_URL or `appkiln login`"
    )]
    UnexpectedResponse { origin: String, status: u16 },
}

impl Client {
    /// Creates a client for the server at `base`.
    pub fn new(base: Url, token: String) -> reqwest::Result<Self> {
        Ok(Self {
            http: fetch::client().build()?,
            base,
            token: Arc::new(RwLock::new(token)),
        })
    }

    /// Sends a GET request and parses the JSON response.
    pub async fn get<T: DeserializeOwned>(&self, route: &[&str]) -> Result<T, ClientError> {
        self.send_for_json(self.request(Method::GET, route)).await
    }

    /// Sends a GET request with a query string and parses the JSON response.
    pub async fn get_with_query<T: DeserializeOwned>(
        &self,
        route: &[&str],
        query: &impl Serialize,
    ) -> Result<T, ClientError> {
        let request = self.request(Method::GET, route).query(query);
        self.send_for_json(request).await
    }

    /// Fetches pages of a list route until it has `limit` items or the list ends.
    pub async fn list<T: DeserializeOwned>(
        &self,
        route: &[&str],
        query: &[(&str, &str)],
        limit: usize,
    ) -> Result<Listed<T>, ClientError> {
        let mut items = Vec::new();
        let mut cursor = None;

        loop {
            let request = self
                .request(Method::GET, route)
                .query(query)
                .query(&[("cursor", cursor)]);
            let page: Page<T> = self.send_for_json(request).await?;
            items.extend(page.items);
            cursor = page.next;

            if cursor.is_none() || items.len() >= limit {
                let has_more = cursor.is_some() || items.len() > limit;
                items.truncate(limit);
                return Ok(Listed { items, has_more });
            }
        }
    }

    /// Fetches every page of a list route.
    pub async fn list_all<T: DeserializeOwned>(
        &self,
        route: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, ClientError> {
        Ok(self.list(route, query, usize::MAX).await?.items)
    }

    /// Sends a POST request with a JSON body and parses the JSON response.
    pub async fn post<T: DeserializeOwned>(
        &self,
        route: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let request = self.request(Method::POST, route).json(body);
        self.send_for_json(request).await
    }

    /// Sends a POST request that has no body and expects none.
    pub async fn post_empty(&self, route: &[&str]) -> Result<(), ClientError> {
        self.send(self.request(Method::POST, route)).await?;
        Ok(())
    }

    /// Like [`Self::post`], but waits and retries for as long as a rate limit rejects the request.
    pub async fn post_retrying<T: DeserializeOwned>(
        &self,
        route: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        loop {
            match self.post(route, body).await {
                Err(ClientError::Api(_, error)) if error.code == "rate_limited" => {
                    tokio::time::sleep(RATE_LIMIT_DELAY).await;
                }
                result => return result,
            }
        }
    }

    /// Like [`Self::post`], but takes effect once however often it is sent with the same `key`.
    pub async fn post_idempotent<T: DeserializeOwned>(
        &self,
        route: &[&str],
        key: &str,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let request = self
            .request(Method::POST, route)
            .header("idempotency-key", key)
            .json(body);
        self.send_for_json(request).await
    }

    /// Sends a PUT request with a JSON body and parses the JSON response.
    pub async fn put<T: DeserializeOwned>(
        &self,
        route: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let request = self.request(Method::PUT, route).json(body);
        self.send_for_json(request).await
    }

    /// Sends a PATCH request with a JSON body and parses the JSON response.
    pub async fn patch<T: DeserializeOwned>(
        &self,
        route: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let request = self.request(Method::PATCH, route).json(body);
        self.send_for_json(request).await
    }

    /// Sends a DELETE request.
    pub async fn delete(&self, route: &[&str]) -> Result<(), ClientError> {
        self.delete_with_query(route, &()).await
    }

    /// Sends a DELETE request with a query string.
    pub async fn delete_with_query(
        &self,
        route: &[&str],
        query: &impl Serialize,
    ) -> Result<(), ClientError> {
        let request = self.request(Method::DELETE, route).query(query);
        self.send(request).await?;
        Ok(())
    }

    /// Sends a POST request with a raw body and parses the JSON response.
    pub async fn upload<T: DeserializeOwned>(
        &self,
        route: &[&str],
        query: &impl Serialize,
        body: Vec<u8>,
    ) -> Result<T, ClientError> {
        let request = self.request(Method::POST, route).query(query).body(body);
        self.send_for_json(request).await
    }

    /// Sends a GET request and returns the raw response body.
    pub async fn download(
        &self,
        route: &[&str],
        query: &(impl Serialize + ?Sized),
    ) -> Result<Bytes, ClientError> {
        let request = self.request(Method::GET, route).query(query);
        let response = self.send(request).await?;
        response
            .bytes()
            .await
            .map_err(|error| self.unreachable(&error))
    }

    /// Fetches what a publication would mean for the site's data.
    pub async fn publish_plan(
        &self,
        project: &str,
        publication: &NewPublication,
    ) -> Result<PublishPlan, ClientError> {
        let request = self
            .request(Method::GET, &["projects", project, "publish"])
            .query(&[("version", publication.version)])
            .query(&[("audience", publication.audience)])
            .query(&[("data", publication.data)]);
        self.send_for_json(request).await
    }

    /// Downloads one of a project's source files, from the latest version if none is given.
    pub async fn download_project_file(
        &self,
        project: &str,
        path: &ProjectPath,
        version: Option<i64>,
    ) -> Result<Bytes, ClientError> {
        let mut route = vec!["projects", project, "files"];
        route.extend(path.as_str().split('/'));
        self.download(&route, &[("version", version)]).await
    }

    /// Appends a batch of events to a run's log, under [`API_ROOT`] or [`CHANNEL_ROOT`].
    pub async fn publish_batch(
        &self,
        root: &[&str],
        run: &str,
        producer: &str,
        sequence: u64,
        batch: Bytes,
    ) -> Result<(), ClientError> {
        #[derive(Deserialize)]
        struct Acknowledgement {
            #[serde(rename = "accepted")]
            _accepted: u64,
        }

        let request = self
            .request_under(root, Method::POST, &["runs", run, "events"])
            .header("content-type", "application/json")
            .header("producer-id", producer)
            .header("producer-seq", sequence)
            .body(batch);

        // The status alone proves nothing, because a proxy's sign-in page is a 200 too.
        self.send_for_json::<Acknowledgement>(request).await?;
        Ok(())
    }

    /// Tells the server that a mirror is alive. With `wait`, the server holds the request until
    /// the run is cancelled or the next heartbeat is due.
    pub async fn heartbeat(&self, run: &RunId, wait: bool) -> Result<MirrorStatus, ClientError> {
        let request = self
            .request(Method::POST, &["runs", run.as_str(), "heartbeat"])
            .query(&[("wait", wait)]);
        self.send_for_json(request).await
    }

    /// Replaces this client's signed run token with a fresh one.
    pub async fn renew_token(&self, run: &ChannelId) -> Result<(), ClientError> {
        let route = ["runs", run.as_str(), "token"];
        let request = self.request_under(CHANNEL_ROOT, Method::POST, &route);
        let renewed: RunToken = self.send_for_json(request).await?;

        *self.token.write() = renewed.token;
        Ok(())
    }

    /// Starts a request to a run's meter, with no credential yet. `path` may include a query.
    pub fn meter_request(&self, method: Method, run: &RunId, path: &str) -> RequestBuilder {
        let base = self.base.as_str().trim_end_matches('/');
        self.http
            .request(method, format!("{base}/llm/{run}/{path}"))
    }

    /// Returns the URL of a run's page in the web app.
    pub fn run_page_url(&self, run: &RunId) -> String {
        format!("{}/runs/{run}", self.origin())
    }

    /// Streams every event of a run exactly once, up to its terminal event. A lost connection is
    /// resumed after the last event that was received.
    pub fn follow_run<'a>(
        &'a self,
        run: &'a RunId,
    ) -> impl Stream<Item = Result<ReceivedEvent, ClientError>> + 'a {
        async_stream::try_stream! {
            let mut last_id = "0".to_owned();
            let mut failures = 0;

            'connect: loop {
                match self.open_event_stream(run, &last_id).await {
                    Ok(response) if response.status() == StatusCode::NO_CONTENT => break,
                    Ok(response) => {
                        let mut frames = sse_frames(response);
                        while let Some(Ok(frame)) = frames.next().await {
                            let (Some(id), Some(json)) = (frame.id, frame.data) else {
                                continue;
                            };
                            last_id = id;
                            failures = 0;

                            let received = ReceivedEvent::parse(json);
                            let is_last = received.is_terminal();
                            yield received;
                            if is_last {
                                break 'connect;
                            }
                        }
                    }
                    Err(error)
                        if last_id != "0" && failures < MAX_RECONNECTS && error.is_transient() =>
                    {
                        if failures == 0 {
                            tracing::warn!(
                                "lost the server; trying for a minute. The run goes on when \
                                 `appkiln serve` starts"
                            );
                        }
                        failures += 1;
                    }
                    Err(error) => Err(error)?,
                }

                tokio::time::sleep(RECONNECT_DELAY).await;
            }
        }
    }

    async fn open_event_stream(&self, run: &RunId, last_id: &str) -> Result<Response, ClientError> {
        let request = self
            .request(Method::GET, &["runs", run.as_str(), "events"])
            .header("accept", "text/event-stream")
            .header("last-event-id", last_id);
        self.send(request).await
    }

    fn request(&self, method: Method, route: &[&str]) -> RequestBuilder {
        self.request_under(API_ROOT, method, route)
    }

    fn request_under(&self, root: &[&str], method: Method, route: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(root).extend(route);
        }

        self.http
            .request(method, url)
            .bearer_auth(self.token.read())
    }

    async fn send_for_json<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<T, ClientError> {
        let request = request.header("accept", "application/json");
        let response = self.send(request).await?;
        let status = response.status();

        response.json().await.map_err(|_| self.unexpected(status))
    }

    /// Sends a request, and turns any status but a success into an error.
    async fn send(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let response = request
            .send()
            .await
            .map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }

        match response.json::<ErrorResponse>().await {
            Ok(body) => Err(ClientError::Api(status, Box::new(body.error))),
            Err(_) => Err(self.unexpected(status)),
        }
    }

    fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    fn unreachable(&self, error: &reqwest::Error) -> ClientError {
        ClientError::Unreachable {
            origin: self.origin(),
            cause: root_cause(error),
        }
    }

    fn unexpected(&self, status: StatusCode) -> ClientError {
        ClientError::UnexpectedResponse {
            origin: self.origin(),
            status: status.as_u16(),
        }
    }
}

impl ReceivedEvent {
    /// Parses an event, keeping its JSON even if its type is unknown.
    pub fn parse(json: String) -> Self {
        Self {
            event: serde_json::from_str(&json).ok(),
            json,
        }
    }

    /// Returns the event's body, if its type is known.
    pub fn into_body(self) -> Option<EventBody> {
        self.event.map(|event| event.body)
    }

    fn is_terminal(&self) -> bool {
        match self.event.as_ref().map(|event| &event.body) {
            Some(EventBody::Status(change)) => change.status.is_terminal(),
            _ => false,
        }
    }
}

impl ClientError {
    /// Returns the parsed `details` of an API error, if the error has the given code.
    pub fn details<T: DeserializeOwned>(&self, code: &str) -> Option<T> {
        match self {
            Self::Api(_, error) if error.code == code => {
                T::deserialize(error.details.as_ref()?).ok()
            }
            _ => None,
        }
    }

    /// Returns whether the same request may succeed later.
    fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. } => true,
            Self::Api(status, _) => status.is_server_error(),
            Self::UnexpectedResponse { status, .. } => *status >= 500,
        }
    }
}

/// Splits a response into server-sent events. The stream ends if the server goes silent.
///
/// Heartbeats are signs of life but not events, so the timeout applies to bytes.
fn sse_frames(response: Response) -> BoxStream<'static, Result<Sse, sse_stream::Error>> {
    let chunks = futures_util::stream::unfold(response, async |mut response| {
        let read = tokio::time::timeout(limits::HEARTBEAT_INTERVAL * 3, response.chunk());
        let chunk = read.await.ok()?.transpose()?;
        Some((chunk, response))
    });
    SseByteStream::new(chunks).boxed()
}

fn message_with_hint(error: &ErrorDetail) -> String {
    match &error.hint {
        Some(hint) => format!("{} {hint}", error.message),
        None => error.message.clone(),
    }
}
