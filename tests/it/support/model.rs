//! A scripted model, served over HTTP in OpenAI's and in Anthropic's form.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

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
    requests: Vec<(HeaderMap, Value)>,
    open_streams: usize,
}

#[derive(Clone, Default)]
pub struct Reply {
    text: String,
    calls: Vec<(&'static str, String)>,
    end: End,
}

#[derive(Clone, Default)]
enum End {
    #[default]
    Stop,
    Length,
    /// The connection closes with no finish reason.
    Cut,
    /// The finish reason waits for [`Model::release`].
    Held,
    Raw(String),
    Status(u16, Value),
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn call(mut self, name: &'static str, arguments: impl ToString) -> Self {
        self.calls.push((name, arguments.to_string()));
        self
    }

    pub fn length(self) -> Self {
        Self { end: End::Length, ..self }
    }

    pub fn cut(self) -> Self {
        Self { end: End::Cut, ..self }
    }

    pub fn held(self) -> Self {
        Self { end: End::Held, ..self }
    }

    pub fn raw(stream: String) -> Self {
        Self { end: End::Raw(stream), ..Self::default() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self { end: End::Status(status, json!({"error": {"message": message}})), ..Self::default() }
    }

    fn reason(&self, [stop, length, tools]: [&'static str; 3]) -> &'static str {
        match self.end {
            End::Length => length,
            _ if self.calls.is_empty() => stop,
            _ => tools,
        }
    }

    /// The stream up to its finish reason, and from there on. Each reply uses 100 tokens in, 20 of them cached, and 10 out.
    fn openai(&self) -> [String; 2] {
        let delta = |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
        let mut body: Vec<_> = pieces(&self.text).map(|text| delta(json!({"content": text}))).collect();
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let start = json!({"index": index, "id": format!("call_{index}"), "type": "function", "function": {"name": name, "arguments": ""}});
            let parts = pieces(arguments).map(|text| json!({"index": index, "function": {"arguments": text}}));
            body.extend(std::iter::once(start).chain(parts).map(|part| delta(json!({"tool_calls": [part]}))));
        }
        let end = [
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": self.reason(["stop", "length", "tool_calls"])}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 20}}}),
        ];
        let framed = |events: &[Value]| events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>();
        [framed(&body), framed(&end) + "data: [DONE]\n\n"]
    }

    fn anthropic(&self) -> [String; 2] {
        let usage = json!({"input_tokens": 80, "cache_read_input_tokens": 20, "output_tokens": 1});
        let mut body =
            vec![json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}})];
        let text = (json!({"type": "text", "text": ""}), "text_delta", "text", &self.text);
        let calls = self.calls.iter().enumerate().map(|(n, (name, arguments))| {
            (
                json!({"type": "tool_use", "id": format!("call_{n}"), "name": name, "input": {}}),
                "input_json_delta",
                "partial_json",
                arguments,
            )
        });
        for (index, (block, kind, field, whole)) in std::iter::once(text).chain(calls).enumerate() {
            body.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            body.extend(pieces(whole).map(
                |part| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: part}}),
            ));
            body.push(json!({"type": "content_block_stop", "index": index}));
        }
        let reason = self.reason(["end_turn", "max_tokens", "tool_use"]);
        let end = [
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}),
            json!({"type": "message_stop"}),
        ];
        [&body[..], &end].map(|events| {
            events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", super::text(&event["type"]))).collect()
        })
    }
}

impl Model {
    pub async fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let script = Arc::new(Mutex::new(Script { replies: replies.into_iter().collect(), ..Script::default() }));
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), script, gate: Arc::default() };
        let router = axum::Router::new()
            .route("/v1/models", get(Json(json!({"data": [{"id": "listed-model"}]}))))
            .route("/v1/chat/completions", axum::routing::post(answer))
            .route("/v1/messages", axum::routing::post(answer));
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
        super::text(&self.request(index).1["messages"].as_array().unwrap().last().unwrap()["content"]).to_owned()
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

async fn answer(State(model): State<Model>, uri: Uri, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let reply = {
        let mut script = model.script.lock().unwrap();
        script.requests.push((headers, request));
        script.open_streams += 1;
        script.replies.pop_front().unwrap_or(Reply::error(400, "the script has no more replies"))
    };
    let open = OpenStream(model);
    let [body, end] = match &reply.end {
        End::Status(status, body) => {
            return (StatusCode::from_u16(*status).unwrap(), [("retry-after", "0")], Json(body.clone()))
                .into_response();
        }
        End::Raw(stream) => [stream.clone(), String::new()],
        _ if uri.path() == "/v1/messages" => reply.anthropic(),
        _ => reply.openai(),
    };
    let stream = async_stream::stream! {
        let open = open;
        yield Ok::<_, std::io::Error>(body);
        if matches!(reply.end, End::Held) {
            open.0.gate.notified().await;
        }
        if !matches!(reply.end, End::Cut) {
            yield Ok(end);
        }
    };
    ([("content-type", "text/event-stream")], Body::from_stream(stream)).into_response()
}

fn pieces(text: &str) -> impl Iterator<Item = String> {
    let characters: Vec<_> = text.chars().collect();
    characters.chunks(13).map(String::from_iter).collect::<Vec<_>>().into_iter()
}
