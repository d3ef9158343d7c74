//! Describes the routes outside the API: a node's own, the live channel's, the meter's, and those
//! on apps' origins.

use serde_json::{Value, json};
use utoipa::IntoParams;

use super::schemas::{
    any_object, boolean, json_request, json_response, optional_parameter, reference,
    stream_response, string,
};
use crate::limits;
use crate::protocol::data::{DownloadParams, ListParams, SummaryParams, UploadParams};

/// One operation of the document.
pub struct Route {
    /// The method and the path, as in `get /healthz`.
    pub name: String,
    pub operation: Value,
}

impl Route {
    /// Describes a route that needs no token. Unless `responses` has a default, errors are ours.
    fn new(name: &str, summary: &str, mut responses: Value) -> Self {
        if responses["default"].is_null() {
            responses["default"] = json_response(reference("ErrorAnswer"));
        }

        Self {
            name: name.to_owned(),
            operation: json!({"summary": summary, "security": [{}], "responses": responses}),
        }
    }

    fn security(mut self, scheme: &str) -> Self {
        self.operation["security"] = json!([{scheme: []}]);
        self
    }

    fn parameters(mut self, parameters: Value) -> Self {
        self.operation["parameters"] = parameters;
        self
    }

    fn request_body(mut self, schema: Value) -> Self {
        self.operation["requestBody"] = json_request(schema);
        self
    }
}

/// Returns the routes by which a node reports on itself.
pub fn node() -> Vec<Route> {
    let liveness = json!({"type": "object", "required": ["ok"], "properties": {"ok": boolean()}});
    let readiness = json_response(reference("Readiness"));
    let metrics = json!({
        "description": "",
        "content": {"application/openmetrics-text": {"schema": string()}},
    });

    vec![
        Route::new(
            "get /api/v1/openapi.json",
            "Get this document.",
            json!({"200": json_response(any_object())}),
        ),
        Route::new(
            "get /healthz",
            "Check whether the process is alive.",
            json!({"200": json_response(liveness)}),
        ),
        Route::new(
            "get /readyz",
            "Check whether the node can do its job.",
            json!({"200": readiness, "503": readiness}),
        ),
        Route::new(
            "get /metrics",
            "Get metrics, with `metrics_token` or an administrator's token.",
            json!({"200": metrics}),
        )
        .security("token"),
    ]
}

/// Returns the routes under /rt.
pub fn live_channel() -> Vec<Route> {
    let health = json!({
        "type": "object",
        "required": ["ok", "realtime"],
        "properties": {"ok": boolean(), "realtime": boolean()},
    });
    let seq = json!({"type": "integer", "minimum": 0});
    let producer = json!({"type": "string", "minLength": 1, "maxLength": limits::CHANNEL_ID_CHARS});
    let batch_number = json!({"type": "integer", "format": "int64", "minimum": 0});

    vec![
        Route::new(
            "get /rt/health",
            "Check whether the live channel is on.",
            json!({"200": json_response(health)}),
        ),
        Route::new(
            "get /rt/runs/{id}",
            "With the scope `subscribe`: get `{type: \"snapshot\", events}` and then each event, \
             on a WebSocket or as a stream.",
            json!({
                "101": {"description": "A WebSocket"},
                "200": stream_response(),
                "204": {"description": "The stream was asked for from past the channel's end"},
            }),
        )
        .security("runToken")
        .parameters(json!([
            optional_parameter("token", "query", string()),
            optional_parameter("after", "query", seq),
        ])),
        Route::new(
            "post /rt/runs/{id}/events",
            "With the scope `publish`: append a batch. One that has both headers is stored once.",
            json!({"200": json_response(reference("Accepted"))}),
        )
        .security("runToken")
        .parameters(json!([
            optional_parameter("Producer-Id", "header", producer),
            optional_parameter("Producer-Seq", "header", batch_number),
        ]))
        .request_body(reference("NewBatch")),
        Route::new(
            "post /rt/runs/{id}/token",
            "Exchange a token of an active run for a fresh one.",
            json!({"200": json_response(reference("RunToken"))}),
        )
        .security("runToken"),
    ]
}

/// Returns the routes under /llm.
pub fn meter() -> Vec<Route> {
    let provider_response = json!({
        "description": "In the provider's format",
        "content": {"application/json": {}, "text/event-stream": {}},
    });
    let call = |path: &str, api: &str| {
        Route::new(
            &format!("post /llm/{{id}}/{path}"),
            &format!("With the scope `llm`: call {api}, under the run's budget."),
            json!({"200": provider_response, "default": provider_response}),
        )
        .security("runToken")
        .request_body(any_object())
    };

    let mut routes = vec![
        call("v1/messages", "Anthropic's Messages"),
        call("v1/messages/count_tokens", "Anthropic's token counting"),
        call("v1/chat/completions", "OpenAI's Chat Completions"),
        call("v1/responses", "OpenAI's Responses"),
    ];
    for version in ["v1", "v1beta"] {
        for action in ["generateContent", "streamGenerateContent", "countTokens"] {
            let path = format!("{version}/models/{{model}}:{action}");
            routes.push(call(&path, &format!("Gemini's {action}")));
        }
    }

    let spend = Route::new(
        "get /llm/{id}/spend",
        "With the scope `llm`: get what the run has spent.",
        json!({"200": json_response(reference("Spend")), "default": provider_response}),
    );
    routes.push(spend.security("runToken"));

    routes
}

