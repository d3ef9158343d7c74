//! The OpenAPI document. `api` makes its own part from its handlers; the routes beside it and on apps' origins are told here.

use serde_json::{Value, json};
use utoipa::{IntoParams, OpenApi};

use crate::limits;
use crate::protocol::billing::Spend;
use crate::protocol::data::{DataNews, ListParams};
use crate::protocol::log::{Accepted, NewBatch, RunToken};
use crate::protocol::operations::Notification;
use crate::protocol::sites::Visitor;

#[derive(OpenApi)]
#[openapi(components(schemas(
    Accepted,
    DataNews,
    NewBatch,
    Notification,
    RunToken,
    Spend,
    Visitor
)))]
struct Beside;

const PROVIDERS_ROUTES: [(&str, &str); 4] = [
    ("v1/messages", "Anthropic's Messages"),
    ("v1/messages/count_tokens", "Anthropic's count of tokens"),
    ("v1/chat/completions", "OpenAI's Chat Completions"),
    ("v1/responses", "OpenAI's Responses"),
];

pub fn document(mut api: utoipa::openapi::OpenApi) -> String {
    api.merge(Beside::openapi());
    let mut document = json!(api);
    let bearer =
        |description| json!({"type": "http", "scheme": "bearer", "description": description});
    document["components"]["securitySchemes"] = json!({
        "token": bearer("An API token, or what follows the # of a share link"),
        "runToken": bearer("A signed token of one run, with the scope that the route names"),
    });

    for (tag, routes) in [
        ("node", node()),
        ("live", live()),
        ("meter", meter()),
        ("apps", apps()),
    ] {
        for (route, mut operation) in routes {
            let (method, path) = route.split_once(' ').unwrap_or_default();
            operation["operationId"] = crate::protocol::text::slug(&route).replace('-', "_").into();
            operation["tags"] = json!([tag]);
            let names = path
                .split('{')
                .skip(1)
                .filter_map(|rest| rest.split('}').next());
            let given = names.map(
                |name| json!({"name": name, "in": "path", "required": true, "schema": text()}),
            );
            document["paths"][path]["parameters"] = given.collect();

            if tag == "apps" {
                // An address or a method that is none of these routes' is refused as one of the app's files.
                // A sign-in that fails is told to a person.
                operation["responses"]["default"]["content"]["text/html"] = json!({});
                operation["responses"]["default"]["content"]["text/plain"] = json!({});
                let origin = json!({"default": "http://my-app.localhost:7700", "description": "A preview's or a site's"});
                document["paths"][path]["servers"] =
                    json!([{"url": "{origin}", "variables": {"origin": origin}}]);
            }

            document["paths"][path][method] = operation;
        }
    }

    document["webhooks"]["notification"]["post"] = notification();
    admit_unfamiliar_events(&mut document);
    let schemas = document["components"]["schemas"].clone();
    refine(&mut document, &schemas);

    // OpenAPI has no mark for a parameter that holds slashes.
    document.to_string().replace("{*path}", "{path}")
}

/// A producer may publish any type, and a later release may add one.
fn admit_unfamiliar_events(document: &mut Value) {
    let other =
        json!({"type": "object", "required": ["seq", "at", "type"], "description": "Skip it"});
    let mut page = document["components"]["schemas"]["Page_LoggedEvent"].clone();
    page["properties"]["items"]["items"] = json!({"anyOf": [named("LoggedEvent"), other]});
    let answer = &mut document["paths"]["/api/v1/runs/{id}/events"]["get"]["responses"]["200"];
    answer["content"]["application/json"]["schema"] = page;
}

