//! A scripted model, served over HTTP in the form of the route that is asked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};
use tokio::sync::Notify;

/// The routes that take the next reply of the script.
const SCRIPTED_ROUTES: [&str; 9] = [
    "/v1/chat/completions",
    "/v1/responses",
    "/v1/images/generations",
    "/v1/audio/speech",
    "/v1/messages",
    "/v1/messages/count_tokens",
    "/v1beta/models/scripted:streamGenerateContent",
    "/v1beta/models/scripted:generateContent",
    "/v1beta/models/scripted:countTokens",
];

/// A model provider on loopback that plays scripted replies and records the requests.
#[derive(Clone)]
pub struct Model {
    pub url: String,
    script: Arc<Mutex<Script>>,
    gate: Arc<Notify>,
}

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    rule: Option<fn(&Value) -> Reply>,
    requests: Vec<(HeaderMap, Value)>,
    open_streams: usize,
}

/// One scripted response of a [`Model`].
#[derive(Clone, Default)]
pub struct Reply {
    pub(super) thinking: String,
    pub(super) text: String,
    pub(super) calls: Vec<(&'static str, String)>,
    pub(super) end: End,
    /// How long its body takes to stream, not counting the finish reason.
    pub time: Duration,
}

/// How a reply ends.
#[derive(Clone, Default)]
pub(super) enum End {
    #[default]
    Stop,
    Length,
    /// The connection closes with no finish reason.
    Cut,
    /// The finish reason waits for [`Model::release`].
    Held,
    /// The finish reason comes a little late.
    Slow,
    /// The body is exactly this text.
    Raw(String),
    /// A JSON response: its status, its `Retry-After` in seconds, and its body.
    Status(u16, u64, Value),
}

impl Reply {
    /// Returns a reply that streams `text` and then stops normally.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Adds a native tool call.
    pub fn call(mut self, name: &'static str, arguments: impl ToString) -> Self {
        self.calls.push((name, arguments.to_string()));
        self
    }

    /// Ends the reply as if it had reached its output limit.
    pub fn length(self) -> Self {
        Self {
            end: End::Length,
            ..self
        }
    }

    /// Ends the reply by closing the connection, with no finish reason.
    pub fn cut(self) -> Self {
        Self {
            end: End::Cut,
            ..self
        }
    }

    /// Holds back the finish reason until [`Model::release`].
    pub fn held(self) -> Self {
        Self {
            end: End::Held,
            ..self
        }
    }

    /// Delays the finish reason by 100 ms.
    pub fn slow(self) -> Self {
        Self {
            end: End::Slow,
            ..self
        }
    }

    /// Returns a reply whose body is exactly `stream`, on any route.
    pub fn raw(stream: String) -> Self {
        Self {
            end: End::Raw(stream),
            ..Self::default()
        }
    }

    /// Returns a successful response that is not streamed.
    pub fn json(body: Value) -> Self {
        Self::failure(200, 0, body)
    }

    /// Returns an error response with this message.
    pub fn error(status: u16, message: &str) -> Self {
        Self::failure(status, 0, json!({"error": {"message": message}}))
    }

    /// Adds reasoning text.
    pub fn thinking(self, thinking: &str) -> Self {
        Self {
            thinking: thinking.to_owned(),
            ..self
        }
    }

    /// Returns a response with this status, `Retry-After` in seconds, and body.
    pub fn failure(status: u16, retry_after: u64, body: Value) -> Self {
        Self {
            end: End::Status(status, retry_after, body),
            ..Self::default()
        }
    }
}

impl Model {
    /// Starts a provider that plays `replies` in order.
    pub async fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let script = Arc::new(Mutex::new(Script {
            replies: replies.into_iter().collect(),
            ..Script::default()
        }));

        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            script,
            gate: Arc::default(),
        };

        let listing = Json(json!({"data": [{"id": "listed-model"}]}));
        let mut router = axum::Router::new().route("/v1/models", get(listing));
        for route in SCRIPTED_ROUTES {
            router = router.route(route, post(respond));
        }

        let listener =
            axum::serve::ListenerExt::tap_io(listener, |socket| socket.set_nodelay(true).unwrap());
        tokio::spawn(axum::serve(listener, router.with_state(model.clone())).into_future());
        model
    }

    /// Returns how many requests have arrived.
    pub fn calls(&self) -> usize {
        self.script.lock().unwrap().requests.len()
    }

    /// Returns the headers and the body of a request.
    pub fn request(&self, index: usize) -> (HeaderMap, Value) {
        self.script.lock().unwrap().requests[index].clone()
    }

    /// Returns the last message of a chat completions request: what the model was told most
    /// recently.
    pub fn last_message(&self, index: usize) -> String {
        let (_, body) = self.request(index);
        let last = body["messages"].as_array().unwrap().last().unwrap();

        super::text(&last["content"]).to_owned()
    }

    /// Appends replies to the script.
    pub fn add(&self, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().unwrap().replies.extend(replies);
    }

    /// Sets the function that makes a reply from the request, once the script has run out.
    pub fn rule(&self, rule: fn(&Value) -> Reply) {
        self.script.lock().unwrap().rule = Some(rule);
    }

    /// Returns the whole body of a request as JSON text.
    pub fn sent(&self, index: usize) -> String {
        self.request(index).1.to_string()
    }

    /// Returns how many responses are still streaming.
    pub fn open_streams(&self) -> usize {
        self.script.lock().unwrap().open_streams
    }

    /// Lets one held reply finish. If none is waiting, the next one will not wait.
    pub fn release(&self) {
        self.gate.notify_one();
    }
}

/// Counts as an open stream until it is dropped.
struct OpenStream(Model);

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.script.lock().unwrap().open_streams -= 1;
    }
}

/// Records the request, and streams the next reply in the format of its route.
async fn respond(
    State(model): State<Model>,
    uri: Uri,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    let reply = {
        let mut script = model.script.lock().unwrap();
        let from_rule = script.rule.map(|rule| rule(&request));
        script.requests.push((headers, request));
        script.open_streams += 1;

        script
            .replies
            .pop_front()
            .or(from_rule)
            .unwrap_or(Reply::error(400, "the script has no more replies"))
    };

    let open = OpenStream(model);
    let [body, end] = match &reply.end {
        End::Status(status, wait, body) => {
            return (
                StatusCode::from_u16(*status).unwrap(),
                [("retry-after", wait.to_string())],
                Json(body.clone()),
            )
                .into_response();
        }
        End::Raw(stream) => [stream.clone(), String::new()],
        _ if uri.path() == "/v1/messages" => reply.anthropic(),
        _ if uri.path() == "/v1/responses" => reply.responses(),
        _ if uri.path().starts_with("/v1beta/") => reply.gemini(uri.query()),
        _ => reply.openai(),
    };

    let stream = async_stream::stream! {
        let open = open;
        let frames: Vec<_> = if reply.time.is_zero() {
            vec![&body[..]]
        } else {
            body.split_inclusive("\n\n").collect()
        };

        let start = tokio::time::Instant::now();
        for (frame, count) in frames.iter().zip(1..) {
            yield Ok::<_, std::io::Error>(frame.to_string());
            if !reply.time.is_zero() {
                tokio::time::sleep_until(start + reply.time * count / frames.len() as u32).await;
            }
        }

        if matches!(reply.end, End::Held) {
            open.0.gate.notified().await;
        }
        if matches!(reply.end, End::Slow) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        if !matches!(reply.end, End::Cut) {
            yield Ok(end);
        }
    };

    (
        [("content-type", "text/event-stream")],
        Body::from_stream(stream),
    )
        .into_response()
}
