//! A scripted model, served over HTTP in the form of the route that is asked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::{Value, json};
use tokio::sync::Notify;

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

#[derive(Clone, Default)]
pub struct Reply {
    pub(super) thinking: String,
    pub(super) text: String,
    pub(super) calls: Vec<(&'static str, String)>,
    pub(super) end: End,
    /// How long it takes to come, but for its end.
    pub time: Duration,
}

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
    Raw(String),
    /// With its `Retry-After`.
    Status(u16, u64, Value),
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn call(mut self, name: &'static str, arguments: impl ToString) -> Self {
        self.calls.push((name, arguments.to_string()));
        self
    }

    pub fn length(self) -> Self {
        Self {
            end: End::Length,
            ..self
        }
    }

    pub fn cut(self) -> Self {
        Self {
            end: End::Cut,
            ..self
        }
    }

    pub fn held(self) -> Self {
        Self {
            end: End::Held,
            ..self
        }
    }

    pub fn slow(self) -> Self {
        Self {
            end: End::Slow,
            ..self
        }
    }

    pub fn raw(stream: String) -> Self {
        Self {
            end: End::Raw(stream),
            ..Self::default()
        }
    }

    /// An answer that is not streamed.
    pub fn json(body: Value) -> Self {
        Self::failure(200, 0, body)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::failure(status, 0, json!({"error": {"message": message}}))
    }

    pub fn thinking(self, thinking: &str) -> Self {
        Self {
            thinking: thinking.to_owned(),
            ..self
        }
    }

    pub fn failure(status: u16, retry_after: u64, body: Value) -> Self {
        Self {
            end: End::Status(status, retry_after, body),
            ..Self::default()
        }
    }
}

impl Model {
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

        let router = axum::Router::new()
            .route(
                "/v1/models",
                get(Json(json!({"data": [{"id": "listed-model"}]}))),
            )
            .route("/v1/chat/completions", axum::routing::post(answer))
            .route("/v1/responses", axum::routing::post(answer))
            .route(
                "/v1beta/models/scripted:streamGenerateContent",
                axum::routing::post(answer),
            )
            .route(
                "/v1beta/models/scripted:generateContent",
                axum::routing::post(answer),
            )
            .route(
                "/v1beta/models/scripted:countTokens",
                axum::routing::post(answer),
            )
            .route("/v1/images/generations", axum::routing::post(answer))
            .route("/v1/audio/speech", axum::routing::post(answer))
            .route("/v1/messages/count_tokens", axum::routing::post(answer))
            .route("/v1/messages", axum::routing::post(answer));

        let listener =
            axum::serve::ListenerExt::tap_io(listener, |socket| socket.set_nodelay(true).unwrap());
        tokio::spawn(axum::serve(listener, router.with_state(model.clone())).into_future());
        model
    }

    pub fn calls(&self) -> usize {
        self.script.lock().unwrap().requests.len()
    }

    pub fn request(&self, index: usize) -> (HeaderMap, Value) {
        self.script.lock().unwrap().requests[index].clone()
    }

    /// The last message of a request to the OpenAI route: what the model was told most recently.
    pub fn told(&self, index: usize) -> String {
        super::text(
            &self.request(index).1["messages"]
                .as_array()
                .unwrap()
                .last()
                .unwrap()["content"],
        )
        .to_owned()
    }

    pub fn add(&self, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().unwrap().replies.extend(replies);
    }

    /// Answers by what it is asked, once the script has run out.
    pub fn rule(&self, rule: fn(&Value) -> Reply) {
        self.script.lock().unwrap().rule = Some(rule);
    }

    /// All of a request, as JSON text.
    pub fn sent(&self, index: usize) -> String {
        self.request(index).1.to_string()
    }

    pub fn open_streams(&self) -> usize {
        self.script.lock().unwrap().open_streams
    }

    pub fn release(&self) {
        self.gate.notify_one();
    }
}

struct OpenStream(Model);

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.script.lock().unwrap().open_streams -= 1;
    }
}

async fn answer(
    State(model): State<Model>,
    uri: Uri,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    let reply = {
        let mut script = model.script.lock().unwrap();
        let ruled = script.rule.map(|rule| rule(&request));
        script.requests.push((headers, request));
        script.open_streams += 1;

        script
            .replies
            .pop_front()
            .or(ruled)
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
        let frames: Vec<_> = if reply.time.is_zero() { vec![&body[..]] } else { body.split_inclusive("\n\n").collect() };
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