/// What holds for every route, and so stands on no handler.
fn refine(part: &mut Value, schemas: &Value) {
    if let Some(stream) = part.get_mut("text/event-stream") {
        stream["schema"] = json!({"type": "object", "description": "Each frame", "properties": {"id": text(), "data": text()}});
    }

    // An empty body is an empty object, or an empty file.
    if let Some(body) = part.get_mut("requestBody") {
        let name = body["content"]["application/json"]["schema"]["$ref"]
            .as_str()
            .and_then(|path| path.rsplit('/').next());
        let may_be_empty = match name {
            Some(name) => schemas[name]["required"].is_null(),
            None => body["content"]["application/octet-stream"].is_object(),
        };
        body["required"] = (!may_be_empty).into();
    }

    if part["type"] == "integer" && part["format"].is_null() && part["maximum"].is_null() {
        part["maximum"] = u64::MAX.into();
    }

    if part["name"] == "collection" && part["in"] == "path" {
        part["schema"]["pattern"] =
            format!("^[A-Za-z0-9_-]{{1,{}}}$", limits::COLLECTION_NAME_CHARS).into();
    }

    match part {
        Value::Array(items) => items.iter_mut().for_each(|item| refine(item, schemas)),
        Value::Object(fields) => fields.values_mut().for_each(|field| refine(field, schemas)),
        _ => {}
    }
}

type Routes = Vec<(String, Value)>;

fn node() -> Routes {
    let alive =
        json!({"type": "object", "required": ["ok"], "properties": {"ok": {"type": "boolean"}}});
    let metrics =
        json!({"description": "", "content": {"application/openmetrics-text": {"schema": text()}}});
    let ready = answer(named("Readiness"));

    vec![
        route(
            "get /api/v1/openapi.json",
            None,
            "This document.",
            json!({"200": answer(object())}),
        ),
        route(
            "get /healthz",
            None,
            "Whether the process is alive.",
            json!({"200": answer(alive)}),
        ),
        route(
            "get /readyz",
            None,
            "Whether the node can do its job.",
            json!({"200": ready, "503": ready}),
        ),
        route(
            "get /metrics",
            Some("token"),
            "For `metrics_token` or an administrator.",
            json!({"200": metrics}),
        ),
    ]
}

fn live() -> Routes {
    let flag = json!({"type": "boolean"});
    let health = json!({"type": "object", "required": ["ok", "realtime"], "properties": {"ok": flag, "realtime": flag}});
    let mut view = route(
        "get /rt/runs/{id}",
        Some("runToken"),
        "With the scope `subscribe`: `{type: \"snapshot\", events}` and then each event, on a WebSocket or as a stream.",
        json!({
            "101": {"description": "A WebSocket"},
            "200": {"description": "", "content": {"text/event-stream": {}}},
            "204": {"description": "The stream was asked for from past the channel's end"},
        }),
    );
    view.1["parameters"] = json!([
        optional("token", "query", text()),
        optional("after", "query", count())
    ]);
    let mut publish = route(
        "post /rt/runs/{id}/events",
        Some("runToken"),
        "With the scope `publish`: append a batch. One that is named by both headers is stored once.",
        json!({"200": answer(named("Accepted"))}),
    );

    let producer = json!({"type": "string", "minLength": 1, "maxLength": limits::CHANNEL_ID_CHARS});
    publish.1["parameters"] = json!([
        optional("Producer-Id", "header", producer),
        optional(
            "Producer-Seq",
            "header",
            json!({"type": "integer", "format": "int64", "minimum": 0})
        )
    ]);

    let renewed = json!({"200": answer(named("RunToken"))});
    vec![
        route(
            "get /rt/health",
            None,
            "Whether the live channel is on.",
            json!({"200": answer(health)}),
        ),
        view,
        taking(named("NewBatch"), publish),
        route(
            "post /rt/runs/{id}/token",
            Some("runToken"),
            "Swap a token of an active run for a fresh one.",
            renewed,
        ),
    ]
}

fn meter() -> Routes {
    let theirs = json!({"description": "In the provider's form", "content": {"application/json": {}, "text/event-stream": {}}});
    let gemini = ["v1", "v1beta"].into_iter().flat_map(|version| {
        ["generateContent", "streamGenerateContent", "countTokens"].map(|action| {
            (
                format!("{version}/models/{{model}}:{action}"),
                format!("Gemini's {action}"),
            )
        })
    });

    let calls = PROVIDERS_ROUTES
        .map(|(path, name)| (path.to_owned(), name.to_owned()))
        .into_iter()
        .chain(gemini);
    let calls = calls.map(|(path, name)| {
        let summary = format!("With the scope `llm`: {name}, under the run's budget.");
        let answers = json!({"200": theirs, "default": theirs});
        taking(
            object(),
            route(
                &format!("post /llm/{{id}}/{path}"),
                Some("runToken"),
                &summary,
                answers,
            ),
        )
    });

    let spend = json!({"200": answer(named("Spend")), "default": theirs});
    calls
        .chain([route(
            "get /llm/{id}/spend",
            Some("runToken"),
            "With the scope `llm`: what is spent.",
            spend,
        )])
        .collect()
}

