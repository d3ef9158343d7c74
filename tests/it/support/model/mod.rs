//! A scripted model, served over HTTP in the form of the route that is asked.

mod strict;
mod wire;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::Notify;

/// The ends of the paths that take the next reply of the script, and how each is answered.
const SCRIPTED_ROUTES: [(&str, Format); 12] = [
    ("/chat/completions", Format::Chat),
    ("/v1/responses", Format::Responses),
    ("/v1/images/generations", Format::Other),
    ("/v1/audio/speech", Format::Other),
    ("/v1/messages", Format::Anthropic),
    ("/v1/messages/count_tokens", Format::Other),
    (":streamRawPredict", Format::Anthropic),
    (":rawPredict", Format::Other),
    (":streamGenerateContent", Format::Gemini),
    (":generateContent", Format::Gemini),
    (":countTokens", Format::Other),
    ("/api/chat", Format::Ollama),
];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Anthropic,
    Chat,
    Responses,
    Gemini,
    Ollama,
    /// Its replies must be scripted whole.
    Other,
}

/// A request for a reply.
struct Call {
    format: Format,
    uri: Uri,
    headers: HeaderMap,
    body: Value,
}

impl Call {
    /// Returns the model that the body or the path names.
    fn model(&self) -> &str {
        let in_path = self.uri.path().rsplit('/').next().unwrap();
        let in_path = in_path.split(':').next().unwrap();
        self.body["model"].as_str().unwrap_or(in_path)
    }

    /// Returns the model that answers, which differs for the scripted Azure's deployments.
    fn model_behind_it(&self) -> &str {
        match self.model() {
            "production" => "gpt-6.2-sol-2026-11-05",
            "classic" => "gpt-4.1-2025-04-14",
            "chat-only" => "gpt-4o-2024-11-20",
            model => model,
        }
    }
}

/// A model provider on loopback that plays scripted replies and records the requests. It refuses
/// what its real counterparts do, without using up a reply.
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
    requests: Vec<Call>,
    /// The messages with which requests were refused.
    refusals: Vec<String>,
    /// What other routes answer, by their path and query.
    documents: HashMap<String, Value>,
    open_streams: usize,
}

/// One scripted response of a [`Model`].
#[derive(Clone, Default)]
pub struct Reply {
    thinking: String,
    text: String,
    calls: Vec<(&'static str, String)>,
    end: End,
    /// How long its body takes to stream, not counting the finish reason.
    pub time: Duration,
}

/// How a reply ends.
#[derive(Clone, Default)]
enum End {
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

        model.serve("/v1/models", json!({"data": [{"id": "listed-model"}]}));
        let router = axum::Router::new()
            .fallback(respond)
            .layer(axum::extract::DefaultBodyLimit::disable());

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
        let call = &self.script.lock().unwrap().requests[index];
        (call.headers.clone(), call.body.clone())
    }

    /// Returns the headers and the body of the latest request.
    pub fn last_request(&self) -> (HeaderMap, Value) {
        self.request(self.calls() - 1)
    }

    /// Returns the path of a request.
    pub fn path(&self, index: usize) -> String {
        let call = &self.script.lock().unwrap().requests[index];
        call.uri.path().to_owned()
    }

    /// Returns the messages with which it has refused requests that a real provider would.
    pub fn refusals(&self) -> Vec<String> {
        self.script.lock().unwrap().refusals.clone()
    }

    /// Answers a path and query with a document, such as a list of models.
    pub fn serve(&self, path: &str, document: Value) {
        let documents = &mut self.script.lock().unwrap().documents;
        documents.insert(path.to_owned(), document);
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
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let route = SCRIPTED_ROUTES
        .iter()
        .find(|(end, _)| uri.path().ends_with(end));
    let (Some(&(_, format)), Method::POST) = (route, method) else {
        let documents = &model.script.lock().unwrap().documents;
        return match documents.get(uri.to_string().trim_end_matches('?')) {
            Some(document) => Json(document.clone()).into_response(),
            None => StatusCode::NOT_FOUND.into_response(),
        };
    };
    let call = Call {
        format,
        uri,
        headers,
        body: serde_json::from_slice(&body).unwrap(),
    };

    let refusal = strict::check(&call).err();
    let reply = {
        let mut script = model.script.lock().unwrap();
        script.open_streams += 1;

        if let Some(message) = refusal {
            let reply = Reply::failure(400, 0, strict::error_body(&call, &message));
            script.refusals.push(message);
            reply
        } else {
            let from_rule = script.rule.map(|rule| rule(&call.body));
            let scripted = script.replies.pop_front().or(from_rule);
            scripted.unwrap_or(Reply::error(400, "the script has no more replies"))
        }
    };
    let [body, end] = reply.format_for(&call);
    let headers = wire::headers_for(&call);
    model.script.lock().unwrap().requests.push(call);

    let open = OpenStream(model);
    if let End::Status(status, wait, body) = reply.end {
        let status = StatusCode::from_u16(status).unwrap();
        return (status, [("retry-after", wait.to_string())], Json(body)).into_response();
    }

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

    (headers, Body::from_stream(stream)).into_response()
}