/// Returns the routes on an app's origin. Whatever the app's rules keep for members needs the
/// cookie that `/_auth/sign-in` leads to.
pub fn apps() -> Vec<Route> {
    let mut routes = app_data();
    routes.extend(app_sign_in());
    routes
}

fn app_data() -> Vec<Route> {
    let document = json_response(reference("Document"));
    let mut page_or_stream = json_response(reference("Page_Document"));
    page_or_stream["content"]["text/event-stream"] = json!({});

    let mut upload = Route::new(
        "post /_files",
        "Upload a file. Its id then goes into a document's `file` field.",
        json!({"201": json_response(reference("FileInfo"))}),
    )
    .parameters(json!(UploadParams::into_params(|| None)));
    upload.operation["requestBody"] =
        json!({"content": {"application/octet-stream": {"schema": string()}}});

    vec![
        Route::new(
            "get /_data",
            "With `Accept: text/event-stream`, follow every collection's changes as `DataStreamEvent`.",
            json!({"200": stream_response()}),
        ),
        Route::new(
            "post /_data",
            "Make up to 1,000 writes, all or none.",
            json!({"200": json_response(reference("BatchResult"))}),
        )
        .request_body(reference("Batch")),
        Route::new(
            "get /_data/{collection}/_summary",
            "Count a collection's documents, and add up or average a field, in groups.",
            json!({"200": json_response(reference("DataSummary"))}),
        )
        .parameters(json!(SummaryParams::into_params(|| None))),
        upload,
        Route::new(
            "get /_data/{collection}/{id}/{field}",
            "Get the file in a document's field.",
            json!({"200": {"description": "The file", "content": {"*/*": {}}}}),
        )
        .parameters(json!(DownloadParams::into_params(|| None))),
        Route::new(
            "get /_data/{collection}",
            "List a collection's documents or, with `Accept: text/event-stream`, follow its \
             changes as `DataStreamEvent`.",
            json!({"200": page_or_stream}),
        )
        .parameters(json!(ListParams::into_params(|| None))),
        Route::new(
            "post /_data/{collection}",
            "Add a document.",
            json!({"201": document}),
        )
        .request_body(any_object()),
        Route::new(
            "get /_data/{collection}/{id}",
            "Get a document.",
            json!({"200": document}),
        ),
        Route::new(
            "put /_data/{collection}/{id}",
            "Replace a document, if it is still at its `_version`.",
            json!({"200": document}),
        )
        .request_body(any_object()),
        Route::new(
            "patch /_data/{collection}/{id}",
            "Set some of a document's fields.",
            json!({"200": document}),
        )
        .request_body(any_object()),
        Route::new(
            "delete /_data/{collection}/{id}",
            "Delete a document.",
            json!({"204": {"description": ""}}),
        ),
    ]
}

fn app_sign_in() -> Vec<Route> {
    let visitor = json!({
        "type": "object",
        "properties": {"visitor": {"oneOf": [{"type": "null"}, reference("Visitor")]}},
    });
    let redirect = json!({"303": {"description": "The next step of signing in"}});

    vec![
        Route::new(
            "get /_auth/visitor",
            "Get the member who is signed in, if any.",
            json!({"200": json_response(visitor)}),
        ),
        Route::new(
            "get /_auth/sign-in",
            "Start signing in, and come back to `?next=`.",
            redirect.clone(),
        ),
        Route::new(
            "get /_auth/sign-out",
            "A page that asks the visitor whether to sign out.",
            json!({"200": {"description": "The page", "content": {"text/html": {}}}}),
        ),
        Route::new(
            "post /_auth/sign-out",
            "Sign out of the app, and go to its front page.",
            redirect.clone(),
        ),
        Route::new(
            "get /_auth/enter",
            "Finish signing in. The product sends a visitor here, with a ticket.",
            redirect,
        ),
    ]
}

/// Returns the request that the server sends to a webhook.
pub fn webhook_notification() -> Value {
    let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"]
        .map(|name| json!({"name": name, "in": "header", "required": true, "schema": string()}));

    json!({
        "summary": "A run has ended, or waits for approval. The request is signed as Standard \
                    Webhooks describes.",
        "security": [{}],
        "parameters": headers,
        "requestBody": json_request(reference("Notification")),
        "responses": {"2XX": {"description": "After any other status, the delivery is retried"}},
    })
}