/// What an app's rules keep for members needs the cookie that `/_auth/sign-in` leads to.
fn apps() -> Routes {
    let document = || json!({"200": answer(named("Document"))});
    let changes = json!({});
    let mut page = answer(named("Page_Document"));
    page["content"]["text/event-stream"] = changes.clone();
    let mut list = route(
        "get /_data/{collection}",
        None,
        "A collection's documents or, with `Accept: text/event-stream`, its changes as `DataNews`.",
        json!({"200": page}),
    );
    list.1["parameters"] = json!(ListParams::into_params(|| None));
    let all = json!({"200": {"description": "", "content": {"text/event-stream": changes}}});
    let visitor = json!({"type": "object", "properties": {"visitor": {"oneOf": [{"type": "null"}, named("Visitor")]}}});
    let onward = || json!({"303": {"description": "The next step of signing in"}});
    let made = json!({"201": answer(named("Document"))});

    vec![
        route(
            "get /_data",
            None,
            "With `Accept: text/event-stream`, the changes of every collection as `DataNews`.",
            all,
        ),
        list,
        taking(
            object(),
            route("post /_data/{collection}", None, "Add a document.", made),
        ),
        route(
            "get /_data/{collection}/{id}",
            None,
            "One document.",
            document(),
        ),
        taking(
            object(),
            route(
                "put /_data/{collection}/{id}",
                None,
                "Replace it, at its `_version`.",
                document(),
            ),
        ),
        taking(
            object(),
            route(
                "patch /_data/{collection}/{id}",
                None,
                "Set some of its fields.",
                document(),
            ),
        ),
        route(
            "delete /_data/{collection}/{id}",
            None,
            "Delete it.",
            json!({"204": {"description": ""}}),
        ),
        route(
            "get /_auth/visitor",
            None,
            "The member who is signed in, if any.",
            json!({"200": answer(visitor)}),
        ),
        route(
            "get /_auth/sign-in",
            None,
            "Start signing in, and come back to `?next=`.",
            onward(),
        ),
        route(
            "get /_auth/enter",
            None,
            "Where the product sends a member, with a ticket.",
            onward(),
        ),
    ]
}

fn notification() -> Value {
    let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"]
        .map(|name| json!({"name": name, "in": "header", "required": true, "schema": text()}));
    json!({
        "summary": "A run has ended, or waits for approval. It is signed as Standard Webhooks describes.",
        "security": [{}],
        "parameters": headers,
        "requestBody": {"required": true, "content": {"application/json": {"schema": named("Notification")}}},
        "responses": {"2XX": {"description": "Anything else is tried again"}},
    })
}

fn route(name: &str, scheme: Option<&str>, summary: &str, mut answers: Value) -> (String, Value) {
    if answers["default"].is_null() {
        answers["default"] = answer(named("ErrorAnswer"));
    }

    let security = scheme.map_or(json!({}), |scheme| json!({scheme: []}));
    (
        name.to_owned(),
        json!({"summary": summary, "security": [security], "responses": answers}),
    )
}

fn taking(schema: Value, mut route: (String, Value)) -> (String, Value) {
    route.1["requestBody"] =
        json!({"required": true, "content": {"application/json": {"schema": schema}}});
    route
}

fn answer(schema: Value) -> Value {
    json!({"description": "", "content": {"application/json": {"schema": schema}}})
}

fn optional(name: &str, place: &str, schema: Value) -> Value {
    json!({"name": name, "in": place, "schema": schema})
}

fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn text() -> Value {
    json!({"type": "string"})
}

fn count() -> Value {
    json!({"type": "integer", "minimum": 0})
}

fn object() -> Value {
    json!({"type": "object"})
}
